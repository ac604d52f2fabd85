package sandbox

import (
	"os"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// Resolve follows the links in an absolute path as far as it exists, a dangling last link included.
// Effects hold their paths in this form.
func Resolve(path string) string { return hostfs.Resolve(path) }

// Within reports whether path is dir or lies beneath it. Both must be clean, and no link is followed.
func Within(path, dir string) bool { return hostfs.Within(path, dir) }

// Relative returns the part of path that follows dir, which is empty for dir itself, and whether path is Within dir.
func Relative(path, dir string) (rest string, ok bool) { return hostfs.Relative(path, dir) }

// OpenQuietly opens a file for reading. It does not block and, where it can, leaves the access time alone.
func OpenQuietly(path string) (*os.File, error) { return hostfs.OpenQuietly(path) }

// NamelessFile returns an empty file that no path leads to. It is in memory, if the system has such files.
func NamelessFile(label string) (*os.File, error) { return hostfs.NamelessFile(label) }
