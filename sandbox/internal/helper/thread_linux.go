package helper

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/seccomp"
	"github.com/gate/gate/sandbox/internal/trace"
	"github.com/gate/gate/sandbox/spec"
)

// confinedThread is a thread that has given up its rights, so that the commands which it starts inherit that.
type confinedThread struct {
	work        chan func()
	caller      seccomp.CallSite
	filter      seccomp.Program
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

// confiner makes the confined threads of one sandbox.
type confiner struct {
	*sandbox
	namespaces *namespaces
	kept       *kept
	launched   bool // a command has been started
}

// threadFor returns a thread that is confined as the command must be. The first command of a sandbox gets that of the
// last sandbox if a new one would be just the same, since the kernel is slow to compile a filter.
func (c *confiner) threadFor(t *tree) (*confinedThread, error) {
	// Landlock's rules name one sandbox's folder, and a server's network is one sandbox's too.
	reusable := !c.launched && t.traced && !c.level.UsesCopy() && c.namespaces.served == nil &&
		MayReuse(c.level, c.spec)
	c.launched = true
	if reusable && c.kept.idleThread != nil {
		thread := c.kept.idleThread
		c.kept.idleThread = nil
		filter := trace.Filter(c.level, c.spec, thread.caller)
		if thread.hostNetwork == c.spec.HostNetwork && slices.Equal(thread.filter, filter) {
			c.namespaces.enteredPlain = c.ownsNetwork()
			return thread, nil
		}
		thread.end()
	}
	thread := &confinedThread{work: make(chan func(), 1), hostNetwork: c.spec.HostNetwork, reusable: reusable}
	confined := make(chan error)
	onOwnThread(func() {
		confined <- c.confine(thread, t)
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
func (c *confiner) release(thread *confinedThread) {
	if thread.reusable {
		c.kept.idleThread = thread
	} else {
		thread.end()
	}
}

func (t *confinedThread) end() {
	t.endNetlink()
	close(t.work)
}

func (t *confinedThread) endNetlink() {
	if t.stopNetlink != nil {
		t.stopNetlink()
		t.stopNetlink, t.reusable = nil, false
	}
}

// confine must run on the thread.
func (c *confiner) confine(thread *confinedThread, t *tree) error {
	ownNetwork := c.ownsNetwork()
	if ownNetwork {
		if err := c.namespaces.enter(); err != nil {
			return spec.LevelError("make a network namespace", err)
		}
	}
	thread.caller = seccomp.OwnCallSite(c.space.Places().Proc)
	// Without no_new_privs the filter needs CAP_SYS_ADMIN, which a recording by root keeps.
	if !c.spec.RaisesPrivileges() {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return spec.LevelError("set no_new_privs", err)
		}
	}
	if c.level == spec.Landlock {
		if err := confine.WithLandlock(c.layout.Home, t.files.terminals, c.openings(), t.traced); err != nil {
			return spec.LevelError("apply Landlock", err)
		}
	}
	// In a user namespace the helper's capabilities are not the operator's, and could undo the mounts.
	if !c.spec.Record || c.level == spec.User {
		if err := confine.DropCapabilities(); err != nil {
			return spec.LevelError("drop capabilities", err)
		}
	}
	switch {
	case t.traced:
		if ownNetwork {
			thread.stopNetlink = trace.ServeHostNetlink()
		}
		thread.filter = trace.Filter(c.level, c.spec, thread.caller)
		_, err := seccomp.Install(thread.filter, 0)
		return err
	case c.level == spec.Landlock:
		return spec.LevelError("apply seccomp", trace.GuardMetadata(c.traceView(), thread.caller))
	case c.level != spec.None:
		return spec.LevelError("apply seccomp", trace.GuardKeyrings())
	}
	return nil
}

func (c *confiner) openings() confine.Openings {
	open := confine.Openings{HostNetwork: c.spec.HostNetwork, Devices: c.spec.Record, Sockets: c.layout.Sockets}
	if c.network != nil {
		open.TCPPort, open.UDPPort = c.network.TCPPort, c.network.UDPPort
	}
	return open
}
