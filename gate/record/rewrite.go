package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file gives one leg the inputs of two scripts: the baseline, and a rewrite that asks for its data in another way.

// rewrite is the second script of a leg.
type rewrite struct {
	script evidence.Script
	again  *spec.Result // of the baseline's real run after the rewrite's
}

// withInputsOf returns the run with what another script got too. Its outputs stay, and its own inputs come first.
func (run realRun) withInputsOf(other realRun, again *spec.Result) realRun {
	result, ours, theirs := *run.Result, *run.Result.Recording, other.Result.Recording
	result.Recording, run.Result = &ours, &result
	inputs := map[string]spec.Input{}
	for _, input := range slices.Concat(ours.Inputs, theirs.Inputs) {
		if old, known := inputs[input.Path]; known {
			old.Merge(input)
			input = old
		}
		inputs[input.Path] = input
	}
	ours.Inputs = slices.SortedFunc(maps.Values(inputs),
		func(a, b spec.Input) int { return strings.Compare(a.Path, b.Path) })
	ours.Runs, ours.Connections = slices.Concat(ours.Runs, theirs.Runs),
		slices.Concat(ours.Connections, theirs.Connections)
	ours.Callers = slices.Concat(ours.Callers, theirs.Callers)
	ours.Disks = joined(ours.Disks, theirs.Disks, func(disk spec.Disk) string { return disk.Path })
	ours.AskedName, ours.Overflow = ours.AskedName || theirs.AskedName, ours.Overflow || theirs.Overflow
	effects, added := &result.Effects, other.Result.Effects
	for list, more := range map[*[]string][]string{
		&ours.Written: theirs.Written, &ours.Devices: theirs.Devices, &ours.Made: theirs.Made,
		&effects.Missing: added.Missing, &effects.Private: added.Private,
	} {
		*list = slices.Compact(slices.Sorted(slices.Values(slices.Concat(*list, more))))
	}
	effects.Writes = joined(effects.Writes, added.Writes, func(w spec.Write) string { return w.Path })
	// The rewrite and its modules are code, and so no input.
	own := len(effects.Loaded)
	effects.Loaded = joined(effects.Loaded, append(slices.Clip(added.Loaded), spec.Load{Path: other.Reading.Path}),
		func(load spec.Load) string { return load.Path })
	run.Foreign = effects.Loaded[own:]
	run.Rewrite = &rewrite{evidence.Script{Language: other.Plan.Language, Reading: other.Reading, Place: other.Place},
		again}
	return run.keeping(slices.DeleteFunc(slices.Clone(other.Passed), func(name string) bool {
		_, isSpare := run.Spare[name]
		return !isSpare
	}))
}

// joined adds to a list the items of another whose keys it lacks.
func joined[T any](list, more []T, key func(T) string) []T {
	known := map[string]bool{}
	for _, item := range list {
		known[key(item)] = true
	}
	return slices.Concat(list, slices.DeleteFunc(slices.Clone(more), func(item T) bool { return known[key(item)] }))
}

// onlyCalled drops the stubs that the replay of neither script reached. They hold the rewrite's answer to a call that
// the baseline made too. One goes only if the stub before it answers the same call, which then takes all the rest.
func onlyCalled[T any](stubs []T, r replayEffects, answer func(T) *plan.Answer, reached func(spec.Effects) []int) []T {
	if r.rewritten == nil {
		return stubs
	}
	called := slices.Concat(reached(r.first), reached(*r.rewritten))
	for i := len(stubs) - 1; i > 0; i-- {
		if before := answer(stubs[i-1]); before.Times > 0 && !slices.Contains(called, i) {
			stubs, before.Times = slices.Delete(stubs, i, i+1), 0
		}
	}
	return stubs
}
