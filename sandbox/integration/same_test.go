//go:build linux

package integration

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
)

// TestOnePlanGivesOneVerdict holds every level, as root and not, to the very same statuses.
func TestOnePlanGivesOneVerdict(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		for _, name := range []string{"host/state", "host/old", "host/tree/a/b", "host/conf/real", "live/file",
			"plan/samples/d/x"} {
			s.put(name, "old")
		}
		s.link("state", "host/link")
		s.staysUntouched("host")
		s.staysUntouched("live")
		const given = `given."/etc/gate-test.conf".text = "given"
given."/var/lib/gate-test/d" = "samples/d"
given."/proc/gate-test".text = "given"
given."/sys/class/gate-test/t".text = "given"
given."{site}/host/conf/real".absent = true
given."{site}/host/conf/new".text = "given"`
		const allowed = "writes = '{site}/host'"
		inHost := func(name, code string) legRow {
			return legRow{name: name, code: "os.chdir(SITE + '/host')\n" + code, keys: allowed}
		}
		s.table("live = '{site}/live'",
			legRow{name: "given", keys: given, code: `
same([read(p) for p in ("/etc/gate-test.conf", "/proc/gate-test", "/sys/class/gate-test/t", "/var/lib/gate-test/d/x")], ["given"] * 3 + ["old"])
same((os.listdir(SITE + "/host/conf"), os.path.exists(SITE + "/host/conf/real")), (["new"], False))
same({"gate-test.conf", "passwd"} <= set(os.listdir("/etc")) and "gate-test" in os.listdir("/proc"), True)
os.chdir("/var/lib/gate-test/d"); same((os.getcwd(), read("../d/x"), os.path.realpath("x")), ("/var/lib/gate-test/d", "old", "/var/lib/gate-test/d/x"))`},
			legRow{name: "given, to a shell", keys: given, code: `
same(subprocess.check_output("cd /var/lib/gate-test && cat d/* /etc/gate-test.c* && pwd -P && find . -type f", shell=True), b"oldgiven/var/lib/gate-test\n./d/x\n")`},
			legRow{name: "a stub by its path", keys: "stub = { program = '/opt/gate-test/bin/ctl', out = 'hi' }", code: `
same(subprocess.check_output("/opt/gate-test/bin/ctl") + subprocess.check_output("test -x /opt/gate-test/bin/ctl && /opt/gate-test/bin/ctl", shell=True), b"hihi")`},
			legRow{name: "a stub of a real program", keys: "stub = { program = '/usr/bin/id', out = 'hi' }",
				code: `same(subprocess.check_output("id"), b"hi")`},
			legRow{name: "where it starts", keys: "cwd = '/var/lib/gate-test/d'\n" + given,
				code: `same((os.getcwd(), read("x")), ("/var/lib/gate-test/d", "old"))`},
			legRow{name: "its own folder", code: `same((os.getcwd(), __file__), (SITE + "/plan", SITE + "/plan/rows.py"))`},
			legRow{
				name: "an output by rename",
				keys: "writes = '{site}/host/m.prom'\nfile.'{site}/host/m.prom'.contains = 'up 1'",
				code: `fd, name = tempfile.mkstemp(dir=SITE + "/host"); os.write(fd, b"up 1\n"); os.fchmod(fd, 0o644); os.replace(name, SITE + "/host/m.prom")`,
			},
			inHost("an append through a link", `write("link", "er", "a"); same(read("state"), "older")`),
			inHost("a shell's writes", `subprocess.run("echo x >> state && mkdir -p n/m && cp state n/m && mv old n && ln -s m/state n/l && rm link", shell=True, check=True)
same((sorted(os.listdir(".")), read("n/l"), read("n/old")), (["conf", "n", "state", "tree"], "oldx\n", "old"))`),
			inHost("what a write leaves alone", strings.ReplaceAll(`
seen = lambda: (os.stat("state").st_ino, os.stat(".").st_mtime_ns, os.path.ismount("."))
before = seen(); write("state", "+", "a"); os.listdir("."); same(seen()[1:], before[1:]); same(seen()[0] == before[0] or LEVEL == "user", True)`, "LEVEL", strconv.Quote(s.level))),
			inHost("a database", `db = sqlite3.connect("db"); db.execute("pragma journal_mode=wal"); db.execute("create table t(a)"); db.commit(); db.close()`),
			inHost("a rename that fails", `same(error(os.rename, "missing", "state"), "ENOENT"); same((error(os.rmdir, "tree"), read("state")), ("ENOTEMPTY", "old"))`),
			inHost("across folders", `os.rename("old", "tree/a/new"); os.link("state", "tree/l"); same(sorted(os.listdir("tree/a")), ["b", "new"])`),
			inHost("a socket of its own", `server = socket.socket(socket.AF_UNIX); server.bind("s"); server.listen(); socket.socket(socket.AF_UNIX).connect("s"); os.remove("s")`),
			legRow{name: "threads and shared memory", code: `
multiprocessing.Lock(); os.chdir("/tmp")
each = [threading.Thread(target=lambda: tempfile.NamedTemporaryFile(dir="/tmp").close()) for _ in range(8)]
[t.start() for t in each]; [t.join() for t in each]`},
			legRow{name: "state between runs", keys: "runs = 2\n" +
				allowed + "\nfile.'{site}/host/state'.contains = 'old++'", code: `write(SITE + "/host/state", "+", "a")`},
			legRow{name: "a stray write", code: `write(SITE + "/host/new")`, keys: "writes = []", want: "fail",
				check: "writes fail created {site}/host/new"},
			legRow{name: "a live file", code: `os.remove(SITE + "/live/file")`, want: "fail",
				check: "writes fail removed {site}/live/file"},
			legRow{name: "in place", code: `write(SITE + "/host/state")`, keys: allowed, want: "warn",
				check: "atomic warn state"},
			legRow{name: "a missing folder", code: `write(SITE + "/host/no/file")`, keys: allowed, want: "fail",
				check: "traceback fail lacks the folder"},
		)
	})
}

func TestAWriteThatTheHostWouldDenyIsDenied(t *testing.T) {
	atLevels(t, "user landlock none", func(s *site) {
		if s.uid == os.Geteuid() {
			s.Skip("it takes two accounts")
		}
		s.put("plan/closed/file", "old")
		s.must(errors.Join(os.Chown(s.path("plan/closed"), 0, 0), os.Chown(s.path("plan/closed/file"), 0, 0)))
		denied := func(code string) legRow {
			return legRow{name: code, code: code, want: "fail", check: "traceback fail PermissionError"}
		}
		s.table("writes = 'closed'", denied(`write("closed/new")`), denied(`write("closed/file")`),
			denied(`os.remove("closed/file")`), denied(`write("own"); os.rename("own", "closed/file")`))
	})
}

// Each of these passes with no sandbox, and must not fail in one.
func TestWhatALevelCannotShowIsNotBlamedOnTheScript(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		for _, name := range []string{"host/a", "host/dir/b", "host/log"} {
			s.put(name, "old")
		}
		s.must(os.Link(s.path("host/a"), s.path("host/twin")))
		server := s.listen("tcp", "127.0.0.1:0")
		row := func(name, code string) legRow {
			return legRow{name: name, code: "os.chdir(SITE + '/host')\n" + code, want: "pass unknown"}
		}
		s.table("writes = '{site}/host'",
			row("a reader that is open", `reader = open("log"); write("log", "er", "a"); same(reader.read(), "older")`),
			row("a hard link", `write("a", "er", "a"); same(read("twin"), "older")`),
			row("its folder renamed", `os.chdir("dir"); os.rename(SITE + "/host/dir", SITE + "/host/new"); same(os.listdir("."), ["b"])`),
			row("a port in use", `sys.exit(error(socket.socket().bind, `+server.forPython()+`) != "EADDRINUSE")`),
		)
	})
}
