//go:build linux

package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func (s *site) wantList(what string, got any, want string) {
	s.Helper()
	want = strings.ReplaceAll(want, "{site}", s.root)
	if fmt.Sprint(got) != want {
		s.Errorf("%s: %v, want %s", what, got, want)
	}
}

func TestEffectsAreListed(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		for _, name := range []string{"changed", "gone", "mode", "moved"} {
			s.put("plan/"+name, "old")
		}
		server := s.listen("tcp", "127.0.0.1:0")
		connect := fmt.Sprintf("import socket; socket.socket().connect_ex(%s)", server.forPython())
		v := s.table(
			"",
			legRow{name: "writes", want: "warn", code: `
write("changed", mode="a"); os.remove("gone"); os.chmod("mode", 0o600); os.rename("moved", "there"); os.system("echo >by-child")`},
			legRow{name: "programs", code: `
error(os.execv, "/no/such/program", ["x"]); error(subprocess.run, ["absent-direct"]); shutil.which("absent-which")
subprocess.run(["/bin/sh", "-c", "absent-shell 2>/dev/null; /usr/bin/env /bin/true"])`},
			legRow{
				name: "a child connects",
				want: s.at("none", "pass", "unknown"),
				code: fmt.Sprintf("subprocess.run([sys.executable, '-c', %q])", connect),
			},
			legRow{
				name:  "a missing program",
				want:  "fail",
				check: "exit fail absent-direct is missing",
				code:  `subprocess.run(["absent-direct"])`,
			},
		)
		s.wantList("writes", v.Legs[0].Effects.Writes,
			"[{by-child create} {changed modify} {gone remove} {mode metadata} {moved rename} {there create}]")
		s.wantList("programs", v.Legs[1].Effects.Programs, "[/bin/sh /bin/true /usr/bin/env]")
		s.wantList("missing", v.Legs[1].Effects.Missing, "[/no/such/program absent-direct absent-shell absent-which]")
		s.wantList("connects", v.Legs[2].Effects.Connects, fmt.Sprintf("[{%s %t}]", server.Addr(), s.level != "none"))
	})
}

func TestDenialsHaveTheirErrno(t *testing.T) {
	atLevels(t, "user landlock", func(s *site) {
		if s.uid == os.Geteuid() {
			s.Skip("it takes two accounts")
		}
		s.put("other/file", "old")
		s.must(errors.Join(os.Chown(s.path("other"), 0, 0), os.Chown(s.path("other/file"), 0, 0)))
		s.staysUntouched("other")
		v := s.table("writes = []", legRow{name: "denied", want: "fail", check: "writes fail denied with EPERM", code: `
error(os.chmod, SITE + "/other/file", 0o600); os.chdir(SITE + "/other"); os.system("exec 2>/dev/null; echo >new; rm -f file")`})
		s.wantList("denied", v.Legs[0].Effects.Denied,
			"[{{site}/other/file metadata EPERM} {{site}/other/file remove EACCES} {{site}/other/new create EACCES}]")
	})
}

func TestUserLevelRerunsForAStrayWrite(t *testing.T) {
	atLevels(t, "user", func(s *site) {
		for i := range 12 {
			s.mkdir(fmt.Sprint("other/", i))
		}
		s.staysUntouched("other")
		for _, c := range []struct {
			row       legRow
			sandboxes int
		}{
			{legRow{name: "two folders", want: "warn", check: "writes warn created {site}/other/1/f", code: `
for i in "01": write(SITE + "/other/%s/f" % i); same(read(SITE + "/other/%s/f" % i), "new")`}, 3},
			{legRow{name: "asks first", want: "fail", check: "writes fail created {site}/other/0/f", keys: "writes = []", code: `
if os.access(SITE + "/other/0", os.W_OK): write(SITE + "/other/0/f")`}, 2},
			{legRow{name: "past the bound", want: "unknown", check: "writes unknown other/8/f (EROFS)", code: `
for i in range(12): write(SITE + "/other/%d/f" % i)`}, 9},
			{legRow{name: "host network", want: "unknown", check: "writes unknown is not run twice",
				keys: "network = 'host'", code: `write(SITE + "/other/0/f")`}, 1},
		} {
			if v := s.table("", c.row); v.Sandboxes.Created != c.sandboxes {
				s.Errorf("%s: %d sandboxes, want %d", c.row.name, v.Sandboxes.Created, c.sandboxes)
			}
		}
	})
}

func TestFilesOfOtherOwners(t *testing.T) {
	atLevels(t, mountingLevels, func(s *site) {
		if os.Geteuid() != 0 {
			lacking(s, "only root can make files of another owner")
		}
		s.put("theirs/open/shared", "old")
		s.put("theirs/open/mine/file", "old")
		s.put("theirs/closed/file", "old")
		for name, mode := range map[string]os.FileMode{"": 0o755, "open": 0o777, "open/shared": 0o666, "closed": 0o755,
			"closed/file": 0o644} {
			s.must(os.Chown(s.path("theirs/"+name), 1, 1))
			s.must(os.Chmod(s.path("theirs/"+name), mode))
		}
		s.staysUntouched("theirs")
		rows := []legRow{
			{name: "new file", code: `write(SITE + "/theirs/open/new")`, keys: "writes = '{site}/theirs/open/new'"},
			{
				name: "shared file",
				code: `write(SITE + "/theirs/open/shared", mode="a"); same(read(SITE + "/theirs/open/shared"), "oldnew")`,
				keys: "writes = '{site}/theirs/open'",
			},
			{
				name:  "own file beneath theirs",
				code:  `write(SITE + "/theirs/open/mine/file", mode="a")`,
				want:  "fail",
				check: "writes fail changed {site}/theirs/open/mine/file",
			},
			{name: "closed", code: `write(SITE + "/theirs/closed/file", mode="a")`, keys: "writes = '{site}/theirs'"},
		}
		if closed := &rows[3]; s.uid != 0 {
			closed.want, closed.check = "fail", "traceback fail Permission denied"
		}
		s.table("live = '{site}/theirs'", rows...)
	})
}

func TestLegRunsAsAnotherUser(t *testing.T) {
	atLevels(t, "full", func(s *site) {
		s.put("plan/closed/file", "old")
		s.put("plan/sample", "given")
		s.staysUntouched("plan/closed")
		v := s.table(
			"user = 'nobody'\n[[stub]]\nprogram = 'probe'\nout = 'hi'",
			legRow{name: "identity", keys: "given.'/etc/gate-test' = {from = 'sample', mode = '600'}", code: `
same((os.getuid(), os.environ["USER"], 0 in os.getgroups()), (65534, "nobody", False)); same(error(os.setuid, 0), "EPERM")
write(os.environ["TMPDIR"] + "/f"); write("/dev/stdout"); same(read("/etc/gate-test"), "given"); same(subprocess.check_output("probe"), b"hi")`},
			legRow{
				name:  "swallowed",
				keys:  "writes = []",
				want:  "fail",
				check: "writes fail denied with EACCES",
				code:  `error(write, "closed/file")`,
			},
			legRow{
				name:  "the host would refuse the rename",
				keys:  "writes = 'closed'",
				want:  "fail",
				check: "traceback fail Permission denied",
				code:  `os.rename("closed/file", "closed/moved")`,
			},
		)
		s.wantList("denied", v.Legs[1].Effects.Denied, "[{closed/file modify EACCES}]")
	})
}

func TestBlame(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		connect := "socket.create_connection(" + s.listen("tcp", "127.0.0.1:0").forPython() + ")"
		swallowed := "error(lambda: " + connect + ")\n"
		s.put("plan/large", strings.Repeat("x", 2<<20))
		s.table("live = 'large'", legRow{
			name:  "the obstacle is the last error",
			code:  connect,
			want:  "unknown",
			check: "exit unknown the sandbox may be the cause",
		}, legRow{
			name: "raised from it",
			code: "try: " + connect + "\nexcept OSError as e: raise ValueError('no data') from e",
			want: "unknown",
		}, legRow{
			name: "told in its own words",
			code: swallowed + "sys.exit('cannot connect to the server')",
			want: "unknown",
		}, legRow{
			name:  "swallowed",
			code:  swallowed,
			want:  "unknown",
			check: "network unknown blocked a connection to 127.0.0.1",
		}, legRow{
			name:  "a bug after it",
			code:  swallowed + "1 / 0",
			want:  "fail",
			check: "exit fail note that the sandbox blocked",
		}, legRow{name: "a bug in a network's words", code: swallowed + "{}['timeout']", want: "fail"}, legRow{
			name: "told in words that name no network",
			code: swallowed + "sys.exit('the database is down')",
			want: "unknown",
		}, legRow{
			name: "a bug in a network's words, again",
			code: swallowed + "raise RuntimeError('the config has no timeout')",
			want: "fail",
		}, legRow{
			name: "a privilege's words, with no call denied",
			code: "sys.exit('operation not permitted for this tenant')",
			want: "fail",
		}, legRow{
			name: "a privilege that root lacks here", want: s.asRoot("unknown", "pass"), code: `error(os.chroot, "/")`,
		}, legRow{
			name: "a crash on what a blocked child did not print",
			code: fmt.Sprintf("int(subprocess.run([sys.executable, '-c', %q], capture_output=True).stdout)",
				"import socket; "+connect),
			want: "unknown",
		}, legRow{
			name:  "a stray write before it",
			code:  "write('large'); " + connect,
			want:  "fail",
			check: "writes fail large",
		}, legRow{
			name:  "asked for and met",
			code:  swallowed,
			keys:  "network = 'none'",
			want:  "warn",
			check: "network warn as the plan asks",
		}, legRow{name: "asked for and not met", code: connect, keys: "network = 'none'", want: "fail"}, legRow{
			name:  "a missing file",
			code:  "read('absent')",
			want:  "fail",
			check: "traceback fail this host lacks absent",
		}, legRow{
			name:  "a setting of its own process",
			code:  "write('/proc/self/comm')",
			keys:  "writes = []",
			want:  "unknown",
			check: "writes unknown /proc/self/comm",
		}, legRow{
			name: "drops root's rights",
			code: "if os.getuid() == 0: os.setuid(1)",
			want: s.at("user", "pass unknown", "pass"),
		}, legRow{
			name: "keeps its memory private",
			code: "ctypes.CDLL(None).prctl(4, 0); error(write, SITE + '/stray')",
			keys: "writes = []",
			want: "fail unknown",
		}, legRow{
			name: "only opens a file over the cap",
			code: "open('large', 'r+')",
			keys: "max_disk = '1MiB'",
			want: "unknown",
		}, legRow{
			name: "appends to a file over the cap",
			code: "write('large', mode='a')",
			keys: "max_disk = '1MiB'",
			want: "fail",
		})
	})
}

func TestTemporaryFileOverTheCapIsNotTheScriptsFault(t *testing.T) {
	atLevels(t, "full user", func(s *site) {
		s.table("", legRow{
			name:  "gone before the leg ends",
			code:  "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x' * (3 << 20))",
			keys:  "max_disk = '1MiB'",
			want:  "unknown",
			check: "sandbox unknown it wrote more than 1 MiB",
		})
	})
}

func TestOrphansAreNamedAndEnded(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		server := s.listen("tcp", "127.0.0.1:0")
		hold := "held = socket.create_connection(" + server.forPython() + "); held.set_inheritable(True)\n"
		s.table("network = 'host'", legRow{
			name:  "child",
			code:  hold + `os.system("sleep 60 &")`,
			want:  "unknown",
			check: "orphans unknown sleep outlived",
		}, legRow{
			name:  "daemon",
			code:  hold + `os.system("setsid -f sleep 60 >/dev/null 2>&1")`,
			want:  "unknown",
			check: "orphans unknown sleep outlived",
		})
		server.awaitClose(server.accept())
		server.awaitClose(server.accept())
	})
}

func TestAnotherProcessChangesALiveFile(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.put("plan/live/read", "old")
		s.put("plan/live/opened", "old")
		server := s.listen("tcp", "127.0.0.1:0")
		row := legRow{
			name: "bystander",
			code: `read("live/read"); f = open("live/opened", "r+"); socket.create_connection(` + server.forPython() +
				`).recv(1)`,
		}
		cmd := s.prepare("live = 'live'\nnetwork = 'host'", row)
		s.must(cmd.Start())
		waiting := server.accept()
		for _, name := range []string{"read", "opened", "new"} {
			s.put("plan/live/"+name, "another's")
		}
		waiting.Close()
		v := s.holdTo(s.verdictOf(cmd), row)
		if v.Verdict != "inconclusive" || !s.hasCheck(v.Checks, "live unknown another process") ||
			!slices.ContainsFunc(v.Live.Changes, func(c liveChange) bool { return c.Path == "live/opened" }) {
			s.Errorf("verdict %s, checks %v, changes %v", v.Verdict, v.Checks, v.Live.Changes)
		}
	})
}

func TestAMoveBetweenLayersCountsAsTheRename(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.table("writes = 'out.json'", legRow{
			name: "moved", check: "atomic pass nothing",
			code: `write(os.environ["TMPDIR"] + "/f", "[1]"); shutil.move(os.environ["TMPDIR"] + "/f", "out.json")`,
		}, legRow{
			name: "the rename fails, and that is all", want: s.at("user", "unknown", "pass"),
			code: `write(os.environ["TMPDIR"] + "/f", "[1]"); error(os.rename, os.environ["TMPDIR"] + "/f", "out.json")`,
		})
	})
}

func TestASetuidProgramIsAnObstacleOnlyIfItNeededItsRights(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		if s.uid == 0 || os.Geteuid() != 0 {
			s.Skip("it takes root to make a setuid program for another account to run")
		}
		// The program belongs to an id that no account has, so that it gives nobody any rights.
		const unused = 54321
		s.copyIn("/bin/cat", "bin/cat")
		s.put("private", "x")
		s.must(errors.Join(os.Chown(s.path("bin/cat"), unused, unused), os.Chmod(s.path("bin/cat"), 0o755|fs.ModeSetuid),
			os.Chown(s.path("private"), unused, unused), os.Chmod(s.path("private"), 0o600)))
		s.table("", legRow{name: "it works", code: `subprocess.check_output([SITE + "/bin/cat", "/dev/null"])`},
			legRow{
				name: "it is denied a file", code: `subprocess.check_output([SITE + "/bin/cat", SITE + "/private"])`,
				want: "unknown", check: "sandbox unknown without its setuid rights",
			})
	})
}
