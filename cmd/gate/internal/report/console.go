// Package report renders finished results as text and as JUnit. It decides nothing.
//
// All printing goes through this file, by these rules:
//
//   - Text is never trusted. A control character or a byte that is not UTF-8 is
//     written as an escape, so nothing that a subject says can move the cursor,
//     start a line, or pass for a VERDICT or REFUSAL line.
//   - The encoding is the operator's. What it cannot show is written as an
//     escape, never dropped, unless GATE_ENCODING asks for that.
//   - Colour is for terminals, unless it is forced.
//   - JSON and XML are always UTF-8, as they are for programs.
//   - A failed write is remembered, so that a lost verdict is never a pass.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Style is a colour, as the parameters of its escape sequence.
type Style string

// The styles of text.
const (
	Plain  Style = ""
	Good   Style = "32"
	Bad    Style = "1;31"
	Wary   Style = "33"
	Unsure Style = "35"
	Faint  Style = "2"
)

// Console is the operator's two streams.
type Console struct {
	Out, Err *Stream
	getenv   func(string) string

	mu       sync.Mutex
	codec    codec
	progress progressLine
}

// Stream is stdout or stderr.
type Stream struct {
	console  *Console
	writer   *bufio.Writer
	terminal bool
	colour   bool
	err      error
	// These are the size of a terminal, or 0.
	width, height int
	counted       *int // if it is set, lines are only counted
}

// NewConsole always returns a console that works. The error is for a GATE_ENCODING that it had to ignore.
func NewConsole(stdout, stderr io.Writer, getenv func(string) string) (*Console, error) {
	c := &Console{getenv: getenv, progress: progressLine{drawnAt: time.Now()}}
	open := func(w io.Writer) *Stream {
		file, isFile := w.(*os.File)
		s := &Stream{
			console:  c,
			writer:   bufio.NewWriter(w),
			terminal: isFile && term.IsTerminal(int(file.Fd())) && getenv("TERM") != "dumb",
		}
		if s.terminal {
			s.width, s.height, _ = term.GetSize(int(file.Fd()))
		}
		return s
	}
	c.Out, c.Err = open(stdout), open(stderr)
	c.SetColour("auto")
	var err error
	c.codec, err = chooseCodec(getenv)
	return c, err
}

// SetColour takes auto, always or never. The flag outranks NO_COLOR, which outranks FORCE_COLOR.
func (c *Console) SetColour(mode string) {
	force := c.getenv("FORCE_COLOR")
	for _, s := range []*Stream{c.Out, c.Err} {
		auto := c.getenv("NO_COLOR") == "" && (s.terminal || force != "" && force != "0")
		s.colour = mode == "always" || mode == "auto" && auto
	}
}

// Describe names the console's settings.
func (c *Console) Describe() string {
	return fmt.Sprintf("encoding %s:%s, colour on stdout %t", c.codec.name, c.codec.handler, c.Out.colour)
}

// Safe makes any text fit to stand within one line.
func Safe(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r == ' ' || r == '\t' || unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(backslashed(r))
		}
		text = text[size:]
	}
	safe := strings.ReplaceAll(out.String(), "VERDICT:", `VERDICT\x3a`)
	return strings.ReplaceAll(safe, "REFUSAL ", `REFUSAL\x20`)
}

// Line prints one line.
func (s *Stream) Line(format string, args ...any) { s.Tagged(Plain, "", format, args...) }

// Tagged prints one line that starts with a word of the gate's own, in colour.
func (s *Stream) Tagged(style Style, tag, format string, args ...any) {
	if s.colour && style != Plain {
		tag = "\x1b[" + string(style) + "m" + tag + "\x1b[0m"
	}
	s.print(tag + Safe(fmt.Sprintf(format, args...)) + "\n")
}

// Block prints text of several lines: the first after one prefix, the others after another.
func (s *Stream) Block(first, others, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		s.Line("%s%s", first, line)
		first = others
	}
}

// linesOf returns how many lines of the terminal something would take.
func (s *Stream) linesOf(print func(*Stream)) (lines int) {
	print(&Stream{console: s.console, width: s.width, counted: &lines})
	return lines
}

func (s *Stream) print(text string) {
	if s.counted != nil {
		*s.counted += 1 + max(utf8.RuneCountInString(text)-2, 0)/cmp.Or(s.width, math.MaxInt)
		return
	}
	encoded, err := s.console.codec.encode(text)
	s.Write(encoded)
	if err != nil {
		s.console.mu.Lock()
		defer s.console.mu.Unlock()
		s.err = err
	}
}

// Write passes on a document for programs, as it is.
func (s *Stream) Write(document []byte) (int, error) {
	c := s.console
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseProgress()
	if s == c.Out && !s.terminal {
		return s.writer.Write(document)
	}
	// Where both streams go to one place, they must keep their order.
	c.Out.writer.Flush()
	s.writer.Write(document)
	return len(document), s.writer.Flush()
}

// Flush writes out what is held, and returns the first error that either stream has met.
func (c *Console) Flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseProgress()
	for _, s := range []*Stream{c.Out, c.Err} {
		if err := s.writer.Flush(); err != nil {
			return err
		}
		if s.err != nil {
			return s.err
		}
	}
	return nil
}

// Error prints the gate's own trouble.
func (c *Console) Error(err error) { c.Err.Block("gate: ", "      ", err.Error()) }
