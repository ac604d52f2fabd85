package trace

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file handles sockets, which can disturb a host without writing a file.

func (t *tracer) onSocket(c *call) {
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
	if size = min(uint64(uint32(size)), unix.SizeofSockaddrUnix); pointer == 0 || size < 3 {
		return
	}
	raw := c.memory(pointer, int(size))
	if len(raw) < 3 {
		t.unreadable(c)
		return
	}
	address, inIPv6, isInternet := parseInternetAddress(raw)
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_UNIX && raw[2] == 0:
		if name := string(bytes.TrimRight(raw[3:], "\x00")); !t.routeSocket(c, stub.Destination{Path: "@" + name}) {
			t.onAbstractSocket(c, name)
		}
	case family == unix.AF_UNIX:
		path, _, _ := bytes.Cut(raw[2:], []byte{0})
		t.onPathSocket(c, string(path))
	case isInternet:
		if c.inIPv6 = inIPv6; !t.routeSocket(c, stub.Destination{IP: address}) {
			t.onInternet(c, address)
		}
	}
}

func (t *tracer) connected(kind model.EndpointKind, name string, blocked bool) {
	t.seen.connects.add(model.Connect{Endpoint: model.Endpoint{Kind: kind, Name: name}, Blocked: blocked})
}

func (t *tracer) networkOpen() bool { return t.spec.HostNetwork || !t.guards() }

func (t *tracer) onInternet(c *call, address netip.AddrPort) {
	name := address.String()
	if t.network != nil {
		name = t.network.Name(address)
	}
	// Port 0 reaches no service. Binding it asks for any free port, and glibc connects to it to sort addresses. Sending
	// to it is a ping.
	switch {
	case address.Port() == 0 && (c.action == actBind || c.action == actConnect):
	case c.action == actBind:
		if t.level == model.Landlock && !t.networkOpen() {
			c.refuse(unix.EACCES)
			t.connected(model.EndpointListener, address.String(), true)
		} else {
			t.doubtPort(address)
			t.watchPrivilege(c, "binding "+address.String(), "")
		}
	case t.networkOpen():
		t.connected(model.EndpointInternet, name, false)
	case t.level == model.Landlock:
		c.refuse(unix.ENETUNREACH)
		t.connected(model.EndpointInternet, name, true)
	case !t.ownPort(address):
		t.connected(model.EndpointInternet, name, true)
	}
}

// ownPort reports whether the command itself has a socket at an address. In
// its own network namespace, any socket is its own.
func (t *tracer) ownPort(address netip.AddrPort) bool {
	if !address.Addr().IsLoopback() && !address.Addr().IsUnspecified() {
		return false
	}
	port := address.Port()
	t.listening[port] = t.listening[port] || portIsUsed(t.at.Proc+"/thread-self/net", port)
	return t.listening[port]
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

func (t *tracer) onAbstractSocket(c *call, address string) {
	noteOwn := func() {
		if len(t.abstract) < MaxListed {
			t.abstract[address] = true
		}
	}
	switch {
	case c.action == actBind && t.spec.Record:
		// The name may be a lock, and those of a recording are real. If it is taken, the socket there is production's.
		c.atExit = func(c *call) {
			if c.errno() == 0 {
				noteOwn()
			}
		}
	case c.action == actBind, t.abstract[address]:
		noteOwn()
		if t.guards() && !t.ownNetwork() && !t.spec.Record {
			// The name may be the lock that keeps production's copy single, so the command gets one of its own.
			t.setSocketName(c, fmt.Sprintf("\x00gate-%x", sha256.Sum256([]byte(t.seen.unique+address))))
		}
	case t.networkOpen():
		t.connected(model.EndpointAbstract, address, false)
	default:
		c.refuse(unix.ECONNREFUSED)
		t.connected(model.EndpointAbstract, address, true)
	}
}

func (t *tracer) onPathSocket(c *call, name string) {
	path, ok := t.anchor(c.tid, unix.AT_FDCWD, name)
	if !ok {
		t.unreadable(c)
		return
	}
	if t.network != nil {
		known := t.space.Outside(t.space.Inside(t.logical(t.resolved(c.tid, path, true))))
		if t.routeSocket(c, stub.Destination{Path: known}) {
			return
		}
	}
	if t.shadow == nil {
		path = t.resolved(c.tid, path, c.action != actBind)
	} else if path, ok = t.redirectSocket(c, path); !ok {
		return
	}
	if c.action == actBind {
		a := newAttempt(path, model.OpCreate, true)
		a.done = func(*rootfs.Touch) {}
		t.watch(c, false, a)
		return
	}
	if !t.isRoutineSocket(path) && !hostfs.Within(path, t.at.Scratch) && t.seen.touched(path) == nil {
		t.connected(model.EndpointUnix, t.space.Outside(path), t.guards())
	}
	// An overlay gives a socket an inode of its own; a read-only mount does not.
	if t.guards() && !t.space.Isolated(path) && unix.Access(path, unix.F_OK) == nil {
		c.refuse(unix.ECONNREFUSED)
	}
}

// onListen keeps a socket that was bound to port 0, or to nothing, from serving on the host's network.
func (t *tracer) onListen(c *call) {
	if t.level != model.Landlock || t.networkOpen() {
		return
	}
	protocol := make([]byte, 32)
	unix.Getxattr(t.descriptor(c), "system.sockprotoname", protocol)
	if !bytes.HasPrefix(protocol, []byte("UNIX")) {
		c.refuse(unix.EACCES)
		t.connected(model.EndpointListener, "0.0.0.0:0", true)
	}
}
