package subject

import (
	"context"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/python"
)

// ReadAll reads many Python files on a few interpreters, as Language.Read reads one. It calls each in the order
// of paths, on the caller's goroutine, and stops at the first error in that order.
func ReadAll(ctx context.Context, paths []string, o lang.Options, each func(*lang.Reading)) error {
	return python.ReadAll(ctx, paths, o, each)
}

// Digest returns the size and SHA-256 that a Reading has for the file or folder at path, whatever its size.
func Digest(path string) (bytes int64, sha256 string, err error) { return content.Digest(path) }

// Source returns the bytes of a script, or nothing if it is not a file that can be read.
func Source(path string) []byte { return content.Head(path, content.MaxBytes) }
