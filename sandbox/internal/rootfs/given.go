package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/otiai10/copy"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// placeGiven puts the given content at dest, which must not exist yet. The host's
// tree is at hostRoot.
func placeGiven(g spec.Given, dest, hostRoot string, user *spec.Account) error {
	if g.Absent {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(dest), 0o755)
	switch {
	case err != nil:
	case isKeeper(g.Path):
		return nil
	case g.Link != "":
		return os.Symlink(g.Link, dest)
	case g.Size > 0:
		err = writeAfterHole(g, dest, hostRoot)
	case g.Folder:
		err = os.Mkdir(dest, 0o755)
	case g.From == "":
		err = os.WriteFile(dest, g.Data, 0o644)
	default:
		err = copy.Copy(hostRoot+g.From, dest, copy.Options{
			Skip: func(info fs.FileInfo, _, _ string) (bool, error) {
				return hostfs.Special(info.Mode()) || isKeeper(filepath.Join(g.Path, info.Name())), nil
			},
		})
	}
	if err == nil {
		err = stampGiven(g, dest, user)
	}
	if err != nil {
		return fmt.Errorf("cannot put %s into the sandbox: %w", g.Path, err)
	}
	return nil
}

// replaceWithGiven puts the given content in place of whatever a mirror has at dest.
func replaceWithGiven(g spec.Given, dest string) error {
	defer keepFolderTime(dest)()
	return errors.Join(hostfs.RemoveTree(dest), placeGiven(g, dest, "", nil))
}

// isKeeper reports whether a file is there only so that version control keeps its folder. The kernel has no such name.
func isKeeper(path string) bool { return filepath.Base(path) == spec.KeeperName && KernelPath(path) }

// writeAfterHole makes a file of the given size, which ends with the given content.
func writeAfterHole(g spec.Given, dest, hostRoot string) (err error) {
	data := g.Data
	if g.From != "" {
		if data, err = os.ReadFile(hostRoot + g.From); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(dest, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	start := max(g.Size-int64(len(data)), 0)
	_, err = file.WriteAt(data, start)
	return errors.Join(err, file.Truncate(start+int64(len(data))), file.Close())
}

// keepFolderTime returns a function that puts back the time of the folder in which a path is about to be made. That
// folder may be given too, with an age of its own.
func keepFolderTime(path string) (restore func()) {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			return func() { os.Chtimes(dir, time.Time{}, info.ModTime()) }
		} else if dir == "/" {
			return func() {}
		}
	}
}

func stampGiven(g spec.Given, dest string, user *spec.Account) error {
	modified := time.Now().Add(-g.Age)
	if g.Clock.Set {
		modified = time.Unix(0, g.Clock.Start).Add(-g.Age)
	}
	err := filepath.Walk(dest, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode().Type() == fs.ModeSymlink {
			return err
		}
		if err := Chown(path, user); err != nil {
			return err
		}
		mode := info.Mode().Perm() // drops setuid
		if g.From != "" && KernelPath(g.Path) {
			// All can read most of the kernel's files, and a sample's own mode depends on how it was checked out.
			mode |= 0o444 | mode&0o100>>3 | mode&0o100>>6
		}
		if err := os.Chmod(path, mode); err != nil {
			return err
		}
		return os.Chtimes(path, modified, modified)
	})
	if err != nil || g.Mode == nil {
		return err
	}
	return os.Chmod(dest, *g.Mode)
}

// Chown gives a path to the account that the command runs as. It does nothing if that is nil.
func Chown(path string, a *spec.Account) error {
	if a == nil {
		return nil
	}
	return os.Lchown(path, int(a.UID), int(a.GID))
}

// placeNamedStubs fills the folder that comes first on PATH. The command will find dir at at.Tools.
func placeNamedStubs(dir string, at Places, spec spec.Spec) error {
	stubs := spec.Stubs
	if spec.Record {
		return nil
	}
	if err := placeGiven(stub.PrinterFile(at.Tools), filepath.Join(dir, stub.Printer), "", nil); err != nil {
		return err
	}
	for _, program := range stub.Programs(stubs) {
		if filepath.IsAbs(program) {
			continue
		}
		file := stub.File(program, stubs, at.Tools, at.Scratch)
		if err := placeGiven(file, filepath.Join(dir, "bin", program), "", nil); err != nil {
			return err
		}
	}
	return nil
}
