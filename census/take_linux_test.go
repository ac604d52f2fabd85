package census

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// watchOpens returns a function that says whether a FIFO has been opened since,
// which would release the writer that it leaves waiting there.
func watchOpens(t *testing.T, path string) func() bool {
	t.Helper()
	opened := make(chan error, 1)
	go func() {
		fd, err := uninterrupted(func() (int, error) { return unix.Open(path, unix.O_WRONLY, 0) })
		if err == nil {
			unix.Close(fd)
		}
		opened <- err
	}()
	const settle = 50 * time.Millisecond
	time.Sleep(settle)
	return func() bool {
		select {
		case err := <-opened:
			must(t, err)
			return true
		case <-time.After(settle):
			reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
			must(t, err)
			must(t, <-opened)
			reader.Close()
			return false
		}
	}
}

func TestFIFOIsNeverOpened(t *testing.T) {
	tree(t, "live/", "link -> live/fifo")
	must(t, unix.Mkfifo("live/fifo", 0o644))
	wasOpened := watchOpens(t, "live/fifo")
	equal(t, take(t, "live", "link").Files(), 2)
	equal(t, wasOpened(), false)
}

func TestFileSwappedForFIFO(t *testing.T) {
	swap := func(t *testing.T, o opener) pinned {
		tree(t, "file")
		file, err := o.pin(place{dir: unix.AT_FDCWD, name: "file"}, new(unix.Stat_t))
		must(t, err)
		t.Cleanup(file.release)
		must(t, os.Remove("file"))
		must(t, unix.Mkfifo("file", 0o644))
		return file
	}
	t.Run("the old file is read", func(t *testing.T) {
		o := newOpener()
		defer o.close()
		file := swap(t, o)
		wasOpened := watchOpens(t, "file")
		w, e := worker{walk: &walk{ctx: t.Context()}}, entry{size: 4}
		must(t, w.hash(&e, file))
		equal(t, e.digest, sha256.Sum256([]byte("file")))
		equal(t, wasOpened(), false)
	})
	t.Run("without /proc it is noticed", func(t *testing.T) {
		if _, err := swap(t, opener{-1}).open(); err != errReplaced {
			t.Errorf("got %v, want %v", err, errReplaced)
		}
	})
}

func TestListedFileThatBecameAFIFOIsNotRead(t *testing.T) {
	tree(t, "live/")
	must(t, unix.Mkfifo("fifo", 0o644))
	w := worker{walk: &walk{ctx: t.Context(), opener: opener{-1}}}
	e, err := w.visit("fifo", place{dir: unix.AT_FDCWD, name: "fifo", regular: true})
	must(t, err)
	equal(t, e.typ == typeFIFO && !e.hashed, true)
}

func TestFIFOMountedOnAFileIsNeverOpened(t *testing.T) {
	tree(t, "live/", "live/file")
	must(t, unix.Mkfifo("fifo", 0o644))
	wasOpened := watchOpens(t, "fifo")
	var e *entry
	visited := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends here, and its mounts with it.
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err == nil {
			err = unix.Mount("fifo", "live/file", "", unix.MS_BIND, "")
		}
		if err == nil {
			w := worker{walk: &walk{ctx: t.Context(), opener: opener{-1}}}
			e, err = w.visit("live/file", place{dir: unix.AT_FDCWD, name: "live/file", regular: true})
			unix.Unmount("live/file", 0)
		}
		visited <- err
	}()
	err, opened := <-visited, wasOpened()
	if err == unix.EPERM && os.Getenv("CI") != "true" {
		t.Skip("this account cannot mount")
	}
	must(t, err)
	equal(t, e.typ, typeFIFO)
	equal(t, opened, false)
}

func TestHashingWithoutProc(t *testing.T) {
	tree(t, "file")
	w := worker{walk: &walk{ctx: t.Context(), opener: opener{-1}}}
	e, err := w.visit("file", place{dir: unix.AT_FDCWD, name: "file"})
	must(t, err)
	equal(t, e.digest, sha256.Sum256([]byte("file")))
}

func TestAccessTimesAreLeftAlone(t *testing.T) {
	tree(t, "live/file")
	longAgo := time.Unix(1e9, 0)
	paths := []string{"live", "live/file"}
	for _, path := range paths {
		must(t, os.Chtimes(path, longAgo, time.Time{}))
	}
	take(t, "live")
	for _, path := range paths {
		var stat unix.Stat_t
		must(t, unix.Stat(path, &stat))
		equal(t, int64(stat.Atim.Sec), longAgo.Unix())
	}
}

func TestProcFileIsHashedThoughItClaimsToBeEmpty(t *testing.T) {
	contents, err := os.ReadFile("/proc/self/cmdline")
	must(t, err)
	equal(t, take(t, "/proc/self/cmdline").entries[0].digest, sha256.Sum256(contents))
}

func TestEndlessFileIsAGap(t *testing.T) {
	tree(t, "file")
	must(t, os.Truncate("file", 2*unsizedLimit))
	w := worker{walk: &walk{ctx: t.Context(), opener: opener{-1}}}
	file, err := w.opener.pin(place{dir: unix.AT_FDCWD, name: "file"}, new(unix.Stat_t))
	must(t, err)
	defer file.release()
	if err := w.hash(&entry{size: 0}, file); err != errEndless {
		t.Errorf("got %v, want %v", err, errEndless)
	}
}

// cancelledAfter is a context that reports itself cancelled after some polls.
type cancelledAfter struct {
	context.Context
	polls chan struct{}
}

func (c cancelledAfter) Err() error {
	select {
	case c.polls <- struct{}{}:
		return nil
	default:
		return context.Canceled
	}
}

func TestNoDescriptorIsLeftOpen(t *testing.T) {
	dir := tree(t, "a/b/c/file", "a/b/file", "a/empty/", "a/link -> b", "z/file")
	for polls := range 20 {
		ctx := cancelledAfter{t.Context(), make(chan struct{}, polls)}
		(&walk{ctx: ctx, roots: []string{dir, dir + "/a/link"}}).run()

		descriptors, err := filepath.Glob("/proc/self/fd/*")
		must(t, err)
		for _, fd := range descriptors {
			if path, _ := os.Readlink(fd); strings.HasPrefix(path, dir) {
				t.Fatalf("cancelled after %d polls: %s is still open", polls, path)
			}
		}
	}
}
