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

func TestStrip(t *testing.T) {
	for _, test := range stripCases {
		if got := string(Strip([]byte(test.in))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func FuzzStrip(f *testing.F) {
	for _, test := range stripCases {
		f.Add([]byte(test.in))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		whole := Strip(in)
		if bytes.IndexByte(whole, esc) >= 0 {
			t.Errorf("an ESC is left in %q", whole)
		}
		if bytes.IndexByte(in, esc) < 0 && !bytes.Equal(whole, in) {
			t.Errorf("plain text became %q", whole)
		}
		if got, want := string(Strip([]byte(string(in)+"\nnext"))), string(whole)+"\nnext"; got != want {
			t.Errorf("with a line after it: got %q, want %q", got, want)
		}
	})
}
