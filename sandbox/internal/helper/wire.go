package helper

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/spec"
)

// Request is the parent's first message. Its second, the start message, is a single byte.
type Request struct {
	Level  spec.Level
	Spec   spec.Spec
	Layout rootfs.Layout
	// TimerSlack is the parent's, in nanoseconds. The command gets it in place of the helper's.
	TimerSlack int
	// Nice is the parent's niceness, if that is positive. The helper has then been started in the parent's session.
	Nice int
	// Slot is the sandbox's place in the budget's table, which the helper has as its descriptor 3.
	Slot int
}

// reply answers each of the parent's two messages. Errors are sent this way so
// that they cannot be taken for the command's own exit code.
type reply struct {
	Failure *spec.SetupError
	Result  *spec.Result
	// These two are only notices, that the command is waiting or that its last run is over. The answer follows.
	Idle, Ended bool
	Sizes       []int // the sizes of the streams, whose bytes follow unencoded so that they are held only once
}

// Conn is one end of the socket between parent and helper. It carries gob,
// since JSON would alter paths that are not UTF-8.
type Conn struct {
	socket  *os.File
	reader  *bufio.Reader
	writer  *bufio.Writer // gob writes the description of each type by itself
	encoder *gob.Encoder
	decoder *gob.Decoder
	// OnIdle and OnEnded, if they are set, are called for those notices.
	OnIdle, OnEnded func()
}

// NewConn takes over a socket.
func NewConn(socket *os.File) *Conn {
	reader, writer := bufio.NewReader(socket), bufio.NewWriter(socket)
	return &Conn{
		socket: socket, reader: reader, writer: writer, encoder: gob.NewEncoder(writer), decoder: gob.NewDecoder(reader),
	}
}

func (w *Conn) sendReply(r reply) error {
	var blobs [][]byte
	for _, stream := range r.streams() {
		blobs = append(blobs, stream.Data)
		r.Sizes = append(r.Sizes, len(stream.Data))
		stream.Data = nil
	}
	if err := w.encoder.Encode(r); err != nil {
		return err
	}
	for _, blob := range blobs {
		w.writer.Write(blob) // Flush returns the first error.
	}
	return w.writer.Flush()
}

func (w *Conn) receiveReply() (reply, error) {
	var r reply
	if err := w.decoder.Decode(&r); err != nil {
		return r, err
	}
	if r.Idle || r.Ended {
		if r.Idle && w.OnIdle != nil {
			w.OnIdle()
		} else if r.Ended && w.OnEnded != nil {
			w.OnEnded()
		}
		return w.receiveReply()
	}
	for i, stream := range r.streams() {
		stream.Data = make([]byte, r.Sizes[i])
		if _, err := io.ReadFull(w.reader, stream.Data); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (r reply) streams() []*spec.Stream {
	if r.Result == nil {
		return nil
	}
	return r.Result.Streams()
}

// SetUp sends the request, and waits until the helper has built the sandbox.
func (w *Conn) SetUp(ctx context.Context, request Request) error {
	_, err := w.exchange(ctx, workTimeout, func() error { return cmp.Or(w.encoder.Encode(request), w.writer.Flush()) })
	return err
}

// Run sends the start message, and waits for the result of the spec that was set up.
func (w *Conn) Run(ctx context.Context, spec spec.Spec) (*spec.Result, error) {
	limit := time.Duration(max(spec.Runs, 1)) * (max(spec.Timeout,
		spec.RunFor) + maxExtension(spec.Timeout) + termGrace + orphanGrace)
	// The max guards against overflow.
	return w.exchange(ctx, max(limit, limit+workTimeout), func() error {
		_, err := w.socket.Write([]byte{1})
		return err
	})
}

// AwaitRemoval is called after a result. It reports whether the helper has removed its sandbox, and can make another.
func (w *Conn) AwaitRemoval(limit time.Duration) bool {
	_, err := w.exchange(context.Background(), limit, func() error { return nil })
	return err == nil
}

// Close closes the socket, which makes the helper clean up and exit.
func (w *Conn) Close() { w.socket.Close() }

// workTimeout limits the time for the helper's own work, which a dead network mount can stall for ever.
const workTimeout = 2 * time.Minute

func (w *Conn) exchange(ctx context.Context, limit time.Duration, send func() error) (*spec.Result, error) {
	socket := w.socket
	socket.SetDeadline(time.Now().Add(limit))
	stop := context.AfterFunc(ctx, func() { socket.SetDeadline(time.Unix(1, 0)) })
	var answer reply
	err := send()
	if err == nil {
		answer, err = w.receiveReply()
	}
	switch {
	case !stop() || ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errors.New("the sandbox stopped answering; look for a dead network mount")
	case err != nil:
		return nil, fmt.Errorf("the sandbox's helper died (%w); see whether the host ran out of memory", err)
	case answer.Failure != nil:
		return nil, answer.Failure
	}
	return answer.Result, nil
}
