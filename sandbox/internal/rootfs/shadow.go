package rootfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/otiai10/copy"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// Shadow is the workspace for a host that allows no mounts, and has a tracer. It does what an overlay would: the
// command names the host's own paths, and the tracer asks the Shadow which file to use for each.
//
// A path is taken over when it is given, or is first changed. From then on, it and all beneath it are in the mirror,
// whether or not anything is there. A folder that directly holds such a path is merged: its stand-in in the mirror is
// used to list it, with an empty placeholder for each entry that is still the host's.
//
// Landlock keeps the command from writing anywhere but the mirror, so a fault here cannot change the host.
// Its paths are the host's, with links resolved. It is not safe for concurrent use.
type Shadow struct {
	*copySpace
	maxCopy      int64
	taken        map[string]bool
	merged       map[string]bool
	placeholders map[string]bool
	ownRights    map[string]bool       // the merged folders whose permissions are those of their stand-ins
	foreign      map[string]bool       // the paths whose copies could not keep their owner
	originals    map[Identity]Identity // by the identity of each copy
}

// ErrTooLargeToCopy means that a file or a folder cannot be taken over.
var ErrTooLargeToCopy = errors.New("it is too large to copy")

func newShadow(spec spec.Spec, layout *Layout) (Workspace, error) {
	c, err := newHome(spec, layout)
	if err != nil {
		return nil, err
	}
	c.at.HostProc = c.at.Proc
	s := &Shadow{
		copySpace: c, maxCopy: spec.Limits.Disk, taken: map[string]bool{}, merged: map[string]bool{},
		placeholders: map[string]bool{}, foreign: map[string]bool{}, originals: map[Identity]Identity{},
		ownRights: map[string]bool{},
	}
	for _, given := range c.given {
		if err := s.place(given); err != nil {
			return nil, fmt.Errorf("cannot put %s into the sandbox: %w", given.Path, err)
		}
	}
	for _, dir := range spec.OpenFolders {
		// Its stand-in is this account's.
		dir = hostfs.Resolve(dir)
		if !s.Has(dir) && unix.Access(dir, unix.W_OK) != nil && s.Merge(dir) == nil {
			s.ownRights[dir] = true
		}
	}
	s.walk(func(path string, info fs.FileInfo) { c.before[path] = info })
	c.base = c.Used()
	return s, nil
}

func (s *Shadow) place(given spec.Given) error {
	top, dest := given.Path, s.at.Mirror+given.Path
	if !s.Has(top) {
		// The folders that the host lacks on the way are taken over too.
		for parent := hostfs.NearestFolder(filepath.Dir(top)); filepath.Dir(top) != parent; {
			top = filepath.Dir(top)
		}
		if err := s.take(top); err != nil {
			return err
		}
	}
	if hostfs.ResolveParent(dest) != dest {
		return errors.New("a link in a given folder is on the way to it")
	}
	return replaceWithGiven(given, dest)
}

// Has reports whether a path has been taken over.
func (s *Shadow) Has(path string) bool {
	for ; len(s.taken) > 0 && path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		if s.taken[path] {
			return true
		}
	}
	return false
}

// Merged reports whether a folder is still the host's, but has a stand-in.
func (s *Shadow) Merged(path string) bool { return s.merged[path] && !s.Has(path) }

// Foreign reports whether a copy belongs to this account although the original does not.
func (s *Shadow) Foreign(path string) bool { return s.foreign[path] }

// Find returns the file that is now at a path.
func (s *Shadow) Find(path string) string {
	if s.Has(path) {
		return s.at.Mirror + path
	}
	return path
}

// Inside follows links as the command would.
func (s *Shadow) Inside(path string) string {
	return s.Find(hostfs.ResolveWith(path, true, func(link string) (string, bool) {
		target, err := os.Readlink(s.Find(link))
		return s.Outside(target), err == nil
	}))
}

// HostIdentity gives a copy the numbers of its original, and a new file the device of its folder.
func (s *Shadow) HostIdentity(inside string) func(Identity) Identity {
	if !hostfs.Within(inside, s.at.Mirror) {
		return nil
	}
	return func(id Identity) Identity {
		if original, isCopy := s.originals[id]; isCopy {
			return original
		}
		folder, _ := identityOf(hostfs.NearestFolder(filepath.Dir(s.Outside(inside))))
		return Identity{folder.Device, id.Inode}
	}
}

// Original returns the identity of the file from which a copy was made. Any other identity is returned as it is.
func (s *Shadow) Original(id Identity) Identity { return cmp.Or(s.originals[id], id) }

// Rights returns the file whose permissions hold at a path.
func (s *Shadow) Rights(path string) string {
	if s.ownRights[path] {
		return s.at.Mirror + path
	}
	return s.Find(path)
}

// TakeRights merges a folder whose permissions the command is about to change. Its stand-in has them from then on.
func (s *Shadow) TakeRights(dir string) error {
	info, err := os.Stat(dir)
	if err = cmp.Or(err, s.Merge(dir)); err != nil || s.ownRights[dir] {
		return err
	}
	standIn := filepath.Clean(s.at.Mirror + dir)
	if err := os.Chmod(standIn, info.Mode()&^fs.ModeSetuid); err != nil {
		return err
	}
	s.ownRights[dir] = true
	if before := s.before[standIn]; before.Mode() != info.Mode() {
		s.before[standIn], err = os.Lstat(standIn)
	}
	return err
}

// workIn opens a folder's stand-in to the helper. The function that it returns puts back the permissions and the time,
// which only the command may change.
func (s *Shadow) workIn(dir string) (done func()) {
	standIn := s.at.Mirror + dir
	info, err := os.Lstat(standIn)
	if err != nil {
		return func() {}
	}
	closed := info.Mode()&0o700 != 0o700
	if closed {
		os.Chmod(standIn, info.Mode()|0o700)
	}
	return func() {
		if closed {
			os.Chmod(standIn, info.Mode())
		}
		os.Chtimes(standIn, time.Time{}, info.ModTime())
	}
}

// makeFolders makes the stand-ins for a folder of the host's and for those above it.
func (s *Shadow) makeFolders(dir string) error {
	if dir == "/" {
		return nil
	}
	s.removePlaceholder(dir)
	if _, err := os.Lstat(s.at.Mirror + dir); err == nil {
		return nil
	}
	info, err := os.Stat(dir)
	if err = cmp.Or(err, s.makeFolders(filepath.Dir(dir))); err != nil {
		return err
	}
	defer s.workIn(filepath.Dir(dir))()
	if err := os.Mkdir(s.at.Mirror+dir, 0o700); err != nil {
		return err
	}
	// The tracer asks the host's folder what may be done in it.
	return s.copyMetadata(dir, info, info.Mode()|0o700)
}

func (s *Shadow) copyMetadata(path string, info fs.FileInfo, mode fs.FileMode) error {
	dest := s.at.Mirror + path
	if ours, ok := identityOf(dest); ok {
		s.originals[ours], _ = identityOf(path)
	}
	if uid, gid := hostfs.Owner(info); os.Lchown(dest, uid, gid) != nil && uid != os.Geteuid() {
		s.foreign[path] = true
		if !info.IsDir() {
			mode = withOwnRights(path, mode)
		}
	}
	if mode.Type() == fs.ModeSymlink {
		return nil
	}
	hostfs.CopyUserAttributes(path, dest)
	return errors.Join(os.Chmod(dest, mode&^fs.ModeSetuid), os.Chtimes(dest, info.ModTime(), info.ModTime()))
}

// Merge gives a folder of the host's its stand-in.
func (s *Shadow) Merge(dir string) (err error) {
	if s.merged[dir] {
		return nil
	}
	if err = s.makeFolders(dir); err == nil {
		s.merged[dir] = true
		s.before[filepath.Clean(s.at.Mirror+dir)], err = os.Lstat(s.at.Mirror + dir)
	}
	return err
}

// take takes a path over, and leaves it to the caller to put anything there.
func (s *Shadow) take(path string) error {
	if len(s.taken) >= 2*MaxWrites {
		s.forgetTemporaries()
		if len(s.taken) >= MaxWrites {
			return ErrTooLargeToCopy
		}
	}
	if err := s.Merge(filepath.Dir(path)); err != nil {
		return err
	}
	s.taken[path] = true
	s.removePlaceholder(path)
	return nil
}

// forgetTemporaries drops the paths at which neither the host nor the mirror has anything.
func (s *Shadow) forgetTemporaries() {
	maps.DeleteFunc(s.taken, func(path string, _ bool) bool {
		_, onHost := os.Lstat(path)
		_, inMirror := os.Lstat(s.at.Mirror + path)
		return onHost != nil && inMirror != nil
	})
}

// TakeOver copies whatever the host has at a path, so that it can be changed. If the content is about to be lost,
// the copy of a file is only a hole of its size, and GiveBack must be called unless the content is lost indeed.
func (s *Shadow) TakeOver(path string, content bool) error {
	if s.Has(path) {
		return nil
	}
	info, err := os.Lstat(path)
	if err != nil {
		return s.take(path)
	}
	if info.IsDir() && fitsCopy(path) != nil || content && info.Size() > s.maxCopy {
		return ErrTooLargeToCopy
	}
	if err := s.Merge(filepath.Dir(path)); err != nil {
		return err
	}
	defer s.workIn(filepath.Dir(path))()
	if err := s.copyUp(path, info, content); err != nil {
		return err
	}
	return s.take(path)
}

func (s *Shadow) copyUp(path string, info fs.FileInfo, content bool) (err error) {
	dest := s.at.Mirror + path
	s.removePlaceholder(path)
	switch {
	case info.IsDir():
		err = s.copyFolder(path)
	case info.Mode().Type() == fs.ModeSymlink, content && info.Mode().IsRegular():
		if err = copy.Copy(path, dest, copy.Options{PermissionControl: copy.AddPermission(0o200)}); err != nil {
			os.Remove(dest)
			return err
		}
		err = s.copyMetadata(path, info, info.Mode())
	default:
		err = errors.Join(os.WriteFile(dest, nil, 0o600), os.Truncate(dest, info.Size()),
			s.copyMetadata(path, info, info.Mode().Perm()))
	}
	if err == nil && s.before[dest] == nil {
		s.before[dest], err = os.Lstat(dest)
	}
	return err
}

func (s *Shadow) copyFolder(dir string) error {
	names, err := hostfs.ListNames(dir)
	if err = cmp.Or(err, s.Merge(dir)); err != nil {
		return err
	}
	for _, name := range names {
		if path := filepath.Join(dir, name); path != s.home {
			if err := s.TakeOver(path, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// NoteRefresh says that a copy has been brought up to date with its original, which is no change of the command's.
func (s *Shadow) NoteRefresh(inside string, info fs.FileInfo) { s.before[inside] = info }

// Forget is called before a file goes, since a new one may get its inode.
func (s *Shadow) Forget(path string) {
	if info, err := os.Lstat(s.at.Mirror + path); err == nil && !info.IsDir() && hostfs.LinkCount(info) == 1 {
		id, _ := identityOf(s.at.Mirror + path)
		delete(s.originals, id)
	}
}

// GiveBack undoes TakeOver for a file that has not been changed.
func (s *Shadow) GiveBack(path string) {
	defer s.workIn(filepath.Dir(path))()
	s.Forget(path)
	os.Remove(s.at.Mirror + path)
	delete(s.taken, path)
	delete(s.before, s.at.Mirror+path)
}

// Fill brings the placeholders in a merged folder up to date, and reports whether the folder is empty.
func (s *Shadow) Fill(dir string) (empty bool, err error) {
	entries, err := os.ReadDir(dir)
	if err = cmp.Or(err, s.Merge(dir)); err != nil {
		return false, err
	} else if len(entries) > MaxWrites {
		return false, ErrTooLargeToCopy
	}
	defer s.workIn(dir)()
	onHost := map[string]bool{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		onHost[path] = true
		if s.taken[path] || s.placeholders[path] || path == s.home {
			continue
		}
		s.placeholders[path] = makePlaceholder(s.at.Mirror+path, entry.Type()) == nil
	}
	names, err := hostfs.ListNames(s.at.Mirror + dir)
	left := len(names)
	for _, name := range names {
		if path := filepath.Join(dir, name); s.placeholders[path] && !onHost[path] && os.Remove(s.at.Mirror+path) == nil {
			delete(s.placeholders, path)
			left--
		}
	}
	return left == 0, err
}

func (s *Shadow) removePlaceholder(path string) {
	if s.placeholders[path] {
		delete(s.placeholders, path)
		os.Remove(s.at.Mirror + path)
	}
}

// makePlaceholder makes an entry that a listing shows with the right type. A device has to be shown as a FIFO.
func makePlaceholder(path string, kind fs.FileMode) error {
	switch {
	case kind.IsDir():
		return os.Mkdir(path, 0o755)
	case kind == fs.ModeSymlink:
		return os.Symlink(".", path)
	case hostfs.Special(kind):
		return unix.Mkfifo(path, 0o600)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// walk visits all that is taken over, and the merged folders.
func (s *Shadow) walk(visit func(string, fs.FileInfo)) {
	for dir := range s.merged {
		if info, err := os.Lstat(s.at.Mirror + dir); err == nil {
			visit(filepath.Clean(s.at.Mirror+dir), info)
		}
	}
	for path := range s.taken {
		if !s.Has(filepath.Dir(path)) {
			walkOwn(s.at.Mirror+path, true, visit)
		}
	}
}

// Changes compares only what has been taken over.
func (s *Shadow) Changes(history History) []spec.Write { return s.changes(history, s.walk) }
