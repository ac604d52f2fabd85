package network

import (
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/seccomp"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file shows the host's network interfaces to a command that has a network namespace of its own.

// Interfaces handles the calls that ask about network interfaces, and the sockets that could.
type Interfaces struct {
	*env.Env
	stopNetlink func() // nil unless netlink sockets are being made in the host's network
}

// NewInterfaces accepts nil for the function, which ends the service of OpenHostNetlink.
func NewInterfaces(e *env.Env, stopNetlink func()) *Interfaces {
	return &Interfaces{Env: e, stopNetlink: stopNetlink}
}

// OpenHostNetlink answers a call of socket with a netlink socket of the calling thread's network, which is the host's.
func OpenHostNetlink(listener int, n seccomp.Notification) seccomp.Response {
	kind := int(int32(n.Args[1]))
	fd, err := unix.Socket(unix.AF_NETLINK, kind|unix.SOCK_CLOEXEC, int(int32(n.Args[2])))
	if err != nil {
		return seccomp.Response{Errno: -int32(env.ErrnoOf(err))}
	}
	defer unix.Close(fd)
	return n.SendDescriptor(listener, fd, uint32(kind&unix.SOCK_CLOEXEC))
}

// ReadableNetlink lists the protocols that describe interfaces, routes and sockets. A change through one needs
// CAP_NET_ADMIN in the sender, which the command never has.
var ReadableNetlink = []uint32{unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG}

// OnOwnListener gives up the one seccomp listener that a process can have, since the command wants its own, as a gate
// inside a gate does.
func (h *Interfaces) OnOwnListener() {
	if stop := h.stopNetlink; stop != nil {
		stop()
		h.stopNetlink = nil
		h.NoteObstacle(spec.ObstacleOtherAnswer, "netlink, once the script had a seccomp listener,", "")
	}
}

// NoteNetworkUse records a call after which the network namespace may no longer be as new. A Unix socket that is never
// bound leaves nothing there.
func (h *Interfaces) NoteNetworkUse(c *tracee.Call) {
	if c.Action == syscalls.Socket && uint32(c.Args[1]) != unix.AF_UNIX || c.Action == syscalls.Bind {
		h.Seen.NetworkUsed = true
	}
}

// OnNewSocket notes the sockets that would tell of the wrong network, or that need a privilege.
func (h *Interfaces) OnNewSocket(c *tracee.Call) {
	family, protocol := uint32(c.Args[1]), uint32(c.Args[3])
	// The C library, PAM and udev open these three as a matter of course, and learn nothing of the network from them.
	routine := []uint32{unix.NETLINK_AUDIT, unix.NETLINK_SELINUX, unix.NETLINK_KOBJECT_UEVENT}
	switch {
	case !h.Guards() || family == unix.AF_UNIX || h.Spec.Record:
	case family != unix.AF_NETLINK:
		// A new network namespace allows no ping sockets, and ping has lost the capability that its file gives it.
		if h.HasOwnNetwork() && c.Args[2]&0xf == unix.SOCK_DGRAM || h.Tasks.RunsOther(c.TID) {
			c.AtExit = func(c *tracee.Call) {
				if c.Errno() == unix.EPERM || c.Errno() == unix.EACCES {
					h.NoteObstacle(spec.ObstaclePrivilege, "a raw socket", "")
				}
			}
			return
		}
		h.WatchPrivilege(c, "a raw socket", "")
	case slices.Contains(routine, protocol):
	case h.HasOwnNetwork(), protocol == unix.NETLINK_NETFILTER && h.IsRoot(c):
		h.NoteObstacle(spec.ObstacleOtherAnswer, fmt.Sprintf("netlink protocol %d", protocol), "")
	}
}

// interfaceQueries are the ioctls that fill in an ifreq, and follow no pointer in it.
var interfaceQueries = []uint32{
	unix.SIOCGIFNAME, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR, unix.SIOCGIFBRDADDR,
	unix.SIOCGIFNETMASK,
	unix.SIOCGIFMETRIC, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFINDEX, unix.SIOCGIFTXQLEN, unix.SIOCGIFMAP,
}

// OnInterfaceIoctl answers a question about an interface from the host's network.
func (h *Interfaces) OnInterfaceIoctl(c *tracee.Call, request uint32) {
	const ifreqBytes, ifconfBytes, maxListBytes = 40, 16, 1 << 20
	name := fmt.Sprintf("ioctl %#x", request)
	if h.Tasks.RunsOther(c.TID) && c.ProgramName != "" {
		name += " from " + c.ProgramName
	}
	switch {
	case !h.HasOwnNetwork():
		h.WatchPrivilege(c, name, "")
	case slices.Contains(interfaceQueries, request):
		if ifreq := c.Memory(c.Args[3], ifreqBytes); len(ifreq) == ifreqBytes {
			errno := askHostNetwork(request, unsafe.Pointer(&ifreq[0]))
			c.Store(c.Args[3], ifreq)
			c.Refuse(errno)
		}
	case request == unix.SIOCGIFCONF:
		theirs := c.Memory(c.Args[3], ifconfBytes)
		if len(theirs) < ifconfBytes {
			return
		}
		address, list := binary.NativeEndian.Uint64(theirs[8:]), make([]byte, maxListBytes)
		ours := struct {
			size uint32
			list *byte
		}{size: min(binary.NativeEndian.Uint32(theirs), maxListBytes)}
		if address != 0 {
			ours.list = &list[0]
		}
		errno := askHostNetwork(request, unsafe.Pointer(&ours))
		if errno == 0 && address != 0 {
			c.Store(address, list[:ours.size])
		}
		c.Store(c.Args[3], binary.NativeEndian.AppendUint32(nil, ours.size))
		c.Refuse(errno)
	default:
		h.NoteObstacle(spec.ObstacleOtherAnswer, name, "")
	}
}

func askHostNetwork(request uint32, argument unsafe.Pointer) (errno syscall.Errno) {
	env.Unconfined(func() {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		errno = env.ErrnoOf(err)
		if err == nil {
			defer unix.Close(fd)
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), uintptr(request), uintptr(argument))
		}
	})
	return errno
}
