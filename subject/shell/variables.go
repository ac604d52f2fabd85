package shell

import (
	"slices"
	"strings"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
)

var (
	// variableUse matches $NAME and ${NAME}, but not a use with a default. By custom, only such names come from outside.
	variableUse = content.Pattern(`\$(\{[A-Z][A-Z0-9_]+(?:\}|:?\?)|[A-Z][A-Z0-9_]+\b)`)
	variableSet = content.Pattern(`(\b[A-Z][A-Z0-9_]+\+?=|\b(?:for|read|local|getopts)\b[^;|&$\n]*)`)
)

// ownVariables are set by the shell itself, or belong to the awk programs that scripts hold.
var ownVariables = []string{
	"EPOCHREALTIME", "EPOCHSECONDS", "EUID", "FUNCNAME", "HOSTNAME", "IFS", "LINENO", "NF", "OLDPWD", "OPTARG", "OPTIND",
	"OSTYPE", "PIPESTATUS", "PPID", "PWD", "RANDOM", "REPLY", "SECONDS", "UID",
}

// VariablesRead lists the variables that a source appears to use and never to set.
func (Language) VariablesRead(source []byte) (names []string) {
	set := strings.FieldsFunc(strings.Join(generic.Matches(source, variableSet()), " "), func(r rune) bool {
		return strings.ContainsRune(" \t+=", r)
	})
	for _, use := range generic.Matches(source, variableUse()) {
		name := strings.Trim(use, "{}:?")
		if !strings.HasPrefix(name, "BASH") && !slices.Contains(slices.Concat(ownVariables, set, names), name) {
			names = append(names, name)
		}
	}
	return names
}
