package ansi

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func numbered(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&text, "line %d\n", i)
	}
	return text.String()
}

func asFromPty(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", "\r\n")) }

var fullRow = strings.Repeat("x", Columns)

var screenCases = []struct{ name, in, want string }{
	{"nothing", "", ""},
	{"only codes", "\x1b[0m\x1b[?25h \n", ""},
	{"blanks", "\n a  \n\nb\n\n", "\n a\n\nb\n"},
	{"no last newline", "a", "a\n"},
	{"colours and titles", "\x1b]0;title\a\x1b[1;31mred\x1b(B\x1b[m\x1b)0\n", "red\n"},
	{"scrolling", numbered(1, 100), numbered(1, 100)},
	{"a full row is not joined", fullRow + "\nb\n", fullRow + "\nb\n"},
	{"spaces at a wrap", fullRow[2:] + "    b\n", fullRow[2:] + "    b\n"},
	{"a line longer than the screen", strings.Repeat(fullRow, 3*Rows) + "y", strings.Repeat(fullRow, 3*Rows) + "y\n"},
	{"wrapping off", "\x1b[?7l" + fullRow + "yz", fullRow[1:] + "z\n"},
	{"tab", "a\tb", "a       b\n"},
	{"tab at the margin", fullRow + "\tb", fullRow + " b\n"},
	{"backspace", "-\b\\\b|\bok", "ok\n"},
	{"bar with CR", " 10%\r 50%\r100%\ndone\n", "100%\ndone\n"},
	{"bar that erases itself", "working...\r\x1b[Kdone\n", "done\n"},
	{
		"bars with cursor-up",
		numbered(1, 50) + "a 1%\nb 1%\n\x1b[2A\x1b[2Ka 99%\n\x1b[2Kb 99%\n",
		numbered(1, 50) + "a 99%\nb 99%\n",
	},
	{"bar as wide as the screen", fullRow + "\r" + strings.ToUpper(fullRow) + "\n", strings.ToUpper(fullRow) + "\n"},
	{"saved cursor", "a \x1b7old\x1b8new \x1b[sold\x1b[unew", "a new new\n"},
	{"parameter left out", "abc\x1b[;2HX", "aXc\n"},
	{"clear", "old\n\x1b[H\x1b[2Jnew", "new\n"},
	{"clear above", "a\nbc\x1b[D\x1b[D\x1b[1J", "\n c\n"},
	{"reset", fullRow + "\x1bcnew", "new\n"},
	{"scroll by sequence", "a\nb\nc\x1b[2S", "a\nb\nc\n"},
	{"scroll by index", strings.ReplaceAll(numbered(1, 50), "\n", "\x1bE"), numbered(1, 50)},
	{
		"status row, as apt draws it",
		"\x1b[1;23r\x1b[24H50%\x1b[H" + numbered(1, 50) + "\x1b[24H\x1b[K",
		numbered(1, 50),
	},
	{"rows lost under a heading", "head\x1b[2;3r\x1b[2Ha\nb\nc", "head\nb\nc\n"},
	{"alternate screen left", "a\n\x1b[?1049h" + numbered(1, 50) + "\x1b[?1049lb", "a\nb\n"},
	{"alternate screen not left", "a\n\x1b[?1049h\x1b[Hb", "a\nb\n"},
	{"alternate screen never entered", "a\x1b[?1049lb", "ab\n"},
	{"line drawing", "\x1b(0lqk\x1b(Bq", "┌─┐q\n"},
	{"wide characters cover two cells", "abcdef\r日本語", "日本語\n"},
	{"wide character at the margin", fullRow[1:] + "日本", fullRow[1:] + "日本\n"},
	{
		"bytes that are not UTF-8",
		"caf\xe9 \x9d \ufffd \U0010ffe9 \xe2\x82",
		"caf\xe9 \x9d \ufffd \U0010ffe9 \xe2\x82\n",
	},
	{"open string", "\x1b]0;a\nb", "]0;a\nb\n"},
	{"negative count", "a\x1b[-5@", "a[-5@\n"},
	{"huge counts", "a\x1b[99999999999999999999I\x1b[9223372036854775807Z\x1b[C\x1b[9223372036854775807@", "a\n"},
}

func TestScreen(t *testing.T) {
	for _, test := range screenCases {
		if got := string(Screen(asFromPty(test.in))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestScreenGivesColouredTextBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word", " ", "é", "e\u0301", "日", "本語", "\xff", "\x1b[1m", fullRow[3:], ".\n"}
	for range 200 {
		var text string
		for range random.IntN(300) {
			text += pieces[random.IntN(len(pieces))]
		}
		text += ".\n"
		if got, want := Screen(asFromPty(text)), Strip([]byte(text)); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func FuzzScreen(f *testing.F) {
	for _, test := range screenCases {
		f.Add(asFromPty(test.in))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		seen := Screen(raw)
		for _, c := range seen {
			if isControl(c) && c != '\n' {
				t.Fatalf("a control byte is left in %q", seen)
			}
		}
		if len(seen) > 0 && seen[len(seen)-1] != '\n' || bytes.Contains(seen, []byte(" \n")) ||
			bytes.HasSuffix(seen, []byte("\n\n")) {
			t.Errorf("bad line ends in %q", seen)
		}
	})
}
