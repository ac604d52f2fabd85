package adopt

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/verdict"
)

// This file works out which modules an adoption or a rollback changes.

// moduleSet is the modules that are to be installed with a script.
type moduleSet struct {
	from    string // the folder of the script that passed
	digests map[string]string
	changes []fileChange
}

type fileChange struct {
	path      string
	old, next *heldFile
}

func (c fileChange) describe() *Replacement {
	return (&destination{path: c.path, old: c.old}).describe(c.next)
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
	old, err := holdFile(path, unix.O_NOFOLLOW)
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
		return fmt.Errorf("cannot read the module %s: %w; it must be a file that this account can read", source,
			files.Cause(err))
	case next.SHA256 != module.SHA256:
		return objectionf("the module %s is not what passed: its sha256 is %.16s, not %.16s;\ngate the script again",
			source, next.SHA256, module.SHA256)
	}
	m.changes = append(m.changes, fileChange{path, old, next})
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

// withdrawModules returns the changes that undo an adoption's modules. A module that the adoption made, and that another
// adopted script has come to load, is dropped from the entry and stays.
func (d *destination) withdrawModules(entry *adoptionEntry, loaded moduleUsers) (changes []fileChange, err error) {
	entry.Files = slices.DeleteFunc(slices.Clone(entry.Files), func(f fileEntry) bool {
		path := d.fromFolder(f.Path)
		return path != d.path && f.Old == nil && len(loaded[path]) > 0
	})
	for _, f := range entry.Files {
		c := fileChange{path: d.fromFolder(f.Path)}
		if c.old, err = holdFile(c.path, unix.O_NOFOLLOW); err != nil && !isMissing(err) {
			return nil, fmt.Errorf("cannot read the module %s: %w; it must be a file that this account can read", c.path,
				files.Cause(err))
		}
		if now := c.old.content().digest(); c.path == d.path || now == f.Old.digest() {
			continue
		} else if _, name := entry.version(f, true); now != f.New.SHA256 {
			return nil, objectionf("the module %s was changed since its adoption at %s;\nroll back the script that "+
				"changed it first, or to go back all the same, copy %s over it and try again", c.path, entry.At,
				d.state.path(name))
		}
		for _, script := range slices.Sorted(maps.Keys(loaded[c.path])) {
			if loaded[c.path][script] == f.New.SHA256 {
				return nil, objectionf("%s was adopted with this version of the module %s, and has not passed with the "+
					"one before;\nroll that script back first", script, c.path)
			}
		}
		old, name := entry.version(f, false)
		if c.next, err = d.state.keptCopy(name, old); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// moduleUsers maps a file's path to the scripts that load it or are it, and each script to the digest that it passed with.
type moduleUsers map[string]map[string]string

// otherUsers finds the modules of the other scripts that were adopted with this state folder.
func (s *stateFolder) otherUsers() moduleUsers {
	users := moduleUsers{}
	entries, _ := os.ReadDir(s.root)
	for _, entry := range entries {
		other := &stateFolder{dir: filepath.Join(s.root, entry.Name())}
		history, _ := other.read(historyFile)
		if other.dir == s.dir || history == nil || len(history.Adoptions) == 0 {
			continue
		}
		path, _ := census.UnescapePath(history.Dest)
		script, gone := holdFile(path, 0)
		v, unread := verdict.Load(other.path(history.Adoptions[len(history.Adoptions)-1].file(verdictSuffix)))
		if gone != nil || unread != nil {
			continue
		}
		users.add(path, path, v.Subject.SHA256)
		for _, module := range v.Subject.Imports {
			if place, err := locateModule(v, module, path, script.data); err == nil {
				at, _ := files.FollowLinks(place.path)
				users.add(at, path, module.SHA256)
			}
		}
	}
	return users
}

func (u moduleUsers) add(path, script, digest string) {
	if u[path] == nil {
		u[path] = map[string]string{}
	}
	u[path][script] = digest
}

// addModules puts the changes to modules, and their warnings, in the description of a change.
func (r *Replacement) addModules(changes []fileChange, loaded moduleUsers) {
	for _, c := range changes {
		module := c.describe()
		r.Modules = append(r.Modules, module)
		for _, warning := range module.Warnings {
			r.Warnings = append(r.Warnings, c.path+": "+warning)
		}
		if c.old == nil && r.Mode&0o044&^module.Mode != 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the module %s would have mode %04o, so not every account that "+
				"can run the script could read it; use `chmod a+r` on the one that passed", c.path, module.Mode))
		}
		for _, script := range slices.Sorted(maps.Keys(loaded[c.path])) {
			switch {
			case loaded[c.path][script] == module.New.digest():
			case script == c.path:
				r.Warnings = append(r.Warnings,
					"the module would replace "+script+", which was adopted as a script of its "+
						"own; give one of them another name")
			default:
				r.Warnings = append(r.Warnings, fmt.Sprintf("%s also loads %s, and passed with another version of it; "+
					"gate that script with this version, and adopt both", script, c.path))
			}
		}
	}
}
