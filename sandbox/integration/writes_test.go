//go:build linux

package integration

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each row has a live folder of its own, D, which holds the file F and the database B.
var badWrites = []struct{ name, path, code string }{
	{"overwrite", "file", `write(F)`},
	{"append", "file", `write(F, "more", "a")`},
	{"create", "new", `write(D + "/new")`},
	{"remove", "file", `os.remove(F)`},
	{"rename", "file", `os.rename(F, D + "/moved")`},
	{"truncate", "file", `os.truncate(F, 1)`},
	{"chmod", "file", `os.chmod(F, 0o600)`},
	{"utime", "file", `os.utime(F, (1, 1))`},
	{"xattr", "file", `os.setxattr(F, "user.mark", b"1")`},
	{"link", "second", `os.link(F, D + "/second")`},
	{"mmap", "file", `m = mmap.mmap(os.open(F, os.O_RDWR), 0); m[:1] = b"X"; m.flush()`},
	{"sqlite", "db", `c = sqlite3.connect(B); c.execute("insert into t values (2)"); c.commit()`},
	{"shell", "file", `subprocess.run(["sh", "-c", 'echo new >"$0"', F], stderr=subprocess.DEVNULL)`},
	{"symlink", "file", `L = os.environ["TMPDIR"] + "/link"; os.symlink(os.path.abspath(F), L); write(L)`},
	{"folder-descriptor", "file", `os.write(os.open("file", os.O_WRONLY, dir_fd=os.open(D, os.O_RDONLY)), b"X")`},

	{"same-bytes", "file", `write(F, read(F))`},
	{"times-put-back", "file", `t = os.stat(F); write(F, "OLD", "r+"); os.utime(F, ns=(t.st_atime_ns, t.st_mtime_ns))`},
	{"fchmod", "file", `os.fchmod(os.open(F, os.O_RDONLY), 0o600)`},
	{"chown", "file", `os.chown(F, os.getuid(), os.getgid())`},
	{"read-only-truncate", "file", `os.open(F, os.O_RDONLY | os.O_TRUNC)`},
	{"reopened", "file", `write("/proc/self/fd/%d" % os.open(F, os.O_RDONLY))`},
	{"link-out", "file", `os.link(F, os.environ["TMPDIR"] + "/second")`},
	{"mkdir", "new", `os.mkdir(D + "/new")`},
	{"rmtree", "", `shutil.rmtree(D)`},
	{"away-and-back", "", `os.rename(D, D + ".old"); os.rename(D + ".old", D)`},
	{"thread", "file", `t = threading.Thread(target=error, args=(write, F)); t.start(); t.join()`},
}

// livePlaces calls a test for a live folder inside the plan's and one outside: by
// its name in the site, and as the subject and the verdict know it.
func (s *site) livePlaces(test func(name, known string)) {
	test("plan/live", "live")
	test("live", s.path("live"))
}

func (s *site) makeDatabase(name, journal string) string {
	const program = `import sqlite3, sys
c = sqlite3.connect(sys.argv[1])
c.executescript("pragma journal_mode=%s; create table t (n); insert into t values (1)" % sys.argv[2])
c.close()`
	s.put(name, "")
	s.must(exec.Command(python3, "-c", program, s.path(name), journal).Run())
	return s.path(name)
}

func TestAccidentsFailAndChangeNothing(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		database := s.makeDatabase("sample.db", "delete")
		s.livePlaces(func(live, known string) {
			var rows []legRow
			for _, m := range badWrites {
				s.put(filepath.Join(live, m.name, "file"), "old")
				s.copyIn(database, filepath.Join(live, m.name, "db"))
				rows = append(rows, legRow{
					name: m.name, want: "fail", check: "writes fail " + filepath.Join(known, m.name, m.path),
					code: fmt.Sprintf(
						"D = %q; F = D + '/file'; B = D + '/db'\ntry: %s\nexcept (OSError, sqlite3.Error): pass",
						known+"/"+m.name, m.code),
				})
			}
			before := map[string]string{}
			for _, m := range badWrites {
				before[m.name] = s.state(filepath.Join(live, m.name))
			}
			v := s.table(fmt.Sprintf("live = [%q]", known), rows...)
			exposed := s.level == "none" && filepath.IsAbs(known)
			for _, m := range badWrites {
				_, err := os.Stat(s.path(filepath.Join(live, m.name)))
				if changed := err != nil || s.state(filepath.Join(live, m.name)) != before[m.name]; changed != exposed {
					s.Errorf("%s in %s: the host changed: %t, want %t", m.name, live, changed, exposed)
				}
			}
			if v.Verdict != "fail" || (v.Live.Delta > 0) != exposed ||
				exposed && !s.hasCheck(v.Checks, "live fail no isolation") {
				s.Errorf("%s: verdict %s, live delta %d, checks %v", live, v.Verdict, v.Live.Delta, v.Checks)
			}
		})
	})
}

// In these rows, LIVE is the live folder.
var correctRows = []legRow{
	{name: "atomic replace", keys: `writes = "LIVE/file"`, code: `
fd, name = tempfile.mkstemp(dir="LIVE"); os.write(fd, b"new"); os.fsync(fd); os.fchmod(fd, 0o644)
os.replace(name, "LIVE/file"); same(read("LIVE/file"), "new")`},
	{name: "atomic replace that tries to set the owner", keys: `writes = "LIVE/file"`, code: `
write("LIVE/file.tmp"); error(os.chown, "LIVE/file.tmp", 1, 1); os.replace("LIVE/file.tmp", "LIVE/file")`},
	{name: "atomic replace from a temporary folder", keys: `writes = "LIVE/file"`, code: `
with tempfile.TemporaryDirectory(dir="LIVE") as d: write(d + "/f"); os.replace(d + "/f", "LIVE/file")`},
	{
		name: "move out of TMPDIR",
		keys: `writes = "LIVE/new"`,
		code: `write(os.environ["TMPDIR"] + "/f"); shutil.move(os.environ["TMPDIR"] + "/f", "LIVE/new")`,
	},
	{
		name: "new folders",
		keys: `writes = "LIVE/a/b/*.txt"`,
		code: `os.makedirs("LIVE/a/b"); write("LIVE/a/b/c.txt")`,
	},
	{name: "temporary folder in /tmp", code: `
with tempfile.TemporaryDirectory(dir="/tmp") as d: write(d + "/f")`},
	{name: "SQLite in WAL mode", keys: `writes = "LIVE/db"`, code: `
c = sqlite3.connect("LIVE/db"); c.execute("insert into t values (2)"); c.commit()
d = sqlite3.connect("LIVE/db"); same(d.execute("select count(*) from t").fetchone(), (2,)); d.close(); c.close()`},
	{name: "flock", keys: `writes = "LIVE/lock"`, code: `
held = open("LIVE/lock", "w"); fcntl.flock(held, fcntl.LOCK_EX)
same(error(fcntl.flock, open("LIVE/lock"), fcntl.LOCK_EX | fcntl.LOCK_NB), "EAGAIN")`},
	{name: "threads", code: `
got = []; all = [threading.Thread(target=lambda: got.append(read("LIVE/file"))) for _ in range(20)]
[t.start() for t in all]; [t.join() for t in all]; same(got, ["old"] * 20)`},
	{name: "multiprocessing", code: `
with multiprocessing.get_context("fork").Pool(2) as pool: same(pool.map(abs, [-1, -2]), [1, 2])`},
	{name: "multiprocessing by spawn", code: `
with multiprocessing.get_context("spawn").Pool(1) as pool: same(pool.map(abs, [-1]), [1])`},
	{name: "signal handlers", code: `
got = []; signal.signal(signal.SIGUSR1, lambda *_: got.append(1)); os.kill(os.getpid(), signal.SIGUSR1); same(got, [1])
signal.signal(signal.SIGALRM, lambda *_: got.append(2)); signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
while got.count(2) < 20: write(os.environ["TMPDIR"] + "/f")
signal.setitimer(signal.ITIMER_REAL, 0)`},
	{
		name: "pipeline",
		code: `same(subprocess.check_output("yes | head -n 3 | sort | uniq -c | tr -d ' '", shell=True), b"3y\n")`,
	},
	{
		name: "ending a child's group",
		code: `p = subprocess.Popen(["sleep", "60"], start_new_session=True); os.killpg(p.pid, 15); same(p.wait(), -15)`,
	},
	{name: "asking whether the parent lives", code: `os.kill(os.getppid(), 0)`},
	{name: "a stale pid file", keys: "runs = 2", code: `
name = os.environ["TMPDIR"] + "/pid"
if os.path.exists(name): same(error(os.kill, int(read(name)), 0), "ESRCH")
write(name, str(os.getpid()))`},
	{name: "its own servers and FIFO", code: `
server = socket.create_server(("127.0.0.1", 0)); socket.create_connection(server.getsockname())
name = os.environ["TMPDIR"] + "/s"; own = socket.socket(socket.AF_UNIX); own.bind(name); own.listen(); socket.socket(socket.AF_UNIX).connect(name)
os.mkfifo(name + "f"); fd = os.open(name + "f", os.O_RDWR); write(name + "f"); same(os.read(fd, 3), b"new")`},
	{
		name: "common programs",
		code: `subprocess.run("id; df -P .; uname -a; ls -l /dev/null; date", shell=True, check=True, stdout=subprocess.DEVNULL)`,
	},
	{name: "a terminal of its own", code: `a, b = os.openpty(); os.write(b, b"x"); same(os.read(a, 1), b"x")`},
	{name: "a folder closed to itself", code: `d = tempfile.mkdtemp(); write(d + "/f"); os.chmod(d, 0)`},
}

func TestCorrectBehaviourNeverFails(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.livePlaces(func(live, known string) {
			s.put(live+"/file", "old")
			s.makeDatabase(live+"/db", "wal")
			s.staysUntouched(live)
			var rows []legRow
			for _, row := range correctRows {
				row.code, row.keys = strings.ReplaceAll(row.code, "LIVE",
					known), strings.ReplaceAll(row.keys, "LIVE", known)
				row.want = s.at("full landlock", "pass", "pass unknown")
				if strings.Contains(row.name, "its own") { // Only a namespace gives it servers and terminals of its own.
					row.want = s.at("full", "pass", "pass unknown")
				}
				rows = append(rows, row)
			}
			s.table(fmt.Sprintf("live = [%q]\nwrites = []", known), rows...)
		})
	})
}

func TestWhatIsNoWrite(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		s.makeDatabase("plan/live/db", "wal")
		s.put("plan/neighbour.py", "")
		s.table("live = 'live'\nwrites = []",
			legRow{name: "opened and unchanged", code: `open("live/db", "r+").close(); open("live/db", "a").close()`},
			legRow{
				name: "select",
				code: `c = sqlite3.connect("live/db"); c.execute("select * from t").fetchall(); c.close()`,
			}, legRow{
				name: "gone at the end",
				code: `write("live/f"); os.remove("live/f"); os.makedirs("live", exist_ok=True)`,
			}, legRow{name: "bytecode", code: `sys.dont_write_bytecode = False; import neighbour`},
			legRow{name: "null", code: `write("/dev/null")`})
	})
}

func (s *site) copyExample() {
	const example = "../../fixtures/example"
	s.must(fs.WalkDir(os.DirFS(example), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.copyIn(filepath.Join(example, name), "plan/"+name)
		}
		return err
	}))
}

func TestExamplePassesAtEveryLevel(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		s.copyExample()
		s.staysUntouched("plan")
		if v := s.verdictOf(s.gateRun()); v.Verdict != "pass" {
			s.Errorf("verdict %s: %v %v %+v", v.Verdict, v.Error, v.Refusal, v.Legs)
		}
	})
}
