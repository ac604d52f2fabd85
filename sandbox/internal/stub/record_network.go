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
	if t.talk.LookedUp = n.names.lookedUp[d.IP.Addr()]; len(n.log.Talks) <= model.MaxRecordedCalls {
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

// record relays a connection. If the client starts TLS, it ends that here and starts its own to the server.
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
	tap := n.newTap(d)
	if !startsTLS(near.pending) {
		relay(client, server, tap)
		return
	}
	var upstream *tls.Conn
	secured := tls.Server(client, &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		// Whether to trust the server is the client's choice, which standInFor passes on to it.
		upstream = tls.Client(server, &tls.Config{ServerName: hello.ServerName, InsecureSkipVerify: true})
		if err := upstream.Handshake(); err != nil {
			return nil, err
		}
		chain := upstream.ConnectionState().PeerCertificates
		n.mu.Lock()
		tap.talk.Expires = chain[0].NotAfter.Unix()
		n.mu.Unlock()
		return n.standInFor(chain, hostsOf(d, hello))
	}})
	err = secured.Handshake()
	n.mu.Lock()
	tap.talk.TLS, tap.talk.Refused = true, err != nil
	n.mu.Unlock()
	if err == nil {
		relay(secured, upstream, tap)
	}
}
