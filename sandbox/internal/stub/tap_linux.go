package stub

import (
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// This file finds out what a real program reads from a descriptor. It takes no more from there than the program does,
// since the rest may be the input of a loop around it.

// tap watches a descriptor that a program is about to inherit. The function that it returns is called when the program
// has ended, and gives what that read, and whether there was more. With reopened, the program opens it again by name.
func tap(fd int, reopened bool) (finish func() (data []byte, left bool)) {
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err == nil && flags&unix.O_ACCMODE != unix.O_WRONLY && unix.Fstat(fd, &stat) == nil {
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
			return tapFile(fd, stat.Size, reopened)
		case unix.S_IFIFO:
			if p, err := newPipeTap(fd); err == nil {
				go p.pass()
				return p.finish
			}
		}
	}
	return func() ([]byte, bool) { return nil, false }
}

// tapFile goes by the offset, which the program shares.
func tapFile(fd int, size int64, reopened bool) func() ([]byte, bool) {
	from, _ := unix.Seek(fd, 0, io.SeekCurrent)
	return func() ([]byte, bool) {
		to, _ := unix.Seek(fd, 0, io.SeekCurrent)
		if reopened {
			from, to = 0, size
		}
		data := make([]byte, max(0, min(to-from, spec.MaxRecordedReply)))
		read, _ := unix.Pread(fd, data, from)
		return data[:max(read, 0)], from+int64(read) < size
	}
}

// pipeTap gives the program a pipe of its own. tee(2) copies into that without taking from the real one, and each byte
// is taken only once the program has read it.
type pipeTap struct {
	real, reader, writer int
	stop, stopped        chan struct{}
	offered              int // what has been copied, and not yet taken
	data                 []byte
	left                 bool
}

func newPipeTap(fd int) (*pipeTap, error) {
	real, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	var own [2]int
	if err := unix.Pipe2(own[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	p := &pipeTap{real: real, reader: own[0], writer: own[1], stop: make(chan struct{}), stopped: make(chan struct{})}
	return p, unix.Dup3(p.reader, fd, 0)
}

func (p *pipeTap) pass() {
	const shortest, longest = 200 * time.Microsecond, 20 * time.Millisecond
	defer close(p.stopped)
	defer unix.Close(p.writer)
	for pause := shortest; ; pause = min(2*pause, longest) {
		p.take()
		if p.offered == 0 {
			size, err := unix.Tee(p.real, p.writer, 64<<10, unix.SPLICE_F_NONBLOCK)
			if size > 0 {
				p.offered, pause = int(size), shortest
			} else if err != unix.EAGAIN && err != unix.EINTR {
				return
			}
		}
		select {
		case <-p.stop:
			return
		case <-time.After(pause):
		}
	}
}

// take removes from the real pipe what the program has read from its own.
func (p *pipeTap) take() {
	if p.offered == 0 {
		return
	}
	read := p.offered - unread(p.reader)
	// Another reader of the real pipe may have been there first, and this must not wait.
	chunk := make([]byte, max(0, min(read, unread(p.real))))
	size, _ := unix.Read(p.real, chunk)
	kept := min(max(size, 0), spec.MaxRecordedReply-len(p.data))
	p.data, p.left, p.offered = append(p.data, chunk[:kept]...), p.left || kept < size, p.offered-read
}

func unread(pipe int) int {
	size, _ := unix.IoctlGetInt(pipe, unix.TIOCINQ)
	return size
}

func (p *pipeTap) finish() ([]byte, bool) {
	close(p.stop)
	<-p.stopped
	p.take()
	return p.data, p.left || unread(p.real) > 0
}
