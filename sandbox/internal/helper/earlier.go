package helper

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/spec"
)

const (
	maxExcerptBytes = 64 << 10
	maxExcerpts     = 64
	maxMessageBytes = 4 << 10
)

// earlierRuns is what is remembered of the runs before the last, besides their effects.
type earlierRuns struct {
	excerpts []spec.Excerpt
	messages []spec.Excerpt
	overflow bool
	// changed holds the ctime of each file of Spec.Collect, by inside path, as the last run found it.
	changed map[string]int64
}

func (e *earlierRuns) keepExcerpts(r *spec.Result, marker string) {
	for _, data := range [][]byte{r.Stdout.Data, r.Stderr.Data} {
		start := bytes.Index(data, []byte(marker))
		if marker == "" || start < 0 {
			continue
		}
		text := string(data[start:min(len(data), start+maxExcerptBytes)])
		switch {
		case slices.ContainsFunc(e.excerpts, func(x spec.Excerpt) bool { return x.Text == text }):
		case len(e.excerpts) < maxExcerpts:
			e.excerpts = append(e.excerpts, spec.Excerpt{Run: r.Run, Text: text})
		default:
			e.overflow = true
		}
	}
}

func (e *earlierRuns) keepMessages(r *spec.Result, pattern string) {
	if pattern == "" || len(r.Stderr.Data) == 0 {
		return
	}
	selects := regexp.MustCompile(pattern)
	for line := range bytes.Lines(r.Stderr.Data) {
		text := strings.TrimRight(string(line[:min(len(line), maxMessageBytes)]), "\r\n")
		if len(e.messages) < effects.MaxListed/10 && selects.MatchString(text) &&
			!slices.ContainsFunc(e.messages, func(x spec.Excerpt) bool { return x.Text == text }) {
			e.messages = append(e.messages, spec.Excerpt{Run: r.Run, Text: text})
		}
	}
}
