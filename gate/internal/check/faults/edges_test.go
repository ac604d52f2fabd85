package faults_test

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

func TestOnlyAFindingThatMisleadsFails(t *testing.T) {
	for _, c := range []struct {
		format, healthy, broken string
		want                    check.Status
		outcome                 string
	}{
		{"prometheus", "n 2", "n 0", check.Fail, "yet the script gave no sign of trouble, and published"},
		{"nagios", "OK - 2 disks", "OK - 0 disks", check.Fail, "yet the script gave no sign of trouble; stdout"},
		{"prometheus", "n 2; m 2", "n 2", check.Warn, "yet the script gave no sign of trouble, and lost m"},
	} {
		got := newScene(vary.Broken, "silent", c.format, c.healthy, c.broken).judge()
		if got.Checks[0].Status != c.want || !strings.HasPrefix(got.Outcome, c.outcome) {
			t.Errorf("%+v: got %+v, and %q", c, got.Checks, got.Outcome)
		}
	}
	s := inventing()
	s.Fault = nil
	if got := s.judge().Checks; len(got) > 0 {
		t.Errorf("with no fault, got %+v", got)
	}
}

func TestASignIsPublishedOnlyIfItIsInTheData(t *testing.T) {
	for _, c := range []struct {
		stdout, stderr string
		exit           int
		want           bool
	}{{"up 0", "", 0, true}, {"up 0", "no ctl", 1, true}, {"up 1", "no ctl", 0, false}, {"up 1", "", 1, false}} {
		s := newScene(vary.Broken, "failing", "prometheus", "up 1", c.stdout)
		s.Result.Stderr.Data, s.Result.Exit = []byte(c.stderr), c.exit
		if got := faults.Inspect(s.Leg, s.Evidence); got.Sign == "" || got.PublishesSign != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestWhatIsNewsInABrokenRun(t *testing.T) {
	const sign, quiet, lost = "pass: the script said so", "pass: nothing was lost", "loses-series"
	for _, c := range []struct{ kind, format, healthy, broken, want string }{
		{"silent", "prometheus", "# TYPE a gauge; a 2", "a 2", quiet},
		{"silent", "prometheus", "a 2; b 2", "a 2; b 2; a_b 1", sign},
		{"silent", "prometheus", "disks 2", "disks 2; disk 1", sign},
		{"truncated", "prometheus", "zone 2; disks 2; all 2", "zone 2; disks 2; all 2; disk 1", quiet},
		{"truncated", "prometheus", "disks 2", "disks 2; broken 1", sign},
		{"silent", "prometheus", "a -2", "a 5", invented},
		{"silent", "json", `{"n": 2}`, `{"n": 2, "m": 2}`, quiet},
		{"silent", "json", `{"n": 2}`, `{"n": "2"}`, invented},
		{"silent", "json", `{"n": 1}`, `{"n": "1"}`, invented},
		{"silent", "json", `{"n": "x"}`, `{"n": 3}`, invented},
		{"hanging", "json", `{"n": "x"}`, `{"n": 3.5}`, invented},
		{"hanging", "json", `{"n": -1.5}`, `{"n": "x"}`, invented},
		{"silent", "json", `{"is": "sda sdb"}`, `{"is": "sdb"}`, invented},
		{"silent", "json", `{"a": ["sda", "sdb"]}`, `{"a": ["gone"]}`, sign},
		{"silent", "json", `{"a": [1, 1], "b": [1]}`, `{"a": [1], "b": [0]}`, sign},
		{"silent", "json", `{"a": [1]}`, `{"a": [0]}`, sign},
		{"silent", "json", `{"a": [{"up": 1, "n": 2}]}`, `{"a": [{"up": 0}]}`, sign},
		{"silent", "influx", "m f=2", `m f=2,why="gone"`, sign},
		{"silent", "nagios", "OK | a=2", "OK - no answer at all | a=", "says-ok"},
		{"silent", "nagios", "OK - 2 disks", "OK - 2 disks; no answer", "says-ok"},
		{"silent", "json", `{"is": "OK", "a": 2}`, `{"is": "OK"}`, lost},
		{"silent", "", "2 disks", "2 disks; all OK", quiet},
		{"silent", "", "", "no answer", sign},
	} {
		s := newScene(vary.Broken, c.kind, c.format, c.healthy, c.broken)
		s.Fault.Partial = c.kind == "truncated"
		s.gives(t, c, c.want)
	}
}

func TestTextWhoseNumbersMoveIsComparedWithoutThem(t *testing.T) {
	s := newScene(vary.Broken, "silent", "text", "took 2 s", "took 7 s")
	s.gives(t, "steady", invented)
	s.Again = prints("took 3 s")
	s.gives(t, "moving", "pass: nothing was lost")
}

func TestAnyGainShowsThatTheOutputFollowsTheInput(t *testing.T) {
	const follows = invented + ": the same as when it works"
	for _, c := range []struct {
		format, healthy, changed string
		exit                     int
		want                     string
	}{
		{"text", "0 disks", "0 disks; 1 disks", 0, follows},
		{"text", "0 disks", "0 disks", 0, "pass"},
		{"json", `{"a": []}`, `{"a": [1]}`, 0, follows},
		{"nagios", "OK | a=0", "OK | a=0", 2, "pass: it exited 2"},
	} {
		s := newScene(vary.Broken, "silent", c.format, c.healthy, c.healthy)
		s.Changed = []*spec.Result{prints(c.changed)}
		s.Healthy.Exit, s.Result.Exit, s.Changed[0].Exit = c.exit, c.exit, c.exit
		s.gives(t, c, c.want)
	}
}

func TestOnlyASeriesAtOneCanClaimHealth(t *testing.T) {
	holdRules(t, func() *scene { return newScene(vary.Broken, "failing", "prometheus", "up 1", "up 1") }, []rule{
		{"its only source", "says-ok", func(s *scene) { s.Fault.Alone = true }},
		{"one source of several", "pass", func(*scene) {}},
		{"no such series", "pass", func(s *scene) {
			s.Healthy, s.Result, s.Gone = prints("n 2"), prints("n 2"), []*spec.Result{prints("n 0")}
		}},
	})
}

func TestANullIsSaidToBeOKOnlyByAStatusOfOK(t *testing.T) {
	holdRules(t, func() *scene { return newScene(vary.Unusual, "null", "nagios", "disk | a=2", "disk") }, []rule{
		{"it is OK", "says-ok", func(*scene) {}},
		{"it warns, as it always does", "pass", func(s *scene) { s.Healthy.Exit, s.Result.Exit = 1, 1 }},
		{"it has no status", "pass", func(s *scene) {
			s.Outputs[0].Format, s.Healthy, s.Result = "text", prints("a; b"), prints("a")
		}},
	})
}

func TestAThirdValueIsNeitherOfTheTwo(t *testing.T) {
	for _, c := range []struct{ healthy, broken, varied, want string }{
		{`{"a": 1}`, `{"a": 0}`, `{"a": true}`, "pass"},
		{`{"a": 1}`, `{"a": 3}`, `{"a": "x"}`, "pass"},
		{`{"a": 1}`, `{"a": 3}`, `{"a": 0}`, invented},
	} {
		s := newScene(vary.Broken, "silent", "json", c.healthy, c.broken)
		s.Varied = []*spec.Result{prints(c.varied)}
		s.gives(t, c, c.want)
	}
}

func TestTheFirstAbsurdValueAndCrashOfASequence(t *testing.T) {
	start := func(kind string) *scene {
		s := newScene(vary.State, kind, "prometheus", "a 1; b 1", "")
		s.Control, s.Result = fourRuns("a 1; b 1"), fourRuns("a 1; b 1")
		return s
	}
	s := start("overlap")
	s.Result.Stdout = prints("a -1; b -1").Stdout
	s.gives(t, "two absurd values", "absurd-value: published a as about -1")

	for accept, want := range map[string]string{"": "take a lock", "ctl list overlap": ""} {
		s = start("overlap")
		s.Accept, s.run(2).Stderr.Data = []string{accept}, crashAt(3)
		if hint := s.judge().Checks[0].Hint; !strings.HasPrefix(hint, want) || (hint == "") != (want == "") {
			t.Errorf("with %q accepted, the hint is %q", accept, hint)
		}
	}

	s = start("overlap")
	wrote(s.Control, "state", "7")
	s.Control.Effects.Uses = []spec.Use{{Path: "/plan/state", Read: true}}
	s.gives(t, "it prints, and need not write", "pass")

	s = start("overlap")
	s.Control.Stdout, s.Result.Stdout = prints("a 1; b 1; c 1").Stdout, prints("a 1; b 1").Stdout
	s.gives(t, "stdout is no history", "does-not-recover: still lacked c")
	s.Control.Earlier = nil
	s.gives(t, "nor is one run", "does-not-recover: still lacked c")
}

func TestAFullDiskIsNotBlamedForWhatIsNoFile(t *testing.T) {
	s := newScene(vary.Disk, "disk-full", "prometheus", "a 1", "")
	s.Result.Earlier = []spec.Result{*prints("a 1")}
	s.gives(t, "stdout is empty", "pass")
}
