package helper

import (
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// This file gives a command the streams and the signals of Spec.Parent.

func kindsOf(s *spec.Spec) (kinds [2]spec.StreamKind) {
	if s.TTY {
		return kinds
	}
	return [2]spec.StreamKind{s.Parent.Stdout, s.Parent.Stderr}
}

func isFile(kind spec.StreamKind) bool { return kind == spec.DeletedFile && hasDeletedFiles }

// openOutput returns both ends of an output stream.
func openOutput(kind spec.StreamKind) (ours, theirs *os.File, err error) {
	switch {
	case kind == spec.Socket:
		return openSocket()
	case isFile(kind):
		return openDeletedFile()
	}
	return os.Pipe()
}

func openSocket() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(pair[0])
	unix.CloseOnExec(pair[1])
	// Only a descriptor that does not block can have a deadline.
	err = unix.SetNonblock(pair[0], true)
	return os.NewFile(uintptr(pair[0]), "socket"), os.NewFile(uintptr(pair[1]), "socket"), err
}

// handOver decides whether the command can open a stream again, as by the name /dev/stdout.
func handOver(stream *os.File, s *spec.Spec) {
	switch {
	case s.User != nil && !s.Parent.Private:
		stream.Chown(int(s.User.UID), int(s.User.GID))
	case s.User == nil && s.Parent.Private:
		stream.Chmod(0) // It is the command's own, so its mode must do what root's ownership would.
	}
}

// awaitFile returns the content of a file once the command has ended, or as soon as it is over a limit. Nothing makes
// a writer wait for the reader of a file, so its size is polled.
func (s *streams) awaitFile(file *os.File, limit int64) io.Reader {
	const interval = 5 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for size := int64(0); size <= limit; {
		select {
		case <-s.finished:
			return io.NewSectionReader(file, 0, limit+1)
		case <-ticker.C:
		}
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
		if size > 0 && file == s.ours[0] {
			s.printed.Store(true)
		}
	}
	stopGrowth(file)
	return io.NewSectionReader(file, 0, limit+1)
}

var pipeSignal sync.Mutex

// ignorePipeSignal has the processes that are started before restore is called inherit an ignored SIGPIPE.
func ignorePipeSignal(ignore bool) (restore func()) {
	if !ignore {
		return func() {}
	}
	pipeSignal.Lock()
	signal.Ignore(unix.SIGPIPE)
	return func() {
		// Reset would leave it ignored. Notify puts Go's own handler back, which a child does not inherit.
		unused := make(chan os.Signal, 1)
		signal.Notify(unused, unix.SIGPIPE)
		signal.Stop(unused)
		pipeSignal.Unlock()
	}
}
