package python

import (
	"archive/zip"
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/internal/content"
)

const cacheFolder = "__pycache__"

// archiveSuffixes are those of the zip files that are commonly put on sys.path.
var archiveSuffixes = []string{".zip", ".egg", ".whl", ".pyz"}

// Watch selects source, bytecode, extension modules and archives, unless they are installed. Cached bytecode is hidden,
// because Python may load it although the source has changed, and it is the source that is adopted.
func (Language) Watch(r *Reading) spec.Watch {
	dir := filepath.Dir(sandbox.Resolve(r.Path))
	common := append([]string{".py", ".pyc", ".pyo"}, archiveSuffixes...)
	watch := spec.Watch{
		Dir: r.Reach(dir), Suffixes: append(slices.Clip(common), ".so"),
		// Elsewhere a plain .so is far more likely to be a plugin of the C library.
		Elsewhere: append(slices.Clip(common), ".abi3.so", "-linux-gnu.so", "-linux-musl.so"),
		// A child process may be another Python, with a library of its own.
		Installed: []string{"site-packages", "dist-packages", "python[23].[0-9]*", "pypy[23]*"},
		Compiled:  []string{".pyc", ".pyo"}, Messages: warningPattern,
	}
	installed := slices.Clone(r.Python.Library)
	if prefix := filepath.Dir(filepath.Dir(r.Python.Path)); sandbox.Within(prefix, dir) {
		installed = append(installed, prefix)
	}
	for _, folder := range installed {
		if filepath.IsAbs(folder) && !sandbox.Within(dir, folder) {
			watch.Except = append(watch.Except, folder, sandbox.Resolve(folder))
		}
	}
	watch.Except = slices.Compact(watch.Except)
	return watch
}

// Modules leaves out the script itself, C libraries, caches, and archives of data.
func (l Language) Modules(r *Reading, effects spec.Effects) []spec.Load {
	script := sandbox.Resolve(r.Path)
	var watch spec.Watch
	if r.Climb > 0 {
		watch = l.Watch(r)
	}
	return slices.DeleteFunc(slices.Clone(effects.Loaded), func(load spec.Load) bool {
		dir, name := filepath.Split(load.Path)
		return isSharedLibrary(name) || filepath.Base(dir) == cacheFolder || isDataArchive(load.Path) ||
			sandbox.Within(sandbox.Resolve(load.Path), script) ||
			r.Climb > 0 && !sandbox.Within(load.Path, filepath.Dir(script)) && isForeign(watch, load.Path)
	})
}

// isForeign reports whether a file is watched only because the script reaches above its folder, and is no module.
func isForeign(watch spec.Watch, path string) bool {
	rest, beneath := sandbox.Relative(path, watch.Dir)
	isInstalled := func(folder string) bool {
		return slices.ContainsFunc(watch.Installed, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, folder)
			return matches
		})
	}
	return beneath && (slices.ContainsFunc(strings.Split(filepath.Dir(rest), "/"), isInstalled) ||
		!slices.ContainsFunc(watch.Elsewhere, func(suffix string) bool { return strings.HasSuffix(path, suffix) }))
}

// isSharedLibrary tells a C library such as libz.so from an extension module.
func isSharedLibrary(name string) bool {
	return strings.HasSuffix(name, ".so") && strings.HasPrefix(name, "lib") && strings.Count(name, ".") == 1
}

// isDataArchive reports whether a .zip file is not known to hold code.
func isDataArchive(path string) bool {
	if filepath.Ext(path) != ".zip" {
		return false
	}
	file, info, err := content.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	archive, err := zip.NewReader(file, info.Size())
	return err != nil || !slices.ContainsFunc(archive.File, func(member *zip.File) bool {
		return strings.HasSuffix(member.Name, ".py") || strings.HasSuffix(member.Name, ".pyc")
	})
}

// IsOwnLookup recognises the search for modules, for the source lines of a traceback, and for the signs of a virtual
// environment or of the folder in which the interpreter was built.
func (Language) IsOwnLookup(path string) bool {
	name := filepath.Base(path)
	return slices.Contains([]string{".py", ".pyc", ".pyo", ".pth", ".mo"}, filepath.Ext(name)) ||
		strings.HasPrefix(name, "<") || strings.HasPrefix(name, "__init__.") ||
		slices.ContainsFunc([]string{"/lib/python", "/lib64/python", "/pyvenv.cfg", "/pybuilddir.txt", "/Modules/Setup"},
			func(part string) bool { return strings.Contains(path, part) })
}

// FindsByPath is true only of a helper whose whole path is a string in the source. A module beside a script is found
// from the script's own place, whatever the source says.
func (Language) FindsByPath(module string, source []byte) bool {
	return filepath.Ext(module) != ".py" &&
		(bytes.Contains(source, []byte(`"`+module+`"`)) || bytes.Contains(source, []byte("'"+module+"'")))
}
