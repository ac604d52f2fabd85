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

// placedModule is one of a verdict's modules, where the installed script would find it.
type placedModule struct {
	verdict.Import
	modulePlace
	installing bool   // the adoption puts it there
	found      string // otherwise, the digest of what is there, or "" if nothing is
}

// placeModules locates the verdict's modules. One that belongs with the script is added to c.install, if there is one,
// and need not be there yet. An error is beyond forcing.
func (c *candidate) placeModules() error {
	v, script := c.verdict, c.placed.Script
	for i, module := range v.Subject.Imports {
		if i > 0 && v.Subject.Imports[i-1].Path == module.Path {
			return objectionf("the legs loaded different versions of the module %s, so none of them passed as a "+
				"whole; let every leg load the one that production will, and gate the script again", module.Path)
		}
		place, err := locateModule(v, module, script, c.placed.Source)
		if err != nil {
			return err
		}
		m := placedModule{Import: module, modulePlace: place}
		m.installing = c.install != nil && m.goesWith(script)
		if m.installing {
			m.path = filepath.Join(c.folder(), m.beside)
		}
		if sandbox.Resolve(m.path) == script && m.SHA256 != v.Subject.SHA256 {
			return objectionf("the script would take the place of its own module %s; give it another name", m.path)
		}
		source := m.path
		if m.installing {
			source = filepath.Join(c.install.from, m.beside)
			if err := c.install.add(module, m.beside, m.path); err != nil {
				return err
			}
		} else if m.found, err = c.digestAt(m.path); err != nil && !isMissing(err) {
			return cannotReadModule(m.path, err)
		}
		c.modules, c.placed.Modules[m.path] = append(c.modules, m), textOf(source)
	}
	return nil
}

func cannotReadModule(path string, err error) error {
	return fmt.Errorf("cannot read the module %s: %w; it must be a file that this account can read", path,
		files.Cause(err))
}

// checkModules makes sure that the script would find the verdict's modules unchanged.
func checkModules(c *candidate, f *findings) {
	for _, m := range c.modules {
		if !m.installing {
			checkModule(c, f, m)
		}
		if m.goesWith(c.placed.Script) && !m.doubtful {
			checkAccess(c, f, m.path, false)
		}
	}
	stopAtShadows(c, f, subject.ImporterOf(c.language).Shadows(c.placed))
}

func checkModule(c *candidate, f *findings, m placedModule) {
	advice := "put there the one that passed"
	if m.goesWith(c.placed.Script) {
		advice += ", as `gate adopt --with-modules` does"
	}
	switch {
	case m.found == "":
		f.stop(MissingModule, "the module %s is missing; %s", m.path, advice)
	case m.found != m.SHA256:
		f.stop(MissingModule, "the module %s is not what passed: its sha256 is %.16s, not %.16s; if it holds this "+
			"host's settings, gate the script with a copy of it, and otherwise %s", m.path, m.found, m.SHA256, advice)
	case !m.doubtful:
	case slices.ContainsFunc(c.plan.folders(), func(dir string) bool { return sandbox.Within(m.path, dir) }):
		f.warn("the module %s is in a folder that a variable of the plan names; see that production sets it too", m.path)
	default:
		f.stop(DoubtfulModule, "the module %s is where it was, but nothing shows that the script finds it from %s; "+
			"put a copy at %s from there, or name its folder in the script", m.path, c.folder(), m.Beside)
	}
}

func stopAtShadows(c *candidate, f *findings, shadows []lang.Shadow) {
	for _, shadow := range shadows {
		if shadow.Script != "" {
			f.stop(ShadowedModule, "%s would load %s in place of the installed module %s; give that file another name",
				shadow.Script, shadow.File, shadow.Module)
			continue
		}
		advice := "move it away, or gate the script beside a copy of it"
		if shadow.File == c.placed.Script {
			advice = "give the script another name"
		}
		f.stop(ShadowedModule, "%s would be loaded in place of the module %s; %s", shadow.File, shadow.Module, advice)
		f.judged = append(f.judged, shadow.File)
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
	if filepath.IsAbs(original) && subject.LocatorOf(subject.Named(v.Language())).FindsByPath(original, source) {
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
