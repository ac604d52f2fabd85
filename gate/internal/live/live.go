// Package live censuses the live paths of plans, and compares the censuses. Runs and suites both use it.
package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// MaxListed bounds the lists of changes. A delta counts them all.
const MaxListed = 1000

// Snapshot is the state of some plans' live paths at one time. The named paths are kept apart from the subjects and
// the plan files, so that the figures in a verdict do not depend on how those were saved.
type Snapshot struct {
	plans      []*plan.Plan
	named, own *census.Record
}

// Moment takes snapshots that may share their work, since they are all meant to be of one moment.
// The zero value is ready to use. It is not safe for concurrent use.
type Moment struct{ taken map[string]*census.Record }

// Take returns a snapshot of the plans. The options apply to their named paths; their own files are always hashed.
func (m *Moment) Take(ctx context.Context, o census.Options, plans ...*plan.Plan) (s Snapshot, err error) {
	var named, own []string
	for _, p := range plans {
		named, own = append(named, p.Live...), append(own, p.OwnFiles()...)
	}
	s.plans = plans
	if s.named, err = m.census(ctx, named, o); err == nil {
		s.own, err = m.census(ctx, own, census.Options{})
	}
	return s, err
}

func (m *Moment) census(ctx context.Context, paths []string, o census.Options) (*census.Record, error) {
	key := fmt.Sprintf("%t %q", o.MetadataOnly, slices.Compact(slices.Sorted(slices.Values(paths))))
	if record, known := m.taken[key]; known {
		return record, nil
	}
	record, err := census.Take(ctx, paths, o)
	if err != nil {
		return nil, err
	}
	if m.taken == nil {
		m.taken = map[string]*census.Record{}
	}
	m.taken[key] = record
	return record, nil
}

// Comparison is the difference between two snapshots. The paths of its changes are shown from the first plan's folder.
type Comparison struct {
	verdict.Live
	Busy []verdict.LiveChange // changes to `busy` paths, which are not in Live
	Gaps []census.Gap         // what either snapshot could not see, each once, without the `busy` paths
}

// Compare compares two snapshots of the same plans. It leaves out the paths for which ignore, if given, is true.
func Compare(before, after Snapshot, ignore func(path string) bool) Comparison {
	c := Comparison{
		Live: verdict.Live{Files: before.named.Files(), Bytes: before.named.Bytes(), Changes: []verdict.LiveChange{}},
		Busy: []verdict.LiveChange{},
	}
	isBusy := busyIn(before.plans)
	changes := append(census.Compare(before.named, after.named), census.Compare(before.own, after.own)...)
	slices.SortStableFunc(changes, func(a, b census.Change) int { return strings.Compare(a.Path, b.Path) })
	for _, change := range slices.CompactFunc(changes, func(a, b census.Change) bool { return a.Path == b.Path }) {
		if ignore != nil && ignore(change.Path) {
			continue
		}
		list := &c.Busy
		if !isBusy(change.Path) {
			list = &c.Changes
			c.Delta++
		}
		if len(*list) < MaxListed {
			*list = append(*list, verdict.LiveChange{
				Path: before.plans[0].Show(change.Path), Kind: change.Kind,
				Fields: append([]string{}, change.Fields...),
			})
		}
	}
	seen := map[string]bool{}
	for _, gap := range slices.Concat(before.named.Gaps(), after.named.Gaps(), before.own.Gaps(), after.own.Gaps()) {
		if !seen[gap.Path] && !isBusy(gap.Path) {
			c.Gaps = append(c.Gaps, gap)
		}
		seen[gap.Path] = true
	}
	return c
}

// busyIn returns a function that reports whether a path is busy, according to the first plan that calls it live.
// No glob makes a subject or a plan file busy, since a verdict is about their bytes.
func busyIn(plans []*plan.Plan) func(path string) bool {
	busy := lists.Map(plans, func(p *plan.Plan) *pathset.Set { return p.Globs(p.Busy) })
	return func(path string) bool {
		for i, p := range plans {
			if slices.Contains(p.OwnFiles(), path) {
				return false
			}
			if slices.ContainsFunc(append(p.OwnFiles(), p.Live...),
				func(root string) bool { return sandbox.Within(path, root) }) {
				return busy[i].Covers(path)
			}
		}
		return false
	}
}
