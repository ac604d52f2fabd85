package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// programSuffixes are the ends of the names of scripts, modules and plans.
var programSuffixes = []string{
	".py", ".pyw", ".pyc", ".pyo", ".pyz", ".so", ".sh", ".bash", ".pl", ".pm", ".rb", ".toml",
}

// Head returns the start of a regular file as UTF-8, without a BOM.
func Head(path string, size int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), size))
}

// These are errors of ReadRegular.
var (
	ErrNotRegular = errors.New("it is not a regular file")
	ErrTooLarge   = errors.New("it is over the limit")
)

// ReadRegular reads a regular file of at most some MiB, and describes the very file that it read. The flags are for open(2).
func ReadRegular(path string, flags int, maxMiB int64) ([]byte, fs.FileInfo, error) {
	// Opening a device can act on it, and opening a FIFO can block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, ErrNotRegular
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, ErrNotRegular
	}
	data, err := io.ReadAll(io.LimitReader(file, maxMiB<<20+1))
	if int64(len(data)) > maxMiB<<20 {
		return nil, nil, fmt.Errorf("%w of %d MiB", ErrTooLarge, maxMiB)
	}
	return data, info, err
}

// IsProgram reports whether there is a file at path whose name or shebang shows it to be a script or a plan.
func IsProgram(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	real, _ := FollowLinks(path)
	head, _ := Head(path, 4)
	return bytes.HasPrefix(head, []byte("#!")) || string(head) == "\x7fELF" ||
		slices.Contains(programSuffixes, strings.ToLower(filepath.Ext(real)))
}
