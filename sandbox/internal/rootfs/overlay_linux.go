package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/otiai10/copy"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// overlay is a mounted layer. Its folders are named as pin names them.
type overlay struct {
	root   string
	upper  string
	before string // what the command found there
}

// overlayRefusal is the kernel's refusal to overlay one file system.
type overlayRefusal struct{ error }

func (r *overlayRefusal) Unwrap() error { return r.error }

// mountOverlay mounts an overlay of up to three folders: the host's, a seed that holds the stand-ins and the given
// files, and the upper one. The upper one therefore holds only the command's writes.
func (s *rootSpace) mountOverlay(l *layer) error {
	dir, err := os.MkdirTemp("/", "")
	if err != nil {
		return err
	}
	upper, work, seed := dir+"/upper", dir+"/work", dir+"/seed"
	if err := errors.Join(l.Root.makeAt(upper), l.Root.finishAt(upper), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	o := overlay{root: l.Root.Path, upper: s.store + upper}
	if o.before, err = s.pin(hostTree + l.Root.Path); err != nil {
		return &overlayRefusal{err}
	}
	// The folder is named by its descriptor, so that no comma, colon or backslash in a path reaches the mount options.
	options := "lowerdir=" + hostTree + "/proc" + o.before
	seeded := len(l.StandIns)+len(l.Given) > 0
	if seeded {
		if err := s.fillSeed(l, seed); err != nil {
			return err
		}
		options = strings.Replace(options, "=", "="+seed+":", 1)
	}
	var flags uintptr = hardened
	if s.spec.RaisesPrivileges() && !l.NoSuid {
		flags &^= unix.MS_NOSUID
	}
	if l.ReadOnly {
		flags |= unix.MS_RDONLY
	}
	if l.NoExec {
		flags |= unix.MS_NOEXEC
	}
	writable := ",redirect_dir=on,index=on,metacopy=off"
	if s.level == spec.User {
		options, writable = options+",userxattr", ""
	}
	writable += ",xino=on,upperdir=" + upper + ",workdir=" + work
	if err := unix.Mount("overlay", newTree+l.Root.Path, "overlay", flags, options+writable); err != nil {
		return &overlayRefusal{err}
	}
	if seeded {
		view := dir + "/before"
		if err := errors.Join(os.Mkdir(view, 0o700),
			unix.Mount("overlay", view, "overlay", hardened|unix.MS_RDONLY, options)); err != nil {
			return fmt.Errorf("cannot mount a second overlay over %s: %w", l.Root.Path, err)
		}
		if o.before, err = s.pin(view); err != nil {
			return err
		}
	}
	s.overlays = append(s.overlays, o)
	return nil
}

func (s *rootSpace) fillSeed(l *layer, seed string) error {
	at := func(path string) string { return filepath.Join(seed, strings.TrimPrefix(path, l.Root.Path)) }
	standIns := append([]standIn{l.Root}, l.StandIns...)
	for _, standIn := range standIns {
		if err := standIn.makeAt(at(standIn.Path)); err != nil {
			return fmt.Errorf("cannot copy %s into the sandbox: %w", standIn.Path, err)
		}
	}
	for _, standIn := range standIns {
		if err := standIn.finishAt(at(standIn.Path)); err != nil {
			return err
		}
	}
	for _, given := range l.Given {
		dest := at(given.Path)
		// A link in a given folder could lead the next one out to the host.
		if hostfs.ResolveParent(dest) != dest {
			return fmt.Errorf("cannot put %s into the sandbox: a link in a given folder is on the way to it",
				given.Path)
		}
		restore := keepFolderTime(dest)
		err := errors.Join(uncover(hostTree+filepath.Dir(given.Path), filepath.Dir(dest), s.spec.User),
			os.RemoveAll(dest), placeGiven(given, dest, hostTree, s.spec.User), hide(hostTree+given.Path, dest))
		restore()
		if err != nil {
			return err
		}
	}
	return nil
}

// uncover makes an empty folder of each whiteout on the way to a folder. One is there if the host has a folder that a
// given one hides, and something is given beneath it.
func uncover(host, dest string, user *spec.Account) error {
	info, err := os.Lstat(dest)
	if errors.Is(err, unix.ENOTDIR) {
		if err := uncover(filepath.Dir(host), filepath.Dir(dest), user); err != nil {
			return err
		}
		info, err = os.Lstat(dest)
	}
	if err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return nil
	}
	return errors.Join(os.Remove(dest), os.Mkdir(dest, 0o755), Chown(dest, user), hide(host, dest))
}

// hide puts whiteouts at dest over all that the host has there and dest has
// not. An opaque folder would need user xattrs, which tmpfs lacks before Linux 6.6.
func hide(host, dest string) error {
	theirs, err := os.Lstat(host)
	if err != nil {
		return nil
	}
	ours, err := os.Lstat(dest)
	if err != nil {
		return errors.Join(os.MkdirAll(filepath.Dir(dest), 0o755), unix.Mknod(dest, unix.S_IFCHR, 0))
	}
	if !theirs.IsDir() || !ours.IsDir() {
		return nil
	}
	names, _ := hostfs.ListNames(host)
	for _, name := range names {
		err = errors.Join(err, hide(host+"/"+name, dest+"/"+name))
	}
	return errors.Join(err, os.Chtimes(dest, ours.ModTime(), ours.ModTime()))
}

func (s standIn) makeAt(dest string) error {
	if s.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.Mkdir(dest, 0o700)
	}
	return copy.Copy(hostTree+s.Path, dest)
}

func (s standIn) finishAt(dest string) error {
	modified := time.Unix(0, s.Modified)
	return errors.Join(os.Lchown(dest, s.UID, s.GID), unix.Chmod(dest, s.Mode&0o7777),
		os.Chtimes(dest, modified, modified))
}
