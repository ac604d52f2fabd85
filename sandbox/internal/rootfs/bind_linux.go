package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// This file puts given paths where no overlay can go: in /proc, /sys or /dev, over a mounted file, or in a folder
// that has a submount. They are bind mounts, and read-only.

// hiddenProc is the real /proc, while a folder of links stands in its place.
const hiddenProc = mountedTools + "/proc"

// GivenTerminals is where the tracer finds what is given in /dev/pts, which is a mount that takes no other files.
const GivenTerminals = mountedTools + "/pts"

func (s *rootSpace) placeGivenDevices() error {
	var err error
	for _, given := range s.layout.BoundGiven {
		if hostfs.Within(given.Path, "/dev") && KernelPath(given.Path) {
			dest := newTree + given.Path
			if hostfs.Within(given.Path, "/dev/pts") {
				dest = newTree + GivenTerminals + strings.TrimPrefix(given.Path, "/dev/pts")
			}
			unix.Unmount(dest, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
			os.Remove(dest)
			err = errors.Join(err, placeGiven(given, dest, hostTree, s.spec.User))
		}
	}
	if slices.ContainsFunc(s.layout.BoundGiven, needsProcMirror) {
		s.procMirror = "/proc-mirror"
		err = errors.Join(err, os.MkdirAll(newTree+hiddenProc, 0o755),
			unix.Mount(newTree+"/proc", newTree+hiddenProc, "", unix.MS_BIND, ""))
	}
	return err
}

func (s *rootSpace) bindAllGiven() error {
	if s.procMirror != "" {
		if err := s.mirrorProc(); err != nil {
			return fmt.Errorf("cannot put files into /proc: %w", err)
		}
	}
	for _, given := range s.layout.BoundGiven {
		if hostfs.Within(given.Path, "/dev") && KernelPath(given.Path) ||
			hostfs.Within(given.Path, "/proc") && s.procMirror != "" {
			continue
		}
		if err := s.bindGiven(given); err != nil {
			return fmt.Errorf("cannot put %s into the sandbox: %w", given.Path, err)
		}
	}
	for _, dir := range s.rebuilt {
		if err := restrict(dir, false, hardened); err != nil {
			return err
		}
	}
	return nil
}

// fileOverFile reports whether one bind mount is enough for a given path.
func fileOverFile(given spec.Given) bool {
	target := newTree + given.Path
	if info, err := os.Lstat(target); err != nil || given.Absent || !info.Mode().IsRegular() ||
		hostfs.Resolve(target) != target {
		return false
	}
	if given.From == "" {
		return !given.Folder && given.Link == ""
	}
	info, err := os.Lstat(hostTree + given.From)
	return err == nil && !info.IsDir()
}

// needsProcMirror reports whether a bind mount cannot put a given path into /proc. Each network namespace has files of
// its own there, so a mount on one of the helper's would not cover the command's.
func needsProcMirror(given spec.Given) bool {
	rest, inProc := hostfs.Relative(given.Path, "/proc")
	return inProc && (slices.Contains(strings.Split(rest, "/"), "net") || !fileOverFile(given))
}

func (s *rootSpace) bindGiven(given spec.Given) error {
	target := newTree + given.Path
	if _, err := os.Lstat(target); err != nil && given.Absent {
		return nil
	}
	if fileOverFile(given) {
		stage, err := os.MkdirTemp("/", "")
		if err != nil {
			return err
		}
		return errors.Join(placeGiven(given, stage+"/file", hostTree, s.spec.User),
			bindReadOnly(stage+"/file", target, 0))
	}
	dir := hostfs.NearestFolder(filepath.Dir(target))
	if hostfs.Resolve(dir) != dir {
		return errors.New("a link is on the way to it")
	}
	if !slices.ContainsFunc(s.rebuilt, func(rebuilt string) bool { return sameDevice(rebuilt, dir) }) {
		if err := rebuild(dir); err != nil {
			return err
		}
		s.rebuilt = append(s.rebuilt, dir)
	}
	for unix.Unmount(target, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) == nil {
	}
	if err := os.Remove(target); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return placeGiven(given, target, hostTree, s.spec.User)
}

func sameDevice(a, b string) bool {
	var statA, statB unix.Stat_t
	return unix.Lstat(a, &statA) == nil && unix.Lstat(b, &statB) == nil && statA.Dev == statB.Dev
}

// rebuild replaces a folder with a tmpfs that looks the same, and that can be added to.
func rebuild(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	stage, err := os.MkdirTemp("/", "")
	if err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", stage, "tmpfs", hardened, "mode=0755"); err != nil {
		return err
	}
	for _, entry := range entries {
		source, dest := filepath.Join(dir, entry.Name()), filepath.Join(stage, entry.Name())
		switch target, notLink := os.Readlink(source); {
		case notLink == nil:
			err = os.Symlink(target, dest)
		case entry.IsDir():
			err = errors.Join(os.Mkdir(dest, 0o755), unix.Mount(source, dest, "", unix.MS_BIND|unix.MS_REC, ""))
		default:
			err = bindFile(source, dest)
		}
		if err != nil {
			return err
		}
	}
	return unix.Mount(stage, dir, "", unix.MS_MOVE, "")
}

// mirrorProc replaces /proc with a folder of links into the real one. Binds
// would not do, since self and net lead somewhere else for each process.
func (s *rootSpace) mirrorProc() error {
	expand := func(dir string) error {
		mirror := s.procMirror + dir
		if info, err := os.Lstat(mirror); err == nil && info.IsDir() {
			return nil
		}
		os.Remove(mirror)
		err := os.Mkdir(mirror, 0o755)
		names, _ := hostfs.ListNames(newTree + "/proc" + dir + "/")
		for _, name := range names {
			err = errors.Join(err, os.Symlink(hiddenProc+dir+"/"+name, mirror+"/"+name))
		}
		return err
	}
	for _, given := range s.layout.BoundGiven {
		rest, ok := strings.CutPrefix(given.Path, "/proc/")
		if !ok {
			continue
		}
		dir := ""
		for name := range strings.SplitSeq(rest, "/") {
			if err := expand(dir); err != nil {
				return err
			}
			dir += "/" + name
		}
		if err := errors.Join(os.RemoveAll(s.procMirror+dir),
			placeGiven(given, s.procMirror+dir, hostTree, s.spec.User)); err != nil {
			return err
		}
	}
	s.at.Proc = hiddenProc
	return bindReadOnly(s.procMirror, newTree+"/proc", 0)
}

// TrackProcess keeps a mirrored /proc in step with the processes.
func (s *rootSpace) TrackProcess(tid int, alive bool) {
	s.locks.EndCall(tid)
	if s.procMirror == "" {
		return
	}
	name := "/" + strconv.Itoa(tid)
	link := s.at.Proc + s.store + s.procMirror + name
	// The caller is the confined thread, whose own filter would stop these calls, so another thread makes them.
	var done sync.WaitGroup
	done.Go(func() {
		if !alive {
			os.Remove(link)
		} else if leader, _ := hostfs.ProcField(s.at.Proc+name+"/status", "Tgid"); leader == int64(tid) {
			os.Symlink(hiddenProc+name, link)
		}
	})
	done.Wait()
}
