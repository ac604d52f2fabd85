package vary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox/spec"
)

// spaceOf returns that of a leg in which a program prints each of some samples, and the script passes on tank.
func spaceOf(hints Hints, samples ...string) (*Space, spec.Spec) {
	same := func(text string) string { return text }
	h := &Healthy{Show: same, MaskOwn: same, MaskTheirs: same, Result: &spec.Result{Stdout: spec.Stream{Data: []byte("tank")}}}
	for i, data := range samples {
		name := fmt.Sprint("ctl", i)
		h.Spec.Stubs = append(h.Spec.Stubs, spec.Stub{Program: name, When: "*", Out: []byte(data)})
		h.Result.Effects.Calls = append(h.Result.Effects.Calls, spec.Call{Program: name, Stub: i})
	}
	return NewSpace(h, h.Result, hints), h.Spec
}

func answers(s spec.Spec, steps ...Step) string {
	for _, edit := range Edits(steps) {
		edit.Apply(&s)
	}
	return strings.Join(lists.Map(s.Stubs, func(stub spec.Stub) string { return string(stub.Out) }), "|")
}

func TestANumberMovesWithThoseThatDependOnIt(t *testing.T) {
	for _, c := range []struct {
		samples string
		dial    int
		value   float64
		want    string
	}{
		{"a 1000 140 860 14%", 3, 90, "a 1000 900 100 90%"},
		{"a 1000 140 860 14%", 1, 500, "a 1000 500 500 50%"},
		{"a 1000 140 860 14%", 2, 0, "a 1000 1000 0 100%"},
		{"a 1000 140 860 14%", 0, 2000, "a 2000 280 1720 14%"},
		{`{"total": 90, "used": 30, "free": 60}`, 1, 80, `{"total": 90, "used": 80, "free": 10}`},
		{"a 3 1 2", 1, 9, "a 3 9 2"},
		{"n 4711|m 4711 o 5", 0, 7, "n 7|m 7 o 5"},
		{"n 5|m 5", 0, 7, "n 7|m 5"},
		{"load 0.50", 0, 2, "load 2.00"},
	} {
		space, s := spaceOf(Hints{}, strings.Split(c.samples, "|")...)
		if got := answers(s, space.Dials()[c.dial].At(c.value)); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func TestTheRangeOfANumberIsWhatItsSourceCouldGive(t *testing.T) {
	for sample, want := range map[string]string{
		"use 14%":                           "[0 100]",
		"rx 14":                             "[0 98765432109876]",
		"offset 0.5":                        "[-99999 99999]",
		"MemTotal: 80 kB\nMemFree: 30 kB\n": "[30 98765432109876] [0 80]",
		"pid 14 port 80 v1.2":               "",
		"password 1234567":                  "",
	} {
		space, _ := spaceOf(Hints{}, sample)
		var got []string
		for _, d := range space.Dials() {
			if !d.IsTime && !d.IsRows {
				got = append(got, fmt.Sprintf("[%.0f %.0f]", d.Low, d.High))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q has %q, want %q", sample, got, want)
		}
	}
}

func TestTheStepsThatAreNoNumbers(t *testing.T) {
	hints := Hints{Words: []string{"active", "frozen"}, Changed: map[string]bool{"frozen": true}, Code: `active \(frozen\)`}
	frozen := func(s *Space) []Step {
		named, others := s.WithWord("frozen")
		return append(named, others...)
	}
	for _, c := range []struct {
		steps  func(*Space) []Step
		sample string
		want   []string
	}{
		{(*Space).Flags, `{"a": true, "state": "OK", "password": "on or off"}`, []string{
			`{"a": false, "state": "OK", "password": "on or off"}`, `{"a": true, "state": "ERROR", "password": "on or off"}`,
		}},
		{(*Space).Flags, "idle", []string{"unheard"}},
		{frozen, `{"a": true, "status": "idle"}`, []string{`{"a": true, "status": "frozen"}`}},
		{frozen, "md0 active raid1", []string{"md0 frozen raid1"}},
		{(*Space).WithExtraWords, "md0 active raid1", []string{"md0 active (frozen) raid1"}},
		{func(s *Space) []Step { return s.OtherMatches(`^(heat|cold): \d`) }, "heat: 3\n", []string{"cold: 3\nheat: 3\n"}},
		{func(s *Space) []Step { return s.OtherMatches(`is (up|down)`) }, "it is up 3\n", []string{"it is down 3\n"}},
		{func(s *Space) []Step { return s.OtherMatches(`(heat|cold)`) }, `{"heat": 3}`, nil},
		{func(s *Space) []Step { return s.InPlaceOfNames([]string{"root", "a b", "bob"}) }, "ann 7 8\nbob 1 2", []string{"root 7 8\nbob 1 2"}},
		{func(s *Space) []Step { return lists.Map(s.Openings(), func(o Opening) Step { return o.With("T") }) }, "a 1\nb c\n", []string{
			"T\n", "T\na 1\nb c\n", "a 1\nb c\nT\n", "a 1\nb c\nalfa T bravo\n", "a 1\nT 2\n", "a 1 T\nb c T\n", "a 1T\nb c\n", "a T\nb c\n",
		}},
		{func(s *Space) []Step { return lists.Map(s.Openings(), func(o Opening) Step { return o.With("T") }) }, "", []string{
			"T\n", "alfa T bravo\n",
		}},
		{(*Space).Shapes, "size: 12G", []string{"size: 12M", "size: 12T"}},
		{(*Space).Shapes, "[1, 2]", []string{"[1, 2,2]", "[1]", "[ 2]"}},
		{(*Space).Shapes, "7 tank", []string{"7 tank x", "7 tank-x", "7 tank+x", `7 tank"x`}},
		{(*Space).Shapes, "tank 7 8", []string{"tank-x 7 8", "tank+x 7 8", `tank"x 7 8`}},
	} {
		space, s := spaceOf(hints, c.sample)
		if got := lists.Map(c.steps(space), func(step Step) string { return answers(s, step) }); !slices.Equal(got, c.want) {
			t.Errorf("%q gives %q, want %q", c.sample, got, c.want)
		}
	}
}

func TestTheNumberOfRowsIsADial(t *testing.T) {
	for sample, want := range map[string][]string{
		`{"a": [{"n": "xx"}, {"n": "yy", "in": [0]}]}`: {`{"a": []}`, `{"a": [{"n": "xx"}]}`, `{"a": [{"n": "xx"}, {"n": "yy", "in": [0]},{"n": "yy3", "in": [0]}]}`},
		"name n\nsda 1\nsdb 2\n":                       {"name n\n", "name n\nsda 1\n", "name n\nsda 1\nsdb 2\nsdb3 2\n"},
		"Inst a\nInst b c\nall done now!\n?\n":         {"all done now!\n?\n", "Inst a\nall done now!\n?\n", "Inst a\nInst b c\nInst b c\nall done now!\n?\n"},
	} {
		space, s := spaceOf(Hints{Code: "grep Inst"}, sample)
		d := space.rowsDials(space.sources[0])[0]
		if got := lists.Map([]float64{0, 1, 3}, func(n float64) string { return answers(s, d.At(n)) }); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", sample, got)
		}
	}
}

func TestWhichTextsAreNew(t *testing.T) {
	space, _ := spaceOf(Hints{}, "busy 7 of all\n")
	for text, want := range map[string]bool{"idle count": true, "h": true, "busy count": false, "of all": false, "tank": false} {
		if space.IsNew(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}
