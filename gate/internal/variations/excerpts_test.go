package variations

import "testing"

func TestTheLineThatIsQuotedIsOneThatDiffers(t *testing.T) {
	for _, c := range [][3]string{
		{"a\nb\n", "a\nc\n", "b"}, {"1\n2\n1\n", "1\n2\n3\n", "1"}, {"7\n1\n1\n", "7\n1\n3\n", "1"},
		{"\na\n", "a\nb\n", "a"}, {"", "a\n", ""},
	} {
		if got := tellingLine([]byte(c[0]), []byte(c[1])); got != c[2] {
			t.Errorf("%q beside %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
