// Package ansi finds terminal escape sequences, strips them, and rebuilds the
// screen that they drew.
//
// Only 7-bit sequences count. Bytes over 0x7f are text, because the 8-bit
// controls are also parts of UTF-8 characters.
package ansi

import "strings"

const (
	esc = 0x1b
	bel = 0x07
	del = 0x7f

	// maxSequence leaves room for a hyperlink with a long address.
	maxSequence = 4096
)

// A scanner recognises one sequence, from the byte after its ESC. It is
// stricter than a terminal, which takes nearly any byte as the end of a
// sequence, and so eats the first letter after a stray ESC.
type scanner struct {
	state  scanState
	length int
}

type scanState uint8

const (
	afterESC        scanState = iota
	inCharset                 // ESC ( and the like: one byte to come
	inParameters              // ESC [
	afterSpace                // ESC [ ... SP
	afterMark                 // ESC [ ... and another intermediate byte
	inString                  // ESC ] and the like, up to BEL or ESC \
	inStringWithESC           // the last byte was an ESC
)

type outcome uint8

const (
	unfinished outcome = iota
	finished
	broken // the byte is no part of the sequence, so it never was one
)

func (s *scanner) step(c byte) outcome {
	s.length++
	if s.length >= maxSequence {
		return broken
	}
	switch s.state {
	case afterESC:
		switch {
		case c == '[':
			return s.enter(inParameters)
		case oneOf(c, "]PX^_k"):
			return s.enter(inString)
		case oneOf(c, "()*+#%"):
			return s.enter(inCharset)
		}
		return finishedIf(oneOf(c, `78=>DEHMc\`))
	case inCharset:
		return finishedIf('0' <= c && c <= 'Z')
	case inParameters:
		switch {
		case '0' <= c && c <= '?':
			return unfinished
		case c == ' ':
			return s.enter(afterSpace)
		case oneOf(c, `!"#$'*`):
			return s.enter(afterMark)
		}
		return finishedIf(isFinal(c))
	case afterSpace:
		// Setting the cursor's shape is in use; the rest is likelier to be a word.
		return finishedIf(c == 'q')
	case afterMark:
		return finishedIf(isFinal(c))
	case inString:
		switch {
		case c == esc:
			return s.enter(inStringWithESC)
		case c >= ' ':
			return unfinished
		}
		return finishedIf(c == bel)
	default:
		return finishedIf(c == '\\')
	}
}

func (s *scanner) enter(state scanState) outcome {
	s.state = state
	return unfinished
}

func finishedIf(ok bool) outcome {
	if ok {
		return finished
	}
	return broken
}

// sequenceAt returns the sequence that b starts with, or just its ESC if the
// sequence is never finished.
func sequenceAt(b []byte) []byte {
	var s scanner
	for i := 1; i < len(b); i++ {
		switch s.step(b[i]) {
		case finished:
			return b[:i+1]
		case broken:
			return b[:1]
		}
	}
	return b[:1]
}

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
func isFinal(c byte) bool           { return '@' <= c && c <= '~' }
func isDigit(c byte) bool           { return '0' <= c && c <= '9' }
func isLetter(c byte) bool          { return 'a' <= c|0x20 && c|0x20 <= 'z' }
