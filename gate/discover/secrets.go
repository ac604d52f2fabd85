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

// This file shows a command line without what could be secret in it.

// Shown returns the job's command line with stars for each value that could be a secret.
func (j Job) Shown() string { return Mask(cmp.Or(j.written, j.line), j.fromPrivate) }

// Mask puts stars in a command line for each value that could be a secret. If the line comes from a private file, that
// is every value but for paths and small numbers.
func Mask(line string, private bool) string {
	var masked []string
	line = cmdline.Edit(line, func(words []string) []string {
		shown := maskWords(words, private)
		for i := range words {
			if shown[i] != words[i] {
				// A short one would be found in the middle of other words.
				masked = append(masked, slices.DeleteFunc(redact.Written(words[i]), func(s string) bool {
					return len(s) < 6
				})...)
			}
		}
		return shown
	})
	// These may stand where there is no command, as in a redirection.
	for _, secret := range slices.Concat(redact.Written(line), redact.RandomWords(line), masked) {
		if secret != cmdline.Hidden && !strings.HasPrefix(secret, "$") {
			line = strings.ReplaceAll(line, secret, cmdline.Hidden)
		}
	}
	return line
}

var (
	// harmless matches a path, a variable's name, a threshold, a port, and a macro of an agent's.
	harmless = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:/[a-z]+|\.\.?|~|\$\{?\w+\}?)(?:/[\w.@%+*$(){}-]*)*|\$\w+\$|[{}\[\];/-]|--|` +
			`[@~<>=-]*(?:\.?\d{1,5}(?:\.\d{1,3})*[a-zA-Z%]{0,2}(?:[,:;/]+|$))+|)$`)
	})
	option = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:--[a-z][a-z0-9-]*|-[a-zA-Z0-9]{1,4})$`)
	})
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(-{0,2}[\w.-]+=)(.*)$`) })
)

// secretLetters are the one-letter options with which plugins commonly take a password, a key or a community.
const secretLetters = "aACkKpPsSxX"

func maskWords(words []string, private bool) []string {
	named, roles := redact.NamedArguments(words), rolesOf(words)
	shown := slices.Clone(words)
	for i, word := range words {
		prefix, value := "", word
		if parts := assignment().FindStringSubmatch(word); parts != nil {
			prefix, value = parts[1], parts[2]
		} else if len(word) > 2 && word[0] == '-' && word[1] != '-' && !option().MatchString(word) {
			prefix, value = word[:2], word[2:]
		}
		before := cmp.Or(prefix, words[max(i-1, 0)])
		isSuspect := private || len(before) == 2 && before[0] == '-' && strings.Contains(secretLetters, before[1:]) ||
			slices.Contains([]string{"<<<", "echo", "printf"}, words[0]) && i > 0
		switch secret := named[i]; {
		case roles[i] == programName:
		case roles[i] == commandLine:
			shown[i] = Mask(word, private)
		case secret != "" && !strings.HasPrefix(secret, "$"):
			shown[i] = strings.ReplaceAll(word, secret, cmdline.Hidden)
		case prefix == "" && option().MatchString(word), harmless().MatchString(value):
		case isSuspect, prefix != "" && redact.IsNamedSecret(strings.Trim(prefix, "-="), value):
			shown[i] = prefix + cmdline.Hidden
		default:
			for _, part := range slices.Concat(redact.Written(word), redact.InLogin(word), redact.OpaqueParts(value)) {
				shown[i] = strings.ReplaceAll(shown[i], part, cmdline.Hidden)
			}
		}
	}
	return shown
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
