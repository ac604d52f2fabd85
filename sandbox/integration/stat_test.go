//go:build linux

package integration

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The tracer makes most of these calls itself.
func TestStatAnswersAsOnTheHost(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.put("plan/dir/file", "text")
		s.link("dir/file", "plan/link")
		s.link("nowhere", "plan/dangling")
		s.link("/proc/self/fd/40", "plan/own")
		s.link("/proc/self/cwd", "plan/here")
		each := func(call, paths string) string {
			return fmt.Sprintf(`[error(f, p) or [getattr(f(p), "st_" + n) for n in "mode dev size mtime_ns".split()] `+
				`for f in [%s] for p in (%s)]`, call, paths)
		}
		const paths = `"dir/file", "link", "dangling", "missing", "", "dir/file/", "dir/file/x", "missing/..", "link/..",
			"dir/../dir//file", SITE + "/plan/link", "x" * 300, "here/dir/file"`
		raw := func(arguments string) string {
			return "(lambda c, buffer: (c.fstatat(" + arguments + "), ctypes.get_errno()))" +
				"(ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(256)) " +
				`if hasattr(ctypes.CDLL(None), "fstatat") else None`
		}
		rows := []legRow{
			s.asOnTheHost("stat", each("os.stat", paths)),
			s.asOnTheHost("lstat", each("os.lstat", paths)),
			s.asOnTheHost("from a folder", each(`lambda p: os.stat(p, dir_fd=os.open("dir", 0))`, `"file", "link", "../link"`)),
			s.asOnTheHost("from a file", each(`lambda p: os.stat(p, dir_fd=os.open("link", 0))`, `"file",`)),
			s.asOnTheHost("descriptors", each("os.fstat", `os.open("link", 0), os.open("link", os.O_PATH | os.O_NOFOLLOW), 99`)),
			s.asOnTheHost("its own descriptor by a link", each("os.stat", `os.dup2(os.open("link", 0), 40) and "own",`)),
			s.asOnTheHost("no buffer", raw(`-100, b"dir/file", None, 0`)),
			s.asOnTheHost("unknown flags", raw(`-100, b"dir/file", buffer, 1`)),
			s.asOnTheHost("an empty path", raw(`0, b"", buffer, 0`)),
			s.asOnTheHost("a path out of reach", raw(`0, ctypes.c_void_p(8), buffer, 0x1000`)),
		}
		if s.uid == 0 && s.level != "user" {
			s.put("plan/closed/file", "")
			s.must(exec.Command("chmod", "0", s.path("plan/closed")).Run())
			for name, giveUp := range map[string]string{
				"seteuid": "os.seteuid(65534)", "setfsuid": "ctypes.CDLL(None).setfsuid(65534)",
			} {
				rows = append(rows, s.asOnTheHost("after "+name, `(`+giveUp+`, error(os.stat, "closed/file"))`))
			}
		}
		s.table("", rows...)
	})
}

// startUpCode runs before the script.
const startUpCode = `import _ctypes, importlib.util, os
seen = os.stat(".").st_dev, os.path.exists("/proc/" + os.environ.get("DAEMON", "self"))
if "LOAD" in os.environ:
    spec = importlib.util.spec_from_file_location("extra", os.environ["LOAD"])
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
`

// The tracer passes over what an interpreter asks about its own library as it starts, and over nothing else.
func TestAnInterpretersStartUpSeesTheHost(t *testing.T) {
	atLevels(t, mountingLevels, func(s *site) {
		if output, err := exec.Command(python3, "-m", "venv", "--without-pip", s.path("venv")).CombinedOutput(); err != nil {
			lacking(s, "cannot make a virtual environment: %s", output)
		}
		packages, _ := filepath.Glob(s.path("venv/lib/*/site-packages"))
		installed := strings.TrimPrefix(packages[0], s.root)
		s.put(installed+"/early.py", startUpCode)
		s.put(installed+"/early.pth", "import early\n")
		s.put("lib/extra.py", "")
		s.must(exec.Command(python3, "-m", "py_compile", s.path("lib/extra.py")).Run())

		early := s.asOnTheHost("installed code", `(os.stat(".").st_dev, True)`)
		early.code = "import early; " + strings.Replace(early.code, `(os.stat(".").st_dev, True)`, "early.seen", 1)
		early.keys = fmt.Sprintf("env.LOAD = '{site}/lib/extra.py'\nenv.DAEMON = '%d'", s.daemon("waits"))
		const loaded = `getattr(__import__("_ctypes"), "__file__", "/")`
		rows := []legRow{
			early, s.asOnTheHost("the library, later", fmt.Sprintf("os.stat(%q).st_dev", packages[0])),
			s.asOnTheHost("a shared library is loaded once",
				`len({ctypes.CDLL(start + `+loaded+`)._handle for start in ("", "/.") if `+loaded+` != "/"})`),
		}
		s.put("plan/gate.toml", s.planText("", rows...))
		v := s.holdTo(s.verdictOf(s.gateRunAs("--python", s.path("venv/bin/python3"))), rows...)
		if !slices.ContainsFunc(v.Subject.Imports, func(i struct{ Path string }) bool {
			return strings.HasSuffix(i.Path, "lib/extra.py")
		}) {
			s.Errorf("the imports are %v", v.Subject.Imports)
		}
	})
}
