// Package files reads and writes the files that the gate saves, and finds the paths that an operator names.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/gate/gate/sandbox"
)

// Save writes a file so that a reader sees all of the old or all of the
// new. A link stays a link, a file keeps its mode and owner, and what is not a
// regular file, such as /dev/stderr or a FIFO, is streamed to.
func Save(path string, content []byte) error {
	return SaveStream(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// SaveStream is Save for content that is too large to hold.
func SaveStream(path string, write func(io.Writer) error) error {
	if err := save(path, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return nil
}

func save(path string, write func(io.Writer) error) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	old, _ := os.Stat(path)
	// A descriptor's name may lead to a log that is being appended to.
	if old != nil && (!old.Mode().IsRegular() || NamesDescriptor(absolute)) {
		stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(stream), stream.Close())
	}
	pending, err := newPending(sandbox.Resolve(absolute), 0o666)
	if err != nil {
		return err
	}
	defer pending.Cleanup()
	if err := write(pending); err != nil {
		return err
	}
	if old != nil {
		// Only root can give a file away; anyone else's replacement is rightly their own.
		owner := old.Sys().(*syscall.Stat_t)
		err := pending.Chown(int(owner.Uid), int(owner.Gid))
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return pending.CloseAtomicallyReplace()
}

// NamesDescriptor reports whether a path stands for one of this process's open files.
func NamesDescriptor(path string) bool {
	dir := filepath.Dir(path)
	return path == "/dev/stdout" || path == "/dev/stderr" || dir == "/dev/fd" || dir == "/proc/self/fd"
}

// Create writes a new file, whole or not at all. If the path exists, the error is fs.ErrExist.
// The umask applies to the mode.
func Create(path, text string, mode fs.FileMode) error {
	pending, err := newPending(path, mode)
	if err != nil {
		return err
	}
	defer pending.Cleanup()
	if _, err := pending.WriteString(text); err != nil {
		return err
	}
	if err := pending.Sync(); err != nil {
		return err
	}
	return os.Link(pending.Name(), path) // A rename could replace another file.
}

// newPending gives the file the permissions of the one at path, if there is one.
func newPending(path string, mode fs.FileMode) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode),
		renameio.WithExistingPermissions())
}
