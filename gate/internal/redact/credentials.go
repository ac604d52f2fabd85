package redact

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gate/gate/sandbox/compression"
)

// This file takes the secrets out of a recording. A made-up value stands for each, the same one wherever it occurs. In
// a call that a stub must match, a star stands for one that the replay may not get from the recording.

var (
	// requestSecret adds, for text that is known to be a request, the names that would be too common elsewhere.
	requestSecret = lazyPattern(`(?i)(?:^|[?&\s])(?:key|auth|pass|pwd?|sig|signature|x-amz-signature)=([^\s&"']+)|` +
		`(?m:^AUTH (?:\S+ )?(\S+))|\$4\r\nAUTH\r\n(\$\d+\r\n[^\r]*(?:\r\n\$\d+\r\n[^\r]*)?)|` +
		`(?m:^[\w-]*(?:authorization|cookie|token|key|secret): *([^\r\n]+))|"(?:pass|pwd|auth)": *"([^"]+)`)
	setting = lazyPattern(`(?m)^\s*(?:export\s+)?["']?([\w.-]+)["']?\s*[=:]\s*["']?([^\s"']+)`)
)

// IsSecretName reports whether a variable or a header, by its name, holds a credential.
func IsSecretName(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	return isSecretName(name) || strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie")
}

// IsNamedSecret reports whether a variable or a setting holds a credential, by its name and its value together.
func IsNamedSecret(name, value string) bool {
	isKey := strings.HasSuffix(strings.ToLower(name), "key")
	return value != "" && !isPath(value) && !strings.Contains(value, "://") &&
		(isCredential(name, value) || IsSecretName(name) && !isKey)
}

func textOf(text string, spans [][2]int) (parts []string) {
	for _, span := range spans {
		parts = append(parts, text[span[0]:span[1]])
	}
	return parts
}

// Written lists the secrets that are written as such in a text, as in password=x, or in a URL.
func Written(text string) []string { return textOf(text, findSecrets(text)) }

// InLogin lists what a request seems to log in with, beyond what Written finds.
func InLogin(request string) (values []string) {
	for _, text := range textOf(request, groupSpans(requestSecret(), request)) {
		values = append(values, text[strings.LastIndexAny(text, " \n")+1:])
	}
	return values
}

// nameParts are in every name that findSecrets or isCredential takes for a secret's.
var nameParts = []string{"pass", "pw", "secret", "token", "community", "credential", "key", "auth", "cookie", "://"}

// namedSpans searches only the surroundings of those, since the patterns are slow and an answer may be large.
func namedSpans(answer string) (spans [][2]int) {
	const before, after = 64, 1024
	var places []int
	lower := []byte(answer) // strings.ToLower may change the length.
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b - 'A' + 'a'
		}
	}
	for _, part := range nameParts {
		for at := 0; ; at++ {
			next := bytes.Index(lower[at:], []byte(part))
			if next < 0 {
				break
			}
			at += next
			places = append(places, at)
		}
	}
	slices.Sort(places)
	for len(places) > 0 {
		start, end := max(0, places[0]-before), places[0]+after
		for len(places) > 0 && places[0]-before <= end {
			end, places = places[0]+after, places[1:]
		}
		text := answer[start:min(end, len(answer))]
		for _, span := range findSecrets(text) {
			spans = append(spans, [2]int{start + span[0], start + span[1]})
		}
		for _, at := range setting().FindAllStringSubmatchIndex(text, -1) {
			if isCredential(text[at[2]:at[3]], text[at[4]:at[5]]) {
				spans = append(spans, [2]int{start + at[4], start + at[5]})
			}
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	return spans
}

// NamedIn lists the values that are named as secrets in what a program, a service or a file gave.
func NamedIn(answer string) []string {
	return slices.DeleteFunc(textOf(answer, namedSpans(answer)), func(value string) bool {
		return !isCredential("password", value) || !strings.ContainsFunc(value, unicode.IsLetter)
	})
}

// These start a made-up value. The second keeps one hexadecimal.
const madeUp, madeUpHex = "madeup", "deadbeef"

// IsMadeUp reports whether a text holds a value that a recording made up.
func IsMadeUp(text string) bool {
	return strings.Contains(text, madeUp) || strings.Contains(text, madeUpHex)
}

var madeUpValue = lazyPattern(madeUp + `\d+x+|` + madeUpHex + `[-\df]+`)

// ReplaceMadeUp puts a mark in the place of each value that a recording made up.
func ReplaceMadeUp(text, mark string) string {
	return madeUpValue().ReplaceAllLiteralString(text, mark)
}

// HoldsMadeUp reports whether a text has a made-up value in it.
func HoldsMadeUp(text string) bool { return madeUpValue().MatchString(text) }

// StandsFor reports whether a text has made-up values, and is otherwise the same as another.
func StandsFor(text, original string) bool {
	parts := madeUpValue().Split(text, -1)
	rest, isSame := strings.CutPrefix(original, parts[0])
	for _, part := range parts[1:] {
		var secret string
		if part != "" && isSame {
			secret, rest, isSame = strings.Cut(rest, part)
		} else {
			secret, rest = rest, ""
		}
		isSame = isSame && secret != "" && !strings.ContainsAny(secret, " \t\r\n\"'")
		if !isSame {
			return false
		}
	}
	return len(parts) > 1 && rest == ""
}

// makeUp returns the value with a number. It keeps the length where it can, since a protocol may state that, and a
// script may check it. It takes nothing else from the secret.
func makeUp(secret string, number int) string {
	serial := strconv.Itoa(number)
	switch {
	case uuid().MatchString(secret):
		return fmt.Sprintf("%s-0000-4000-8000-%012d", madeUpHex, number)
	case len(secret) >= minSecret && strings.Trim(secret, "0123456789") == "":
		return fmt.Sprintf("1%0*d", len(secret)-1, number)
	case len(secret) >= minRandom && strings.Trim(secret, "0123456789abcdefABCDEF") == "":
		return madeUpHex + serial + strings.Repeat("f", len(secret)-len(madeUpHex)-len(serial))
	}
	return madeUp + serial + strings.Repeat("x", max(1, len(secret)-len(madeUp)-len(serial)))
}

// StandIns replaces the secrets of one recording. The zero value knows none, and only stars what is written as one.
type StandIns struct {
	values map[string]standIn // by each spelling of a secret
	// all finds every secret, and distinct those that cannot be an ordinary word or number. inData finds the
	// latter, and those that ReplaceInData names.
	all, distinct, inData finder
	made                  map[string]bool
}

type standIn struct {
	text string
	// supplied is true if the replay gets the made-up value from the recording, and so passes that on.
	supplied bool
}

// Add returns the made-up value for a secret.
func (s *StandIns) Add(secret string, supplied bool) string {
	if known, is := s.values[secret]; is {
		return known.text
	}
	if s.values == nil {
		s.values, s.made = map[string]standIn{}, map[string]bool{}
		s.all, s.distinct, s.inData = finder{}, finder{}, finder{}
	}
	text := makeUp(secret, len(s.made)+1)
	s.made[text] = supplied
	for _, spelling := range spellings(secret) {
		s.values[spelling] = standIn{text, supplied}
		s.all.add(spelling)
		if IsDistinct(secret) {
			s.distinct.add(spelling)
			s.inData.add(spelling)
		}
	}
	return text
}

// IsDistinct reports whether a secret cannot be an ordinary word or number.
func IsDistinct(secret string) bool {
	return IsOpaque(secret) || len(secret) >= longPart && strings.ContainsFunc(secret, unicode.IsLetter)
}

// ReplaceInData has Data replace a secret that was added, even if it could be an ordinary word.
func (s *StandIns) ReplaceInData(secret string) {
	for _, spelling := range spellings(secret) {
		s.inData.add(spelling)
	}
}

// splice replaces the parts of a text that some spans mark. They are in order, and of two that overlap the first to be
// changed wins.
func splice(text string, spans [][2]int, replace func(part string) string) string {
	var out strings.Builder
	from := 0
	for _, span := range spans {
		part := text[span[0]:span[1]]
		if replacement := replace(part); replacement != part && span[0] >= from {
			out.WriteString(text[from:span[0]] + replacement)
			from = span[1]
		}
	}
	return out.String() + text[from:]
}

// madeUpFor returns any other value as it is.
func (s *StandIns) madeUpFor(value string) string { return cmp.Or(s.values[value].text, value) }

// Supply replaces the secrets in a value that the recording hands to the script: a variable, an argument or a setting.
func (s *StandIns) Supply(value string) string {
	if known, is := s.values[value]; is {
		return known.text
	}
	value = splice(value, findSecrets(value), s.madeUpFor)
	return splice(value, s.all.in(value), s.madeUpFor)
}

// SupplyArguments is Supply for a command line.
func (s *StandIns) SupplyArguments(args []string) []string {
	line, supplied := append([]string{""}, args...), slices.Clone(args)
	for i := range args {
		// It may be too short to be looked for.
		if secret := secretArgument(line, i+1); secret != "" {
			supplied[i] = strings.TrimSuffix(args[i], secret) + s.Add(secret, true)
		} else {
			supplied[i] = s.Supply(args[i])
		}
	}
	return supplied
}

// Answer replaces the secrets in a name, a message or code. One that could be an ordinary word or number is replaced
// only where it is named as a secret, since the meaning would change.
func (s *StandIns) Answer(data []byte) []byte { return s.replaceNamedAnd(s.distinct, data) }

// Data is Answer for what a program, a service, a file or the script gave, which may be compressed.
func (s *StandIns) Data(data []byte) []byte {
	return compression.Edit(data, func(plain []byte) []byte { return s.replaceNamedAnd(s.inData, plain) })
}

func (s *StandIns) replaceNamedAnd(others finder, data []byte) []byte {
	text := string(data)
	if len(s.all.in(text)) == 0 {
		return data
	}
	text = splice(text, namedSpans(text), s.madeUpFor)
	return []byte(splice(text, others.in(text), s.madeUpFor))
}

// Arguments is Request for the arguments of a program.
func (s *StandIns) Arguments(program string, args []string) (masked []string) {
	line := append([]string{program}, args...)
	for i := 1; i < len(line); i++ {
		secret := secretIn(line, i)
		switch user, server, isLogin := strings.Cut(line[i], "/"+secret+"@"); {
		case secret == "":
			masked = append(masked, s.Request(line[i]))
		case isLogin:
			masked = append(masked, user+"/"+s.inCall(secret)+"@"+server)
		default:
			masked = append(masked, strings.TrimSuffix(line[i], secret)+s.inCall(secret))
		}
	}
	return masked
}

// Request masks a URL, a request's body or a message to a socket, so that it matches what a replay sends.
func (s *StandIns) Request(text string) string {
	text = splice(text, s.all.in(text), s.inCall)
	starred := func(part string) string {
		if s.made[part] {
			return part
		}
		return starPerLine(part)
	}
	text = splice(text, findSecrets(text), starred)
	return splice(text, groupSpans(requestSecret(), text), starred)
}

// inCall returns what a stub must match in the place of a secret.
func (s *StandIns) inCall(secret string) string {
	if known := s.values[secret]; known.supplied {
		return known.text
	}
	return starPerLine(secret)
}

// starPerLine keeps the line breaks of a secret, since the star of an exact stub matches none.
func starPerLine(secret string) string { return wholeLine().ReplaceAllString(secret, "*") }

var wholeLine = lazyPattern(`[^\r\n]+`)
