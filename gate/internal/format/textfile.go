package format

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// IsTextfile reports whether node_exporter's textfile collector would read a file of this name.
func IsTextfile(path string) bool { return strings.HasSuffix(path, ".prom") }

// TextfileFormat is the name of the format that the textfile collector reads.
const TextfileFormat = "prometheus"

// Textfile is a parsed output that the textfile collector will read.
type Textfile struct {
	// Name stands for the output in messages.
	Name     string
	Document *Document
}

// Conflict is a reason for which the textfile collector drops series when it reads two files together.
type Conflict struct {
	// First and Second name the files, in the order in which they were given.
	First, Second string
	// Text gives the cause and what to do.
	Text string
}

func (c Conflict) Error() string { return fmt.Sprintf("%s and %s %s", c.First, c.Second, c.Text) }

// Conflicts returns at most ten conflicts between files that one node_exporter reads, and one at most for each family
// of each file. It skips a file whose Document is nil or is not in the Prometheus format.
func Conflicts(files []Textfile) []Conflict {
	files = slices.DeleteFunc(slices.Clone(files), func(f Textfile) bool {
		return f.Document == nil || f.Document.families == nil
	})
	finder := conflictFinder{files: files, reported: map[string]bool{}}
	for i := 1; i < len(files); i++ {
		finder.learnFamilies(i - 1)
		finder.compareFamilies(i)
	}
	if finder.shared.len() > 0 {
		finder.compareSeries()
	}
	return finder.conflicts
}

type conflictFinder struct {
	files []Textfile
	// families holds those of the files before the current one, and owners gives the first file of each.
	families stringSet
	owners   column[int32]
	// shared holds the families that are in more than one file.
	shared    stringSet
	reported  map[string]bool
	conflicts []Conflict
}

// members yields each sample of a file after the name of its family.
func (f *conflictFinder) members(file int) iter.Seq2[string, sample] {
	series := f.files[file].Document.families.series
	return func(yield func(string, sample) bool) {
		for family, row := range series.samples() {
			if family == "" {
				family = series.string(row.name)
			}
			if len(f.conflicts) == maxFindings || !yield(family, row) {
				return
			}
		}
	}
}

// describe returns a family's kind, and its HELP text, which is "" if it has none.
func (f *conflictFinder) describe(file int, family string) (familyKind, string) {
	table := f.files[file].Document.families
	d, _ := table.lookUp(family)
	help, _ := table.series.value(d.help).(string)
	return d.kind, help
}

func (f *conflictFinder) report(first, second int, family, format string, args ...any) {
	if key := scoped(second, family); !f.reported[key] {
		f.reported[key] = true
		text := fmt.Sprintf(format, args...)
		f.conflicts = append(f.conflicts, Conflict{f.files[first].Name, f.files[second].Name, text})
	}
}

func (f *conflictFinder) learnFamilies(file int) {
	for family := range f.members(file) {
		if _, added := f.families.add(family); added {
			f.owners.add(int32(file))
		}
	}
}

// owner returns the first file that holds a family, or -1.
func (f *conflictFinder) owner(family string) int {
	if i := f.families.find(family); i >= 0 {
		return int(*f.owners.at(i))
	}
	return -1
}

func (f *conflictFinder) earlierKind(family string) (kind familyKind, ok bool) {
	owner := f.owner(family)
	if owner >= 0 {
		kind, _ = f.describe(owner, family)
	}
	return kind, owner >= 0
}

func (f *conflictFinder) compareFamilies(file int) {
	var compared stringSet
	for family := range f.members(file) {
		kind, help := f.describe(file, family)
		if other := suffixClash(family, kind, f.earlierKind); other != "" {
			f.report(f.owner(other), file, family, "hold the families %s and %s, which give series of one name, "+
				"so node_exporter drops one of them; rename one", excerpt(other), excerpt(family))
		}
		owner := f.owner(family)
		if owner < 0 || f.reported[scoped(file, family)] {
			continue
		}
		f.shared.add(family)
		if _, added := compared.add(family); !added {
			continue
		}
		switch firstKind, firstHelp := f.describe(owner, family); {
		case kind != firstKind:
			f.report(owner, file, family, "give %s the types %s and %s, so node_exporter drops the series of one; "+
				"print the same TYPE line in both", excerpt(family), firstKind, kind)
		case help != firstHelp:
			f.report(owner, file, family, "give %s the HELP texts %s and %s, "+
				"so node_exporter drops the series of one; print the same HELP line in both",
				excerpt(family), excerpt(firstHelp), excerpt(help))
		}
	}
}

func (f *conflictFinder) compareSeries() {
	f.families, f.owners = stringSet{}, column[int32]{}
	var identities stringSet
	var owners column[int32]
	for file := range f.files {
		for family, row := range f.members(file) {
			if f.shared.find(family) < 0 {
				continue
			}
			// All the lines of one histogram or summary are one metric to the exporter.
			kind, _ := f.describe(file, family)
			labels := f.files[file].Document.families.series.labelsOf(row.labels)
			labels = slices.DeleteFunc(labels, func(l label) bool {
				return kind.folds() && l.name == kind.boundLabel()
			})
			identity := family + labelIdentity(labels)
			if i, added := identities.add(identity); added {
				owners.add(int32(file))
			} else if owner := int(*owners.at(i)); owner != file {
				f.report(owner, file, family, "both hold the series %s, so one of them is dropped; "+
					"add a label that tells them apart", printable(identity))
			}
		}
	}
}
