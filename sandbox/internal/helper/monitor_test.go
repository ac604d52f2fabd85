package helper

import (
	"slices"
	"syscall"
	"testing"

	"github.com/gate/gate/sandbox/internal/budget"
	"github.com/gate/gate/sandbox/spec"
)

// fakeProcesses is a processTable with no real process in it. They all end when they are killed, or after some polls.
type fakeProcesses struct {
	living       []member
	zombies      int
	proportional int64
	polls        int
}

func (f *fakeProcesses) proportionalMemory([]member) int64 { return f.proportional }
func (f *fakeProcesses) countDescriptors([]member) int64   { return 0 }

func (f *fakeProcesses) list(t *tree) ([]member, int) {
	f.polls--
	if f.polls == 0 {
		close(t.empty)
	}
	return f.living, f.zombies
}

func (f *fakeProcesses) killAll(t *tree) {
	t.ended <- syscall.WaitStatus(syscall.SIGKILL)
	close(t.empty)
}

// fakeShare allows 1000 of each resource.
type fakeShare map[budget.Resource]int64

func (s fakeShare) Set(r budget.Resource, amount int64) { s[r] = amount }
func (s fakeShare) Add(r budget.Resource, amount int64) { s[r] += amount }
func (s fakeShare) Limit(budget.Resource) int64         { return 1000 }
func (s fakeShare) Left(r budget.Resource) int64        { return s.Limit(r) - s[r] }
func (s fakeShare) Exceeded(r budget.Resource) bool     { return s.Left(r) < 0 }

func stopOf(t *tree) spec.Stop {
	select {
	case why := <-t.stops:
		return why
	default:
		return ""
	}
}

func TestWhenTheMonitorStopsACommand(t *testing.T) {
	tight, wide := spec.Limits{Tasks: 10, Memory: 10, Disk: 10}, spec.Limits{Tasks: 9999, Memory: 9999, Disk: 9999}
	one := func(m member) fakeProcesses { return fakeProcesses{living: []member{m}, proportional: m.resident} }
	forked := fakeProcesses{living: []member{{resident: 600}, {resident: 600}}, proportional: 10}
	for name, c := range map[string]struct {
		limits           spec.Limits
		processes        fakeProcesses
		written          [2]int64
		inMemory, onDisk bool
		stop             spec.Stop
		hostShort        bool
	}{
		"at its limits": {
			limits: tight, processes: one(member{threads: 10, resident: 10}), written: [2]int64{10, 10},
		},
		"too many threads":    {limits: tight, processes: one(member{threads: 11}), stop: spec.StopTasks},
		"too much memory":     {limits: tight, processes: one(member{resident: 11}), stop: spec.StopMemory},
		"shared pages":        {limits: tight, processes: forked},
		"a disk full once":    {limits: tight, written: [2]int64{11, 0}},
		"a disk that is full": {limits: tight, written: [2]int64{11, 11}, stop: spec.StopDisk},
		"its own limit first": {limits: tight, processes: one(member{threads: 1001}), stop: spec.StopTasks},
		"zombies hold ids": {
			limits: wide, processes: fakeProcesses{zombies: 1001}, stop: spec.StopTasks, hostShort: true,
		},
		"the host's memory": {
			limits: wide, processes: one(member{resident: 1001}), stop: spec.StopMemory, hostShort: true,
		},
		"files in memory": {
			limits: wide, written: [2]int64{1001}, inMemory: true, stop: spec.StopMemory, hostShort: true,
		},
		"files on the host's disk": {
			limits: wide, written: [2]int64{1001}, onDisk: true, stop: spec.StopDisk, hostShort: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.processes.polls = 2
			m := &monitor{
				spec: &spec.Spec{Limits: c.limits}, processes: &c.processes, share: fakeShare{},
				written:       func() int64 { return c.written[min(1-c.processes.polls, 1)] },
				filesInMemory: c.inMemory, filesOnDisk: c.onDisk,
			}
			command := newTree()
			m.watch(command)
			if stop := stopOf(command); stop != c.stop || command.hostShort.Load() != c.hostShort {
				t.Errorf("stopped for %q, and hostShort is %v", stop, command.hostShort.Load())
			}
		})
	}
}

func TestANewTaskIsRefusedOnlyAfterARecount(t *testing.T) {
	for living, want := range map[int]bool{1000: true, 1001: false} {
		m := &monitor{processes: &fakeProcesses{living: []member{{threads: living}}}, share: fakeShare{budget.Tasks: 1000}}
		command := newTree()
		if got := m.chargeTask(command); got != want || command.hostShort.Load() == want {
			t.Errorf("with %d tasks, got %v", living, got)
		}
	}
}

func TestAFamilyIsAProcessAndItsDescendants(t *testing.T) {
	all := []member{{pid: 2}, {pid: 3}, {pid: 4, parent: 2}, {pid: 5, parent: 3}, {pid: 6, parent: 5}}
	if got := family(all, 3); !slices.Equal(got, []member{all[1], all[3], all[4]}) {
		t.Errorf("got %v", got)
	}
}
