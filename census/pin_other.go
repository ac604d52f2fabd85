//go:build !linux

package census

import "golang.org/x/sys/unix"

// These systems have neither O_NOATIME nor O_PATH.
const (
	noAtime    = 0
	searchOnly = unix.O_RDONLY
)

// An opener here can only notice afterwards that a file was swapped.
type opener struct{}

func newOpener() opener { return opener{} }

func (opener) close() {}

type pinned struct {
	at   place
	seen *unix.Stat_t
}

func (opener) pin(at place, stat *unix.Stat_t) (pinned, error) {
	return pinned{at, stat}, at.stat(stat)
}

func (p pinned) open() (int, error) { return p.at.openSame(p.seen) }

func (pinned) finish(fd int) { unix.Close(fd) }

func (pinned) release() {}
