package fault

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the kinds that are sequences of runs, on what the script itself writes.

const (
	// sequenceRuns is one to leave the state, that of the injected fault, and two to recover.
	sequenceRuns    = 4
	defaultInterval = 5 * time.Minute
)

// own returns the inputs that are the script's own doing. They know the others, whose numbers may be counters.
func (h *Healthy) own(others []*input) []*input {
	state := &input{class: ownState, name: "state", source: "state"}
	counting := slices.DeleteFunc(slices.Clone(others), func(in *input) bool {
		return !slices.ContainsFunc(in.fields(), func(f sample.Field) bool { return isWhole(f) && f.Value() > 0 })
	})
	for _, in := range others {
		for _, f := range in.fields() {
			if f.Numeric && f.Kind != sample.Date {
				state.largest = max(state.largest, f.Value())
			}
		}
	}
	if len(counting) > 0 {
		state.give = func(a answer) Trial {
			return Trial{Apply: func(spec *spec.Spec) { answerFirst(spec, counting, a) }}
		}
	}
	return []*input{
		{class: ownState, name: "clock", source: "clock"}, {class: ownState, name: "writes", source: "writes"}, state,
	}
}

// answerFirst has every input give other numbers in the first run.
func answerFirst(config *spec.Spec, counting []*input, a answer) {
	config.Stubs = append(edited(config.Stubs, func(s *spec.Stub) {
		s.Out, s.First = a.applyTo(s.Out), true
	}), config.Stubs...)
	config.HTTP = append(edited(config.HTTP, func(s *spec.HTTPStub) {
		a.changeReply(s)
		s.First = true
	}), config.HTTP...)
	config.Sockets = append(edited(config.Sockets, func(s *spec.SocketStub) {
		s.Out, s.First = a.applyTo(s.Out), true
	}), config.Sockets...)
	for _, in := range counting {
		if in.class == file {
			g := in.given
			g.First = a.applyTo(in.data)
			replaceGiven(config, g)
		}
	}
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

// ApplyControl changes a spec into the sequence in which nothing goes wrong.
func ApplyControl(s *spec.Spec) {
	applySequence(s, spec.Sequence{Injected: spec.NothingInjected})
}

func applySequence(s *spec.Spec, sequence spec.Sequence) {
	s.Sequence, s.Runs = sequence, sequenceRuns
	if sequence.Injected == spec.FullDisk {
		s.Runs = spec.InjectionRun
	}
	s.Clock.Interval = cmp.Or(s.Clock.Interval, defaultInterval)
}

func sequence(what string, s spec.Sequence) Trial {
	return Trial{
		What: what, Apply: func(config *spec.Spec) { applySequence(config, s) },
		Reached: func(r *spec.Result) bool { return r.Struck || s.Injected == spec.NothingInjected },
	}
}

func (in *input) isState() bool {
	return in.class == ownState && in.name == "state" && in.Control != nil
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
	if in.class != ownState || in.name != "writes" || in.Spec.RunFor > 0 ||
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
	own := in.Spec
	return Trial{
		What: "after one healthy run, " + trial.What, Later: true,
		Apply: func(config *spec.Spec) {
			trial.Apply(config)
			config.Stubs = append(edited(own.Stubs, func(s *spec.Stub) { s.First = true }), config.Stubs...)
			config.HTTP = append(edited(own.HTTP, func(s *spec.HTTPStub) { s.First = true }), config.HTTP...)
			config.Sockets = append(edited(own.Sockets, func(s *spec.SocketStub) { s.First = true }), config.Sockets...)
			ApplyControl(config)
			config.Runs = spec.InjectionRun
		},
		Reached: func(r *spec.Result) bool {
			return trial.Reached(&spec.Result{Effects: spec.Effects{
				Calls:     edited(r.Effects.Calls, func(c *spec.Call) { c.Stub -= len(own.Stubs) }),
				Requests:  edited(r.Effects.Requests, func(q *spec.Request) { q.Stub -= len(own.HTTP) }),
				Exchanges: edited(r.Effects.Exchanges, func(x *spec.Exchange) { x.Stub -= len(own.Sockets) }),
			}})
		},
	}
}

// afterOtherCounts returns a sequence in whose first run each count has another value.
func (in *input) afterOtherCounts(what string, injected spec.InjectedFault, earlier func(count int64) int64) []Trial {
	if len(in.stateFiles()) == 0 {
		return nil
	}
	trial := sequence(what, spec.Sequence{Injected: injected})
	if apply := trial.Apply; in.give != nil {
		counts := in.give(answer{valid: true, edit: replacing(func(_ int, f sample.Field) (string, bool) {
			count, err := strconv.ParseInt(f.Text, 10, 59)
			return strconv.FormatInt(earlier(count), 10), err == nil && count > 0 && f.Kind == sample.Count
		})})
		trial.Apply = func(spec *spec.Spec) {
			counts.Apply(spec)
			apply(spec)
		}
	}
	return []Trial{trial}
}

func counterReset(in *input) []Trial {
	if in.give == nil {
		return nil
	}
	return in.afterOtherCounts("every counter was ten times as high in the first run, as before a reboot",
		spec.NothingInjected, func(count int64) int64 { return 10 * count })
}

// clockBack lets the counters rise, since a rate of 0 has no sign.
func clockBack(in *input) []Trial {
	return in.afterOtherCounts("the clock went back an hour after the first run", spec.ClockBack,
		func(count int64) int64 { return count / 2 })
}

func sameInstant(in *input) []Trial {
	if len(in.stateFiles()) == 0 {
		return nil
	}
	return []Trial{sequence("the second run started at the same time as the first",
		spec.Sequence{Injected: spec.SameInstant})}
}
