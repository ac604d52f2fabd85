package mask

import (
	"bytes"
	"regexp/syntax"
	"sync"
	"unicode/utf8"
)

// These limits bound the memory of one attempt at a match, to about 12 MiB of choices and 32 MiB of pages. An
// attempt that needs more is left to package regexp, which may read all of the input, and so is asked only a few times.
const (
	maxChoices   = 1 << 19
	maxPages     = 1 << 16
	maxFallbacks = 32
)

// A search finds successive matches by backtracking. It takes each branch at most once at each position, and
// remembers that from one match to the next, which is what makes the whole of it linear.
type search struct {
	*program
	data      []byte
	choices   []choice
	visited   visitedSet
	fallbacks int
	// steps counts the instructions that were run, so that a test can measure work without a clock.
	steps int
}

// A choice is a path that is still to be tried, at each character from last back to first. A loop such as .* thus
// needs only one.
type choice struct {
	pc          uint32
	first, last int
}

// searches keeps buffers between calls, because most calls are for short keys.
var searches sync.Pool

func newSearch(p *program, data []byte) *search {
	s, ok := searches.Get().(*search)
	if !ok {
		s = &search{}
	}
	s.program, s.data, s.fallbacks, s.steps = p, data, 0, 0
	s.visited.reset(p.branches)
	return s
}

func (s *search) release() {
	s.data = nil
	searches.Put(s)
}

// next returns the leftmost match that starts at or after from. The start is -1 if there is none.
func (s *search) next(from int) (start, end int, err error) {
	for start = s.candidate(from); start >= 0; {
		s.visited.dropBefore(start)
		end, fits := s.attempt(start)
		if !fits {
			return s.fallBack(start)
		}
		if end >= 0 {
			// The branches that were visited beyond the match have all failed, but those at its end may not have.
			s.visited.forget(end)
			return start, end, nil
		}
		if start == len(s.data) {
			break
		}
		_, width := utf8.DecodeRune(s.data[start:])
		start = s.candidate(start + width)
	}
	return -1, -1, nil
}

// candidate returns the first position at or after from where a match could start, or -1.
func (s *search) candidate(from int) int {
	if len(s.prefix) > 0 {
		if i := bytes.Index(s.data[from:], s.prefix); i >= 0 {
			return from + i
		}
		return -1
	}
	for from < len(s.data) && s.data[from] < utf8.RuneSelf && !s.first.has(s.data[from]) {
		from++
	}
	return from
}

// attempt returns the end of the match that starts at pos, or -1. It gives up if it does not fit in its memory.
func (s *search) attempt(pos int) (end int, fits bool) {
	s.choices = s.choices[:0]
	for pc := uint32(s.Start); ; {
		s.steps++
		inst, ok := &s.Inst[pc], true
		switch inst.Op {
		case syntax.InstMatch:
			return pos, true
		case syntax.InstCapture, syntax.InstNop:
		case syntax.InstEmptyWidth:
			ok = inst.MatchEmptyWidth(s.byteAt(pos-1), s.byteAt(pos))
		case syntax.InstAlt, syntax.InstAltMatch:
			if len(s.choices) == maxChoices || s.visited.size() > maxPages {
				return -1, false
			}
			if ok = s.visited.add(s.branchNumber[pc], pos); ok {
				s.push(inst.Arg, pos)
			}
		default:
			if inst.Op == syntax.InstFail || pos == len(s.data) {
				ok = false
			} else if c := s.data[pos]; c < utf8.RuneSelf {
				ok, pos = s.ascii[pc].has(c), pos+1
			} else {
				r, width := utf8.DecodeRune(s.data[pos:])
				ok, pos = inst.MatchRune(r), pos+width
			}
		}
		switch {
		case ok:
			pc = inst.Out
		case len(s.choices) == 0:
			return -1, true
		default:
			pc, pos = s.pop()
		}
	}
}

// byteAt need not decode, since anchors and word boundaries tell only ASCII characters apart.
func (s *search) byteAt(pos int) rune {
	if pos < 0 || pos == len(s.data) {
		return -1
	}
	return rune(s.data[pos])
}

func (s *search) push(pc uint32, pos int) {
	if n := len(s.choices); n > 0 && s.choices[n-1].pc == pc {
		top := &s.choices[n-1]
		if _, width := utf8.DecodeRune(s.data[top.last:]); width > 0 && top.last+width == pos {
			top.last = pos
			return
		}
	}
	s.choices = append(s.choices, choice{pc, pos, pos})
}

func (s *search) pop() (pc uint32, pos int) {
	top := &s.choices[len(s.choices)-1]
	pc, pos = top.pc, top.last
	if top.first == top.last {
		s.choices = s.choices[:len(s.choices)-1]
	} else {
		_, width := utf8.DecodeLastRune(s.data[top.first:top.last])
		top.last -= width
	}
	return pc, pos
}

// fallBack is next, done by package regexp.
func (s *search) fallBack(from int) (start, end int, err error) {
	s.visited.reset(s.branches)
	shifted, err := s.shifted()
	if s.fallbacks++; s.fallbacks > maxFallbacks || err != nil {
		return -1, -1, ErrTooCostly
	}
	if from == 0 {
		if match := s.pattern.FindIndex(s.data); match != nil {
			return match[0], match[1], nil
		}
	} else if match := shifted.FindSubmatchIndex(s.data[from-1:]); match != nil {
		return from - 1 + match[2], from - 1 + match[3], nil
	}
	return -1, -1, nil
}
