package mask

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var cases = flag.Int("mask.cases", 4000, "the number of random cases to compare with package regexp")

func compile(sources ...string) (patterns []*regexp.Regexp) {
	for _, source := range sources {
		patterns = append(patterns, regexp.MustCompile("(?m)"+source))
	}
	return patterns
}

func agrees(t *testing.T, patterns []*regexp.Regexp, data []byte) {
	t.Helper()
	want := data
	for _, pattern := range patterns {
		want = pattern.ReplaceAllLiteral(want, []byte(Mark))
	}
	if got, err := Apply(patterns, data); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%q on %.200q:\n got %.200q, %v\nwant %.200q", patterns, data, got, err, want)
	}
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomPattern(random *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(random, "a", "b", "ab", "é", ".", "(?s:.)", `\n`, " ", "[^a]", `\w`, `\pL`, `\x{fffd}`, "(?i:K)",
			"", "^", "$", `\A`, `\z`, `\b`, `\B`, `[^\s\S]`)
	}
	left, right := randomPattern(random, depth-1), randomPattern(random, random.IntN(depth))
	switch random.IntN(3) {
	case 0:
		return left + right
	case 1:
		return "(?:" + left + "|" + right + ")"
	}
	return "(" + left + ")" + pick(random, "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{2,}")
}

func TestApplyAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *cases {
		patterns := compile(randomPattern(random, random.IntN(6)))
		if i%8 == 1 {
			patterns = append(patterns, compile(randomPattern(random, 2))...)
		}
		var data []byte
		for range random.IntN(24) {
			data = append(data, pick(random, "a", "a", "b", "k", " ", "\n", "é", "\u212a", "\ufffd",
				"\xff", "\xc3", "\xa9", "\xe2\x84")...)
		}
		if i%400 == 0 {
			data = bytes.Repeat(data, 2*pageSpan/(len(data)+1))
		}
		agrees(t, patterns, data)
	}
}

func TestWorkIsLinear(t *testing.T) {
	data := bytes.Repeat([]byte("a"), 5*pageSpan)
	for _, pattern := range compile("a.*b|a", "a(.*b)?", "(a*)*b|", ".*?b|a", "a+b") {
		p, _ := programOf(pattern)
		s := newSearch(p, data)
		for from := 0; from <= len(data); {
			start, end, _ := s.next(from)
			if from = max(end, from+1); start < 0 {
				break
			}
		}
		if s.fallbacks > 0 || s.steps > 2*len(p.Inst)*len(data) {
			t.Errorf("%s took %d steps and %d fallbacks for %d bytes", pattern, s.steps, s.fallbacks, len(data))
		}
	}
}

func TestAMatchTooDeepToBacktrackIsStillFound(t *testing.T) {
	deep := strings.Repeat("ab", maxChoices+1)
	for _, text := range []string{deep + " ab", "é" + deep + " cab ab"} {
		agrees(t, compile(`\b(?:ab)+`), []byte(text))
	}
}

func TestTooManyFallbacksAreRefused(t *testing.T) {
	p, _ := programOf(compile("(?:ab)+")[0])
	s := newSearch(p, bytes.Repeat([]byte("ab"), maxChoices+1))
	s.fallbacks = maxFallbacks
	if _, _, err := s.next(0); !errors.Is(err, ErrTooCostly) {
		t.Errorf("got %v", err)
	}
}

func TestMarksThatMultiplyAreRefused(t *testing.T) {
	if _, err := Apply(compile("", "", "", ""), make([]byte, 1000)); !errors.Is(err, ErrTooCostly) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkApply(b *testing.B) {
	line := []byte(`disk_bytes{device="sda",seen="2024-05-06T07:08:09"} 41.5` + "\n")
	for size, data := range map[string][]byte{"key": line, "16MiB": bytes.Repeat(line, 16<<20/len(line))} {
		for _, pattern := range compile(`\d+`, `seen="[^"]*"`, `^#.*$`, `\d{4}-\d\d-\d\d`, `.*absent`, `(?:.*\n)+`) {
			b.Run(size+"/"+pattern.String()+"/mask", func(b *testing.B) {
				for b.Loop() {
					if _, err := Apply([]*regexp.Regexp{pattern}, data); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run(size+"/"+pattern.String()+"/regexp", func(b *testing.B) {
				for b.Loop() {
					pattern.ReplaceAllLiteral(data, []byte(Mark))
				}
			})
		}
	}
}
