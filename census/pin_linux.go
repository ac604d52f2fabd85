package census

import (
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	noAtime    = unix.O_NOATIME
	searchOnly = unix.O_PATH
)

// An opener makes sure that the file it opens is the one that it examined.
// Merely opening a device can rewind a tape or arm a watchdog, and opening a
// FIFO releases its writer.
type opener struct {
	procFDs int // /proc/self/fd, or -1 where /proc is not mounted
}

func newOpener() opener {
	fd, err := place{dir: unix.AT_FDCWD, name: "/proc/self/fd", follow: true}.open(unix.O_PATH | unix.O_DIRECTORY)
	if err != nil {
		return opener{-1}
	}
	var mounted unix.Statfs_t
	if unix.Fstatfs(fd, &mounted) != nil || mounted.Type != unix.PROC_SUPER_MAGIC {
		unix.Close(fd)
		return opener{-1}
	}
	return opener{fd}
}

func (o opener) close() {
	if o.procFDs >= 0 {
		unix.Close(o.procFDs)
	}
}

// A pinned file is held by O_PATH, which names an inode without opening it,
// unless it could be opened for reading at once.
type pinned struct {
	opener
	at       place
	fd       int
	readable bool
}

// pin fills in stat for what is at a place, and holds on to it until release.
func (o opener) pin(at place, stat *unix.Stat_t) (pinned, error) {
	fd, readable := openListed(at)
	if !readable {
		var err error
		if fd, err = at.open(unix.O_PATH); err != nil {
			return pinned{}, err
		}
	}
	if err := fstat(fd, stat); err != nil {
		unix.Close(fd)
		return pinned{}, err
	}
	return pinned{o, at, fd, readable}, nil
}

// openListed opens what a listing called a regular file. A listing does not show what is mounted on a name, and
// containers mount devices on regular files, so this fails at a mount point. It also fails before Linux 5.6.
func openListed(at place) (fd int, ok bool) {
	if !at.regular {
		return 0, false
	}
	how := unix.OpenHow{Flags: readFlags | noAtime | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_XDEV}
	fd, err := unix.Openat2(at.dir, at.name, &how)
	if err == unix.EPERM {
		how.Flags &^= noAtime
		fd, err = unix.Openat2(at.dir, at.name, &how)
	}
	return fd, err == nil
}

// open opens the pinned file for reading, whatever has become of its name.
func (p pinned) open() (int, error) {
	if p.readable {
		return p.fd, nil
	}
	if p.procFDs >= 0 {
		return place{dir: p.procFDs, name: strconv.Itoa(p.fd), follow: true}.openQuietly(readFlags)
	}
	var seen unix.Stat_t
	if err := fstat(p.fd, &seen); err != nil {
		return 0, err
	}
	return p.at.openSame(&seen)
}

// finish ends the use of what open returned.
func (p pinned) finish(fd int) {
	if !p.readable {
		unix.Close(fd)
	}
}

func (p pinned) release() { unix.Close(p.fd) }
