package check

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// Sheet holds the evidence for one leg, and the checks that have been made of it so far.
type Sheet struct {
	Leg
	Evidence
	// All holds the outputs of the leg's own run: Stdout, Stderr, and then its files.
	All            []*compare.Output
	Stdout, Stderr *compare.Output
	Missing        advice.Missing
	Calls          advice.Calls

	Checks    []Check
	Obstacles []string // what the sandbox did to the leg, which the host would not have done
	NotProven []string
	// HoldsData is set for each data file that no output with a format covers.
	HoldsData map[string]bool
	// AllVaries names the outputs in which `same_as` had no value to compare.
	AllVaries []string
	Finding   Finding
	Outcome   string // what came of the fault, in words, if there is a finding
}

// NewSheet returns a sheet with no check on it.
func NewSheet(l Leg, e Evidence) *Sheet {
	all, patterns := l.Reader().Read(e.Result), advice.Patterns{}
	return &Sheet{
		Leg: l, Evidence: e, All: all, Stdout: all[0], Stderr: all[1], HoldsData: map[string]bool{},
		Missing: advice.Missing{
			Result: e.Result, Stdout: all[0].Data, Stderr: all[1].Data, Language: l.Language, Dir: l.Dir, Start: l.Start,
			Env: l.Variables, Stubs: l.Stubs.Programs, AsRoot: l.Root, OtherConsole: l.Environment.Name != "",
			AbsentWhenRecorded: l.absentWhenRecorded(), OnOperatorPath: e.OnOperatorPath, Patterns: patterns,
		},
		Calls: advice.Calls{
			Result: e.Result, Explored: e.Explored, Stubs: l.Stubs, Dir: l.Dir, Timeout: l.Timeout,
			ReachesOut: l.ReachesOut, Patterns: patterns,
		},
	}
}

// Add returns the new check so that its hint can be set. The pointer is good only until the next add.
func (s *Sheet) Add(id, on string, status Status, format string, args ...any) *Check {
	s.Checks = append(s.Checks, Check{ID: id, On: on, Status: status, Detail: fmt.Sprintf(format, args...)})
	return &s.Checks[len(s.Checks)-1]
}

// Pass adds a check that passed. If the leg was stopped it is unknown, since what would have followed was not seen.
func (s *Sheet) Pass(id, on, format string, args ...any) *Check {
	if s.Result.Stopped != "" {
		return s.NotJudged(id, on, verdict.LegStopped)
	}
	return s.Add(id, on, Pass, format, args...)
}

// NotJudged adds a check that could not be made.
func (s *Sheet) NotJudged(id, on string, reason verdict.Reason) *Check {
	c := s.Add(id, on, Unknown, "%s", reason.Detail())
	c.NotJudged = reason
	if reason == verdict.OverMaxOutput {
		c.Detail += ", " + quote.Size(s.Limits.Output)
	}
	return c
}

// CannotCompare adds the check for a comparison that `ignore`, or the size of the output, rules out.
func (s *Sheet) CannotCompare(id string, v *compare.Output, why error) {
	c := s.Add(id, v.Name, Unknown, "it was not compared, since %v", why)
	if errors.Is(why, compare.ErrAllMasked) {
		c.Hint = "make each pattern match only the part that varies"
	}
}

// Failed reports whether there is a failure so far that the sandbox could have caused.
func (s *Sheet) Failed() bool {
	return slices.ContainsFunc(s.Checks, func(c Check) bool { return c.Status == Fail && !c.NeverBlameSandbox })
}

// shortages names what the host can be short of.
var shortages = map[spec.Stop]string{
	spec.StopMemory: "memory", spec.StopTasks: "processes", spec.StopDisk: "disk space for TMPDIR",
}

// CapReached says why the sandbox cut the leg short, and names the key that would let it go on. There is no key if the
// cause is the host's.
func (s *Sheet) CapReached() (text, key string) {
	// A fault is judged beside the other two runs, so it proves nothing if one of them was cut short.
	for _, run := range []*spec.Result{s.Result, s.Healthy, s.Control} {
		if run != nil && run.HostShort {
			return "the host was short of " + shortages[run.Stopped], ""
		}
	}
	stop := s.Result.Stopped
	// Where the cap is the size of a tmpfs, a temporary file can fill it and be gone before the sandbox looks.
	if crash, _ := s.FindCrash(s.Stderr.Data); stop == "" && crash.Cause == lang.NoSpace && s.Failed() &&
		(s.Level == spec.Full || s.Level == spec.User) &&
		!slices.ContainsFunc(s.Result.Effects.Denied, func(d spec.Denial) bool { return d.Errno == unix.ENOSPC }) {
		stop = spec.StopDisk
	}
	switch stop {
	case spec.StopOutput:
		return "it printed more than " + quote.Size(s.Limits.Output), "max_output"
	case spec.StopDisk:
		return "it wrote more than " + quote.Size(s.Limits.Disk), "max_disk"
	case spec.StopMemory:
		return "it used more than " + quote.Size(s.Limits.Memory) + " of memory", "max_memory"
	case spec.StopTasks:
		return fmt.Sprintf("it had more than %d processes and threads", s.Limits.Tasks), "max_processes"
	}
	return "", ""
}

// WroteData reports whether the leg left a file that is not known to hold no data.
func (s *Sheet) WroteData() bool {
	return slices.ContainsFunc(s.Result.Effects.Writes, func(w spec.Write) bool {
		holdsData, parsed := s.HoldsData[w.Path]
		isOutput := slices.ContainsFunc(s.All, func(v *compare.Output) bool { return v.File.Real == w.Path })
		return !w.Folder && !isOutput && !filekind.IsLock(w.Path) && !filekind.IsLeftover(w) && (holdsData || !parsed)
	})
}

// ExitedWithFailure is false for a leg that was told to stop.
func (s *Sheet) ExitedWithFailure() bool { return s.Result.Exit != 0 && !s.Result.Lasted }

// ShowsData reports whether an output could be a collector's result. After a failing exit, plain text is taken for
// an error message.
func (s *Sheet) ShowsData(v *compare.Output) bool {
	if v.Kind == plan.Stderr || !v.Present() || v.Truncated || compare.IsBlank(v.Data) {
		return false
	}
	switch document, _ := v.Parse(); {
	case document != nil && document.Empty:
		return false
	case !s.ExitedWithFailure() || v.IsFile():
		return true
	case v.ReportsStatus():
		return bytes.Contains(v.Data, []byte("|")) || v.ChecksContent()
	default:
		return document != nil && !format.Lookup(v.Format).Unstructured
	}
}

// HasData reports whether the leg printed or wrote something that could be a collector's result.
func (s *Sheet) HasData() bool {
	return slices.ContainsFunc(s.All, s.ShowsData) || !s.ExitedWithFailure() && s.WroteData()
}

// NotValid says why an output does not parse.
func NotValid(v *compare.Output, err error) string {
	text := fmt.Sprintf("%s is not valid %s: %s", v.Name, v.Format, quote.Clip(err.Error()))
	if line := lineAtFault(v.Data, err); line != nil {
		text += "\nthat line is " + quote.Clip(string(bytes.TrimRight(line, "\n")))
	}
	return text
}

// lineAtFault returns the line that a parser's error is about, or nil.
func lineAtFault(data []byte, err error) []byte {
	problem, known := errors.AsType[*format.LineError](err)
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if known && number == problem.Line {
			return line
		}
	}
	return nil
}
