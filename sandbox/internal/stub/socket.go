package stub

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file answers for the stubs of sockets.

const (
	maxPacketBytes = 64 << 10
	// settleTime is how long a client must be silent before a pattern that ends in * takes what it has sent.
	settleTime = 10 * time.Millisecond
	// giveUpTime is how long a client may be silent after a part of a message, before that is taken for the whole.
	giveUpTime = 3 * time.Second
)

// takeSocket finds the stub for the start of what a client sent, and logs the exchange if there is one. It returns the
// stub and the length of what that matched.
func (n *Network) takeSocket(d *destination, measure func(when string) int) (stub *model.SocketStub, size int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := n.sockets.Take(func(i int, _ match.Rule) bool {
		if !n.covers(n.spec.Sockets[i].At, d.names) {
			return false
		}
		size = measure(n.spec.Sockets[i].When)
		return size >= 0
	})
	if i < 0 {
		return nil, 0
	}
	n.noteExchange(model.Exchange{Address: n.spec.Sockets[i].At.String(), Stub: i})
	return &n.spec.Sockets[i], size
}

func (n *Network) noteExchange(x model.Exchange) {
	if !slices.Contains(n.log.Exchanges, x) {
		n.log.Exchanges = logged(&n.log, n.log.Exchanges, x, x.Stub, func(x model.Exchange) int { return x.Stub })
	}
}

// noteUnanswered names the address as the spec does, if it does.
func (n *Network) noteUnanswered(d *destination, sent []byte, overTLS bool) {
	x := model.Exchange{Address: d.names[0].String(), Sent: string(sent[:min(len(sent), maxSentBytes)]), Stub: -1}
	if i := slices.IndexFunc(n.spec.Sockets, func(s model.SocketStub) bool { return n.covers(s.At, d.names) }); i >= 0 {
		x.Address = n.spec.Sockets[i].At.String()
	}
	if x.TLS = overTLS; startsTLS(sent) {
		x.Sent, x.TLS = "", true // A handshake is different every time.
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.noteExchange(x)
}

// anySocket reports whether a stub for a destination, and that is not used up, has a pattern that passes a test.
func (n *Network) anySocket(d *destination, test func(when string) bool) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, s := range n.spec.Sockets {
		if !n.sockets.UsedUp(i) && n.covers(s.At, d.names) && test(s.When) {
			return true
		}
	}
	return false
}

// conversation is one connection to a stubbed socket.
type conversation struct {
	net.Conn
	pending []byte // what the client has sent since the last reply
	ended   bool   // it will send no more
}

// hear waits for more from the client, without limit if patience is zero. It reports whether any came.
func (c *conversation) hear(patience time.Duration) bool {
	if c.SetReadDeadline(time.Time{}); patience > 0 {
		c.SetReadDeadline(time.Now().Add(patience))
	}
	c.pending = slices.Grow(c.pending, max(maxPacketBytes, len(c.pending)))
	size, err := c.Read(c.pending[len(c.pending):cap(c.pending)])
	c.pending = c.pending[:len(c.pending)+size]
	c.ended = c.ended || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) || len(c.pending) > maxMessageBytes
	return size > 0 && !c.ended
}

func (n *Network) serveSocket(d *destination, conn net.Conn) {
	spoke := true
	if slices.ContainsFunc(n.spec.Sockets, func(s model.SocketStub) bool { return s.TLS && n.covers(s.At, d.names) }) {
		secured, forHTTP := n.handshake(d, conn)
		if secured == nil {
			return
		}
		conn = secured
		defer func() { n.noteOpening(d, spoke, forHTTP) }()
	}
	c := &conversation{Conn: conn}
	stub, _ := n.takeSocket(d, func(when string) int { return -len(when) })
	if stub == nil && !n.anySocket(d, func(string) bool { return true }) {
		c.hear(10 * settleTime)
		n.noteUnanswered(d, c.pending, false)
		return
	}
	for heard := stub != nil; ; heard = true {
		if stub != nil {
			n.sleep(stub.Delay)
			if c.Write(stub.Out); stub.Close {
				// A client may send ahead of the reply that ends the talk, but not before any stub has listened.
				if c.hangUp(); stub.When == "" && len(c.pending) > 0 {
					n.noteUnanswered(d, c.pending, false)
				}
				return
			}
		}
		if stub = n.nextMessage(d, c); stub == nil {
			// A client that hangs up without a word has only asked whether the port is open.
			if len(c.pending) > 0 {
				n.noteUnanswered(d, c.pending, false)
			} else if !heard {
				n.noteProbe(d)
				spoke = false
			}
			return
		}
	}
}

// noteProbe counts a connection with no message as a call of the first stub for its address.
func (n *Network) noteProbe(d *destination) {
	i := slices.IndexFunc(n.spec.Sockets, func(s model.SocketStub) bool { return n.covers(s.At, d.names) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.noteExchange(model.Exchange{Address: n.spec.Sockets[i].At.String(), Stub: i})
}

// hangUp ends the replies, and reads the rest. To close a socket with data unread would reset it, and lose the reply.
func (c *conversation) hangUp() {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		half.CloseWrite()
	}
	for c.hear(0) {
	}
}

// nextMessage waits until a stub matches the start of what is pending, and removes that. It returns nil if none will.
func (n *Network) nextMessage(d *destination, c *conversation) *model.SocketStub {
	if len(c.pending) == 0 && (c.ended || !c.hear(0)) {
		return nil
	}
	for {
		text := string(c.pending)
		// Nothing marks the end of a message that a final * matches, except in HTTP.
		isOpen := n.anySocket(
			d,
			func(when string) bool { return strings.HasSuffix(when, "*") && match.Prefix(when, text) >= 0 },
		)
		patience := settleTime
		if isHTTP, whole := httpProgress(c.pending); isHTTP && whole {
			isOpen = false
		} else if isHTTP {
			patience = giveUpTime
		}
		if isOpen && !c.ended && c.hear(patience) {
			continue
		}
		// A stub for all that is pending comes before one for its start, which serves a client that sends ahead.
		for _, whole := range []bool{true, false} {
			if stub, size := n.takeSocket(d, func(when string) int {
				if when == "" || whole && !match.Stars(when, text) {
					return -1
				} else if whole {
					return len(text)
				}
				return match.Prefix(when, text)
			}); stub != nil {
				c.pending = c.pending[size:]
				return stub
			}
		}
		if c.ended || !n.anySocket(d, func(when string) bool { return match.Possible(when, text) }) || !c.hear(giveUpTime) {
			return nil
		}
	}
}

// receive answers the datagrams for one destination.
func (n *Network) receive(d *destination, route Route, conn net.PacketConn) {
	defer conn.Close()
	defer context.AfterFunc(n.ended, func() { conn.SetReadDeadline(time.Now().Add(time.Millisecond)) })()
	servers := map[string]net.Conn{}
	for buffer := make([]byte, maxPacketBytes); ; {
		size, client, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		data := buffer[:size]
		reply := func(out []byte) {
			if len(out) > 0 && client != nil {
				conn.WriteTo(out, client)
			}
		}
		switch route {
		case NameServer:
			if answer, known := n.names.Answer(data); known || !n.spec.HostNetwork {
				reply(answer)
			} else {
				n.relayPacket(d, servers, client, data, func(answer []byte) {
					n.names.Learn(answer)
					reply(answer)
				})
			}
		case Real:
			n.relayPacket(d, servers, client, data, reply)
		default:
			n.answerPacket(d, data, reply)
		}
	}
}

func (n *Network) answerPacket(d *destination, data []byte, reply func([]byte)) {
	stub, _ := n.takeSocket(d, func(when string) int {
		if when == "" || match.Stars(when, string(data)) {
			return len(data)
		}
		return -1
	})
	switch {
	case stub == nil:
		n.noteUnanswered(d, data, false)
	case stub.Delay == 0:
		reply(stub.Out)
	default:
		n.working.Go(func() {
			n.sleep(stub.Delay)
			reply(stub.Out)
		})
	}
}
