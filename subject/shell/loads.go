package shell

import (
	"regexp"
	"slices"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
)

// wordPattern matches one word. A command substitution in it may hold blanks, quotes and one more of its kind.
const wordPattern = `(?:\$\((?:[^()\n]|\([^()\n]*\))*\)|` + "`[^`\n]*`" + `|"[^"$` + "`" + `\n]*"|[^\s;&|<>()])+`

var (
	comment       = content.Pattern(`(?m)(^|[ \t])#.*`)
	word          = content.Pattern(wordPattern)
	sourceCommand = content.Pattern(
		`(?m)(?:^|[;&|{()!]|\b(?:if|then|else|elif|do|command|builtin)\b)[ \t]*(?:\.|source)[ \t]+(` + wordPattern + `)`)
	loneVariable = content.Pattern(`^"?\$\{?(\w+)(?::?[-=](.*))?\}"?$|^"?\$(\w+)"?$`)
)

// Loads reads the operand of each `.` and `source`. If that is a variable, it takes each value that it is given.
func (Language) Loads(_ string, source []byte) func(file string) bool {
	code := comment().ReplaceAllString(string(source), "")
	var paths []string
	for _, match := range sourceCommand().FindAllStringSubmatch(code, -1) {
		paths = append(paths, valuesOf(match[1], code, map[string]bool{})...)
	}
	return func(file string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return generic.NamesFile(path, file) })
	}
}

func valuesOf(operand, code string, seen map[string]bool) (values []string) {
	variable := loneVariable().FindStringSubmatch(operand)
	if variable == nil {
		return []string{operand}
	}
	name, words := variable[1]+variable[3], []string{variable[2]}
	if !seen[name] {
		seen[name] = true
		given := regexp.MustCompile(`\b` + name + `=(` + wordPattern + `)|\bfor\s+` + name + `\s+in\s([^;\n]*)`)
		for _, match := range given.FindAllStringSubmatch(code, -1) {
			words = append(words, word().FindAllString(match[1]+match[2], -1)...)
		}
	}
	for _, value := range words {
		values = append(values, valuesOf(value, code, seen)...)
	}
	return values
}
