package stub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// This file passes a command's traffic on to a real service.

// realAddress keeps the address that the command chose, unless that was made up for a name.
func (n *Network) realAddress(d *destination) string {
	if d.Path != "" && d.Path[0] != '@' {
		return n.HostRoot + d.Path
	} else if d.Path != "" {
		return d.Path
	}
	return net.JoinHostPort(d.names[0].Host, strconv.Itoa(d.names[0].Port))
}

// dialAhead starts the real connection before the command's own, so that a refusal can be given as one. It waits only
// briefly, since the whole command stands still meanwhile. The result waits for the rest.
func (n *Network) dialAhead(d *destination) (func() (net.Conn, error), error) {
	var conn net.Conn
	var err error
	done := make(chan struct{})
	n.working.Go(func() {
		defer close(done)
		if conn, err = new(net.Dialer).DialContext(n.ended, d.Network, n.realAddress(d)); err == nil {
			d.reached.Store(true)
			context.AfterFunc(n.ended, func() { conn.SetDeadline(time.Now().Add(lastWordsTime)) })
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

// lastWordsTime is how long what a command sent just before it ended may take to be passed on.
const lastWordsTime = 20 * time.Millisecond

// relay passes both directions of a connection on, and shows them to a tap if there is one.
func relay(client, server net.Conn, tap *tap) {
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
	} else if half, ok := to.(interface{ CloseWrite() error }); ok {
		half.CloseWrite()
	}
}

// relayPacket sends a datagram on, from a socket of its client's own, and passes back all that comes to that.
func (n *Network) relayPacket(d *destination, servers map[string]net.Conn, client net.Addr, data []byte,
	reply func([]byte)) {
	key := fmt.Sprint(client) // A Unix socket need not have an address.
	server := servers[key]
	if server == nil {
		var err error
		if len(servers) >= maxDestinations {
			for _, old := range servers {
				old.Close()
			}
			clear(servers)
		}
		if server, err = new(net.Dialer).Dial(d.Network, n.realAddress(d)); err != nil {
			return
		}
		if n.spec.Record {
			server = n.recordPackets(d, server)
		}
		servers[key] = server
		context.AfterFunc(n.ended, func() { server.SetReadDeadline(time.Now()) })
		n.working.Go(func() {
			for buffer := make([]byte, maxPacketBytes); ; {
				size, err := server.Read(buffer)
				if err == nil {
					reply(buffer[:size])
				} else if !errors.Is(err, syscall.ECONNREFUSED) {
					return
				}
			}
		})
	}
	server.Write(data)
}
