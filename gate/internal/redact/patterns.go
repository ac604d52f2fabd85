package redact

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file recognises a secret by how it is written, for the secrets that no input of the leg holds.

// secretWord matches the end of the name of a variable, an option or a field whose value is a secret.
const secretWord = `(?:pass(?:word|wd|phrase)|secret|token|community|credentials?|(?:api|access|secret|private|license|auth)[-_]?key)`

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	secretName   = lazyPattern(`(?i)(?:` + secretWord + `|(?:^|_)(?:pass|pwd?|key))$`)
	secretOption = lazyPattern(`(?i)^--?(?:[\w.-]*` + secretWord + `|[\w.-]*pass|(?:[\w.-]+[-_.])?pwd?)$`)
	// An option such as --no-password takes no value.
	switchOption = lazyPattern(`(?i)^--?(?:no|ask|prompt|show|use|with|without)[-_]|bypass$`)
	// In each alternative, the one group is the secret.
	writtenSecret = lazyPattern(`(?i)` + strings.Join([]string{
		`://[^\s:/@]*:([^\s/'"]+)@`,
		secretWord + `(?:\\?["']:|\s*=)\s*u?\\?["']([^\s"'\\][^"'\\\n]*)`,
		`--[\w-]*` + secretWord + `\\?["'],\s*u?\\?["']([^\s"'\\-][^"'\\\n]*)`,
		secretWord + `=([^\s"'\\&;,=][^\s"'\\&;,]*)`,
		secretWord + ` ([a-z]*[0-9][^\s"'\\,]*)`,
		`authorization\\?["']?[:,] u?\\?["']?(?:bearer|basic|token) ([^\s"'\\]+)`,
	}, "|"))
)

func isSecretName(name string) bool { return secretName().MatchString(name) }

// findSecrets returns the start and the end of each secret in a text, in order.
func findSecrets(text string) [][2]int {
	if !strings.ContainsAny(text, "=:,-") {
		return nil
	}
	// The gate's own advice holds a placeholder, as in env.TOKEN = "...".
	return slices.DeleteFunc(groupSpans(writtenSecret(), text), func(s [2]int) bool { return text[s[0]:s[1]] == "..." })
}

// groupSpans returns the start and the end of each group of each match.
func groupSpans(pattern *regexp.Regexp, text string) (spans [][2]int) {
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for group := 2; group < len(match); group += 2 {
			if match[group] >= 0 {
				spans = append(spans, [2]int{match[group], match[group+1]})
			}
		}
	}
	return spans
}

// shortOptions maps the start of a program's name to its one-letter options that take a secret.
var shortOptions = map[string]string{
	"ipmitool": "P", "redis-cli": "a", "valkey-cli": "a", "snmp": "cAX", "ldap": "w", "mysql": "p", "mariadb": "p",
	"mongo": "p", "sshpass": "p", "sqlcmd": "P", "racadm": "p", "mosquitto_": "P",
}

// secretIn returns the secret in an argument, or "". It ends that, but for a login such as user/password@server. The
// arguments start with the program.
func secretIn(args []string, i int) string {
	return cmp.Or(secretArgument(args, i), programSecret(args, i))
}

// programSecret returns the secret in an argument, by the options of the program that args starts with.
func programSecret(args []string, i int) string {
	name := filepath.Base(args[0])
	if login, _, _ := strings.Cut(args[i], "@"); name == "sqlplus" && i > 0 && !strings.HasPrefix(login, "/") {
		_, password, _ := strings.Cut(login, "/")
		return password
	}
	for prefix, letters := range shortOptions {
		takesSecret := func(arg string) bool {
			return len(arg) >= 2 && arg[0] == '-' && strings.Contains(letters, arg[1:2])
		}
		switch {
		case i == 0 || !strings.HasPrefix(name, prefix):
		case takesSecret(args[i]):
			return args[i][2:]
		case takesSecret(args[i-1]) && len(args[i-1]) == 2:
			return args[i]
		}
	}
	return ""
}

// secretArgument returns the secret with which an argument ends, or "".
func secretArgument(args []string, i int) string {
	takesSecret := func(option string) bool {
		return strings.HasPrefix(option, "-") && secretOption().MatchString(option) && !switchOption().MatchString(option)
	}
	if option, value, joined := strings.Cut(args[i], "="); joined && takesSecret(option) {
		return value
	}
	if i == 0 || strings.HasPrefix(args[i], "--") {
		return ""
	}
	if takesSecret(args[i-1]) {
		return args[i]
	}
	if slices.Contains([]string{"-u", "--user", "--auth"}, args[i-1]) && !strings.Contains(args[i], "://") {
		_, password, _ := strings.Cut(args[i], ":")
		return password
	}
	return ""
}
