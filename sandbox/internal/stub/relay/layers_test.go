package relay

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/internal/stub/certs"
	"github.com/gate/gate/sandbox/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pair returns the ends of a connection on loopback. Unlike a pipe, it lets both write at once.
func pair(t *testing.T) (a, b net.Conn) {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer listener.Close()
	a, b = must(net.Dial("tcp", listener.Addr().String())), must(listener.Accept())
	t.Cleanup(func() {
		a.Close()
		b.Close()
	})
	return a, b
}

func TestWhatIsSaidIsRecordedWithinItsLayers(t *testing.T) {
	key := must(rsa.GenerateKey(rand.Reader, 1024))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	own := []tls.Certificate{{
		Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}, PrivateKey: key,
	}}
	only := func(version uint16, suites ...uint16) *tls.Config {
		return &tls.Config{MinVersion: version, MaxVersion: version, CipherSuites: suites}
	}
	const old = tls.TLS_RSA_WITH_AES_128_CBC_SHA
	for name, c := range map[string]struct {
		client, server *tls.Config // nil has no TLS
		tunnel         bool
		outcome        Outcome
	}{
		"a tunnel":                   {nil, nil, true, Passed},
		"TLS in a tunnel":            {&tls.Config{}, &tls.Config{}, true, Passed},
		"RSA's key exchange":         {certs.Permissive(), only(tls.VersionTLS12, old), false, Passed},
		"TLS 1.0":                    {certs.Permissive(), only(tls.VersionTLS10, old), false, Passed},
		"a client that needs RSA":    {only(tls.VersionTLS12, old), certs.Permissive(), false, Passed},
		"a version it would refuse":  {&tls.Config{}, only(tls.VersionTLS10), false, NoHandshake},
		"a cipher that it would too": {&tls.Config{}, only(tls.VersionTLS12, old), false, NoHandshake},
	} {
		client, near := pair(t)
		far, server := pair(t)
		go func() {
			defer func() { server.Close() }()
			if c.tunnel {
				for _, reply := range []string{"407 No\r\nContent-Length: 2\r\n\r\nno", "200 OK\r\n\r\n"} {
					http.ReadRequest(bufio.NewReader(server))
					io.WriteString(server, "HTTP/1.1 "+reply)
				}
			}
			if c.server != nil {
				c.server.Certificates = own
				server = tls.Server(server, c.server)
			}
			// TLS 1.0 sends the first byte in a record of its own, and an early echo would make two round trips.
			message, _ := io.ReadAll(io.LimitReader(server, 2))
			server.Write(message)
		}()
		go func() {
			defer func() { client.Close() }()
			for i := 0; c.tunnel && i < 2; i++ {
				io.WriteString(client, "CONNECT far:443 HTTP/1.1\r\n\r\n")
				if reply, err := http.ReadResponse(bufio.NewReader(client), nil); err == nil && i == 0 {
					io.ReadAll(reply.Body)
				}
			}
			if c.client != nil {
				c.client.InsecureSkipVerify = true
				client = tls.Client(client, c.client)
			}
			io.WriteString(client, "hi")
			io.ReadAll(client)
		}()
		var recorder Recorder
		u, store := upstreamAt(t, "tcp", ""), certs.NewStore(&spec.Spec{Record: true}, t.TempDir())
		u.NewTap = func() *Tap { return recorder.NewTap(serviceOn("tcp"), false) }
		outcome := u.Relay(near, far, func(chain []*x509.Certificate, hello *tls.ClientHelloInfo, _ spec.Address) (*tls.Certificate, error) {
			return store.StandIn(chain, []string{"a"}, hello)
		})
		got := recorder.Connections()[0]
		if outcome != c.outcome || (turnsOf(got) == "[hi|hi]") != (outcome == Passed) || got.TLS != (c.client != nil) ||
			(got.Service().String() == "far:443") != c.tunnel {
			t.Errorf("%s: got %v and %+v", name, outcome, got)
		}
	}
}
