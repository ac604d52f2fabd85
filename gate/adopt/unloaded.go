package adopt

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject"
)

// checkUnloaded looks, beside the script that passed and beside its destination, for files that the code has a
// statement to load, and that no leg loaded.
func (r *review) checkUnloaded() {
	from := filepath.Dir(r.subject)
	if from == r.folder() {
		return
	}
	code := maps.Clone(r.placed.Modules)
	code[r.placed.Script] = r.placed.Source
	// What such a file loads is needed as much as it is.
	for pending := slices.Sorted(maps.Keys(code)); len(pending) > 0; {
		var tests []func(string) bool
		for _, path := range pending {
			// A name is looked for from the script's folder, or from that of the module that names it.
			tests = append(tests, r.language.Loads(r.placed.Script, code[path]), r.language.Loads(path, code[path]))
		}
		pending = nil
		for _, name := range r.namesBeneath(".", code) {
			there, original := filepath.Join(r.folder(), name), filepath.Join(from, name)
			_, seen := code[there]
			if seen || original == r.subject || slices.Contains(r.judged, there) || r.hasModuleAt(name) ||
				!slices.ContainsFunc(tests, func(loads func(string) bool) bool { return loads(there) }) {
				continue
			}
			r.compareUnloaded(name, there, original)
			code[there], pending = textOf(original), append(pending, there)
		}
	}
}

func (r *review) compareUnloaded(name, there, original string) {
	const unrun = "the script can load %s, with which it has not run; "
	switch digest, err := r.digestAt(there); {
	case isMissing(err):
		r.stop(MissingModule, "the script can load %s, which no leg did, and %s is missing; add a leg that loads it, "+
			"or copy it there", name, there)
	case digest == digestOf(original):
		r.checkAccess(there, false)
	case digestOf(original) != "":
		r.stop(MissingModule, unrun+"compare it with `diff %s %s`, put the right one in both places, and add a leg "+
			"that loads it", there, quote.Shell(there), quote.Shell(original))
	case r.isInUse(there):
		// It is the host's own, such as optional settings, and the script that is replaced loads it too.
		r.warn(unrun+"gate it beside a copy of that file", there)
	default:
		r.stop(MissingModule, unrun+"gate it beside a copy of that file", there)
	}
}

// hasModuleAt reports whether the path of one of the modules ends in a name.
func (r *review) hasModuleAt(name string) bool {
	for path := range r.placed.Modules {
		if strings.HasSuffix(path, "/"+name) {
			return true
		}
	}
	return false
}

// maxDepth bounds the search for modules, since a link can lead to a folder above itself.
const maxDepth = 8

// namesBeneath lists the files in a folder, which is a path from both the script that passed and its destination. It
// goes on into each folder that the code names.
func (r *review) namesBeneath(dir string, code map[string][]byte) (names []string) {
	found := map[string]bool{}
	for _, root := range []string{filepath.Dir(r.subject), r.folder()} {
		entries, _ := os.ReadDir(filepath.Join(root, dir))
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			found[name] = found[name] || entry.IsDir() || !entry.Type().IsRegular() && isFolder(filepath.Join(root, name))
		}
	}
	sources := slices.Collect(maps.Values(code))
	for _, name := range slices.Sorted(maps.Keys(found)) {
		namesIt := func(source []byte) bool { return subject.Names(source, filepath.Base(name)) }
		if !found[name] {
			names = append(names, name)
		} else if strings.Count(name, "/") < maxDepth && slices.ContainsFunc(sources, namesIt) {
			names = append(names, r.namesBeneath(name, code)...)
		}
	}
	return names
}
