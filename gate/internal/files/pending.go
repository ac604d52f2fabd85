package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// pendingFile is a file that is being written, and is not yet at its path. It has no name at all where the file system
// allows that, so that a kill leaves nothing behind. Elsewhere renameio gives it a temporary name.
type pendingFile struct {
	path  string
	file  *os.File
	named *renameio.PendingFile // nil if the file has no name
}

// newPending gives the file the permissions of the one at path, if there is one.
func newPending(path string, mode os.FileMode) (*pendingFile, error) {
	if folder, err := os.OpenFile(filepath.Dir(path), os.O_RDONLY|unix.O_DIRECTORY, 0); err == nil {
		defer folder.Close()
		if file := OpenNameless(int(folder.Fd()), uint32(mode)); file != nil {
			if old, err := os.Stat(path); err != nil || file.Chmod(old.Mode().Perm()) == nil {
				return &pendingFile{path: path, file: file}, nil
			}
			file.Close()
		}
	}
	named, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(mode), renameio.WithExistingPermissions())
	if err != nil {
		return nil, err
	}
	return &pendingFile{path, named.File, named}, nil
}

// discard is harmless after the file has been put in place.
func (p *pendingFile) discard() {
	if p.named != nil {
		p.named.Cleanup()
	} else {
		p.file.Close()
	}
}

// create links the file into place, since a rename could replace another.
func (p *pendingFile) create() error {
	if err := p.file.Sync(); err != nil {
		return err
	}
	if p.named != nil {
		return os.Link(p.named.Name(), p.path)
	}
	return LinkNameless(p.file, unix.AT_FDCWD, p.path)
}

func (p *pendingFile) replace() error {
	if p.named != nil {
		return p.named.CloseAtomicallyReplace()
	}
	if err := p.create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Linux cannot link over a file, so the new one has a name of its own between two system calls. That name is
	// always the same, so that the next save removes what a kill at that instant left.
	nameDigest := sha256.Sum256([]byte(filepath.Base(p.path)))
	staged := filepath.Join(filepath.Dir(p.path), fmt.Sprintf(".gate-%x~", nameDigest[:8]))
	err := LinkNameless(p.file, unix.AT_FDCWD, staged)
	for waits := 0; errors.Is(err, fs.ErrExist) && waits <= maxWaits; waits++ {
		// Another gate may be saving the same file.
		if time.Sleep(10 * time.Millisecond); waits == maxWaits {
			os.Remove(staged)
		}
		err = LinkNameless(p.file, unix.AT_FDCWD, staged)
	}
	if err != nil {
		return err
	}
	if err = unix.Rename(staged, p.path); err != nil {
		os.Remove(staged)
	}
	return err
}

const maxWaits = 100
