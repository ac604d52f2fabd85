// Package helper is the process that lives in a sandbox, and the protocol between it and its parent.
//
// The parent sends a Request. The helper builds the workspace, starts the command stopped, and replies. When the
// parent sends the start message, the command runs, and the helper replies with the result. It then removes the
// sandbox, and either exits or replies that it is ready for another Request. When the parent closes the socket or dies,
// the helper kills what it started, cleans up and exits.
package helper

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/process"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/clock"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/spec"
)

// kept is what one sandbox leaves for the next, because it is slow to make and is still as new. Each part may be nil.
type kept struct {
	plainNetwork *os.File        // the network namespace for a first run that needs no server
	idleThread   *confinedThread // it is in plainNetwork, or else in the host's network
}

// sandbox is what the parts of a helper know of the sandbox that they work in. It is fixed before a command starts.
type sandbox struct {
	level    spec.Level
	spec     *spec.Spec
	layout   *rootfs.Layout
	space    rootfs.Workspace
	seen     *effects.Recorder
	clock    *clock.Clock  // nil unless the spec moves it
	network  *stub.Network // nil unless the spec needs one
	programs *stub.Held    // likewise
}

// insidePath returns the file that a host path leads to in a workspace.
func insidePath(space rootfs.Workspace, path string) string {
	return hostfs.Resolve(space.Inside(hostfs.Resolve(path)))
}

// helper sets up one sandbox. The next one starts with none of its state but parent.kept.
type helper struct {
	Request
	parent     *parent
	seen       *effects.Recorder
	clock      *clock.Clock
	priority   *priority
	namespaces *namespaces
	programs   *stub.Held
	runner     *runner
}

// serveSandbox makes one sandbox, runs its command, and removes it. It reports whether this process is then just as it
// was before. If it is not, the kernel removes the rest when the process exits.
func serveSandbox(p *parent, request Request) (reusable bool) {
	h := &helper{Request: request, parent: p}
	h.seen, h.clock = effects.NewRecorder(h.Spec.Caches), clock.New(h.Spec.Clock, h.Spec.Sequence.Injected)
	if h.Layout.Home != "" {
		defer claimHome(h.Layout.Home)()
		defer func() { reusable = removeHome(h.Layout.Home) == nil && reusable }()
	}
	h.priority = newPriority(h.Nice, h.Spec.TTY)
	defer h.priority.close()
	defer func() { h.programs.Close() }()
	restoreHost := saveHost(h.Level, &h.Spec)
	first, err := h.setUp()
	p.sendReply(reply{Failure: asSetupError(err)})
	if err != nil {
		return false
	}
	select {
	case <-p.start:
	case <-p.gone:
		first.discard()
		return false
	}
	result, err := h.runner.runAll(first, func() { p.sendReply(reply{Ended: true}) })
	p.sendReply(reply{Result: result, Failure: asSetupError(err)})
	if err != nil || restoreHost == nil || !h.seen.LeftNoState() {
		return false
	}
	h.namespaces.release(h.seen.NetworkUsed)
	h.runner.space.Release()
	return restoreHost() == nil
}

func asSetupError(err error) *spec.SetupError {
	if err == nil {
		return nil
	}
	inner, _ := errors.AsType[*spec.SetupError](err)
	errno, _ := errors.AsType[syscall.Errno](err)
	return &spec.SetupError{
		Message:          err.Error(),
		Errno:            errno,
		LevelUnavailable: inner != nil && inner.LevelUnavailable,
	}
}

func (h *helper) setUp() (first *tree, err error) {
	if err := prepareHelper(h.Level); err != nil {
		return nil, err
	}
	asked := h.Spec
	if asked.Record && h.Level == spec.None {
		return nil, errors.New("with no isolation a recording would write the host's files; use another level")
	}
	for _, pattern := range []string{asked.Watch.NotFound, asked.Watch.Messages} {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, err
		}
	}
	first, err = h.build(asked, true)
	if err != nil || first.traced {
		return first, err
	}
	if asked.NeedsTracer() {
		return nil, errors.New(
			"a recording, a stubbed service, `connect`, `clock`, `interval`, `hostname` and `disk` need " +
				"the tracer, and ptrace is refused here; run the gate where it is allowed",
		)
	}
	h.runner.untraced = true
	if h.Layout.Home != "" {
		// With no tracer and no pid namespace, the command's children would outlive a helper that is killed.
		process.Mark(filepath.Base(h.Layout.Home))
	}
	if _, needsTracer := h.runner.space.(*rootfs.Shadow); !needsTracer {
		return first, h.runner.space.HideHost()
	}
	first.files.release()
	if err := hostfs.RemoveTree(h.Layout.Home); err != nil {
		return nil, err
	}
	return h.build(asked, false)
}

// build makes the workspace for a spec, and starts its command held.
func (h *helper) build(asked spec.Spec, traced bool) (first *tree, err error) {
	unix.Umask(0o022)
	h.Spec = asked
	h.Spec.Args, h.Spec.Env = slices.Clone(asked.Args), slices.Clone(asked.Env)
	h.Spec.Watch.Brief = asked.Watch.Brief && !h.Level.UsesCopy()
	box := &sandbox{level: h.Level, spec: &h.Spec, layout: &h.Layout, seen: h.seen, clock: h.clock}
	box.space, err = rootfs.Build(h.Level, h.Spec, &h.Layout, traced, h.parent.gone)
	if err != nil {
		return nil, err
	}
	if err := prepareScratch(box.spec, box.level, box.space); err != nil {
		return nil, err
	}
	h.programs.Close() // The build may be a second try.
	h.programs, err = preparePrograms(box.spec, box.space)
	if err != nil {
		return nil, err
	}
	box.programs = h.programs
	h.namespaces = &namespaces{proc: box.space.Places().Proc, kept: &h.parent.kept}
	box.network, err = startNetwork(box, h.namespaces)
	if err != nil {
		return nil, err
	}
	h.runner = h.newRunner(box, traced)
	unix.Umask(h.Spec.Umask)
	return h.runner.startHeld(nil)
}

// newRunner joins the parts that run commands in a sandbox.
func (h *helper) newRunner(box *sandbox, traced bool) *runner {
	p, processes := h.parent, newProcessTable(box)
	monitor := &monitor{
		spec: box.spec, processes: processes, share: p.budget.Share(h.Slot),
		written: box.space.Used, filesInMemory: filesAreInMemory(box), filesOnDisk: box.level.UsesCopy(),
		reportIdle: sync.OnceFunc(func() { p.sendReply(reply{Idle: true}) }),
	}
	return &runner{
		sandbox: box, processes: processes, monitor: monitor, untraced: !traced,
		launcher: &launcher{
			sandbox: box, confiner: &confiner{sandbox: box, namespaces: h.namespaces, kept: &p.kept},
			priority: h.priority, oomScore: p.oomScore, timerSlack: h.TimerSlack, chargeTask: monitor.chargeTask,
		},
		supervisor: &supervisor{spec: box.spec, processes: processes, abandon: p.gone, addOrphan: box.seen.AddOrphan},
		collector:  &collector{spec: box.spec, space: box.space, leftAlone: box.seen.LeftAlone},
	}
}
