package tracee_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhatAnOpenDoesWithItsPath(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	for _, c := range []struct {
		flags   int
		use     tracee.Use
		follows bool
	}{
		{unix.O_RDONLY, tracee.Lists, true},
		{unix.O_PATH | unix.O_WRONLY | unix.O_NOFOLLOW, tracee.Reads, false},
		{unix.O_RDWR, tracee.Writes, true},
		{unix.O_RDONLY | unix.O_TRUNC, tracee.Replaces, true},
		{unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL, tracee.Creates, false},
	} {
		call := r.Call(unix.SYS_OPENAT, unix.AT_FDCWD, "file", c.flags)
		if use, _ := call.Uses(); use != c.use || call.FollowsLast() != c.follows {
			t.Errorf("%+v: got %d and %t", c, use, call.FollowsLast())
		}
	}
}

func TestAPathIsLocatedAsTheTaskWouldFindIt(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	folder, file := r.Open(r.Host), r.Write(r.Host+"/file", "")
	if err := os.Symlink("file", r.Host+"/link"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		fd     int
		path   string
		follow bool
		want   string
	}{
		{folder, "link", true, file},
		{folder, "link", false, r.Host + "/link"},
		{-1, file, true, file},
		{-1, fmt.Sprintf("/proc/self/fd/%d/file", folder), true, file},
		{-1, "file", true, ""},
	} {
		call := r.Call(unix.SYS_OPENAT, c.fd, c.path)
		if got, _ := call.Locate(call.File, c.follow); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAReusedIDInheritsNothing(t *testing.T) {
	const parent, child = 1 << 30, 1<<30 + 1 // above any id that the kernel gives out
	table := tracee.NewTable("/proc", map[int]bool{})
	counts := tracee.NewPerTask[int](table)
	table.Add(parent)
	table.MarkOther(parent)
	table.Mark(parent, tracee.BeneathSource)
	table.NoteFork(child, parent)
	table.Add(child)
	*counts.Of(child) = 3
	if !table.RunsOther(child) || !table.IsBeneathSource(child) || table.IsForeign(child) {
		t.Error("the child is not like its parent")
	}
	table.Drop(child)
	if table.OwnerOf(child) != tracee.Nobody {
		t.Error("the id is still the command's")
	}
	table.Add(child)
	if table.RunsOther(child) || table.IsBeneathSource(child) || *counts.Of(child) != 0 {
		t.Error("the new task has the state of the old one")
	}
}
