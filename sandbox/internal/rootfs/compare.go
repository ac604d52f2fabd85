package rootfs

import (
	"bytes"
	"io"
	"io/fs"
	"os"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// MaxWrites bounds the paths that are tracked and reported, so that no command can use up the memory.
const MaxWrites = 100_000

// Compare says how a path changed, if it did. Opening a file for writing
// copies it into a layer, so being there is not yet a change. Either info may
// be nil, as may the touch; sameContent is called only when all else is equal.
func Compare(path string, before, after fs.FileInfo, t *Touch, sameContent func() bool) (spec.Write, bool) {
	if t == nil {
		t = &Touch{}
	}
	write := spec.Write{Path: path}
	switch {
	case before == nil && after == nil:
		return write, false
	case after == nil:
		write.Op, write.Folder = spec.OpRemove, before.IsDir()
		if t.Moved {
			write.Op = spec.OpRename
		}
		return write, true
	}
	write.Folder, write.InPlace, write.Replaced, write.Temporary = after.IsDir(), t.InPlace, t.Replaced, t.Temporary
	write.Carried = t.Carried
	write.Patched = t.Reopened != nil && !t.Reopened.ModTime().Equal(after.ModTime())
	if before == nil {
		write.Op = spec.OpCreate
		if t.Rewrote {
			write.Op = spec.OpModify // a later run overwrote what an earlier one made
		}
		return write, true
	}
	oldUID, oldGID := hostfs.Owner(before)
	newUID, newGID := hostfs.Owner(after)
	retimed := !before.ModTime().Equal(after.ModTime())
	switch {
	case before.Mode().Type() != after.Mode().Type(), t.Replaced, t.Rewrote:
		write.Op = spec.OpModify
	case !after.IsDir() && (before.Size() != after.Size() || retimed && !t.Metadata || !sameContent()):
		write.Op = spec.OpModify
	case t.Moved: // a folder, and it or another is back at this name
		write.Op = spec.OpRename
	case t.Metadata || before.Mode() != after.Mode() || oldUID != newUID || oldGID != newGID:
		write.Op = spec.OpMetadata
	}
	return write, write.Op != ""
}

// sameContent compares two files or links of one type and size.
func sameContent(a, b string, mode fs.FileMode) bool {
	if mode.Type() == fs.ModeSymlink {
		targetA, errA := os.Readlink(a)
		targetB, errB := os.Readlink(b)
		return errA == nil && errB == nil && targetA == targetB
	}
	if !mode.IsRegular() {
		return true
	}
	fileA, err := hostfs.OpenQuietly(a)
	if err != nil {
		return false
	}
	defer fileA.Close()
	fileB, err := hostfs.OpenQuietly(b)
	if err != nil {
		return false
	}
	defer fileB.Close()
	bufferA, bufferB := make([]byte, 64<<10), make([]byte, 64<<10)
	for {
		sizeA, errA := io.ReadFull(fileA, bufferA)
		sizeB, errB := io.ReadFull(fileB, bufferB)
		if errA != errB || !bytes.Equal(bufferA[:sizeA], bufferB[:sizeB]) {
			return false
		}
		if errA != nil {
			return true
		}
	}
}
