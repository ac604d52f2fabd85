package adopt

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// This file works out which modules an adoption changes.

// moduleSet is the modules that are to be installed with a script.
type moduleSet struct {
	from    string // the folder of the script that passed
	due     dueFiles
	digests map[string]string
	sources []string // where each of the changes was read
	changes []fileChange
}

type fileChange struct {
	path      string
	old, next *heldFile
}

func (c fileChange) describe() *Replacement {
	return (&destination{path: c.path, old: c.old}).describe(c.next)
}

// withoutVoid lists the changes to the modules and then that to the script, less any that leaves the content as it is.
func withoutVoid(modules []fileChange, script fileChange) []fileChange {
	return slices.DeleteFunc(append(slices.Clone(modules), script), func(c fileChange) bool {
		return c.old.content().digest() == c.next.content().digest()
	})
}

func (m *moduleSet) fileChanges() []fileChange {
	if m == nil {
		return nil
	}
	return m.changes
}

// add notes that a module is to stand at path, and reads it unless it does already.
func (m *moduleSet) add(module verdict.Import, beside, path string) error {
	path, err := files.FollowLinks(path)
	if err != nil {
		return err
	}
	if digest, seen := m.digests[path]; seen && digest != module.SHA256 {
		return objectionf("links lead two different modules to %s; remove the link, and try again", path)
	} else if seen {
		return nil
	}
	m.digests[path] = module.SHA256
	old, err := m.due.hold(path)
	if errors.Is(err, unix.ENOTDIR) {
		for !isFolder(filepath.Dir(path)) {
			path = filepath.Dir(path)
		}
		return fmt.Errorf("%s is a file, and a module needs a folder there; move it away, and try again", path)
	} else if err != nil && !isMissing(err) {
		return fmt.Errorf("cannot keep a copy of the module %s: %w; move it away, or use an account that can read it",
			path, files.Cause(err))
	} else if old.content().digest() == module.SHA256 {
		return nil
	}
	source := filepath.Join(m.from, beside)
	next, err := holdFile(source, 0)
	switch {
	case isMissing(err):
		return objectionf("the module %s is missing; adopt the script from where it was gated, with its modules", source)
	case err != nil:
		return cannotReadModule(source, err)
	case next.SHA256 != module.SHA256:
		return objectionf("the module %s is not what passed: its sha256 is %.16s, not %.16s;\ngate the script again",
			source, next.SHA256, module.SHA256)
	}
	m.changes, m.sources = append(m.changes, fileChange{path, old, next}), append(m.sources, source)
	return nil
}

// enterSet adds the files of a set to an entry, and both versions of each to the records.
func (d *destination) enterSet(entry *adoptionEntry, changes []fileChange, records map[string][]byte) {
	missing := map[string]bool{}
	for i, c := range changes {
		f := fileEntry{i + 1, d.storedPath(c.path), c.old.content(), c.next.Content, c.describe().Mode}
		entry.Files = append(entry.Files, f)
		for adopted, file := range map[bool]*heldFile{false: c.old, true: c.next} {
			if _, name := entry.version(f, adopted); file != nil {
				records[name] = file.data
			}
		}
		for dir := filepath.Dir(c.path); !isFolder(dir); dir = filepath.Dir(dir) {
			missing[d.storedPath(dir)] = true
		}
	}
	entry.Folders = slices.Sorted(maps.Keys(missing))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// nearestFolder returns a folder if it exists, and otherwise the nearest above it that does.
func nearestFolder(dir string) string {
	for !isFolder(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// addModules puts the changes to modules, and their warnings, in the description of a change.
func (r *Replacement) addModules(changes []fileChange) {
	for _, c := range changes {
		module := c.describe()
		r.Modules = append(r.Modules, module)
		for _, warning := range module.Warnings {
			r.Warnings = append(r.Warnings, c.path+": "+warning)
		}
	}
}

// checkInstalls stops at a module that would replace someone's file, or have the wrong readers.
func checkInstalls(c *candidate, f *findings, n neighbours) {
	if c.install == nil {
		return
	}
	for i, change := range c.install.changes {
		source, installed := c.install.sources[i], n.installed[change.path]
		if change.old == nil {
			checkReaders(f, change, source, c.mode)
			continue
		}
		checkSignature(f, change.path)
		compare := fmt.Sprintf("compare the two with `diff %s %s`", quote.Shell(change.path), quote.Shell(source))
		if len(installed) == 0 {
			f.stop(NotInstalled, "%s would be replaced, and the gate did not install it; %s, and if it holds this "+
				"host's settings, gate the script with a copy of it", change.path, compare)
		} else if !slices.Contains(installed, change.old.SHA256) {
			f.stop(Edited, "the module %s was edited since its adoption, and the edit would be lost; %s, and gate one "+
				"that has what you need of it", change.path, compare)
		}
	}
}

func checkReaders(f *findings, change fileChange, source string, scriptMode uint32) {
	const groupAndOthers = 0o044
	mode := change.describe().Mode
	if scriptMode&groupAndOthers&^mode != 0 {
		f.stop(ModuleMode, "the module %s would have mode %04o, so not every account that can run the script could "+
			"read it; if it holds no secret, use `chmod a+r` on the one that passed", change.path, mode)
		return
	}
	// The folders that are made are open to all, so one that kept the module private would no longer do so.
	from, to := filepath.Dir(source), filepath.Dir(change.path)
	for ; !isFolder(to) && mode&0o004 != 0; from, to = filepath.Dir(from), filepath.Dir(to) {
		if info, err := os.Stat(from); err == nil && info.Mode()&0o001 == 0 {
			f.stop(ModuleMode, "%s is closed to other accounts, and %s would be open to all; make that folder yourself, "+
				"with the mode that it should have", from, to)
		}
	}
}
