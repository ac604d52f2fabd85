package literal

import (
	"slices"
	"testing"
)

func TestWhatAProgramHolds(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		text    string
		number  float64
		word    string
		lacks   float64
	}{
		{Python, "if x > 5 * 1024 ** 2: s = 'down' # 7", 5 << 20, "down", 7},
		{Python, "y = x / 1024 / 1024; s = 'utf-8'", 1 << 20, "utf-8", 8},
		{Python, "'''Waits for 9 s.'''\nreturn -1 if s == 'up' else 0", -1, "up", 9},
		{Python, "y = x -3; s = f'{x + 4} left'", 4, "left", -3},
		{Awk, "/^(ONLINE|DEGRADED)/ && $2 > 90", 90, "DEGRADED", 2},
	} {
		var s Set
		s.Program(c.text, c.dialect)
		if !slices.Contains(s.Numbers, c.number) || slices.Contains(s.Numbers, c.lacks) || !slices.Contains(s.Words, c.word) {
			t.Errorf("%q: got %v and %q", c.text, s.Numbers, s.Words)
		}
	}
}

func TestATestOfTheStartOfALineIsAPattern(t *testing.T) {
	var s Set
	s.Program("a.startswith('#') or a.startswith('up') or a.endswith('%')", Python)
	s.Glob(`\;*`)
	s.Glob(`*!*`)
	if want := []string{"^#", "^;"}; !slices.Equal(s.Patterns, want) {
		t.Errorf("got %q, want %q", s.Patterns, want)
	}
}

func TestWhatDescribesAnOptionIsNoConstant(t *testing.T) {
	var s Set
	s.Program("add('--mode', dest='MODE',\n  help='wait 9 s', default='fast')\naction='stop'", Python)
	if want := []string{"--mode", "fast", "stop"}; !slices.Equal(s.Words, want) || len(s.Numbers) > 0 {
		t.Errorf("got %q and %v, want %q", s.Words, s.Numbers, want)
	}
}
