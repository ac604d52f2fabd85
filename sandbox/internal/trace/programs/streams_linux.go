package programs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/tap"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file has a task that is about to run a source send its streams to the helper, and put pipes in their places. It
// makes one call for that each time that it comes to its execve, and then comes to that again. Every descriptor that it
// opens on the way is closed by the execve.

// handover is how far a task has got with that.
type handover struct {
	run     *sourceRun
	streams []tap.Stream
	steps   []step
	opened  []int
	// isBare is true of a file that has no shebang. bash runs one without an execve, and so closes nothing.
	isBare bool
}

// step is one call. Its arguments may depend on the results of earlier ones.
type step struct {
	number   int
	args     func(c *tracee.Call) [7]uint64
	returned func(c *tracee.Call) error // may be nil
}

func plainStep(number, first, second int) step {
	return step{number: number, args: func(*tracee.Call) [7]uint64 { return [7]uint64{1: uint64(first), 2: uint64(second)} }}
}

// streamsOf returns the outputs of a task, its standard input, and each descriptor that an argument names, as bash's
// <(...) does. It leaves out those that are closed, and inputs of a kind that cannot be watched.
func streamsOf(task *tracee.Task, args []string) (streams []tap.Stream) {
	var reopened []int
	for _, arg := range args {
		path := strings.Replace(arg[strings.LastIndexByte(arg, '=')+1:], "/dev/stdin", "/dev/fd/0", 1)
		number, isDescriptor := strings.CutPrefix(path, "/dev/fd/")
		if fd, err := strconv.Atoi(number); isDescriptor && err == nil && (fd == 0 || fd > 2) {
			reopened = append(reopened, fd)
		}
	}
	for _, fd := range slices.Compact(slices.Sorted(slices.Values(append([]int{0, 1, 2}, reopened...)))) {
		var stat unix.Stat_t
		link := task.FolderLink(fd)
		if unix.Stat(link, &stat) != nil || tracee.ReadOpenFile(link).Flags&unix.O_CLOEXEC != 0 {
			continue
		}
		s := tap.Stream{FD: fd, Real: fd, Reopened: slices.Contains(reopened, fd)}
		if kind := stat.Mode & unix.S_IFMT; s.IsOutput() || kind == unix.S_IFREG || kind == unix.S_IFIFO {
			streams = append(streams, s)
		}
	}
	return streams[:min(len(streams), tap.MaxStreams)]
}

func (h *Recorder) newHandover(run *sourceRun, path string, streams []tap.Stream) *handover {
	start := startOf(path)
	o := &handover{run: run, streams: streams, isBare: start != nil && !bytes.HasPrefix(start, []byte("#!")) && isText(start)}
	if len(streams) == 0 {
		return o
	}
	for i := range streams {
		o.steps = append(o.steps, step{unix.SYS_PIPE2,
			func(c *tracee.Call) [7]uint64 { return [7]uint64{1: c.Buffer, 2: unix.O_CLOEXEC} },
			func(c *tracee.Call) error {
				var ends [2]int32
				_, err := binary.Decode(c.Memory(c.Buffer, 8), binary.NativeEndian, &ends)
				streams[i].Reader, streams[i].Writer = int(ends[0]), int(ends[1])
				o.opened = append(o.opened, streams[i].Reader, streams[i].Writer)
				return err
			}})
	}
	var mailbox, socket uint64
	result := func(into *uint64) func(*tracee.Call) error {
		return func(c *tracee.Call) error {
			*into, o.opened = uint64(c.Result()), append(o.opened, int(c.Result()))
			return nil
		}
	}
	o.steps = append(o.steps,
		// The mailbox's own path may be too long for the address of a socket.
		step{unix.SYS_OPENAT, func(c *tracee.Call) [7]uint64 {
			c.Store(c.Buffer, []byte(h.mailbox.Path+"\x00"))
			return [7]uint64{2: c.Buffer, 3: unix.O_PATH | unix.O_CLOEXEC}
		}, result(&mailbox)},
		step{unix.SYS_SOCKET, func(*tracee.Call) [7]uint64 {
			return [7]uint64{1: unix.AF_UNIX, 2: unix.SOCK_DGRAM | unix.SOCK_CLOEXEC}
		}, result(&socket)},
		step{unix.SYS_SENDMSG, func(c *tracee.Call) [7]uint64 {
			c.Store(c.Buffer, tap.Message(c.Buffer, c.TID, fmt.Sprintf("%s/thread-self/fd/%d", h.At.Proc, mailbox), streams))
			return [7]uint64{1: socket, 2: c.Buffer}
		}, func(c *tracee.Call) error { return h.startCopying(o, c.TID) }},
	)
	return o
}

// startCopying is called when the streams have been sent. It adds the steps that put the pipes in place.
func (h *Recorder) startCopying(o *handover, tid int) (err error) {
	env.Unconfined(func() {
		var received []tap.Stream
		received, err = h.mailbox.Take(tid, o.streams)
		if err == nil {
			o.run.streams, err = tap.Start(received, &h.limits)
		}
	})
	for _, s := range o.streams {
		if err != nil || !slices.Contains(o.run.streams.Replaced, s.FD) {
			continue
		}
		end := s.Reader
		if s.IsOutput() {
			end = s.Writer
		}
		o.steps = append(o.steps, plainStep(unix.SYS_DUP3, end, s.FD))
	}
	for _, fd := range o.opened {
		if o.isBare {
			o.steps = append(o.steps, plainStep(unix.SYS_CLOSE, fd, 0))
		}
	}
	return err
}

// next has the task make the first of the calls that are left. If that fails, so does its execve.
func (o *handover) next(c *tracee.Call, failed func(error)) {
	const restartOrFail = syscall.Errno(512) // ERESTARTSYS: a signal came while the mailbox was full
	before, current := c.Registers, o.steps[0]
	c.Substitute(current.number, current.args(c), func(c *tracee.Call) {
		var err error
		switch errno := c.Errno(); {
		case errno == restartOrFail:
			c.RepeatCall(before, nil)
			return
		case errno != 0:
			err = errno
		case current.returned != nil:
			err = current.returned(c)
		}
		if err != nil {
			failed(err)
			c.RestoreArguments(before.Arguments())
			c.SetResult(-int64(env.ErrnoOf(err)))
			return
		}
		o.steps = o.steps[1:]
		c.RepeatCall(before, nil)
	})
}
