package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// requireModules checks that the script would find the verdict's modules unchanged. The script's path must have no
// link in it, since an interpreter looks beside the file that a link leads to. If install is not nil, a module that
// belongs with the script is added to it, and need not be there yet.
func requireModules(v *verdict.Verdict, script string, source []byte, install *moduleSet) (warnings []string, err error) {
	var problems []string
	for i, module := range v.Subject.Imports {
		if i > 0 && v.Subject.Imports[i-1].Path == module.Path {
			return nil, objectionf("the legs loaded different versions of the module %s, so none of them passed as a "+
				"whole; let every leg load the one that production will, and gate the script again", module.Path)
		}
		place, err := locateModule(v, module, script, source)
		if err != nil {
			return nil, err
		}
		path, installing := place.path, install != nil && place.goesWith(script)
		if installing {
			path = filepath.Join(filepath.Dir(script), place.beside)
		}
		if sandbox.Resolve(path) == script && module.SHA256 != v.Subject.SHA256 {
			return nil, objectionf("the script would take the place of its own module %s; give it another name", path)
		}
		switch _, digest, err := subject.Digest(path); {
		case installing:
			if err := install.add(module, place.beside, path); err != nil {
				return nil, err
			}
		case isMissing(err):
			problems = append(problems, fmt.Sprintf("the module %s is missing", path))
		case err != nil:
			return nil, fmt.Errorf("cannot read the module %s: %w; it must be a file that this account can read", path,
				files.Cause(err))
		case digest != module.SHA256:
			problems = append(problems,
				fmt.Sprintf("the module %s is not what passed: its sha256 is %.16s, not %.16s", path, digest,
					module.SHA256))
		case place.doubtful:
			warnings = append(warnings, fmt.Sprintf("the module %s is where it was, but nothing shows that the script "+
				"finds it from %s; put a copy at %s from there, or name its folder in the script",
				path, filepath.Dir(script), module.Beside))
		}
		if shadow := subject.Named(v.Language()).Shadow(path); shadow != "" {
			warnings = append(warnings, fmt.Sprintf("%s would be loaded in place of the module, even if it is out of "+
				"date; remove it", shadow))
		}
	}
	if len(problems) == 0 {
		return warnings, nil
	}
	return nil, objectionf("%s;\nput there the modules that passed, as `gate adopt --with-modules` does for those that go "+
		"with the script, or gate the script beside those that are there", strings.Join(problems, ";\n"))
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
