package faults_test

import (
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// fourRuns returns the last of four runs, each of which printed a text.
func fourRuns(text string) *spec.Result {
	last := prints(text)
	for last.Run = 1; last.Run < 4; last.Run++ {
		last.Earlier = append(last.Earlier, *prints(text))
		last.Earlier[last.Run-1].Run = last.Run
	}
	return last
}

func (s *scene) run(number int) *spec.Result { return check.AllRuns(s.Result)[number-1] }

func TestALaterFaultIsComparedWithTheSecondHealthyRun(t *testing.T) {
	holdRules(t, func() *scene {
		s := newScene(vary.Broken, "failing", "prometheus", "n 7.5", "n 2.5")
		s.Fault.Trials[0].Later, s.Control = true, fourRuns("n 7.5")
		s.Control.Earlier[1].Stdout = s.Result.Stdout
		return s
	}, []rule{
		{"it gives the same", "pass: nothing was lost", func(*scene) {}},
		{"it logs in every run", "pass: nothing was lost", func(s *scene) {
			s.Control.Effects.Programs, s.Result.Effects.Programs = []string{"/bin/logger"}, []string{"/bin/logger"}
		}},
		{"a first run", invented, func(s *scene) { s.Fault.Trials[0].Later = false }},
		{"no healthy sequence", invented, func(s *scene) { s.Control = nil }},
	})
}

func TestAScriptRecoversInASequence(t *testing.T) {
	const recovered, stuck, absurd = "pass: the script recovered", "does-not-recover", "absurd-value"
	crashIn := func(kind string, runs ...int) func(*scene) {
		return func(s *scene) {
			s.Fault.Kind.Name = kind
			for _, number := range runs {
				s.run(number).Stderr.Data = crashAt(3)
			}
		}
	}
	printsIn := func(number int, healthy, text string, largest float64) func(*scene) {
		return func(s *scene) {
			s.Control.Earlier[0].Stdout, s.run(number).Stdout = prints(healthy).Stdout, prints(text).Stdout
			s.Fault.Largest = largest
		}
	}
	onlyWrites := func(name string, again func(*spec.Result)) func(*scene) {
		return func(s *scene) {
			s.Control, s.Result, s.Healthy, s.Outputs[0].Format = fourRuns(""), fourRuns(""), prints(""), ""
			wrote(s.Control, name, "7")
			s.Healthy.Effects.Uses = []spec.Use{{Path: "/plan/" + name, Read: true, Wrote: true}}
			s.Control.Effects.Uses = s.Healthy.Effects.Uses
			again(s.Result)
		}
	}
	appends := func(third string) func(*scene) {
		return func(s *scene) {
			wrote(s.Healthy, "a.csv", "k,n\na,1\n")
			wrote(&s.Control.Earlier[0], "a.csv", "k,n\n")
			wrote(&s.Control.Earlier[2], "a.csv", third)
			wrote(s.Control, "a.csv", "k,n\na,1\nb,1\n")
			wrote(s.Result, "a.csv", "k,n\na,1\n")
		}
	}
	holdRules(t, func() *scene {
		s := newScene(vary.State, "overlap", "prometheus", "n 2; m 1", "")
		s.Control, s.Result = fourRuns("n 2; m 1"), fourRuns("n 2; m 1")
		return s
	}, []rule{
		{"nothing happens", recovered, func(*scene) {}},
		{"it hangs", stuck + ": run 4 was still going", func(s *scene) { s.Result.Stopped = spec.StopDeadline }},
		{"a crash before the fault", recovered, crashIn("overlap", 1)},
		{"a crash at the fault", "crashes: and run 2 crashed", crashIn("overlap", 2)},
		{"a crash in the run that is killed", recovered, crashIn("killed", 2)},
		{"a crash after it", "crashes: and run 3 crashed", crashIn("killed", 3)},
		{"a crash for good", stuck + ": run 4 still crashes", crashIn("killed", 3, 4)},
		{"a crash with nothing broken", "crashes: run 2 crashes with nothing broken too", func(s *scene) {
			crashIn("killed", 3, 4)(s)
			s.Control.Earlier[1].Stderr.Data = crashAt(3)
		}},
		{"another crash with nothing broken", stuck, func(s *scene) {
			crashIn("killed", 3, 4)(s)
			s.Control.Earlier[1].Stderr.Data = crashAt(9)
		}},
		{"a negative value", absurd + ": run 2 published n as about -0.12", printsIn(2, "n 2", "n -0.123", 0)},
		{"one that is negative anyway", recovered, printsIn(2, "n -1", "n -5", 0)},
		{"where another is", absurd, printsIn(2, "n 0; m -1", "n -5", 0)},
		{"zero", recovered, printsIn(2, "n 2", "n 0", 0)},
		{"a thousand times the largest", recovered, printsIn(3, "n 2", "n 2000", 0)},
		{"more than that", absurd + ": run 3 published n as about 2000", printsIn(3, "n 2", "n 2001", 0)},
		{"with a large input", recovered, printsIn(3, "n 2", "n 2001", 3)},
		{"with a large negative value", recovered, printsIn(3, "n -3", "n 2001", 0)},
		{"beside a time and NaN", absurd, printsIn(3, "at 1800000000; x NaN", "n 2001", 0)},
		{"a time", recovered, printsIn(3, "n 2", "n 1800000000", 0)},
		{"a number in a text", absurd + ": a number in stdout as about -5", func(s *scene) {
			s.Outputs[0].Format, s.Control, s.Result = "text", fourRuns("the rate is 2"), fourRuns("the rate is -5")
		}},
		{"a dash in a text", recovered, func(s *scene) {
			s.Outputs[0].Format, s.Control, s.Result = "text", fourRuns("node1 is up"), fourRuns("node-1 is up")
		}},
		{"bad output", "bad-output: after run 3 stdout", printsIn(3, "n 2", "n None", 0)},
		{"a loss for a while", recovered, printsIn(3, "n 2", "n 2", 0)},
		{"a loss for good", stuck + ": still lacked m", printsIn(4, "n 2", "n 2", 0)},
		{"a failure for a while", recovered, func(s *scene) { s.run(3).Exit = 1 }},
		{"a failure for good", stuck + ": still exited 1", func(s *scene) { s.Result.Exit = 1 }},
		{"the usual failure", recovered, func(s *scene) { s.Result.Exit, s.Control.Exit = 1, 1 }},
		{"a better exit code", recovered, func(s *scene) { s.Control.Exit = 1 }},
		{"no more output", stuck + ": did not write a.prom", func(s *scene) {
			wrote(s.Healthy, "a.prom", "n 2\n")
			wrote(s.Control, "a.prom", "n 2\n")
		}},
		{"a row fewer in a history", recovered, appends("k,n\na,1\n")},
		{"a row fewer in what is none", stuck + ": still lacked", appends("k,n\na,1\nb,1\n")},
		{"it writes nothing", stuck + ": did not write state", onlyWrites("state", func(*spec.Result) {})},
		{"it writes again", recovered, onlyWrites("state", func(r *spec.Result) { wrote(r, "state", "8") })},
		{"its file is old", stuck, onlyWrites("state", func(r *spec.Result) { wrote(r, "state", "8").Stale = true })},
		{"it writes only a lock", stuck, onlyWrites("state", func(r *spec.Result) { wrote(r, "a.lock", "8") })},
		{"it writes only a log", stuck, onlyWrites("state", func(r *spec.Result) { wrote(r, "a.log", "8") })},
		{"it never wrote more than a log", recovered, onlyWrites("a.log", func(*spec.Result) {})},
	})
}

func TestAFullDiskLeavesFilesWhole(t *testing.T) {
	const whole = "pass: left its files whole"
	left := func(before, after string) func(*scene) {
		return func(s *scene) { s.run(1).Files[0].Data, s.run(2).Files[0].Data = []byte(before), []byte(after) }
	}
	made := func(w spec.Write) func(*scene) {
		return func(s *scene) { s.Result.Effects.Writes = append(s.Result.Effects.Writes, w) }
	}
	holdRules(t, func() *scene {
		s := newScene(vary.Disk, "disk-full", "", "", "")
		s.Result.Earlier = []spec.Result{*prints("saved")}
		for _, run := range []*spec.Result{s.Healthy, s.run(1), s.run(2)} {
			wrote(run, "a.json", "[1]")
		}
		return s
	}, []rule{
		{"the same", whole, func(*scene) {}},
		{"empty", "partial-file: left a.json empty", left("[1]", "\n")},
		{"cut", "partial-file: a.json is not valid", left("[1]", "[1")},
		{"always empty", whole, left("", "")},
		{"gone", whole, func(s *scene) { s.Result.Files = nil }},
		{"no first run", "unknown", func(s *scene) { s.Result.Earlier = nil }},
		{"a new file", "leaves-file: behind in /spool", made(spec.Write{Path: "/spool/x", Op: spec.OpCreate})},
		{"one that it removed", whole, made(spec.Write{Path: "/x", Op: spec.OpCreate, Undone: true})},
		{"one that it changed", whole, made(spec.Write{Path: "/x", Op: spec.OpModify})},
		{"a lock", whole, made(spec.Write{Path: "/x.lock", Op: spec.OpCreate})},
		{"a journal", whole, made(spec.Write{Path: "/x-journal", Op: spec.OpCreate})},
		{"a log", whole, made(spec.Write{Path: "/x.log", Op: spec.OpCreate})},
	})
}
