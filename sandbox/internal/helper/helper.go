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

	"github.com/gate/gate/sandbox/internal/budget"
	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/process"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace"
)

// kept is what one sandbox leaves for the next, because it is slow to make and is still as new. Each part may be nil.
type kept struct {
	plainNetwork *os.File        // the network namespace for a first run that needs no server
	idleThread   *confinedThread // it is in plainNetwork, or else in the host's network
}

// helper is the state of one sandbox. The next one starts with none of it but what is kept.
type helper struct {
	Request
	space       rootfs.Workspace
	seen        *trace.Recorder
	clock       *trace.Clock  // nil unless the spec moves it
	network     *stub.Network // nil unless the spec needs one
	namespace   *os.File      // the network namespace of that, if it is not the host's
	inNamespace chan func()   // work for the thread that stays there
	*kept
	enteredPlain bool          // a command has been started in plainNetwork
	launched     bool          // any command has been started
	abandon      chan struct{} // closed when the parent has gone
	untraced     bool          // ptrace has been refused
	reportIdle   func()        // tells the parent, once
	share        budget.Share
	oomScore     oomScore
	// sharesSession is true if commands stay in the gate's session. If they cannot although the gate is niced, hostProc
	// is the host's /proc.
	sharesSession bool
	hostProc      *os.Root
}

// serveSandbox makes one sandbox, runs its command, and removes it. It reports whether this process is then just as it
// was before. If it is not, the kernel removes the rest when the process exits.
func serveSandbox(p *parent, request Request) (reusable bool) {
	h := &helper{
		Request: request, abandon: p.gone, kept: &p.kept, share: p.budget.Share(request.Slot), oomScore: p.oomScore,
	}
	h.seen, h.clock = trace.NewRecorder(h.Spec.Caches), trace.NewClock(h.Spec.Clock, h.Spec.Sequence.Mishap)
	h.reportIdle = sync.OnceFunc(func() { p.sendReply(reply{Idle: true}) })
	if h.Layout.Home != "" {
		defer claimHome(h.Layout.Home)()
		defer func() { reusable = removeHome(h.Layout.Home) == nil && reusable }()
	}
	h.prepareToYield()
	if h.hostProc != nil {
		defer h.hostProc.Close()
	}
	restoreHost := h.saveHost()
	first, err := h.setUp()
	if p.sendReply(reply{Failure: asSetupError(err)}); err != nil {
		return false
	}
	select {
	case <-p.start:
	case <-h.abandon:
		h.discard(first)
		return false
	}
	result, err := h.runAll(first, func() { p.sendReply(reply{Ended: true}) })
	p.sendReply(reply{Result: result, Failure: asSetupError(err)})
	if err != nil || restoreHost == nil || !h.seen.LeftNoState() {
		return false
	}
	h.stopNetwork()
	h.space.Release()
	return restoreHost() == nil
}

func asSetupError(err error) *model.SetupError {
	if err == nil {
		return nil
	}
	inner, _ := errors.AsType[*model.SetupError](err)
	errno, _ := errors.AsType[syscall.Errno](err)
	return &model.SetupError{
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
	if asked.Record && h.Level == model.None {
		return nil, errors.New("with no isolation a recording would write the host's files; use another level")
	}
	for _, pattern := range []string{asked.Watch.NotFound, asked.Watch.Messages} {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, err
		}
	}
	if first, err = h.build(asked, true); err != nil || first.traced {
		return first, err
	}
	if asked.NeedsTracer() {
		return nil, errors.New(
			"a recording, a stubbed service, `connect`, `clock`, `interval`, `hostname` and `disk` need " +
				"the tracer, and ptrace is refused here; run the gate where it is allowed",
		)
	}
	h.untraced = true
	if h.Layout.Home != "" {
		// With no tracer and no pid namespace, the command's children would outlive a helper that is killed.
		process.Mark(filepath.Base(h.Layout.Home))
	}
	if _, needsTracer := h.space.(*rootfs.Shadow); !needsTracer {
		return first, h.space.HideHost()
	}
	first.files.release()
	if err := hostfs.RemoveTree(h.Layout.Home); err != nil {
		return nil, err
	}
	return h.build(asked, false)
}

// build makes the workspace for a spec, and starts its command held.
func (h *helper) build(asked model.Spec, traced bool) (first *tree, err error) {
	unix.Umask(0o022)
	h.Spec = asked
	h.Spec.Args, h.Spec.Env = slices.Clone(asked.Args), slices.Clone(asked.Env)
	if h.space, err = rootfs.Build(h.Level, h.Spec, &h.Layout, traced, h.abandon); err == nil {
		err = h.prepareScratch()
	}
	if err == nil {
		err = h.startNetwork()
	}
	if err != nil {
		return nil, err
	}
	unix.Umask(h.Spec.Umask)
	return h.startHeld(nil)
}
