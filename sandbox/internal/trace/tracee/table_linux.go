package tracee

import (
	"fmt"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// Table holds the tasks of one run of a command.
type Table struct {
	Live map[int]*Task // those that have reported to the tracer, and have not been reaped
	proc string
	ours map[int]bool
	// others holds the tasks that run another program than the command's, whose lookups are mostly their libraries'.
	others  map[int]bool
	lineage map[int]Lineage
	onDrop  []func(tid int)
}

// NewTable returns an empty table. It adds the id of each task to ours, which outlives the run.
func NewTable(proc string, ours map[int]bool) *Table {
	return &Table{Live: map[int]*Task{}, proc: proc, ours: ours, others: map[int]bool{}, lineage: map[int]Lineage{}}
}

// Add is called when a task first reports to the tracer.
func (t *Table) Add(tid int) *Task {
	t.inheritEarly(tid)
	t.Live[tid], t.ours[tid] = &Task{TID: tid, Proc: t.proc}, true
	return t.Live[tid]
}

// Drop forgets a task that has ended, in every PerTask too, since its id may be given out again.
func (t *Table) Drop(tid int) {
	delete(t.Live, tid)
	delete(t.others, tid)
	delete(t.lineage, tid)
	for _, forget := range t.onDrop {
		forget(tid)
	}
}

// NoteFork is called when a parent reports a child, which may not have reported itself yet.
func (t *Table) NoteFork(child, parent int) {
	t.ours[child] = true
	if t.others[parent] {
		t.others[child] = true
	}
	t.inherit(child, parent)
}

// MarkOther records that a task other than the command's first has called execve.
func (t *Table) MarkOther(tid int) { t.others[tid] = true }

// RunsOther reports whether a task runs another program than the command's.
func (t *Table) RunsOther(tid int) bool { return t.others[tid] }

// Lineage says what kinds of program a task runs, or descends from.
type Lineage uint8

const (
	Foreign       Lineage = 1 << iota // one that is not among Watch.Launchers
	BeneathSource                     // a source of data, by Watch.Inputs
	InHelper                          // a script that is a part of the command, by Watch.Helpers
)

// Mark adds to the lineage of a task, and so of the tasks that it starts from now on.
func (t *Table) Mark(tid int, kind Lineage) { t.lineage[tid] |= kind }

// IsBeneathSource reports whether a task runs a source of data, or descends from one.
func (t *Table) IsBeneathSource(tid int) bool { return t.lineage[tid]&BeneathSource != 0 }

// IsInHelper reports whether a task runs a helper of the command, or descends from one.
func (t *Table) IsInHelper(tid int) bool { return t.lineage[tid]&InHelper != 0 }

// IsForeign reports whether a task runs, or descends from, a program that is not among Watch.Launchers.
func (t *Table) IsForeign(tid int) bool { return t.lineage[tid]&Foreign != 0 }

func (t *Table) inherit(child, parent int) {
	if kinds := t.lineage[parent]; kinds != 0 {
		t.lineage[child] |= kinds
	}
}

// inheritEarly covers a new task that stops before its parent has reported the fork.
func (t *Table) inheritEarly(tid int) {
	if len(t.lineage) > 0 && !t.ours[tid] {
		t.inherit(tid, t.LeaderOf(tid))
		t.inherit(tid, t.ParentOf(tid))
	}
}

// LeaderOf returns the id of a task's process, or zero.
func (t *Table) LeaderOf(tid int) int {
	leader, _ := hostfs.ProcField(fmt.Sprintf("%s/%d/status", t.proc, tid), "Tgid")
	return int(leader)
}

// ParentOf returns the id of a task's parent, or zero.
func (t *Table) ParentOf(tid int) int {
	parent, _ := hostfs.ProcField(fmt.Sprintf("%s/%d/status", t.proc, tid), "PPid")
	return int(parent)
}

// PerTask is what one handler keeps for each task, by its id.
type PerTask[T any] map[int]*T

// NewPerTask returns one whose entries last as long as their tasks are in the table.
func NewPerTask[T any](table *Table) PerTask[T] {
	states := PerTask[T]{}
	table.onDrop = append(table.onDrop, func(tid int) { delete(states, tid) })
	return states
}

// Of returns the entry of a task, which starts as the zero value.
func (p PerTask[T]) Of(tid int) *T {
	state := p[tid]
	if state == nil {
		state = new(T)
		p[tid] = state
	}
	return state
}
