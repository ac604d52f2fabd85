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

// routeSocket reports whether it has dealt with a call that names an address.
func (t *tracer) routeSocket(c *call, to stub.Destination) bool {
	if t.network == nil || c.action == actBind || to.Path == "" && to.IP.Port() == 0 {
		return false
	}
	if to.Network = t.socketKind(c); to.Network == "" {
		return false
	}
	route, index := t.network.RouteOf(to)
	switch {
	case t.spec.Record && t.isOwnSocket(to.Path):
		return false
	case t.spec.Record && t.lineage[c.tid]&beneathSource != 0:
		// What a data source does is real, and is not recorded.
		if to.Path != "" && to.Path[0] != '@' {
			t.setSocketName(c, t.network.HostRoot+to.Path)
		}
		return true
	case t.spec.Record:
	case route == stub.Real && to.Path != "":
		return t.connectToHostSocket(c, to, index)
	case route != stub.Unlisted:
	case t.isRehearsal(c, to):
		c.refuse(unix.ENETUNREACH)
		return true
	case !t.spec.Explore, to.Path == "" && t.level != model.Landlock && t.ownPort(to.IP), t.isOwnSocket(to.Path):
		return false
	}
	if !t.needBuffer(c) {
		return true
	}
	if route == stub.Stubbed && c.action == actConnect {
		t.passMoment(c, model.MomentInput)
	}
	// A client may repeat connect on one socket, to ask whether it is through.
	socket, _ := os.Readlink(t.descriptor(c))
	connects := c.action == actConnect && t.connecting[c.tid] != socket
	var local stub.Destination
	var err error
	unconfined(func() { local, err = t.network.Open(to, connects) })
	switch errno, isErrno := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, stub.ErrNoListener):
		c.refuse(unix.ENETUNREACH)
		t.hinder(model.ObstacleOtherAnswer, "a connection to one more address", "")
	case isErrno:
		if c.refuse(errno); errno == unix.ENOENT && t.spec.Record {
			t.noteInputKind(to.Path, model.Input{Kind: model.InputAbsent})
		} else if route == stub.Stubbed && to.Path == "" {
			t.seen.noteReached(t.network.Name(twinOf(to.IP)))
		}
	case err != nil:
		c.refuse(unix.EHOSTUNREACH)
	case local.Path != "":
		t.setSocketAddress(c, unixAddress(local.Path))
	default:
		t.connecting[c.tid] = socket
		t.setSocketAddress(c, internetAddress(local.IP, c.inIPv6))
		t.seen.noteReached(t.network.Name(twinOf(to.IP)))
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
func (t *tracer) isRehearsal(c *call, to stub.Destination) bool {
	if to.Network != "udp" || c.action != actConnect {
		return false
	}
	return slices.ContainsFunc([]netip.AddrPort{to.IP, twinOf(to.IP)}, func(ip netip.AddrPort) bool {
		route, _ := t.network.RouteOf(stub.Destination{Network: "tcp", IP: ip})
		return route != stub.Unlisted
	})
}

// isOwnSocket reports whether a Unix socket is the command's own, or one that the C library tries as a matter of course.
func (t *tracer) isOwnSocket(path string) bool {
	if name, abstract := strings.CutPrefix(path, "@"); abstract {
		return t.abstract[name]
	}
	return path != "" && (t.isRoutineSocket(path) || hostfs.Within(path, t.at.Scratch) ||
		t.seen.touched(t.space.Inside(path)) != nil)
}

// isRoutineSocket recognises those that the C library tries at every look-up of a user or a host, and works without.
func (t *tracer) isRoutineSocket(path string) bool {
	return strings.Contains(path, "/nscd/") || hostfs.Within(path, "/run/systemd/userdb") ||
		t.network != nil && (hostfs.Within(path, "/run/systemd/resolve") || hostfs.Within(path, "/run/avahi-daemon"))
}

func (t *tracer) connectToHostSocket(c *call, to stub.Destination, index int) bool {
	kind, name := model.EndpointUnix, to.Path
	if abstract, isAbstract := strings.CutPrefix(name, "@"); isAbstract {
		kind, name = model.EndpointAbstract, abstract
	}
	if t.level.UsesCopy() || t.setSocketName(c, rootfs.HostSocket(index)) {
		c.atExit = func(c *call) {
			failed := c.errno() != 0 && c.errno() != unix.EAGAIN && c.errno() != unix.EISCONN
			t.seen.connects.add(model.Connect{Endpoint: model.Endpoint{Kind: kind, Name: name}, Failed: failed})
		}
	}
	return true
}

func (t *tracer) descriptor(c *call) string {
	return fmt.Sprintf("%s/%d/fd/%d", t.at.Proc, c.tid, int32(c.args[1]))
}

// socketKind returns the network of a call's socket, as package net names it, or "" for any other kind.
func (t *tracer) socketKind(c *call) string {
	protocol := make([]byte, 32)
	unix.Getxattr(t.descriptor(c), "system.sockprotoname", protocol)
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
		unix.Stat(t.descriptor(c), &stat)
		table, _ := os.ReadFile(t.at.Proc + "/thread-self/net/unix")
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 6 && fields[6] == fmt.Sprint(stat.Ino) && fields[4] == "0001" {
				return "unix"
			}
		}
		return "unixgram"
	}
	return ""
}

func unixAddress(name string) []byte {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), name...)
}

func internetAddress(at netip.AddrPort, inIPv6 bool) []byte {
	if !inIPv6 {
		raw := binary.BigEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, unix.AF_INET), at.Port())
		return slices.Concat(raw, at.Addr().AsSlice(), make([]byte, 8))
	}
	raw := binary.BigEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, unix.AF_INET6), at.Port())
	ip := at.Addr().As16()
	return slices.Concat(raw, make([]byte, 4), ip[:], make([]byte, 4))
}

func parseInternetAddress(raw []byte) (at netip.AddrPort, inIPv6, ok bool) {
	switch {
	case len(raw) >= 8 && binary.NativeEndian.Uint16(raw) == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:8])), binary.BigEndian.Uint16(raw[2:])), false, true
	case len(raw) >= 24 && binary.NativeEndian.Uint16(raw) == unix.AF_INET6:
		ip := netip.AddrFrom16([16]byte(raw[8:24])).Unmap()
		return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:])), true, true
	}
	return at, false, false
}

// onPeer has a call report the address that the command asked for, since some clients drop a reply from any other.
func (t *tracer) onPeer(c *call) {
	pointer := c.args[c.status]
	if c.action == actReceiveMessage {
		header := c.memory(c.args[2], pointerSize)
		if len(header) < pointerSize {
			return
		}
		pointer = binary.NativeEndian.Uint64(header)
	}
	if t.network == nil || pointer == 0 {
		return
	}
	c.atExit = func(c *call) {
		local, inIPv6, ok := parseInternetAddress(c.memory(pointer, unix.SizeofSockaddrInet6))
		if !ok || c.errno() != 0 {
			return
		}
		if to, found := t.network.Origin(local); found {
			// The bytes that follow the address itself stay as they are, as the buffer may end there.
			raw := internetAddress(to, inIPv6)
			c.store(pointer, raw[:map[bool]int{false: 8, true: 24}[inIPv6]])
		}
	}
}
