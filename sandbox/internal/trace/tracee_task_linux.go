package trace

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// task is a traced thread. What only one handler needs to know of it is in that handler's PerTask.
type task struct {
	tid         int
	proc        string           // where the real /proc is
	programName string           // of the program that it runs, unless that is the command's
	setuid      string           // the program that it runs, if that has lost its setuid rights
	buffer      uint64           // the address of memory for new arguments, if it has been given any
	atExit      func(call *call) // set while a call's result is awaited
	afterwards  []func(*call)    // what to do, before that, when its call returns
}

func (t *task) anchor(fd int, path string) (string, bool) {
	if strings.HasPrefix(path, "/") {
		return path, true
	}
	link := t.folderLink(fd)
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

// folderLink returns the link to a task's descriptor, or to its working folder.
func (t *task) folderLink(fd int) string {
	if fd == unix.AT_FDCWD {
		return fmt.Sprintf("%s/%d/cwd", t.proc, t.tid)
	}
	return fmt.Sprintf("%s/%d/fd/%d", t.proc, t.tid, fd)
}

// resolved follows links as the task would, for which /proc/self is another process.
func (t *task) resolved(path string, followLast bool) string {
	return hostfs.ResolveWith(path, followLast, t.linkReader())
}

func (t *task) linkReader() func(link string) (string, bool) {
	return func(link string) (string, bool) {
		var buffer [unix.PathMax]byte
		if link == t.proc+"/self" || link == t.proc+"/thread-self" {
			return fmt.Sprint(t.tid), true
		}
		size, err := unix.Readlink(link, buffer[:])
		if err != nil {
			return "", false
		}
		target := string(buffer[:size])
		return target, !isUnnamed(t.proc, link) ||
			strings.HasPrefix(target, "/") && unix.Access(target, unix.F_OK) != unix.ENOENT
	}
}

// isUnnamed reports whether a path stands for an open file that has no name: a pipe, a socket, a removed file.
func isUnnamed(proc, path string) bool {
	return hostfs.Within(path, proc) && strings.Contains(path, "/fd/")
}

// openFile is what /proc tells of a descriptor.
type openFile struct {
	position int64
	flags    uint64
	flock    int // LOCK_SH or LOCK_EX, if the kernel has given it one
}

func readOpenFile(link string) (file openFile) {
	at := strings.LastIndex(link, "/fd/")
	text, _ := os.ReadFile(link[:at] + "/fdinfo/" + link[at+len("/fd/"):])
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "pos:":
			file.position, _ = strconv.ParseInt(fields[1], 10, 64)
		case len(fields) == 2 && fields[0] == "flags:":
			file.flags, _ = strconv.ParseUint(fields[1], 8, 64)
		case len(fields) > 4 && fields[0] == "lock:" && fields[2] == "FLOCK":
			file.flock = map[string]int{"READ": unix.LOCK_SH, "WRITE": unix.LOCK_EX}[fields[4]]
		}
	}
	return file
}
