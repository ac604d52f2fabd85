package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
)

// This file reads what a shell prints when a command goes wrong. These are the forms:
//
//	bash     FILE: line 3: [BUILTIN: ]MESSAGE
//	dash     SCRIPT: 3: [FILE or BUILTIN: ]MESSAGE
//	BusyBox  SCRIPT: [FILE or BUILTIN: ]line 3: MESSAGE, and sh: MESSAGE for test and printf

// NotFoundPattern matches the message for a missing program, but not that of `type`, `hash` or `command -V`.
const NotFoundPattern = `^[^:]+: (?:(?:eval|exec|-c|[^:]*[/.][^:]+): )?(?:line )?\d+: ` +
	`(?:(?:eval|exec|[^:]*[/.][^:]+): )?([^:]+): (?:command )?not found$`

// messagePattern has some of the words into which bash translates "line".
const messagePattern = `^([^:]+): (?:(?:[^:]+: )?(?:line|Zeile|ligne|línea|linha|riga|regel|linia|строка) \d+: |\d+: |` +
	`(?:.*: )?(?:bad number|unknown operand)$|invalid number .*)(.*)`

var (
	notFound = content.Pattern(NotFoundPattern)
	message  = content.Pattern(messagePattern)
	failure  = content.Pattern(`(?i)not found|no such file|nonexistent|permission denied|is a directory|not a directory|` +
		`read-only file system|no space left|bad file descriptor|bad fd number|cannot (open|create|execute)|` +
		`can't (open|create|cd|shift)|syntax error|unexpected (EOF|operator)|unbound variable|parameter not set$|` +
		`(integer|expression|operator|operand|argument) expected|expected numeric|unknown operand|(illegal|invalid|bad) (number|option)|` +
		`too many arguments|missing .?\]|bad substitution|divi(sion|de) by|arithmetic|value too great|` +
		`ambiguous redirect|not a valid identifier|bad variable name|read ?only|bad array subscript|` +
		`not in a function|only be used in a function|numeric argument required|segmentation fault|^$`)
	// embeddedError matches an error in a small program that is a part of the script.
	embeddedError = content.Pattern(`^([gmn]?awk: .*(syntax error|missing|runaway|unexpected|fatal)|sed: -e expression|` +
		`jq: error|expr: (syntax error|non-integer)|\(standard_in\) \d+: |syntax error at -e line)`)
	unsetVariable = content.Pattern(`(\w+): (?:unbound variable|parameter (?:null or )?not set(?: or null)?)$`)
	missingFile   = content.Pattern(`(?:^|: |open '?|create )([^: ']+)'?: (?:[Nn]o such file|Directory nonexistent)`)
)

// Diagnose goes by the name that starts the line, since other programs print lines of the same form.
func (Language) Diagnose(line string, names []string) (d lang.Diagnostic, found bool) {
	if embeddedError().MatchString(line) {
		return lang.Diagnostic{Kind: lang.Warning}, true
	}
	match := message().FindStringSubmatch(line)
	if match == nil {
		return d, false
	}
	name, text := filepath.Base(match[1]), match[2]
	// bash gives the last two as the file of a function that it inherited, or read from its input.
	isOwn := slices.Contains(names, name) || IsInterpreter(name, nil) || name == "environment" || name == "main"
	fails := failure().MatchString(text)
	// Another script that this one runs is known by its path.
	if !isOwn && !(fails && strings.Contains(match[1], "/")) {
		return d, false
	}
	switch {
	case strings.HasPrefix(text, "warning: "), strings.HasSuffix(text, "Broken pipe"), strings.HasSuffix(text, "I/O error"),
		lookUp().MatchString(line):
		d.Kind = lang.Warning
	case fails:
		d.Kind = lang.Error
	default:
		d.Kind = lang.Unclear
	}
	d.Cause, d.Name = causeOf(line, text)
	return d, true
}

// bashWords are the builtins and keywords that bash has, and a plain sh lacks.
var bashWords = strings.Fields(`[[ ]] builtin caller compgen coproc declare disown enable function let mapfile popd pushd
	readarray select shopt source typeset`)

var programName = content.Pattern(`^([\w.+-]*/)*[\w.+-]*[A-Za-z_][\w.+-]*$`)

// WhyNoProgram keeps a hint from offering a stub that would hide a mistake in the script.
func (Language) WhyNoProgram(name string) string {
	switch {
	case slices.Contains(bashWords, name):
		return name + " belongs to bash, and this shell lacks it: start the script with #!/bin/bash, or do without it"
	case !programName().MatchString(name) && !filepath.IsAbs(name):
		return "that is no program's name: look for data that is run as a command, as after a stray $(...) or a bad assignment"
	}
	return ""
}

var lookUp = content.Pattern(`: (type|hash|command): (line \d+: )?[^:]+: not found$`)

func causeOf(line, text string) (lang.Cause, string) {
	if strings.Contains(line, `\r'`) || strings.Contains(line, "\r") || strings.Contains(line, shebang.BOM) ||
		strings.Contains(line, `\357\273\277`) {
		return lang.BadBytes, ""
	} else if match := notFound().FindStringSubmatch(line); match != nil {
		return lang.MissingProgram, match[1]
	} else if match := unsetVariable().FindStringSubmatch(text); match != nil {
		return lang.MissingVariable, match[1]
	} else if match := missingFile().FindStringSubmatch(text); match != nil {
		return lang.MissingFile, match[1]
	} else if strings.Contains(text, "Permission denied") {
		return lang.NoPermission, ""
	}
	return lang.UnknownCause, ""
}
