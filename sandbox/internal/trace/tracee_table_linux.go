package trace

import (
	"fmt"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// taskTable holds the tasks of one run of a command.
type taskTable struct {
	live map[int]*task // those that have reported to the tracer, and have not been reaped
	proc string
	ours map[int]bool
	// others holds the tasks that run another program than the command's, whose lookups are mostly their libraries'.
	others  map[int]bool
	lineage map[int]lineage
	onDrop  []func(tid int)
}

// newTaskTable returns an empty table. It adds the id of each task to ours, which outlives the run.
func newTaskTable(proc string, ours map[int]bool) *taskTable {
	return &taskTable{live: map[int]*task{}, proc: proc, ours: ours, others: map[int]bool{}, lineage: map[int]lineage{}}
}

// addTask is called when a task first reports to the tracer.
func (t *taskTable) addTask(tid int) *task {
	t.inheritEarly(tid)
	t.live[tid], t.ours[tid] = &task{tid: tid, proc: t.proc}, true
	return t.live[tid]
}

// dropTask forgets a task that has ended, in every PerTask too, since its id may be given out again.
func (t *taskTable) dropTask(tid int) {
	delete(t.live, tid)
	delete(t.others, tid)
	delete(t.lineage, tid)
	for _, forget := range t.onDrop {
		forget(tid)
	}
}

// noteFork is called when a parent reports a child, which may not have reported itself yet.
func (t *taskTable) noteFork(child, parent int) {
	t.ours[child] = true
	if t.others[parent] {
		t.others[child] = true
	}
	t.inherit(child, parent)
}

// markOther records that a task other than the command's first has called execve.
func (t *taskTable) markOther(tid int) { t.others[tid] = true }

// runsOther reports whether a task runs another program than the command's.
func (t *taskTable) runsOther(tid int) bool { return t.others[tid] }

// lineage says what kinds of program a task runs, or descends from.
type lineage uint8

const (
	foreign       lineage = 1 << iota // one that is not among Watch.Launchers
	beneathSource                     // a source of data, by Watch.Inputs
)

// mark adds to the lineage of a task, and so of the tasks that it starts from now on.
func (t *taskTable) mark(tid int, kind lineage) { t.lineage[tid] |= kind }

// isBeneathSource reports whether a task runs a source of data, or descends from one.
func (t *taskTable) isBeneathSource(tid int) bool { return t.lineage[tid]&beneathSource != 0 }

func (t *taskTable) isForeign(tid int) bool { return t.lineage[tid]&foreign != 0 }

func (t *taskTable) inherit(child, parent int) {
	if kinds := t.lineage[parent]; kinds != 0 {
		t.lineage[child] |= kinds
	}
}

// inheritEarly covers a new task that stops before its parent has reported the fork.
func (t *taskTable) inheritEarly(tid int) {
	if len(t.lineage) > 0 && !t.ours[tid] {
		t.inherit(tid, t.leaderOf(tid))
		t.inherit(tid, t.parentOf(tid))
	}
}

func (t *taskTable) leaderOf(tid int) int {
	leader, _ := hostfs.ProcField(fmt.Sprintf("%s/%d/status", t.proc, tid), "Tgid")
	return int(leader)
}

func (t *taskTable) parentOf(tid int) int {
	parent, _ := hostfs.ProcField(fmt.Sprintf("%s/%d/status", t.proc, tid), "PPid")
	return int(parent)
}

// perTask is what one handler keeps for each task, by its id.
type perTask[T any] map[int]*T

// newPerTask returns one whose entries last as long as their tasks are in the table.
func newPerTask[T any](table *taskTable) perTask[T] {
	states := perTask[T]{}
	table.onDrop = append(table.onDrop, func(tid int) { delete(states, tid) })
	return states
}

// of returns the entry of a task, which starts as the zero value.
func (p perTask[T]) of(tid int) *T {
	state := p[tid]
	if state == nil {
		state = new(T)
		p[tid] = state
	}
	return state
}
