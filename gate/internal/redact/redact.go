// Package redact takes out of a verdict's text what must not be saved: secrets, and the place of the plan's folder.
package redact

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject"
)

const (
	// minSecret is the shortest value of a variable that is masked. Shorter ones turn up by chance.
	minSecret = 6
	// secretPiece is how much of a longer value is enough to know it by, as a quote may cut it anywhere.
	secretPiece = 10
)

// Redactor removes the plan's folder from a text, and masks the value of any variable that the subject printed.
type Redactor struct {
	folders []string
	pieces  map[string]string // maps each piece of a value to the name of its variable
	sizes   []int
}

// New returns a Redactor for a plan's folder and a leg's own variables.
func New(language subject.Diagnoser, dir string, own map[string]string) *Redactor {
	s := &Redactor{pieces: map[string]string{}}
	if dir != "/" {
		s.folders = language.Spellings(dir + "/")
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		for line := range strings.Lines(own[name]) {
			line = strings.TrimSpace(line)
			if len(line) < minSecret {
				continue
			}
			// As it is, and as Python's repr, JSON, Go and TOML would quote it.
			doubled := strings.ReplaceAll(line, `\`, `\\`)
			for _, spelling := range []string{line, doubled, strings.ReplaceAll(doubled, `"`, `\"`),
				strings.ReplaceAll(doubled, `'`, `\'`)} {
				s.learn(name, quote.Visible(spelling))
			}
		}
	}
	return s
}

func (s *Redactor) learn(name, value string) {
	size := min(len(value), secretPiece)
	if value[0] == '/' {
		size = len(value) // pieces of a PATH are in every other path
	}
	if !slices.Contains(s.sizes, size) {
		s.sizes = append(s.sizes, size)
	}
	for start := 0; start+size <= len(value); start++ {
		s.pieces[value[start:start+size]] = name
	}
}

// Replace puts $NAME in place of each stretch of text that is made of pieces of a value, and removes the folder.
func (s *Redactor) Replace(text string) string {
	var out strings.Builder
	maskedTo := 0
	for i := range len(text) {
		for _, size := range s.sizes {
			if i+size > len(text) {
				continue
			}
			if name, found := s.pieces[text[i:i+size]]; found {
				if i >= maskedTo {
					out.WriteString("$" + name)
				}
				maskedTo = max(maskedTo, i+size)
			}
		}
		if i >= maskedTo {
			out.WriteByte(text[i])
		}
	}
	return s.Folder(out.String())
}

// Folder only removes the plan's folder from the paths in a text.
func (s *Redactor) Folder(text string) string {
	for _, prefix := range s.folders {
		text = strings.ReplaceAll(strings.ReplaceAll(text, prefix, ""), quote.Visible(prefix), "")
	}
	return text
}

// Stream removes the plan's folder from raw output, or a traceback would differ from checkout to checkout.
func (s *Redactor) Stream(data []byte) []byte {
	for _, prefix := range s.folders {
		if bytes.Contains(data, []byte(prefix)) {
			data = bytes.ReplaceAll(data, []byte(prefix), nil)
		}
	}
	return data
}
