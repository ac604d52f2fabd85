//go:build linux

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// withMounts has the gate start in a mount namespace of its own, with these options of bwrap.
func (s *site) withMounts(options ...string) {
	s.wrap("bwrap", append([]string{"--dev-bind", "/", "/"}, options...)...)
}

func TestMountsUnderALiveFolder(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		for _, name := range []string{"host/live/top", "host/live/mounted", "host/file", "host/disk/file",
			"host/fixed/file"} {
			s.put(name, name)
		}
		const sub = "host/live/a b,c:d"
		s.mkdir(sub)
		s.mkdir("host/live/ro")
		daemon := s.listen("unix", s.path("socket"))
		s.put("mounted-socket", "")
		s.withMounts("--bind", s.path("host/disk"), s.path(sub), "--bind", s.path("host/file"),
			s.path("host/live/mounted"), "--ro-bind", s.path("host/fixed"), s.path("host/live/ro"), "--bind",
			s.path("socket"), s.path("mounted-socket"))
		s.staysUntouched("host")
		row := func(name, code, keys, want, check string) legRow {
			return legRow{name, `os.chdir(SITE + "/host/live"); ` + code, keys, want, check}
		}
		const allowed = "writes = '{site}/host/live'"
		s.table("live = '{site}/host/live'",
			row("reads", `same((read("a b,c:d/file"), read("mounted")), ("host/disk/file", "host/file"))`, "", "", ""),
			row("stray in the submount", `error(write, "a b,c:d/file")`, "", "fail", "writes fail a b,c:d/file"),
			row("stray in the mounted file", `error(write, "mounted")`, "", "fail", "writes fail live/mounted"),
			row("stray beside them", `error(write, "top")`, "", "fail", "writes fail live/top"),
			row("allowed in the submount", `write("a b,c:d/new")`, allowed, "", ""),
			row("allowed beside them", `write("new")`, allowed, s.at("user", "unknown", "pass"), ""),
			row("allowed in the mounted file", `write("mounted")`, allowed, s.at("landlock", "warn", "unknown"), ""),
			row("read-only on the host too", `same(os.access("ro", os.W_OK), False); write("ro/new")`, allowed, "fail",
				"traceback fail Read-only"),
			row("a mounted socket", `socket.socket(socket.AF_UNIX).connect(SITE + "/mounted-socket")`, "", "unknown",
				""))
		s.wantReached("the mounted socket", s.hasVisitor(daemon.Listener))
	})
}

func TestMountThatTakesNoOverlay(t *testing.T) {
	atLevels(t, "full", func(s *site) {
		for _, name := range []string{"lower", "empty", "spare", "one", "two"} {
			s.mkdir(name)
		}
		s.put("lower/file", "old")
		s.must(unix.Mkfifo(s.path("lower/fifo"), 0o644))
		s.staysUntouched("lower")
		// Overlays stack two deep at most.
		s.wrap("unshare", "--mount", "sh", "-ec",
			`(cd ..; mount -t overlay -o lowerdir=lower:empty x one; mount -t overlay -o lowerdir=one:spare x two); exec "$@"`,
			"sh")
		s.table("", legRow{name: "reads", code: `same(read(SITE + "/two/file"), "old")`}, legRow{
			name:  "FIFO",
			code:  `os.open(SITE + "/two/fifo", os.O_RDONLY | os.O_NONBLOCK)`,
			want:  "unknown",
			check: "sandbox unknown closed the FIFO",
		})
	})
}

func TestAwkwardTmp(t *testing.T) {
	atLevels(t, mountingLevels, func(s *site) {
		s.mkdir("stand-in/sub")
		for _, options := range [][]string{{"--bind", s.path("stand-in"), "/tmp", "--tmpfs", "/tmp/sub"},
			{"--ro-bind", s.path("stand-in"), "/tmp"}} {
			// The gate itself may be in the /tmp that this hides.
			s.mkdir("stand-in/" + filepath.Base(binDir))
			s.wrapper = nil
			s.withMounts(append(options, "--ro-bind", binDir, binDir)...)
			s.table("writes = []\n[[stub]]\nprogram = '/usr/bin/gate-test'\nout = 'hi'", legRow{
				name: fmt.Sprint(options), keys: "as = 'alias'", check: "stubs pass every call",
				code: `write(os.environ["TMPDIR"] + "/f"); same(subprocess.check_output("/usr/bin/gate-test"), b"hi")`,
			})
		}
	})
}

func TestAwkwardPaths(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		const dir = `a b,c:d\e[1]`
		s.copyIn(s.path("plan/rows.py"), dir+"/rows.py")
		s.put(dir+"/real/file", "old")
		s.link(s.path(dir+"/real"), dir+"/link")
		rows := []legRow{
			{
				name:  "by the link",
				code:  `write("link/file")`,
				want:  "fail",
				check: "writes fail real/file, which is live",
			},
			{
				name:  "by the real name",
				code:  `write("real/file")`,
				want:  "fail",
				check: "writes fail real/file, which is live",
			},
			{
				name: "allowed by the link",
				code: `write("real/new")`,
				keys: "writes = 'link/new'\nfile.'link/new'.contains = 'new'",
			},
			{
				name:  "not there yet, stray",
				code:  `os.makedirs("later/on"); write("later/on/f")`,
				want:  "fail",
				check: "writes fail later/on/f, which is live",
			},
			{
				name: "not there yet, allowed",
				code: `os.makedirs("later/on"); write("later/on/f")`,
				keys: "writes = 'later/on'",
			},
			{name: "not UTF-8", code: `write(b"real/\xff\n")`, want: "fail", check: `writes fail real/\xff`},
		}
		s.put(dir+"/gate.toml", s.planText("live = ['link', 'later/on']", rows...))
		s.staysUntouched(dir)
		s.holdTo(s.verdictOf(s.gateRun("--plan", s.path(dir+"/gate.toml"))), rows...)
	})
}

func TestAwkwardPlacesToRunFrom(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.settleIn("/tmp")
		s.put("plan/subject.py", "import os\nprint('{\"a\": 1}')\nopen(os.environ['TMPDIR'] + '/f', 'w').close()\n")
		s.put("home/subject.py", "import os\nprint('{\"a\": 1}')\nopen(os.path.expanduser('~/state'), 'w').close()\n")
		s.copyIn(python3, "bin/python3")
		s.must(os.Chmod(s.path("bin/python3"), 0o755))
		s.staysUntouched("home")
		for _, c := range []struct {
			dir, subject string
			want         string
		}{
			{s.path("plan"), "subject.py", "pass"},
			{"/", s.path("plan/subject.py"), "pass"},
			{s.path("home"), "subject.py", "pass"},
		} {
			cmd := s.gateRun("--python", s.path("bin/python3"), c.subject)
			cmd.Dir = c.dir
			if v := s.verdictOf(cmd); v.Verdict != c.want || v.Python.Path == python3 {
				s.Errorf("from %s: %s with %v, want %s: %v %+v", c.dir, v.Verdict, v.Python, c.want, v.Error, v.Legs)
			}
		}
	})
}

func TestCopyHasACap(t *testing.T) {
	atLevels(t, "landlock none", func(s *site) {
		s.put("plan/sparse", "")
		s.must(os.Truncate(s.path("plan/sparse"), 257<<20))
		row := legRow{name: "writes", code: `write("new")`, keys: "writes = 'new'"}
		if v := s.verdictOf(s.prepare("", row)); s.level == "none" {
			s.wantError(v, "256 MiB")
		} else {
			// Only a run with no tracer needs a copy.
			s.holdTo(v, row)
			s.wrap("strace", "-f", "-o", os.DevNull, "-e", "trace=none")
			row.want = "unknown"
			s.wantNotProven(s.table("", row), "was not copied")
		}
		if _, err := os.Stat(s.path("plan/new")); err == nil {
			s.Error("the write reached the host")
		}
	})
}
