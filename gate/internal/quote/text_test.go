package quote

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestDiffFindsAChangeFarIntoALargeOutput(t *testing.T) {
	var old strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&old, "line %d\n", i+1)
	}
	got := Diff("a", "b", []byte(old.String()),
		[]byte(strings.Replace(old.String(), "line 50000\n", "line 50000\r\n", 1)))
	want := "--- a\n+++ b\n@@ -49997,7 +49997,7 @@\n line 49997\n line 49998\n line 49999\n-line 50000\n+line " +
		"50000\\r\n line 50001\n line 50002\n line 50003"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestDiffShowsAChangeFarIntoOneLine(t *testing.T) {
	line := strings.Repeat("x", 5000)
	if got := Diff("a", "b", []byte(line+"old"), []byte(line+"new")); !strings.Contains(got, "xold\n+x") ||
		!strings.HasSuffix(got, "xnew") {
		t.Errorf("got\n%s", got)
	}
}

func TestTextStaysTextInTOML(t *testing.T) {
	for _, text := range []string{`a "b" \n`, "\n[[leg]]\x00\x7f\t\u0085", "é→😀", "'''"} {
		var parsed struct{ Key string }
		if err := toml.Unmarshal([]byte("key = "+TOML(text)), &parsed); err != nil || parsed.Key != text {
			t.Errorf("%q reads back as %q, %v", text, parsed.Key, err)
		}
	}
}
