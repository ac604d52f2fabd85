package process

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Handle is an open folder of /proc. It stands for one process or thread for good: once that has been reaped, every use
// fails, whoever has its id by then. What is read through a Handle is therefore true of what is signalled through it.
type Handle struct {
	proc    string
	pid, fd int
}

// Open returns whichever process has an id now. Unless it is a child that the caller has not reaped, the caller must
// then check that it is the one that was meant. proc is where /proc is mounted.
func Open(proc string, pid int) (*Handle, error) {
	fd, err := unix.Open(proc+"/"+strconv.Itoa(pid), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &Handle{proc, pid, fd}, nil
}

// Close releases the descriptor.
func (h *Handle) Close() { unix.Close(h.fd) }

// Signal sends a signal to the process, or to the process of which the thread is a part.
func (h *Handle) Signal(signal syscall.Signal) error {
	err := unix.PidfdSendSignal(h.fd, signal, nil, 0)
	if err != unix.ENOSYS && err != unix.EPERM {
		return err
	}
	// Linux before 5.1 lacks that call, and an old seccomp profile denies it. The nearest thing is a check just before.
	if _, err := h.Stat(); err != nil {
		return err
	}
	return unix.Kill(h.pid, signal)
}

// Stat reads the state of the process.
func (h *Handle) Stat() (Stat, error) { return readStat(h.fd, "stat", h.pid) }

// DescendsFrom reports whether the process is a child of another, or a child of such a child, and so on.
func (h *Handle) DescendsFrom(ancestor int) bool {
	for current := h; ; {
		parent, err := current.parent()
		if current != h {
			current.Close()
		}
		switch {
		case errors.Is(err, errNoParent), err != nil && current == h:
			return false
		case err != nil:
			current = h // A process on the way has ended, and its children have a new parent.
		case parent.pid == ancestor:
			parent.Close()
			return true
		default:
			current = parent
		}
	}
}

var errNoParent = errors.New("the process has no parent that can be seen")

func (h *Handle) parent() (*Handle, error) {
	for {
		before, err := h.Stat()
		if err != nil {
			return nil, err
		}
		parent, openErr := Open(h.proc, before.Parent)
		// If the parent had ended before it was opened, the process would have another by now.
		after, err := h.Stat()
		switch {
		case err != nil || after.Parent != before.Parent:
			if openErr == nil {
				parent.Close()
			}
		case openErr != nil:
			return nil, errNoParent
		default:
			return parent, nil
		}
	}
}

// SignalDescendant signals the process that has an id now, if it descends from this one.
func SignalDescendant(proc string, pid int, signal syscall.Signal) {
	if target, err := Open(proc, pid); err == nil {
		defer target.Close()
		if target.DescendsFrom(os.Getpid()) {
			target.Signal(signal)
		}
	}
}

// Stat is a part of /proc/PID/stat.
type Stat struct {
	PID, Parent, Group int
	Name               string
	State              byte
	Threads            int
	Resident           int64 // in bytes
}

// Ended reports whether the process is a zombie. One whose first thread alone has ended is not.
func (s Stat) Ended() bool { return s.State == 'Z' && s.Threads < 2 }

// readAt reads a file of /proc with one call, by its path from an open folder.
func readAt(dir int, path string, buffer []byte) ([]byte, error) {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	size, err := unix.Read(fd, buffer)
	return buffer[:max(size, 0)], err
}

func readStat(dir int, path string, pid int) (Stat, error) {
	text, err := readAt(dir, path, make([]byte, 1024))
	if err != nil {
		return Stat{}, err
	}
	// The name may hold spaces and brackets of its own.
	left, right := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := strings.Fields(string(text[right+1:]))
	if left < 0 || right < left || len(fields) < 22 {
		return Stat{}, unix.EINVAL
	}
	field := func(number int) int { // numbered as in proc_pid_stat(5)
		value, _ := strconv.Atoi(fields[number-3])
		return value
	}
	if field(20) == 0 {
		return Stat{}, unix.ESRCH // It is being reaped, and has no threads and no parent any more.
	}
	return Stat{
		PID: pid, Parent: field(4), Group: field(5), Name: string(text[left+1 : right]), State: fields[0][0],
		Threads: field(20), Resident: int64(field(24)) * int64(os.Getpagesize()),
	}, nil
}
