//go:build linux

package integration

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Sets of levels, for atLevels.
const (
	everyLevel     = "full user landlock none"
	confinedLevels = "full user landlock"
	mountingLevels = "full user"
)

// site is a folder of the test's own, and one way to run the gate in it.
// It holds plan/, with the subject, and home/ and tmp/ for the gate.
type site struct {
	testing.TB
	root    string
	level   string
	uid     int
	wrapper []string // a command that starts the gate
}

// legRow is a leg whose subject runs code. In code and keys, {site} is the site's folder.
type legRow struct {
	name, code, keys string
	// want is the statuses that the leg may have, "pass" if it is empty.
	want string
	// check is "ID STATUS TEXT": the leg must have such a check, with TEXT in it.
	check string
}

// hostLevels is set on the hosts of `make test-hosts`. It lists the levels that the host must have, and has.
var hostLevels = os.Getenv("GATE_TEST_LEVELS")

var doctorSaysTo sync.Map

// testingAll is true under `make test-all`, and on the hosts of `make test-hosts`.
func testingAll() bool { return os.Getenv("GATE_TEST_ALL")+hostLevels != "" }

func leaveToTestAll(t testing.TB) {
	t.Helper()
	if !testingAll() {
		t.Skip("this slow test is part of make test-all")
	}
}

// setting is a level, and the account that starts the gate.
type setting struct {
	level string
	uid   int
}

// atLevels runs a test at each level, as root and as an unprivileged user. `make test` runs it in one of those ways.
func atLevels(t *testing.T, levels string, test func(*site)) {
	t.Parallel()
	var settings []setting
	for _, uid := range slices.Compact([]int{os.Geteuid(), cmp.Or(os.Geteuid(), nobody)}) {
		for level := range strings.FieldsSeq(levels) {
			if level != "full" || uid == 0 || os.Geteuid() != 0 {
				settings = append(settings, setting{level, uid})
			}
		}
	}
	if !testingAll() {
		settings = []setting{chooseSetting(t, settings)}
	}
	for _, each := range settings {
		t.Run(fmt.Sprintf("%s,uid=%d", each.level, each.uid), func(t *testing.T) {
			t.Parallel()
			test(newSite(t, each.level, each.uid))
		})
	}
}

// chooseSetting picks one that this host has, and one that confines if it can. The test's name decides, so that the
// tests spread over the levels, and a failure comes back when the test is run again.
func chooseSetting(t *testing.T, settings []setting) setting {
	usual := slices.DeleteFunc(slices.Clone(settings), func(each setting) bool {
		return each.level == "none" || each.uid == 0 && each.level != "full" ||
			!strings.Contains(doctorSays(t, each.uid), "ok    "+each.level+" ")
	})
	if len(usual) == 0 {
		return settings[len(settings)-1]
	}
	return usual[crc32.ChecksumIEEE([]byte(t.Name()))%uint32(len(usual))]
}

// doctorSays returns the output of `gate doctor` for an account.
func doctorSays(t testing.TB, uid int) string {
	ask, _ := doctorSaysTo.LoadOrStore(uid, sync.OnceValue(func() string {
		output, _ := newSite(t, "auto", uid).command("doctor").Output()
		return string(output)
	}))
	return ask.(func() string)()
}

func newSite(t testing.TB, level string, uid int) *site {
	// Not in /tmp, which always has a layer at the user level.
	s := &site{TB: t, level: level, uid: uid}
	s.settleIn("/var/tmp")
	if level != "auto" {
		s.needLevel(level)
	}
	return s
}

func (s *site) settleIn(parent string) {
	root, err := os.MkdirTemp(parent, "gate-test-")
	s.must(err)
	s.Cleanup(func() { os.RemoveAll(root) })
	s.root = root
	s.must(os.Chmod(root, 0o755))
	s.own(root)
	s.mkdir("home")
	s.mkdir("tmp")
	s.copyIn("testdata/rows.py", "plan/rows.py")
}

func (s *site) needLevel(level string) {
	if hostLevels != "" && !strings.Contains(hostLevels, level) {
		s.Skipf("this host is not meant to have isolation %s", level)
	}
	if says := doctorSays(s.TB, s.uid); !strings.Contains(says, "ok    "+level+" ") {
		if hostLevels != "" {
			s.Fatalf("uid %d lacks isolation %s:\n%s", s.uid, level, says)
		}
		lacking(s, "uid %d lacks isolation %s:\n%s", s.uid, level, says)
	}
}

// wrap has the gate started by a program, inside any that was named before.
func (s *site) wrap(program string, args ...string) {
	path, err := exec.LookPath(program)
	if err != nil {
		lacking(s, "this machine lacks %s", program)
	}
	s.wrapper = slices.Concat(s.wrapper, []string{path}, args)
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) own(path string) {
	if s.uid != os.Geteuid() {
		s.must(os.Lchown(path, s.uid, s.uid))
	}
}

func (s *site) mkdir(name string) {
	if _, err := os.Stat(s.path(name)); err != nil {
		s.mkdir(filepath.Dir(name))
		s.must(os.Mkdir(s.path(name), 0o755))
		s.own(s.path(name))
	}
}

func (s *site) put(name, text string) {
	s.mkdir(filepath.Dir(name))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o644))
	s.own(s.path(name))
}

func (s *site) link(target, name string) {
	s.must(os.Symlink(target, s.path(name)))
	s.own(s.path(name))
}

func (s *site) copyIn(source, name string) {
	text, err := os.ReadFile(source)
	s.must(err)
	s.put(name, string(text))
}

// state describes all that is beneath a name, without the gate's own census.
func (s *site) state(name string) string {
	var text strings.Builder
	s.must(filepath.Walk(s.path(name), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		stat := info.Sys().(*syscall.Stat_t)
		fmt.Fprintf(&text, "%s %v %d %v %v %.40q\n", path, info.Mode(), stat.Ino, stat.Mtim, stat.Ctim, content)
		return err
	}))
	return text.String()
}

// staysUntouched fails the test if, at its end, anything beneath a name has changed.
func (s *site) staysUntouched(name string) {
	before := s.state(name)
	s.Cleanup(func() {
		if after := s.state(name); after != before {
			s.Errorf("the host changed, from\n%sto\n%s", before, after)
		}
	})
}

func (s *site) command(args ...string) *exec.Cmd {
	line := slices.Concat(s.wrapper, []string{gateBinary}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.path("plan"), append(testEnv(s.path("home")), "TMPDIR="+s.path("tmp"))
	cmd.Stdout, cmd.Stderr = nil, new(bytes.Buffer)
	if s.uid != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(s.uid), Gid: uint32(s.uid)}}
	}
	return cmd
}

func (s *site) gateRun(args ...string) *exec.Cmd {
	return s.gateRunAs(append([]string{"--python", python3}, args...)...)
}

// gateRunAs leaves the interpreter to the arguments, the plan or the shebang.
func (s *site) gateRunAs(args ...string) *exec.Cmd {
	cmd := s.command(append([]string{"run", "--json", "-", "--isolation", s.level}, args...)...)
	cmd.Stdout = new(bytes.Buffer)
	return cmd
}

func (s *site) planText(top string, rows ...legRow) string {
	text := "subject = 'rows.py'\nenv.SITE = '{site}'\nstdout.contains = 'done'\n" + top + "\n"
	for _, row := range rows {
		text += fmt.Sprintf("[[leg]]\nname = %q\nargs = [%q]\n%s\n", row.name, row.code, row.keys)
	}
	return strings.ReplaceAll(text, "{site}", s.root)
}

// prepare writes a plan, and returns the command that runs it.
func (s *site) prepare(top string, rows ...legRow) *exec.Cmd {
	s.put("plan/gate.toml", s.planText(top, rows...))
	return s.gateRun()
}

// verdictOf runs a command, or waits for it, and holds it to what every run must do.
func (s *site) verdictOf(cmd *exec.Cmd) *verdict {
	s.Helper()
	if cmd.Process == nil {
		s.must(cmd.Start())
	}
	cmd.Wait() // its exit code is compared below
	document := cmd.Stdout.(*bytes.Buffer).Bytes()
	if err := validateVerdict(document); err != nil {
		s.Fatalf("%v; %v\n%s\n%v", cmd.ProcessState, err, document, cmd.Stderr)
	}
	var v verdict
	s.must(json.Unmarshal(document, &v))
	if v.Exit != cmd.ProcessState.ExitCode() || v.Sandboxes.Left != 0 {
		s.Errorf("%v, with exit %d in the verdict and %d sandboxes left", cmd.ProcessState, v.Exit, v.Sandboxes.Left)
	}
	if v.Error == nil && s.level != "auto" && v.Isolation != s.level {
		s.Errorf("isolation %q, want %s; refusal: %v", v.Isolation, s.level, v.Refusal)
	}
	s.nothingIsLeft()
	return &v
}

func (s *site) nothingIsLeft() {
	s.Helper()
	if left, err := os.ReadDir(s.path("tmp")); err != nil || len(left) > 0 {
		s.Errorf("left in TMPDIR: %v %v", left, err)
	}
	if mounts, err := os.ReadFile("/proc/self/mountinfo"); err != nil || bytes.Contains(mounts, []byte(s.root)) ||
		bytes.Contains(mounts, []byte("tmpfs gate ")) {
		s.Errorf("a mount is left: %v\n%s", err, mounts)
	}
}

// table runs rows as the legs of one plan, and holds each to what it wants.
func (s *site) table(top string, rows ...legRow) *verdict {
	s.Helper()
	return s.holdTo(s.verdictOf(s.prepare(top, rows...)), rows...)
}

func (s *site) holdTo(v *verdict, rows ...legRow) *verdict {
	s.Helper()
	if len(v.Legs) != len(rows) {
		s.Fatalf("%d legs, want %d; error: %v; refusal: %v", len(v.Legs), len(rows), v.Error, v.Refusal)
	}
	for i, row := range rows {
		leg := v.Legs[i]
		if want := cmp.Or(row.want, "pass"); !strings.Contains(want, leg.Status) ||
			row.check != "" && !s.hasCheck(leg.Checks, row.check) {
			shown := slices.DeleteFunc(slices.Clone(leg.Checks), func(c check) bool { return c.Status == "pass" })
			s.Errorf("%s: %s, want %s %q\n%v\n%+v", row.name, leg.Status, want, row.check, shown, leg.Effects)
		}
	}
	return v
}

func (s *site) hasCheck(checks []check, wanted string) bool {
	parts := strings.SplitN(strings.ReplaceAll(wanted, "{site}", s.root), " ", 3)
	return slices.ContainsFunc(checks, func(c check) bool {
		return c.ID == parts[0] && c.Status == parts[1] && strings.Contains(c.Detail+"\n"+c.Hint, parts[2])
	})
}

func (s *site) wantError(v *verdict, text string) {
	s.Helper()
	if v.Exit != 4 || v.Error == nil || !strings.Contains(v.Error.Message, text) {
		s.Errorf("exit %d with error %v, want 4 with %q", v.Exit, v.Error, text)
	}
}

func (s *site) wantNotProven(v *verdict, text string) {
	s.Helper()
	if !strings.Contains(strings.Join(v.NotProven, "\n"), text) {
		s.Errorf("not_proven lacks %q: %q", text, v.NotProven)
	}
}

// at picks the first text at any of these levels, and the second at the others.
func (s *site) at(levels, there, elsewhere string) string {
	if strings.Contains(levels, s.level) {
		return there
	}
	return elsewhere
}

// asRoot picks the first text if the gate runs as root, and otherwise the second.
func (s *site) asRoot(then, otherwise string) string {
	if s.uid == 0 {
		return then
	}
	return otherwise
}
