package ansi

import (
	"bytes"
	"strings"
	"testing"
)

var stripCases = []struct{ name, in, want string }{
	{"nothing", "", ""},
	{"plain text", "up 5m [ok]\r\n", "up 5m [ok]\r\n"},
	{"colours", "\x1b[0;1mbold\x1b[m \x1b[38:2::1:2:3mrgb\x1b[0m", "bold rgb"},
	{"cursor", "\x1b[?25la\x1b[2K\x1b[1Ab\x1b7\x1b8\x1b[2 qc\x1b[!p", "abc"},
	{"tput sgr0", "a\x1b(B\x1b[mb", "ab"},
	{"title", "\x1b]0;café\aa", "a"},
	{"hyperlink", "\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x1b\\", "link"},
	{"device string", "\x1bP1$r\x1b\\a", "a"},
	{"8-bit controls are text", "\x9d0;a \x9b31m ❝", "\x9d0;a \x9b31m ❝"},
	{"ESC at the end", "a\x1b", "a"},
	{"ESC before a word", "\x1bhello \x1b world \x1bé", "hello  world é"},
	{"ESC twice", "\x1b\x1b[1ma", "a"},
	{"CSI at the end", "a\x1b[31", "a[31"},
	{"CSI cut by a newline", "\x1b[3\nmore", "[3\nmore"},
	{"CSI cut by a word", "\x1b[3 disks", "[3 disks"},
	{"CSI cut by another", "\x1b[3\x1b[0ma", "[3a"},
	{"charset cut by a word", "\x1b(see)", "(see)"},
	{"string at the end", "\x1b]0;text", "]0;text"},
	{"string and ESC at the end", "\x1b]0;text\x1b", "]0;text"},
	{"string cut by a newline", "\x1b]0;a\nb\a", "]0;a\nb\a"},
	{"string cut by a sequence", "\x1b]0;a\x1b[1mb", "]0;ab"},
	{"longest string", "\x1b]" + strings.Repeat("x", maxSequence-3) + "\a", ""},
	{
		"overlong string",
		"\x1b]" + strings.Repeat("x", maxSequence) + "\a",
		"]" + strings.Repeat("x", maxSequence) + "\a",
	},
}

func stripChunks(chunks ...string) string {
	var s Stripper
	var text []byte
	for _, chunk := range chunks {
		text = s.Append(text, []byte(chunk))
	}
	return string(s.Flush(text))
}

func TestStripAtEverySplit(t *testing.T) {
	for _, test := range stripCases {
		t.Run(test.name, func(t *testing.T) {
			if got := string(Strip([]byte(test.in))); got != test.want {
				t.Fatalf("got %q, want %q", got, test.want)
			}
			for cut := range len(test.in) + 1 {
				if got := stripChunks(test.in[:cut], test.in[cut:]); got != test.want {
					t.Fatalf("cut at %d: got %q, want %q", cut, got, test.want)
				}
			}
		})
	}
}

func TestStripperStartsAfreshAfterFlush(t *testing.T) {
	var s Stripper
	text := s.Flush(s.Flush(s.Append([]byte("kept "), []byte("\x1b[3"))))
	if got, want := string(s.Append(text, []byte("more"))), "kept [3more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStripperHoldsLittleBack(t *testing.T) {
	for _, start := range []string{"\x1b[", "\x1b]"} {
		var s Stripper
		in := start + strings.Repeat("1", 10*maxSequence)
		if held := len(in) - len(s.Append(nil, []byte(in))); held > maxSequence {
			t.Errorf("after %q it holds %d bytes", start, held)
		}
	}
}

func FuzzStrip(f *testing.F) {
	for _, test := range stripCases {
		f.Add([]byte(test.in), uint8(0))
	}
	f.Fuzz(func(t *testing.T, in []byte, size uint8) {
		whole := Strip(in)
		var chunks []string
		for rest := in; len(rest) > 0; {
			n := min(len(rest), int(size)+1)
			chunks, rest = append(chunks, string(rest[:n])), rest[n:]
		}
		if got := stripChunks(chunks...); got != string(whole) {
			t.Errorf("in chunks %q, whole %q", got, whole)
		}
		if bytes.IndexByte(whole, esc) >= 0 {
			t.Errorf("an ESC is left in %q", whole)
		}
		if bytes.IndexByte(in, esc) < 0 && !bytes.Equal(whole, in) {
			t.Errorf("plain text became %q", whole)
		}
		if got, want := stripChunks(string(in), "\nnext"), string(whole)+"\nnext"; got != want {
			t.Errorf("with a line after it: got %q, want %q", got, want)
		}
	})
}
