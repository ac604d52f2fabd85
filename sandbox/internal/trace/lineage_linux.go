package trace

import (
	"fmt"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// lineage says what kinds of program a task runs, or descends from.
type lineage uint8

const (
	foreign       lineage = 1 << iota // one that is not among Watch.Launchers
	beneathSource                     // a source of data, by Watch.Inputs
)

func (t *tracer) isForeign(tid int) bool { return t.lineage[tid]&foreign != 0 }

func (t *tracer) inherit(child, parent int) {
	if kinds := t.lineage[parent]; kinds != 0 {
		t.lineage[child] |= kinds
	}
}

// inheritEarly covers a new task that stops before its parent has reported the fork.
func (t *tracer) inheritEarly(tid int) {
	if len(t.lineage) > 0 && !t.seen.ours[tid] {
		t.inherit(tid, t.leaderOf(tid))
		t.inherit(tid, t.parentOf(tid))
	}
}

func (t *tracer) leaderOf(tid int) int {
	leader, _ := hostfs.ProcField(fmt.Sprintf("%s/%d/status", t.at.Proc, tid), "Tgid")
	return int(leader)
}
