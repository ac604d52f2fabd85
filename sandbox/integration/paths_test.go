//go:build linux

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// bare returns a command that runs in a folder of the site's with no sandbox, as the site's account.
func (s *site) bare(dir string, line ...string) *exec.Cmd {
	s.mkdir(dir)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.path(dir), testEnv(s.path("home")), s.command().SysProcAttr
	return cmd
}

func TestSeededCallsOnFilesGiveWhatTheyGiveWithNoSandbox(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/file_calls.py", "plan/file_calls.py")
		build := func(dir string, seed ...string) string {
			// The tree is deep enough for a path that goes up through a link.
			output, err := s.bare(dir+"/a/b", append([]string{python3, s.path("plan/file_calls.py")}, seed...)...).Output()
			s.must(err)
			return string(output)
		}
		build("host")
		s.staysUntouched("host")
		var rows []legRow
		for seed := range 6 {
			name := fmt.Sprint(seed)
			s.put("plan/wanted"+name, build("bare"+name, name))
			rows = append(rows, legRow{name: name, want: "pass warn", code: fmt.Sprintf(`
import file_calls
wanted = read("wanted%d").splitlines(); os.chdir(SITE + "/host/a/b")
for got, want in zip(file_calls.calls(%[1]d), wanted): same(got, want)`, seed)})
		}
		s.table("writes = '{site}/host'", rows...)
	})
}

func TestAPathLeadsWhereItDoesOnTheHost(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		for _, name := range []string{"host/file", "host/out/old", "host/out/sub/old"} {
			s.put(name, "old")
		}
		s.link("missing/../out", "host/detour")
		s.link("nothing", "host/dangling")
		s.mkdir("host/empty")
		s.mkdir("host/closed")
		s.must(os.Chmod(s.path("host/closed"), 0o555))
		s.staysUntouched("host")
		row := func(name, code string) legRow {
			return legRow{name: name, code: "os.chdir(SITE + '/host')\n" + code}
		}
		const unnamed = `fd = os.open("out", os.O_TMPFILE | os.O_WRONLY, 0o644); os.write(fd, b"up 1\n")
os.link(f"/proc/self/fd/{fd}", "new", dst_dir_fd=os.open("out", os.O_RDONLY), follow_symlinks=True)`
		published := row("a file that had no name", unnamed)
		published.keys = "file.'{site}/host/out/new'.contains = 'up 1'"
		missing := row("up from a missing folder", `write("missing/../out/new")`)
		missing.want, missing.check = "fail", "traceback fail FileNotFoundError"
		orUnknown := func(name, code string) legRow {
			unsure := row(name, code)
			unsure.want = s.at("landlock", "unknown", "pass")
			return unsure
		}
		denied := s.asRoot("None", "'EACCES'")
		s.table("writes = '{site}/host'", published, missing,
			row("an empty path", `same((error(write, ""), error(os.chmod, "", 0o644)), ("ENOENT", "ENOENT"))`),
			row("a folder that it opens up", `os.chmod("closed", 0o755); write("closed/new"); same(os.access("closed", os.W_OK), True)`),
			row("a folder that it closes", `os.chmod("out", 0o555); write("out/old", "er", "a"); same(read("out/old"), "older")
same(os.access("out", os.W_OK), os.getuid() == 0)
os.chmod("out", 0o600); same(error(read, "out/sub/old"), `+denied+`); os.chmod("out", 0o755)`),
			row("a working folder that is gone", `os.chdir("empty"); os.rmdir("../empty"); same(error(os.getcwd), "ENOENT")`),
			row("the links of a changed folder", `write("out/new"); same(os.stat("out").st_nlink, 1, 3)`),
			orUnknown("a descriptor of a file that was replaced", `fd = os.open("file", os.O_RDONLY); write("new"); os.rename("new", "file")
same(read(f"/proc/self/fd/{fd}"), "old")`),
			orUnknown("a descriptor of a changed folder", `fd = os.open("out", os.O_RDONLY); write("out/new")
same(os.fstat(fd).st_mtime_ns, os.stat("out").st_mtime_ns)`),
			orUnknown("a watch", `libc = ctypes.CDLL(None); fd = libc.inotify_init1(os.O_NONBLOCK)
libc.inotify_add_watch(fd, b"out", 0x100); write("out/new"); os.read(fd, 99)`),
			orUnknown("openat2", `write("out/new"); beneath = struct.pack("QQQ", 0, 0, 8)
same(ctypes.CDLL(None).syscall(437, os.open("out", os.O_RDONLY), b"new", beneath, len(beneath)) > 0, True)`),
			row("up from what is no folder", `write("out/new")
same([error(read, p + "/new") for p in ("missing/../out", "file/../out", "detour")], ["ENOENT", "ENOTDIR", "ENOENT"])`),
			row("beneath a file", `same((error(write, "file/new"), error(os.mkdir, "file/new")), ("ENOTDIR", "ENOTDIR"))`),
			row("a dot at the end", `os.mkdir("new"); same((error(os.rmdir, "new/."), error(os.mkdir, "other/.")), ("EINVAL", "ENOENT"))`),
			row("a slash after a link", `same(error(os.mkdir, "dangling/"), "EEXIST")`),
			row("a loop of links", `os.symlink(SITE + "/host/loop", "loop"); same(error(read, "loop"), "ELOOP")`),
			row("inodes in a listing", `write("out/stamp"); write("out/sub/stamp"); write("out/old", "er", "a")
same([e.name for e in os.scandir("out") if e.inode() != os.lstat(e.path).st_ino], [])`),
			row("a folder that was open before it changed", `fd = os.open("out", os.O_RDONLY); before = len(os.listdir("/proc/self/fd"))
write("out/new"); os.remove("out/old")
same((sorted(os.listdir(fd)), len(os.listdir("/proc/self/fd"))), (["new", "sub"], before))`),
		)
	})
}
