package trace

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file leads a command to its stubs where the leg's PATH would not: after a change of PATH, and through sudo.

// programRouter sends the search for a program to its stub.
type programRouter struct {
	*environment
	aliases map[string]bool // the paths at which a stub or sudo was shown to a look
}

// newProgramRouter returns the one for a run.
func newProgramRouter(e *environment) *programRouter {
	return &programRouter{environment: e, aliases: map[string]bool{}}
}

const envProgram = "/usr/bin/env"

// routeProgram may change the path of an execve, or of a look at a program.
func (h *programRouter) routeProgram(c *call) {
	if c.action != actExec && (c.action != actLook || len(h.spec.Stubs) == 0) || c.file.path == 0 {
		return
	}
	path, _ := c.text(c.args[c.file.path])
	name := filepath.Base(path)
	if h.isMissing(c, path) {
		c.settle(unix.ENOENT)
		return
	}
	if !filepath.IsAbs(path) || hostfs.Within(path, h.at.Tools) {
		return
	}
	if name != "sudo" && !h.hasStub(name) {
		return
	}
	place := hostfs.ResolveParent(path)
	if slices.ContainsFunc(h.spec.Given, func(g model.Given) bool { return hostfs.ResolveParent(g.Path) == place }) ||
		slices.ContainsFunc(h.spec.Stubs, func(s model.Stub) bool {
			return filepath.IsAbs(s.Program) && hostfs.ResolveParent(s.Program) == place
		}) {
		return
	}
	if h.hasStub(name) {
		h.routeToStub(c, path)
	} else if missing := unix.Access(path, unix.F_OK) != nil; !missing || place == hostfs.ResolveParent("/usr/bin/sudo") {
		h.routeAroundSudo(c, path, missing)
	}
}

// isMissing reports whether a call looks for a program that the spec takes away.
func (h *programRouter) isMissing(c *call, path string) bool {
	return slices.ContainsFunc(h.spec.Stubs, func(s model.Stub) bool {
		if !s.Missing || filepath.Base(s.Program) != filepath.Base(path) {
			return false
		}
		search, _ := model.Getenv(h.spec, "PATH")
		dir := filepath.Dir(path)
		return c.action == actExec || path == s.Program || strings.HasSuffix(dir, "bin") ||
			slices.Contains(filepath.SplitList(search), dir) || slices.Contains(h.spec.SearchPath, dir)
	})
}

func (h *programRouter) hasStub(program string) bool {
	return slices.ContainsFunc(h.spec.Stubs, func(s model.Stub) bool { return s.Program == program })
}

// routeToStub lets a stub by name answer any search for that name. It does not answer a path that the script spells
// out, since that path may be wrong.
func (h *programRouter) routeToStub(c *call, path string) {
	name := filepath.Base(path)
	if c.action == actLook {
		if !slices.Contains(h.spec.SearchPath, filepath.Dir(path)) {
			return
		}
		h.aliases[path] = true
	} else if words, _ := c.commandLine(1); !h.aliases[path] && (!slices.Contains(words, name) || name == "sh") {
		// A search leaves the bare name as the first word. So does system(3), which means /bin/sh itself.
		return
	}
	h.setPath(c, c.file, filepath.Join(h.at.Tools, "bin", name))
}

// routeAroundSudo has env take the place of sudo, which cannot gain its rights in a sandbox and need not be installed.
// That is done for a stub, and for a missing program, so that the right one is reported as missing.
func (h *programRouter) routeAroundSudo(c *call, path string, missing bool) {
	const maxWords = 256
	if c.action == actLook {
		if missing {
			h.aliases[path] = true
			h.seen.found.add("sudo")
			h.setPath(c, c.file, envProgram)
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
	case h.mentionsStub(words[start:]), program == "true" && len(h.spec.Stubs) > 0:
	case (!missing || h.aliases[path]) && !h.hasProgram(c, program):
	case h.aliases[path]:
		h.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleSetuid, Path: path, Doubt: true})
	default:
		return
	}
	h.setPath(c, c.file, envProgram)
	if c.settled {
		return
	}
	own := []string{"env", "PATH=" + filepath.Join(h.at.Tools, "bin") + ":" + stub.SudoPath}
	if start == len(words) {
		own = append(own, program)
	}
	c.setCommandLine(own, addresses[start:])
	h.seen.found.add("sudo")
	h.seen.skippedSudo = true
}

// hasProgram reports whether sudo would find a program.
func (h *programRouter) hasProgram(c *call, program string) bool {
	exists := func(path string) bool { return unix.Access(h.space.Inside(path), unix.F_OK) != unix.ENOENT }
	if strings.Contains(program, "/") {
		path, _ := c.anchor(unix.AT_FDCWD, program)
		return exists(h.space.Outside(path))
	}
	return slices.ContainsFunc(filepath.SplitList(stub.SudoPath), func(dir string) bool {
		return exists(filepath.Join(dir, program))
	})
}
