package record

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox"
)

// This file works out which paths the plan should name, and how.

// named returns a path as a plan would write it.
func (o *observation) named(path string) string {
	if inside, ok := sandbox.Relative(path, o.Plan.Dir); ok && inside != "" && o.Plan.Dir != "/" {
		return inside
	}
	if inside, ok := sandbox.Relative(path, files.Home()); ok && inside != "" && files.Home() != "/" && !o.hasAgent() {
		return "~/" + inside
	}
	return path
}

// hasAgent reports whether an agent decides the run's account and its variables, and so its home folder too.
func (o *observation) hasAgent() bool { return len(o.Plan.Legs) > 0 && o.Plan.Legs[0].Agent != "" }

// agentsAccount may be called only if the run has an agent.
func (o *observation) agentsAccount() (*environment.Agent, environment.Account) {
	leg := o.Plan.Legs[0]
	agent := environment.FindAgent(leg.Agent)
	return agent, agent.AccountFor(leg.UserName, leg.Groups)
}

// namedProgram is named for a program, whose bare name would be looked for on PATH.
func (o *observation) namedProgram(path string) string {
	name := o.named(path)
	if !strings.Contains(name, "/") {
		return "./" + name
	}
	return name
}

// writes returns the value of that key. It is never nil, since an empty list forbids every write.
func (o *observation) writes() []string {
	return append([]string{}, slices.Compact(lists.Map(o.writtenPaths(), o.asGlob))...)
}

// isLeftover reports whether a path is, or is in, something temporary that the run left. A plan must not allow that.
func (o *observation) isLeftover(path string) bool {
	return slices.ContainsFunc(o.leftovers, func(left string) bool { return sandbox.Within(path, left) })
}

// writtenPaths lists the paths for `writes`. A new folder is listed in place of the files in it.
func (o *observation) writtenPaths() []string {
	var paths []string
	for _, write := range o.Result.Effects.Writes {
		if !o.isLeftover(write.Path) {
			paths = append(paths, write.Path)
		}
	}
	for _, denial := range o.Result.Effects.Denied {
		paths = append(paths, denial.Path)
	}
	slices.Sort(paths)
	var outermost []string
	for _, path := range paths {
		if len(outermost) == 0 || !sandbox.Within(path, outermost[len(outermost)-1]) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

// changing is a placeholder for the part of a path that will differ in the next run.
const changing = "\x00"

var oneOffPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`tmp[a-z0-9_]{8}|\d([-_.:T]?\d){5,}`)
})

// generalise marks, in the part of a path that is new, what looks like a date, a time or a temporary name.
func generalise(path string) string {
	old := path
	for _, err := os.Lstat(old); err != nil && old != "/"; _, err = os.Lstat(old) {
		old = filepath.Dir(old)
	}
	return old + oneOffPart().ReplaceAllString(path[len(old):], changing)
}

func (o *observation) asGlob(path string) string {
	escape := strings.NewReplacer(changing, "*", `\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "}", `\}`)
	return escape.Replace(o.named(generalise(path)))
}

// systemFolders hold nothing that a collector owns, and change, or cost much to census.
var systemFolders = []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/var/log", "/usr/bin", "/usr/sbin",
	"/usr/lib", "/bin", "/sbin", "/lib"}

// livePaths are those that the subject wrote, and the files that it names.
func (o *observation) livePaths() []string {
	live := slices.Clone(o.Plan.Live)
	for _, path := range o.writtenPaths() {
		if generalise(path) == path {
			live = append(live, path)
		}
	}
	for _, name := range o.Reading.Strings {
		path := files.Absolute(o.Plan.Dir, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 || path == o.Plan.Subject ||
			slices.ContainsFunc(systemFolders,
				func(dir string) bool { return sandbox.Within(sandbox.Resolve(path), dir) }) {
			continue
		}
		if file, err := os.Open(path); err == nil {
			file.Close()
			live = append(live, path)
		}
	}
	slices.Sort(live)
	return slices.Compact(live)
}
