package trace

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
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file handles sockets, which can disturb a host without writing a file.

// socketHandler decides where each address that a command names leads: to a stub, to the host, or nowhere.
type socketHandler struct {
	*environment
	network  *stub.Network // nil unless the spec needs one
	inputs   *inputFinder
	injector *injector
	copies   *copyHandler
	writes   *writeHandler

	connecting perTask[string] // the socket that each task last sent to the network
	abstract   map[string]bool // the names of abstract sockets that the command has bound
	listening  map[uint16]bool // the ports that it is known to have bound
}

// newSocketHandler accepts nil for the network. A Unix socket is also a file, which is why it needs copies and writes.
func newSocketHandler(
	e *environment, network *stub.Network, finder *inputFinder, injector *injector,
	copies *copyHandler, writes *writeHandler,
) *socketHandler {
	return &socketHandler{
		environment: e, network: network, inputs: finder, injector: injector, copies: copies, writes: writes,
		connecting: newPerTask[string](e.tasks), abstract: map[string]bool{}, listening: map[uint16]bool{},
	}
}

func (h *socketHandler) onSocket(c *call) {
	pointer, size := c.args[2], c.args[3]
	switch c.action {
	case actSendTo:
		pointer, size = c.args[5], c.args[6]
	case actSendMessage:
		header := c.memory(pointer, 12)
		if len(header) < 12 {
			return
		}
		pointer, size = binary.NativeEndian.Uint64(header), uint64(binary.NativeEndian.Uint32(header[8:]))
	}
	size = min(uint64(uint32(size)), unix.SizeofSockaddrUnix)
	if pointer == 0 || size < 3 {
		return
	}
	raw := c.memory(pointer, int(size))
	if len(raw) < 3 {
		h.unreadable(c)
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

func (h *socketHandler) connected(kind model.EndpointKind, name string, blocked bool) {
	h.seen.connects.add(model.Connect{Endpoint: model.Endpoint{Kind: kind, Name: name}, Blocked: blocked})
}

func (h *socketHandler) networkOpen() bool { return h.spec.HostNetwork || !h.guards() }

func (h *socketHandler) onInternet(c *call, address netip.AddrPort) {
	name := address.String()
	if h.network != nil {
		name = h.network.Name(address)
	}
	// Port 0 reaches no service. Binding it asks for any free port, and glibc connects to it to sort addresses. Sending
	// to it is a ping.
	switch {
	case address.Port() == 0 && (c.action == actBind || c.action == actConnect):
	case c.action == actBind:
		if h.level == model.Landlock && !h.networkOpen() {
			c.refuse(unix.EACCES)
			h.connected(model.EndpointListener, address.String(), true)
		} else {
			h.doubtPort(address)
			h.watchPrivilege(c, "binding "+address.String(), "")
		}
	case h.networkOpen():
		h.connected(model.EndpointInternet, name, false)
	case h.level == model.Landlock:
		c.refuse(unix.ENETUNREACH)
		h.connected(model.EndpointInternet, name, true)
	case !h.ownPort(address):
		h.connected(model.EndpointInternet, name, true)
	}
}

// ownPort reports whether the command itself has a socket at an address. In
// its own network namespace, any socket is its own.
func (h *socketHandler) ownPort(address netip.AddrPort) bool {
	if !address.Addr().IsLoopback() && !address.Addr().IsUnspecified() {
		return false
	}
	port := address.Port()
	h.listening[port] = h.listening[port] || portIsUsed(h.at.Proc+"/thread-self/net", port)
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

func (h *socketHandler) onAbstractSocket(c *call, address string) {
	noteOwn := func() {
		if len(h.abstract) < MaxListed {
			h.abstract[address] = true
		}
	}
	switch {
	case c.action == actBind && h.spec.Record:
		// The name may be a lock, and those of a recording are real. If it is taken, the socket there is production's.
		c.atExit = func(c *call) {
			if c.Errno() == 0 {
				noteOwn()
			}
		}
	case c.action == actBind, h.abstract[address]:
		noteOwn()
		if h.guards() && !h.ownNetwork() && !h.spec.Record {
			// The name may be the lock that keeps production's copy single, so the command gets one of its own.
			h.setSocketName(c, fmt.Sprintf("\x00gate-%x", sha256.Sum256([]byte(h.seen.unique+address))))
		}
	case h.networkOpen():
		h.connected(model.EndpointAbstract, address, false)
	default:
		c.refuse(unix.ECONNREFUSED)
		h.connected(model.EndpointAbstract, address, true)
	}
}

func (h *socketHandler) onPathSocket(c *call, name string) {
	path, ok := c.anchor(unix.AT_FDCWD, name)
	if !ok {
		h.unreadable(c)
		return
	}
	if h.network != nil {
		known := h.space.Outside(h.space.Inside(h.logical(c.resolved(path, true))))
		if h.routeSocket(c, stub.Destination{Path: known}, false) {
			return
		}
	}
	if h.shadow == nil {
		path = c.resolved(path, c.action != actBind)
	} else {
		var address string
		path, address, ok = h.copies.redirectSocket(c, path)
		if !ok || address != "" && !h.setSocketName(c, address) {
			return
		}
	}
	if c.action == actBind {
		h.writes.onBind(c, path)
		return
	}
	if !h.isRoutineSocket(path) && !hostfs.Within(path, h.at.Scratch) && h.seen.touched(path) == nil {
		h.connected(model.EndpointUnix, h.space.Outside(path), h.guards())
	}
	// An overlay gives a socket an inode of its own; a read-only mount does not.
	if h.guards() && !h.space.Isolated(path) && unix.Access(path, unix.F_OK) == nil {
		c.refuse(unix.ECONNREFUSED)
	}
}

// onListen keeps a socket that was bound to port 0, or to nothing, from serving on the host's network.
func (h *socketHandler) onListen(c *call) {
	if h.level != model.Landlock || h.networkOpen() {
		return
	}
	protocol := make([]byte, 32)
	unix.Getxattr(c.descriptor(), "system.sockprotoname", protocol)
	if !bytes.HasPrefix(protocol, []byte("UNIX")) {
		c.refuse(unix.EACCES)
		h.connected(model.EndpointListener, "0.0.0.0:0", true)
	}
}

// doubtPort is called for a bind in the command's own network, where a port is free although the host's may not be.
func (h *socketHandler) doubtPort(address netip.AddrPort) {
	if h.ownNetwork() && portIsUsed(filepath.Join(h.at.HostProc, h.layout.Parent, "net"), address.Port()) {
		h.doubt(fmt.Sprintf("a bind to port %d, which is in use,", address.Port()), "")
	}
}
