package compare

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/format"
)

func change(key string, want, got any) format.Difference {
	name, _, _ := strings.Cut(key, "{")
	return format.Difference{Kind: format.Changed, Key: key, Name: name, Want: want, Got: got}
}

func TestThePatternOfAMistake(t *testing.T) {
	const rounded = "rounded otherwise"
	for _, c := range []struct {
		want, got float64
		pattern   string
	}{
		{1000, 2003, "2 times larger"}, {1000, 2005, ""}, {1000, 1024, "1.024 times larger"}, {7, math.NaN(), "no longer a number"},
		{0, 5, ""}, {2.7, 2, rounded}, {2.7, 3, rounded}, {2.7, 2.701, rounded}, {2.7, 2.8, ""}, {9000, 9001, ""},
	} {
		if got := Describe(change("a", c.want, c.got)).Pattern; got != c.pattern {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	for _, factor := range factors {
		if words := strings.ReplaceAll(factor.words, ",", ""); words != format.Spell(factor.value) {
			t.Errorf("%v is called %s", factor.value, factor.words)
		}
	}
}

func TestASummaryGroupsAndBoundsItsDifferences(t *testing.T) {
	each := func(keys string, describe func(key string) format.Difference) (s *Summary) {
		s = &Summary{}
		for key := range strings.FieldsSeq(keys) {
			s.Add(describe(key))
		}
		return s
	}
	doubled := func(key string) format.Difference { return change(key, 1.0, 2.0) }
	lost := func(key string) format.Difference { return format.Difference{Kind: format.Lost, Key: key, Name: "n"} }
	scaled := func(key string) format.Difference { return change(key, 1.0, factors[len(key)].value) }
	for got, want := range map[string]string{
		each("a{1} a{2} b{1} b{2}", doubled).String():          "a{1} is 2, not 1 (2 times larger); likewise 3 more: b",
		each("a b c d e", lost).String():                       "lacks a; likewise 4 more: b, c, d, e",
		each("a b c d e f", lost).String():                     "lacks a; likewise 5 more: b, c, d, e and others",
		each("a b c d e f g h i j", lost).Names():              "a, b, c, d, e, f, g, h and 2 more",
		each("a bb cc", scaled).String():                       "bb is 10, not 1 (10 times larger); likewise 1 more: cc\na is 8, not 1 (8 times larger)",
		fmt.Sprint(Describe(change("password_age", 1.0, 7.0))): "password_age is 7, not 1",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	lines := strings.Split(each("a aa aaa aaaa aaaaa aaaaaa aaaaaaa aaaaaaaa", scaled).String(), "\n")
	if len(lines) != maxGroups+1 || lines[maxGroups] != "and 2 more" {
		t.Errorf("got %q", lines)
	}
}
