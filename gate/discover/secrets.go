package discover

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/redact"
)

// This file shows a command line without what could be secret in it. Nothing tells a password from another word, so
// a word is shown only if it is known to be something else.

// Shown returns the job's command line with stars for each value that could be a secret.
func (j Job) Shown() string {
	shown, _ := mask(cmp.Or(j.written, j.line))
	return shown
}

// Hide puts stars in a message for the values that Shown leaves out, and for those of the job's private variables.
func (j Job) Hide(message string) string {
	_, values := mask(j.line)
	for name, value := range j.Variables() {
		if j.Private[name] && !harmless().MatchString(value) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		if len(value) >= shortest {
			message = strings.ReplaceAll(message, value, cmdline.Hidden)
		}
	}
	return message
}

// shortest is the length below which a value would be found in the middle of other words.
const shortest = 6

// mask also returns the values that it has replaced.
func mask(line string) (shown string, values []string) {
	var written []string
	line = cmdline.Edit(line, func(words []string) []string {
		shown, hidden := maskWords(words)
		values = append(values, hidden...)
		written = append(written, redact.Written(strings.Join(words, " "))...)
		return shown
	})
	// These may stand in a path, or where there is no command, as in a redirection.
	written = slices.DeleteFunc(written, func(secret string) bool { return len(secret) < shortest })
	for _, secret := range slices.Concat(redact.Written(line), redact.RandomWords(line), written) {
		if secret != cmdline.Hidden && !strings.HasPrefix(secret, "$") {
			line, values = strings.ReplaceAll(line, secret, cmdline.Hidden), append(values, secret)
		}
	}
	return line, values
}

// variable matches the use of one. A name with small letters may well be a password that starts with a dollar.
const variable = `\$\{?[A-Z\d_]+\}?`

var (
	isVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + variable + `\$?$`) })
	// harmless matches a path, a variable's name, a threshold, a port, and a macro of an agent's.
	harmless = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:/[a-z]+|\.\.?|~|` + variable + `)(?:/[\w.@%+*$(){}-]*)*|\$ARG\d+\$|` +
			`[{}\[\];/-]|--|[@~<>=-]*(?:\.?\d{1,5}(?:\.\d{1,3})*[a-zA-Z%]{0,2}(?:[,:;/]+|$))+|)$`)
	})
	option = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:--[a-z][a-z0-9-]*|-[a-zA-Z0-9]{1,4})$`)
	})
	// assignment leaves out a word that only ends in =, as base64 does.
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(--[a-z][\w.-]*=|[A-Z][A-Z\d_]*=)([^=].*)$`)
	})
)

func maskWords(words []string) (shown, values []string) {
	named, roles := redact.NamedArguments(words), rolesOf(words)
	shown = slices.Clone(words)
	for i, word := range words {
		prefix, value := "", word
		name, assigned, sets := strings.Cut(word, "=")
		isShort := len(word) > 2 && word[0] == '-' && word[1] != '-'
		switch parts := assignment().FindStringSubmatch(word); {
		case sets && len(words) == 1: // The shell has taken it for an assignment.
			prefix, value = name+"=", assigned
		case isShort && (!option().MatchString(word) || named[i] != ""):
			prefix, value = word[:2], word[2:]
		case parts != nil:
			prefix, value = parts[1], parts[2]
		}
		isKnown := prefix == "" && option().MatchString(word) || harmless().MatchString(value)
		switch {
		case roles[i] == programName:
		case roles[i] == commandLine:
			inner, hidden := mask(word)
			shown[i], values = inner, append(values, hidden...)
		case !isKnown || named[i] != "" && !isVariable().MatchString(named[i]):
			shown[i], values = prefix+cmdline.Hidden, append(values, value)
		}
	}
	return shown, values
}

// role is what a word is to the command that it stands in.
type role int

const (
	argument role = iota
	programName
	commandLine // one that is handed to a shell
)

func rolesOf(words []string) []role {
	roles := make([]role, len(words))
	line, _ := cmdline.Parse(cmdline.Join(words), nil)
	for i, word := range words {
		if i == 0 && !strings.ContainsAny(word, "= ") {
			roles[i] = programName
		}
		for _, call := range line.Calls {
			switch {
			case i > 0 && strings.HasSuffix(words[i-1], "c") && strings.Contains(word, " ") && len(call.Wrappers) > 0 &&
				!slices.Contains(call.Args, word):
				roles[i] = commandLine
			case !strings.ContainsAny(word, "= ") &&
				(word == call.Program || word == call.Interpreter || slices.Contains(call.Wrappers, word)):
				roles[i] = programName
			}
		}
	}
	return roles
}
