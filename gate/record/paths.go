package record

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
)

// This file works out which paths the plan should name, and how.

// named returns a path as a plan would write it.
func (d *draft) named(path string) string {
	if inside, ok := sandbox.Relative(path, d.Plan.Dir); ok && inside != "" && d.Plan.Dir != "/" {
		return inside
	}
	if inside, ok := sandbox.Relative(path, files.Home()); ok && inside != "" && files.Home() != "/" {
		return "~/" + inside
	}
	return path
}

// isLeftover reports whether a path is, or is in, something temporary that the run left. A plan must not allow that.
func (d *draft) isLeftover(path string) bool {
	return slices.ContainsFunc(d.leftovers, func(left string) bool { return sandbox.Within(path, left) })
}

// writtenPaths lists the paths for `writes`. A new folder is listed in place of the files in it.
func (d *draft) writtenPaths() []string {
	var paths []string
	for _, write := range d.Result.Effects.Writes {
		if !d.isLeftover(write.Path) {
			paths = append(paths, write.Path)
		}
	}
	for _, denial := range d.Result.Effects.Denied {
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

func (d *draft) asGlob(path string) string {
	escape := strings.NewReplacer(changing, "*", `\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "}", `\}`)
	return escape.Replace(d.named(generalise(path)))
}

// systemFolders hold nothing that a collector owns, and change, or cost much to census.
var systemFolders = []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/var/log", "/usr/bin", "/usr/sbin",
	"/usr/lib", "/bin", "/sbin", "/lib"}

// livePaths are those that the subject wrote, and the files that it names.
func (d *draft) livePaths() []string {
	live := slices.Clone(d.Plan.Live)
	for _, path := range d.writtenPaths() {
		if generalise(path) == path {
			live = append(live, path)
		}
	}
	for _, name := range d.Reading.Strings {
		path := files.Absolute(d.Plan.Dir, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 || path == d.Plan.Subject ||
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
