// Package census records files and folders, and compares two such records.
//
// A census only reads. It opens nothing but regular files and folders, and
// leaves their access times alone where the kernel lets it. Whatever it could
// not see is listed as a [Gap], so that an incomplete record cannot pass for a
// clean one.
package census

import (
	"cmp"
	"crypto/sha256"
	"iter"
	"math"
	"slices"
	"strings"
)

// A Record is the state of some paths at one time. It never changes once made.
type Record struct {
	metadataOnly bool
	roots        []string // sorted, like entries and gaps
	entries      []*entry
	gaps         []Gap
	files        int
	bytes        int64
}

// Files returns the number of entries that are not folders.
func (r *Record) Files() int { return r.files }

// Bytes returns the total size of the regular files.
func (r *Record) Bytes() int64 { return r.bytes }

// Roots returns the paths that were named: cleaned, sorted, and each once.
func (r *Record) Roots() []string { return slices.Clone(r.roots) }

// Gaps returns what the census could not see, sorted by path.
func (r *Record) Gaps() []Gap { return slices.Clone(r.gaps) }

// RegularFiles yields the path of each regular file.
func (r *Record) RegularFiles() iter.Seq[string] { return r.pathsOf(typeFile) }

// Symlinks yields the path of each symbolic link.
func (r *Record) Symlinks() iter.Seq[string] { return r.pathsOf(typeSymlink) }

func (r *Record) pathsOf(typ entryType) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, e := range r.entries {
			if e.typ == typ && !yield(e.path) {
				return
			}
		}
	}
}

// A Gap is a place where a record is incomplete.
type Gap struct {
	Path   string
	Kind   GapKind
	Reason string // such as "permission denied"; it does not repeat the path
}

// A GapKind says what a record lacks.
type GapKind string

const (
	Missing    GapKind = "missing"    // a named path does not exist, or is a link that dangles or loops
	Unlisted   GapKind = "unlisted"   // a folder that cannot be listed
	Unreadable GapKind = "unreadable" // a file that cannot be hashed, or a path that cannot be examined
	Unhashed   GapKind = "unhashed"   // a file over 1 GiB, which is compared by its metadata
)

type entryType uint8

const (
	typeFile entryType = iota
	typeFolder
	typeSymlink
	typeFIFO
	typeSocket
	typeCharDevice
	typeBlockDevice
	typeOther
)

var typeNames = [...]string{"file", "folder", "symlink", "fifo", "socket", "char-device", "block-device", "other"}

// An entry holds only what Compare looks at: a folder has no times, and only a
// regular file has a size. The fields are ordered so as to need no padding.
type entry struct {
	path         string
	target       string
	link         *entry // the named symlink that was followed to get here
	size         int64
	mtime, ctime timestamp
	digest       [sha256.Size]byte
	uid, gid     uint32
	mode         uint16
	typ          entryType
	hashed       bool
}

func byPath(a, b *entry) int { return strings.Compare(a.path, b.path) }

func byPathAndKind(a, b Gap) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
}

func (r *Record) countEntries() {
	for _, e := range r.entries {
		if e.typ != typeFolder {
			r.files++
		}
		// Two sparse files can add up to more than an int64 holds.
		r.bytes += min(e.size, math.MaxInt64-r.bytes)
	}
}
