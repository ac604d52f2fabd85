package helper

import (
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// fakeCommand is a commandHandle for no real process.
type fakeCommand struct{ onSignal func() }

func (fakeCommand) Close() {}

func (f fakeCommand) Signal(syscall.Signal) error {
	f.onSignal()
	return nil
}

func TestHowTheSupervisorEndsACommand(t *testing.T) {
	exit := func(t *tree) {
		t.ended <- 0
		close(t.empty)
	}
	exitAfter := func(delay time.Duration) func(*tree) {
		return func(t *tree) { time.AfterFunc(delay, func() { exit(t) }) }
	}
	owe := func(delay time.Duration) func(*tree) { return func(t *tree) { t.delay.Store(int64(delay)) } }
	type outcome struct {
		stopped                        spec.Stop
		lasted, forced, slowed, killed bool
		orphan                         string
		took                           time.Duration
	}
	minute, aWhile := spec.Spec{Timeout: time.Minute}, spec.Spec{Timeout: time.Minute, RunFor: time.Second}
	for name, c := range map[string]struct {
		config         spec.Spec
		start, sigterm func(*tree)
		want           outcome
	}{
		"it exits": {minute, exitAfter(time.Second), nil, outcome{took: time.Second}},
		"it leaves a child": {
			minute, func(t *tree) { t.ended <- 0 }, nil, outcome{orphan: "child", took: orphanGrace},
		},
		"it passes a limit": {
			minute, func(t *tree) { t.stop(spec.StopDisk) }, nil, outcome{stopped: spec.StopDisk, killed: true},
		},
		"it times out": {minute, owe(0), nil, outcome{stopped: spec.StopDeadline, killed: true, took: time.Minute}},
		"the tracer's time is given back": {
			minute, owe(time.Minute), nil, outcome{stopped: spec.StopDeadline, killed: true, took: 2 * time.Minute},
		},
		"but not without end": {
			minute, owe(time.Hour), nil,
			outcome{stopped: spec.StopDeadline, killed: true, slowed: true, took: 3 * time.Minute},
		},
		"it ends when asked": {aWhile, owe(0), exit, outcome{lasted: true, took: time.Second}},
		"its child is then no orphan": {
			aWhile, owe(0), func(t *tree) { t.ended <- 0 }, outcome{lasted: true, took: time.Second + orphanGrace},
		},
		"it ignores SIGTERM": {
			aWhile, owe(0), func(*tree) {}, outcome{lasted: true, forced: true, killed: true, took: time.Second + termGrace},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			var got outcome
			s := &supervisor{
				spec: &c.config, processes: &fakeProcesses{living: []member{{name: "child"}}},
				addOrphan: func(name string) { got.orphan = name },
			}
			command, began := newTree(), time.Now()
			command.files, command.command = &streams{}, fakeCommand{func() { c.sigterm(command) }}
			c.start(command)
			var result spec.Result
			status, err := s.supervise(command, &result)
			<-command.empty
			got.stopped, got.lasted, got.forced = result.Stopped, result.Lasted, result.Forced
			got.slowed, got.killed, got.took = command.slowed, status.Signaled(), time.Since(began)
			if got != c.want || err != nil {
				t.Errorf("%s: got %+v and %v, want %+v", name, got, err, c.want)
			}
		})
	}
}

func TestAnAbandonedCommandIsKilled(t *testing.T) {
	gone, command := make(chan struct{}), newTree()
	close(gone)
	command.command = fakeCommand{}
	s := &supervisor{spec: &spec.Spec{Timeout: time.Hour}, processes: &fakeProcesses{}, abandon: gone}
	if _, err := s.supervise(command, &spec.Result{}); err == nil || len(command.ended) == 0 {
		t.Errorf("the error is %v, and %d commands were killed", err, len(command.ended))
	}
}
