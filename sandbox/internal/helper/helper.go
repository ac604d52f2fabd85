// Package helper is the process that lives in a sandbox, and the protocol between it and its parent.
//
// The parent sends a Request. The helper builds the workspace, starts the command stopped, and replies. When the
// parent sends the start message, the command runs, and the helper replies with the result. When the parent closes
// the socket or dies, the helper kills what it started, cleans up and exits.
package helper

import (
	"errors"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace"
)

// Flag is the only argument of this program when it is started as a helper.
const Flag = "--sandbox-helper"

// helper is the state of the process that owns one sandbox.
type helper struct {
	Request
	space      rootfs.Workspace
	seen       *trace.Recorder
	clock      *trace.Clock  // nil unless the spec moves it
	network    *stub.Network // nil unless the spec needs one
	namespace  *os.File      // the network namespace of that, if it is not the host's
	abandon    chan struct{} // closed when the parent has gone
	untraced   bool          // ptrace has been refused
	reportIdle func()        // tells the parent, once
}

// Serve is the main function of a helper. Its standard input is the socket to the parent. It returns the exit code.
func Serve() int {
	// Only the closing of the socket ends a helper, since dying of a signal would skip the clean-up.
	// A handler, unlike SIG_IGN, is not passed on to the command.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	h := &helper{abandon: make(chan struct{})}
	// The socket must not block, or the wait on it would hold a thread that the runtime keeps polling.
	unix.SetNonblock(0, true)
	parent := NewConn(os.NewFile(0, "parent"))
	if parent.decoder.Decode(&h.Request) != nil {
		return 1
	}
	h.seen, h.clock = trace.NewRecorder(h.Spec.Caches), trace.NewClock(h.Spec.Clock, h.Spec.Sequence.Mishap)
	if h.Layout.Home != "" {
		defer hostfs.RemoveTree(h.Layout.Home)
	}
	h.reportIdle = sync.OnceFunc(func() { parent.sendReply(reply{Idle: true}) })
	start := make(chan struct{})
	go func() {
		if _, err := parent.reader.ReadByte(); err == nil {
			close(start)
			parent.reader.ReadByte()
		}
		close(h.abandon)
	}()

	first, err := h.setUp()
	if err != nil {
		parent.sendReply(reply{Failure: asSetupError(err)})
		return 1
	}
	parent.sendReply(reply{})
	select {
	case <-start:
	case <-h.abandon:
		h.discard(first)
		return 0
	}
	result, err := h.runAll(first)
	parent.sendReply(reply{Result: result, Failure: asSetupError(err)})
	return 0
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
