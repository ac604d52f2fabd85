package trace

import "time"

// handlers holds those of one run. None of them refers back to this.
type handlers struct {
	*environment
	inputs     *inputFinder
	modules    *moduleWatcher
	injector   *injector
	time       *clockHandler
	view       *procView
	supplier   *supplier
	locks      *lockHandler
	reads      *readHandler
	writes     *writeHandler
	copies     *copyHandler
	listings   *listingHandler
	stats      *statHandler
	uses       *useHandler
	router     *programRouter
	programs   *programWatcher
	sockets    *socketHandler
	interfaces *interfaceHandler
	signals    *signalGuard
	objects    *objectGuard
	ioctls     *ioctlGuard

	steps []func(*call) // what each call goes through, in order, until one of them settles it
}

func newHandlers(s Sandbox, command Command) *handlers {
	e := newEnvironment(s.Level, s.Spec, s.Layout, s.Workspace, s.Recorder)
	h := &handlers{environment: e}
	h.inputs = newInputFinder(e)
	h.modules = newModuleWatcher(e)
	h.injector = newInjector(e, command.Mishap, command.Stop)
	h.time = newClockHandler(e, s.Clock, s.Network,
		clockCommand{PID: command.PID, Stop: command.Stop, SkipSleep: command.SkipSleep})
	h.view = newProcView(e, h.inputs, s.HelperFlag)
	h.supplier = newSupplier(e, h.inputs, s.Network)
	h.locks = newLockHandler(e, h.inputs)
	h.reads = newReadHandler(e, h.modules)
	h.writes = newWriteHandler(e, h.inputs, h.reads)
	h.copies = newCopyHandler(e)
	h.listings = newListingHandler(e)
	h.stats = newStatHandler(e)
	h.uses = newUseHandler(e)
	h.router = newProgramRouter(e)
	h.programs = newProgramWatcher(e, h.inputs, h.modules, h.reads)
	h.sockets = newSocketHandler(e, s.Network, h.inputs, h.injector, h.copies, h.writes)
	h.interfaces = newInterfaceHandler(e, command.StopNetlink)
	h.signals = newSignalGuard(e)
	h.objects = newObjectGuard(e)
	h.ioctls = newIoctlGuard(e, h.writes, h.interfaces, command.Terminals)

	h.steps = []func(*call){
		// These two only keep the books.
		h.tasks.forgetReusedID,
		h.interfaces.noteNetworkUse,
		// These choose the program, and then the files, that the call really uses.
		h.inputs.recordProgram,
		h.router.routeProgram,
		h.listings.showListing,
		h.redirect,
		// These see the call as it is going to be made.
		h.injector.findMoment,
		h.modules.settleLoading,
		h.handle,
	}
	return h
}

// onCall takes a call through the steps.
func (h *handlers) onCall(c *call) {
	h.time.noteActivity(c)
	if h.stats.isStartUp(c) {
		h.modules.forgetLook(c)
		return
	}
	if h.layout.HasRemote {
		defer h.noteStall(c, time.Now())
	}
	for _, step := range h.steps {
		step(c)
		if c.settled {
			return
		}
	}
}

// handle gives a call to the handler for its action, which records it or refuses it.
func (h *handlers) handle(c *call) {
	switch c.action {
	case 0: // It was stopped by a filter of the command's own.
	case actPeek, actChangeFolder, actWriteElsewhere: // The earlier steps have done all that these need.

	case actOpen, actOpenHow, actCreat:
		h.writes.onOpen(c)
	case actResize:
		h.writes.onResize(c)
	case actLink, actRename:
		h.writes.onNewName(c)
	case actLook:
		h.onLook(c)
	case actGetAttribute:
		h.reads.onGetAttribute(c)
	case actGetFolder:
		h.copies.onGetFolder(c)
	case actFlock, actRecordLock:
		h.onFlockOrFcntl(c)

	case actReadLink:
		h.view.onReadLink(c)
	case actList:
		h.view.onList(c)
	case actDisk:
		h.supplier.onDisk(c)
	case actSystemName:
		h.supplier.onSystemName(c)
	case actSystemInfo:
		h.supplier.onSystemInfo(c)

	case actExec:
		h.programs.onSearch(c)
	case actWrite, actWriteVector:
		h.programs.onErrorOutput(c)

	case actConnect, actSendTo, actSendMessage, actBind:
		h.sockets.onSocket(c)
	case actListen:
		h.sockets.onListen(c)
	case actPeer, actReceiveMessage:
		h.sockets.onPeer(c)
	case actSocket:
		h.interfaces.onNewSocket(c)
	case actSeccomp:
		h.interfaces.onOwnListener()

	case actTime:
		h.time.onClockCall(c)
	case actWait:
		h.time.noteWait(c)
	case actTimer:
		h.time.noteTimer(c)

	case actOnProcess, actKill:
		h.signals.guardProcesses(c)
	case actIoctl:
		if !h.signals.guardProcesses(c) {
			h.ioctls.onIoctl(c)
		}
	case actKeyring:
		h.objects.onKeyring(c)
	case actSharedObject:
		h.objects.onSharedObject(c)
	case actPrivileged:
		h.stats.noteChangedRights()
		h.watchPrivilege(c, c.name, "")
	case actChangeRights:
		h.stats.noteChangedRights()

	default: // It makes, removes or truncates a file, or changes its metadata.
		h.writes.onChange(c)
	}
}

// onLook handles stat and access.
func (h *handlers) onLook(c *call) {
	h.time.showFileTimes(c)
	h.stats.showIdentity(c)
	if c.asked != "" {
		h.programs.onSearch(c)
	}
	// This is last, since it applies the corrections that the others have asked for.
	h.stats.answerStat(c)
}

// onFlockOrFcntl sorts out the commands of fcntl that are not about a lock.
func (h *handlers) onFlockOrFcntl(c *call) {
	if duplicates(c) || h.signals.guardProcesses(c) {
		return
	}
	if !asksAboutLock(c) {
		h.uses.noteLock(c)
	}
	h.locks.onLock(c)
}

// noteStall is called when a call has been handled, on a host with a remote mount. If the tracer had to wait for that
// mount, so had every task, and a parent could not give up on its child in time.
func (h *handlers) noteStall(c *call, began time.Time) {
	const stall = 500 * time.Millisecond
	if (c.action == actLook || c.action == actDisk || c.isOpen()) && len(h.tasks.live) > 1 && time.Since(began) > stall {
		h.doubt("a look at a slow mount, which held up the script's other processes and threads,", "")
	}
}
