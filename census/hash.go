package census

import (
	"crypto/sha256"
	"errors"
	"hash"

	"golang.org/x/sys/unix"
)

const (
	hashLimit = 1 << 30

	// Files in /proc claim to be empty whatever they hold, and some never end.
	unsizedLimit = 64 << 20

	// Small enough to stay in the processor's cache between read and hash.
	readSize = 128 << 10
)

var (
	errOverHashLimit = errors.New("over 1 GiB, so compared by metadata")
	errEndless       = errors.New("claims to be empty, but holds 64 MiB or more")
)

// A hasher is the scratch space that a worker reuses from file to file.
type hasher struct {
	sum    hash.Hash
	buffer []byte
}

func (h *hasher) reset() {
	if h.sum == nil {
		h.sum, h.buffer = sha256.New(), make([]byte, readSize)
	}
	h.sum.Reset()
}

// hash sets e's digest. It reads no further than the size in e, so a file that
// keeps growing cannot hold it up.
func (w *worker) hash(e *entry, file pinned) error {
	fd, err := file.open()
	if err != nil {
		return err
	}
	defer file.finish(fd)

	h := &w.hasher
	h.reset()
	left := e.size
	if left == 0 {
		left = unsizedLimit
	}
	for left > 0 {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		n, err := uninterrupted(func() (int, error) { return unix.Read(fd, h.buffer[:min(left, readSize)]) })
		if err != nil {
			return err
		}
		if n == 0 {
			break
		}
		h.sum.Write(h.buffer[:n])
		w.bytesHashed.Add(int64(n))
		left -= int64(n)
	}
	if e.size == 0 && left == 0 {
		return errEndless
	}
	h.sum.Sum(e.digest[:0])
	e.hashed = true
	return nil
}
