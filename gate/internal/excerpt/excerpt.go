// Package excerpt cuts two texts down to the part in which they differ, for a verdict to show.
package excerpt

import (
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

const (
	// context is how many lines are shown on each side of a change.
	context = 2
	// searchedBytes of a line are searched for secrets, and shownBytes from well within those are shown. A cut can thus
	// not part a secret that is shown from the name by which it is known.
	searchedBytes = 4096
	shownBytes    = 240
)

// Lines splits a text.
func Lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// Of returns at most so many lines. Two lines are the same if key gives the same for both; it may be nil. The text is
// raw until [Finish] has been called.
func Of(name string, old, now []string, key func(string) string, most int) verdict.Diff {
	d := verdict.Diff{Name: name, Lines: []verdict.DiffLine{}}
	add := func(line verdict.DiffLine, fits bool) {
		if fits && len(d.Lines) < most {
			d.Lines = append(d.Lines, line)
		} else if line.Changed() {
			d.LeftOut++
		}
	}
	changes := lcs.DiffLines(keys(old, key), keys(now, key))
	next := 0 // the first line of the new text that has not been passed
	for i, c := range changes {
		for at := max(next, c.ReplStart-context); at < c.ReplStart; at++ {
			add(verdict.DiffLine{Old: at - c.ReplStart + c.Start + 1, New: at + 1, Text: now[at]}, true)
		}
		// What is removed must leave room for what takes its place.
		room := most - len(d.Lines)
		room -= min(c.ReplEnd-c.ReplStart, room/2)
		for at := c.Start; at < c.End; at++ {
			add(verdict.DiffLine{Old: at + 1, Text: old[at]}, at-c.Start < room)
		}
		for at := c.ReplStart; at < c.ReplEnd; at++ {
			add(verdict.DiffLine{New: at + 1, Text: now[at]}, true)
		}
		end := min(c.ReplEnd+context, len(now))
		if i+1 < len(changes) {
			end = min(end, changes[i+1].ReplStart)
		}
		for next = c.ReplEnd; next < end; next++ {
			add(verdict.DiffLine{Old: next - c.ReplEnd + c.End + 1, New: next + 1, Text: now[next]}, true)
		}
	}
	return d
}

func keys(lines []string, key func(string) string) []string {
	if key == nil {
		return lines
	}
	all := make([]string, len(lines))
	for i, line := range lines {
		all[i] = key(line)
	}
	return all
}

// Finish masks each line, and only then cuts it to a length that can be read.
func Finish(d *verdict.Diff, mask func(string) string) {
	if d.Private {
		for i := range d.Lines {
			d.Lines[i].Text = ""
		}
		return
	}
	cutAll(d, searchedBytes)
	for i, line := range d.Lines {
		d.Lines[i].Text = mask(quote.Visible(strings.TrimSuffix(line.Text, "\r")))
	}
	cutAll(d, shownBytes)
}

// cutAll cuts each line around the first place at which it differs from its partner.
func cutAll(d *verdict.Diff, size int) {
	places := make([]int, len(d.Lines))
	for i, partner := range d.Partners() {
		if partner < 0 {
			continue
		}
		own, other := d.Lines[i].Text, d.Lines[partner].Text
		for places[i] < min(len(own), len(other)) && own[places[i]] == other[places[i]] {
			places[i]++
		}
		if own == other {
			places[i] /= 2 // A mask hides the change, and an earlier cut has left that in the middle.
		}
	}
	for i, line := range d.Lines {
		d.Lines[i].Text = cut(line.Text, places[i], size)
	}
}

func cut(text string, around, size int) string {
	if len(text) <= size {
		return text
	}
	boundary := func(at int) int {
		for back := 0; back < utf8.UTFMax && 0 < at && at < len(text) && !utf8.RuneStart(text[at]); back++ {
			at--
		}
		return at
	}
	start := boundary(max(around-size/2, 0))
	end := boundary(min(start+size, len(text)))
	part := text[start:end]
	if start > 0 {
		part = "..." + part
	}
	if end < len(text) {
		part += "..."
	}
	return part
}
