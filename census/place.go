package census

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A place is a name in an open folder. Going by descriptors lifts the limit on
// a path's length, and a folder swapped for a link cannot lead the walk astray.
type place struct {
	dir     int
	name    string
	follow  bool // whether a symlink at name is followed
	regular bool // whether the folder's listing called it a regular file
}

// A read must not wait, and a terminal must not become ours.
const readFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

var errReplaced = errors.New("replaced while it was being read")

// reach returns the place of a path of any length, to be released after use.
func reach(path string) (place, error) {
	at := place{dir: unix.AT_FDCWD, name: path}
	for len(at.name) >= unix.PathMax {
		cut := strings.LastIndexByte(at.name[:unix.PathMax], '/')
		if cut <= 0 {
			break // the kernel will say that the name is too long
		}
		dir, err := place{dir: at.dir, name: at.name[:cut], follow: true}.open(searchOnly | unix.O_DIRECTORY)
		at.release()
		if err != nil {
			return place{}, err
		}
		at = place{dir: dir, name: at.name[cut+1:]}
	}
	return at, nil
}

func (p place) release() {
	if p.dir != unix.AT_FDCWD {
		unix.Close(p.dir)
	}
}

func (p place) stat(stat *unix.Stat_t) error {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if p.follow {
		flags = 0
	}
	_, err := uninterrupted(func() (int, error) { return 0, unix.Fstatat(p.dir, p.name, stat, flags) })
	return err
}

func (p place) readLink() (string, error) {
	for size := 256; ; size *= 4 {
		target := make([]byte, size)
		n, err := uninterrupted(func() (int, error) { return unix.Readlinkat(p.dir, p.name, target) })
		if err != nil {
			return "", err
		}
		if n < size {
			return string(target[:n]), nil
		}
	}
}

func (p place) open(flags int) (int, error) {
	if !p.follow {
		flags |= unix.O_NOFOLLOW
	}
	return uninterrupted(func() (int, error) { return unix.Openat(p.dir, p.name, flags|unix.O_CLOEXEC, 0) })
}

// openQuietly spares the access time if it can: only the owner and root may.
func (p place) openQuietly(flags int) (int, error) {
	fd, err := p.open(flags | noAtime)
	if err == unix.EPERM {
		return p.open(flags)
	}
	return fd, err
}

// openFolder also returns the folder's descriptor, for use in other places.
func (p place) openFolder() (*os.File, int, error) {
	// With O_DIRECTORY the kernel refuses anything else before opening it.
	fd, err := p.openQuietly(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return nil, 0, err
	}
	// A folder that may be read but not searched gives names and nothing more.
	if err := (place{dir: fd, name: "."}).stat(new(unix.Stat_t)); err != nil {
		unix.Close(fd)
		return nil, 0, err
	}
	return os.NewFile(uintptr(fd), p.name), fd, nil
}

// openSame opens the file that seen describes, where the kernel offers no way
// but its name. What has taken its place is opened, but never read.
func (p place) openSame(seen *unix.Stat_t) (int, error) {
	fd, err := p.openQuietly(readFlags)
	if err != nil {
		return 0, err
	}
	var now unix.Stat_t
	err = fstat(fd, &now)
	// The type counts too, because a freed inode's number is soon used again.
	if err == nil && (now.Dev != seen.Dev || now.Ino != seen.Ino || typeOf(&now) != typeFile) {
		err = errReplaced
	}
	if err != nil {
		unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

func fstat(fd int, stat *unix.Stat_t) error {
	_, err := uninterrupted(func() (int, error) { return 0, unix.Fstat(fd, stat) })
	return err
}

// uninterrupted repeats a call that a signal broke off, as the runtime's own
// signals do on FUSE and network file systems.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != unix.EINTR {
			return n, err
		}
	}
}
