package record

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file drafts the given files of a recorded leg.

const (
	// maxSingleFiles is how many of the kernel's files, in one part of its tree, get a line each.
	maxSingleFiles = 12
	// maxGivenLines bounds the lines for all other paths.
	maxGivenLines = 1000
)

func isKernels(path string) bool {
	return sandbox.Within(path, "/proc") || sandbox.Within(path, "/sys")
}

// isPrivate reports whether other accounts cannot read a file. A closed folder that also holds the plan or the script
// does not count, since the samples will be as closed as it is.
func (d *drafter) isPrivate(input spec.Input) bool {
	if input.Kind != spec.InputRead {
		return false
	}
	if _, isListed := slices.BinarySearch(d.Result.Effects.Private, input.Path); !isListed || input.Mode&0o004 == 0 {
		return input.Mode&0o004 == 0
	}
	for dir := filepath.Dir(input.Path); !sandbox.Within(d.Plan.Dir, dir) &&
		!sandbox.Within(d.Plan.Subject, dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return true
		}
	}
	return false
}

// mayReplace reports whether a folder can be given, which hides all that the host has in it.
func (d *drafter) mayReplace(dir string) bool {
	shared := []string{"/var/tmp", "/var/run", "/var/lock", "/run/lock", "/var/lib", "/var/log", "/var/cache", "/usr/local",
		"/dev/shm"}
	needed := []string{d.Plan.Dir, d.Plan.Subject, sandbox.Resolve(d.Plan.Subject), files.Home(),
		d.Reading.Interpreter.Path}
	for _, module := range d.modules() {
		needed = append(needed, module.Path)
	}
	return filepath.Dir(dir) != "/" && !slices.Contains(shared, dir) && !sandbox.Within(dir, "/dev") &&
		!slices.ContainsFunc(needed, func(path string) bool { return sandbox.Within(path, dir) })
}

func (d *drafter) modules() []spec.Load {
	return d.Plan.Language.Modules(d.Reading, d.Result.Effects)
}

// fileTree holds the inputs that are to be given, by path.
type fileTree map[string]spec.Input

// follow returns the path that another leads to through the links that are given as links.
func (t fileTree) follow(path string) string {
	const maxLinks = 40
	for links, end := 0, 1; links < maxLinks && end < len(path); end++ {
		if link := t[path[:end]]; path[end] == '/' && link.Kind == spec.InputLink {
			target := string(link.Data)
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(link.Path), target)
			}
			path, end, links = filepath.Join(target, path[end:]), 0, links+1
		}
	}
	return path
}

// add keeps whichever input tells more of a path.
func (t fileTree) add(input spec.Input) {
	// An entry of a listing may have gone by the time that it was opened.
	gone := func(a, b spec.Input) bool { return a.Kind == spec.InputAbsent && b.Kind == spec.InputProgram }
	if old, known := t[input.Path]; !known || old.Kind < input.Kind && !gone(old, input) || gone(input, old) {
		t[input.Path] = input
	}
}

// usable leaves out what cannot or must not be given, and says so where the operator needs to know.
func (d *drafter) usable(input spec.Input) bool {
	path, language := input.Path, d.Plan.Language
	switch {
	case input.Kind == spec.InputProgram, subject.ImporterOf(language).IsOwnLookup(path),
		sandbox.Within(d.Plan.Dir, path),
		sandbox.Within(d.Plan.Subject, path), sandbox.Within(d.Reading.Interpreter.Path, path),
		path == sandbox.Resolve(d.Plan.Subject), path == d.Plan.Path,
		slices.ContainsFunc(d.modules(), func(m spec.Load) bool { return m.Path == path }):
	case input.Kind == spec.InputAbsent:
		return utf8.ValidString(path) && generalise(path) == path && !sandbox.Within(path, "/dev")
	case input.Kind == spec.InputLink:
		return d.mayReplace(path) && utf8.ValidString(path) && utf8.Valid(input.Data)
	case !utf8.ValidString(path):
		d.note("%s was not copied, since a plan cannot hold its name", path)
	case input.Kind == spec.InputDenied:
		return !input.Mode.IsDir() || d.mayReplace(path)
	case d.copies[path] != nil:
		return true
	case d.isPrivate(input):
		d.note("%s was not copied, since other users cannot read it; give a sample with no secret in its place", path)
	case input.Cut && len(input.Data) == 0:
		d.note("%s was not copied, since it is over the limit of %s for a file, or of %s for all", path,
			quote.Size(spec.MaxRecordedFile), quote.Size(spec.MaxRecordedBytes))
	case input.Mode.IsDir():
		if !d.mayReplace(path) && path != "/proc" && input.Kind == spec.InputListed {
			d.note("the listing of %s was not recorded, since a leg needs the real folder", path)
		}
		return d.mayReplace(path) || path == "/proc" && input.Kind == spec.InputListed
	default:
		if input.Cut {
			d.note("only the last %s of %s was copied, since it is over the limit of %s", quote.Size(spec.RecordedTail),
				path, quote.Size(spec.MaxRecordedFile))
		}
		return input.Mode.IsRegular()
	}
	return false
}

func (d *drafter) gatherFiles() fileTree {
	links, tree := fileTree{}, fileTree{}
	inputs := slices.DeleteFunc(
		slices.Clone(d.recording.Inputs),
		func(input spec.Input) bool { return !d.usable(input) },
	)
	for _, input := range inputs {
		if input.Kind == spec.InputLink {
			input.Path = links.follow(input.Path)
			links.add(input)
		}
	}
	for _, input := range inputs {
		if data := d.copies[input.Path]; data != nil {
			input.Data = data
		}
		input.Path = links.follow(input.Path)
		tree.add(input)
		for _, entry := range input.Entries {
			// All that is known of it is its name.
			child := spec.Input{Path: filepath.Join(input.Path, entry.Name), Kind: spec.InputProgram}
			if entry.Folder {
				child.Mode = fs.ModeDir
			}
			if utf8.ValidString(entry.Name) {
				tree.add(child)
			}
		}
	}
	// The folders in which it writes must be there on any host, and be open to any account.
	for _, write := range d.Result.Effects.Writes {
		if dir := filepath.Dir(write.Path); d.mayReplace(dir) && !isKernels(dir) && utf8.ValidString(dir) {
			if _, err := os.Stat(dir); err == nil || evidence.IsGiven(d.Plan.Legs[0].Given, dir) {
				tree.add(spec.Input{Path: dir, Kind: spec.InputSeen, Mode: fs.ModeDir | 0o755})
			}
		}
	}
	// A folder that was only looked at must not hide a file that had to be left out.
	for _, input := range d.recording.Inputs {
		for dir := filepath.Dir(input.Path); dir != "/" &&
			(d.isPrivate(input) || input.Cut && len(input.Data) == 0); dir = filepath.Dir(dir) {
			if tree[dir].Kind == spec.InputSeen {
				delete(tree, dir)
			}
		}
	}
	d.addPrograms(tree)
	return tree
}

// addPrograms gives the programs that the script only looked for, so that it takes the same branches on any host.
func (d *drafter) addPrograms(tree fileTree) {
	ran := func(name string) bool {
		return slices.ContainsFunc(d.recording.Runs, func(run spec.ProgramRun) bool {
			return filepath.Base(run.Path) == name || filepath.Base(withoutSudo(run).Path) == name
		})
	}
	for _, input := range d.recording.Inputs {
		if name := filepath.Base(input.Path); ran(name) {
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
	for _, program := range d.Result.Effects.Missing {
		paths := []string{program}
		if !filepath.IsAbs(program) {
			paths = []string{"/usr/bin/" + program, "/usr/sbin/" + program}
		}
		for _, path := range paths {
			if _, err := os.Lstat(path); err != nil && utf8.ValidString(path) && !ran(filepath.Base(path)) {
				tree.add(spec.Input{Path: path})
			}
		}
	}
}

// kernelFolders chooses the parts of /proc and /sys that are given as one folder each.
func kernelFolders(tree fileTree) (folders []string) {
	counts := map[string]int{}
	for path, input := range tree {
		parts := strings.Split(path, "/")
		switch {
		case !isKernels(path) || input.Kind == spec.InputAbsent:
		case input.Kind == spec.InputListed:
			counts[path] += maxSingleFiles + 1
		case parts[1] == "proc":
			if _, notProcess := strconv.Atoi(parts[2]); notProcess != nil || tree["/proc"].Kind == spec.InputListed {
				counts["/proc"]++
			}
		case len(parts) > 4 && parts[2] != "block":
			counts[strings.Join(parts[:4], "/")]++
		case len(parts) > 3:
			counts[strings.Join(parts[:3], "/")]++
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(counts)) {
		// What is given for /proc is added to the real one, so a listed folder in it needs a line of its own.
		covered := slices.ContainsFunc(folders, func(outer string) bool {
			return sandbox.Within(dir, outer) && (outer != "/proc" || isProcesses(dir))
		})
		if counts[dir] > maxSingleFiles && !covered {
			folders = append(folders, dir)
		}
	}
	return folders
}

func isProcesses(path string) bool {
	matched, _ := filepath.Match("/proc/[0-9]*", strings.Join(strings.SplitN(path+"//", "/", 4)[:3], "/"))
	return matched
}

func (d *drafter) given() {
	tree := d.gatherFiles()
	folders, samples := kernelFolders(tree), map[string]*plan.Sample{}
	for _, dir := range folders {
		samples[dir] = new(d.sample(dir, nil))
		samples[dir].Folder = true
	}
	var singles []plan.GivenDraft
	paths := slices.Sorted(maps.Keys(tree))
	for _, path := range paths {
		input, folder := tree[path], ""
		for _, dir := range folders {
			if sandbox.Within(path, dir) &&
				(dir != "/proc" || !isProcesses(path) || tree["/proc"].Kind == spec.InputListed) {
				folder = dir
			}
		}
		if rest, _ := sandbox.Relative(path, folder); folder != "" && input.Kind != spec.InputAbsent && rest != "" {
			d.addToFolder(samples[folder], rest, input, holdsAny(paths, path))
		}
		switch {
		case folder == "/proc" && filepath.Dir(path) == folder && isProcesses(path) && input.Owner != 0:
			// The owner of its folder is how a script tells whose a process is.
			from := plan.Sample{Path: filepath.Join(samples[folder].Path, filepath.Base(path)), Folder: true}
			singles = append(singles, plan.GivenDraft{Path: path, From: from, Owner: input.Owner})
		case folder != "" && len(input.Then) == 0 && input.Kind != spec.InputDenied &&
			(input.Kind != spec.InputAbsent || folder != "/proc" || isProcesses(path)):
		case input.Kind == spec.InputAbsent && (isProcesses(path) || tree.replaces(filepath.Dir(path))):
		case input.Mode.IsDir() && input.Kind == spec.InputSeen && (isKernels(path) || !input.Modified.IsZero()) &&
			holdsAny(paths, path) && !d.writesIn(path):
			// What is given in it makes it exist.
		case len(folders)+len(singles) >= maxGivenLines:
			d.note("only the first %d paths are given, and the rest were left out", maxGivenLines)
		default:
			singles = append(singles, d.givenPath(input))
		}
	}
	for _, dir := range folders {
		d.leg.Given = append(d.leg.Given, plan.GivenDraft{Path: dir, From: *samples[dir]})
	}
	d.leg.Given = append(d.leg.Given, singles...)
}

func (d *drafter) writesIn(dir string) bool {
	return slices.ContainsFunc(
		d.Result.Effects.Writes,
		func(w spec.Write) bool { return filepath.Dir(w.Path) == dir },
	)
}

// replaces reports whether a folder is known to hold nothing but what is given in it.
func (t fileTree) replaces(dir string) bool {
	input, known := t[dir]
	return known && (input.Kind == spec.InputAbsent || input.Kind == spec.InputListed) && dir != "/proc"
}

// holdsAny reports whether a sorted list has a path beneath a folder.
func holdsAny(paths []string, dir string) bool {
	i, _ := slices.BinarySearch(paths, dir+"/")
	return i < len(paths) && strings.HasPrefix(paths[i], dir+"/")
}

func (d *drafter) addToFolder(folder *plan.Sample, name string, input spec.Input, isParent bool) {
	name = filepath.Join(folder.Path, name)
	sample := plan.Sample{Path: name, Data: d.secrets.Answer(input.Data), Link: input.Kind == spec.InputLink}
	if input.Mode.IsDir() || isParent && !sample.Link {
		sample.Folder = true
	}
	if filepath.Base(name) == "cmdline" {
		words := strings.Split(string(sample.Data), "\x00")
		sample.Data = []byte(strings.Join(append(words[:1:1], d.secrets.Arguments(words[0], words[1:])...), "\x00"))
	}
	folder.Inside = append(folder.Inside, sample)
	if sample.Folder && !isParent && input.Kind != spec.InputListed {
		// Version control keeps no empty folder.
		folder.Inside = append(folder.Inside, plan.Sample{Path: filepath.Join(name, ".keep")})
	}
}

func (d *drafter) givenPath(input spec.Input) plan.GivenDraft {
	given := plan.GivenDraft{Path: d.named(input.Path)}
	name := strings.TrimPrefix(given.Path, "/")
	if !isKernels(input.Path) {
		name = filepath.Base(name)
	}
	switch data := d.secrets.Answer(input.Data); {
	case input.Kind == spec.InputAbsent:
		given.Absent = true
		return given
	case input.Kind == spec.InputLink:
		given.Link = string(data)
		return given
	case input.Kind == spec.InputDenied:
		given.Folder, given.Denied = input.Mode.IsDir(), true
		return given
	case input.Mode.IsDir():
		given.Folder = true
	case input.Kind != spec.InputRead && input.Size > 0 && !isKernels(input.Path):
		given.Size = input.Size
	case d.fitsInPlan(data):
		given.Text = new(string(data))
	default:
		given.From = d.sample(name, data)
	}
	for _, data := range input.Then {
		given.Then = append(given.Then, d.sample(name+" later", d.secrets.Answer(data)))
	}
	if age := d.recording.Started.Sub(input.Modified); !isKernels(input.Path) && !input.Modified.IsZero() && age > 0 {
		given.Age = age
	}
	if mode := input.Mode.Perm(); mode != 0 && input.Mode.IsRegular() && !isKernels(input.Path) &&
		(mode != 0o644 || given.From.Path != "") {
		// The leg's account owns what is given, and may not have owned the original.
		given.Mode = mode | 0o400
	}
	return given
}
