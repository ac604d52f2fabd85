package programs

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file leads a command to its stubs where the leg's PATH would not: after a change of PATH, and through sudo.

// Router sends the search for a program to its stub.
type Router struct {
	*env.Env
	aliases map[string]bool // the paths at which a stub or sudo was shown to a look
}

// NewRouter returns the one for a run.
func NewRouter(e *env.Env) *Router {
	return &Router{Env: e, aliases: map[string]bool{}}
}

const envProgram = "/usr/bin/env"

// RouteProgram may change the path of an execve, or of a look at a program.
func (h *Router) RouteProgram(c *tracee.Call) {
	if c.Action != syscalls.Exec && (c.Action != syscalls.Look || len(h.Spec.Stubs) == 0) || c.File.Path == 0 {
		return
	}
	path, _ := c.Text(c.Args[c.File.Path])
	name := filepath.Base(path)
	if h.isMissing(c, path) {
		c.Settle(unix.ENOENT)
		return
	}
	if !filepath.IsAbs(path) || hostfs.Within(path, h.At.Tools) {
		return
	}
	if name != "sudo" && !h.hasStub(name) {
		return
	}
	place := hostfs.ResolveParent(path)
	if h.Given.ByPath[place] != nil ||
		slices.ContainsFunc(h.Spec.Stubs, func(s spec.Stub) bool {
			return filepath.IsAbs(s.Program) && hostfs.ResolveParent(s.Program) == place
		}) {
		return
	}
	if h.hasStub(name) {
		h.routeToStub(c, path)
	} else if missing := unix.Access(path, unix.F_OK) != nil; !missing ||
		place == hostfs.ResolveParent("/usr/bin/sudo") {
		h.routeAroundSudo(c, path, missing)
	}
}

// isMissing reports whether a call looks for a program that the spec takes away.
func (h *Router) isMissing(c *tracee.Call, path string) bool {
	return slices.ContainsFunc(h.Spec.Stubs, func(s spec.Stub) bool {
		if !s.Missing || filepath.Base(s.Program) != filepath.Base(path) {
			return false
		}
		search, _ := spec.Getenv(h.Spec, "PATH")
		dir := filepath.Dir(path)
		return c.Action == syscalls.Exec || path == s.Program || strings.HasSuffix(dir, "bin") ||
			slices.Contains(filepath.SplitList(search), dir) || slices.Contains(h.Spec.SearchPath, dir)
	})
}

func (h *Router) hasStub(program string) bool {
	return slices.ContainsFunc(h.Spec.Stubs, func(s spec.Stub) bool { return s.Program == program })
}

// stubAt reports whether a stub answers for a path that a script spells out. Since that may be wrong, one by name does
// so only where its program is known to be: at its Path or, if it states its arguments, where this host has it.
func stubAt(stubs []spec.Stub, path string) bool {
	return slices.ContainsFunc(stubs, func(s spec.Stub) bool {
		if filepath.Base(s.Program) != filepath.Base(path) {
			return false
		}
		known := s.Path
		if filepath.IsAbs(s.Program) {
			known = s.Program
		}
		if known != "" {
			return hostfs.ResolveParent(known) == hostfs.ResolveParent(path)
		}
		return s.HasArgs && slices.Contains(filepath.SplitList(stub.SudoPath), filepath.Dir(path)) &&
			unix.Access(path, unix.X_OK) == nil
	})
}

// routeToStub lets a stub by name answer any search for that name.
func (h *Router) routeToStub(c *tracee.Call, path string) {
	name := filepath.Base(path)
	if stubAt(h.Spec.Stubs, path) {
		h.aliases[path] = true
	} else if c.Action == syscalls.Look {
		if !slices.Contains(h.Spec.SearchPath, filepath.Dir(path)) {
			return
		}
		h.aliases[path] = true
	} else if words, _ := c.CommandLine(1); !h.aliases[path] && (!slices.Contains(words, name) || name == "sh") {
		// A search leaves the bare name as the first word. So does system(3), which means /bin/sh itself.
		return
	}
	h.SetPath(c, c.File, filepath.Join(h.At.Tools, "bin", name))
}

// routeAroundSudo has env take the place of sudo, which cannot gain its rights in a sandbox and need not be installed.
// That is done for a stub, and for a missing program, so that the right one is reported as missing.
func (h *Router) routeAroundSudo(c *tracee.Call, path string, missing bool) {
	const maxWords = 256
	if c.Action == syscalls.Look {
		if missing {
			h.aliases[path] = true
			h.Seen.Found.Add("sudo")
			h.SetPath(c, c.File, envProgram)
		}
		return
	}
	words, addresses := c.CommandLine(maxWords)
	if len(words) == 0 || len(words) == maxWords {
		return
	}
	call := stub.ParseSudo(words[1:])
	switch {
	case h.MentionsStub(call.Command), h.startsScript(call), !call.Runs() && len(h.Spec.Stubs) > 0:
	case (!missing || h.aliases[path]) && call.RunsPlainly() && !h.hasProgram(c, call.Command[0]):
	case h.aliases[path]:
		h.Seen.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleSetuid, Path: path, Doubt: true})
	default:
		return
	}
	h.SetPath(c, c.File, envProgram)
	if c.Settled {
		return
	}
	h.startAsSudo(c, call, words, addresses)
	h.Seen.Found.Add("sudo")
	h.Seen.SkippedSudo = true
}

// hasProgram reports whether sudo would find a program.
func (h *Router) hasProgram(c *tracee.Call, program string) bool {
	exists := func(path string) bool { return unix.Access(h.Space.Inside(path), unix.F_OK) != unix.ENOENT }
	if strings.Contains(program, "/") {
		path, _ := c.Absolute(unix.AT_FDCWD, program)
		return exists(h.Space.Outside(path))
	}
	return slices.ContainsFunc(filepath.SplitList(stub.SudoPath), func(dir string) bool {
		return exists(filepath.Join(dir, program))
	})
}
