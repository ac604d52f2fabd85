package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// askHost checks, from outside the sandbox, whether each error that the command got would also have happened on the
// host.
func askHost(level spec.Level, effects *spec.Effects) {
	for i := range effects.Denied {
		denial := &effects.Denied[i]
		switch {
		case denial.Errno == unix.EROFS && denial.BySandbox:
			denial.BySandbox = unix.Access(hostfs.NearestExisting(denial.Path), unix.W_OK) != unix.EROFS
		case denial.Errno == unix.EACCES && level == spec.User && os.Geteuid() == 0:
			// In a user namespace root has no power over other owners' files.
			denial.BySandbox = true
		}
	}
	for i := range effects.Connects {
		if connect := &effects.Connects[i]; connect.Endpoint.Kind == spec.EndpointUnix && connect.Blocked {
			info, err := os.Stat(connect.Endpoint.Name)
			connect.Blocked = err == nil && info.Mode().Type() == fs.ModeSocket
		}
	}
	effects.Obstacles = slices.DeleteFunc(effects.Obstacles, absentOnHostToo)
	spec.Describe(effects)
}

// absentOnHostToo reports whether the host also lacks, or denies, a path or a process that the command could not reach.
func absentOnHostToo(o spec.Obstacle) bool {
	switch o.Kind {
	case spec.ObstacleHiddenPath:
		_, err := os.Stat(o.Path)
		return err != nil
	case spec.ObstacleClosedProcess:
		return !canRead(o.Path)
	case spec.ObstacleBlockedSignal:
		return o.PID != -1 && unix.Kill(o.PID, 0) == unix.ESRCH
	}
	return false
}

// canRead reports whether this process can read a file or a link under /proc.
func canRead(path string) bool {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSymlink {
		_, err := os.Readlink(path)
		return err == nil
	}
	file, err := hostfs.OpenQuietly(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.Read(make([]byte, 1))
	return !errors.Is(err, fs.ErrPermission)
}
