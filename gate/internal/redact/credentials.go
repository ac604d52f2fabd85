package redact

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// This file takes the credentials out of a recording. A star stands for each, and in a stub matches whatever is there.

// Credentials knows the secrets of one recorded run.
type Credentials struct{ values []string }

var (
	// requestSecret adds, for text that is known to be a request, the names that would be too common elsewhere.
	requestSecret = lazyPattern(`(?i)(?:^|[?&\s])(?:key|auth|pass|pwd|sig|signature|x-amz-signature)=([^\s&"']+)|` +
		`(?m:^AUTH (?:\S+ )?(\S+))|\$4\r\nAUTH\r\n(\$\d+\r\n[^\r]*(?:\r\n\$\d+\r\n[^\r]*)?)|` +
		`(?m:^[\w-]*(?:authorization|cookie|token|key|secret): *([^\r\n]+))|"(?:pass|pwd|auth)": *"([^"]+)`)
	setting = lazyPattern(`(?m)^\s*(?:export\s+)?["']?([\w.-]+)["']?\s*[=:]\s*["']?([^\s"']+)`)
)

// IsSecretName reports whether a variable or a header, by its name, holds a credential.
func IsSecretName(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	return isSecretName(name) || strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie")
}

// Learn adds a value that is known to be secret.
func (c *Credentials) Learn(value string) {
	for _, spelling := range []string{value, url.QueryEscape(value), value[strings.LastIndexByte(value, ' ')+1:]} {
		if len(spelling) >= minSecret && !slices.Contains(c.values, spelling) && len(c.values) < 1000 {
			c.values = append(c.values, spelling)
		}
	}
	// A secret may hold a shorter one.
	slices.SortStableFunc(c.values, func(a, b string) int { return len(b) - len(a) })
}

// LearnFrom adds the secrets that are written as such in a text.
func (c *Credentials) LearnFrom(text string) {
	for _, span := range findSecrets(text) {
		c.Learn(text[span[0]:span[1]])
	}
}

// LearnFile adds those in a private file: all of it if it is one word, or else the settings with telling names.
func (c *Credentials) LearnFile(text string) {
	if words := strings.Fields(text); len(words) == 1 && !strings.Contains(strings.TrimRight(words[0], "="), "=") {
		c.Learn(words[0])
	}
	for _, match := range setting().FindAllStringSubmatch(text, 1000) {
		if IsSecretName(match[1]) {
			c.Learn(match[2])
		}
	}
	c.LearnFrom(text)
}

// Arguments masks the arguments of a program, and learns the secrets in them.
func (c *Credentials) Arguments(program string, args []string) (masked []string) {
	line := append([]string{program}, args...)
	for i := 1; i < len(line); i++ {
		c.LearnFrom(line[i])
		if secret := cmp.Or(secretArgument(line, i), programSecret(line, i)); secret != "" {
			c.Learn(secret)
			masked = append(masked, strings.TrimSuffix(line[i], secret)+"*")
		} else {
			masked = append(masked, c.Request(line[i]))
		}
	}
	return masked
}

// Request masks a URL, a request's body or a message to a socket.
func (c *Credentials) Request(text string) string {
	for _, value := range c.values {
		text = strings.ReplaceAll(text, value, "*")
	}
	text = starred(text, findSecrets(text))
	var spans [][2]int
	for _, match := range requestSecret().FindAllStringSubmatchIndex(text, -1) {
		for group := 2; group < len(match); group += 2 {
			if match[group] >= 0 {
				spans = append(spans, [2]int{match[group], match[group+1]})
			}
		}
	}
	return starred(text, spans)
}

func starred(text string, spans [][2]int) string {
	var out strings.Builder
	from := 0
	for _, span := range spans {
		out.WriteString(text[from:span[0]] + "*")
		from = span[1]
	}
	return out.String() + text[from:]
}

// Answer masks what a program or a service answered. It leaves alone a secret that could be an ordinary word or number
// there, since the script's data would change.
func (c *Credentials) Answer(data []byte) []byte {
	const shortest, longWord = 8, 14
	for _, value := range c.values {
		isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })
		if len(value) >= shortest && (!isWord || len(value) >= longWord) && strings.ContainsFunc(value, unicode.IsLetter) {
			data = bytes.ReplaceAll(data, []byte(value), []byte("*"))
		}
	}
	return data
}
