package files

import (
	"bytes"
	"io"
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
