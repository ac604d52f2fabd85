package match

import "testing"

func TestAStrictPattern(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		filled, whole bool
		prefix        int
	}{
		{`a\*`, "a*", false, true, 2},
		{`a\*`, "ab", false, false, -1},
		{`\**`, "*b", false, true, 2},
		{"a *\n", "a b\n", false, true, 4},
		{"a *\n", "a b\nc\n", false, false, 4},
		{"a*", "ab\nc", false, false, 2},
		{"*:*", "a:", false, true, 2},
		{"*:*", ":b", true, false, -1},
		{"*:*", "::b", true, true, 3},
	} {
		p := Strict(c.pattern, "\n")
		p.Filled = c.filled
		if whole, prefix := p.Matches(c.text), p.Prefix(c.text); whole != c.whole || prefix != c.prefix {
			t.Errorf("got %v and %d for %+v", whole, prefix, c)
		}
	}
}
