package python

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gate/gate/subject/internal/content"
)

func TestReadingOfAPlainScript(t *testing.T) {
	t.Parallel()
	const text = "print('caf\u00e9')\n"
	name := "caf\xe9.py"
	if runtime.GOOS == "darwin" { // whose file systems insist on UTF-8
		name = "cafe.py"
	}
	path := write(t, filepath.Join(t.TempDir(), name), text)
	got := read(t, path, Options{})
	want := &Reading{
		Path: path, Bytes: int64(len(text)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text))),
		Encoding: "utf-8", Python: python3(t),
	}
	want.Python.Library = got.Python.Library
	want.Interpreter = want.Python
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if paths := got.Python.Library; len(paths) == 0 || slices.Contains(paths, "") ||
		slices.Contains(paths, filepath.Dir(path)) {
		t.Errorf("Library = %q", paths)
	}
	if size, sum, err := content.Digest(path); size != got.Bytes || sum != got.SHA256 || err != nil {
		t.Errorf("Digest = %d, %s, %v", size, sum, err)
	}
}

func TestEncodingNames(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                  "utf-8",
		"# coding: ascii\n":                 "utf-8",
		"# coding: utf8\n":                  "utf-8",
		"x = 1\n# coding: latin-1\n":        "utf-8",
		bom:                                 "utf-8-sig",
		"#!python\r\n# coding=L1\r\n":       "iso-8859-1",
		"# coding: latin9\n":                "iso-8859-15",
		"# vim: fileencoding=windows-1252 ": "cp1252",
	} {
		if got := readText(t, text, Options{Python: python3(t).Path}); got.Encoding != want || got.Refusal != nil {
			t.Errorf("%q: got %q and %+v, want %q", text, got.Encoding, got.Refusal, want)
		}
	}
}

func TestRefusalsOfContentGiveTheLine(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		r := readerFor(t, Options{Python: p.Path})
		for text, code := range map[string]string{
			"\n\n# caf\xe9\n":              "undecodable",
			"# coding: cp1252\n\n# \x81\n": "undecodable",
			"\n\nx = = 1\n":                "syntax",
			"\n\nx = u'\\N{no such}'\n":    "syntax",
		} {
			r.options.Source = []byte(text)
			got, err := r.read(t.Context(), "subject.py")
			must(t, err)
			if codeOf(got) != code || !strings.Contains(got.Refusal.Reason, "line 3") {
				t.Errorf("%q: got %+v, want %s on line 3", text, got.Refusal, code)
			}
			if got.SHA256 == "" || got.Python.Version != p.Version {
				t.Errorf("%q: the reading lacks what was known: %+v", text, got)
			}
		}
	})
}

func TestRefusalsOfFiles(t *testing.T) {
	t.Parallel()
	at := func(name string) string { return filepath.Join(t.TempDir(), name) }
	fifo, giant, loop := at("fifo"), write(t, at("folder/giant"), ""), at("loop")
	must(t, syscall.Mkfifo(fifo, 0o600))
	must(t, os.Truncate(giant, 1<<40))
	want := map[string]string{
		at("absent"):                             "not-found",
		link(t, "absent", at("dangling")):        "not-found",
		giant + "/below":                         "not-found",
		link(t, loop, loop):                      "unreadable",
		fifo:                                     "unreadable",
		"/dev/zero":                              "unreadable",
		giant:                                    "too-large",
		filepath.Dir(giant):                      "too-large",
		t.TempDir():                              "not-python",
		write(t, at("shell"), "#!/bin/sh\ntrue"): "not-python",
		write(t, at("source.pyc"), "pass\n"):     "not-python",
	}
	if os.Getuid() != 0 {
		secret := write(t, at("secret"), "")
		must(t, os.Chmod(secret, 0))
		want[secret] = "unreadable"
	}
	for path, code := range want {
		got := read(t, path, Options{})
		if codeOf(got) != code || strings.Contains(got.Refusal.Reason, path) || got.Refusal.Hint == "" {
			t.Errorf("%s: got %+v, want %s", path, got.Refusal, code)
		}
	}
	if got := read(t, "any.py", Options{Source: make([]byte, content.MaxBytes+1)}); codeOf(got) != "too-large" {
		t.Errorf("a Source past the limit: got %+v", got.Refusal)
	}
	if _, _, err := content.Digest(fifo); err == nil {
		t.Errorf("Digest of a FIFO: %v", err)
	}
}

func TestMarkersAreSoughtInDecodedText(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		const text = "# coding: cp1252\r\nprice = u'5 \x80'\r\npath = '/var/x'\r\n"
		folder := t.TempDir()
		plain := write(t, filepath.Join(folder, "app/__main__.py"), text)
		subjects := []string{plain}
		if atLeast(p, 6) { // Python 2's loaders do not decode
			archive := filepath.Join(folder, "app.zip")
			must(t, exec.Command(p.Path, "-Sm", "zipfile", "-c", archive, plain).Run())
			subjects = append(subjects, filepath.Dir(plain), archive)
		}
		o := Options{Python: p.Path, Markers: []string{"5 €'\npath", "--deploy"}}
		for _, got := range readAll(t, subjects, o) {
			if codeOf(got) != "marker" || got.Refusal.Reason != `its source does not contain "--deploy"` {
				t.Errorf("%s: got %+v", got.Path, got.Refusal)
			}
		}
		o.Markers = o.Markers[:1]
		if got := read(t, plain, o); got.Refusal != nil {
			t.Errorf("with every marker: got %+v", got.Refusal)
		}
	})
}

func TestStrings(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		got := readText(t, `"/doc/module"
class C:
    "/doc/class"
    names = ("state.json", b"/bytes", "a sentence, and/or not", "https://host/x", "1.5", "word")
    def documented(self):
        "/doc/function"
        return lambda: "~/in lambda"
def bare():
    return "/first" in {"out/x", "/in set"}
`, Options{Python: p.Path, Strings: true})
		want := []string{"/bytes", "/first", "/in set", "~/in lambda", "out/x", "state.json"}
		if diff := cmp.Diff(want, got.Strings); diff != "" {
			t.Error(diff)
		}
	})
}

func TestStringsAreBounded(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&text, "x = 'a/%d'\n", i)
	}
	got := readText(t, text.String()+"x = '/z'\n", Options{Python: python3(t).Path, Strings: true}).Strings
	if len(got) != 1000 || got[0] != "/z" {
		t.Errorf("got %d strings, want 1000 with the absolute path first", len(got))
	}
}

func TestNestingLimitIsTheInterpretersOwn(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		if !atLeast(p, 6) || atLeast(p, 12) {
			t.Skip("its limit is the C stack's, which the probe shares")
		}
		sum := func(terms int) string { return "a = 1\nx = a" + strings.Repeat("+a", terms) }
		r := readerFor(t, Options{Python: p.Path})
		limit := sort.Search(4000, func(terms int) bool {
			r.options.Source = []byte(sum(terms))
			got, err := r.read(t.Context(), "subject.py")
			must(t, err)
			return got.Refusal != nil
		})
		path := filepath.Join(t.TempDir(), "sum.py")
		if !reallyStarts(t, p, write(t, path, sum(limit-1))) ||
			limit < 4000 && reallyStarts(t, p, write(t, path, sum(limit))) {
			t.Errorf("%d terms is not where the interpreter gives up", limit)
		}
	})
}

func TestFolderDigest(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	write(t, folder+"/__main__.py", "pass\n")
	write(t, folder+"/lib/a.py", "")
	write(t, folder+"/__pycache__/ignored.pyc", "x")
	link(t, "lib/a.py", folder+"/alias")
	must(t, syscall.Mkfifo(folder+"/fifo", 0o600))
	want := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil,
		"file %x __main__.py\x00link lib/a.py\x00alias\x00file %x lib/a.py\x00",
		sha256.Sum256([]byte("pass\n")), sha256.Sum256(nil))))

	size, sum, err := content.Digest(folder)
	if size != 5 || sum != want || err != nil {
		t.Errorf("Digest = %d, %s, %v; want 5, %s", size, sum, err, want)
	}
	if got := read(t, folder, Options{}); got.Bytes != 5 || got.SHA256 != want || got.Encoding != "" ||
		got.Refusal != nil {
		t.Errorf("got %+v", got)
	}
}

func TestReadAllStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	paths := slices.Repeat([]string{write(t, filepath.Join(t.TempDir(), "a.py"), "")}, 100_000)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := ReadAll(ctx, paths, Options{}, func(*Reading) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRead(b *testing.B) {
	p, path := python3(b), write(b, filepath.Join(b.TempDir(), "a.py"), "# caf\xe9\n")
	b.Run("refusal", func(b *testing.B) {
		for b.Loop() {
			read(b, path, Options{Python: p.Path})
		}
	})
	for name, args := range map[string][]string{"bare": {"-c", ""}, "py_compile": {"-m", "py_compile", path}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				exec.Command(p.Path, args...).Run() // py_compile may fail, as it should
			}
		})
	}
}

func BenchmarkStandardLibrary(b *testing.B) {
	p := python3(b)
	paths := listStandardLibrary(b, p)
	b.Run("ReadAll", func(b *testing.B) {
		for b.Loop() {
			readAll(b, paths, Options{Python: p.Path})
		}
	})
	b.Run("compileall", func(b *testing.B) {
		if !atLeast(p, 8) {
			b.Skip("it would write into the library")
		}
		for b.Loop() {
			cmd := exec.Command(p.Path, "-X", "pycache_prefix="+b.TempDir(), "-m", "compileall", "-fqi", "-")
			cmd.Stdin = strings.NewReader(strings.Join(paths, "\n"))
			cmd.Run() // some files are broken on purpose
		}
	})
}
