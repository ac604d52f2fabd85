package variations

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// program stands in for a script. It is given what the stub ctl prints, and its exit code.
type program func(data string, status int) (stdout string, exit int)

// simulation runs two such programs in place of sandboxes.
type simulation struct {
	evidence.Source
	programs map[string]program

	mu    sync.Mutex
	seen  []string
	brief map[[sha256.Size]byte]int // how often each brief run was made
	full  map[*spec.Result]bool
	// needsFullTrace has the programs say nothing but OK in a brief run.
	needsFullTrace bool
}

func (s *simulation) Result(_ context.Context, request evidence.Request) (*spec.Result, error) {
	stub := request.Spec.Stubs[0]
	if stub.Missing || stub.Delay > 0 {
		stub.Out, stub.Status = nil, 127
	}
	stdout, exit := s.programs[cmp.Or(string(request.Script.Source), request.Spec.Script)](string(stub.Out)+string(stub.Err), stub.Status)
	if s.needsFullTrace && request.Spec.Watch.Brief {
		stdout, exit = "OK, on another device", 0
	}
	stdout, file, publishes := strings.Cut(stdout, thenPublishes)
	result := checktest.Printed(stdout)
	if publishes {
		const path = "/plan/status.txt"
		result.Files = []spec.File{{Path: path, Real: path, Exists: true, Stream: spec.Stream{Data: []byte(file)}}}
		result.Effects.Writes = []spec.Write{{Path: path, Op: spec.OpCreate}}
	}
	result.Exit, result.Effects.Calls = exit, []spec.Call{{Program: "ctl"}}
	if stdout == crash {
		result.Stdout.Data, result.Stderr.Data = nil, []byte("Traceback (most recent call last):\n  File \"c.py\", line 1, in f\nKeyError: 1\n")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, string(stub.Out))
	if request.Spec.Watch.Brief {
		s.brief[evidence.KeyOf(request.Spec)]++
	} else {
		s.full[result] = true
	}
	return result, nil
}

func (*simulation) Level() spec.Level { return spec.Full }

const crash = "crash"

// thenPublishes ends a program's stdout. What follows it is the content of a file that the program writes.
const thenPublishes = "\f"

// becomes stands between the baseline's source and the subject's, where those differ.
const becomes = "\f"

// rewrite is a baseline and a subject. Their sources only give the constants.
type rewrite struct {
	format, sample, source string
	old, now               program
}

func (r rewrite) compare(t *testing.T, seed int) (*Result, *simulation) {
	t.Helper()
	setup, source := r.setUp(seed)
	result, err := Compare(t.Context(), setup)
	if err != nil {
		t.Fatal(err)
	}
	return result, source
}

func (r rewrite) setUp(seed int) (Setup, *simulation) {
	expected := checktest.Leg(plan.Output{Format: r.format})
	expected.Timeout, expected.Script = time.Minute, "c.pl"
	leg := plan.Leg{Name: "leg", Outputs: expected.Outputs, Stubs: []plan.Stub{{Stub: spec.Stub{Program: "ctl", When: "*", Out: []byte(r.sample)}}}}
	p, source := plan.Empty("/plan").WithLegs(leg), &simulation{
		programs: map[string]program{"/old": r.old, "/new": r.now}, needsFullTrace: strings.Contains(r.source, "st_dev"),
		brief: map[[sha256.Size]byte]int{}, full: map[*spec.Result]bool{},
	}
	lab := &experiment.Lab{Plan: p, Secrets: redact.OfPlan(p), Source: source}
	before, after, _ := strings.Cut(r.source, becomes)
	codes := map[string]*Code{"/old": NewCode([]byte(before), nil), "/new": NewCode([]byte(cmp.Or(after, before)), nil)}
	MarkChanges(codes["/old"], codes["/new"], true)
	script := func(path string) Script {
		own := experiment.Experiment{Script: evidence.Script{Language: subject.Default(), Reading: &lang.Reading{Path: path}}, Leg: &p.Legs[0]}
		same := func(text string) string { return text }
		return Script{Own: own, Expected: expected, Code: codes[path], Describe: func(result *spec.Result) *vary.Healthy {
			return &vary.Healthy{Spec: lab.Spec(own), Result: result, Source: []byte(r.source), Show: same, MaskOwn: same, MaskTheirs: same}
		}}
	}
	return Setup{Lab: lab, Baseline: script("/old"), Subject: script("/new"), Most: DefaultMost, Seed: seed}, source
}

// alerting returns a plugin that is critical if a test of the numbers in its input holds.
func alerting(count int, isCritical func(n []float64) bool) program {
	return func(data string, status int) (string, int) {
		var numbers []float64
		for _, word := range strings.Fields(data) {
			if number, err := strconv.ParseFloat(strings.TrimSuffix(word, "%"), 64); err == nil {
				numbers = append(numbers, number)
			}
		}
		switch {
		case status != 0 || len(numbers) < count:
			return "UNKNOWN", 3
		case isCritical(numbers):
			return "CRITICAL", 2
		}
		return "OK", 0
	}
}

func printing(value func(data string) string) program {
	return func(data string, status int) (string, int) {
		if status != 0 {
			return "", 1
		}
		return value(data), 0
	}
}

const df = "Disk Size Used Avail Use% Mounted\n/dev/a 1000000 131000 819000 14% /data\n"

var atNinety = alerting(4, func(n []float64) bool { return n[3] >= 90 })

func TestWrongRewritesAreCaughtAndShrunk(t *testing.T) {
	over := func(limit float64) program { return alerting(1, func(n []float64) bool { return n[0] > limit }) }
	isOneOf := func(words ...string) program {
		return printing(func(data string) string { return fmt.Sprint(slices.Contains(words, strings.TrimSpace(data))) })
	}
	for want, r := range map[string]rewrite{
		`when ctl says 90% in place of 14%: the baseline prints "CRITICAL" and exits 2; the subject prints "OK" and exits 0`: {
			"nagios", df, "x = 90", atNinety, alerting(4, func([]float64) bool { return false }),
		},
		"when ctl says 90% in place of 14%":      {"nagios", df, "x = 90", atNinety, alerting(4, func(n []float64) bool { return n[3] > 90 })},
		"when ctl says 524288001 in place of 17": {"nagios", "17\n", "x = 500; y = 512", over(500 << 20), over(512 << 20)},
		"when ctl says 7 in place of 3": {
			"nagios", "3\n", "x = 7; y = 100", over(100), alerting(1, func(n []float64) bool { return n[0] > 100 || n[0] == 7 }),
		},
		"when ctl says 17 in place of 3": {
			"nagios", "3\n", "x = 17" + becomes + "x = 18", alerting(1, func(n []float64) bool { return n[0] == 17 }),
			alerting(1, func([]float64) bool { return false }),
		},
		"when ctl says -51 in place of 4 for offset": {
			"nagios", "offset 4\n", "x = 50", alerting(1, func(n []float64) bool { return math.Abs(n[0]) > 50 }), over(50),
		},
		"when ctl says rebuilding in place of clean": {
			"text", "clean\n", `x in ("clean", "rebuilding")`, isOneOf("clean", "rebuilding"), isOneOf("clean"),
		},
		"when ctl has 6 rows in place of 1": {
			"text", "name n\na 1\n", "x = 6", printing(func(data string) string { return fmt.Sprint(strings.Count(data, "\n")) }),
			printing(func(data string) string { return fmt.Sprint(min(strings.Count(data, "\n"), 6)) }),
		},
		`: the baseline prints "UNKNOWN" and exits 3; the subject prints "OK" and exits 0`: {
			"nagios", df, "x = 90", atNinety, func(data string, status int) (string, int) {
				if status != 0 {
					return "OK", 0
				}
				return atNinety(data, 0)
			},
		},
		"when ctl says 0 in place of 5: the baseline prints \"OK\" and exits 0; the subject fails, since it crashes with KeyError": {
			"nagios", "5\n", "", over(1e20), func(data string, status int) (string, int) {
				if data == "0\n" {
					return crash, 1
				}
				return over(1e20)(data, status)
			},
		},
	} {
		result, _ := r.compare(t, 1)
		if len(result.Differences) == 0 || !strings.Contains(result.Differences[0].String(), want) {
			t.Errorf("got %v, want %s", result.Differences, want)
		}
	}
}

func TestTheWordsOfAPublishedFileCountWhateverTheExitCode(t *testing.T) {
	publishing := func(whenCritical string) program {
		return func(data string, status int) (string, int) {
			text, exit := atNinety(data, status)
			state := "fine"
			if text == "CRITICAL" {
				state = whenCritical
			}
			return text + thenPublishes + "the disk is " + state + "\n", exit
		}
	}
	for word, differs := range map[string]bool{"full": false, "fine": true} {
		result, _ := rewrite{"nagios", df, "x = 90", publishing("full"), publishing(word)}.compare(t, 1)
		if (len(result.Differences) > 0) != differs || result.Usable == 0 {
			t.Errorf("%s in place of full: got %v, of %d", word, result.Differences, result.Usable)
		}
	}
}

func TestRightRewritesPass(t *testing.T) {
	var runs atomic.Int64
	timed := printing(func(data string) string { return fmt.Sprint("took ", runs.Add(1), "; size ", len(data)) })
	reworded := func(data string, status int) (string, int) {
		text, exit := atNinety(data, status)
		return "DISK " + text + " - all told", exit
	}
	fragile := func(data string, status int) (string, int) {
		if strings.Contains(data, " 0%") || strings.Contains(data, "N/A") {
			return crash, 1
		}
		return atNinety(data, status)
	}
	careless := func(data string, _ int) (string, int) { return atNinety(data, 0) }
	for name, c := range map[string]struct {
		rewrite
		isBetter bool
	}{
		"the same":            {rewrite{"nagios", df, "x = 90", atNinety, atNinety}, false},
		"other words":         {rewrite{"nagios", df, "x = 90" + becomes + "x = 90, 'DISK all told'", atNinety, reworded}, false},
		"a value that moves":  {rewrite{"prometheus", "1\n", "", timed, timed}, false},
		"a crash that's gone": {rewrite{"nagios", df, "x = 90", fragile, atNinety}, true},
		"a failure noticed":   {rewrite{"nagios", df, "x = 90", careless, atNinety}, true},
	} {
		result, _ := c.compare(t, 1)
		if len(result.Differences) > 0 || (len(result.Better) > 0) != c.isBetter || result.Usable == 0 {
			t.Errorf("%s: got %v, and better %v, of %d", name, result.Differences, result.Better, result.Usable)
		}
	}
}

func TestADiskStaysConsistentAndTheChoiceIsRepeatable(t *testing.T) {
	r := rewrite{"nagios", df, "x = 90", atNinety, atNinety}
	_, first := r.compare(t, 7)
	_, second := r.compare(t, 7)
	if !slices.Equal(slices.Sorted(slices.Values(first.seen)), slices.Sorted(slices.Values(second.seen))) {
		t.Error("two searches with one seed differ")
	}
	checked := 0
	for _, data := range first.seen {
		var size, used, free, percent float64
		if n, _ := fmt.Sscanf(data, "Disk Size Used Avail Use%% Mounted\n/dev/a %f %f %f %f%%", &size, &used, &free, &percent); n < 4 {
			continue
		}
		checked++
		if used+free > size || used < 0 || free < 0 || math.Abs(100*used/(used+free)-percent) > 1 {
			t.Errorf("no disk could give %q", data)
		}
	}
	if checked < 20 {
		t.Errorf("only %d variations were checked", checked)
	}
}

func TestWhichLinesCountAsChanged(t *testing.T) {
	code := func(text string) *Code {
		covered := &subject.Covered{}
		lines := strings.Split(text, ";")
		for i, line := range lines {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' {
				covered.Statements = append(covered.Statements, subject.Lines{First: i + 1, Last: i + 1})
			}
		}
		return NewCode([]byte(strings.Join(lines, "\n")), covered)
	}
	for _, c := range []struct {
		old, now    string
		indentation bool
		want        string
	}{
		{"a;b;c", "a;#x;;b;c", false, "&{0 0 [] [] []}"},
		{"a;b;c", "a;  b;c", false, "&{0 0 [] [] []}"},
		{"a;b;c", "a;  b;c", true, "&{1 0 [2] [] []}"},
		{"a;b;c", "x;b;y", false, "&{2 1 [3] [] []}"},
		{"a;b;c", "a;c", false, "&{1 0 [] [2] []}"},
		{"a;b;c", "a;#b;c", false, "&{1 0 [] [2] []}"},
	} {
		old, now := code(c.old), code(c.now)
		MarkChanges(old, now, c.indentation)
		old.ran[1], now.ran[1] = true, true
		if got := fmt.Sprint(Coverage(old, now)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
