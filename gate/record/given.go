package record

import (
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts the key `given`. Whatever version control loses, such as a mode, a time, an owner or an empty folder,
// stands in the plan and not in a sample.

const (
	// maxSingleFiles is how many of the kernel's files, in one part of its tree, get a line each.
	maxSingleFiles = 12
	// maxInlined bounds the contents in a plan, which may hold only so much.
	maxInlined = 512 << 10
)

type givenFiles struct {
	*workspace
	inlined int // the bytes of content that stand in the plan
}

// processOf returns the folder of the process to which a path belongs, as in /proc/1, or else "".
func processOf(path string) string {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	id, _, _ := strings.Cut(rest, "/")
	if _, err := strconv.Atoi(id); !inProc || err != nil {
		return ""
	}
	return "/proc/" + id
}

// kernelFolders holds the samples of the parts of /proc and /sys that are given as one folder each.
type kernelFolders map[string]*plan.Sample

func (g *givenFiles) chooseKernelFolders(tree fileTree) kernelFolders {
	counts := map[string]int{}
	for path, input := range tree {
		if !isKernels(path) || input.Kind == spec.InputAbsent {
			continue
		}
		switch parts := strings.Split(path, "/"); {
		case input.Kind == spec.InputListed:
			counts[path] += maxSingleFiles + 1
		case parts[1] == "proc":
			if processOf(path) == "" {
				counts["/proc"]++
			}
		case len(parts) > 4 && parts[2] != "block":
			counts[strings.Join(parts[:4], "/")]++
		case len(parts) > 3:
			counts[strings.Join(parts[:3], "/")]++
		}
	}
	folders := kernelFolders{}
	for _, dir := range slices.Sorted(maps.Keys(counts)) {
		// What is given for /proc is added to the real one, so a listed folder in it needs a line of its own.
		outer := folders.holding(tree, dir)
		if counts[dir] > maxSingleFiles && (outer == "" || outer == "/proc" && processOf(dir) == "") {
			folders[dir] = new(g.sample(dir, nil))
			folders[dir].Folder = true
		}
	}
	return folders
}

// holding returns the innermost folder that has a path, or "".
func (k kernelFolders) holding(tree fileTree, path string) string {
	for dir := path; len(dir) > 1; dir = filepath.Dir(dir) {
		// The processes in that folder would take the place of all the host's.
		if k[dir] != nil && (dir != "/proc" || processOf(path) == "" || tree["/proc"].Kind == spec.InputListed) {
			return dir
		}
	}
	return ""
}

func (g *givenFiles) draft() {
	chooser := newFileChooser(g.workspace)
	tree := chooser.gatherFiles()
	tree.ownProcesses()
	folders, above := g.chooseKernelFolders(tree), tree.folders()
	for dir := range folders {
		tree.add(spec.Input{Path: dir, Kind: spec.InputSeen, Mode: fs.ModeDir})
	}
	if len(tree) > spec.MaxRecordedPaths {
		g.refusal = errTooManyPaths
		return
	}
	parents := map[string]bool{}
	for path := range tree {
		parents[filepath.Dir(path)] = true
	}
	heads := map[string]int{} // the index of each folder's own line
	for _, path := range slices.Sorted(maps.Keys(tree)) {
		input, folder := tree[path], folders.holding(tree, path)
		switch {
		case input.Kind == spec.InputAbsent:
			if !tree.isKnownAbsent(path, folder) {
				g.leg.Given = append(g.leg.Given, plan.GivenDraft{Path: g.named(path), Absent: true})
			}
		case folder != "":
			rest, _ := sandbox.Relative(path, folder)
			sample := addToFolder(folders[folder], rest, input, above[path])
			if path == folder {
				heads[folder] = len(g.leg.Given)
			}
			if given, needed := g.givenInFolder(tree, input, sample); needed || path == folder {
				g.leg.Given = append(g.leg.Given, given)
			}
		case input.Mode.IsDir() && input.Kind <= spec.InputSeen && above[path] && !g.needsLine(tree, input, parents):
		// A given folder hides what the host has in it, which may be a library or an installed package.
		case input.Mode.IsDir() && input.Kind == spec.InputSeen && !above[path] && !input.WrittenIn && !isKernels(path) &&
			!tree.isInListing(path) && !g.precautions.leavesOut(restOfFolders):
		default:
			g.leg.Given = append(g.leg.Given, g.givenPath(tree, input))
		}
	}
	for dir, i := range heads {
		g.leg.Given[i].From = *folders[dir]
	}
	g.openFolders(tree)
	if chooser.mayReplace(g.temporaryFolder()) {
		g.giveTemporaryFolder()
	}
}

// needsLine reports whether a folder must be given although what is given in it makes it exist.
func (g *givenFiles) needsLine(tree fileTree, folder spec.Input, parents map[string]bool) bool {
	switch {
	case folder.WrittenIn, folder.Examined && (processOf(folder.Path) == folder.Path || tree.isInListing(folder.Path)):
		return true
	case !folder.Examined || isKernels(folder.Path) || !parents[folder.Path]:
		return false
	}
	// The age of a lock with a pid file in it may matter. A replay on this host could not show that, since it would find
	// the real folder, so the line is dropped only if it hides something that the script needs.
	return g.precautions.leavesOut(restOfFolders)
}

// ownProcesses takes the owner of a process from one of its files, if its folder was not looked at.
func (t fileTree) ownProcesses() {
	for _, path := range slices.Sorted(maps.Keys(t)) {
		input := t[path]
		folder, known := t[processOf(path)]
		if known && !folder.Owner.Set && input.Examined && input.Owner.Set && input.Mode&0o004 != 0 {
			folder.Owner, folder.Stat.Group = input.Owner, input.Stat.Group
			t[folder.Path] = folder
		}
	}
}

func (t fileTree) isInListing(path string) bool {
	return t[filepath.Dir(path)].Kind == spec.InputListed
}

// isKnownAbsent reports whether a path is absent even with no line, since a folder above it is given, or is absent too.
func (t fileTree) isKnownAbsent(path, kernelFolder string) bool {
	if kernelFolder != "" {
		return kernelFolder != "/proc" || processOf(path) != ""
	}
	for dir := filepath.Dir(path); len(dir) > 1 && dir != "/proc"; dir = filepath.Dir(dir) {
		input, known := t[dir]
		if known && (input.Kind == spec.InputAbsent || input.Kind == spec.InputListed || input.WrittenIn) {
			return true
		}
	}
	return false
}

func addToFolder(folder *plan.Sample, name string, input spec.Input, isParent bool) plan.Sample {
	sample := plan.Sample{Path: filepath.Join(folder.Path, name), Data: input.Data, Link: input.Kind == spec.InputLink}
	sample.Folder = input.Mode.IsDir() || isParent && !sample.Link
	if name != "" {
		folder.Inside = append(folder.Inside, sample)
	}
	if sample.Folder && !isParent {
		folder.Inside = append(folder.Inside, plan.Sample{Path: filepath.Join(sample.Path, spec.KeeperName)})
	}
	return sample
}

// givenInFolder returns the line for a path whose sample is in a folder, and whether that says more than the sample.
func (g *givenFiles) givenInFolder(tree fileTree, input spec.Input, sample plan.Sample) (plan.GivenDraft, bool) {
	if len(input.Then) > 0 || input.Kind == spec.InputDenied || input.Kind == spec.InputLink && isDeleted(input) {
		return g.givenPath(tree, input), true
	}
	// The folder's own line saves the sample, so this one only names it.
	plain := plan.GivenDraft{Path: input.Path, From: plan.Sample{Path: sample.Path, Folder: true}}
	given := plain
	switch process := processOf(input.Path); {
	case input.Path == "/proc" && input.Kind == spec.InputListed:
		given.Children = new(false)
	case process == input.Path && (input.Owner.Value != 0 || input.Stat.Group.Value != 0):
		// The owner of its folder is how a script tells whose a process is.
		setOwner(&given, input)
	case process == "" && input.Kind == spec.InputListed:
		given.Order = g.order(input)
	}
	return given, !reflect.DeepEqual(given, plain)
}

// isDeleted reports whether a link of a process was followed to a file that has been removed.
func isDeleted(link spec.Input) bool { return link.Stat.Links == spec.State(0) }

// order is needed since a script may print what it finds as it finds it.
func (g *givenFiles) order(folder spec.Input) (order plan.OrderDraft) {
	const longest = 100
	for _, entry := range folder.Entries {
		if utf8.ValidString(entry.Name) {
			order.Names = append(order.Names, entry.Name)
		}
	}
	text := strings.Join(order.Names, "\n") + "\n"
	if len(order.Names) < 2 {
		return plan.OrderDraft{}
	} else if len(text) > longest && strings.Count(text, "\n") == len(order.Names) {
		return plan.OrderDraft{File: g.sample(filepath.Base(folder.Path)+" order.txt", []byte(text))}
	}
	return order
}

func (g *givenFiles) givenPath(tree fileTree, input spec.Input) plan.GivenDraft {
	given := plan.GivenDraft{Path: g.named(input.Path)}
	name := strings.TrimPrefix(given.Path, "/")
	if !isKernels(input.Path) {
		name = filepath.Base(name)
	}
	switch {
	case input.Kind == spec.InputLink:
		given.Link = string(g.secrets.Answer(input.Data))
		if isDeleted(input) {
			given.Stat = plan.StatDraft{Size: number(input.Stat.Size), Blocks: number(input.Stat.Blocks), Links: new(int64(0))}
		}
		return given
	case input.Kind == spec.InputDenied:
		given.Folder, given.Denied = input.Mode.IsDir(), true
		if input.Examined && !isKernels(input.Path) {
			g.describe(&given, tree, input)
		}
		return given
	case input.Mode.IsDir():
		given.Folder, given.Order = true, g.order(input)
	case input.Kind != spec.InputRead && input.Size > 0 && !isKernels(input.Path):
		given.Size = input.Size
	case g.fitsInPlan(input.Data) && (len(input.Data) == 0 || g.inlined < maxInlined):
		given.Text = new(string(input.Data))
		g.inlined += len(input.Data)
	default:
		given.From = g.sample(name, input.Data)
	}
	for _, data := range input.Then {
		given.Then = append(given.Then, g.sample(name+" later", data))
	}
	if input.Cut && !isKernels(input.Path) && !g.precautions.leavesOut(logSizes) {
		given.Size = input.Size
	}
	if !isKernels(input.Path) && !(input.Incidental && input.WrittenIn) {
		g.describe(&given, tree, input)
	} else if processOf(input.Path) == input.Path {
		setOwner(&given, input)
	}
	return given
}

// describe adds what stat said of a file or a folder.
func (g *givenFiles) describe(given *plan.GivenDraft, tree fileTree, input spec.Input) {
	const pageBytes, blockBytes = 4096, 512
	isFolder, stat := input.Mode.IsDir(), input.Stat
	for name, kind := range spec.SpecialTypes {
		if stat.Type == kind {
			given.Stat.Type = name
		}
	}
	if modified := input.Modified; modified.Unix() > 0 && modified.Year() < 2200 && !g.changedMeanwhile(modified) {
		if modified.Nanosecond() > 0 && g.precautions.leavesOut(fractions) {
			modified = modified.Truncate(time.Second)
		}
		given.Modified = modified.UTC().Format(time.RFC3339Nano)
	}
	// The leg's account owns the copy, and may not have owned the original.
	if mode := input.Mode.Perm(); isFolder && input.Examined && mode|0o700 != 0o755 {
		given.Mode = mode | 0o700
	} else if !isFolder && mode != 0 && (mode != 0o644 || given.From.Path != "") {
		given.Mode = mode | 0o400
		if g.written[input.Path] {
			given.Mode |= 0o200
		}
	}
	// Perl's -r and -w, like many a script, compare the owner with their own account. What the script changed, or could
	// read only as who it was, is therefore the leg's own, whoever replays it.
	isClosed := input.Kind == spec.InputRead && input.Mode&0o004 == 0
	if !input.WrittenIn && !g.written[input.Path] && !isClosed {
		setOwner(given, input)
	}
	blocksOfCopy := (int64(len(input.Data)) + pageBytes - 1) / pageBytes * (pageBytes / blockBytes)
	switch {
	case !input.Examined:
	case isFolder && (input.Kind == spec.InputListed || tree.isInListing(input.Path)),
		!isFolder && input.Kind == spec.InputDenied:
		given.Stat.Size, given.Stat.Blocks = number(stat.Size), number(stat.Blocks)
	case !isFolder && !input.Cut && stat.Blocks.Value != blocksOfCopy:
		given.Stat.Blocks = number(stat.Blocks)
	}
	if stat.Inode.Set && !g.precautions.leavesOut(identities) {
		given.Stat.Inode, given.Stat.Device, given.Stat.Links = number(stat.Inode), number(stat.Device), number(stat.Links)
	}
}

// changedMeanwhile reports whether a time is from during the real run. A given path with no time has that of the clock.
func (g *givenFiles) changedMeanwhile(modified time.Time) bool {
	return modified.After(g.recording.Started) && modified.Before(time.Now().Add(time.Second))
}

func setOwner(given *plan.GivenDraft, input spec.Input) {
	given.Owner = number(input.Owner)
	if input.Stat.Group != input.Owner {
		given.Stat.Group = number(input.Stat.Group)
	}
}

func number(stated spec.Stated) *int64 {
	if !stated.Set {
		return nil
	}
	return &stated.Value
}

// openFolders lets any account replay a write in a folder that cannot be given.
func (g *givenFiles) openFolders(tree fileTree) {
	for _, input := range g.recording.Inputs {
		_, isGiven := tree[input.Path]
		if input.WrittenIn && !isGiven && input.Mode&0o002 == 0 && input.Path != "/" && utf8.ValidString(input.Path) &&
			!sandbox.Within(input.Path, g.Plan.Dir) && !sandbox.Within(input.Path, "/dev") {
			given := plan.GivenDraft{Path: g.named(input.Path), Writable: true}
			if input.Path == files.Home() {
				given.Path = "~"
			}
			g.leg.Given = append(g.leg.Given, given)
		}
	}
}

// gitFiles keep git from changing the bytes of a sample, as autocrlf would, and from passing one over for its name.
// What --update keeps is no sample.
var gitFiles = map[string]string{
	".gitattributes": "* -text -filter -ident -working-tree-encoding\n",
	".gitignore":     "!*\n/*.before-update\n",
}
