package protocol

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

const (
	// MaxMessageBytes is the size of the largest request or message that is read.
	MaxMessageBytes = 64 << 20
	// MaxPacketBytes is the size of the largest datagram.
	MaxPacketBytes = 64 << 10
	// BriefSilence is how long to wait for bytes that a client would send at once, if at all.
	BriefSilence = 100 * time.Millisecond
)

// Reader gathers the bytes of a connection on which nothing marks the end of a message.
type Reader struct {
	Conn    net.Conn
	Pending []byte // what has been read and not yet used
	Ended   bool   // no more will come
}

// ReadMore adds to what is pending, and reports whether any came. It waits without limit if the timeout is zero.
func (r *Reader) ReadMore(timeout time.Duration) bool {
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	r.Conn.SetReadDeadline(deadline)
	r.Pending = slices.Grow(r.Pending, max(MaxPacketBytes, len(r.Pending)))
	size, err := r.Conn.Read(r.Pending[len(r.Pending):cap(r.Pending)])
	r.Pending = r.Pending[:len(r.Pending)+size]
	r.Ended = r.Ended || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) || len(r.Pending) > MaxMessageBytes
	return size > 0 && !r.Ended
}

// Await reads until so many bytes are pending. It returns false if the connection or the command ends first.
func (r *Reader) Await(size int, ended <-chan struct{}) bool {
	for len(r.Pending) < size && !r.Ended {
		select {
		case <-ended:
			return false
		default:
			r.ReadMore(BriefSilence)
		}
	}
	return len(r.Pending) >= size
}

// Take removes some of what is pending, and returns it.
func (r *Reader) Take(size int) (taken []byte) {
	taken, r.Pending = r.Pending[:size:size], r.Pending[size:]
	return taken
}

// Unread returns the connection as if what is pending had not been read from it.
func (r *Reader) Unread() net.Conn {
	r.Conn.SetReadDeadline(time.Time{})
	return peeked{r.Conn, io.MultiReader(bytes.NewReader(r.Pending), r.Conn)}
}

// Peek waits for the first bytes that a client sends. If they start with a capital, as a command in text does, it waits
// briefly for the rest of the line. It returns them, and the connection with nothing read.
func Peek(conn net.Conn, timeout time.Duration) ([]byte, net.Conn) {
	r := &Reader{Conn: conn}
	for r.ReadMore(timeout) && 'A' <= r.Pending[0] && r.Pending[0] <= 'Z' && !bytes.Contains(r.Pending, []byte("\n")) {
		timeout = BriefSilence
	}
	return r.Pending, r.Unread()
}

// Buffered returns a connection that is read through a reader which may hold some of its bytes already.
func Buffered(conn net.Conn, reader io.Reader) net.Conn { return peeked{conn, reader} }

// peeked is a connection whose first bytes have been looked at.
type peeked struct {
	net.Conn
	data io.Reader
}

func (p peeked) Read(buffer []byte) (int, error) { return p.data.Read(buffer) }
func (p peeked) CloseWrite() error               { return CloseWrite(p.Conn) }

// CloseWrite ends one direction of a connection, if it is of a kind that allows that.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// StartsTLS recognises the record of a handshake.
func StartsTLS(data []byte) bool { return bytes.HasPrefix(data, []byte{22, 3}) }
