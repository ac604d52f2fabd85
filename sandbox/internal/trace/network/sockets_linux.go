package network

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/files"
	"github.com/gate/gate/sandbox/internal/trace/inject"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file handles sockets, which can disturb a host without writing a file.

// Sockets decides where each address that a command names leads: to a stub, to the host, or nowhere.
type Sockets struct {
	*env.Env
	network  *stub.Network // nil unless the spec needs one
	inputs   *inputs.Finder
	injector *inject.Injector
	copies   *files.Copies
	writes   *files.Writes

	connecting tracee.PerTask[string] // the socket that each task last sent to the network
	abstract   map[string]bool        // the names of abstract sockets that the command has bound
	listening  map[uint16]bool        // the ports that it is known to have bound
}

// NewSockets accepts nil for the network. A Unix socket is also a file, which is why it needs copies and writes.
func NewSockets(
	e *env.Env, network *stub.Network, finder *inputs.Finder, injector *inject.Injector,
	copies *files.Copies, writes *files.Writes,
) *Sockets {
	return &Sockets{
		Env: e, network: network, inputs: finder, injector: injector, copies: copies, writes: writes,
		connecting: tracee.NewPerTask[string](e.Tasks), abstract: map[string]bool{}, listening: map[uint16]bool{},
	}
}

// OnSocket handles connect, bind, sendto and sendmsg.
func (h *Sockets) OnSocket(c *tracee.Call) {
	pointer, size := c.Args[2], c.Args[3]
	switch c.Action {
	case syscalls.SendTo:
		pointer, size = c.Args[5], c.Args[6]
	case syscalls.SendMessage:
		header := c.Memory(pointer, 12)
		if len(header) < 12 {
			return
		}
		pointer, size = binary.NativeEndian.Uint64(header), uint64(binary.NativeEndian.Uint32(header[8:]))
	}
	size = min(uint64(uint32(size)), unix.SizeofSockaddrUnix)
	if pointer == 0 || size < 3 {
		return
	}
	raw := c.Memory(pointer, int(size))
	if len(raw) < 3 {
		h.OnUnreadable(c)
		return
	}
	address, inIPv6, isInternet := parseInternetAddress(raw)
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_UNIX && raw[2] == 0:
		name := string(bytes.TrimRight(raw[3:], "\x00"))
		if !h.routeSocket(c, stub.Destination{Path: "@" + name}, false) {
			h.onAbstractSocket(c, name)
		}
	case family == unix.AF_UNIX:
		path, _, _ := bytes.Cut(raw[2:], []byte{0})
		h.onPathSocket(c, string(path))
	case isInternet:
		if !h.routeSocket(c, stub.Destination{IP: address}, inIPv6) {
			h.onInternet(c, address)
		}
	}
}

func (h *Sockets) noteConnect(kind spec.EndpointKind, name string, blocked bool) {
	h.Seen.Connects.Add(spec.Connect{Endpoint: spec.Endpoint{Kind: kind, Name: name}, Blocked: blocked})
}

func (h *Sockets) networkOpen() bool { return h.Spec.HostNetwork || !h.Guards() }

func (h *Sockets) onInternet(c *tracee.Call, address netip.AddrPort) {
	name := address.String()
	if h.network != nil {
		name = h.network.Name(address)
	}
	// Port 0 reaches no service. Binding it asks for any free port, and glibc connects to it to sort addresses. Sending
	// to it is a ping.
	switch {
	case address.Port() == 0 && (c.Action == syscalls.Bind || c.Action == syscalls.Connect):
	case c.Action == syscalls.Bind:
		if h.Level == spec.Landlock && !h.networkOpen() {
			c.Refuse(unix.EACCES)
			h.noteConnect(spec.EndpointListener, address.String(), true)
		} else {
			h.notePortInUse(address)
			h.WatchPrivilege(c, "binding "+address.String(), "")
		}
	case h.networkOpen():
		h.noteConnect(spec.EndpointInternet, name, false)
	case h.Level == spec.Landlock:
		c.Refuse(unix.ENETUNREACH)
		h.noteConnect(spec.EndpointInternet, name, true)
	case !h.ownPort(address):
		if asksAgent(c) {
			c.Refuse(unix.ENETUNREACH) // On loopback it would be lost, and the client would wait out all its retries.
		}
		h.noteConnect(spec.EndpointInternet, name, true)
	}
}

// ownPort reports whether the command itself has a socket at an address. In
// its own network namespace, any socket is its own.
func (h *Sockets) ownPort(address netip.AddrPort) bool {
	if !address.Addr().IsLoopback() && !address.Addr().IsUnspecified() {
		return false
	}
	port := address.Port()
	h.listening[port] = h.listening[port] || portIsUsed(h.At.Proc+"/thread-self/net", port)
	return h.listening[port]
}

// portIsUsed looks for a local port in a folder of socket tables.
func portIsUsed(tables string, port uint16) bool {
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		sockets, _ := os.ReadFile(tables + "/" + table)
		for line := range strings.Lines(string(sockets)) {
			if fields := strings.Fields(line); len(fields) > 1 && strings.HasSuffix(fields[1], suffix) {
				return true
			}
		}
	}
	return false
}

func (h *Sockets) onAbstractSocket(c *tracee.Call, address string) {
	noteOwn := func() {
		if len(h.abstract) < effects.MaxListed {
			h.abstract[address] = true
		}
	}
	switch {
	case c.Action == syscalls.Bind && h.Spec.Record:
		// The name may be a lock, and those of a recording are real. If it is taken, the socket there is production's.
		c.AtExit = func(c *tracee.Call) {
			if c.Errno() == 0 {
				noteOwn()
			}
		}
	case c.Action == syscalls.Bind, h.abstract[address]:
		noteOwn()
		if h.Guards() && !h.HasOwnNetwork() && !h.Spec.Record {
			// The name may be the lock that keeps production's copy single, so the command gets one of its own.
			h.setSocketName(c, fmt.Sprintf("\x00gate-%x", sha256.Sum256([]byte(h.Seen.Unique+address))))
		}
	case h.networkOpen():
		h.noteConnect(spec.EndpointAbstract, address, false)
	default:
		c.Refuse(unix.ECONNREFUSED)
		h.noteConnect(spec.EndpointAbstract, address, true)
	}
}

func (h *Sockets) onPathSocket(c *tracee.Call, name string) {
	path, ok := c.Absolute(unix.AT_FDCWD, name)
	if !ok {
		h.OnUnreadable(c)
		return
	}
	if h.network != nil {
		known := h.Space.Outside(h.Space.Inside(h.Logical(c.Resolve(path, true))))
		if h.routeSocket(c, stub.Destination{Path: known}, false) {
			return
		}
	}
	if h.Shadow == nil {
		path = c.Resolve(path, c.Action != syscalls.Bind)
	} else {
		var address string
		path, address, ok = h.copies.RedirectSocket(c, path)
		if !ok || address != "" && !h.setSocketName(c, address) {
			return
		}
	}
	if c.Action == syscalls.Bind {
		h.writes.OnBind(c, path)
		return
	}
	if !h.isRoutineSocket(path) && !hostfs.Within(path, h.At.Scratch) && h.Seen.Touched(path) == nil {
		h.noteConnect(spec.EndpointUnix, h.Space.Outside(path), h.Guards())
	}
	// An overlay gives a socket an inode of its own; a read-only mount does not.
	if h.Guards() && !h.Space.Isolated(path) && unix.Access(path, unix.F_OK) == nil {
		c.Refuse(unix.ECONNREFUSED)
	}
}

// OnListen keeps a socket that was bound to port 0, or to nothing, from serving on the host's network.
func (h *Sockets) OnListen(c *tracee.Call) {
	if h.Level != spec.Landlock || h.networkOpen() {
		return
	}
	protocol := make([]byte, 32)
	unix.Getxattr(c.Descriptor(), "system.sockprotoname", protocol)
	if !bytes.HasPrefix(protocol, []byte("UNIX")) {
		c.Refuse(unix.EACCES)
		h.noteConnect(spec.EndpointListener, "0.0.0.0:0", true)
	}
}

// notePortInUse is called for a bind in the command's own network, where a port is free although the host's may not be.
func (h *Sockets) notePortInUse(address netip.AddrPort) {
	if h.HasOwnNetwork() && portIsUsed(filepath.Join(h.At.HostProc, h.Layout.Parent, "net"), address.Port()) {
		h.NoteDoubt(fmt.Sprintf("a bind to port %d, which is in use,", address.Port()), "")
	}
}
