package tap

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// This file holds the streams of one run of a program.

// lateOutput is how long after a program's end the output of its children still counts as its own.
const lateOutput = time.Second

// Limits are shared by the runs of one recording.
type Limits struct {
	// FileBytes stands for the command's RLIMIT_FSIZE, which does not bind the helper. It is 0 if there is none.
	FileBytes int64

	kept atomic.Int64
}

func (l *Limits) allow(size int) bool { return l.kept.Add(int64(size)) <= spec.MaxRecordedBytes }

// Run copies the streams of one program. Only one goroutine may call its methods.
type Run struct {
	// Replaced holds the streams whose pipes must take their places in the program.
	Replaced []int

	limits   *Limits
	began    time.Time
	inputs   map[int]input
	outputs  []*output
	copiers  []*copier
	caughtUp bool

	mu     sync.Mutex
	run    spec.ProgramRun
	ended  time.Time
	behind bool   // it ended before all that it wrote had been passed on
	joined bool   // 2>&1 has joined its outputs
	both   []byte // what it wrote to those, in order
	mixed  bool   // it wrote to stdout after it wrote to stderr
}

// Start takes the descriptors over, even if it fails.
func Start(streams []Stream, limits *Limits) (r *Run, err error) {
	r = &Run{limits: limits, began: time.Now(), inputs: map[int]input{}}
	var files []unix.Stat_t
	for _, s := range streams {
		var stat unix.Stat_t
		unix.Fstat(s.Real, &stat)
		flags, _ := unix.FcntlInt(uintptr(s.Real), unix.F_GETFL, 0)
		kind, isReadable := stat.Mode&unix.S_IFMT, flags&unix.O_ACCMODE != unix.O_WRONLY
		switch {
		case s.IsOutput():
			o := &output{Stream: s, room: math.MaxInt64}
			if kind == unix.S_IFREG && limits.FileBytes > 0 {
				o.room = limits.FileBytes - stat.Size
			}
			r.outputs, files, r.Replaced = append(r.outputs, o), append(files, stat), append(r.Replaced, s.FD)
		case isReadable && kind == unix.S_IFREG:
			r.inputs[s.FD] = newFileInput(s, stat.Size)
		case isReadable && kind == unix.S_IFIFO:
			in, failure := newPipeInput(s)
			err = cmp.Or(err, failure)
			if failure == nil {
				r.inputs[s.FD], r.Replaced = in, append(r.Replaced, s.FD)
			}
		default:
			closeAll(s.Real, s.Reader, s.Writer)
		}
	}
	r.joined = len(files) == 2 && files[0].Dev == files[1].Dev && files[0].Ino == files[1].Ino &&
		files[0].Mode&unix.S_IFMT != unix.S_IFCHR
	// Apart, a reader that waits on one output is not held up by the other.
	for some := range slices.Chunk(r.outputs, map[bool]int{false: 1, true: 2}[r.joined]) {
		c, failure := newCopier(some, r.keep)
		err = cmp.Or(err, failure)
		if failure == nil {
			r.copiers = append(r.copiers, c)
		}
	}
	if err != nil {
		r.End()
		return nil, err
	}
	return r, nil
}

func (r *Run) keep(fd int, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended.IsZero() && !r.behind && time.Since(r.ended) > lateOutput {
		return
	}
	stream := &r.run.Out
	if fd == 2 {
		stream = &r.run.Err
	}
	kept := data[:min(len(data), spec.MaxRecordedReply-len(*stream))]
	if !r.limits.allow(len(kept)) {
		kept = nil
	}
	r.run.Cut = r.run.Cut || len(kept) < len(data)
	r.mixed = r.mixed || r.joined && fd == 1 && len(r.run.Err) > 0
	*stream = append(*stream, kept...)
	if r.joined {
		r.both = append(r.both, kept...)
	}
}

// CatchUp takes from the real inputs what the program has read, and reports whether all that it has written has been
// passed on. Until then its parent must not learn that it has ended.
func (r *Run) CatchUp() (isDone bool) {
	r.caughtUp = true
	for _, in := range r.inputs {
		in.catchUp()
	}
	if r.isIdle() {
		return true
	}
	for _, o := range r.outputs {
		o.makeRoom()
	}
	return false
}

func (r *Run) isIdle() bool {
	return !slices.ContainsFunc(r.copiers, func(c *copier) bool { return !c.isIdle() })
}

// End is called when the program has ended.
func (r *Run) End() {
	if !r.caughtUp {
		r.CatchUp()
	}
	behind := !r.isIdle()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended, r.behind = time.Now(), behind
	for fd, in := range r.inputs {
		data, left := in.finish()
		if !r.limits.allow(len(data)) {
			data, r.run.Cut = nil, true
		}
		if fd == 0 {
			r.run.Stdin, r.run.StdinLeft = data, left
		} else if len(data) > 0 {
			r.run.Reads = append(r.run.Reads, spec.ProgramFile{Path: fmt.Sprint("/dev/fd/", fd), Data: data, Cut: left})
		}
	}
	slices.SortFunc(r.run.Reads, func(a, b spec.ProgramFile) int { return cmp.Compare(a.Path, b.Path) })
	r.inputs = nil
}

// AddTo gives a run its streams and its time. It is called after End, once the command's processes are all gone.
func (r *Run) AddTo(run *spec.ProgramRun) {
	for _, c := range r.copiers {
		select {
		case <-c.done:
		case <-time.After(time.Until(r.ended.Add(lateOutput))):
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	run.Stdin, run.StdinLeft, run.Reads = r.run.Stdin, r.run.StdinLeft, append(r.run.Reads, run.Reads...)
	run.Out, run.Err, run.Cut, run.Took = r.run.Out, r.run.Err, r.run.Cut, r.ended.Sub(r.began)
	if r.mixed && !run.Cut {
		// A stub prints all of its stdout first, so this is the only way to give the script the same.
		run.Out, run.Err = r.both, nil
	}
}
