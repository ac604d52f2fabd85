package stub

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
	"sync"

	"github.com/gate/gate/sandbox/internal/stub/certs"
	"github.com/gate/gate/sandbox/internal/stub/dns"
	"github.com/gate/gate/sandbox/internal/stub/relay"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// Destination is an address as a call gives it.
type Destination struct {
	Network string // tcp, udp, unix or unixgram
	IP      netip.AddrPort
	Path    string // with its links resolved, or else @ and an abstract name
}

// destination is one that has a listener. It passes what arrives there to the stubs, or to the real service.
type destination struct {
	Destination
	service protocol.Service
	route   Route
	local   Destination
	server  *server
	names   *dns.Names
	working *sync.WaitGroup
	// upstream is used only for the route Real, and for the look-ups of a command that has the host's network.
	upstream *relay.Upstream
	real     *spec.Address // how the spec names it, for the route Real
	// expected holds an entry for each connection that the tracer has sent here. For one that is relayed, it brings the
	// real connection. Where there is no network namespace, this keeps other processes out.
	expected chan relay.Dialing
	tls      tlsOutcome
}

// expect prepares for one connection. The error is the one that a real service gave.
func (d *destination) expect(as *spec.Account) (err error) {
	var dialing relay.Dialing
	if d.route == Real {
		dialing, err = d.upstream.Dial(as)
		if err != nil {
			return err
		}
	}
	select {
	case d.expected <- dialing:
	default:
	}
	return nil
}

func (d *destination) accept(conn net.Conn) {
	select {
	case dialing := <-d.expected:
		d.working.Go(func() {
			defer conn.Close()
			if dialing == nil {
				d.server.serve(d.service, &d.tls, conn)
			} else {
				d.relay(conn, dialing)
			}
		})
	default:
		conn.Close()
	}
}

func (d *destination) relay(client net.Conn, dialing relay.Dialing) {
	server, err := dialing()
	if err != nil {
		return
	}
	standIn := func(chain []*x509.Certificate, hello *tls.ClientHelloInfo, tunnel spec.Address) (*tls.Certificate, error) {
		to := d.service
		if tunnel != (spec.Address{}) {
			to = to.Beyond(tunnel, "")
		}
		return d.server.certs.StandIn(chain, certs.HostsOf(to, hello), hello)
	}
	switch d.upstream.Relay(client, server, standIn) {
	case relay.GivenUp:
		d.tls.noteGivenUp(false)
	case relay.NoHandshake:
		d.tls.noHandshake.Store(true)
	}
}

func (d *destination) receive(client net.Addr, datagram []byte, reply func([]byte)) {
	switch d.route {
	case NameServer:
		answer, known := d.names.Answer(datagram)
		if known || !d.server.spec.HostNetwork {
			reply(answer)
			return
		}
		d.upstream.Send(client, datagram, func(answer []byte) {
			d.names.Learn(answer)
			reply(answer)
		})
	case Real:
		d.upstream.Send(client, datagram, reply)
	default:
		answer, delay := d.server.answer(d.service, datagram)
		if delay == 0 {
			reply(answer)
			return
		}
		d.working.Go(func() {
			protocol.Sleep(delay, d.server.ended)
			reply(answer)
		})
	}
}
