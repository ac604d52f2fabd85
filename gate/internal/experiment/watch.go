package experiment

import (
	"io/fs"
	"slices"
	"time"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the edits that change what is started and what is seen of it, and leave the inputs alone.

// KeepWritten returns up to so many bytes of the files that the script writes.
type KeepWritten struct{ Bytes int64 }

// Apply implements Edit.
func (e KeepWritten) Apply(s *spec.Spec) { s.CollectWritten = max(s.CollectWritten, e.Bytes) }

// WatchUses asks for all that is needed to compare a run with a healthy one.
type WatchUses struct{}

// Apply implements Edit.
func (WatchUses) Apply(s *spec.Spec) {
	s.Watch.Uses, s.Watch.Idle = true, !s.ReachesOut()
	KeepWritten{4 << 20}.Apply(s)
}

// WatchBriefly has the tracer do less, for a run that only steers a search.
type WatchBriefly struct{}

// Apply implements Edit.
func (WatchBriefly) Apply(s *spec.Spec) { s.Watch.Brief = true }

// WatchVisits asks for every path that the script names.
type WatchVisits struct{}

// Apply implements Edit.
func (WatchVisits) Apply(s *spec.Spec) { s.Watch.Visits = true }

// TimeLimit lowers the timeout.
type TimeLimit struct{ Most time.Duration }

// Apply implements Edit.
func (e TimeLimit) Apply(s *spec.Spec) { s.Timeout = min(s.Timeout, e.Most) }

// Compile has the script compiled, and cut off from the network, in place of its run.
type Compile struct{ Command []string }

// Apply implements Edit.
func (e Compile) Apply(s *spec.Spec) {
	s.Args = slices.Concat(e.Command, s.Args[slices.Index(s.Args, spec.ScriptPath):])
	s.RunFor, s.Runs, s.Collect, s.HostNetwork, s.Connect = 0, 1, nil, false, nil
}

// Probe starts the interpreter just as the leg does, on a program that describes its environment.
type Probe struct {
	Command     []string
	Interpreter string // its path, as the script was read
}

// Apply implements Edit.
func (e Probe) Apply(s *spec.Spec) {
	command := slices.Clone(e.Command)
	if len(s.Args) > 1 && s.Args[0] != envProgram && command[0] == e.Interpreter {
		command[0] = s.Args[0]
	}
	s.Args, s.RunFor, s.Runs, s.Collect = command, 0, 1, nil
	s.Timeout, s.Limits = max(s.Timeout, plan.DefaultLeg().Timeout), plan.DefaultLeg().Limits
}

// Explore has every connection accepted for a short while, to see what the script would send.
type Explore struct{}

// Apply implements Edit.
func (Explore) Apply(s *spec.Spec) {
	const longest = 5 * time.Second
	s.Explore, s.Runs, s.Collect = true, 1, nil
	s.Timeout, s.RunFor = min(s.Timeout, longest), min(s.RunFor, longest)
}

// Record makes the run a real one, and returns all that it got from outside.
type Record struct{}

// Apply implements Edit.
func (Record) Apply(s *spec.Spec) {
	s.Record, s.HostNetwork, s.HideChildren = true, true, true
	// A replay starts on a whole second, so this run must too. It is the next, so that no file is from the future.
	s.Clock = spec.Clock{Set: true, Start: time.Now().Truncate(time.Second).Add(time.Second).UnixNano()}
}

// Report gives the script a file in which to report to the gate, as a copy that counts its lines does.
type Report struct{ Path string }

// Apply implements Edit.
func (e Report) Apply(s *spec.Spec) {
	s.Given = append(slices.Clip(s.Given), spec.Given{Path: e.Path, Mode: new(fs.FileMode(0o666))})
	s.Collect = append(slices.Clip(s.Collect), e.Path)
}

// take removes every trace of the report from a result, so that the plan judges the rest as usual.
func (e Report) take(result *spec.Result) (report []byte) {
	real := sandbox.Resolve(e.Path)
	result.Files = slices.DeleteFunc(result.Files, func(f spec.File) bool {
		if f.Real == real {
			report = f.Data
		}
		return f.Real == real
	})
	result.Effects.Writes = slices.DeleteFunc(result.Effects.Writes, func(w spec.Write) bool { return w.Path == real })
	result.Effects.Uses = slices.DeleteFunc(result.Effects.Uses,
		func(u spec.Use) bool { return u.Path == e.Path })
	for i := range result.Earlier {
		e.take(&result.Earlier[i])
	}
	return report
}
