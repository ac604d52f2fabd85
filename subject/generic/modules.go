package generic

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

// launchers start a program that the script names, so a program that they cannot find is one that the script needs.
var launchers = []string{
	"sh", "bash", "dash", "ash", "env", "timeout", "nice", "ionice", "chrt", "taskset", "nohup", "setsid", "stdbuf",
	"flock", "time", "xargs", "sudo",
}

// systemFolders hold what packages install, and the host's configuration. A script names those by their paths.
var systemFolders = []string{"/etc", "/usr", "/lib", "/lib64", "/bin", "/sbin"}

// Watch selects no module. It follows the programs that the script starts, and its own helpers beside it.
func (Language) Watch(r *lang.Reading) spec.Watch {
	watch := spec.Watch{Dir: filepath.Dir(sandbox.Resolve(r.Path))}
	watch.Launchers = append(slices.Clip(launchers), filepath.Base(r.Interpreter.Path))
	if !slices.Contains([]string{"/", "/usr/bin", "/usr/sbin", "/bin", "/sbin"}, watch.Dir) {
		watch.Launchers = append(watch.Launchers, watch.Dir)
	}
	watch.Dir = r.Reach(watch.Dir)
	return watch
}

// Modules leaves out the script itself, and the files that it also writes, which are its state.
func (Language) Modules(r *lang.Reading, effects spec.Effects) []spec.Load {
	script := sandbox.Resolve(r.Path)
	return slices.DeleteFunc(slices.Clone(effects.Loaded), func(load spec.Load) bool {
		path := sandbox.Resolve(load.Path)
		return path == script || slices.ContainsFunc(effects.Writes, func(w spec.Write) bool { return w.Path == path })
	})
}

// ownPlace matches the ways in which a shell or Perl script asks where it is.
var ownPlace = content.Pattern(`(?m)^[^#\n]*(dirname|readlink|realpath|\$\{0%|BASH_SOURCE|FindBin|__FILE__)`)

// FindsByPath is true if the source spells the path out, or if it is the system's and the script never asks where it is
// itself.
func (Language) FindsByPath(module string, source []byte) bool {
	spelled := regexp.MustCompile(`(^|[\s"'=(])` + regexp.QuoteMeta(strings.ToValidUTF8(module, "")) + `($|[\s"';)&|])`)
	return spelled.Match(source) || !ownPlace().Match(source) &&
		slices.ContainsFunc(systemFolders, func(dir string) bool { return sandbox.Within(module, dir) })
}
