package tracee

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// Task is a traced thread. What only one handler needs to know of it is in that handler's PerTask.
type Task struct {
	TID         int
	Proc        string // where the real /proc is
	ProgramName string // of the program that it runs, unless that is the command's
	// StartsHelper is true if the last program that it asked to run is a helper of the command, or the interpreter of
	// one.
	StartsHelper bool
	Setuid       string           // the program that it runs, if that has lost its setuid rights
	Buffer       uint64           // the address of memory for new arguments, if it has been given any
	AtExit       func(call *Call) // set while a call's result is awaited
	Afterwards   []func(*Call)    // what to do, before that, when its call returns
	arguments    memo[struct{}]
}

// Restart is called when the task has begun another program.
func (t *Task) Restart() { t.AtExit, t.Afterwards, t.Buffer, t.arguments.known = nil, nil, 0, false }

// Absolute joins a path to the folder that a descriptor is open to. It resolves no link.
func (t *Task) Absolute(fd int, path string) (string, bool) {
	if strings.HasPrefix(path, "/") {
		return path, true
	}
	link := t.FolderLink(fd)
	base, err := os.Readlink(link)
	switch {
	case err != nil:
		return "", false
	case !strings.HasPrefix(base, "/") || path == "" && strings.HasSuffix(base, " (deleted)") &&
		unix.Access(base, unix.F_OK) != nil:
		return link + "/unnamed", true
	case path == "":
		return base, true
	}
	return base + "/" + path, true
}

// FolderLink returns the link to a task's descriptor, or to its working folder.
func (t *Task) FolderLink(fd int) string {
	if fd == unix.AT_FDCWD {
		return fmt.Sprintf("%s/%d/cwd", t.Proc, t.TID)
	}
	return fmt.Sprintf("%s/%d/fd/%d", t.Proc, t.TID, fd)
}

// ProgramArguments returns the arguments of the program that the task runs, each ended by a zero byte.
func (t *Task) ProgramArguments() string {
	arguments, _ := t.arguments.get(struct{}{}, func() (string, bool) {
		text, err := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", t.Proc, t.TID))
		_, arguments, _ := strings.Cut(string(text), "\x00")
		return arguments, err == nil
	})
	return arguments
}

// Resolve follows links as the task would, for which /proc/self is another process.
func (t *Task) Resolve(path string, followLast bool) string {
	return hostfs.ResolveWith(path, followLast, t.LinkReader())
}

// LinkReader returns a function that reads a link as the task would.
func (t *Task) LinkReader() func(link string) (string, bool) {
	return func(link string) (string, bool) {
		var buffer [unix.PathMax]byte
		if link == t.Proc+"/self" || link == t.Proc+"/thread-self" {
			return fmt.Sprint(t.TID), true
		}
		size, err := unix.Readlink(link, buffer[:])
		if err != nil {
			return "", false
		}
		target := string(buffer[:size])
		return target, !IsUnnamed(t.Proc, link) ||
			strings.HasPrefix(target, "/") && unix.Access(target, unix.F_OK) != unix.ENOENT
	}
}

// IsUnnamed reports whether a path stands for an open file that has no name: a pipe, a socket, a removed file.
func IsUnnamed(proc, path string) bool {
	return hostfs.Within(path, proc) && strings.Contains(path, "/fd/")
}

// OpenFile is what /proc tells of a descriptor.
type OpenFile struct {
	Position int64
	Flags    uint64
	Flock    int // LOCK_SH or LOCK_EX, if the kernel has given it one
}

// ReadOpenFile is given a descriptor's link in /proc.
func ReadOpenFile(link string) (file OpenFile) {
	at := strings.LastIndex(link, "/fd/")
	text, _ := os.ReadFile(link[:at] + "/fdinfo/" + link[at+len("/fd/"):])
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "pos:":
			file.Position, _ = strconv.ParseInt(fields[1], 10, 64)
		case len(fields) == 2 && fields[0] == "flags:":
			file.Flags, _ = strconv.ParseUint(fields[1], 8, 64)
		case len(fields) > 4 && fields[0] == "lock:" && fields[2] == "FLOCK":
			file.Flock = map[string]int{"READ": unix.LOCK_SH, "WRITE": unix.LOCK_EX}[fields[4]]
		}
	}
	return file
}
