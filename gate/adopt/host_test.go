package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	// The system's interpreters come first, since a version manager's are slow to start.
	os.Setenv("PATH", "/usr/bin:/bin:"+os.Getenv("PATH"))
	os.Exit(m.Run())
}

const (
	oldScript = "#!/bin/sh\necho a 0\n"
	newScript = "#!/bin/sh\necho a 1\n"
	// sourcing is a script whose module is lib/settings.
	sourcing = "#!/bin/sh\n. \"$(dirname \"$0\")/lib/settings\"\n"
)

// host is a folder that holds scripts in src, production in prod, and the state. The verdicts are made up, so no test
// needs a sandbox; the interpreters and the files are real.
type host struct {
	*testing.T
	root   string
	script string // the one that passed last
	v      *verdict.Verdict
}

// newHost has src/c.sh pass, with an older version in prod.
func newHost(t *testing.T) *host {
	root, err := files.FollowLinks(t.TempDir())
	h := &host{T: t, root: root}
	h.must(err)
	h.put("prod/c.sh", oldScript)
	h.chmod("prod/c.sh", 0o755)
	h.put("src/c.sh", newScript)
	h.pass("src/c.sh")
	return h
}

// onHosts runs each row on a host of its own.
func onHosts(t *testing.T, rows map[string]func(*host)) {
	t.Parallel()
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row(newHost(t))
		})
	}
}

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// need skips a test that lacks root or a program, except in CI, which must have them.
func (h *host) need(what string) {
	if _, err := exec.LookPath(what); what == "root" && os.Geteuid() == 0 || err == nil {
		return
	} else if os.Getenv("CI") == "true" {
		h.Fatal("this machine lacks " + what)
	}
	h.Skip("this machine lacks " + what)
}

func (h *host) path(name string) string { return filepath.Join(h.root, name) }

func (h *host) mkdir(name string) { h.must(os.MkdirAll(h.path(name), 0o755)) }

func (h *host) put(name, text string) {
	h.mkdir(filepath.Dir(name))
	h.must(os.WriteFile(h.path(name), []byte(text), 0o644))
}

func (h *host) copy(from, to string)           { h.put(to, h.text(from)) }
func (h *host) chmod(name string, mode uint32) { h.must(syscall.Chmod(h.path(name), mode)) }
func (h *host) remove(name string)             { h.must(os.RemoveAll(h.path(name))) }
func (h *host) link(name, target string)       { h.must(os.Symlink(target, h.path(name))) }
func (h *host) digest(name string) string      { return digestOf(h.path(name)) }

func (h *host) text(name string) string {
	h.Helper()
	text, err := os.ReadFile(h.path(name))
	h.must(err)
	return string(text)
}

func (h *host) stat(name string) fs.FileInfo {
	h.Helper()
	info, err := os.Lstat(h.path(name))
	h.must(err)
	return info
}

// kept names a file in the state folder of a destination.
func (h *host) kept(dest, name string) string {
	return filepath.Join("state", stateName(h.path(dest)), name)
}

// tree describes all that is beneath a folder.
func (h *host) tree(dir string) map[string]string {
	found := map[string]string{}
	h.must(filepath.WalkDir(h.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, h.root+"/")
		info, err := entry.Info()
		found[name] = info.Mode().String()
		if info.Mode().IsRegular() {
			found[name] += " " + h.text(name)
		}
		return err
	}))
	return found
}

func (h *host) same(got, want any) {
	h.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		h.Fatal(diff)
	}
}

var interpreters sync.Map

// interpreterOf finds the interpreter of a script, once for each language and shebang.
func (h *host) interpreterOf(script string) *verdict.Interpreter {
	language, _ := subject.Choose(h.path(script), lang.Options{})
	shebang := regexp.MustCompile(`^#!.*`).FindString(h.text(script)) + "\n"
	key, o := language.Traits().Name+shebang, lang.Options{Source: []byte(shebang)}
	find, _ := interpreters.LoadOrStore(key, sync.OnceValue(func() (found lang.Interpreter) {
		if reading, err := language.Read(h.Context(), h.path(script), o); err == nil {
			found = reading.Interpreter
		}
		return found
	}))
	found := find.(func() lang.Interpreter)()
	return &verdict.Interpreter{Path: found.Path, Version: found.Version, Language: language.Traits().Name}
}

// pass makes a verdict for a script that loaded some modules, which are named from its folder.
func (h *host) pass(script string, modules ...string) {
	name, _ := os.Hostname()
	passed := func(id string) []verdict.Check { return []verdict.Check{{ID: id, Status: verdict.StatusPass}} }
	h.script, h.v = script, &verdict.Verdict{
		Schema: verdict.Schema, Gate: verdict.ThisBuild(), Isolation: "full", Interpreter: h.interpreterOf(script),
		Subject: verdict.Subject{Path: script, SHA256: h.digest(script)},
		Checks:  passed("live"), Legs: []verdict.Leg{{Name: "default", Checks: passed("exit")}},
		Run: &verdict.RunDetails{Host: name, Folder: h.root},
	}
	for _, beside := range modules {
		path := filepath.Join(filepath.Dir(script), beside)
		h.v.Subject.Imports = append(h.v.Subject.Imports, verdict.Import{Path: path, Beside: beside, SHA256: h.digest(path)})
	}
}

// rewrite changes a script, and has it pass.
func (h *host) rewrite(script, text string, modules ...string) {
	h.put(script, text)
	h.pass(script, modules...)
}

// under gives the verdict a plan.
func (h *host) under(name, text string) {
	h.put(name, text)
	h.v.Plan = &verdict.PlanFile{Path: name, SHA256: h.digest(name)}
}

type option func(*Site)

func force(s *Site)       { s.Force = true }
func strict(s *Site)      { s.Strict = true }
func withModules(s *Site) { s.WithModules = true }

// result is what a command gave.
type result struct {
	*Replacement
	h   *host
	err error
}

func (h *host) adopt(dest string, options ...option) result {
	h.Helper()
	return h.run(dest, options, func(s Site) (*Replacement, error) { return Adopt(h.Context(), h.v, h.path(h.script), s) })
}

func (h *host) rollback(dest string, options ...option) result {
	h.Helper()
	return h.run(dest, options, func(s Site) (*Replacement, error) { return Rollback(h.Context(), s) })
}

func (h *host) verify(name string) result {
	warnings, err := Verify(h.v, h.path(name))
	return result{&Replacement{Warnings: warnings}, h, err}
}

// run holds every command to the same rules: a dry run writes nothing and ends as the real one does, and a command that
// fails changes nothing.
func (h *host) run(dest string, options []option, command func(Site) (*Replacement, error)) result {
	h.Helper()
	site := Site{Dest: h.path(dest), State: h.path("state"), DryRun: true}
	for _, set := range options {
		set(&site)
	}
	before := h.tree(".")
	_, predicted := command(site)
	h.same(h.tree("."), before)
	site.DryRun = false
	change, err := command(site)
	h.same(fmt.Sprint(predicted), fmt.Sprint(err))
	if err != nil {
		h.same(h.tree("."), before)
	}
	return result{change, h, err}
}

func (r result) says(text, pattern string) {
	r.h.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		r.h.Fatalf("want %q in: %s", pattern, text)
	}
}

// succeeds allows no warning.
func (r result) succeeds() result {
	r.h.Helper()
	if r.err != nil || len(r.Warnings) > 0 {
		r.h.Fatalf("got %v, with %+v", r.err, r.Replacement)
	}
	return r
}

func (r result) warns(pattern string) result {
	r.h.Helper()
	r.h.must(r.err)
	r.says(strings.Join(r.Warnings, "\n"), pattern)
	return r
}

// stops wants an objection that --force would go past, with such a stop.
func (r result) stops(cause Cause, pattern string) result {
	r.h.Helper()
	r.objects("--force goes on").says(r.err.Error(), pattern)
	matches := func(s Stop) bool { return s.Cause == cause && regexp.MustCompile(pattern).MatchString(s.Message) }
	if !slices.ContainsFunc(r.Stops, matches) {
		r.h.Fatalf("want the cause %s, got %+v", cause, r.Stops)
	}
	return r
}

func (r result) objects(pattern string) result {
	r.h.Helper()
	if _, is := errors.AsType[Objection](r.err); !is {
		r.h.Fatalf("want an objection with %q, got %v", pattern, r.err)
	}
	r.says(r.err.Error(), pattern)
	return r
}

// fails wants an error that is no objection.
func (r result) fails(pattern string) {
	r.h.Helper()
	if _, is := errors.AsType[Objection](r.err); is || r.err == nil {
		r.h.Fatalf("want an error with %q, got %#v", pattern, r.err)
	}
	r.says(r.err.Error(), pattern)
}

// python runs the interpreter in the host's folder, and returns what it printed.
func (h *host) python(args ...string) string {
	h.Helper()
	cmd := exec.Command("python3", append([]string{"-B"}, args...)...)
	cmd.Dir = h.root
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(bytes.TrimSpace(output))
}

func (h *host) names(dir string) []string { return slices.Sorted(maps.Keys(h.tree(dir)))[1:] }
