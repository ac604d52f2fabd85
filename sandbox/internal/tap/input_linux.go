package tap

import (
	"io"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// This file finds out what a program reads from a descriptor. It takes no more from there than the program does, since
// the rest may be the input of a loop around it.

// input watches one descriptor.
type input interface {
	// catchUp is called when the program may have ended, and before anybody else can know that.
	catchUp()
	// finish closes the descriptors. It returns what had been read at the last catchUp, and whether there was more.
	finish() (data []byte, left bool)
}

// fileInput goes by the offset, which the program shares.
type fileInput struct {
	Stream
	size, from, to int64
}

func newFileInput(s Stream, size int64) *fileInput {
	closeAll(s.Reader, s.Writer)
	from, _ := unix.Seek(s.Real, 0, io.SeekCurrent)
	return &fileInput{Stream: s, size: size, from: from, to: from}
}

func (f *fileInput) catchUp() { f.to, _ = unix.Seek(f.Real, 0, io.SeekCurrent) }

func (f *fileInput) finish() ([]byte, bool) {
	defer unix.Close(f.Real)
	if f.Reopened {
		f.from, f.to = 0, f.size
	}
	data := make([]byte, max(0, min(f.to-f.from, spec.MaxRecordedReply)))
	read, _ := unix.Pread(f.Real, data, f.from)
	return data[:max(read, 0)], f.from+int64(read) < f.size
}

// pipeInput gives the program a pipe of its own. tee(2) copies into that without taking from the real one, and each byte
// is taken only once the program has read it.
type pipeInput struct {
	Stream
	// taken is a pipe through which bytes leave the real one. splice(2) can be told not to wait, and a read cannot.
	taken         [2]int
	stop, stopped chan struct{}

	mu          sync.Mutex
	offered     int // what has been copied, and not yet taken
	data        []byte
	cut, isLeft bool
}

func newPipeInput(s Stream) (*pipeInput, error) {
	p := &pipeInput{Stream: s, stop: make(chan struct{}), stopped: make(chan struct{})}
	if err := unix.Pipe2(p.taken[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		closeAll(s.Real, s.Reader, s.Writer)
		return nil, err
	}
	go p.pass()
	return p, nil
}

func (p *pipeInput) pass() {
	const shortest, longest = 200 * time.Microsecond, 20 * time.Millisecond
	defer close(p.stopped)
	defer unix.Close(p.Writer)
	for pause := shortest; ; pause = min(2*pause, longest) {
		hasMore, err := p.offer()
		if err != nil && err != unix.EAGAIN && err != unix.EINTR {
			return
		} else if hasMore {
			pause = shortest
		}
		select {
		case <-p.stop:
			return
		case <-time.After(pause):
		}
	}
}

// offer copies more once the program has read all that it had. It returns io.EOF at the end of the real pipe.
func (p *pipeInput) offer() (hasMore bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.take()
	if p.offered > 0 {
		return false, nil
	}
	size, err := unix.Tee(p.Real, p.Writer, 64<<10, unix.SPLICE_F_NONBLOCK)
	if size == 0 {
		return false, io.EOF
	}
	p.offered = max(int(size), 0)
	return size > 0, err
}

// take removes from the real pipe what the program has read from its own.
func (p *pipeInput) take() {
	read := p.offered - unread(p.Reader)
	if read <= 0 {
		return
	}
	// Another reader of the real pipe may have been there first, and this must not wait.
	unix.Splice(p.Real, nil, p.taken[1], nil, read, unix.SPLICE_F_NONBLOCK)
	chunk := make([]byte, read)
	size, _ := unix.Read(p.taken[0], chunk)
	kept := min(max(size, 0), spec.MaxRecordedReply-len(p.data))
	p.data, p.cut, p.offered = append(p.data, chunk[:kept]...), p.cut || kept < size, p.offered-read
}

func unread(pipe int) int {
	size, _ := unix.IoctlGetInt(pipe, unix.TIOCINQ)
	return size
}

func (p *pipeInput) catchUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.take()
	p.isLeft = unread(p.Real) > 0
}

func (p *pipeInput) finish() ([]byte, bool) {
	close(p.stop)
	<-p.stopped
	closeAll(p.Real, p.Reader, p.taken[0], p.taken[1])
	return p.data, p.cut || p.isLeft
}
