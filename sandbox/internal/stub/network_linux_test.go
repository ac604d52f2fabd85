package stub

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// rig plays the tracer and the command. Its one destination is a port of its own, so even a wrong relay is harmless.
type rig struct {
	*testing.T
	real    net.Listener
	to      Destination
	at      spec.Address
	network *Network
}

func newRig(t *testing.T) *rig {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	ip := netip.MustParseAddrPort(listener.Addr().String())
	at := spec.Address{Network: "tcp", Host: "127.0.0.1", Port: int(ip.Port())}
	return &rig{T: t, real: listener, to: Destination{Network: "tcp", IP: ip}, at: at}
}

func (r *rig) start(spec spec.Spec) {
	var err error
	r.network, err = NewNetwork(&spec, filepath.Join(r.TempDir(), "net"), func(work func()) { work() }, nil)
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) connect() net.Conn {
	local, err := r.network.Open(r.to, true, nil)
	if err != nil {
		r.Fatal(err)
	}
	conn, err := net.Dial("tcp", local.IP.String())
	if err != nil {
		r.Fatal(err)
	}
	conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

// secure starts TLS as a client that has read a bundle of CA certificates, or as one that trusts nobody.
func (r *rig) secure(trusting bool, offers ...string) (*tls.Conn, error) {
	roots := x509.NewCertPool()
	if trusting {
		bundle, _ := os.ReadFile(r.network.Bundle("/etc/ssl/cert.pem", filepath.Join(r.TempDir(), "absent")))
		roots.AppendCertsFromPEM(bundle)
	}
	conn := tls.Client(r.connect(), &tls.Config{ServerName: r.at.Host, RootCAs: roots, NextProtos: offers})
	return conn, conn.Handshake()
}

func (r *rig) web(scheme, method, body string) spec.HTTPStub {
	url := spec.URLOf(scheme, r.at, "/x")
	return spec.HTTPStub{URL: url, At: r.at, Method: method, When: "*", Status: 200, Body: []byte(body)}
}

// ask makes one request, and hangs up.
func (r *rig) ask(conn net.Conn, method string) string {
	defer conn.Close()
	fmt.Fprintf(conn, "%s /x HTTP/1.1\r\nHost: %s\r\n\r\n", method, r.at)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		r.Fatal(err)
	}
	body, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", strings.TrimSpace(string(body)))
}

func (r *rig) expect(got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARequestIsMatchedByItsMethod(t *testing.T) {
	r := newRig(t)
	stubs := []spec.HTTPStub{r.web("http", "GET", "read"), r.web("http", "POST", "written")}
	r.start(spec.Spec{HTTP: stubs})
	r.expect(r.ask(r.connect(), "POST"), "200 written")
	r.expect(r.ask(r.connect(), "GET"), "200 read")
	r.expect(r.ask(r.connect(), "DELETE"), "501 gate: no stub matches this request")
	unanswered := spec.Request{Method: "DELETE", URL: stubs[0].URL, Status: 501, Stub: -1}
	r.expect(r.network.Close().Requests[2], unanswered)
	r.expect(ExplainRequest(stubs, unanswered), spec.Miss{Key: "method", Wanted: "GET", Got: "DELETE"})
}

func TestALaterRunFindsTheStubsUnused(t *testing.T) {
	r := newRig(t)
	first, once := r.web("http", "*", "first"), r.web("http", "*", "once")
	first.First, first.Times, once.Times = true, 1, 1
	r.start(spec.Spec{HTTP: []spec.HTTPStub{first, once}})
	defer r.network.Close()
	r.expect(r.ask(r.connect(), "GET"), "200 first")
	r.expect(r.ask(r.connect(), "GET"), "200 once")
	r.network.Rewind()
	r.expect(r.ask(r.connect(), "GET"), "200 once")
	r.expect(r.ask(r.connect(), "GET")[:3], "501")
}

func TestASlowStubHangsOnlyOnceItIsReached(t *testing.T) {
	r := newRig(t)
	slow := r.web("http", "POST", "late")
	slow.Delay = time.Hour
	r.start(spec.Spec{HTTP: []spec.HTTPStub{r.web("http", "GET", "a"), slow}, Clock: spec.Clock{MaxWait: time.Minute}})
	r.ask(r.connect(), "GET")
	r.expect(r.network.Hangs(), false)
	conn := r.connect()
	io.WriteString(conn, "POST /x HTTP/1.1\r\nHost: a\r\n\r\n")
	conn.Close()
	r.network.Close()
	r.expect(r.network.Hangs(), true)
}

func TestWhatIsLoggedOfAConnection(t *testing.T) {
	type scene func(r *rig) (s spec.Spec, client func(), want Log)
	web := func(stub spec.HTTPStub) spec.Spec { return spec.Spec{HTTP: []spec.HTTPStub{stub}} }
	socket := func(r *rig, stub spec.SocketStub) spec.Spec {
		stub.At = r.at
		return spec.Spec{Sockets: []spec.SocketStub{stub}}
	}
	request := func(r *rig, scheme, path string, stub int) []spec.Request {
		return []spec.Request{{URL: spec.URLOf(scheme, r.at, path), Stub: stub}}
	}
	exchange := func(r *rig, sent string, stub int) []spec.Exchange {
		return []spec.Exchange{{Address: r.at.String(), Sent: sent, Stub: stub}}
	}
	send := func(r *rig, text string) func() {
		return func() {
			conn := r.connect()
			io.WriteString(conn, text)
			conn.Close()
		}
	}
	shakeHands := func(r *rig, trusting bool, offers ...string) func() {
		return func() {
			conn, _ := r.secure(trusting, offers...)
			conn.CloseWrite()
			conn.NetConn().(*net.TCPConn).CloseWrite()
			io.Copy(io.Discard, conn.NetConn())
			conn.Close()
		}
	}
	refused := func(r *rig) func() {
		return func() {
			_, err := r.network.Open(r.to, true, nil)
			r.expect(errors.Is(err, syscall.ECONNREFUSED), true)
		}
	}
	for name, scene := range map[string]scene{
		"a probe of a web server": func(r *rig) (spec.Spec, func(), Log) {
			return web(r.web("http", "*", "a")), send(r, ""), Log{Requests: request(r, "http", "/", 0)}
		},
		"a probe of a socket": func(r *rig) (spec.Spec, func(), Log) {
			return socket(r, spec.SocketStub{When: "a"}), send(r, ""), Log{Exchanges: exchange(r, "", 0)}
		},
		"a probe while exploring": func(r *rig) (spec.Spec, func(), Log) {
			return spec.Spec{Explore: true}, send(r, ""), Log{Exchanges: exchange(r, "", -1)}
		},
		"another protocol at a web server": func(r *rig) (spec.Spec, func(), Log) {
			return web(r.web("http", "*", "a")), send(r, "PING\n"), Log{Exchanges: exchange(r, "PING\n", -1)}
		},
		"HTTP where a socket is stubbed too": func(r *rig) (spec.Spec, func(), Log) {
			s := socket(r, spec.SocketStub{When: "GET *"})
			s.HTTP = []spec.HTTPStub{r.web("http", "*", "a")}
			return s, send(r, "GET /x HTTP/1.1\r\nHost: a\r\n\r\n"), Log{Exchanges: exchange(r, "", 0)}
		},
		"a web server that is down": func(r *rig) (spec.Spec, func(), Log) {
			stub := r.web("http", "*", "a")
			stub.Refused = true
			return web(stub), refused(r), Log{Requests: request(r, "http", "/x", 0)}
		},
		"a socket that is down": func(r *rig) (spec.Spec, func(), Log) {
			return socket(r, spec.SocketStub{Refused: true}), refused(r), Log{Exchanges: exchange(r, "", 0)}
		},
		"a request over TLS": func(r *rig) (spec.Spec, func(), Log) {
			stub := r.web("https", "*", "a")
			client := func() {
				conn, _ := r.secure(true)
				r.expect(r.ask(conn, "GET"), "200 a")
			}
			return web(stub), client, Log{Requests: []spec.Request{{Method: "GET", URL: stub.URL, Status: 200}}}
		},
		"a refused certificate": func(r *rig) (spec.Spec, func(), Log) {
			return web(r.web("https", "*", "a")), shakeHands(r, false), Log{Distrusted: r.at.String()}
		},
		"a refused certificate of a socket": func(r *rig) (spec.Spec, func(), Log) {
			return socket(r, spec.SocketStub{When: "a", TLS: true}), shakeHands(r, false), Log{Distrusted: r.at.String()}
		},
		"an expired certificate": func(r *rig) (spec.Spec, func(), Log) {
			stub := r.web("https", "*", "a")
			stub.Expires = 1
			return web(stub), shakeHands(r, true), Log{Requests: request(r, "https", "/", 0)}
		},
		"a refused certificate that expires later": func(r *rig) (spec.Spec, func(), Log) {
			stub := r.web("https", "*", "a")
			stub.Expires = time.Now().Add(time.Hour).Unix()
			return web(stub), shakeHands(r, false), Log{Requests: request(r, "https", "/", 0), Distrusted: r.at.String()}
		},
		"TLS where only plain HTTP is stubbed": func(r *rig) (spec.Spec, func(), Log) {
			return web(r.web("http", "*", "a")), shakeHands(r, false), Log{Requests: request(r, "https", "/*", -1)}
		},
		"a look at the certificate": func(r *rig) (spec.Spec, func(), Log) {
			return web(r.web("https", "*", "")), shakeHands(r, true), Log{Requests: request(r, "https", "/", 0)}
		},
		"a look at the certificate while exploring": func(r *rig) (spec.Spec, func(), Log) {
			return spec.Spec{Explore: true}, shakeHands(r, true), Log{Requests: request(r, "https", "/", -1)}
		},
		"no request for a reply": func(r *rig) (spec.Spec, func(), Log) {
			want := Log{Requests: request(r, "https", "/", 0), Distrusted: r.at.String()}
			return web(r.web("https", "*", "a")), shakeHands(r, true), want
		},
		"no request from a client of HTTP": func(r *rig) (spec.Spec, func(), Log) {
			want := Log{Requests: request(r, "https", "/", 0), Distrusted: r.at.String()}
			return web(r.web("https", "*", "")), shakeHands(r, true, "http/1.1"), want
		},
		"no message for a socket with TLS": func(r *rig) (spec.Spec, func(), Log) {
			want := Log{Exchanges: exchange(r, "", 0), GivenUp: r.at.String()}
			return socket(r, spec.SocketStub{When: "a", TLS: true}), shakeHands(r, true), want
		},
		"a real service": func(r *rig) (spec.Spec, func(), Log) {
			at := spec.Endpoint{Kind: spec.EndpointInternet, Name: r.at.String()}
			return spec.Spec{Connect: []spec.Address{r.at}}, send(r, "a"), Log{Connects: []spec.Connect{{Endpoint: at}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s, client, want := scene(r)
			r.start(s)
			client()
			r.expect(r.network.Close(), want)
		})
	}
}

func TestARecordingRelaysAndKeepsBothSides(t *testing.T) {
	r := newRig(t)
	go func() {
		if conn, err := r.real.Accept(); err == nil {
			bufio.NewReader(conn).ReadString('\n')
			io.WriteString(conn, "pong")
			conn.Close()
		}
	}()
	r.start(spec.Spec{Record: true})
	conn := r.connect()
	io.WriteString(conn, "ping\n")
	reply, _ := io.ReadAll(conn)
	conn.Close()
	r.expect(string(reply), "pong")
	connection := r.network.Close().Connections[0]
	r.expect(connection.RoundTrips, []spec.RoundTrip{{Sent: []byte("ping\n"), Reply: []byte("pong")}})
	r.expect([]any{connection.At, connection.Closed}, []any{r.at, true})
}

func TestRoutes(t *testing.T) {
	at := func(port int) spec.Address { return spec.Address{Network: "tcp", Host: "192.0.2.1", Port: port} }
	for _, record := range []bool{false, true} {
		r := newRig(t)
		r.start(spec.Spec{
			HTTP: []spec.HTTPStub{{At: at(1)}}, Sockets: []spec.SocketStub{{At: at(2)}},
			Connect: []spec.Address{at(2), at(3)}, Record: record,
		})
		other := map[bool]Route{false: Unlisted, true: Real}[record]
		for _, c := range []struct {
			network string
			port    uint16
			route   Route
			index   int
		}{
			{"tcp", 1, Stubbed, -1}, {"tcp", 2, Stubbed, -1}, {"tcp", 3, Real, 1}, {"udp", 3, other, -1},
			{"udp", 53, NameServer, -1}, {"tcp", 53, other, -1},
		} {
			// Asking for a route opens no socket.
			to := Destination{Network: c.network, IP: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), c.port)}
			if route, index := r.network.RouteOf(to); route != c.route || index != c.index {
				t.Errorf("got %d and %d for %+v, with record %v", route, index, c, record)
			}
		}
		r.network.Close()
	}
}

func TestOnlyAConnectionThatTheTracerSentIsServed(t *testing.T) {
	r := newRig(t)
	r.start(spec.Spec{Sockets: []spec.SocketStub{{At: r.at, Out: []byte("hello"), Close: true}}})
	defer r.network.Close()
	for connects, want := range map[bool]string{false: "", true: "hello"} {
		local, _ := r.network.Open(r.to, connects, nil)
		origin, _ := r.network.Origin(local.IP)
		r.expect(origin, r.to.IP)
		conn, err := net.Dial("tcp", local.IP.String())
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(conn)
		conn.Close()
		r.expect(string(got), want)
	}
}

func TestTheListenersAreBounded(t *testing.T) {
	l := listeners{inside: func(work func()) { work() }, working: &sync.WaitGroup{}, count: maxListeners - 1}
	if err := l.reservePorts(); err != nil {
		t.Fatal(err)
	}
	defer l.close()
	for _, want := range []error{nil, ErrNoListener} {
		if _, err := l.listen("tcp", &destination{}); err != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
