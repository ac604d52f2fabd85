package match

import (
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, text   string
		whole, possible bool
		prefix          int
	}{
		{"", "", true, true, 0},
		{"abc", "abc", true, true, 3},
		{"abc", "ab", false, true, -1},
		{"abc", "abcd", false, false, 3},
		{"abc", "ABC", false, false, -1},
		{"a*", "a/b/c", true, true, 5},
		{"a*c", "abcbc", true, true, 3},
		{"a*a", "a", false, true, -1},
		{"*b*c", "cb", false, true, -1},
		{"a*c", "xac", false, false, -1},
	} {
		whole, possible, prefix := Stars(c.pattern, c.text), Loose(c.pattern).Possible(c.text), Loose(c.pattern).Prefix(c.text)
		if whole != c.whole || possible != c.possible || prefix != c.prefix {
			t.Errorf("got %v, %v and %d for %+v", whole, possible, prefix, c)
		}
	}
}

func tableOf(rules ...Rule) *Table { return NewTable(rules, func(r Rule) Rule { return r }) }

func TestTheFirstRuleThatIsNotUsedUpAnswers(t *testing.T) {
	for _, c := range []struct {
		rules       []Rule
		first, next []int // the rules that answer in two runs
	}{
		{[]Rule{{}, {}}, []int{0, 0}, []int{0}},
		{[]Rule{{Times: 2}, {Times: 1}}, []int{0, 0, 1, -1}, []int{0, 0, 1, -1}},
		{[]Rule{{First: true}, {}}, []int{0, 0}, []int{1, 1}},
	} {
		table := tableOf(c.rules...)
		for run, answers := range [][]int{c.first, c.next} {
			for call, want := range answers {
				if got := table.Take(func(int, Rule) bool { return true }); got != want {
					t.Errorf("%+v: rule %d answered call %d of run %d, want %d", c.rules, got, call, run, want)
				}
			}
			table.Rewind()
		}
	}
}

func TestTheNearestRuleIsExplained(t *testing.T) {
	table := tableOf(Rule{Patterns: []string{"df", "-h *"}}, Rule{Patterns: []string{"df", "-k /var"}})
	for call, want := range map[[2]string]spec.Miss{
		{"df", "-k /usr"}: {Stub: 1, Key: "when", Same: "-k /", Wanted: "var", Got: "usr"},
		{"du", "-k /var"}: {Stub: 0, Key: "program", Same: "d", Wanted: "f", Got: "u"},
		{"df", "-k /var"}: {Stub: 1, UsedUp: true},
	} {
		if got := table.Explain([]string{"program", "when"}, call[:]); got != want {
			t.Errorf("%q: got %+v, want %+v", call, got, want)
		}
	}
	if got := tableOf().Explain([]string{"program"}, []string{"df"}); got.Stub != -1 {
		t.Errorf("an empty table gave %+v", got)
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add("a*b*", "a-b-c")
	f.Add("*a*a", "aba")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if size := Loose(pattern).Prefix(text); size >= 0 && !Stars(pattern, text[:size]) ||
			size < 0 && Stars(pattern, text) {
			t.Errorf("%q matches %d bytes of %q", pattern, size, text)
		}
		if inPattern, inText := agreement(pattern, text); inPattern > len(pattern) || inText > len(text) {
			t.Errorf("%q and %q agree beyond their ends", pattern, text)
		}
	})
}
