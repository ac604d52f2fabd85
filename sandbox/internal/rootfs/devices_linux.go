package rootfs

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

func (s *rootSpace) mountKernelTrees() error {
	avoidHostIDs()
	// Read-only, because uid 0 may write /proc/sys with no capability at all.
	if err := unix.Mount("proc", newTree+"/proc", "proc", hardened|unix.MS_NOEXEC|unix.MS_RDONLY, ""); err != nil {
		return spec.LevelError("mount /proc", err)
	}
	if _, err := os.Stat(hostTree + "/sys"); err == nil && s.level == spec.Full {
		if err := bindReadOnly(hostTree+"/sys", newTree+"/sys", unix.MS_REC); err != nil {
			return spec.LevelError("show /sys read-only", err)
		}
	}
	return spec.LevelError("build /dev", s.mountDevices())
}

func (s *rootSpace) mountDevices() error {
	const dev = newTree + "/dev"
	// At the usual 1777 of a tmpfs, >/dev/null fails for an unprivileged user.
	err := unix.Mount("tmpfs", dev, "tmpfs", hardened, "mode=0755")
	if err != nil {
		return err
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		source := hostTree + "/dev/" + name
		if unix.Access(source, unix.F_OK) == nil {
			err = errors.Join(err, bindFile(source, dev+"/"+name))
		}
	}
	// A device can still be written on a read-only mount; its mode and owner cannot.
	err = errors.Join(err, os.Mkdir(dev+"/pts", 0o755), os.Mkdir(dev+"/shm", 0o755),
		os.Symlink("pts/ptmx", dev+"/ptmx"), os.Symlink("/proc/self/fd", dev+"/fd"),
		os.Symlink("/proc/self/fd/0", dev+"/stdin"), os.Symlink("/proc/self/fd/1", dev+"/stdout"),
		os.Symlink("/proc/self/fd/2", dev+"/stderr"))
	if s.spec.HasTools() {
		tools := newTree + s.at.Tools
		err = errors.Join(err, os.Mkdir(tools, 0o755), placeNamedStubs(tools, s.at, s.spec),
			bindFile(hostTree+s.layout.Executable, filepath.Join(tools, stub.Executable)))
	}
	spare := s.at.Scratch == spareScratch
	if spare {
		err = errors.Join(err, os.Mkdir(newTree+spareScratch, 0o755), os.Mkdir("/scratch", 0o755))
	}
	err = errors.Join(err, s.mountHostViews(), s.bindHostSockets(), s.bindHostRoot(),
		s.placeGivenDevices(), restrict(dev, true, 0),
		unix.Mount("devpts", dev+"/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC,
			"newinstance,ptmxmode=0666,mode=0620"))
	if spare {
		err = errors.Join(err, unix.Mount("/scratch", newTree+spareScratch, "", unix.MS_BIND, ""))
	}
	return err
}
