package stub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub/certs"
	"github.com/gate/gate/sandbox/internal/stub/dns"
)

// This file holds the server that stands in for a command's network. The tracer asks it where each address leads, and
// sends the call there. Each destination gets a loopback address of its own, so a connection shows where it was meant
// to go, and all share one port, so that Landlock can be told of it before the command starts.

const (
	// maxDestinations bounds the listeners, which a scan of ports would otherwise multiply.
	maxDestinations = 900
	// maxSentBytes is how much of an unanswered message is reported.
	maxSentBytes = 64 << 10
	// maxMessageBytes is the size of the largest request or message that is read.
	maxMessageBytes = 64 << 20
)

// Network answers for the services that a command connects to. It is safe for concurrent use.
type Network struct {
	spec *model.Spec
	dir  string // where its sockets and files are
	// inside runs a function in the command's network namespace.
	inside func(func())
	// resolved holds the path of each Unix socket in the spec, with its links resolved.
	resolved map[string]string
	// HostRoot is where the host's own Unix sockets can be reached, while recording.
	HostRoot string
	// TCPPort and UDPPort are those of every listener.
	TCPPort, UDPPort uint16

	certs   *certs.Store
	names   *dns.Names
	ended   context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	mu            sync.Mutex
	http, sockets *match.Table
	destinations  map[Destination]*destination
	listeners     []io.Closer
	log           Log
	recorded      int // the bytes in the talks
}

// Log is what a Network has seen.
type Log struct {
	Requests  []model.Request
	Exchanges []model.Exchange
	Connects  []model.Connect
	// Distrusted is the first address at which a client refused the sandbox's certificate.
	Distrusted string
	// GivenUp is the first address at which a TLS connection came to nothing, which the sandbox may have caused.
	GivenUp  string
	Talks    []*model.Talk // only while recording
	Overflow bool
}

// Destination is an address as a call gives it.
type Destination struct {
	Network string // tcp, udp, unix or unixgram
	IP      netip.AddrPort
	Path    string // with its links resolved, or else @ and an abstract name
}

// destination is one that has a listener.
type destination struct {
	Destination
	// names lists the ways in which a plan may name it. The first is the one to report.
	names []model.Address
	local Destination
	// expected holds an entry for each connection that the tracer has sent here. For one that is relayed, it brings the
	// real connection. Where there is no network namespace, this keeps other processes out.
	expected chan func() (net.Conn, error)
	reached  atomic.Bool    // the real service has accepted a connection
	real     *model.Address // where it is relayed to, if it is
	tls      tlsOutcome     // guarded by Network.mu
}

// NewNetwork starts the server for a spec.
func NewNetwork(spec *model.Spec, dir string, inside func(func()), resolved map[string]string) (*Network, error) {
	n := &Network{
		spec: spec, dir: dir, inside: inside, resolved: resolved, destinations: map[Destination]*destination{},
		http: match.NewTable(spec.HTTP, httpRule), sockets: match.NewTable(spec.Sockets, socketRule),
		certs: certs.NewStore(spec, dir),
	}
	addresses := slices.Clone(spec.Connect)
	for _, s := range spec.HTTP {
		addresses = append(addresses, s.At)
	}
	for _, s := range spec.Sockets {
		addresses = append(addresses, s.At)
	}
	n.names = newNames(spec, addresses)
	n.ended, n.end = context.WithCancel(context.Background())
	err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
	inside(func() {
		// These only reserve the ports.
		tcp, tcpErr := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback(0), 0)))
		udp, udpErr := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback(0), 0)))
		if err = cmp.Or(err, tcpErr, udpErr); err == nil {
			n.TCPPort, n.UDPPort = uint16(tcp.Addr().(*net.TCPAddr).Port), uint16(udp.LocalAddr().(*net.UDPAddr).Port)
			n.listeners = []io.Closer{tcp, udp}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback for the stubs: %w", err)
	}
	return n, nil
}

func loopback(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, 77, byte(1 + i>>7), byte(1 + i&127)})
}

// covers reports whether an address of the spec stands for one of the names of a destination.
func (n *Network) covers(a model.Address, names []model.Address) bool {
	return slices.ContainsFunc(names, func(name model.Address) bool {
		if a.Network == "unix" && !strings.HasPrefix(a.Host, "@") {
			return name.Network == "unix" && n.resolved[a.Host] == name.Host
		}
		return a.Network == name.Network && (a.Port == 0 || a.Port == name.Port) && match.Stars(a.Host, name.Host)
	})
}

func (n *Network) hasHTTP(names []model.Address) bool {
	return slices.ContainsFunc(n.spec.HTTP, func(s model.HTTPStub) bool { return n.covers(s.At, names) })
}

func (n *Network) hasSocket(names []model.Address) bool {
	return slices.ContainsFunc(n.spec.Sockets, func(s model.SocketStub) bool { return n.covers(s.At, names) })
}

// MayBeSocket reports whether a path ends as that of a stubbed socket does. It makes no system call.
func (n *Network) MayBeSocket(path string) bool {
	matches := func(a model.Address) bool { return a.Network == "unix" && filepath.Base(a.Host) == filepath.Base(path) }
	return slices.ContainsFunc(n.spec.HTTP, func(s model.HTTPStub) bool { return matches(s.At) }) ||
		slices.ContainsFunc(n.spec.Sockets, func(s model.SocketStub) bool { return matches(s.At) })
}

// Route says what is to be done with a call.
type Route int

const (
	// Unlisted means that the spec says nothing of the address.
	Unlisted Route = iota
	// Stubbed means that stubs answer.
	Stubbed
	// Real means that it is let through.
	Real
	// NameServer means that it is taken for a look-up of a name.
	NameServer
)

// RouteOf says what the spec makes of a destination. For a Real one it also returns its index in Spec.Connect.
func (n *Network) RouteOf(to Destination) (route Route, index int) {
	names := n.namesOf(to)
	index = slices.IndexFunc(n.spec.Connect, func(a model.Address) bool { return n.covers(a, names) })
	switch {
	case n.hasHTTP(names) || n.hasSocket(names):
		return Stubbed, -1
	case index >= 0:
		return Real, index
	case to.Network == "udp" && to.IP.Port() == 53:
		return NameServer, -1
	case n.spec.Record:
		return Real, -1
	}
	return Unlisted, -1
}

// Open returns the address at which a destination is served. If the call starts a connection, it must say so. The
// error is then the one that a real service gave.
func (n *Network) Open(to Destination, connects bool) (local Destination, err error) {
	route, index := n.RouteOf(to)
	names := n.namesOf(to)
	if connects && n.refuses(names) {
		return local, syscall.ECONNREFUSED
	}
	n.mu.Lock()
	d := n.destinations[to]
	if d == nil {
		d = &destination{Destination: to, names: names, expected: make(chan func() (net.Conn, error), 4096)}
		if route == Real {
			if d.real = &names[0]; index >= 0 {
				d.real = &n.spec.Connect[index]
			}
		}
		err = n.listen(d, route)
	}
	n.mu.Unlock()
	if err != nil || !connects || to.Network == "udp" || to.Network == "unixgram" {
		return d.local, err
	}
	var dial func() (net.Conn, error)
	if d.real != nil {
		if dial, err = n.dialAhead(d); err != nil {
			return d.local, err
		}
	}
	select {
	case d.expected <- dial:
	default:
	}
	return d.local, nil
}

// ErrNoListener means that the sandbox could not serve an address.
var ErrNoListener = errors.New("the sandbox could not listen")

func (n *Network) listen(d *destination, route Route) (err error) {
	number := len(n.destinations) + 1
	if number > maxDestinations {
		return ErrNoListener
	}
	d.local = Destination{Network: d.Network}
	address := filepath.Join(n.dir, strconv.Itoa(number))
	if port, isIP := map[string]uint16{"tcp": n.TCPPort, "udp": n.UDPPort}[d.Network]; isIP {
		d.local.IP = netip.AddrPortFrom(loopback(number), port)
		address = d.local.IP.String()
	} else {
		d.local.Path = address
		defer os.Chmod(address, 0o666)
	}
	var streams net.Listener
	var packets net.PacketConn
	n.inside(func() {
		if d.Network == "tcp" || d.Network == "unix" {
			streams, err = net.Listen(d.Network, address)
		} else {
			packets, err = net.ListenPacket(d.Network, address)
		}
	})
	if err != nil {
		return ErrNoListener
	}
	if n.destinations[d.Destination] = d; streams != nil {
		n.listeners = append(n.listeners, streams)
		n.working.Go(func() { n.accept(d, streams) })
	} else {
		n.working.Go(func() { n.receive(d, route, packets) })
	}
	return nil
}

// Origin returns the destination that a local address stands for, if it stands for one.
func (n *Network) Origin(local netip.AddrPort) (to netip.AddrPort, found bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, d := range n.destinations {
		if d.local.IP == local {
			return d.IP, true
		}
	}
	return to, false
}

func (n *Network) accept(d *destination, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		select {
		case dial := <-d.expected:
			n.working.Go(func() {
				defer conn.Close()
				n.serve(d, conn, dial)
			})
		default:
			conn.Close()
		}
	}
}

func (n *Network) serve(d *destination, conn net.Conn, dial func() (net.Conn, error)) {
	switch {
	case dial != nil && n.spec.Record:
		n.record(d, conn, dial)
	case dial != nil:
		if server, err := dial(); err == nil {
			relay(conn, server, nil)
		}
	case n.hasSocket(d.names):
		n.serveSocket(d, conn)
	default:
		n.serveWeb(d, conn)
	}
}

// sleep waits for a stub's delay, but no longer than the command lasts.
func (n *Network) sleep(delay time.Duration) {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-n.ended.Done():
		}
	}
}

const (
	// maxLogged bounds each list of the log. Calls that no stub answered may go a little beyond it.
	maxLogged   = 10_000
	maxUnheeded = 100
)

// logged adds an entry to one of the lists of the log, whose lock must be held.
func logged[T any](log *Log, list []T, entry T, stub int, stubOf func(T) int) []T {
	if len(list) < maxLogged || len(list) < maxLogged+maxUnheeded && stub < 0 ||
		stub >= 0 && !slices.ContainsFunc(list, func(old T) bool { return stubOf(old) == stub }) {
		return append(list, entry)
	}
	log.Overflow = true
	return list
}

// Close is called when the command's processes are gone. It reads what they sent last, and returns the log.
func (n *Network) Close() Log {
	n.mu.Lock()
	destinations := slices.SortedFunc(maps.Values(n.destinations), func(a, b *destination) int {
		return cmp.Compare(a.names[0].String(), b.names[0].String())
	})
	n.mu.Unlock()
	// A connection that failed is never accepted, so the wait is bounded.
	waiting := func(d *destination) bool { return len(d.expected) > 0 }
	for tries := 0; tries < 200 && slices.ContainsFunc(destinations, waiting); tries++ {
		time.Sleep(time.Millisecond)
	}
	n.end()
	for _, listener := range n.listeners {
		listener.Close()
	}
	n.working.Wait()
	if !n.spec.HostNetwork {
		for _, name := range n.names.Unknown() {
			at := model.Endpoint{Kind: model.EndpointName, Name: name}
			n.log.Connects = append(n.log.Connects, model.Connect{Endpoint: at, Blocked: true})
		}
	}
	for _, d := range destinations {
		n.noteOutcome(d)
		if d.real != nil && d.Path == "" {
			// A name may have several addresses, of which one is enough.
			reached := slices.ContainsFunc(destinations, func(other *destination) bool {
				return other.real == d.real && (other.reached.Load() || other.Network == "udp")
			})
			at := model.Endpoint{Kind: model.EndpointInternet, Name: d.real.String()}
			n.log.Connects = append(n.log.Connects, model.Connect{Endpoint: at, Failed: !reached && !n.spec.Record})
		}
	}
	return n.log
}
