package record

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file chooses the paths that a recorded leg is given, out of all that the real run met.

// detail is something true of the files that few scripts depend on, and that clutters a plan. It is left out unless the
// replay then differs.
type detail int

const (
	fractions     detail = iota + 1 // of the seconds in a file's time
	identities                      // inode and device numbers, and counts of links
	listedLinks                     // that an entry of a listing is a link, if the script went through it
	restOfFolders                   // what else the host has in a folder that the script looked at
	logSizes                        // a log has its real size, even if not all of it was saved
	leftovers                       // what it left in the temporary folder, which matters if it does not follow TMPDIR
)

type fileChooser struct {
	*workspace
	code   map[string]bool // the script and its modules
	needed map[string]bool // what a leg cannot run without, and the folders above that
	kept   map[string]bool // see keptSamples
}

func newFileChooser(w *workspace) *fileChooser {
	f := &fileChooser{workspace: w, code: map[string]bool{}, needed: map[string]bool{}}
	for _, module := range w.modules() {
		f.code[module.Path] = true
	}
	own, _ := os.Executable() // It serves as each stub.
	for _, path := range []string{w.Plan.Subject, w.Reading.Interpreter.Path, w.Plan.Path, own} {
		f.code[path], f.code[sandbox.Resolve(path)] = true, true
	}
	if w.hasAgent() {
		// The agent's link is the script too.
		if agent, _ := w.agentsAccount(); agent.Links != "" && w.Plan.Legs[0].As != "" {
			f.code[filepath.Join(agent.Links, w.Plan.Legs[0].As)] = true
		}
	}
	for _, path := range slices.AppendSeq([]string{w.Plan.Dir, files.Home()}, maps.Keys(f.code)) {
		for ; filepath.IsAbs(path) && !f.needed[path]; path = filepath.Dir(path) {
			f.needed[path] = true
		}
	}
	f.kept = f.keptSamples()
	return f
}

func isKernels(path string) bool {
	return sandbox.Within(path, "/proc") || sandbox.Within(path, "/sys")
}

// sharedFolders hold the files of many programs, as those at the top do.
var sharedFolders = []string{
	"/var/tmp", "/var/run", "/var/lock", "/run/lock", "/var/lib", "/var/log", "/var/cache", "/usr/local", "/usr/bin",
	"/usr/sbin", "/usr/lib", "/usr/share",
}

// mayReplace reports whether a folder can be given, which hides all that the host has in it.
func (f *fileChooser) mayReplace(dir string) bool { return filepath.Dir(dir) != "/" && f.mayGive(dir) }

func (f *fileChooser) mayGive(path string) bool {
	return !slices.Contains(sharedFolders, path) && !f.needed[path] && !sandbox.Within(path, "/dev") && path != "/tmp"
}

// fileTree holds the inputs that are to be given, by path. Of an entry of a listing, the kind is InputProgram until more
// is known than its name and its type.
type fileTree map[string]spec.Input

// follow returns the path that another leads to through the links in the tree.
func (t fileTree) follow(path string, last bool) string {
	const maxLinks = 40
	for links, end := 0, 1; len(t) > 0 && links < maxLinks && end <= len(path); end++ {
		if end < len(path) && path[end] != '/' || end == len(path) && !last {
			continue
		}
		if link := t[path[:end]]; link.Kind == spec.InputLink {
			target := string(link.Data)
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(link.Path), target)
			}
			path, end, links = filepath.Join(target, path[end:]), 0, links+1
		}
	}
	return path
}

// add keeps all that two inputs tell of a path.
func (t fileTree) add(input spec.Input) {
	old, known := t[input.Path]
	if !known || old.Kind == spec.InputAbsent && input.Kind > spec.InputProgram {
		t[input.Path] = input
		return
	}
	old.Merge(input)
	t[input.Path] = old
}

// isNoise reports whether a path is one that the interpreter or the gate sees to.
func (f *fileChooser) isNoise(input spec.Input) bool {
	return input.Kind == spec.InputProgram || f.code[input.Path] ||
		subject.ImporterOf(f.Plan.Language).IsOwnLookup(input.Path) ||
		// The interpreter lists the folders of the script and its modules, and looks at those above.
		f.needed[input.Path] && (input.Kind != spec.InputListed || f.holdsCode(input.Path))
}

func (f *fileChooser) holdsCode(dir string) bool {
	for path := range f.code {
		if filepath.Dir(path) == dir {
			return true
		}
	}
	return dir == f.Plan.Dir
}

// usable leaves out what cannot or must not be given, and says so where the operator needs to know.
func (f *fileChooser) usable(input spec.Input) bool {
	switch path := input.Path; {
	case f.isNoise(input):
	case input.Kind == spec.InputAbsent:
		return utf8.ValidString(path) && generalise(path) == path && !sandbox.Within(path, "/dev")
	case input.Kind == spec.InputLink:
		return f.mayGive(path) && utf8.ValidString(path) && utf8.Valid(input.Data)
	case !utf8.ValidString(path):
		f.noteOnPath("%s was not copied, since a plan cannot hold its name", path)
	case input.Kind == spec.InputDenied:
		return !input.Mode.IsDir() || f.mayReplace(path)
	case f.private.copies[path] != nil:
		return true
	case f.private.isPrivate(input) && f.kept[path]:
	case f.private.isPrivate(input):
		f.noteOnPath("%s was not copied, since other users cannot read it; give a sample with no secret in its place, "+
			"or record with --include and that path", path)
	case input.Mode.IsDir():
		if !f.mayReplace(path) && path != "/proc" && input.Kind == spec.InputListed {
			f.noteOnPath("the listing of %s was not recorded, since a leg needs the real folder", path)
		}
		return f.mayReplace(path) || path == "/proc" && input.Kind == spec.InputListed
	case input.Cut && len(input.Data) == 0:
		f.noteOnPath("%s was not copied, since it is over the limit of %s for a file, so a replay reads the host's",
			path, quote.Size(spec.MaxRecordedFile))
	case input.Cut:
		f.noteOnPath("of %s only the last %s was copied, since it is over the limit of %s", path,
			quote.Size(spec.RecordedTail), quote.Size(spec.MaxRecordedFile))
		return true
	default:
		// A FIFO that it opened cannot be replayed, and the stub of a socket makes its own file.
		return input.Mode.IsRegular() || input.Examined && input.Stat.Type != 0 && !f.connectsTo(path)
	}
	return false
}

func (f *fileChooser) connectsTo(socket string) bool {
	return slices.ContainsFunc(f.recording.Connections, func(c spec.Connection) bool {
		return c.At.Network == "unix" && sandbox.Resolve(c.At.Host) == sandbox.Resolve(socket)
	})
}

// gatherLinks returns the links through which other paths are to be followed.
func (f *fileChooser) gatherLinks() fileTree {
	links, passed := fileTree{}, map[string]bool{}
	for _, input := range f.recording.Inputs {
		for path := input.Path; len(path) > 1 && !passed[path]; path = filepath.Dir(path) {
			passed[path] = true
		}
	}
	add := func(link spec.Input) {
		// The links in /proc lead somewhere else for each process.
		if !sandbox.Within(link.Path, "/proc") && !f.needed[link.Path] {
			link.Path = links.follow(link.Path, false)
			links.add(link)
		}
	}
	for _, input := range f.recording.Inputs {
		if input.Kind == spec.InputLink {
			add(input)
		}
		for _, entry := range input.Entries {
			path := filepath.Join(input.Path, entry.Name)
			if entry.Link != "" && passed[path] && f.mayReplace(input.Path) && !f.precautions.leavesOut(listedLinks) {
				add(spec.Input{Path: path, Kind: spec.InputLink, Data: []byte(entry.Link)})
			}
		}
	}
	return links
}

func (f *fileChooser) gatherFiles() fileTree {
	links, tree := f.gatherLinks(), fileTree{}
	var listed []spec.Input
	for _, input := range f.recording.Inputs {
		if !f.usable(input) {
			continue
		}
		input.Data, input.Then = f.private.fileContent(input, input.Data), slices.Clone(input.Then)
		for i, later := range input.Then {
			input.Then[i] = f.private.fileContent(input, later)
		}
		place := links.follow(input.Path, input.Kind != spec.InputLink)
		if place != input.Path && (!f.mayGive(place) || input.Mode.IsDir() && !f.mayReplace(place)) {
			continue
		}
		input.Path, input.Incidental = place, input.Incidental && !(place == "/proc/loadavg" && f.namesTheLoad())
		tree.add(input)
		if input.Kind == spec.InputListed {
			listed = append(listed, input)
		}
	}
	above := tree.folders()
	for _, folder := range listed {
		if folder.Cut {
			f.refusal = errTooManyPaths
		}
		for _, entry := range folder.Entries {
			path := filepath.Join(folder.Path, entry.Name)
			if link, isLink := links[path]; isLink {
				tree.add(link)
			} else if _, known := tree[path]; !known && !f.kept[path] && utf8.ValidString(path) {
				tree[path] = entryInput(path, entry, above[path])
			}
		}
	}
	f.addWrittenFolders(tree)
	maps.DeleteFunc(tree, func(path string, input spec.Input) bool {
		return input.Incidental && !input.WrittenIn && tree[filepath.Dir(path)].Kind != spec.InputListed
	})
	f.uncoverOmitted(tree)
	f.addPrograms(tree)
	f.noteMissing(tree)
	f.unnamed = f.listIncluded()
	return tree
}

// namesTheLoad reports whether the code could be asking for the load. The same system call gives the size of the memory.
func (f *fileChooser) namesTheLoad() bool {
	return regexp.MustCompile(`(?i)load_?av|cpuload|sysinfo`).Match(f.allCode())
}

// keptSamples returns the private files for which a refreshed leg has a sample already. It keeps that, unless there is a
// new one.
func (f *fileChooser) keptSamples() map[string]bool {
	kept := map[string]bool{}
	if f.Was != nil {
		for _, given := range f.Was.Given {
			_, isPrivate := slices.BinarySearch(f.Result.Effects.Private, given.Path)
			kept[given.Path] = isPrivate && (given.From != "" || len(given.Data) > 0)
		}
	}
	return kept
}

// folders returns those that hold something which is not absent.
func (t fileTree) folders() map[string]bool {
	above := map[string]bool{}
	for path, input := range t {
		for dir := filepath.Dir(path); input.Kind != spec.InputAbsent && !above[dir]; dir = filepath.Dir(dir) {
			above[dir] = true
		}
	}
	return above
}

// entryInput returns the input for an entry that the script did not look at.
func entryInput(path string, entry spec.Entry, holdsAny bool) spec.Input {
	input := spec.Input{Path: path, Kind: spec.InputProgram}
	switch {
	case holdsAny || entry.Type.IsDir() || entry.Folder && entry.Link == "":
		input.Mode = fs.ModeDir
	case entry.Type == fs.ModeSymlink && (processOf(path) != "" || entry.Link == "" || !utf8.ValidString(entry.Link)):
		// Which files a process has open is not saved unasked.
		input.Kind, input.Data = spec.InputLink, []byte(os.DevNull)
	case entry.Type == fs.ModeSymlink:
		input.Kind, input.Data = spec.InputLink, []byte(entry.Link)
	default:
		input.Stat.Type = entry.Type &^ fs.ModeIrregular
	}
	return input
}

// addWrittenFolders gives the folders in which the script writes, so that they are there on any host, and open to any
// account.
func (f *fileChooser) addWrittenFolders(tree fileTree) {
	done := map[string]bool{}
	for _, write := range f.Result.Effects.Writes {
		dir := filepath.Dir(write.Path)
		if !done[dir] && f.mayReplace(dir) && !isKernels(dir) && utf8.ValidString(dir) {
			if _, err := os.Stat(dir); err == nil || evidence.IsGiven(f.Plan.Legs[0].Given, dir) {
				tree.add(spec.Input{Path: dir, Kind: spec.InputSeen, Mode: fs.ModeDir, WrittenIn: true, Incidental: true})
			}
		}
		done[dir] = true
	}
}

// uncoverOmitted keeps a given folder from hiding a file that had to be left out.
func (f *fileChooser) uncoverOmitted(tree fileTree) {
	for _, input := range f.recording.Inputs {
		isOmitted := f.private.isLeftOut(input) || input.Kind == spec.InputRead && input.Cut && len(input.Data) == 0
		for dir := filepath.Dir(input.Path); dir != "/" && isOmitted; dir = filepath.Dir(dir) {
			if tree[dir].Kind == spec.InputSeen {
				delete(tree, dir)
			}
		}
	}
}

// noteMissing names the data that the script tried to open in vain, since a 0 in its output may stand for that.
func (f *fileChooser) noteMissing(tree fileTree) {
	for _, lookup := range slices.Backward(f.Result.Effects.Absent) {
		input, given := tree[lookup.Path]
		if given && input.Kind == spec.InputAbsent && lookup.Opened && processOf(lookup.Path) == "" &&
			!advice.LooksLikeSettings(lookup.Path) {
			f.noteOnPath("%s was missing, and the script did without it; if it should be there, record again once it is",
				lookup.Path)
		}
	}
}

// addPrograms gives the programs that the script only looked for, so that it takes the same branches on any host.
func (f *fileChooser) addPrograms(tree fileTree) {
	ran := map[string]bool{}
	for _, run := range f.recording.Runs {
		ran[filepath.Base(run.Path)], ran[filepath.Base(withoutSudo(run).Path)] = true, true
	}
	for _, input := range f.recording.Inputs {
		if name := filepath.Base(input.Path); ran[name] {
			if input.Kind == spec.InputSeen && input.Mode&0o111 != 0 {
				delete(tree, input.Path) // Its stub is there.
			}
		} else if input.Kind == spec.InputProgram && utf8.ValidString(name) {
			if !slices.Contains(filepath.SplitList(plan.DefaultPath), filepath.Dir(input.Path)) {
				input.Path = filepath.Join("/usr/local/bin", name)
			}
			tree[input.Path] = spec.Input{Path: input.Path, Kind: spec.InputSeen, Mode: 0o755}
		}
	}
	for _, program := range f.Result.Effects.Missing {
		paths := []string{program}
		if !filepath.IsAbs(program) {
			paths = []string{"/usr/bin/" + program, "/usr/sbin/" + program}
		}
		for _, path := range paths {
			if _, err := os.Lstat(path); err != nil && utf8.ValidString(path) && !ran[filepath.Base(path)] {
				tree.add(spec.Input{Path: path})
			}
		}
	}
}
