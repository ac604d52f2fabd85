package network

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

// This file sends a command's connections to the sandbox's own server, and keeps that from showing.

// routeSocket reports whether it has dealt with a call that names an address. An address of IPv4 may
// come in the form of IPv6, and inIPv6 says whether it did.
func (h *Sockets) routeSocket(c *tracee.Call, to stub.Destination, inIPv6 bool) bool {
	if h.network == nil || c.Action == syscalls.Bind || to.Path == "" && to.IP.Port() == 0 {
		return false
	}
	to.Network = socketKind(c)
	if to.Network == "" {
		return false
	}
	route, index := h.network.RouteOf(to)
	switch {
	case h.Spec.Record && h.isOwnSocket(to.Path):
		return false
	case h.Spec.Record && h.Tasks.IsBeneathSource(c.TID):
		// What a data source does is real, and is not recorded.
		if to.Path != "" && to.Path[0] != '@' {
			h.setSocketName(c, h.network.HostRoot+to.Path)
		}
		return true
	case h.Spec.Record:
	case route == stub.Real && to.Path != "":
		return h.connectToHostSocket(c, to, index)
	case route != stub.Unlisted:
	case h.isAddressSorting(c, to):
		c.Refuse(unix.ENETUNREACH)
		return true
	case !h.Spec.Explore, to.Path == "" && h.Level != spec.Landlock && h.ownPort(to.IP), h.isOwnSocket(to.Path):
		return false
	}
	if !h.NeedBuffer(c) {
		return true
	}
	if route == stub.Stubbed && c.Action == syscalls.Connect {
		h.injector.ReachPoint(c, spec.BeforeInput)
	}
	// A client may repeat connect on one socket, to ask whether it is through.
	socket, _ := os.Readlink(c.Descriptor())
	connects := c.Action == syscalls.Connect && *h.connecting.Of(c.TID) != socket
	var local stub.Destination
	var err error
	var as *spec.Account
	if route == stub.Real && to.Path != "" {
		as = otherAccount(c)
	}
	env.Unconfined(func() { local, err = h.network.Open(to, connects, as) })
	switch errno, isErrno := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, stub.ErrNoListener):
		c.Refuse(unix.ENETUNREACH)
		h.NoteObstacle(spec.ObstacleOtherAnswer, "a connection to one more address", "")
	case isErrno:
		c.Refuse(errno)
		if errno == unix.ENOENT && h.Spec.Record {
			h.inputs.Keep(to.Path, spec.Input{Kind: spec.InputAbsent})
		} else if route == stub.Stubbed && to.Path == "" {
			h.Seen.NoteReached(h.network.Name(otherLoopback(to.IP)))
		}
	case err != nil:
		c.Refuse(unix.EHOSTUNREACH)
	case local.Path != "":
		h.setSocketAddress(c, unixAddress(local.Path))
	default:
		*h.connecting.Of(c.TID) = socket
		h.setSocketAddress(c, internetAddress(local.IP, inIPv6))
		h.Seen.NoteReached(h.network.Name(otherLoopback(to.IP)))
	}
	return true
}

// otherAccount returns the one that a task acts as, or nil if that is the tracer's.
func otherAccount(c *tracee.Call) *spec.Account {
	status, _ := os.ReadFile(fmt.Sprintf("%s/%d/status", c.Proc, c.TID))
	ids := map[string][]uint32{}
	for line := range strings.Lines(string(status)) {
		name, rest, _ := strings.Cut(line, ":")
		for field := range strings.FieldsSeq(rest) {
			id, _ := strconv.ParseUint(field, 10, 32)
			ids[name] = append(ids[name], uint32(id))
		}
	}
	const effective = 1
	if len(ids["Uid"]) <= effective || len(ids["Gid"]) <= effective || int(ids["Uid"][effective]) == os.Geteuid() {
		return nil
	}
	return &spec.Account{UID: ids["Uid"][effective], GID: ids["Gid"][effective], Groups: ids["Groups"]}
}

// asksAgent reports whether a call sends a request of SNMP.
func asksAgent(c *tracee.Call) bool {
	pointer, size := c.Args[2], c.Args[3]
	if c.Action == syscalls.SendMessage {
		// The third field of a msghdr points to the address and the size of its first part.
		const word = tracee.PointerSize
		header := append(c.Memory(pointer+2*word, word), make([]byte, word)...)
		part := append(c.Memory(binary.NativeEndian.Uint64(header), 2*word), make([]byte, 2*word)...)
		pointer, size = binary.NativeEndian.Uint64(part), binary.NativeEndian.Uint64(part[word:])
	}
	return c.Action != syscalls.Connect && size <= protocol.MaxPacketBytes && snmp.IsRequest(c.Memory(pointer, int(size)))
}

// otherLoopback returns the loopback address of the other family. A client that is given localhost tries both, so it is
// no fault if a plan names only one.
func otherLoopback(to netip.AddrPort) netip.AddrPort {
	switch {
	case !to.Addr().IsLoopback():
		return to
	case to.Addr().Is4():
		return netip.AddrPortFrom(netip.IPv6Loopback(), to.Port())
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), to.Port())
}

// isAddressSorting recognises the connect on a UDP socket with which getaddrinfo sorts the addresses of a TCP service.
func (h *Sockets) isAddressSorting(c *tracee.Call, to stub.Destination) bool {
	if to.Network != "udp" || c.Action != syscalls.Connect {
		return false
	}
	return slices.ContainsFunc([]netip.AddrPort{to.IP, otherLoopback(to.IP)}, func(ip netip.AddrPort) bool {
		route, _ := h.network.RouteOf(stub.Destination{Network: "tcp", IP: ip})
		return route != stub.Unlisted
	})
}

// isOwnSocket reports whether a Unix socket is the command's own, or one that the C library tries as a matter of
// course.
func (h *Sockets) isOwnSocket(path string) bool {
	if name, abstract := strings.CutPrefix(path, "@"); abstract {
		return h.abstract[name]
	}
	return path != "" && (h.isRoutineSocket(path) || hostfs.Within(path, h.At.Scratch) ||
		h.Seen.Touched(h.Space.Inside(path)) != nil)
}

// isRoutineSocket recognises those that the C library tries at every look-up of a user or a host, and works without.
func (h *Sockets) isRoutineSocket(path string) bool {
	return strings.Contains(path, "/nscd/") || hostfs.Within(path, "/run/systemd/userdb") ||
		h.network != nil && (hostfs.Within(path, "/run/systemd/resolve") || hostfs.Within(path, "/run/avahi-daemon"))
}

func (h *Sockets) connectToHostSocket(c *tracee.Call, to stub.Destination, index int) bool {
	kind, name := spec.EndpointUnix, to.Path
	if abstract, isAbstract := strings.CutPrefix(name, "@"); isAbstract {
		kind, name = spec.EndpointAbstract, abstract
	}
	if h.Level.UsesCopy() || h.setSocketName(c, rootfs.HostSocket(index)) {
		c.AtExit = func(c *tracee.Call) {
			failed := c.Errno() != 0 && c.Errno() != unix.EAGAIN && c.Errno() != unix.EISCONN
			h.Seen.Connects.Add(spec.Connect{Endpoint: spec.Endpoint{Kind: kind, Name: name}, Failed: failed})
		}
	}
	return true
}

// socketKind returns the network of a call's socket, as package net names it, or "" for any other kind.
func socketKind(c *tracee.Call) string {
	protocol := make([]byte, 32)
	unix.Getxattr(c.Descriptor(), "system.sockprotoname", protocol)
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
		unix.Stat(c.Descriptor(), &stat)
		table, _ := os.ReadFile(c.Proc + "/thread-self/net/unix")
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 6 && fields[6] == fmt.Sprint(stat.Ino) &&
				fields[4] == "0001" {
				return "unix"
			}
		}
		return "unixgram"
	}
	return ""
}

// OnPeer has a call report the address that the command asked for, since some clients drop a reply from any other.
func (h *Sockets) OnPeer(c *tracee.Call) {
	pointer := c.Args[c.Status]
	if c.Action == syscalls.ReceiveMessage {
		header := c.Memory(c.Args[2], tracee.PointerSize)
		if len(header) < tracee.PointerSize {
			return
		}
		pointer = binary.NativeEndian.Uint64(header)
	}
	if h.network == nil || pointer == 0 {
		return
	}
	c.AtExit = func(c *tracee.Call) {
		local, inIPv6, ok := parseInternetAddress(c.Memory(pointer, unix.SizeofSockaddrInet6))
		if !ok || c.Errno() != 0 {
			return
		}
		if to, found := h.network.Origin(local); found {
			// The bytes that follow the address itself stay as they are, as the buffer may end there.
			raw := internetAddress(to, inIPv6)
			c.Store(pointer, raw[:map[bool]int{false: 8, true: 24}[inIPv6]])
		}
	}
}
