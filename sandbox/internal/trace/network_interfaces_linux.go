package trace

import (
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file shows the host's network interfaces to a command that has a network namespace of its own.

// interfaceHandler handles the calls that ask about network interfaces, and the sockets that could.
type interfaceHandler struct {
	*environment
	stopNetlink func() // nil unless netlink sockets are being made in the host's network
}

// newInterfaceHandler accepts nil for the function, which ends the service of openHostNetlink.
func newInterfaceHandler(e *environment, stopNetlink func()) *interfaceHandler {
	return &interfaceHandler{environment: e, stopNetlink: stopNetlink}
}

// openHostNetlink answers a call of socket with a netlink socket of the calling thread's network, which is the host's.
func openHostNetlink(listener int, n notice) noticeAnswer {
	kind := int(int32(n.args[1]))
	fd, err := unix.Socket(unix.AF_NETLINK, kind|unix.SOCK_CLOEXEC, int(int32(n.args[2])))
	if err != nil {
		return noticeAnswer{errno: -int32(errnoOf(err))}
	}
	defer unix.Close(fd)
	return n.sendDescriptor(listener, fd, uint32(kind&unix.SOCK_CLOEXEC))
}

// readableNetlink lists the protocols that describe interfaces, routes and sockets. A change through one needs
// CAP_NET_ADMIN in the sender, which the command never has.
var readableNetlink = []uint32{unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG}

// onOwnListener gives up the one seccomp listener that a process can have, since the command wants its own, as a gate
// inside a gate does.
func (h *interfaceHandler) onOwnListener() {
	if stop := h.stopNetlink; stop != nil {
		stop()
		h.stopNetlink = nil
		h.hinder(model.ObstacleOtherAnswer, "netlink, once the script had a seccomp listener,", "")
	}
}

// noteNetworkUse records a call after which the network namespace may no longer be as new. A Unix socket that is never
// bound leaves nothing there.
func (h *interfaceHandler) noteNetworkUse(c *call) {
	if c.action == actSocket && uint32(c.args[1]) != unix.AF_UNIX || c.action == actBind {
		h.seen.usedNetwork = true
	}
}

// onNewSocket notes the sockets that would tell of the wrong network, or that need a privilege.
func (h *interfaceHandler) onNewSocket(c *call) {
	family, protocol := uint32(c.args[1]), uint32(c.args[3])
	// The C library, PAM and udev open these three as a matter of course, and learn nothing of the network from them.
	routine := []uint32{unix.NETLINK_AUDIT, unix.NETLINK_SELINUX, unix.NETLINK_KOBJECT_UEVENT}
	switch {
	case !h.guards() || family == unix.AF_UNIX || h.spec.Record:
	case family != unix.AF_NETLINK:
		// A new network namespace allows no ping sockets, and ping has lost the capability that its file gives it.
		if h.ownNetwork() && c.args[2]&0xf == unix.SOCK_DGRAM || h.tasks.runsOther(c.tid) {
			c.atExit = func(c *call) {
				if c.Errno() == unix.EPERM || c.Errno() == unix.EACCES {
					h.hinder(model.ObstaclePrivilege, "a raw socket", "")
				}
			}
			return
		}
		h.watchPrivilege(c, "a raw socket", "")
	case slices.Contains(routine, protocol):
	case h.ownNetwork(), protocol == unix.NETLINK_NETFILTER && h.isRoot(c):
		h.hinder(model.ObstacleOtherAnswer, fmt.Sprintf("netlink protocol %d", protocol), "")
	}
}

// interfaceQueries are the ioctls that fill in an ifreq, and follow no pointer in it.
var interfaceQueries = []uint32{
	unix.SIOCGIFNAME, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR, unix.SIOCGIFBRDADDR, unix.SIOCGIFNETMASK,
	unix.SIOCGIFMETRIC, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFINDEX, unix.SIOCGIFTXQLEN, unix.SIOCGIFMAP,
}

// onInterfaceIoctl answers a question about an interface from the host's network.
func (h *interfaceHandler) onInterfaceIoctl(c *call, request uint32) {
	const ifreqBytes, ifconfBytes, maxListBytes = 40, 16, 1 << 20
	name := fmt.Sprintf("ioctl %#x", request)
	if h.tasks.runsOther(c.tid) && c.programName != "" {
		name += " from " + c.programName
	}
	switch {
	case !h.ownNetwork():
		h.watchPrivilege(c, name, "")
	case slices.Contains(interfaceQueries, request):
		if ifreq := c.memory(c.args[3], ifreqBytes); len(ifreq) == ifreqBytes {
			errno := askHostNetwork(request, unsafe.Pointer(&ifreq[0]))
			c.store(c.args[3], ifreq)
			c.refuse(errno)
		}
	case request == unix.SIOCGIFCONF:
		theirs := c.memory(c.args[3], ifconfBytes)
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
			c.store(address, list[:ours.size])
		}
		c.store(c.args[3], binary.NativeEndian.AppendUint32(nil, ours.size))
		c.refuse(errno)
	default:
		h.hinder(model.ObstacleOtherAnswer, name, "")
	}
}

func askHostNetwork(request uint32, argument unsafe.Pointer) (errno syscall.Errno) {
	unconfined(func() {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		errno = errnoOf(err)
		if err == nil {
			defer unix.Close(fd)
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), uintptr(request), uintptr(argument))
		}
	})
	return errno
}
