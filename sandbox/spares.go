package sandbox

import (
	"context"
	"crypto/sha256"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/internal/helper"
	"github.com/gate/gate/sandbox/spec"
)

// spareLife is how long a helper waits for another sandbox. It is short, since the helper's copy of the mount table
// keeps a file system in use after the host has unmounted it.
const spareLife = 2 * time.Second

// helperKind holds all that a helper takes from its parent when it starts, and that a sandbox depends on.
type helperKind struct {
	level      spec.Level
	uid, gid   int
	nice       int
	mountTable [sha256.Size]byte
}

func kindOf(request *helper.Request) helperKind {
	return helperKind{request.Level, os.Geteuid(), os.Getegid(), request.Nice, request.Layout.MountTable}
}

// spares holds the helpers that are between two sandboxes. It is safe for concurrent use.
type spares struct {
	mu      sync.Mutex
	waiting []*spare // the oldest first
	ending  sync.WaitGroup
	left    []string // a sentence for each that could not be ended
}

// spare is a helper that has returned a result. It may still be removing that sandbox.
type spare struct {
	kind    helperKind
	settled chan struct{}  // closed when the sandbox has gone
	helper  *helperProcess // valid from then on; nil if the helper has gone too
	expiry  *time.Timer
}

// add returns a function that must be called when the helper's sandbox has gone, with the helper if it can make another.
func (s *spares) add(kind helperKind) (settle func(*helperProcess)) {
	added := &spare{kind: kind, settled: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(s.waiting, added)
	added.expiry = time.AfterFunc(spareLife, func() { s.retire(func(other *spare) bool { return other == added }) })
	return func(h *helperProcess) {
		added.helper = h
		close(added.settled)
	}
}

// take returns nil if there is no helper of that kind. It waits for one that is still busy, since removing a sandbox
// takes less time than starting a helper.
func (s *spares) take(ctx context.Context, kind helperKind) *helperProcess {
	s.mu.Lock()
	i := slices.IndexFunc(s.waiting, func(candidate *spare) bool { return candidate.kind == kind })
	if i < 0 {
		s.mu.Unlock()
		return nil
	}
	taken := s.waiting[i]
	s.waiting = slices.Delete(s.waiting, i, i+1)
	s.mu.Unlock()
	taken.expiry.Stop()
	select {
	case <-taken.settled:
		return taken.helper
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.end(taken)
		return nil
	}
}

// retire ends the chosen helpers in the background.
func (s *spares) retire(chosen func(*spare) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, candidate := range s.waiting {
		if chosen(candidate) {
			s.end(candidate)
		}
	}
	s.waiting = slices.DeleteFunc(s.waiting, chosen)
}

// end needs the lock to be held.
func (s *spares) end(old *spare) {
	old.expiry.Stop()
	s.ending.Go(func() {
		<-old.settled
		if old.helper == nil {
			return
		}
		if err := old.helper.end(); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.left = append(s.left, err.Error())
		}
	})
}

// close ends every helper, and returns a sentence for each that is still there.
func (s *spares) close() (left []string) {
	s.retire(func(*spare) bool { return true })
	s.ending.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.left
}
