package network

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads and writes a struct sockaddr.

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

// setSocketName has a call use another address of a Unix socket. It reports whether the call goes on.
func (h *Sockets) setSocketName(c *tracee.Call, name string) bool {
	address := unixAddress(name)
	if len(address) >= unix.SizeofSockaddrUnix {
		c.Settle(unix.ECONNREFUSED)
		h.NoteObstacle(spec.ObstacleOtherAnswer, "the use of a socket of its own", "")
		return false
	}
	return h.setSocketAddress(c, address)
}

// setSocketAddress has a call use another address, of any family. It reports whether the call goes on.
func (h *Sockets) setSocketAddress(c *tracee.Call, address []byte) bool {
	if !h.NeedBuffer(c) {
		return false
	}
	c.Store(c.Buffer, address)
	switch c.Action {
	case syscalls.SendMessage:
		// The header is changed in place, since sendmmsg writes its result there. Only its first message is sent.
		header, old := c.Args[2], c.Memory(c.Args[2], tracee.PointerSize+4)
		if !c.Store(header, binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint64(nil, c.Buffer),
			uint32(len(address)))) {
			c.Settle(unix.ECONNREFUSED)
			h.NoteObstacle(spec.ObstacleOtherAnswer, "sendmsg", "")
			return false
		}
		c.Later(func(c *tracee.Call) { c.Store(header, old) })
		if c.Number() == unix.SYS_SENDMMSG {
			c.SetArgument(3, min(c.Args[3], 1))
		}
	case syscalls.SendTo:
		c.SetArgument(5, c.Buffer)
		c.SetArgument(6, uint64(len(address)))
	default:
		c.SetArgument(2, c.Buffer)
		c.SetArgument(3, uint64(len(address)))
	}
	return true
}
