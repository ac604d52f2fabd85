package python

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
)

const cacheFolder = "__pycache__"

// Caches describes the bytecode that Python saves as it imports.
func (Language) Caches() []sandbox.Cache {
	return []sandbox.Cache{{Folder: cacheFolder, Extension: ".pyc"}}
}

// Watch selects source, bytecode and extension modules in the folder that Python puts first on sys.path.
func (Language) Watch(r *Reading) sandbox.Watch {
	return sandbox.Watch{Dir: filepath.Dir(sandbox.Resolve(r.Path)), Suffixes: []string{".py", ".pyc", ".so"}}
}

// Modules leaves out the script itself and what is installed. It names a cached module by its source.
func (Language) Modules(r *Reading, opened []string) []string {
	script := sandbox.Resolve(r.Path)
	// An interpreter or a virtual environment may be installed beneath the subject's folder.
	var installed []string
	for _, dir := range append([]string{filepath.Dir(filepath.Dir(r.Python.Path))}, r.Python.SysPath...) {
		if !sandbox.Within(filepath.Dir(script), dir) {
			installed = append(installed, dir, sandbox.Resolve(dir))
		}
	}
	var modules []string
	for _, path := range opened {
		dir, name := filepath.Split(path)
		if filepath.Base(dir) == cacheFolder {
			stem, _, _ := strings.Cut(name, ".")
			path = filepath.Join(dir, "..", stem+".py")
		}
		isInstalled := slices.ContainsFunc(installed, func(dir string) bool { return sandbox.Within(path, dir) })
		if !isSharedLibrary(name) && !isInstalled && !sandbox.Within(sandbox.Resolve(path), script) {
			modules = append(modules, path)
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}

// isSharedLibrary tells a C library such as libz.so from an extension module.
func isSharedLibrary(name string) bool {
	return strings.HasSuffix(name, ".so") && strings.HasPrefix(name, "lib") && strings.Count(name, ".") == 1
}
