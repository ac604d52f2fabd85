package stub

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"time"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file keeps a copy of what a command and a real service say to each other.

// tap adds to one talk.
type tap struct {
	*Network
	talk       *model.Talk
	began      time.Time
	clientLeft bool
}

func (n *Network) newTap(d *destination) *tap {
	t := &tap{Network: n, talk: &model.Talk{At: d.names[0]}, began: time.Now()}
	for _, name := range d.names[1:] {
		t.talk.Names = append(t.talk.Names, name.Host)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if t.talk.LookedUp = n.names.LookedUp(d.IP.Addr()); len(n.log.Talks) <= model.MaxRecordedCalls {
		n.log.Talks = append(n.log.Talks, t.talk)
	}
	return t
}

func (t *tap) add(data []byte, fromClient, ended bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	talk := t.talk
	if ended {
		t.clientLeft = t.clientLeft || fromClient
		talk.Closed = talk.Closed || !t.clientLeft
	}
	if t.recorded += len(data); len(data) == 0 || t.recorded > model.MaxRecordedBytes {
		talk.Cut = talk.Cut || len(data) > 0
		return
	}
	if last := len(talk.Turns) - 1; last < 0 ||
		fromClient && (len(talk.Turns[last].Reply) > 0 || talk.At.Network == "udp") {
		talk.Turns = append(talk.Turns, model.Turn{})
	}
	if turn := &talk.Turns[len(talk.Turns)-1]; fromClient {
		turn.Sent = append(turn.Sent, data...)
	} else {
		turn.Reply, talk.Took = append(turn.Reply, data...), time.Since(t.began)
	}
}

// tapped is one direction of a connection that is being recorded.
type tapped struct {
	io.Reader
	tap        *tap
	fromClient bool
}

func (t tapped) Read(buffer []byte) (int, error) {
	size, err := t.Reader.Read(buffer)
	t.tap.add(buffer[:size], t.fromClient, err == io.EOF)
	return size, err
}

// tappedPackets is the socket to a real server whose datagrams are being recorded.
type tappedPackets struct {
	net.Conn
	tap *tap
}

func (t tappedPackets) Read(buffer []byte) (int, error) {
	return tapped{t.Conn, t.tap, false}.Read(buffer)
}

func (t tappedPackets) Write(data []byte) (int, error) {
	t.tap.add(data, true, false)
	return t.Conn.Write(data)
}

func (n *Network) recordPackets(d *destination, server net.Conn) net.Conn {
	if d.IP.Port() == 53 {
		return server
	}
	return tappedPackets{server, n.newTap(d)}
}

// record relays a connection, and keeps what both sides say.
func (n *Network) record(d *destination, client net.Conn, dial func() (net.Conn, error)) {
	server, err := dial()
	if err != nil {
		return
	}
	defer server.Close()
	// Either side may be the first to speak.
	near, far := &conversation{Conn: client}, &conversation{Conn: server}
	for !near.hear(2*time.Millisecond) && !near.ended && !far.hear(time.Millisecond) && !far.ended {
	}
	client, server = near.unread(), far.unread()
	defer context.AfterFunc(n.ended, func() { far.SetDeadline(time.Now().Add(lastWordsTime)) })()
	if tap := n.newTap(d); startsTLS(near.pending) {
		n.recordTLS(d, client, server, tap)
	} else {
		relay(client, server, tap)
	}
}

// recordTLS ends the client's TLS here, and starts its own to the server.
func (n *Network) recordTLS(d *destination, client, server net.Conn, tap *tap) {
	var upstream *tls.Conn
	var expires int64
	var forHTTP bool
	secured := tls.Server(client, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		forHTTP = offersHTTP(hello)
		config := &tls.Config{SessionTicketsDisabled: true}
		// Whether to trust the server is the client's choice, which StandIn passes on to it.
		upstream = tls.Client(server, &tls.Config{
			ServerName: hello.ServerName, InsecureSkipVerify: true,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				config.ClientAuth = tls.RequestClientCert
				return &tls.Certificate{}, nil
			},
		})
		if err := upstream.Handshake(); err != nil {
			return nil, err
		}
		chain := upstream.ConnectionState().PeerCertificates
		expires = chain[0].NotAfter.Unix()
		certificate, err := n.certs.StandIn(chain, hostsOf(d, hello))
		if err == nil {
			config.Certificates = []tls.Certificate{*certificate}
		}
		return config, err
	}})
	err := secured.Handshake()
	if err == nil {
		relay(secured, upstream, tap)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	talk := tap.talk
	talk.TLS, talk.Refused, talk.Expires, talk.OffersHTTP = true, err != nil, expires, forHTTP
	talk.ClientCertificate = len(secured.ConnectionState().PeerCertificates) > 0
	d.tls.givenUp = d.tls.givenUp || len(talk.Turns) == 0 || talk.ClientCertificate
}
