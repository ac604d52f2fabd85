package rootfs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// While it builds the new root, the helper's own root is a tmpfs, with the host's tree at hostTree. All that a command
// writes is stored in that tmpfs, and so vanishes with the namespace, even after SIGKILL.
const (
	hostTree = "/host"
	newTree  = "/new"
	hardened = unix.MS_NOSUID | unix.MS_NODEV
)

// rootSpace is a workspace made of overlays, at the host's own paths.
type rootSpace struct {
	level    spec.Level
	spec     spec.Spec
	layout   *Layout // shared with the tracer, which must learn of each overlay that the kernel refuses
	at       Places
	store    string // the helper's tmpfs, by a name that outlives the pivot
	base     int64
	pinned   []int
	overlays []overlay
	devices  map[uint64]uint64 // the host's device number for each of the sandbox's
	overlaid map[uint64]bool   // whether each of those is an overlay
	disks    map[string]string // the host's mounts, named as pin names them
	locks    HostLocks

	rebuilt    []string // folders replaced by a tmpfs that holds bind mounts of their entries
	procMirror string   // a folder in the store; empty while /proc is the real one
}

func newRoot(level spec.Level, spec spec.Spec, layout *Layout) (Workspace, error) {
	s := &rootSpace{level: level, spec: spec, layout: layout}
	s.at = Places{Scratch: layout.Scratch, Tools: mountedTools, Proc: "/proc"}
	steps := []func() error{s.enterStore, s.pinDisks, s.mountBase, s.mountKernelTrees, s.mountLayers, s.bindAllGiven,
		s.pairDevices, s.protect, s.pivot}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *rootSpace) enterStore() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return spec.LevelError("make the mounts private", err)
	}
	// Any folder would do, as the pivot uncovers it again; /proc is one that is always there.
	if err := unix.Mount("gate", "/proc", "tmpfs", hardened,
		"mode=0755,nr_inodes=1m,"+sizeOption(s.spec.Limits.Disk+MaxCopiedBytes)); err != nil {
		return spec.LevelError("mount a tmpfs", err)
	}
	err := errors.Join(os.Mkdir("/proc"+hostTree, 0o755), os.Mkdir("/proc"+newTree, 0o755),
		unix.PivotRoot("/proc", "/proc"+hostTree), unix.Chdir("/"))
	if err != nil {
		return spec.LevelError("change the root", err)
	}
	s.store, err = s.pin("/")
	return err
}

func sizeOption(bytes int64) string { return fmt.Sprintf("size=%d", bytes) }

// pin holds a path open until Release. It returns the descriptor's name relative to /proc, which has no special
// characters and still works once the host's tree is detached.
func (s *rootSpace) pin(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: strings.TrimPrefix(path, hostTree), Err: err}
	}
	s.pinned = append(s.pinned, fd)
	return fmt.Sprintf("/self/fd/%d", fd), nil
}

func (s *rootSpace) Release() {
	for _, fd := range s.pinned {
		unix.Close(fd)
	}
}

func (s *rootSpace) mountBase() error {
	if s.level == spec.User {
		return spec.LevelError("show the host read-only", bindReadOnly(hostTree, newTree, unix.MS_REC))
	}
	return spec.LevelError("mount an overlay over /", s.mountOverlay(&s.layout.Layers[0]))
}

func (s *rootSpace) mountLayers() error {
	type pending struct {
		path  string
		layer *layer
	}
	var all []pending
	for i := range s.layout.Layers {
		if l := &s.layout.Layers[i]; l.Root.Path != "/" {
			all = append(all, pending{l.Root.Path, l})
		}
	}
	for _, path := range s.layout.Bound {
		all = append(all, pending{path, nil})
	}
	slices.SortFunc(all, func(a, b pending) int { return strings.Compare(a.path, b.path) })
	for _, m := range all {
		if info, err := os.Lstat(newTree + m.path); err != nil || info.Mode().Type() == os.ModeSymlink {
			continue // a given folder has taken its place
		}
		if m.layer != nil {
			err := s.mountOverlay(m.layer)
			if _, refused := errors.AsType[*overlayRefusal](err); !refused {
				if err != nil {
					return err
				}
				continue
			}
			if hostfs.Within(s.at.Scratch, m.path) {
				return spec.LevelError("mount an overlay over "+m.path, err)
			}
			s.layout.Bound = append(s.layout.Bound, m.path)
			s.layout.BoundGiven = append(s.layout.BoundGiven, m.layer.Given...)
		}
		if s.level == spec.Full || m.path == "/dev/shm" {
			if err := bindReadOnly(hostTree+m.path, newTree+m.path, 0); err != nil {
				return spec.LevelError("show "+m.path+" read-only", err)
			}
		}
	}
	return nil
}

func (s *rootSpace) pivot() error {
	// The limit applies to what the command writes. The margin lets the helper see that the limit was passed.
	s.base = usedBytes("/")
	if err := unix.Mount("", "/", "", unix.MS_REMOUNT|hardened,
		sizeOption(s.base+s.spec.Limits.Disk+64<<10)); err != nil {
		return spec.LevelError("cap the tmpfs", err)
	}
	err := unix.Chdir(newTree)
	if err == nil {
		err = enterWorkingFolder()
	}
	if err != nil {
		return spec.LevelError("enter the new root", err)
	}
	if s.at.Scratch == spareScratch {
		return nil
	}
	// An existing folder belongs to an outer sandbox or to the host. Removing it changes only this sandbox's view.
	if err := errors.Join(os.RemoveAll(s.at.Scratch), os.MkdirAll(s.at.Scratch, 0o755)); err != nil {
		return spec.LevelError("make a private folder in /tmp", err)
	}
	return nil
}

// bindFile mounts anything but a folder at a new name.
func bindFile(source, dest string) error {
	return errors.Join(unix.Mknod(dest, unix.S_IFREG, 0), unix.Mount(source, dest, "", unix.MS_BIND, ""))
}

func bindReadOnly(source, target string, flags uintptr) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|flags, ""); err != nil {
		return err
	}
	return restrict(target, flags&unix.MS_REC != 0, hardened)
}

// restrict makes a mount read-only, and adds MS_NOSUID and MS_NODEV if they are in flags.
func restrict(path string, recursive bool, flags uintptr) error {
	var at uint
	if recursive {
		at = unix.AT_RECURSIVE
	}
	// These three attributes have the values of the mount flags.
	err := unix.MountSetattr(unix.AT_FDCWD, path, at, &unix.MountAttr{Attr_set: uint64(unix.MS_RDONLY | flags)})
	if err != unix.ENOSYS {
		return err
	}
	// Before Linux 5.12 each mount is remounted, keeping the flags that may be locked.
	mounts, err := visibleMounts(hostTree + "/proc/self/mountinfo")
	for _, m := range mounts {
		if m.path != path && !(recursive && hostfs.Within(m.path, path)) {
			continue
		}
		kept := flags
		for name, flag := range map[string]uintptr{"nosuid": unix.MS_NOSUID, "nodev": unix.MS_NODEV,
			"noexec": unix.MS_NOEXEC} {
			if slices.Contains(m.options, name) {
				kept |= flag
			}
		}
		// A mount that the helper cannot reach is one that the command cannot reach.
		if failed := unix.Mount("", m.path, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|kept,
			""); failed != unix.EACCES {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func usedBytes(path string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return 0
	}
	return int64(stat.Blocks-stat.Bfree) * int64(stat.Bsize)
}

func (s *rootSpace) Places() Places          { return s.at }
func (*rootSpace) Inside(path string) string { return path }
func (s *rootSpace) Used() int64             { return usedBytes(s.at.Proc+s.store) - s.base }

func (s *rootSpace) Isolated(path string) bool {
	if s.Outside(path) != path {
		return false
	}
	return hostfs.Within(path, "/dev") && !hostfs.Within(path, "/dev/shm") || s.layout.layerOver(path) != nil
}
