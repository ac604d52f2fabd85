package match

import (
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
		bound         string
	}{
		{"", "", true, ""},
		{"a", "ab", false, ""},
		{"a*c", "abcbc", true, ""},
		{"a*a", "a", false, ""},
		{"*b*b*", "abcb", true, ""},
		{`count(\*)`, "count(*)", true, ""},
		{`count(\*)`, "count(id)", false, ""},
		{`\d a\\*`, `\d a\*`, true, ""},
		{"<other>", "/tmp/x", false, ""},
		{"--file=<f>", "--file=/tmp/x", true, "/tmp/x"},
		{"<f>", "", false, ""},
		{"<f>", "a\nb", false, ""},
		{"<f>/out", "/out/x/out", true, "/out/x"},
		{"<f> to <f>.gz", "a to b to a to b.gz", true, "a to b"},
		{"<f> to <f>.gz", "a to b.gz", false, ""},
		{"* '<f>';", "copy 'a' to '/tmp/x';", true, "a' to '/tmp/x"},
		{strings.Repeat("*a", 30) + "b", strings.Repeat("a", 100), false, ""},
	} {
		template := Template{Names: []string{"<f>"}}
		if got := template.Match(c.pattern, c.text); got != c.want || template.Bound["<f>"] != c.bound {
			t.Errorf("%+v: got %v and %q", c, got, template.Bound)
		}
	}
}

func TestADifferenceIsShownInWholeWordsAndWithoutWhatAStarMatched(t *testing.T) {
	for _, c := range [][5]string{
		{"login abc123 now", "login abc999 now", "login ", "abc123 now", "abc999 now"},
		{"login * then get a", "login hunter2 then get b", "login * then get ", "a", "b"},
		{"a b", "a b c", "a ", "b", "b c"},
	} {
		if same, wanted, got := new(Template).Differ(c[0], c[1]); [3]string{same, wanted, got} != [3]string(c[2:]) {
			t.Errorf("%q: got %q, %q and %q", c, same, wanted, got)
		}
	}
}
