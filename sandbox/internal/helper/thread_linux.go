package helper

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/trace"
)

// confinedThread is a thread that has given up its rights, so that the commands which it starts inherit that.
type confinedThread struct {
	work        chan func()
	caller      trace.CallSite
	filter      trace.Filter
	hostNetwork bool
	stopNetlink func() // nil unless it is being served the host's netlink
	// reusable says that nothing in its confinement is particular to one sandbox, or has been changed since.
	reusable bool
}

// onOwnThread starts work that changes its thread for good. The thread is never unlocked, so it ends with the work.
func onOwnThread(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The main thread must stay as it is, since it represents the process in signals and in /proc.
			onOwnThread(work)
			select {}
		}
		work()
	}()
}

// threadFor returns a thread that is confined as the command must be. The first command of a sandbox gets that of the
// last sandbox if a new one would be just the same, since the kernel is slow to compile a filter.
func (h *helper) threadFor(t *tree) (*confinedThread, error) {
	// Landlock's rules name one sandbox's folder, and a server's network is one sandbox's too.
	reusable := !h.launched && t.traced && !h.Level.UsesCopy() && h.namespace == nil && MayReuse(h.Level, &h.Spec)
	if h.launched = true; reusable && h.idleThread != nil {
		thread := h.idleThread
		h.idleThread = nil
		filter := trace.NewFilter(h.Level, &h.Spec, thread.caller)
		if thread.hostNetwork == h.Spec.HostNetwork && thread.filter.Equal(filter) {
			h.enteredPlain = h.ownsNetwork()
			return thread, nil
		}
		thread.end()
	}
	thread := &confinedThread{work: make(chan func(), 1), hostNetwork: h.Spec.HostNetwork, reusable: reusable}
	confined := make(chan error)
	onOwnThread(func() {
		confined <- h.confine(thread, t)
		for job := range thread.work {
			job()
		}
	})
	if err := <-confined; err != nil {
		thread.end()
		return nil, err
	}
	return thread, nil
}

// release is called when every process that a thread started has ended.
func (h *helper) release(thread *confinedThread) {
	if thread.reusable {
		h.idleThread = thread
	} else {
		thread.end()
	}
}

func (c *confinedThread) end() {
	c.endNetlink()
	close(c.work)
}

func (c *confinedThread) endNetlink() {
	if c.stopNetlink != nil {
		c.stopNetlink()
		c.stopNetlink, c.reusable = nil, false
	}
}

// confine must run on the thread.
func (h *helper) confine(thread *confinedThread, t *tree) error {
	ownNetwork := h.ownsNetwork()
	if ownNetwork {
		if err := h.enterNetwork(); err != nil {
			return model.LevelError("make a network namespace", err)
		}
	}
	thread.caller = trace.OwnCallSite(h.space.Places().Proc)
	// Without no_new_privs the filter needs CAP_SYS_ADMIN, which a recording by root keeps.
	if !h.Spec.RaisesPrivileges() {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return model.LevelError("set no_new_privs", err)
		}
	}
	if h.Level == model.Landlock {
		if err := confine.WithLandlock(h.Layout.Home, t.files.terminals, h.openings(), t.traced); err != nil {
			return model.LevelError("apply Landlock", err)
		}
	}
	// In a user namespace the helper's capabilities are not the operator's, and could undo the mounts.
	if !h.Spec.Record || h.Level == model.User {
		if err := confine.DropCapabilities(); err != nil {
			return model.LevelError("drop capabilities", err)
		}
	}
	switch {
	case t.traced:
		if ownNetwork {
			thread.stopNetlink = trace.ServeHostNetlink()
		}
		thread.filter = trace.NewFilter(h.Level, &h.Spec, thread.caller)
		return thread.filter.Install()
	case h.Level == model.Landlock:
		return model.LevelError("apply seccomp", trace.GuardMetadata(h.traceView(), thread.caller))
	case h.Level != model.None:
		return model.LevelError("apply seccomp", trace.GuardKeyrings())
	}
	return nil
}
