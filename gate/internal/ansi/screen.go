package ansi

import (
	"bytes"
	"unicode/utf8"

	"github.com/hinshun/vt10x"
	"golang.org/x/text/width"
)

// The size of the terminal that [Screen] emulates.
const (
	Columns = 80
	Rows    = 24
)

// Screen returns what a person saw on a terminal that received raw, whose lines
// end in CRLF as they do from a pty.
//
// Lines that scrolled off the top are kept, and lines that wrapped are joined.
// Tabs become spaces, blanks at the end of a line or of the whole are trimmed,
// and every line ends in LF. Bytes that are not UTF-8 are kept as they came.
func Screen(raw []byte) []byte {
	t := terminal{vt: vt10x.New(vt10x.WithSize(Columns, Rows)), bottom: Rows - 1}
	for len(raw) > 0 {
		switch c := raw[0]; {
		case c == esc:
			sequence := sequenceAt(raw)
			t.escape(sequence)
			raw = raw[len(sequence):]
		case isControl(c):
			t.control(c)
			raw = raw[1:]
		default:
			raw = t.print(raw)
		}
	}
	return t.finish()
}

// A terminal adds to vt10x what it lacks: it keeps no rows that scroll away,
// drops bytes that are not UTF-8, and takes every character for one cell wide.
type terminal struct {
	vt          vt10x.Terminal
	top, bottom int    // the rows that scroll, which vt10x does not reveal
	kept        []byte // the text of the rows that have left the screen
	cells       []byte // scratch space
}

// vt10x reveals these bits, but not their names.
const (
	glyphWrapped   = 1 << 6 // on a row's last cell: the line goes on below
	cursorWillWrap = 1 << 1
)

// The last 256 private-use characters stand for what vt10x cannot hold.
const (
	rawByteBase = 0x10ff00    // plus a byte over 0x7f
	rightHalf   = rawByteBase // the second cell of a wide character
)

func isControl(c byte) bool { return c < ' ' || c == del }

func (t *terminal) send(b []byte) {
	t.vt.Write(b) // cannot fail: it only reads from b
}

func (t *terminal) control(c byte) {
	switch c {
	case '\n', '\v', '\f':
		t.beforeLineFeed()
	case '\t':
		// At the margin vt10x would let the next character overwrite the last.
		if t.vt.Cursor().X == Columns-1 {
			t.print([]byte{' '})
			return
		}
	case '\r', '\b':
	default:
		return
	}
	t.cells = append(t.cells[:0], c)
	t.send(t.cells)
}

// print shows as much of the text at the start of raw as fits on the row, so
// that the screen scrolls at most once, and returns the rest.
func (t *terminal) print(raw []byte) []byte {
	free := t.makeRoom()
	t.cells = t.cells[:0]
	for free > 0 && len(raw) > 0 && !isControl(raw[0]) {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 || r >= rawByteBase {
			r, size = rawByteBase+rune(raw[0]), 1
		}
		wide := isWide(r)
		if wide && free == 1 {
			// It goes on the next row, leaving a cell that holds nothing.
			t.send(utf8.AppendRune(t.cells, rightHalf))
			t.makeRoom()
			t.cells, free = t.cells[:0], Columns
		}
		t.cells, free, raw = utf8.AppendRune(t.cells, r), free-1, raw[size:]
		if wide {
			t.cells, free = utf8.AppendRune(t.cells, rightHalf), free-1
		}
	}
	t.send(t.cells)
	return raw
}

// makeRoom is called just before text is sent, and returns how many cells that
// text may fill.
func (t *terminal) makeRoom() int {
	switch cursor := t.vt.Cursor(); {
	case t.vt.Mode()&vt10x.ModeWrap == 0:
		return Columns
	case cursor.State&cursorWillWrap != 0:
		t.beforeLineFeed()
		return Columns
	default:
		return Columns - cursor.X
	}
}

func isWide(r rune) bool {
	if r < utf8.RuneSelf {
		return false
	}
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

func (t *terminal) beforeLineFeed() {
	if t.vt.Cursor().Y == t.bottom {
		t.beforeScroll(1)
	}
}

// beforeScroll keeps the rows that are about to leave by the top of the screen.
func (t *terminal) beforeScroll(rows int) {
	if t.top == 0 && !t.onAlternateScreen() {
		t.kept = t.appendRows(t.kept, min(rows, t.bottom+1))
	}
}

func (t *terminal) onAlternateScreen() bool { return t.vt.Mode()&vt10x.ModeAltScreen != 0 }

// appendRows appends the text of the screen's first rows.
func (t *terminal) appendRows(text []byte, rows int) []byte {
	for y := range rows {
		for x := range Columns {
			switch r := t.vt.Cell(x, y).Char; {
			case r < rawByteBase:
				text = utf8.AppendRune(text, r)
			case r != rightHalf:
				text = append(text, byte(r-rawByteBase))
			}
		}
		if t.vt.Cell(Columns-1, y).Mode&glyphWrapped == 0 {
			text = append(bytes.TrimRight(text, " "), '\n')
		}
	}
	return text
}

func (t *terminal) finish() []byte {
	// A full-screen program that never left is shown below what it covered.
	var covering []byte
	if t.onAlternateScreen() {
		covering = endLastLine(t.appendRows(nil, Rows))
		t.setMode(alternateScreen, false)
	}
	return append(endLastLine(t.appendRows(t.kept, Rows)), covering...)
}

func endLastLine(text []byte) []byte {
	text = bytes.TrimRight(text, " \n")
	if len(text) == 0 {
		return nil
	}
	return append(text, '\n')
}
