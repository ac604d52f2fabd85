package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// enter makes a new folder the current one.
func enter(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(dir)
	return dir
}

func put(name, text string) error { return os.WriteFile(name, []byte(text), 0o644) }

func wantText(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func wantNames(t *testing.T, pattern string, want ...string) {
	t.Helper()
	if got, _ := filepath.Glob(pattern); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSaveKeepsTheLinkTheModeAndTheOwner(t *testing.T) {
	enter(t)
	must(t, put("file", "old"), os.Chmod("file", 0o660), os.Symlink("file", "link"))
	if os.Geteuid() == 0 {
		must(t, os.Chown("file", 65534, 65533))
	}
	describe := func() string {
		info, err := os.Lstat("file")
		must(t, err)
		return fmt.Sprint(info.Mode(), info.Sys().(*syscall.Stat_t).Uid, info.Sys().(*syscall.Stat_t).Gid)
	}
	before := describe()
	must(t, Save("link", []byte("new")))
	wantText(t, "file", "new")
	wantNames(t, "*", "file", "link")
	if after := describe(); after != before {
		t.Errorf("it was %s, and is %s", before, after)
	}
}

func TestASaveThatFailsLeavesTheOld(t *testing.T) {
	enter(t)
	must(t, put("file", "old"))
	err := SaveStream("file", func(w io.Writer) error {
		io.WriteString(w, "half")
		wantText(t, "file", "old")
		return syscall.ENOSPC
	})
	if fmt.Sprint(err) != "cannot write file: no space left on device" {
		t.Errorf("got %v", err)
	}
	wantText(t, "file", "old")
	wantNames(t, "*", "file")
}

func TestSaveStreamsToADescriptorOrAFIFO(t *testing.T) {
	enter(t)
	must(t, put("log", "first "), syscall.Mkfifo("fifo", 0o600))
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	fifo, unopened := os.OpenFile("fifo", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err, unopened)
	defer log.Close()
	defer fifo.Close()
	must(t, Save(fmt.Sprint("/dev/fd/", log.Fd()), []byte("second")), Save("fifo", []byte("piped")))
	wantText(t, "log", "first second")
	if got, err := io.ReadAll(fifo); string(got) != "piped" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCreateReplacesNothing(t *testing.T) {
	enter(t)
	must(t, Create("file", "first", 0o600), os.Symlink("nowhere", "link"))
	for _, name := range []string{"file", "link"} {
		if err := Create(name, "second", 0o644); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	wantText(t, "file", "first")
	wantNames(t, "*", "file", "link")
	if info, _ := os.Stat("file"); info.Mode() != 0o600 {
		t.Errorf("got %v", info.Mode())
	}
}

func TestEncodeJSONEscapesOnlyControls(t *testing.T) {
	got, err := EncodeJSON([]string{"<é\x1b\x7f\u009f\u00a0>"})
	if want := "[\n  \"<é\\u001b\\u007f\\u009f\u00a0>\"\n]\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadSaved(t *testing.T) {
	enter(t)
	const object = `{"schema": "s"}`
	for text, want := range map[string]string{
		object: "s", "\ufeff" + object: "s", "\xfe\xff\x00" + strings.Join(strings.Split(object, ""), "\x00"): "s",
		" [{}]": ListSchema, "[{}": "saved:1: ", "{\n\n!": "saved:3: ", "{\n\"schema\": 1}": "saved:2: ", "": "saved:1: ",
	} {
		must(t, put("saved", text))
		_, got, err := ReadSaved("saved")
		if got != want && (err == nil || !strings.HasSuffix(want, ": ") || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestIsProgram(t *testing.T) {
	enter(t)
	must(t, put("bare", "#!/bin/sh"), put("marked", "\ufeff#!/bin/sh"), put("binary", "\x7fELF"), put("a.PY", ""),
		put("gate.toml", ""), put("v.json", "{}"), os.Symlink("a.PY", "link.json"), os.Mkdir("folder.py", 0o755))
	for name, want := range map[string]bool{
		"bare": true, "marked": true, "binary": true, "a.PY": true, "gate.toml": true, "link.json": true,
		"v.json": false, "folder.py": false, "missing.py": false,
	} {
		if IsProgram(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestPaths(t *testing.T) {
	dir := enter(t)
	t.Setenv("HOME", "/home/op/")
	must(t, os.MkdirAll("a/b", 0o755), os.Symlink("a/b", "in"), os.Symlink("../last", "a/b/link"))
	followed, err := FollowLinks("in/link")
	must(t, err)
	for i, c := range [][2]string{
		{FromCommandLine(dir, "in/link"), dir + "/a/b/link"},
		{FromCommandLine(dir, "in/../x"), dir + "/a/x"},
		{FromCommandLine("/other", dir+"/in/"), dir + "/in"},
		{followed, dir + "/a/last"},
		{strings.Join(LinkChain(dir+"/in/link"), " "), dir + "/a/b/link " + dir + "/a/last"},
		{Absolute("/plan", "~"), "/home/op"},
		{Absolute("/plan", "~/x"), "/home/op/x"},
		{Absolute("/plan", "~x"), "/plan/~x"},
		{Absolute("/plan", "/x/../y"), "/y"},
	} {
		if c[0] != c[1] {
			t.Errorf("row %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

func TestAStagingFolderStaysOnlyIfItIsWanted(t *testing.T) {
	for _, c := range []struct {
		keep  bool
		owner string
		want  []string
	}{
		{true, "", []string{"samples/one/file"}},
		{false, `file = "samples/one/file"`, []string{"samples/one/file"}},
		{false, `file = "samples/one-more/file"`, nil},
	} {
		dir := enter(t)
		s, err := NewStaging(dir+"/samples/one", dir+"/plan")
		must(t, err)
		if info, _ := os.Stat("samples/one"); info.Mode().Perm() != 0o700 {
			t.Errorf("got %v", info.Mode())
		}
		must(t, put("samples/one/earlier", ""), s.Empty(), put("samples/one/file", ""), put("plan", c.owner))
		s.Close(c.keep)
		wantNames(t, "samples/one/*", c.want...)
		if c.want == nil {
			wantNames(t, "*", "plan")
		}
	}
}

func TestClearStagingRemovesOnlyWhatIsUnfinished(t *testing.T) {
	dir := enter(t)
	must(t, put("plan", `file = "samples/named/file"`))
	for name, stays := range map[string]bool{"unfinished": false, "named": true, "finished": true, "empty": false} {
		path := dir + "/samples/" + name
		must(t, os.MkdirAll(path, 0o700))
		if name != "empty" {
			must(t, put(path+"/file", ""))
		}
		if name == "unfinished" || name == "named" {
			must(t, put(path+"/"+unfinishedMark, dir+"/plan"))
		}
		if err := ClearStaging(path); (err != nil) != stays {
			t.Errorf("%s: got %v", name, err)
		}
	}
	wantNames(t, "samples/*/file", "samples/finished/file", "samples/named/file")
}
