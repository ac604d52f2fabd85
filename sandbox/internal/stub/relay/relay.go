// Package relay passes a command's traffic on to a real service, and can record what both sides say.
package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// drainTime is how long what a command sent just before it ended may take to be passed on.
	drainTime = 20 * time.Millisecond
	// maxClients bounds the sockets that are open for the datagrams to one service.
	maxClients = 900
)

// Upstream is one real service.
type Upstream struct {
	Network, Address string
	Ended            context.Context // done when the command has ended
	Working          *sync.WaitGroup // counts the goroutines that it starts
	// NewTap, if it is set, has what is said recorded. It is called for each connection, and each client of datagrams.
	NewTap func() *Tap

	reached atomic.Bool
	sockets map[string]net.Conn // for datagrams, by the client's address
}

// Dialing waits for a connection to a real service.
type Dialing func() (net.Conn, error)

// Reached reports whether the service has accepted a connection.
func (u *Upstream) Reached() bool { return u.reached.Load() }

// Dial starts the real connection before the command's own, so that a refusal can be given as one. It waits only
// briefly, since the whole command stands still meanwhile. The result waits for the rest. The account, if there is one,
// is the command's: the server of a Unix socket may go by that.
func (u *Upstream) Dial(as *spec.Account) (Dialing, error) {
	var conn net.Conn
	var err error
	done := make(chan struct{})
	u.Working.Go(func() {
		defer close(done)
		err = withAccount(as, func() (err error) {
			conn, err = new(net.Dialer).DialContext(u.Ended, u.Network, u.Address)
			return err
		})
		if err == nil {
			u.reached.Store(true)
			context.AfterFunc(u.Ended, func() { conn.SetDeadline(time.Now().Add(drainTime)) })
		}
	})
	wait := func() (net.Conn, error) {
		<-done
		return conn, err
	}
	select {
	case <-done:
		return wait, err
	case <-time.After(500 * time.Millisecond):
		return wait, nil
	}
}

// Relay passes a connection on until both sides have ended it, and closes the server's.
func (u *Upstream) Relay(client, server net.Conn, standIn StandIn) Outcome {
	defer server.Close()
	if u.NewTap == nil {
		passBoth(client, server, nil)
		return Passed
	}
	return u.record(client, server, standIn)
}

// passBoth passes both directions of a connection on, and shows them to a tap if there is one.
func passBoth(client, server net.Conn, tap *Tap) {
	defer server.Close()
	var both sync.WaitGroup
	var sent, received io.Reader = client, server
	if tap != nil {
		sent, received = tapped{client, tap, true}, tapped{server, tap, false}
	}
	both.Go(func() { pass(server, sent, client) })
	pass(client, received, server)
	both.Wait()
}

// pass copies one direction of a connection, and then ends that direction.
func pass(to net.Conn, data io.Reader, from net.Conn) {
	if _, err := io.Copy(to, data); err != nil {
		from.Close()
		to.Close()
	} else {
		protocol.CloseWrite(to)
	}
}

// Send passes a datagram on, from a socket of its client's own, and passes back all that comes to that. It is not safe
// for concurrent use.
func (u *Upstream) Send(client net.Addr, datagram []byte, reply func([]byte)) {
	key := fmt.Sprint(client) // A Unix socket need not have an address.
	if u.sockets[key] == nil {
		if u.sockets == nil || len(u.sockets) >= maxClients {
			for _, old := range u.sockets {
				old.Close()
			}
			u.sockets = map[string]net.Conn{}
		}
		server, err := new(net.Dialer).Dial(u.Network, u.Address)
		if err != nil {
			return
		}
		if u.NewTap != nil {
			server = tappedPackets{server, u.NewTap()}
		}
		u.sockets[key] = server
		context.AfterFunc(u.Ended, func() { server.SetReadDeadline(time.Now()) })
		u.Working.Go(func() { passReplies(server, reply) })
	}
	u.sockets[key].Write(datagram)
}

func passReplies(server net.Conn, reply func([]byte)) {
	buffer := make([]byte, protocol.MaxPacketBytes)
	for {
		size, err := server.Read(buffer)
		if err == nil {
			reply(buffer[:size])
		} else if !errors.Is(err, syscall.ECONNREFUSED) {
			return
		}
	}
}
