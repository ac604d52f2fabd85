package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// checkModules makes sure that the script would find the verdict's modules unchanged. If install is not nil, a module
// that belongs with the script is added to it, and need not be there yet. An error is beyond forcing.
func (r *review) checkModules(install *moduleSet) error {
	v, script := r.verdict, r.placed.Script
	for i, module := range v.Subject.Imports {
		if i > 0 && v.Subject.Imports[i-1].Path == module.Path {
			return objectionf("the legs loaded different versions of the module %s, so none of them passed as a "+
				"whole; let every leg load the one that production will, and gate the script again", module.Path)
		}
		place, err := locateModule(v, module, script, r.placed.Source)
		if err != nil {
			return err
		}
		installing := install != nil && place.goesWith(script)
		if installing {
			place.path = filepath.Join(r.folder(), place.beside)
		}
		if sandbox.Resolve(place.path) == script && module.SHA256 != v.Subject.SHA256 {
			return objectionf("the script would take the place of its own module %s; give it another name", place.path)
		}
		if installing {
			r.placed.Modules[place.path] = textOf(filepath.Join(install.from, place.beside))
			err = install.add(module, place.beside, place.path)
		} else {
			r.placed.Modules[place.path] = textOf(place.path)
			err = r.checkModule(module, place)
		}
		if err != nil {
			return err
		}
		if place.goesWith(script) && !place.doubtful {
			r.checkAccess(place.path, false)
		}
	}
	r.stopAtShadows(r.language.Shadows(r.placed))
	return nil
}

func (r *review) checkModule(module verdict.Import, place modulePlace) error {
	advice := "put there the one that passed"
	if place.goesWith(r.placed.Script) {
		advice += ", as `gate adopt --with-modules` does"
	}
	switch digest, err := r.digestAt(place.path); {
	case isMissing(err):
		r.stop(MissingModule, "the module %s is missing; %s", place.path, advice)
	case err != nil:
		return fmt.Errorf("cannot read the module %s: %w; it must be a file that this account can read", place.path,
			files.Cause(err))
	case digest != module.SHA256:
		r.stop(MissingModule, "the module %s is not what passed: its sha256 is %.16s, not %.16s; if it holds this "+
			"host's settings, gate the script with a copy of it, and otherwise %s", place.path, digest, module.SHA256, advice)
	case !place.doubtful:
	case slices.ContainsFunc(r.planFolders(), func(dir string) bool { return sandbox.Within(place.path, dir) }):
		r.warn("the module %s is in a folder that a variable of the plan names; see that production sets it too",
			place.path)
	default:
		r.stop(DoubtfulModule, "the module %s is where it was, but nothing shows that the script finds it from %s; "+
			"put a copy at %s from there, or name its folder in the script", place.path, r.folder(), module.Beside)
	}
	return nil
}

func (r *review) digestAt(path string) (string, error) {
	if r.dest != nil {
		real := sandbox.Resolve(path)
		if _, isDue := r.dest.due[real]; isDue {
			file, err := r.dest.due.hold(real)
			return file.content().digest(), err
		}
	}
	_, digest, err := subject.Digest(path)
	return digest, err
}

func (r *review) stopAtShadows(shadows []lang.Shadow) {
	for _, shadow := range shadows {
		if shadow.Script != "" {
			r.stop(ShadowedModule, "%s would load %s in place of the installed module %s; give that file another name",
				shadow.Script, shadow.File, shadow.Module)
			continue
		}
		advice := "move it away, or gate the script beside a copy of it"
		if shadow.File == r.placed.Script {
			advice = "give the script another name"
		}
		r.stop(ShadowedModule, "%s would be loaded in place of the module %s; %s", shadow.File, shadow.Module, advice)
		r.judged = append(r.judged, shadow.File)
	}
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// modulePlace is where an installed script finds a module.
type modulePlace struct {
	path     string
	beside   string // the path from the script's folder at which it was when it passed
	doubtful bool
}

// goesWith reports whether the module is the gate's to install. Outside the script's folder, it makes no folder.
func (p modulePlace) goesWith(script string) bool {
	path := filepath.Join(filepath.Dir(script), p.beside)
	return (p.path == path || p.doubtful) && (filepath.IsLocal(p.beside) || isFolder(filepath.Dir(path)))
}

// locateModule says where the installed script would find a module. One from outside the script's folder may have been
// found from that folder, as ../lib is, or by a fixed path. If that cannot be told, the answer is doubtful.
func locateModule(v *verdict.Verdict, module verdict.Import, script string, source []byte) (modulePlace, error) {
	beside, err := census.UnescapePath(module.Beside)
	if err != nil || beside == "" || filepath.IsAbs(beside) {
		return modulePlace{}, objectionf("the verdict puts a module at %q, which is not a path from the script's folder; "+
			"gate the script again", module.Beside)
	}
	path, original := filepath.Join(filepath.Dir(script), beside), absolutePath(v, module.Path)
	if filepath.IsAbs(original) && subject.Named(v.Language()).FindsByPath(original, source) {
		return modulePlace{original, beside, false}, nil
	}
	if filepath.IsLocal(beside) || !filepath.IsAbs(original) {
		return modulePlace{path, beside, false}, nil
	}
	if namesFolderOf(source, original) {
		return modulePlace{original, beside, false}, nil
	}
	_, hereErr := os.Stat(path)
	if _, err := os.Stat(original); err == nil && isMissing(hereErr) {
		return modulePlace{original, beside, true}, nil
	}
	return modulePlace{path, beside, false}, nil
}

// namesFolderOf reports whether a source has a string that is the path, or a folder above it other than a top one.
func namesFolderOf(source []byte, path string) bool {
	for ; filepath.Dir(path) != "/" && path != "/"; path = filepath.Dir(path) {
		for _, form := range []string{`"%s"`, `'%s'`, `"%s/"`, `'%s/'`, `PATH=%s `} {
			if bytes.Contains(source, fmt.Appendf(nil, form, path)) {
				return true
			}
		}
	}
	return false
}
