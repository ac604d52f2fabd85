package content

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestDigestsAreAsDocumented(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("app/B/__pycache__", 0o755), os.WriteFile("app/a", []byte("one"), 0o644),
		os.WriteFile("app/B/c", []byte("three"), 0o644), os.WriteFile("app/B/__pycache__/c", []byte("x"), 0o644),
		os.Symlink("a", "app/link"), syscall.Mkfifo("app/fifo", 0o644))
	if err != nil {
		t.Fatal(err)
	}
	listing := "file " + digest("three") + " B/c\x00file " + digest("one") + " a\x00link a\x00link\x00"
	for path, want := range map[string]string{"app/link": "3 " + digest("one"), "app": "8 " + digest(listing)} {
		size, sum, err := Digest(path)
		loaded, unloaded := Load(path)
		if fmt.Sprint(size, " ", sum) != want || loaded.Size != size || loaded.SHA256 != sum ||
			loaded.Folder != (path == "app") {
			t.Errorf("%s: got %d %s and %+v, %v", path, size, sum, loaded, errors.Join(err, unloaded))
		}
	}
	if empty, err := LoadOr("app/a", []byte{}); err != nil || empty.SHA256 != digest("") {
		t.Errorf("an empty source gave %+v, %v", empty, err)
	}
	if got := string(Head("app/a", 2)) + string(Head("app/fifo", 2)); got != "on" {
		t.Errorf("got %q", got)
	}
}

func TestWhatCannotBeLoadedIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("app", 0o755), os.WriteFile("app/large", nil, 0o644),
		os.Truncate("app/large", MaxBytes+1), syscall.Mkfifo("fifo", 0o644), os.Symlink("loop", "loop"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"missing": "not-found", "fifo/in": "not-found", "app/large": "too-large", "app": "too-large",
		"fifo": "unreadable", "loop": "unreadable",
	} {
		if _, err := Load(path); err == nil || Refusal(path, err).Code != want {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}

func TestMarkersIgnoreLineEndings(t *testing.T) {
	if got := MarkerRefusal("a\r\nb\rc", []string{"a\nb", "b\r\nc"}); got != nil {
		t.Errorf("got %+v", got)
	}
	if got := MarkerRefusal("a", []string{"A", "a", "b"}); got == nil || !strings.HasSuffix(got.Reason, `"A" or "b"`) {
		t.Errorf("got %+v", got)
	}
}

func TestClimb(t *testing.T) {
	for source, want := range map[string]int{
		`cat ../etc/a`:                          0,
		"# $0\ncat ../etc/a":                    0,
		`. "$(dirname "$0")/a"; echo "wait..."`: 0,
		`. "$(dirname "$0")/../a"`:              1,
		`dirname(dirname(__file__))`:            1,
		`Path(__file__).parent.parent / "../a"`: 2,
		`Path(__file__).parents[2]`:             2,
		`Path(__file__).parents[9]`:             maxClimb,
	} {
		if got := Climb([]byte(source)); got != want {
			t.Errorf("%s: got %d, want %d", source, got, want)
		}
	}
}

func TestOneLine(t *testing.T) {
	long := strings.Repeat("a", 300)
	for text, want := range map[string]string{"é\n\x1b[0m": `é\n\x1b[0m`, long: long, long + "a": long + "..."} {
		if got := OneLine(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
