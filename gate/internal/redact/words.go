package redact

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// This file tells, by its shape alone, a word that could be a password or a token from one that people would read.

const (
	minOpaque = 8
	minRandom = 16
	// longPart is the length from which a part of a URL could be a token, even if it has only letters.
	longPart = 14
)

var (
	// quantity matches thresholds, sizes, versions and dates, such as 512MB,1024MB or 2026-01-31T10:00.
	quantity = lazyPattern(`^[@~<>=-]*(?:[\d.]+[a-zA-Z%]{0,3}[,:;/+-]*)+$`)
	// dottedName matches the end of the name of a file or of a host.
	dottedName = lazyPattern(`\.[a-z]{1,8}(?::\d+)?$`)
	uuid       = lazyPattern(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

func isSign(r rune) bool { return r > unicode.MaxASCII || !isAlphanumeric(byte(r)) }

// IsOpaque reports whether a word mixes letters and digits, and is no quantity, path, dotted name or piece of code.
func IsOpaque(word string) bool {
	if len(word) < minOpaque || strings.ContainsFunc(word, unicode.IsSpace) || isPath(word) || strings.Contains(word, "://") {
		return false
	}
	return IsRandom(word) || strings.ContainsFunc(word, unicode.IsLetter) && strings.ContainsFunc(word, unicode.IsDigit) &&
		!strings.ContainsAny(word, `/"'([`) && !quantity().MatchString(word) && !dottedName().MatchString(word)
}

// IsRandom reports whether a word holds a long stretch that a machine seems to have made up.
func IsRandom(word string) bool {
	if len(word) < minRandom {
		return false
	}
	for stretch := range strings.FieldsFuncSeq(word, isSign) {
		isMixed := strings.ContainsFunc(stretch, unicode.IsDigit) && strings.ContainsFunc(stretch, unicode.IsLetter)
		if len(stretch) >= minRandom && (isMixed || 2*countChanges(stretch) >= len(stretch)) {
			return true
		}
	}
	// Base64 has signs that cut it into short stretches.
	return uuid().MatchString(word) || len(word) >= 2*minRandom && 3*countChanges(word) >= len(word) &&
		strings.ToLower(word) != word && strings.ToUpper(word) != word && strings.ContainsFunc(word, unicode.IsDigit)
}

// kindOf tells digits, capitals and small letters apart.
func kindOf(b byte) byte { return b >> 5 }

func countChanges(word string) (changes int) {
	for i := 1; i < len(word); i++ {
		if isAlphanumeric(word[i]) && isAlphanumeric(word[i-1]) && kindOf(word[i]) != kindOf(word[i-1]) {
			changes++
		}
	}
	return changes
}

// Words yields each run of the characters that tokens are made of, with the text that follows it. A slash ends a word. If
// it seems to be a digit of base64, the whole value comes before its parts.
func Words(text string) iter.Seq2[string, string] {
	return func(yield func(word, rest string) bool) {
		start := 0
		for i := range len(text) + 1 {
			if i < len(text) && (isAlphanumeric(text[i]) || strings.IndexByte("_-+/", text[i]) >= 0) {
				continue
			}
			if isBase64(text[start:i], text[i:]) && !yield(text[start:i], text[i:]) {
				return
			}
			for word := range strings.SplitSeq(text[start:i], "/") {
				if word != "" && !yield(word, text[start+len(word):]) {
					return
				}
				start += len(word) + 1
			}
		}
	}
}

// pathLike matches a slash at the start, and a name or a number between slashes.
var pathLike = lazyPattern(`^/|(?:^|/)(?:[a-z]{2,}|v?\d+)/`)

// isBase64 tells such a value with a slash in it from a path, by how its letters are mixed, and by its padding.
func isBase64(run, rest string) bool {
	if len(run) < minRandom || !strings.Contains(run, "/") || strings.ContainsAny(run, "_-") {
		return false
	}
	padding := rest[:min(len(rest), -len(run)&3)]
	isPadded := padding == "=" || padding == "=="
	capitals := len(run) - len(strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return -1
		}
		return r
	}, run))
	return 8*capitals >= len(run) && 4*countChanges(run) >= len(run) && strings.ContainsFunc(run, unicode.IsLower) &&
		(isPadded || len(run) >= 2*minRandom && IsRandom(run) && !pathLike().MatchString(run))
}

// RandomWords lists those of a text, except the names of its fields.
func RandomWords(text string) (words []string) {
	for word, rest := range Words(text) {
		isField := strings.HasPrefix(rest, `":`) || strings.HasPrefix(rest, "{") ||
			len(rest) > 1 && rest[0] == '=' && isAlphanumeric(rest[1])
		if !isField && (IsRandom(word) || strings.Contains(word, "/")) {
			words = append(words, strings.TrimLeft(word, "-"))
		}
	}
	return words
}

// dataSource matches the settings with which a driver reaches a database, as in dbi:Pg:host=db1;port=5432.
var dataSource = lazyPattern(`(?i)^dbi:\w+:|(?:^|[:; ])(?:host|dbname|database)=`)

// PartsOf lists what could be secret in the value of a variable, a setting or an option. That is the whole of it, unless
// it is a number, a path or a URL, which says where something is.
func PartsOf(value string) []string {
	_, afterScheme, isURL := strings.Cut(value, "://")
	switch {
	case strings.HasPrefix(value, "-") && strings.Contains(value, " "), strings.HasPrefix(value, "--"):
		// It holds options, whose names are no secret.
		var parts []string
		for _, a := range ValuesOf("", strings.Fields(value)) {
			if a.Value != value {
				parts = append(parts, PartsOf(a.Value)...)
			}
		}
		return parts
	case isURL:
		_, afterHost, _ := strings.Cut(afterScheme, "/")
		return slices.DeleteFunc(strings.FieldsFunc(afterHost, func(r rune) bool { return strings.ContainsRune("/?&=#; ", r) }),
			func(part string) bool { return !IsOpaque(part) && len(part) < longPart })
	case isPath(value):
		return RandomWords(value)
	case dataSource().MatchString(value):
		return slices.DeleteFunc(strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(":;= ", r) }),
			func(part string) bool { return !IsOpaque(part) })
	case len(value) < minValue || !IsRandom(value) && quantity().MatchString(value):
		return nil
	case strings.ContainsFunc(value, unicode.IsSpace):
		return append(slices.DeleteFunc(strings.Fields(value), func(word string) bool { return !IsOpaque(word) }), value)
	}
	return []string{value}
}

// OpaqueParts lists those of PartsOf that people would not read.
func OpaqueParts(value string) []string {
	return slices.DeleteFunc(PartsOf(value), func(part string) bool { return !IsOpaque(part) })
}

// Argument is a value on a command line.
type Argument struct {
	Value  string
	Option string // the one that takes it, if any seems to
	Named  bool   // the option is known to take a secret
}

// ValuesOf lists the values among a program's arguments.
func ValuesOf(program string, args []string) (values []Argument) {
	line := append([]string{program}, args...)
	for i := 1; i < len(line); i++ {
		a := Argument{Value: line[i]}
		option, joined, isJoined := strings.Cut(line[i], "=")
		switch {
		case isJoined && joined != "" && optionOrName().MatchString(option):
			a = Argument{Value: joined, Option: option}
		case strings.HasPrefix(line[i], "--"):
			continue
		case strings.HasPrefix(line[i], "-"):
			// A one-letter option may have its value joined to it.
			end := min(2, len(line[i]))
			a = Argument{Value: line[i][end:], Option: line[i][:end]}
			if !IsOpaque(a.Value) {
				a.Value = ""
			}
		case i > 1 && strings.HasPrefix(line[i-1], "-") && !strings.Contains(line[i-1], "="):
			a.Option = line[i-1]
		}
		if secret := secretIn(line, i); secret != "" {
			a.Value, a.Named = secret, true
		}
		if a.Value != "" {
			values = append(values, a)
		}
	}
	return values
}

var optionOrName = lazyPattern(`^-{0,2}[\w.-]+$`)
