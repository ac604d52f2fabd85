package helper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// streams are a command's standard files. They are always the helper's own
// pipes or terminals, so that >/dev/stdout cannot truncate the operator's log.
type streams struct {
	theirs    [3]*os.File
	ours      [2]*os.File
	captured  [2]spec.Stream
	terminals []string
	input     *os.File      // the other end of an input that stays open
	finished  chan struct{} // closed when the command's processes are gone
	joined    bool
	reading   sync.WaitGroup
	printed   atomic.Bool // something has arrived on stdout
}

// Write notes that stdout is not empty.
func (s *streams) Write(data []byte) (int, error) {
	s.printed.Store(true)
	return len(data), nil
}

func openStreams(spec *spec.Spec, overflow func()) (*streams, error) {
	s := &streams{finished: make(chan struct{}), joined: spec.Parent.Joined}
	kinds := kindsOf(spec)
	for i := range s.ours {
		var err error
		if spec.TTY {
			// A terminal each, so that checks can still tell the streams apart.
			s.ours[i], s.theirs[i+1], err = openTerminal(spec.Window)
		} else {
			s.ours[i], s.theirs[i+1], err = openOutput(kinds[i])
		}
		if err != nil {
			return nil, fmt.Errorf("cannot open the command's output: %w", err)
		}
		if spec.TTY {
			s.terminals = append(s.terminals, s.theirs[i+1].Name())
		}
		handOver(s.theirs[i+1], spec)
		s.reading.Go(func() {
			var source io.Reader = s.ours[i]
			if isFile(kinds[i]) {
				source = s.awaitFile(s.ours[i], spec.Limits.Output)
			} else if i == 0 {
				source = io.TeeReader(source, s)
			}
			s.captured[i] = readBounded(source, spec.Limits.Output)
			if s.captured[i].Truncated {
				overflow()
			}
		})
	}
	return s, s.openInput(spec)
}

func openTerminal(size spec.Window) (ours, theirs *os.File, err error) {
	ours, theirs, err = pty.Open()
	if err != nil {
		return nil, nil, err
	}
	return ours, theirs, pty.Setsize(theirs, &pty.Winsize{Cols: uint16(size.Columns), Rows: uint16(size.Rows)})
}

func (s *streams) openInput(spec *spec.Spec) (err error) {
	if len(spec.Stdin) == 0 && spec.Parent.OpenInput {
		s.input, s.theirs[0], err = openSocket()
		return err
	}
	if len(spec.Stdin) == 0 && !spec.StdinPipe {
		if !spec.TTY {
			s.theirs[0], err = os.Open(os.DevNull)
			return err
		}
		// An end-of-file is typed ahead, so that "no input" does not hang.
		_, typeErr := s.ours[0].Write([]byte{4})
		s.theirs[0], err = os.OpenFile(s.terminals[0], os.O_RDWR|unix.O_NOCTTY, 0)
		return errors.Join(typeErr, err)
	}
	var feed *os.File
	s.theirs[0], feed, err = os.Pipe()
	if err != nil {
		return err
	}
	handOver(feed, spec)
	go func() {
		feed.Write(spec.Stdin) // a command need not read its input
		feed.Close()
	}()
	return nil
}

func (s *streams) descriptors() []uintptr {
	return []uintptr{s.theirs[0].Fd(), s.theirs[1].Fd(), s.theirs[2].Fd()}
}

// release closes the helper's copies of the command's descriptors.
func (s *streams) release() {
	for _, file := range s.theirs {
		file.Close()
	}
}

// finish returns what was captured, once the command's processes are gone.
func (s *streams) finish() (stdout, stderr spec.Stream) {
	close(s.finished)
	s.input.Close()
	// With no isolation, a process out of reach may still hold a pipe.
	for _, file := range s.ours {
		file.SetReadDeadline(time.Now().Add(5 * time.Second))
		defer file.Close()
	}
	s.reading.Wait()
	stdout, stderr = s.captured[0], s.captured[1]
	if s.joined {
		stdout = spec.Stream{Data: append(stdout.Data, stderr.Data...), Truncated: stdout.Truncated || stderr.Truncated}
	}
	return stdout, stderr
}

// readBounded reads until the end, or one byte past the limit. Any error is
// the end: a terminal's is EIO.
func readBounded(source io.Reader, limit int64) spec.Stream {
	var data []byte
	for {
		if len(data) == cap(data) {
			data = slices.Grow(data, int(min(max(3*int64(len(data)), 4096), limit+1-int64(len(data)))))
		}
		size, err := source.Read(data[len(data):cap(data)])
		data = data[:len(data)+size]
		if int64(len(data)) > limit {
			return spec.Stream{Data: data[:limit], Truncated: true}
		}
		if err != nil {
			return spec.Stream{Data: data, Truncated: errors.Is(err, os.ErrDeadlineExceeded)}
		}
	}
}

// closeInheritedOnExec keeps the operator's open files from the command.
func closeInheritedOnExec(descriptorDir string) {
	names, _ := hostfs.ListNames(descriptorDir)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}
