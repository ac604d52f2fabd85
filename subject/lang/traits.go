package lang

import (
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// Traits are the constants of a language.
type Traits struct {
	Name       string   // as in a verdict: python, shell, perl or other
	Extensions []string // the usual endings of a script's name, with their dots
	// CrashMarker is the text with which every report of a crash starts. It is empty if errors are only diagnostics.
	CrashMarker string
	// Variables holds the changes to the environment that each Setting needs: NAME=VALUE sets, and NAME removes.
	Variables [Latin1Console + 1][]string
	// SeedVariables fix the order of hashed collections. In them, {seed} stands for a number.
	SeedVariables []string
	// Caches describes the files that the interpreter writes for its own use.
	Caches []spec.Cache
	// EncodingProbe holds the arguments with which an interpreter that encodes its output describes its environment.
	EncodingProbe []string
	// EnvironmentFile is the path, from the interpreter's, of a file that gives it packages of its own.
	EnvironmentFile string
	Phrases         Phrases
}

// EncodesOutput reports whether the interpreter encodes what a script prints. Others pass bytes on as they are.
func (t Traits) EncodesOutput() bool { return t.EncodingProbe != nil }

// HashSeed returns the variables that fix the order of hashed collections.
func (t Traits) HashSeed(seed int) (variables []string) {
	for _, variable := range t.SeedVariables {
		variables = append(variables, strings.ReplaceAll(variable, "{seed}", strconv.Itoa(seed)))
	}
	return variables
}
