package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
)

// This file groups the differences between two outputs, so that hundreds of them read as a few lines.

const maxGroups = 6

// differences holds groups of differences that are alike.
type differences struct {
	groups []*group
	total  int
}

type group struct {
	format.Difference // the first
	pattern           string
	count             int
	others            []string // the first few other names
}

func (ds *differences) add(d format.Difference) {
	ds.total++
	pattern := patternOf(d)
	i := slices.IndexFunc(ds.groups, func(g *group) bool { return g.Kind == d.Kind && g.pattern == pattern })
	if i < 0 {
		ds.groups = append(ds.groups, &group{Difference: d, pattern: pattern, count: 1})
		return
	}
	g, name := ds.groups[i], cmp.Or(d.Name, d.Key)
	g.count++
	if len(g.others) <= maxCauses+1 && name != cmp.Or(g.Name, g.Key) && !slices.Contains(g.others, name) {
		g.others = append(g.others, name)
	}
}

// factors are those between common units.
var factors = []struct {
	value float64
	words string
}{
	{2, "2"}, {8, "8"}, {10, "10"}, {24, "24"}, {60, "60"}, {100, "100"}, {512, "512"}, {1e3, "1,000"}, {1024, "1,024"},
	{3600, "3,600"}, {4096, "4,096"}, {86400, "86,400"}, {1e6, "1,000,000"}, {1 << 20, "1,048,576"},
	{1e9, "1,000,000,000"}, {1 << 30, "1,073,741,824"}, {1.024, "1.024"},
}

// patternOf says how a number was changed, if that looks like a mistake of a known kind.
func patternOf(d format.Difference) string {
	want, wasNumber := format.Number(d.Want)
	got, isNumber := format.Number(d.Got)
	near := func(a, b float64) bool { return math.Abs(a-b) <= 0.002*math.Abs(b) }
	switch {
	case d.Kind != format.Changed || !wasNumber:
		return ""
	case !isNumber || math.IsNaN(got):
		return "no longer a number"
	case got == 0:
		return "now 0"
	case got == -want:
		return "of the other sign"
	}
	for _, factor := range factors {
		if want != 0 && near(got, want*factor.value) {
			return factor.words + " times larger"
		} else if near(got, want/factor.value) {
			return factor.words + " times smaller"
		}
	}
	if math.Abs(got-want) < 1 && near(got, want) || got == math.Trunc(want) || got == math.Round(want) {
		return "rounded otherwise"
	}
	return ""
}

func (ds *differences) String() string {
	slices.SortStableFunc(ds.groups, func(a, b *group) int { return cmp.Or(int(a.Kind-b.Kind), b.count-a.count) })
	var lines []string
	shown := 0
	for _, g := range ds.groups[:min(len(ds.groups), maxGroups)] {
		lines, shown = append(lines, g.String()), shown+g.count
	}
	if shown < ds.total {
		lines = append(lines, fmt.Sprintf("and %d more", ds.total-shown))
	}
	return strings.Join(lines, "\n")
}

func (g *group) String() string {
	line := quote.Clip(g.Key)
	spell := func(value any) string {
		if name, isText := value.(string); g.Kind == format.Retyped && isText {
			return quote.Clip(name)
		} else if g.Kind == format.Retyped {
			return "not stated"
		}
		return quote.Clip(format.Spell(value))
	}
	switch g.Kind {
	case format.Lost:
		line = "lacks " + line
	case format.Gained:
		line = "also has " + line
	default:
		line += fmt.Sprintf(" is %s, not %s", spell(g.Got), spell(g.Want))
	}
	if g.pattern != "" {
		line += " (" + g.pattern + ")"
	}
	if g.count > 1 {
		line += fmt.Sprintf("; likewise %d more", g.count-1)
	}
	if others := g.others; len(others) > maxCauses+1 {
		line += ": " + quote.Some(others[:maxCauses+1]) + " and others"
	} else if len(others) > 0 {
		line += ": " + quote.Some(others)
	}
	return line
}
