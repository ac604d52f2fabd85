package trace

import (
	"time"

	"github.com/gate/gate/sandbox/internal/trace/clock"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/files"
	"github.com/gate/gate/sandbox/internal/trace/guard"
	"github.com/gate/gate/sandbox/internal/trace/inject"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/locks"
	"github.com/gate/gate/sandbox/internal/trace/modules"
	"github.com/gate/gate/sandbox/internal/trace/network"
	"github.com/gate/gate/sandbox/internal/trace/procfs"
	"github.com/gate/gate/sandbox/internal/trace/programs"
	"github.com/gate/gate/sandbox/internal/trace/supply"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// handlers holds those of one run. None of them refers back to this.
type handlers struct {
	*env.Env
	inputs     *inputs.Finder
	modules    *modules.Watcher
	injector   *inject.Injector
	time       *clock.Handler
	view       *procfs.View
	supplier   *supply.Supplier
	locks      *locks.Handler
	reads      *files.Reads
	writes     *files.Writes
	copies     *files.Copies
	listings   *files.Listings
	stats      *files.Stats
	routine    *files.Routine
	uses       *files.Uses
	router     *programs.Router
	programs   *programs.Watcher
	sources    *programs.Recorder
	sockets    *network.Sockets
	interfaces *network.Interfaces
	signals    *guard.Signals
	objects    *guard.Objects
	ioctls     *guard.Ioctls

	stop  func(spec.Stop)
	steps []func(*tracee.Call) // what each call goes through, in order, until one of them settles it
}

func newHandlers(s Sandbox, command Command) *handlers {
	e := env.New(s.Level, s.Spec, s.Layout, s.Workspace, s.Recorder)
	h := &handlers{Env: e, stop: command.Stop}
	h.inputs = inputs.New(e)
	h.modules = modules.New(e)
	h.injector = inject.New(e, command.Injected, command.Stop)
	h.time = clock.NewHandler(e, s.Clock, s.Network,
		clock.Command{PID: command.PID, Stop: command.Stop, SkipSleep: command.SkipSleep})
	h.view = procfs.New(e, h.inputs, s.HelperFlag)
	h.supplier = supply.New(e, h.inputs, s.Network)
	h.locks = locks.New(e, h.inputs)
	h.reads = files.NewReads(e, h.modules)
	h.writes = files.NewWrites(e, h.inputs, h.reads)
	h.copies = files.NewCopies(e)
	h.listings = files.NewListings(e)
	h.stats = files.NewStats(e)
	h.routine = files.NewRoutine(e)
	h.uses = files.NewUses(e)
	h.router = programs.NewRouter(e)
	h.programs = programs.NewWatcher(e, h.inputs, h.modules, h.reads)
	h.sources = programs.NewRecorder(e, h.inputs, s.Programs)
	h.sockets = network.NewSockets(e, s.Network, h.inputs, h.injector, h.copies, h.writes)
	h.interfaces = network.NewInterfaces(e, command.StopNetlink)
	h.signals = guard.NewSignals(e)
	h.objects = guard.NewObjects(e)
	h.ioctls = guard.NewIoctls(e, h.writes, h.interfaces, command.Terminals)

	h.steps = []func(*tracee.Call){
		// These two only keep the books.
		h.Tasks.ForgetReusedID,
		h.interfaces.NoteNetworkUse,
		// These choose the program, and then the files, that the call really uses.
		h.programs.FindHelper,
		h.sources.RecordProgram,
		h.router.RouteProgram,
		h.listings.ShowListing,
		h.redirect,
		// These see the call as it is going to be made.
		h.injector.FindPoint,
		h.modules.SettleLoading,
		h.handle,
	}
	return h
}

// passes reports whether a call may go on with no handler.
func (h *handlers) passes(c *tracee.Call) bool {
	if !h.routine.Includes(c) {
		return false
	}
	h.time.NoteActivity(c)
	h.modules.SettleLoading(c)
	h.modules.ForgetLook(c)
	return true
}

// onCall takes a call through the steps.
func (h *handlers) onCall(c *tracee.Call) {
	h.time.NoteActivity(c)
	if h.inputs.IsOverLimit() {
		h.stop(spec.StopRecording)
	}
	if h.Layout.HasRemote {
		defer h.noteStall(c, time.Now())
	}
	for _, step := range h.steps {
		step(c)
		if c.Settled {
			return
		}
	}
}

// handle gives a call to the handler for its action, which records it or refuses it.
func (h *handlers) handle(c *tracee.Call) {
	switch c.Action {
	case 0: // It was stopped by a filter of the command's own.
	case syscalls.Peek, syscalls.ChangeFolder, syscalls.WriteElsewhere: // The earlier steps do all for these.

	case syscalls.Open, syscalls.OpenHow, syscalls.Creat:
		h.writes.OnOpen(c)
	case syscalls.Resize:
		h.writes.OnResize(c)
	case syscalls.Link, syscalls.Rename:
		h.writes.OnNewName(c)
	case syscalls.Look:
		h.onLook(c)
	case syscalls.GetAttribute:
		h.reads.OnGetAttribute(c)
	case syscalls.GetFolder:
		h.copies.OnGetFolder(c)
	case syscalls.Flock, syscalls.RecordLock:
		h.onFlockOrFcntl(c)

	case syscalls.ReadLink:
		h.view.OnReadLink(c)
	case syscalls.List:
		h.supplier.OnList(c)
	case syscalls.Disk:
		h.supplier.OnDisk(c)
	case syscalls.SystemName:
		h.supplier.OnSystemName(c)
	case syscalls.SystemInfo:
		h.supplier.OnSystemInfo(c)

	case syscalls.Exec:
		h.programs.OnSearch(c)
	case syscalls.Write, syscalls.WriteVector:
		h.programs.OnErrorOutput(c)

	case syscalls.Connect, syscalls.SendTo, syscalls.SendMessage, syscalls.Bind:
		h.sockets.OnSocket(c)
	case syscalls.Listen:
		h.sockets.OnListen(c)
	case syscalls.Peer, syscalls.ReceiveMessage:
		h.sockets.OnPeer(c)
	case syscalls.Socket:
		h.interfaces.OnNewSocket(c)
	case syscalls.Seccomp:
		h.interfaces.OnOwnListener()

	case syscalls.Time:
		h.time.OnClockCall(c)
	case syscalls.Wait:
		h.time.NoteWait(c)
	case syscalls.Timer:
		h.time.NoteTimer(c)

	case syscalls.OnProcess, syscalls.Kill:
		h.signals.GuardProcesses(c)
	case syscalls.Ioctl:
		if !h.signals.GuardProcesses(c) {
			h.ioctls.OnIoctl(c)
		}
	case syscalls.Keyring:
		h.objects.OnKeyring(c)
	case syscalls.SharedObject:
		h.objects.OnSharedObject(c)
	case syscalls.Privileged:
		h.stats.NoteChangedRights()
		h.WatchPrivilege(c, c.Name, "")
	case syscalls.ChangeRights:
		h.stats.NoteChangedRights()

	default: // It makes, removes or truncates a file, or changes its metadata.
		h.writes.OnChange(c)
	}
}

// onLook handles stat and access.
func (h *handlers) onLook(c *tracee.Call) {
	h.time.ShowFileTimes(c)
	h.stats.ShowIdentity(c)
	h.supplier.ShowStat(c)
	if c.Asked != "" {
		h.programs.OnSearch(c)
	}
	// This is last, since it applies the corrections that the others have asked for.
	h.stats.AnswerStat(c)
}

// onFlockOrFcntl sorts out the commands of fcntl that are not about a lock.
func (h *handlers) onFlockOrFcntl(c *tracee.Call) {
	if modules.Duplicates(c) || h.signals.GuardProcesses(c) {
		return
	}
	if !locks.AsksAboutLock(c) {
		h.uses.NoteLock(c)
	}
	h.locks.OnLock(c)
}

// noteStall is called when a call has been handled, on a host with a remote mount. If the tracer had to wait for that
// mount, so had every task, and a parent could not give up on its child in time.
func (h *handlers) noteStall(c *tracee.Call, began time.Time) {
	const stall = 500 * time.Millisecond
	if (c.Action == syscalls.Look || c.Action == syscalls.Disk || c.IsOpen()) && len(h.Tasks.Live) > 1 &&
		time.Since(began) > stall {
		h.NoteDoubt("a look at a slow mount, which held up the script's other processes and threads,", "")
	}
}
