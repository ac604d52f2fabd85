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
func checkUnloaded(c *candidate, f *findings) {
	from := filepath.Dir(c.subject)
	if from == c.folder() {
		return
	}
	locator, code := subject.LocatorOf(c.language), maps.Clone(c.placed.Modules)
	code[c.placed.Script] = c.placed.Source
	// What such a file loads is needed as much as it is.
	for pending := slices.Sorted(maps.Keys(code)); len(pending) > 0; {
		var tests []func(string) bool
		for _, path := range pending {
			// A name is looked for from the script's folder, or from that of the module that names it.
			tests = append(tests, locator.Loads(c.placed.Script, code[path]), locator.Loads(path, code[path]))
		}
		pending = nil
		for _, name := range namesBeneath([]string{from, c.folder()}, ".", code) {
			there, original := filepath.Join(c.folder(), name), filepath.Join(from, name)
			_, seen := code[there]
			if seen || original == c.subject || slices.Contains(f.judged, there) || hasModuleAt(c, name) ||
				!slices.ContainsFunc(tests, func(loads func(string) bool) bool { return loads(there) }) {
				continue
			}
			compareUnloaded(c, f, name, there, original)
			code[there], pending = textOf(original), append(pending, there)
		}
	}
}

func compareUnloaded(c *candidate, f *findings, name, there, original string) {
	const unrun = "the script can load %s, with which it has not run; "
	switch digest, err := c.digestAt(there); {
	case isMissing(err):
		f.stop(MissingModule, "the script can load %s, which no leg did, and %s is missing; add a leg that loads it, "+
			"or copy it there", name, there)
	case digest == digestOf(original):
		checkAccess(c, f, there, false)
	case digestOf(original) != "":
		f.stop(MissingModule, unrun+"compare it with `diff %s %s`, put the right one in both places, and add a leg "+
			"that loads it", there, quote.Shell(there), quote.Shell(original))
	case isInUse(c, there):
		// It is the host's own, such as optional settings, and the script that is replaced loads it too.
		f.warn(unrun+"gate it beside a copy of that file", there)
	default:
		f.stop(MissingModule, unrun+"gate it beside a copy of that file", there)
	}
}

// hasModuleAt reports whether the path of one of the modules ends in a name.
func hasModuleAt(c *candidate, name string) bool {
	for path := range c.placed.Modules {
		if strings.HasSuffix(path, "/"+name) {
			return true
		}
	}
	return false
}

// maxDepth bounds the search for modules, since a link can lead to a folder above itself.
const maxDepth = 8

// namesBeneath lists the files in a folder, which is a path from each of the roots. It goes on into each folder that
// the code names.
func namesBeneath(roots []string, dir string, code map[string][]byte) (names []string) {
	found := map[string]bool{}
	for _, root := range roots {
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
			names = append(names, namesBeneath(roots, name, code)...)
		}
	}
	return names
}
