package relay

import (
	"io"
	"net"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// Recorder keeps what a command and real services say to each other. Its zero value is ready, and it is safe for
// concurrent use.
type Recorder struct {
	mu          sync.Mutex
	connections []*spec.Connection
	size        int // the bytes that have been said in all
}

// Connections returns the connections in the order that they began. If there were too many, it returns one over the limit.
func (r *Recorder) Connections() []*spec.Connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.connections
}

// Tap records one connection.
type Tap struct {
	recorder   *Recorder
	connection *spec.Connection
	began      time.Time
	clientLeft bool
}

// NewTap starts the record of a connection to a service. lookedUp says whether a name server gave its address.
func (r *Recorder) NewTap(to protocol.Service, lookedUp bool) *Tap {
	connection := &spec.Connection{At: to.Names[0], LookedUp: lookedUp}
	for _, name := range to.Names[1:] {
		connection.Names = append(connection.Names, name.Host)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.connections) <= spec.MaxRecordedCalls {
		r.connections = append(r.connections, connection)
	}
	return &Tap{recorder: r, connection: connection, began: time.Now()}
}

// change edits the record of the connection.
func (t *Tap) change(edit func(*spec.Connection)) {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	edit(t.connection)
}

func (t *Tap) add(data []byte, fromClient, ended bool) {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	connection := t.connection
	if ended {
		t.clientLeft = t.clientLeft || fromClient
		connection.Closed = connection.Closed || !t.clientLeft
	}
	t.recorder.size += len(data)
	if len(data) == 0 || t.recorder.size > spec.MaxRecordedBytes {
		connection.Cut = connection.Cut || len(data) > 0
		return
	}
	if last := len(connection.RoundTrips) - 1; last < 0 ||
		fromClient && (len(connection.RoundTrips[last].Reply) > 0 || connection.At.Network == "udp") {
		connection.RoundTrips = append(connection.RoundTrips, spec.RoundTrip{})
	}
	if trip := &connection.RoundTrips[len(connection.RoundTrips)-1]; fromClient {
		trip.Sent = append(trip.Sent, data...)
	} else {
		trip.Reply, connection.Took = append(trip.Reply, data...), time.Since(t.began)
	}
}

// tapped is one direction of a connection that is being recorded.
type tapped struct {
	io.Reader
	tap        *Tap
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
	tap *Tap
}

func (t tappedPackets) Read(buffer []byte) (int, error) {
	return tapped{t.Conn, t.tap, false}.Read(buffer)
}

func (t tappedPackets) Write(data []byte) (int, error) {
	t.tap.add(data, true, false)
	return t.Conn.Write(data)
}
