package adopt

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file finds the other scripts that load a file. A verdict says what an adopted script loads. Of any other, only
// the source can, since nothing says how to run it.

// neighbours is what the state folder knows of the other destinations.
type neighbours struct {
	// users maps a file to the adopted scripts that load it or are it, and each to the digest that it passed with.
	users map[string]map[string]string
	// installed holds the digests that adoptions which still stand have put at each path, this destination's included.
	installed map[string][]string
}

func (s *stateFolder) neighbours() neighbours {
	n := neighbours{map[string]map[string]string{}, map[string][]string{}}
	n.addInstalled(s.history)
	entries, _ := os.ReadDir(s.root)
	for _, entry := range entries {
		other := &stateFolder{dir: filepath.Join(s.root, entry.Name())}
		other.history, _ = other.read(historyFile)
		if other.dir == s.dir || other.history == nil || other.lastAdoption() == nil {
			continue
		}
		n.addInstalled(other.history)
		path, _ := census.UnescapePath(other.history.Dest)
		script, gone := holdFile(path, 0)
		v := other.lastVerdict()
		if gone != nil || v == nil {
			continue
		}
		n.addUser(path, path, v.Subject.SHA256)
		for _, module := range v.Subject.Imports {
			if place, err := locateModule(v, module, path, script.data); err == nil {
				at, _ := files.FollowLinks(place.path)
				n.addUser(at, path, module.SHA256)
			}
		}
	}
	return n
}

func (n neighbours) addInstalled(history *adoptionHistory) {
	dest, _ := census.UnescapePath(history.Dest)
	for _, entry := range history.Adoptions {
		n.installed[dest] = append(n.installed[dest], entry.New.SHA256)
		for _, f := range entry.Files {
			path := (&destination{path: dest}).fromFolder(f.Path)
			n.installed[path] = append(n.installed[path], f.New.SHA256)
		}
	}
}

func (n neighbours) addUser(path, script, digest string) {
	if n.users[path] == nil {
		n.users[path] = map[string]string{}
	}
	n.users[path][script] = digest
}

// unadoptedUsers maps each of the changed files to the scripts that load it, and are not the destination's own code.
// It reads the folders of the destination and of those files. A script may reach a file through the modules.
func (d *destination) unadoptedUsers(n neighbours, changed, modules []string,
	fallback subject.Language) map[string][]string {
	folders := []string{filepath.Dir(d.path)}
	for _, path := range changed {
		folders = append(folders, filepath.Dir(path))
	}
	candidates := filesIn(folders)
	ours := slices.Concat(changed, modules, []string{d.path})
	skipped := slices.Concat(ours, reachedFrom(d.path, slices.Concat(candidates, ours), fallback))
	users := map[string][]string{}
	for _, script := range candidates {
		// A module that an adoption left behind is no script, and an adopted script's verdict has been consulted.
		_, isAdopted := n.users[script][script]
		if slices.Contains(skipped, script) || !isAdopted && (len(n.installed[script]) > 0 || len(n.users[script]) > 0) {
			continue
		}
		for _, path := range reachedFrom(script, ours, fallback) {
			if _, known := n.users[path][script]; !known && slices.Contains(changed, path) {
				users[path] = append(users[path], script)
			}
		}
	}
	return users
}

// withNeighbours returns the placement, with the files that would be new, and the other scripts for which they could
// hide an installed module.
func withNeighbours(c *candidate) lang.Placement {
	p := c.placed
	for _, path := range append(slices.Sorted(maps.Keys(p.Modules)), p.Script) {
		if _, err := c.digestAt(path); isMissing(err) {
			p.Added = append(p.Added, path)
		}
	}
	if len(p.Added) == 0 {
		return p
	}
	for _, path := range filesIn([]string{c.folder()}) {
		_, isModule := p.Modules[path]
		if isModule || path == p.Script || path == c.subject || filepath.Dir(path) != c.folder() || textOf(path) == nil {
			continue
		}
		if language, shown := subject.Choose(path, lang.Options{}); shown && language == c.language {
			p.Neighbours = append(p.Neighbours, path)
		}
	}
	return p
}

// isBackup reports whether a file is named as a copy of another in its folder, and no longer as a script.
func isBackup(path string, names map[string]bool) bool {
	name := filepath.Base(path)
	for end := 1; end < len(name) && !subject.HasScriptName(name); end++ {
		original, suffix := name[:end], name[end:]
		if !names[original] {
			continue
		}
		// With no extension to show where a name ends, disk.io may as well be a script beside disk.
		if subject.HasScriptName(original) || strings.HasSuffix(suffix, "~") ||
			suffix[0] == '.' && digestOf(path) == digestOf(filepath.Join(filepath.Dir(path), original)) {
			return true
		}
	}
	return false
}

// filesIn lists what the entries of some folders lead to, once each. It leaves out backups.
func filesIn(folders []string) []string {
	found := map[string]bool{}
	slices.Sort(folders)
	for _, dir := range slices.Compact(folders) {
		entries, _ := os.ReadDir(dir)
		names := map[string]bool{}
		for _, entry := range entries {
			names[entry.Name()] = entry.Type().IsRegular()
		}
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); entry.Type().IsRegular() {
				if !isBackup(path, names) {
					found[path] = true
				}
			} else if !entry.IsDir() {
				found[sandbox.Resolve(path)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// reachedFrom returns those of the files that a script loads, by itself or through others of them.
func reachedFrom(script string, among []string, fallback subject.Language) (reached []string) {
	language, shown := subject.Choose(script, lang.Options{})
	if extension := filepath.Ext(script); !shown {
		// A shell's or Perl's library need not show its language.
		if fallback == subject.Default() || extension != "" && extension != ".pm" {
			return nil
		}
		language = fallback
	}
	for pending := []string{script}; len(pending) > 0; pending = pending[1:] {
		source := textOf(pending[0])
		// A name is looked for from the script's folder, or from that of the module that names it.
		for _, from := range slices.Compact([]string{script, pending[0]}) {
			loads := subject.LocatorOf(language).Loads(from, source)
			for _, path := range among {
				if path != script && !slices.Contains(reached, path) && loads(path) {
					reached, pending = append(reached, path), append(pending, path)
				}
			}
		}
	}
	return reached
}

// textOf returns a file's content, or nil if it cannot be read or is not text.
func textOf(path string) []byte {
	// Opening a device can act on it.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if head, err := files.Head(path, 512); err != nil || bytes.IndexByte(head, 0) >= 0 {
		return nil
	}
	return subject.Source(path)
}

// checkNeighbours holds the files that would change against what the other scripts have and load.
func checkNeighbours(c *candidate, f *findings) {
	if len(c.changes) > 0 {
		others := c.dest.state.neighbours()
		checkInstalls(c, f, others)
		checkSharing(c, f, others)
	}
}

// checkSharing stops at a change to a file that another script loads.
func checkSharing(c *candidate, f *findings, n neighbours) {
	var changed, modules []string
	for _, change := range c.changes {
		changed = append(changed, change.path)
	}
	for path := range c.placed.Modules {
		modules = append(modules, sandbox.Resolve(path))
	}
	unadopted := c.dest.unadoptedUsers(n, changed, append(modules, c.subject), c.language)
	for _, change := range c.changes {
		for _, script := range slices.Sorted(maps.Keys(n.users[change.path])) {
			switch {
			case n.users[change.path][script] == change.next.SHA256:
			case script == change.path:
				f.stop(SharedModule, "the module would replace %s, which was adopted as a script of its own; "+
					"give one of them another name", script)
			default:
				f.stop(SharedModule, "%s also loads %s, and passed with another version of it; gate that script with "+
					"this version too, or give this one a name of its own", script, change.path)
			}
		}
		for _, script := range unadopted[change.path] {
			f.stop(SharedModule, "%s also loads %s, and has not passed with the new version; gate that script with "+
				"it too, or give the new one a name of its own", script, change.path)
		}
	}
}
