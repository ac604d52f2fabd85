package trace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file sends a command's connections to the sandbox's own server, and keeps that from showing.

// routeSocket reports whether it has dealt with a call that names an address. An address of IPv4 may
// come in the form of IPv6, and inIPv6 says whether it did.
func (h *socketHandler) routeSocket(c *call, to stub.Destination, inIPv6 bool) bool {
	if h.network == nil || c.action == actBind || to.Path == "" && to.IP.Port() == 0 {
		return false
	}
	to.Network = socketKind(c)
	if to.Network == "" {
		return false
	}
	route, index := h.network.RouteOf(to)
	switch {
	case h.spec.Record && h.isOwnSocket(to.Path):
		return false
	case h.spec.Record && h.tasks.isBeneathSource(c.tid):
		// What a data source does is real, and is not recorded.
		if to.Path != "" && to.Path[0] != '@' {
			h.setSocketName(c, h.network.HostRoot+to.Path)
		}
		return true
	case h.spec.Record:
	case route == stub.Real && to.Path != "":
		return h.connectToHostSocket(c, to, index)
	case route != stub.Unlisted:
	case h.isRehearsal(c, to):
		c.refuse(unix.ENETUNREACH)
		return true
	case !h.spec.Explore, to.Path == "" && h.level != model.Landlock && h.ownPort(to.IP), h.isOwnSocket(to.Path):
		return false
	}
	if !h.needBuffer(c) {
		return true
	}
	if route == stub.Stubbed && c.action == actConnect {
		h.injector.passMoment(c, model.MomentInput)
	}
	// A client may repeat connect on one socket, to ask whether it is through.
	socket, _ := os.Readlink(c.descriptor())
	connects := c.action == actConnect && *h.connecting.of(c.tid) != socket
	var local stub.Destination
	var err error
	unconfined(func() { local, err = h.network.Open(to, connects) })
	switch errno, isErrno := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, stub.ErrNoListener):
		c.refuse(unix.ENETUNREACH)
		h.hinder(model.ObstacleOtherAnswer, "a connection to one more address", "")
	case isErrno:
		c.refuse(errno)
		if errno == unix.ENOENT && h.spec.Record {
			h.inputs.noteInputKind(to.Path, model.Input{Kind: model.InputAbsent})
		} else if route == stub.Stubbed && to.Path == "" {
			h.seen.noteReached(h.network.Name(twinOf(to.IP)))
		}
	case err != nil:
		c.refuse(unix.EHOSTUNREACH)
	case local.Path != "":
		h.setSocketAddress(c, unixAddress(local.Path))
	default:
		*h.connecting.of(c.tid) = socket
		h.setSocketAddress(c, internetAddress(local.IP, inIPv6))
		h.seen.noteReached(h.network.Name(twinOf(to.IP)))
	}
	return true
}

// twinOf returns the loopback address of the other family. A client that is given localhost tries both, so it is no
// fault if a plan names only one.
func twinOf(to netip.AddrPort) netip.AddrPort {
	switch {
	case !to.Addr().IsLoopback():
		return to
	case to.Addr().Is4():
		return netip.AddrPortFrom(netip.IPv6Loopback(), to.Port())
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), to.Port())
}

// isRehearsal recognises the connect on a UDP socket with which getaddrinfo sorts the addresses of a TCP service.
func (h *socketHandler) isRehearsal(c *call, to stub.Destination) bool {
	if to.Network != "udp" || c.action != actConnect {
		return false
	}
	return slices.ContainsFunc([]netip.AddrPort{to.IP, twinOf(to.IP)}, func(ip netip.AddrPort) bool {
		route, _ := h.network.RouteOf(stub.Destination{Network: "tcp", IP: ip})
		return route != stub.Unlisted
	})
}

// isOwnSocket reports whether a Unix socket is the command's own, or one that the C library tries as a matter of course.
func (h *socketHandler) isOwnSocket(path string) bool {
	if name, abstract := strings.CutPrefix(path, "@"); abstract {
		return h.abstract[name]
	}
	return path != "" && (h.isRoutineSocket(path) || hostfs.Within(path, h.at.Scratch) ||
		h.seen.touched(h.space.Inside(path)) != nil)
}

// isRoutineSocket recognises those that the C library tries at every look-up of a user or a host, and works without.
func (h *socketHandler) isRoutineSocket(path string) bool {
	return strings.Contains(path, "/nscd/") || hostfs.Within(path, "/run/systemd/userdb") ||
		h.network != nil && (hostfs.Within(path, "/run/systemd/resolve") || hostfs.Within(path, "/run/avahi-daemon"))
}

func (h *socketHandler) connectToHostSocket(c *call, to stub.Destination, index int) bool {
	kind, name := model.EndpointUnix, to.Path
	if abstract, isAbstract := strings.CutPrefix(name, "@"); isAbstract {
		kind, name = model.EndpointAbstract, abstract
	}
	if h.level.UsesCopy() || h.setSocketName(c, rootfs.HostSocket(index)) {
		c.atExit = func(c *call) {
			failed := c.Errno() != 0 && c.Errno() != unix.EAGAIN && c.Errno() != unix.EISCONN
			h.seen.connects.add(model.Connect{Endpoint: model.Endpoint{Kind: kind, Name: name}, Failed: failed})
		}
	}
	return true
}

// socketKind returns the network of a call's socket, as package net names it, or "" for any other kind.
func socketKind(c *call) string {
	protocol := make([]byte, 32)
	unix.Getxattr(c.descriptor(), "system.sockprotoname", protocol)
	switch name := strings.TrimSuffix(unix.ByteSliceToString(protocol), "v6"); name {
	case "TCP", "MPTCP":
		return "tcp"
	case "UDP":
		return "udp"
	case "UNIX-STREAM":
		return "unix"
	case "UNIX":
		// Before Linux 5.15 streams have this name too. The table gives the type in its fifth field.
		var stat unix.Stat_t
		unix.Stat(c.descriptor(), &stat)
		table, _ := os.ReadFile(c.proc + "/thread-self/net/unix")
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 6 && fields[6] == fmt.Sprint(stat.Ino) && fields[4] == "0001" {
				return "unix"
			}
		}
		return "unixgram"
	}
	return ""
}

// onPeer has a call report the address that the command asked for, since some clients drop a reply from any other.
func (h *socketHandler) onPeer(c *call) {
	pointer := c.args[c.status]
	if c.action == actReceiveMessage {
		header := c.memory(c.args[2], pointerSize)
		if len(header) < pointerSize {
			return
		}
		pointer = binary.NativeEndian.Uint64(header)
	}
	if h.network == nil || pointer == 0 {
		return
	}
	c.atExit = func(c *call) {
		local, inIPv6, ok := parseInternetAddress(c.memory(pointer, unix.SizeofSockaddrInet6))
		if !ok || c.Errno() != 0 {
			return
		}
		if to, found := h.network.Origin(local); found {
			// The bytes that follow the address itself stay as they are, as the buffer may end there.
			raw := internetAddress(to, inIPv6)
			c.store(pointer, raw[:map[bool]int{false: 8, true: 24}[inIPv6]])
		}
	}
}
