package stub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gate/gate/sandbox/internal/stub/certs"
	"github.com/gate/gate/sandbox/internal/stub/dns"
	"github.com/gate/gate/sandbox/internal/stub/relay"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// Network stands in for a command's network. The tracer asks it where each address leads, and sends the call there. It
// is safe for concurrent use.
type Network struct {
	// HostRoot is where the host's own Unix sockets can be reached, while recording.
	HostRoot string
	// TCPPort and UDPPort are those of every listener.
	TCPPort, UDPPort uint16

	spec     *spec.Spec
	stubbed  []spec.Address
	resolved map[string]string // the path of each Unix socket in the spec, with its links resolved
	names    *dns.Names
	server   *server
	recorder relay.Recorder

	ended   context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	mu           sync.Mutex
	listeners    listeners
	destinations map[Destination]*destination
}

// Log is what a Network has seen.
type Log struct {
	Requests  []spec.Request
	Exchanges []spec.Exchange
	Connects  []spec.Connect
	// Distrusted is the first address at which a client refused the sandbox's certificate.
	Distrusted string
	// GivenUp is the first address at which a TLS connection came to nothing, which the sandbox may have caused.
	GivenUp string
	// NoHandshake is the first address of a real server with which the sandbox could not agree on TLS.
	NoHandshake string
	Connections []*spec.Connection // only while recording
	Overflow    bool
}

// NewNetwork starts the server for a spec, with its sockets and files in a new folder. inside runs a function in the
// command's network namespace. resolve follows the links in the path of a Unix socket, and is not called later.
func NewNetwork(spec *spec.Spec, dir string, inside func(func()), resolve func(string) string) (*Network, error) {
	n := &Network{spec: spec, resolved: map[string]string{}, destinations: map[Destination]*destination{}}
	n.ended, n.end = context.WithCancel(context.Background())
	log := &protocol.Log{}
	n.server = &server{
		spec: spec, protocols: newProtocols(spec, log), certs: certs.NewStore(spec, dir), log: log, ended: n.ended.Done(),
	}
	n.stubbed = n.server.protocols.addresses()
	addresses := slices.Concat(n.stubbed, spec.Connect)
	for _, a := range addresses {
		if a.Network == "unix" {
			n.resolved[a.Host] = resolve(a.Host)
		}
	}
	n.names = newNames(spec, addresses)
	n.listeners = listeners{dir: dir, inside: inside, ended: n.ended, working: &n.working}
	err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
	if err == nil {
		err = n.listeners.reservePorts()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback for the stubs: %w", err)
	}
	n.TCPPort, n.UDPPort = n.listeners.tcpPort, n.listeners.udpPort
	return n, nil
}

func newNames(spec *spec.Spec, addresses []spec.Address) *dns.Names {
	hosts, _ := os.ReadFile("/etc/hosts")
	resolver, _ := os.ReadFile("/etc/resolv.conf")
	config := dns.Config{Hosts: string(hosts), Resolver: string(resolver), Hostname: spec.Hostname, All: spec.Explore}
	for _, a := range addresses {
		if a.Network != "unix" {
			config.Patterns = append(config.Patterns, a.Host)
		}
	}
	return dns.New(config)
}

func (n *Network) serviceAt(to Destination) protocol.Service {
	service := protocol.Service{Path: to.Path, Resolved: n.resolved}
	if to.Path != "" {
		service.Names = []spec.Address{{Network: "unix", Host: to.Path}}
		return service
	}
	for _, host := range n.names.Hosts(to.IP.Addr()) {
		service.Names = append(service.Names, spec.Address{Network: to.Network, Host: host, Port: int(to.IP.Port())})
	}
	return service
}

// Name gives a destination as a person would know it, with its name in place of an address that was made up.
func (n *Network) Name(ip netip.AddrPort) string {
	return n.serviceAt(Destination{Network: "tcp", IP: ip}).Names[0].String()
}

// MayBeSocket reports whether a path ends as that of a stubbed socket does. It makes no system call.
func (n *Network) MayBeSocket(path string) bool {
	return slices.ContainsFunc(n.stubbed, func(a spec.Address) bool {
		return a.Network == "unix" && filepath.Base(a.Host) == filepath.Base(path)
	})
}

// MayBeBundle reports whether a path is worth asking Bundle about. It makes no system call.
func (n *Network) MayBeBundle(path string) bool { return n.server.certs.MayBeBundle(path) }

// Bundle returns a copy of a file of CA certificates that has the sandbox's own added, or "" for any other file.
func (n *Network) Bundle(path, content string) string { return n.server.certs.Bundle(path, content) }

// NamesOwnCA reports whether a path is one at which OpenSSL looks for a CA certificate of the sandbox's.
func NamesOwnCA(path string) bool { return certs.NamesOwnCA(path) }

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
	service := n.serviceAt(to)
	index = slices.IndexFunc(n.spec.Connect, service.IsAt)
	switch {
	case slices.ContainsFunc(n.stubbed, service.IsAt):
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
// error is then the one that a real service gave to the account, which is nil for the sandbox's own.
func (n *Network) Open(to Destination, connects bool, as *spec.Account) (local Destination, err error) {
	if connects && n.server.refuses(n.serviceAt(to)) {
		return local, syscall.ECONNREFUSED
	}
	d, err := n.destinationFor(to)
	if err == nil && connects && to.Network != "udp" && to.Network != "unixgram" {
		err = d.expect(as)
	}
	return d.local, err
}

// destinationFor gives a destination its listener, the first time that it is called for it.
func (n *Network) destinationFor(to Destination) (d *destination, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if known := n.destinations[to]; known != nil {
		return known, nil
	}
	route, index := n.RouteOf(to)
	d = &destination{
		Destination: to, service: n.serviceAt(to), route: route, server: n.server, names: n.names, working: &n.working,
		expected: make(chan relay.Dialing, 4096),
	}
	if route == Real || route == NameServer {
		d.upstream = n.upstreamFor(to, d.service)
	}
	if route == Real && index >= 0 {
		d.real = &n.spec.Connect[index]
	} else if route == Real {
		d.real = &d.service.Names[0]
	}
	d.local, err = n.listeners.listen(to.Network, d)
	if err == nil {
		n.destinations[to] = d
	}
	return d, err
}

// upstreamFor keeps the address that the command chose, unless that was made up for a name.
func (n *Network) upstreamFor(to Destination, service protocol.Service) *relay.Upstream {
	upstream := &relay.Upstream{Network: to.Network, Address: to.Path, Ended: n.ended, Working: &n.working}
	if to.Path == "" {
		upstream.Address = net.JoinHostPort(service.Names[0].Host, strconv.Itoa(service.Names[0].Port))
	} else if to.Path[0] != '@' {
		upstream.Address = n.HostRoot + to.Path
	}
	if isLookUp := to.Network == "udp" && to.IP.Port() == 53; n.spec.Record && !isLookUp {
		upstream.NewTap = func() *relay.Tap { return n.recorder.NewTap(service, n.names.LookedUp(to.IP.Addr())) }
	}
	return upstream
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

// Hangs reports whether the command has reached a service whose delay is longer than the clock's MaxWait.
func (n *Network) Hangs() bool {
	return slices.ContainsFunc(n.server.protocols, func(p protocol.Protocol) bool {
		return p.Stubs().Slowest() > n.spec.Clock.MaxWait
	})
}

// Rewind prepares the stubs for a run of a sequence after its first.
func (n *Network) Rewind() {
	for _, p := range n.server.protocols {
		p.Stubs().Rewind()
	}
}

// Close is called when the command's processes are gone. It reads what they sent last, and returns the log.
func (n *Network) Close() Log {
	n.mu.Lock()
	destinations := slices.SortedFunc(maps.Values(n.destinations), func(a, b *destination) int {
		return cmp.Compare(a.service.Names[0].String(), b.service.Names[0].String())
	})
	n.mu.Unlock()
	// A connection that failed is never accepted, so the wait is bounded.
	waiting := func(d *destination) bool { return len(d.expected) > 0 }
	for tries := 0; tries < 200 && slices.ContainsFunc(destinations, waiting); tries++ {
		time.Sleep(time.Millisecond)
	}
	n.end()
	n.listeners.close()
	n.working.Wait()

	log := Log{Connections: n.recorder.Connections(), Connects: n.connects(destinations)}
	log.Requests, log.Exchanges, log.Overflow = n.server.log.Entries()
	if at := n.server.distrusted.Load(); at != nil {
		log.Distrusted = at.String()
	}
	for _, d := range destinations {
		d.tls.addTo(&log, d.service.Names[0])
	}
	return log
}

// connects lists the look-ups that were blocked, and the real services that the command was let through to.
func (n *Network) connects(destinations []*destination) (connects []spec.Connect) {
	if !n.spec.HostNetwork {
		for _, name := range n.names.Unknown() {
			at := spec.Endpoint{Kind: spec.EndpointName, Name: name}
			connects = append(connects, spec.Connect{Endpoint: at, Blocked: true})
		}
	}
	for _, d := range destinations {
		if d.real == nil || d.Path != "" {
			continue
		}
		// A name may have several addresses, of which one is enough.
		reached := slices.ContainsFunc(destinations, func(other *destination) bool {
			return other.real == d.real && (other.upstream.Reached() || other.Network == "udp")
		})
		at := spec.Endpoint{Kind: spec.EndpointInternet, Name: d.real.String()}
		connects = append(connects, spec.Connect{Endpoint: at, Failed: !reached && !n.spec.Record})
	}
	return connects
}
