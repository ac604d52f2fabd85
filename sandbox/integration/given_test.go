//go:build linux

package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// givenRow puts a file, a folder and an aged file of another mode into a folder.
func givenRow(dir string) legRow {
	return legRow{
		name: "new in " + dir,
		keys: strings.ReplaceAll(`given.'DIR/gate-file' = 'samples/file'
given.'DIR/gate-new/folder' = 'samples'
given.'DIR/gate-aged' = {from = 'samples/file', age = '2h', mode = '0400'}
given.'DIR/gate-never' = {absent = true}`, "DIR", dir),
		code: fmt.Sprintf(`os.chdir(%q)
same((read("gate-file"), read("gate-new/folder/sub/file"), os.path.exists("gate-never")), ("sample", "deep", False))
age = lambda name: round((time.time() - os.stat(name).st_mtime) / 3600)
same((age("gate-file"), age("gate-aged"), os.stat("gate-aged").st_mode & 0o777), (0, 2, 0o400))`, dir),
	}
}

func replacedRow(path, neighbour string) legRow {
	return legRow{name: "over " + path, keys: fmt.Sprintf("given.%q = 'samples/file'", path), code: fmt.Sprintf(
		`same(read(%q), "sample"); same(subprocess.check_output(["cat", %[1]q]), b"sample"); os.stat(%q)`,
		path,
		neighbour,
	)}
}

func absentRow(path, neighbour string) legRow {
	return legRow{name: "without " + path, keys: fmt.Sprintf("given.%q = {absent = true}", path), code: fmt.Sprintf(
		`same(error(read, %q), "ENOENT"); os.stat(%q)`, path, neighbour)}
}

func (s *site) putSamples() {
	s.put("plan/samples/file", "sample")
	s.put("plan/samples/sub/file", "deep")
}

func TestGivenInThePlansFolder(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		s.putSamples()
		s.put("plan/live/file", "old")
		s.put("plan/live/sub/other", "old")
		s.staysUntouched("plan/live")
		s.staysUntouched("plan/samples")
		s.table("live = 'live'\nwrites = []", givenRow("live"), replacedRow("live/file", "live/sub"),
			absentRow("live/file", "live/sub"), absentRow("live/sub", "live/file"), legRow{
				name: "a folder over a folder",
				keys: "given.live = 'samples'",
				code: `same(os.listdir("live/sub"), ["file"])`,
			}, legRow{
				name:  "written",
				keys:  "given.'live/file' = 'samples/file'",
				code:  `write("live/file", mode="a")`,
				want:  "fail",
				check: "writes fail changed live/file",
			}, legRow{
				name:  "made where absent",
				keys:  "given.'live/file' = {absent = true}",
				code:  `write("live/file", "old")`,
				want:  "fail",
				check: "writes fail created live/file",
			})
	})
}

func TestGivenAnywhere(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.putSamples()
		// The paths that these rows hide or cover are only ever read.
		s.table(
			"writes = []",
			givenRow("/etc"),
			givenRow("/gate-test/top"),
			givenRow("/proc"),
			givenRow("/proc/net"),
			givenRow("/sys/class"),
			givenRow("/dev"),
			replacedRow("/etc/passwd", "/etc/group"),
			absentRow("/etc/passwd", "/etc/group"),
			replacedRow("/proc/loadavg", "/proc/self/stat"),
			absentRow("/proc/loadavg", "/proc/self/stat"),
			replacedRow("/proc/net/dev", "/proc/net/tcp"),
			replacedRow("/proc/sys/kernel/ostype", "/proc/sys/kernel/osrelease"),
			replacedRow("/sys/class/net/lo/mtu", "/sys/class/net/lo/address"),
			absentRow("/sys/class/net/lo/mtu", "/sys/class/net/lo/address"),
			replacedRow("/dev/full", "/dev/null"),
			absentRow("/dev/full", "/dev/null"),
			legRow{name: "processes in a changed /proc", keys: "given.'/proc/gate-file' = 'samples/file'", code: `
same(read("/proc/self/stat").split()[0], str(os.getpid())); same(str(os.getpid()) in os.listdir("/proc"), True); write("/dev/stdout")`},
			legRow{
				name:  "writes with a changed /proc",
				keys:  "given.'/proc/gate-file' = 'samples/file'",
				code:  `write("new")`,
				want:  "fail",
				check: "writes fail created new",
			},
		)
	})
}

// readAsRow gives one path, and reads it by another name, from the root and from its folder.
func readAsRow(given, name string) legRow {
	return legRow{name: given + " as " + name, keys: fmt.Sprintf("given.%q.text = '7'", given), code: fmt.Sprintf(`
name = %q.replace("PID", str(os.getpid())); folder, last = os.path.split(name)
same((read(name), last in os.listdir(folder)), ("7", True))
os.chdir(folder); same(subprocess.check_output(["cat", last]), b"7")`, name)}
}

func TestAGivenFileOfTheKernelsIsNeverIgnored(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.putSamples()
		rows := []legRow{
			givenRow("/proc/sys/net/core"),
			replacedRow("/proc/sys/net/core/somaxconn", "/proc/sys/net/ipv4/ip_forward"),
			absentRow("/proc/sys/net/core/somaxconn", "/proc/sys/net/ipv4/ip_forward"),
			{
				name: "the listing beside it", keys: "given.'/proc/sys/net/core/somaxconn'.absent = true",
				code: fmt.Sprintf(`same(len(os.listdir("/proc/sys/net/core")), %d)`, s.count("/proc/sys/net/core")-1),
			},
			readAsRow("/proc/net/dev", "/proc/self/net/dev"),
			readAsRow("/proc/net/dev", "/proc/PID/net/dev"),
			readAsRow("/proc/self/net/dev", "/proc/net/dev"),
			readAsRow("/proc/mounts", "/proc/self/mounts"),
			readAsRow("/proc/self/mounts", "/proc/mounts"),
			readAsRow("/proc/self/status", "/proc/PID/status"),
		}
		for _, path := range []string{
			"/proc/sys/net/core/somaxconn", "/proc/sys/net/ipv4/conf/gate0/forwarding", "/proc/net/stat/gate",
			"/proc/1/net/dev", "/proc/4194305/comm", "/dev/pts/77",
		} {
			rows = append(rows, readAsRow(path, path))
		}
		if link, _ := os.Readlink("/etc/mtab"); strings.HasSuffix(link, "/mounts") {
			rows = append(rows, readAsRow("/proc/mounts", "/etc/mtab"))
		}
		s.table("writes = []", rows...)
	})
}

func (s *site) count(dir string) int {
	entries, err := os.ReadDir(dir)
	s.must(err)
	return len(entries)
}

func TestAGivenFolderHidesTheMountsBeneathIt(t *testing.T) {
	atLevels(t, "full", func(s *site) {
		s.putSamples()
		s.mkdir("host/sub")
		s.wrap("unshare", "--mount", "sh", "-ec", `mount -t tmpfs x ../host/sub; echo host > ../host/sub/file; exec "$@"`, "sh")
		s.table("", legRow{
			name: "given", keys: "given.'{site}/host' = 'samples'", code: `same(read(SITE + "/host/sub/file"), "deep")`,
		})
	})
}

func TestStubsByNameAndByPath(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		var rows []legRow
		for program := range strings.FieldsSeq("gate-test date ./bin/tool " +
			s.at(confinedLevels, "/usr/bin/date /opt/gate-test/tool", "")) {
			rows = append(rows, legRow{
				name: program, keys: fmt.Sprintf("[[leg.stub]]\nprogram = %q\nwhen = '-a *'\nout = 'hi'\nerr = "+
					"'oh'\nstatus = 3", program),
				code: fmt.Sprintf(
					`r = subprocess.run("%s -a b/c", shell=True, capture_output=True); same((r.stdout, r.stderr, r.returncode), (b"hi", b"oh", 3))`,
					program),
			})
		}
		rows = append(rows, legRow{
			name:  "unmatched",
			keys:  rows[0].keys,
			code:  `os.system("gate-test -z")`,
			want:  "fail",
			check: "stubs fail -z",
		})
		s.wantNotProven(s.table("writes = []", rows...), "gate-test was a stub")
	})
}

func TestAStubWritesItsStreamsAsAProgramWould(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		large := fmt.Sprintf("[[leg.stub]]\nprogram = 'big'\nout = '%s'\nerr = 'oh'\nstatus = 255\n", strings.Repeat("0123456789", 30_000))
		s.table("writes = []",
			legRow{name: "more than a pipe holds", keys: large, code: `r = subprocess.run("big", capture_output=True)
same((r.stdout, r.stderr, r.returncode), (b"0123456789" * 30000, b"oh", 255))`},
			legRow{name: "a pipe that does not block", keys: large, code: `r, w = os.pipe(); os.set_blocking(w, False)
p = subprocess.Popen("big", stdout=w, stderr=subprocess.DEVNULL); os.close(w)
same((len(os.fdopen(r, "rb").read()), p.wait()), (300000, 255))`},
			legRow{name: "a closed stdout", keys: large, code: `r = subprocess.run("big >&-", shell=True, capture_output=True)
same((r.stderr, r.returncode), (b"oh", 255))`},
			legRow{
				name: "long arguments and a delay", keys: "[[leg.stub]]\nprogram = 'slow'\nwhen = 'x*y z'\nout = 'hi'\ndelay = '1.1s'",
				code: `import time; began = time.monotonic()
same((subprocess.check_output(["slow", "x" * 100000 + "y", "z"]), time.monotonic() - began >= 1.1), (b"hi", True))`,
			})
	})
}

func TestWhatALevelCannotProvideIsAnError(t *testing.T) {
	atLevels(t, "user landlock none", func(s *site) {
		s.putSamples()
		problems := map[string]string{"user = 'nobody'": "`user` needs isolation full"}
		if s.level == "none" {
			problems["given.'{site}/other' = 'samples/file'"] = "cannot put anything at " + s.path("other")
			problems["[[stub]]\nprogram = '{site}/tool'"] = "cannot put anything at " + s.path("tool")
		}
		for top, problem := range problems {
			s.wantError(s.verdictOf(s.prepare(top, legRow{name: "any"})), problem)
		}
	})
}
