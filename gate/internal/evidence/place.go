package evidence

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file says where a script seems to be while it runs.

// Place is where a script runs, if that is not where its file is. A nil Place is the script's own.
type Place struct {
	Dest    string
	Modules []string // the files that go with the script, from its folder
	dir     string   // the script's own folder
	own     map[string]string
}

// NewPlace returns nil if there is no dest, or if the script is there. The modules are those that are known to go with
// it. To them it adds the files in the script's folder that the code names, since only a run shows which of them it
// loads.
func NewPlace(script, dest string, source []byte, modules []string, search bool) *Place {
	if dest == "" || sandbox.Resolve(script) == sandbox.Resolve(dest) {
		return nil
	}
	script = sandbox.Resolve(script)
	p := &Place{Dest: dest, dir: filepath.Dir(script), own: map[string]string{sandbox.Resolve(dest): script}}
	if search && p.dir != p.Folder() {
		modules = slices.Concat(modules, namedFiles(p.dir, source))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(modules))) {
		own, placed := filepath.Join(p.dir, name), sandbox.Resolve(filepath.Join(p.Folder(), name))
		info, err := os.Stat(own)
		if err == nil && info.Mode().IsRegular() && own != script && p.own[placed] == "" &&
			placed != sandbox.Resolve(own) {
			p.Modules, p.own[placed] = append(p.Modules, name), own
		}
	}
	return p
}

// Folder returns the folder in which the script seems to be.
func (p *Place) Folder() string { return filepath.Dir(sandbox.Resolve(p.Dest)) }

// Files returns the files that are put in place, by the paths that they get.
func (p *Place) Files() map[string]string { return p.own }

// Own returns the file that a run found at a path. That is the path itself, unless one was put there.
func (p *Place) Own(path string) string {
	if p == nil || !filepath.IsAbs(path) || sandbox.Within(path, "/proc") {
		return path
	}
	return cmp.Or(p.own[sandbox.Resolve(path)], path)
}

// FolderFor returns the folder from which the script reached a path: its own for one of its files, else that of Dest.
func (p *Place) FolderFor(script, path string) string {
	dir := filepath.Dir(sandbox.Resolve(script))
	if p == nil {
		return dir
	}
	if name, inside := sandbox.Relative(path, dir); inside && slices.Contains(p.Modules, name) {
		return dir
	}
	return p.Folder()
}

// namedFiles lists the files beneath a folder that a script, or one of those files, names. In a small folder that is
// named, all code counts, since a script may load whatever it finds there.
func namedFiles(top string, source []byte) (found []string) {
	const maxFiles, maxDepth, smallFolder = 1000, 6, 50
	words := map[string]bool{"__init__": true}
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) &&
				r != '_'
		})
	}
	learn := func(code []byte) {
		for _, word := range split(string(code)) {
			words[word] = true
		}
	}
	isNamed := func(name string) bool {
		return len(split(name)) > 0 && !slices.ContainsFunc(split(name), func(word string) bool { return !words[word] })
	}
	taken := map[string]bool{}
	var walk func(dir string, depth int)
	walk = func(dir string, depth int) {
		entries, _ := os.ReadDir(filepath.Join(top, dir))
		for _, entry := range entries {
			name, extension := filepath.Join(dir, entry.Name()), filepath.Ext(entry.Name())
			isCode := subject.HasScriptName(name) || extension == ".pm" || extension == ".so"
			stem, _, _ := strings.Cut(entry.Name(), ".")
			if taken[name] || len(found) == maxFiles || name == "samples" || stem == "" ||
				!isNamed(entry.Name()) && !(isCode && (isNamed(stem) || depth > 0 && len(entries) <= smallFolder)) {
				continue
			}
			switch info, err := os.Stat(filepath.Join(top, name)); {
			case err != nil:
			case info.IsDir() && depth < maxDepth:
				walk(name, depth+1)
			case info.Mode().IsRegular() && info.Size() <= spec.MaxRecordedReply &&
				unix.Access(filepath.Join(top, name), unix.R_OK) == nil:
				taken[name], found = true, append(found, name)
				if code := subject.Source(filepath.Join(top, name)); extension != ".so" &&
					(isCode || subject.HasShebang(code) || extension == "") {
					learn(code)
				}
			}
		}
	}
	learn(source)
	for before := -1; before < len(found); {
		before = len(found)
		walk("", 0)
	}
	return found
}

// Name returns the base name by which a script is started, in a leg with this `as`.
func (s Script) Name(as string) string {
	if s.Place != nil {
		return cmp.Or(as, filepath.Base(s.Place.Dest))
	}
	return cmp.Or(as, filepath.Base(s.Reading.Path))
}
