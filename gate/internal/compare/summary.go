package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
)

// This file groups the differences between two outputs, so that hundreds of them read as a few lines.

const (
	maxGroups = 6
	maxOthers = 4
)

// Summary holds groups of differences that are alike. Its zero value is empty.
type Summary struct {
	Total  int
	groups []*group
	first  []string // the keys of the first few
}

type group struct {
	kind format.DifferenceKind
	name string // of the first
	verdict.Difference
}

// Add counts a difference.
func (s *Summary) Add(d format.Difference) {
	s.Total++
	if len(s.first) < quote.MaxNamed {
		s.first = append(s.first, d.Key)
	}
	pattern, name := patternOf(d), d.Key
	if d.Kind == format.Changed {
		name = cmp.Or(d.Name, d.Key)
	}
	i := slices.IndexFunc(s.groups, func(g *group) bool { return g.kind == d.Kind && g.Pattern == pattern })
	if i < 0 {
		s.groups = append(s.groups, &group{d.Kind, name, Describe(d)})
		return
	}
	g := s.groups[i]
	g.Count++
	switch shown := quote.Clip(name); {
	case name == g.name, slices.Contains(g.Others, shown):
	case len(g.Others) < maxOthers:
		g.Others = append(g.Others, shown)
	default:
		g.MoreOthers = true
	}
}

// Differences returns the first of each group, the gravest and then the largest group first.
func (s *Summary) Differences() []verdict.Difference {
	slices.SortStableFunc(s.groups, func(a, b *group) int { return cmp.Or(int(a.kind-b.kind), b.Count-a.Count) })
	return lists.Map(s.groups, func(g *group) verdict.Difference { return g.Difference })
}

// Names lists the keys of the first differences, and counts the rest.
func (s *Summary) Names() string { return quote.SomeOf(s.first, s.Total) }

// String gives a line for each of the first groups.
func (s *Summary) String() string {
	var lines []string
	all, shown := s.Differences(), 0
	for _, d := range all[:min(len(all), maxGroups)] {
		lines, shown = append(lines, d.String()), shown+d.Count
	}
	if shown < s.Total {
		lines = append(lines, fmt.Sprintf("and %d more", s.Total-shown))
	}
	return strings.Join(lines, "\n")
}

// Describe gives a difference as a verdict holds it.
func Describe(d format.Difference) verdict.Difference {
	spell := func(value any) string {
		_, isNumber := format.Number(value)
		switch name, isText := value.(string); {
		case d.Kind == format.Retyped:
			return quote.Clip(name)
		case d.Kind != format.Changed && !isNumber:
			return "" // Nothing has to repeat it, and it may hold a secret.
		case isText && redact.IsSecretName(cmp.Or(d.Name, d.Key)):
			return "***"
		}
		return quote.Clip(format.Spell(value))
	}
	kinds := [...]verdict.DifferenceKind{
		format.Lost: verdict.Lost, format.Retyped: verdict.Retyped, format.Changed: verdict.Changed, format.Gained: verdict.Gained,
	}
	return verdict.Difference{
		Kind: kinds[d.Kind], Key: quote.Clip(d.Key), Want: spell(d.Want), Got: spell(d.Got), Pattern: patternOf(d), Count: 1,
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
	case d.Kind != format.Changed || !wasNumber || math.IsInf(want, 0):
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
