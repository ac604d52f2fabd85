package trace

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file leads a command to its stubs where the leg's PATH would not: after a change of PATH, and through sudo.

const envProgram = "/usr/bin/env"

// routeProgram may change the path of an execve, or of a look at a program.
func (t *tracer) routeProgram(c *call) {
	if c.action != actExec && (c.action != actLook || len(t.spec.Stubs) == 0) || c.file.path == 0 {
		return
	}
	path, _ := c.text(c.args[c.file.path])
	name := filepath.Base(path)
	if t.isMissing(c, path) {
		c.settle(unix.ENOENT)
		return
	}
	if !filepath.IsAbs(path) || hostfs.Within(path, t.at.Tools) {
		return
	}
	if name != "sudo" && !t.hasStub(name) {
		return
	}
	place := hostfs.ResolveParent(path)
	if slices.ContainsFunc(t.spec.Given, func(g model.Given) bool { return hostfs.ResolveParent(g.Path) == place }) ||
		slices.ContainsFunc(t.spec.Stubs, func(s model.Stub) bool {
			return filepath.IsAbs(s.Program) && hostfs.ResolveParent(s.Program) == place
		}) {
		return
	}
	if t.hasStub(name) {
		t.routeToStub(c, path)
	} else if missing := unix.Access(path, unix.F_OK) != nil; !missing || place == hostfs.ResolveParent("/usr/bin/sudo") {
		t.routeAroundSudo(c, path, missing)
	}
}

// isMissing reports whether a call looks for a program that the spec takes away.
func (t *tracer) isMissing(c *call, path string) bool {
	return slices.ContainsFunc(t.spec.Stubs, func(s model.Stub) bool {
		if !s.Missing || filepath.Base(s.Program) != filepath.Base(path) {
			return false
		}
		search, _ := model.Getenv(t.spec, "PATH")
		dir := filepath.Dir(path)
		return c.action == actExec || path == s.Program || strings.HasSuffix(dir, "bin") ||
			slices.Contains(filepath.SplitList(search), dir) || slices.Contains(t.spec.SearchPath, dir)
	})
}

func (t *tracer) hasStub(program string) bool {
	return slices.ContainsFunc(t.spec.Stubs, func(s model.Stub) bool { return s.Program == program })
}

// routeToStub lets a stub by name answer any search for that name. It does not answer a path that the script spells
// out, since that path may be wrong.
func (t *tracer) routeToStub(c *call, path string) {
	name := filepath.Base(path)
	if c.action == actLook {
		if !slices.Contains(t.spec.SearchPath, filepath.Dir(path)) {
			return
		}
		t.aliases[path] = true
	} else if words, _ := c.commandLine(1); !t.aliases[path] && (!slices.Contains(words, name) || name == "sh") {
		// A search leaves the bare name as the first word. So does system(3), which means /bin/sh itself.
		return
	}
	t.setPath(c, c.file, filepath.Join(t.at.Tools, "bin", name))
}

// routeAroundSudo has env take the place of sudo, which cannot gain its rights in a sandbox and need not be installed.
// That is done for a stub, and for a missing program, so that the right one is reported as missing.
func (t *tracer) routeAroundSudo(c *call, path string, missing bool) {
	const maxWords = 256
	if c.action == actLook {
		if missing {
			t.aliases[path] = true
			t.seen.found.add("sudo")
			t.setPath(c, c.file, envProgram)
		}
		return
	}
	words, addresses := c.commandLine(maxWords)
	if len(words) == 0 || len(words) == maxWords {
		return
	}
	start := 1 + stub.SudoCommand(words[1:])
	program := "true"
	if i := slices.IndexFunc(words[start:], func(word string) bool { return !strings.Contains(word, "=") }); i >= 0 {
		program = words[start+i]
	} else {
		start = len(words)
	}
	switch {
	case t.mentionsStub(words[start:]), program == "true" && len(t.spec.Stubs) > 0:
	case (!missing || t.aliases[path]) && !t.hasProgram(c, program):
	case t.aliases[path]:
		t.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleSetuid, Path: path, Doubt: true})
	default:
		return
	}
	if t.setPath(c, c.file, envProgram); c.settled {
		return
	}
	own := []string{"env", "PATH=" + filepath.Join(t.at.Tools, "bin") + ":" + stub.SudoPath}
	if start == len(words) {
		own = append(own, program)
	}
	c.setCommandLine(own, addresses[start:])
	t.seen.found.add("sudo")
	t.seen.skippedSudo = true
}

// mentionsStub also finds a stub that is run through another wrapper, or by a shell's -c.
func (t *tracer) mentionsStub(words []string) bool {
	return slices.ContainsFunc(strings.Fields(strings.Join(words, " ")), func(word string) bool {
		return slices.ContainsFunc(t.spec.Stubs, func(s model.Stub) bool {
			return filepath.Base(s.Program) == filepath.Base(word)
		})
	})
}

// holdInput keeps a pipe open for a while after the stub at its end has gone, so that what feeds the stub does not die
// of SIGPIPE. The stub cannot read the pipe itself, since that may be the input of a loop around it.
func (t *tracer) holdInput(task *task) {
	const holdTime, maxHeld = time.Second, 256
	link := fmt.Sprintf("%s/%d/fd/0", t.at.Proc, task.tid)
	name, _ := os.Readlink(link)
	if !strings.HasPrefix(name, "pipe:") || time.Until(t.stubInputs[name]) > holdTime/2 {
		return
	}
	maps.DeleteFunc(t.stubInputs, func(_ string, until time.Time) bool { return time.Until(until) < 0 })
	if len(t.stubInputs) >= maxHeld {
		return
	}
	if fd, err := unix.Open(link, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		t.stubInputs[name] = time.Now().Add(holdTime)
		time.AfterFunc(holdTime, func() { unix.Close(fd) })
	}
}

// hasProgram reports whether sudo would find a program.
func (t *tracer) hasProgram(c *call, program string) bool {
	exists := func(path string) bool { return unix.Access(t.space.Inside(path), unix.F_OK) != unix.ENOENT }
	if strings.Contains(program, "/") {
		path, _ := t.anchor(c.tid, unix.AT_FDCWD, program)
		return exists(t.space.Outside(path))
	}
	return slices.ContainsFunc(filepath.SplitList(stub.SudoPath), func(dir string) bool {
		return exists(filepath.Join(dir, program))
	})
}
