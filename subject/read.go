package subject

import (
	"context"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/python"
)

// Read asks Python whether it would start the file at path. If it would not, the Reading has a Refusal.
// An error means that it could not be asked: there is no usable interpreter, or it hit a limit.
func Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error) {
	return python.Read(ctx, path, o)
}

// ReadAll reads many Python files on a few interpreters, with the same answers as Read. It calls each in the order
// of paths, on the caller's goroutine, and stops at the first error in that order.
func ReadAll(ctx context.Context, paths []string, o lang.Options, each func(*lang.Reading)) error {
	return python.ReadAll(ctx, paths, o, each)
}

// Prologue returns the offset in a Python source at which a top-level statement can be inserted to run before the
// script's own code. If that is the end of a source with no final newline, the caller must add one.
func Prologue(ctx context.Context, source []byte, p lang.Python) (offset int, err error) {
	return python.Prologue(ctx, source, p)
}

// Recode returns the same Python program saved in another way. The codec is "utf-8-sig" or "latin-1".
func Recode(ctx context.Context, source []byte, p lang.Python, codec string) ([]byte, error) {
	return python.Recode(ctx, source, p, codec)
}

// Digest returns the size and SHA-256 that a Reading has for the file or folder at path, whatever its size.
func Digest(path string) (bytes int64, sha256 string, err error) { return content.Digest(path) }

// Source returns the bytes of a script, or nothing if it is not a file that can be read.
func Source(path string) []byte { return content.Head(path, content.MaxBytes) }
