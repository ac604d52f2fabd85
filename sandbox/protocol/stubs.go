package protocol

import (
	"slices"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// Stub is what the server must know of a stub, whatever its protocol.
type Stub struct {
	At       spec.Address
	Proxy    spec.Address // one through which a client may come, or zero
	Rule     match.Rule
	Delay    time.Duration
	Refused  bool  // no connection to At is accepted
	Expires  int64 // when the certificate at At does, as a Unix time; zero is never
	HasReply bool  // it has something to say, so a client is expected to do more than look at the certificate
}

// Stubs holds the stubs of one protocol in the spec's order, and counts their calls. It is safe for concurrent use.
type Stubs struct {
	all []Stub

	mu      sync.Mutex
	table   *match.Table
	slowest time.Duration
	rewinds int
}

// NewStubs describes each of a spec's stubs of one kind.
func NewStubs[S any](stubs []S, describe func(S) Stub) *Stubs {
	s := &Stubs{}
	for _, stub := range stubs {
		s.all = append(s.all, describe(stub))
	}
	s.table = match.NewTable(s.all, func(stub Stub) match.Rule { return stub.Rule })
	return s
}

// All returns every stub. The caller must not change them.
func (s *Stubs) All() []Stub { return s.all }

// Find returns the index of the first stub for a service that passes a test, or -1. The test may be nil.
func (s *Stubs) Find(to Service, test func(Stub) bool) int {
	return slices.IndexFunc(s.all, func(stub Stub) bool { return (test == nil || test(stub)) && to.IsAt(stub.At) })
}

// Left lists the stubs that are not used up.
func (s *Stubs) Left() (left []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.all {
		if !s.table.UsedUp(i) {
			left = append(left, i)
		}
	}
	return left
}

// Take counts a call against the first stub that is not used up and that passes a test. It returns its index, or -1.
func (s *Stubs) Take(test func(i int, rule match.Rule) bool) int {
	s.mu.Lock()
	i := s.table.Take(test)
	s.mu.Unlock()
	s.Reach(i)
	return i
}

// WasCalled reports whether a stub has answered a call.
func (s *Stubs) WasCalled(i int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table.Used[i] > 0
}

// Rewind prepares for a run of a sequence after its first.
func (s *Stubs) Rewind() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.Rewind()
	s.rewinds++
}

// Rewinds tells one run of a sequence from another.
func (s *Stubs) Rewinds() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rewinds
}

// Reach notes that a client has come to a stub, without counting a call. It ignores the index -1.
func (s *Stubs) Reach(i int) {
	if i >= 0 {
		s.noteDelay(s.all[i].Delay)
	}
}

func (s *Stubs) noteDelay(delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slowest = max(s.slowest, delay)
}

// Slowest returns the longest delay among the stubs that clients have come to, in any run.
func (s *Stubs) Slowest() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slowest
}
