package trace

import (
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file shows the host's network interfaces to a command that has a network namespace of its own.

// readableNetlink lists the protocols that describe interfaces, routes and sockets. A change through one needs
// CAP_NET_ADMIN in the sender, which the command never has.
var readableNetlink = []uint32{unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG}

// addDescriptor is the kernel's seccomp_notif_addfd.
type addDescriptor struct {
	id                               uint64
	flags, source, target, openFlags uint32
}

// ServeHostNetlink has those sockets made in the host's network, for this thread and all that it starts. If it cannot,
// the tracer sees each such call, and records an obstacle. The result, if it is not nil, ends the service.
func ServeHostNetlink() (stop func()) {
	allow := give(unix.SECCOMP_RET_ALLOW)
	return listen(filter(allow, func(call callShape) program {
		if call.action != actSocket {
			return nil
		}
		return slices.Concat(loadArgument(1), when(bpf.JumpNotEqual, unix.AF_NETLINK, allow),
			onAnyOf(3, readableNetlink, give(unix.SECCOMP_RET_USER_NOTIF)), allow)
	}), func(listener int, n notice) noticeAnswer {
		kind := int(int32(n.args[1]))
		fd, err := unix.Socket(unix.AF_NETLINK, kind|unix.SOCK_CLOEXEC, int(int32(n.args[2])))
		if err != nil {
			return noticeAnswer{errno: -int32(errnoOf(err))}
		}
		defer unix.Close(fd)
		add := addDescriptor{id: n.id, source: uint32(fd), openFlags: uint32(kind & unix.SOCK_CLOEXEC)}
		theirs, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD,
			uintptr(unsafe.Pointer(&add)))
		if errno != 0 {
			return noticeAnswer{errno: -int32(errno)}
		}
		return noticeAnswer{result: int64(theirs)}
	})
}

// onOwnListener gives up the one seccomp listener that a process can have, since the command wants its own, as a gate
// inside a gate does.
func (t *tracer) onOwnListener() {
	if stop := t.command.StopNetlink; stop != nil {
		stop()
		t.command.StopNetlink = nil
		t.hinder(model.ObstacleOtherAnswer, "netlink, once the script had a seccomp listener,", "")
	}
}

func (t *tracer) ownNetwork() bool { return !t.level.UsesCopy() && !t.spec.HostNetwork }

// noteNetworkUse records a call after which the network namespace may no longer be as new. A Unix socket that is never
// bound leaves nothing there.
func (t *tracer) noteNetworkUse(c *call) {
	if c.action == actSocket && uint32(c.args[1]) != unix.AF_UNIX || c.action == actBind {
		t.seen.usedNetwork = true
	}
}

// onNewSocket notes the sockets that would tell of the wrong network, or that need a privilege.
func (t *tracer) onNewSocket(c *call) {
	family, protocol := uint32(c.args[1]), uint32(c.args[3])
	// The C library, PAM and udev open these three as a matter of course, and learn nothing of the network from them.
	routine := []uint32{unix.NETLINK_AUDIT, unix.NETLINK_SELINUX, unix.NETLINK_KOBJECT_UEVENT}
	switch {
	case !t.guards() || family == unix.AF_UNIX || t.spec.Record:
	case family != unix.AF_NETLINK:
		// A new network namespace allows no ping sockets, and ping has lost the capability that its file gives it.
		if t.ownNetwork() && c.args[2]&0xf == unix.SOCK_DGRAM || t.others[c.tid] {
			c.atExit = func(c *call) {
				if c.errno() == unix.EPERM || c.errno() == unix.EACCES {
					t.hinder(model.ObstaclePrivilege, "a raw socket", "")
				}
			}
			return
		}
		t.watchPrivilege(c, "a raw socket", "")
	case slices.Contains(routine, protocol):
	case t.ownNetwork(), protocol == unix.NETLINK_NETFILTER && t.isRoot(c):
		t.hinder(model.ObstacleOtherAnswer, fmt.Sprintf("netlink protocol %d", protocol), "")
	}
}

// interfaceQueries are the ioctls that fill in an ifreq, and follow no pointer in it.
var interfaceQueries = []uint32{
	unix.SIOCGIFNAME, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR, unix.SIOCGIFBRDADDR, unix.SIOCGIFNETMASK,
	unix.SIOCGIFMETRIC, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFINDEX, unix.SIOCGIFTXQLEN, unix.SIOCGIFMAP,
}

// onInterfaceIoctl answers a question about an interface from the host's network.
func (t *tracer) onInterfaceIoctl(c *call, request uint32) {
	const ifreqBytes, ifconfBytes, maxListBytes = 40, 16, 1 << 20
	name := fmt.Sprintf("ioctl %#x", request)
	if t.others[c.tid] && c.programName != "" {
		name += " from " + c.programName
	}
	switch {
	case !t.ownNetwork():
		t.watchPrivilege(c, name, "")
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
		t.hinder(model.ObstacleOtherAnswer, name, "")
	}
}

func askHostNetwork(request uint32, argument unsafe.Pointer) (errno syscall.Errno) {
	unconfined(func() {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		if errno = errnoOf(err); err == nil {
			defer unix.Close(fd)
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), uintptr(request), uintptr(argument))
		}
	})
	return errno
}
