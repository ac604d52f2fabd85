package tomlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func load(t testing.TB, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "f.toml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestLines(t *testing.T) {
	file, err := load(t, `# 1
[[leg]]
a = 3
[[leg]]
list = [
  6,
  { deep = 7 },
]
[leg.file."x.y"]
a = 10
[[leg.stub]]
a.b = 12
`)
	if err != nil {
		t.Fatal(err)
	}
	legs := Each(file.Root.Get("leg"), Value.Table)
	list := legs[1].Get("list").List()
	for _, value := range []Value{
		legs[0].Get("a"), list[0], list[1].Table().Get("deep"),
		legs[1].Get("file").Table().Entries()[0].Table().Get("a"),
		legs[1].Get("stub").List()[0].Table().Get("a").Table().Get("b"),
	} {
		if want := value.Int(1, 99); value.Line() != want {
			t.Errorf("the value on line %d is placed on line %d", want, value.Line())
		}
	}
	if err := file.Err(); err != nil {
		t.Error(err)
	}
}

func TestAMisspeltKeyOutranksTheKeyThatItLeavesMissing(t *testing.T) {
	file, _ := load(t, "[stub]\n\nprogam = 'x'\n")
	file.Root.Get("stub").Table().Need("program")
	if err := file.Err(); err == nil ||
		!strings.HasSuffix(err.Error(), `f.toml:3: unknown key "progam"; did you mean "program"?`) {
		t.Errorf("got %v", err)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5": 5 * time.Second, "0.5": time.Second / 2, "1m30s": 90 * time.Second, "10 S": 10 * time.Second,
		"2d": 48 * time.Hour,
		"-1": -1, "NaN": -1, "+Inf": -1, "1e300": -1, "soon": -1, "": -1, "d": -1,
	} {
		if got, err := ParseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		`100`: 100, `"1KiB"`: 1024, `"1.5 mib"`: 3 << 19, `"2GB"`: 2e9, `"4G"`: 4 << 30, `0`: 0, `"1iB"`: 0, `"big"`: 0,
		`true`: 0, `nan`: 0,
	} {
		file, _ := load(t, "size = "+text)
		if got := file.Root.Get("size").Size(); got != want || (file.Err() != nil) != (want == 0) {
			t.Errorf("%s gives %d, %v; want %d", text, got, file.Err(), want)
		}
	}
}

func TestALongTableOfInlineTables(t *testing.T) {
	text := "[[leg]]\n[[leg]]\n[leg.given]\n"
	for i := range 1300 {
		text += fmt.Sprintf("f%d = { a = %[1]d, b = 'x', c = [\n1] }  # a comment\n", i)
	}
	f, err := load(t, text+"[other]\n")
	if err != nil {
		t.Fatal(err)
	}
	entries := f.Root.Get("leg").List()[1].Table().Get("given").Table().Entries()
	if last := entries[len(entries)-1]; len(entries) != 1300 || last.Line() != 2602 || last.Table().Get("a").Raw() != int64(1299) {
		t.Errorf("%d entries, the last on line %d", len(entries), last.Line())
	}
	for end, want := range map[string]string{
		"f1299 = { a = 1 }": "already defined", "f1299.d = 1": "already defined", "[leg.given.f1299]": "already defined",
		"f1 = { a = 1 }": "already defined", "g = { a = 1, a = 2 }": "already defined", "g = { a = 0x }": ":2604:",
		"g = { a = 1 }\nh = ": ":2605:",
	} {
		if _, err := load(t, text+end); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", end, err, want)
		}
	}
}
