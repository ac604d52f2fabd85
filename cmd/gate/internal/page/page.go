// Package page renders a finished result as one web page. It decides nothing, and uses only what the result's JSON
// holds, so that a saved result gives the same page.
//
// The page has no script and names no other resource, and its Content-Security-Policy forbids both. Text is never
// trusted: html/template escapes markup, and whatever cannot be seen is written as an escape, as on the console.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/verdict"
)

// start begins every page, of this release and of any later one, so that the gate knows its own.
const start = "<!DOCTYPE html>\n<html lang=\"en\" data-schema=\"gate.page/"

// IsPage reports whether the start of a file is that of a page that the gate wrote.
func IsPage(head []byte) bool { return bytes.HasPrefix(head, []byte(start)) }

var (
	//go:embed templates/*.html
	templateFiles embed.FS
	//go:embed page.css
	styleSheet string
)

// templates parses late, since every sandbox starts this program.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count": report.Count, "clip": clip, "hint": splitHint,
	}).ParseFS(templateFiles, "templates/*.html"))
})

// document is a whole page.
type document struct {
	Banner banner
	Gate   verdict.Build
	// One of these is set.
	Run   *run
	Table *table

	Style  template.CSS
	Policy string
}

// banner is what a page opens on.
type banner struct {
	Mark    mark
	Title   string
	Summary string
	// Others holds the next few reasons.
	Others  []string
	Next    string
	Figures []figure
}

// figure is a number that says how much was done, with the place that has more on it.
type figure struct {
	Number, Label, Link string
}

// mark shows a status by a sign and a word, and only then by a colour.
type mark struct {
	Class, Sign, Word string
}

var (
	passed  = mark{"pass", "✓", "pass"}
	warned  = mark{"warn", "!", "warning"}
	unknown = mark{"unknown", "?", "unknown"}
	failed  = mark{"fail", "✗", "fail"}
)

func (m mark) saying(word string) mark { return mark{m.Class, m.Sign, word} }

func markOf(status verdict.Status) mark {
	return []mark{failed, unknown, warned, passed}[status.Rank()]
}

func markOfOutcome(outcome verdict.Outcome) mark {
	switch outcome {
	case verdict.Pass:
		return passed
	case verdict.Inconclusive:
		return unknown.saying(string(outcome))
	}
	return failed.saying(string(outcome))
}

func (d document) render() ([]byte, error) {
	digest := sha256.Sum256([]byte(styleSheet))
	d.Style = template.CSS(styleSheet)
	d.Policy = "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
		base64.StdEncoding.EncodeToString(digest[:]) + "'"
	var raw strings.Builder
	if err := templates().ExecuteTemplate(&raw, "page", d); err != nil {
		return nil, fmt.Errorf("cannot make the page: %w", err)
	}
	// This is done to the whole page, so that no field can be forgotten.
	var safe bytes.Buffer
	for line := range strings.Lines(raw.String()) {
		safe.WriteString(report.Safe(strings.TrimSuffix(line, "\n")))
		safe.WriteByte('\n')
	}
	return safe.Bytes(), nil
}

// These bound a text that a check has not bounded itself, and one that stands in a table or a banner.
const (
	maxTextBytes = 16 << 10
	maxLineBytes = 400
)

func clip(text string) string { return clipTo(text, maxTextBytes) }

func clipTo(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for end := size; end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			size = end
			break
		}
	}
	return text[:size] + "..."
}

// headline returns the first line of a text, short enough for a table.
func headline(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return clipTo(line, maxLineBytes)
}

// span is a part of a line, which may stand out from the rest.
type span struct {
	Text   string
	Marked bool
}

// hint is advice, in which commands are marked, and any text to paste into a plan.
type hint struct {
	Advice []span
	Paste  string
}

func splitHint(text string) (h hint) {
	var advice, paste []string
	for line := range strings.SplitSeq(clip(text), "\n") {
		if rest, isPaste := strings.CutPrefix(line, verdict.PasteMark); isPaste {
			paste = append(paste, rest)
		} else {
			advice = append(advice, line)
		}
	}
	h.Paste = strings.Join(paste, "\n")
	parts := strings.Split(strings.Join(advice, "\n"), "`")
	if len(parts)%2 == 0 {
		parts = []string{strings.Join(parts, "`")}
	}
	for i, part := range parts {
		h.Advice = append(h.Advice, span{part, i%2 == 1})
	}
	return h
}
