package vary

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the kinds that are sequences of runs, on what the script itself writes.

// own returns the inputs that are the script's own doing.
func (h *Healthy) own(others []*input) []*input {
	named := func(name string) *input {
		return &input{Input: experiment.Input{Class: ownState}, name: name, source: name}
	}
	state := named("state")
	for _, in := range others {
		if slices.ContainsFunc(in.fields(), func(f sample.Field) bool { return isWhole(f) && f.Value() > 0 }) {
			state.counting = append(state.counting, in)
		}
		for _, f := range in.fields() {
			if f.Numeric && f.Kind != sample.Date {
				state.largest = max(state.largest, f.Value())
			}
		}
	}
	return []*input{named("clock"), named("writes"), state, named("locale")}
}

// state lists the paths that the script writes, and on which a later run depends.
func (h *Healthy) state() (paths []spec.Use) {
	if h.Again == nil {
		return nil
	}
	for _, use := range h.Result.Effects.Uses {
		// A name that is new in each run is that of a temporary file.
		_, repeats := slices.BinarySearchFunc(h.Again.Effects.Uses, use.Path, func(u spec.Use, path string) int {
			return cmp.Compare(u.Path, path)
		})
		if repeats && use.Wrote && (use.Read || use.Locked || use.Looked && !format.IsTextfile(use.Path)) {
			paths = append(paths, use)
		}
	}
	return paths
}

// KeepsState reports whether Control is needed.
func (h *Healthy) KeepsState() bool {
	return h.Spec.RunFor == 0 && len(h.state()) > 0 &&
		slices.ContainsFunc(kinds, func(k *Kind) bool {
			return (k.Group == State || k.Name == "failing") && slices.Contains(h.Kinds, k.Name)
		})
}

// Control returns the sequence in which nothing goes wrong.
func Control() experiment.Edit {
	return sequence("", spec.Sequence{Injected: spec.NothingInjected}).Edits[0]
}

func sequence(what string, s spec.Sequence) Trial {
	runs := 4 // one to leave the state, that of the injected fault, and two to recover
	if s.Injected == spec.FullDisk {
		runs = spec.InjectionRun
	}
	return Trial{What: what, Edits: []experiment.Edit{experiment.Sequence{Sequence: s, Runs: runs}}}
}

func (in *input) isState() bool {
	return in.Class == ownState && in.name == "state" && in.Control != nil
}

// stateFiles lists the files that the script reads back. On a first run it may only look for them.
func (in *input) stateFiles() (paths []string) {
	if !in.isState() {
		return nil
	}
	for _, use := range in.Control.Effects.Uses {
		if use.Read && slices.ContainsFunc(in.state(), func(u spec.Use) bool { return u.Path == use.Path }) {
			paths = append(paths, use.Path)
		}
	}
	return paths
}

func diskFull(in *input) []Trial {
	if in.Class != ownState || in.name != "writes" || in.Spec.RunFor > 0 ||
		!slices.ContainsFunc(in.Result.Files, func(f spec.File) bool { return len(bytes.TrimSpace(f.Data)) > 0 }) {
		return nil
	}
	return []Trial{sequence("the disk was full in the second run", spec.Sequence{Injected: spec.FullDisk})}
}

// atInjectionPoints returns a trial for each point of a run. The first and the last of each sort are the most telling.
func (in *input) atInjectionPoints(injected spec.InjectedFault, what string) (trials []Trial) {
	const most = 12
	if !in.isState() {
		return nil
	}
	points, counts, totals := in.Control.InjectionPoints, map[spec.InjectionPoint]int{}, map[spec.InjectionPoint]int{}
	for _, point := range points {
		totals[point]++
	}
	for i, point := range points {
		counts[point]++
		count, total := counts[point], totals[point]
		if count != total && (count-1)%(total/most+1) != 0 {
			continue
		}
		// Between two changes the files are the same, so one call of an input stands for those next to it.
		if point == spec.BeforeInput && i+1 < len(points) && (points[i+1] == point || injected == spec.Killed) {
			continue
		}
		when := fmt.Sprintf("at change %d of %d to its files", count, total)
		if point == spec.BeforeInput {
			when = fmt.Sprintf("at call %d of %d to an input", count, total)
		}
		trial := sequence(what+" "+when, spec.Sequence{Injected: injected, Point: i + 1})
		if count != 1 && count != total {
			trial.rank = 1
		}
		trials = append(trials, trial)
	}
	return trials
}

func killed(in *input) []Trial { return in.atInjectionPoints(spec.Killed, "the second run was killed") }

func overlap(in *input) []Trial {
	return in.atInjectionPoints(spec.Overlap, "another copy started while the second run was")
}

func stateEmpty(in *input) []Trial {
	paths := in.stateFiles()
	if len(paths) == 0 {
		return nil
	}
	return []Trial{sequence(quote.Some(lists.Map(paths, in.Show))+" was left empty after the first run",
		spec.Sequence{Injected: spec.Emptied, Paths: paths})}
}

// mayCache reports whether the script writes a file that it could fall back on. A healthy run need not read that.
func (h *Healthy) mayCache() bool {
	return h.Spec.RunFor == 0 &&
		slices.ContainsFunc(h.Result.Effects.Uses, func(u spec.Use) bool { return u.Wrote })
}

// afterHealthyRun puts a healthy run before a trial, since a script may then pass off what it has stored as new.
func (in *input) afterHealthyRun(trial Trial) Trial {
	edits := append(slices.Clip(trial.Edits),
		experiment.UsualFirst{Programs: in.Spec.Stubs, HTTP: in.Spec.HTTP, Sockets: in.Spec.Sockets},
		experiment.Sequence{Sequence: spec.Sequence{Injected: spec.NothingInjected}, Runs: spec.InjectionRun})
	return Trial{What: "after one healthy run, " + trial.What, Later: true, Edits: edits}
}

// afterOtherCounts returns a sequence in whose first run each count has another value.
func (in *input) afterOtherCounts(what string, injected spec.InjectedFault, earlier scaledCounts) []Trial {
	if len(in.stateFiles()) == 0 {
		return nil
	}
	trial, first := sequence(what, spec.Sequence{Injected: injected}), experiment.ChangeFirst{Change: everyField{earlier}}
	for _, other := range in.counting {
		if other.Class == experiment.File {
			first.Files = append(first.Files, other.File)
		}
	}
	if len(in.counting) > 0 {
		trial.Edits = append(trial.Edits, first)
	}
	return []Trial{trial}
}

func counterReset(in *input) []Trial {
	if len(in.counting) == 0 {
		return nil
	}
	return in.afterOtherCounts("every counter was ten times as high in the first run, as before a reboot",
		spec.NothingInjected, scaledCounts{Times: 10, Over: 1})
}

// clockBack lets the counters rise, since a rate of 0 has no sign.
func clockBack(in *input) []Trial {
	return in.afterOtherCounts("the clock went back an hour after the first run", spec.ClockBack,
		scaledCounts{Times: 1, Over: 2})
}

func sameInstant(in *input) []Trial {
	if len(in.stateFiles()) == 0 {
		return nil
	}
	return []Trial{sequence("the second run started at the same time as the first",
		spec.Sequence{Injected: spec.SameInstant})}
}
