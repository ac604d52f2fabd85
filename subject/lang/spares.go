package lang

import (
	"slices"
	"sync"
)

// Spares keeps interpreters between readings, since starting one costs more than reading a script. The zero value is
// ready to use. It is safe for concurrent use.
type Spares struct {
	mu   sync.Mutex
	idle []spare
}

type spare struct {
	key   string
	value interface{ Close() }
}

// maxSpares bounds the interpreters that are kept, since every plan may name its own.
const maxSpares = 32

// TakeSpare returns one that was kept under a key, or nil.
func TakeSpare(s *Spares, key string) any {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, kept := range s.idle {
		if kept.key == key {
			s.idle = slices.Delete(s.idle, i, i+1)
			return kept.value
		}
	}
	return nil
}

// KeepSpare keeps one for a later reading.
func KeepSpare(s *Spares, key string, value interface{ Close() }) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, spare{key, value})
	if len(s.idle) > maxSpares {
		s.idle[0].value.Close()
		s.idle = slices.Delete(s.idle, 0, 1)
	}
}

// Close ends them all.
func (s *Spares) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kept := range s.idle {
		kept.value.Close()
	}
	s.idle = nil
}
