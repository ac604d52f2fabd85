package vary

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
)

// This file varies how many things an input lists.

// mostRows bounds the rows that are made up.
const mostRows = 64

// rowsDials returns a dial for the items of an input's list, for the entries of an object that lists things by name,
// and for each set of its lines that start with a word of the code. A script may count those, and have a threshold on that.
func (s *Space) rowsDials(in *source) (dials []*Dial) {
	if in.prev != nil || in.next != nil {
		return nil
	}
	parts := in.read.Parts()
	if items := slices.DeleteFunc(slices.Clone(parts), func(p sample.Part) bool { return !p.IsItem }); len(items) > 0 {
		// The list that holds the last item lies within no other.
		list := items[len(items)-1].List
		dials = append(dials, in.rowsDial("rows", slices.DeleteFunc(items, func(p sample.Part) bool { return p.List != list })))
	}
	for _, entries := range in.read.Entries() {
		// A script spells out the name of a fixed part, and goes through a list of things without knowing theirs.
		isKnown := func(p sample.Part) bool { return p.Name == "" || s.mentions(p.Name) }
		if !slices.ContainsFunc(entries, isKnown) && len(dials) < maxEach/2 {
			dials = append(dials, in.rowsDial("entries like "+quote.Clip(entries[0].Name), entries))
		}
	}
	byName := map[string][]sample.Part{}
	for _, part := range parts {
		if part.Repeat.Text != "" && in.read.Format != sample.JSON {
			byName[part.Name] = append(byName[part.Name], part)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if rows := byName[name]; len(rows) > 1 && s.mentions(name) && len(dials) < maxEach/2 {
			dials = append(dials, in.rowsDial("lines with "+quote.Clip(name), rows))
		}
	}
	return dials
}

func (s *source) rowsDial(noun string, rows []sample.Part) *Dial {
	count, last := len(rows), rows[len(rows)-1]
	return &Dial{Value: float64(count), High: float64(count + mostRows), Resolution: 1, Likely: true, IsRows: true,
		At: func(value float64) Step {
			step := Step{
				Input: s.name, Before: fmt.Sprint(count, " ", noun), After: fmt.Sprint(value, " ", noun),
				What: fmt.Sprintf("%s has %v %s in place of %d", s.name, value, noun, count), setting: s.name + " " + noun,
			}
			more := last.Repeat
			more.Text = ""
			for n := count; n < int(value); n++ {
				suffix := fmt.Sprint(n + 1)
				if count > 1 && rows[0].Name == last.Name {
					suffix = "" // The name says what sort of line it is.
				}
				more.Text += last.Copy(suffix)
			}
			if more.Text != "" {
				step.splices, step.edits = []splice{{s, more}}, askingAboutCopiesOf(last)
			}
			for _, removal := range s.read.RemoveAll(rows[min(int(value), count):]) {
				step.splices = append(step.splices, splice{s, removal})
			}
			return step
		}}
}

// askingAboutCopiesOf lets a script ask about each added row, and get the answer for the row that was copied.
func askingAboutCopiesOf(row sample.Part) []experiment.Edit {
	if len(row.Name) < 2 {
		return nil // It would stand in most calls.
	}
	return []experiment.Edit{experiment.LongerName{Name: row.Name}}
}
