package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otiai10/copy"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// A copy costs far more than a layer, so its size is capped.
const (
	// MaxCopiedBytes is the size of the largest folder that is copied into a sandbox.
	MaxCopiedBytes = 256 << 20
	maxCopiedFiles = 20_000
	maxSiblings    = 500
)

var errTooLarge = fmt.Errorf("it holds over %d files or %d MiB", maxCopiedFiles, MaxCopiedBytes>>20)

// copySpace is a workspace for hosts that allow no mounts. Folders are copied
// to their own paths beneath a mirror, so that relative paths keep their meaning.
type copySpace struct {
	at     Places
	home   string
	copied []string
	before map[string]fs.FileInfo // by inside path
	given  []spec.Given
	rights map[string]fs.FileMode // the modes that the copies of other accounts' files get, once all is in place
	locks  HostLocks
	base   int64 // bytes in use before the command started
}

func newCopy(level spec.Level, s spec.Spec, layout *Layout, abandon <-chan struct{}) (Workspace, error) {
	if layout.BeyondCopy != "" {
		return nil, errors.New(layout.BeyondCopy)
	}
	c, err := newHome(s, layout)
	if err != nil {
		return nil, err
	}
	for _, dir := range layout.Copied {
		err := fitsCopy(dir)
		switch {
		case err == nil:
			c.copied = append(c.copied, dir)
		case level == spec.None || len(c.given) > 0:
			return nil, fmt.Errorf("isolation %s works in a copy of %s, and %w; work from a smaller folder", level, dir,
				err)
		default:
			c.at.Caveats = append(c.at.Caveats,
				fmt.Sprintf("the working folder was not copied, since %v: writes in it were denied", err))
		}
	}
	for _, dir := range c.copied {
		if err := c.copyIn(dir, abandon); err != nil {
			return nil, fmt.Errorf("cannot copy %s into the sandbox: %w; set TMPDIR to a folder with free space", dir,
				err)
		}
	}
	for _, dir := range c.copied {
		c.linkSiblings(dir)
	}
	if err := c.placeAllGiven(); err != nil {
		return nil, err
	}
	for path, mode := range c.rights {
		if !slices.ContainsFunc(c.given, func(g spec.Given) bool { return hostfs.Within(c.Outside(path), g.Path) }) {
			os.Chmod(path, mode)
		}
	}
	walkOwn(c.at.Mirror, false, func(path string, info fs.FileInfo) { c.before[path] = info })
	c.base = c.Used()
	return c, nil
}

// newHome makes the sandbox's folder on the host, with the stubs and nothing else.
func newHome(spec spec.Spec, layout *Layout) (*copySpace, error) {
	home := layout.Home
	c := &copySpace{home: home, before: map[string]fs.FileInfo{}, rights: map[string]fs.FileMode{}}
	c.at = Places{Scratch: home + "/own", Tools: home + "/own", Mirror: home + "/root", Proc: "/proc"}
	if err := errors.Join(os.Mkdir(home, 0o700), os.Mkdir(c.at.Scratch, 0o755), os.Mkdir(c.at.Mirror, 0o755)); err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's folder: %w; set TMPDIR to a folder with free space", err)
	}
	c.given = givenPaths(spec, c.at.Tools, c.at.Scratch)
	if !spec.HasTools() {
		return c, nil
	}
	return c, errors.Join(os.Symlink(layout.Executable, filepath.Join(c.at.Tools, stub.Executable)),
		placeNamedStubs(c.at.Tools, c.at, spec))
}

// withOwnRights returns the mode with which the owner of a copy has just the rights that this account has to the
// original.
func withOwnRights(original string, mode fs.FileMode) fs.FileMode {
	mode &^= 0o700 | fs.ModeSetuid
	for _, right := range []uint32{unix.R_OK, unix.W_OK, unix.X_OK} {
		if unix.Access(original, right) == nil {
			mode |= fs.FileMode(right << 6)
		}
	}
	return mode
}

func isSandbox(path string) bool { return strings.HasPrefix(filepath.Base(path), homePrefix) }

func fitsCopy(dir string) error {
	if dir == "/" {
		return errTooLarge
	}
	var files, size int64
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return nil
		}
		if info.IsDir() && path != dir && isSandbox(path) {
			return filepath.SkipDir
		}
		files++
		if info.Mode().IsRegular() {
			size += info.Size()
		}
		if files > maxCopiedFiles || size > MaxCopiedBytes {
			return errTooLarge
		}
		return nil
	})
}

func (c *copySpace) copyIn(dir string, abandon <-chan struct{}) error {
	if err := os.MkdirAll(filepath.Dir(c.at.Mirror+dir), 0o755); err != nil {
		return err
	}
	return copy.Copy(dir, c.at.Mirror+dir, copy.Options{
		PreserveTimes: true,
		PermissionControl: func(info fs.FileInfo, dest string) (func(*error), error) {
			finish := func(err *error) {
				if *err == nil {
					// Only root can keep the owner. The setuid bit is never kept.
					uid, gid := hostfs.Owner(info)
					if os.Lchown(dest, uid, gid) != nil && uid != os.Geteuid() {
						c.rights[dest] = withOwnRights(c.Outside(dest), info.Mode())
					}
					*err = os.Chmod(dest, info.Mode()&^fs.ModeSetuid)
				}
			}
			if info.IsDir() {
				return finish, os.MkdirAll(dest, 0o700)
			}
			return finish, nil
		},
		Skip: func(info fs.FileInfo, source, dest string) (bool, error) {
			select {
			case <-abandon:
				return true, errors.New("the run was abandoned")
			default:
			}
			switch {
			case info.IsDir() && isSandbox(source):
				return true, nil
			case info.Mode().Type() == fs.ModeSymlink:
				return true, c.copyLink(source, dest)
			case hostfs.Special(info.Mode()) || unix.Access(source, unix.R_OK) != nil:
				// What cannot be copied gets a link to the original, to which the rules for the host apply.
				return true, os.Symlink(source, dest)
			}
			return false, nil
		},
		OnError: func(source, _ string, err error) error {
			if _, gone := os.Lstat(source); err != nil && errors.Is(gone, fs.ErrNotExist) {
				return nil
			}
			return err
		},
	})
}

// copyLink keeps an absolute link from leading out of the copy to the original.
func (c *copySpace) copyLink(source, dest string) error {
	target, err := os.Readlink(source)
	if err != nil {
		return err
	}
	if filepath.IsAbs(target) {
		if moved := c.Inside(hostfs.ResolveParent(target)); hostfs.Within(moved, c.at.Mirror) {
			target = moved
		}
	}
	return os.Symlink(target, dest)
}

// linkSiblings makes a path such as ../lib lead to the host's, as it would have.
func (c *copySpace) linkSiblings(dir string) {
	for dir != "/" {
		dir = filepath.Dir(dir)
		names, _ := hostfs.ListNames(dir)
		if len(names) > maxSiblings {
			continue
		}
		for _, name := range names {
			if path := filepath.Join(dir, name); !isSandbox(path) {
				os.Symlink(path, c.at.Mirror+path) // This fails, as it should, for the folders above a copy.
			}
		}
	}
}

func (c *copySpace) placeAllGiven() error {
	for _, given := range c.given {
		dest := c.Inside(given.Path)
		if !hostfs.Within(hostfs.ResolveParent(dest), c.at.Mirror) {
			return fmt.Errorf("cannot put %s into the sandbox: its folder could not be copied", given.Path)
		}
		if err := replaceWithGiven(given, dest); err != nil {
			return err
		}
	}
	return nil
}

// walkOwn visits a tree of the helper's own, following no link. With force it
// opens, for the time of the visit, the folders that the command closed.
func walkOwn(path string, force bool, visit func(string, fs.FileInfo)) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	visit(path, info)
	if !info.IsDir() {
		return
	}
	if force && info.Mode()&0o500 != 0o500 {
		os.Chmod(path, 0o700)
		defer os.Chmod(path, info.Mode())
	}
	names, _ := hostfs.ListNames(path)
	for _, name := range names {
		walkOwn(path+"/"+name, force, visit)
	}
}

func (c *copySpace) TrackProcess(tid int, _ bool) { c.locks.EndCall(tid) }
func (c *copySpace) HostLocks() *HostLocks        { return &c.locks }

func (*copySpace) CatchUp(string)  {}
func (*copySpace) Release()        {}
func (*copySpace) HideHost() error { return nil }

func (*copySpace) HostIdentity(string) func(Identity) Identity { return nil }

func (c *copySpace) HostDisk(inside string, disk *unix.Statfs_t) bool {
	if hostfs.Within(inside, c.at.Scratch) {
		inside = "/tmp"
	} else if !hostfs.Within(inside, c.at.Mirror) {
		return false
	}
	return unix.Statfs(hostfs.NearestExisting(c.Outside(inside)), disk) == nil
}

func (c *copySpace) Places() Places { return c.at }

func (c *copySpace) Inside(path string) string {
	if hostfs.WithinAny(path, c.copied) &&
		!hostfs.Within(path, c.home) {
		return c.at.Mirror + path
	}
	return path
}

func (c *copySpace) Outside(path string) string {
	if hostfs.Within(path, c.at.Mirror) {
		return filepath.Join("/", path[len(c.at.Mirror):])
	}
	return path
}

func (c *copySpace) Isolated(path string) bool { return hostfs.Within(path, c.home) }

func (c *copySpace) Used() int64 {
	var total int64
	walkOwn(c.home, false, func(_ string, info fs.FileInfo) {
		if info.Mode().IsRegular() {
			total += hostfs.Allocated(info)
		}
	})
	return total - c.base
}

func (c *copySpace) Changes(history History) []spec.Write {
	return c.changes(history, func(visit func(string, fs.FileInfo)) { walkOwn(c.at.Mirror, true, visit) })
}

// changes compares what a walk visits with what was there before.
func (c *copySpace) changes(history History, walk func(visit func(string, fs.FileInfo))) []spec.Write {
	var writes []spec.Write
	note := func(path string, before, after fs.FileInfo) {
		t, host := history.Touched[path], c.Outside(path)
		same := func() bool {
			untouched := hostfs.ChangeTime(before) == hostfs.ChangeTime(after)
			if t == nil || untouched && !t.Opened {
				return untouched
			}
			// A write through mmap can escape ctime. The original shows it, if it still is one.
			original, err := os.Lstat(host)
			if err != nil || !original.ModTime().Equal(before.ModTime()) {
				return untouched || t.Metadata
			}
			return sameContent(host, path, after.Mode())
		}
		if write, ok := Compare(host, before, after, t, same); ok {
			writes = append(writes, write)
		}
	}
	present := map[string]bool{}
	walk(func(path string, info fs.FileInfo) {
		if !present[path] {
			present[path] = true
			note(path, c.before[path], info)
		}
	})
	for path, before := range c.before {
		// A removed folder is reported in place of its contents.
		if !present[path] && present[filepath.Dir(path)] {
			note(path, before, nil)
		}
	}
	return writes
}

// MaxFileBytes returns the largest size of a file that a command may write, or 0 if none need be set. At the level
// Landlock no tmpfs bounds a copy, and between two polls a file can grow a long way.
func MaxFileBytes(level spec.Level, s *spec.Spec) int64 {
	if level != spec.Landlock {
		return 0
	}
	return s.Limits.Disk + MaxCopiedBytes
}
