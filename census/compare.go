package census

import "strings"

// A Change is one path that differs between two records.
type Change struct {
	Path string
	Kind string // "created", "removed" or "changed"

	// Fields says what changed, in the order type, bytes, sha256, mtime_ns,
	// ctime_ns, mode, owner, target. A change of type stands alone. It is empty
	// for a path that was created or removed.
	Fields []string
}

// Compare returns what differs between two records, sorted by path.
//
// A folder is compared by its mode and owner; what it gained or lost is
// reported as those entries. Digests are compared where both records have one.
// What one record could not see is not called created or removed, so no changes
// means "unchanged" only together with the [Record.Gaps] of both.
func Compare(before, after *Record) []Change {
	var changes []Change
	hiddenBefore, hiddenAfter := before.blindSpots(), after.blindSpots()
	was, now := before.entries, after.entries
	for len(was) > 0 || len(now) > 0 {
		switch {
		case len(was) > 0 && len(now) > 0 && was[0].path == now[0].path:
			if changed := differences(was[0], now[0]); changed != nil {
				changes = append(changes, Change{now[0].path, "changed", changed})
			}
			was, now = was[1:], now[1:]
		case len(now) == 0 || len(was) > 0 && was[0].path < now[0].path:
			if !hiddenAfter.cover(was[0].path) {
				changes = append(changes, Change{Path: was[0].path, Kind: "removed"})
			}
			was = was[1:]
		default:
			if !hiddenBefore.cover(now[0].path) {
				changes = append(changes, Change{Path: now[0].path, Kind: "created"})
			}
			now = now[1:]
		}
	}
	return changes
}

// fields are what two entries of one type are compared by.
var fields = []struct {
	name    string
	differs func(a, b *entry) bool
}{
	{"bytes", func(a, b *entry) bool { return a.size != b.size }},
	{"sha256", func(a, b *entry) bool { return a.hashed && b.hashed && a.digest != b.digest }},
	{"mtime_ns", func(a, b *entry) bool { return a.mtime != b.mtime }},
	{"ctime_ns", func(a, b *entry) bool { return a.ctime != b.ctime }},
	{"mode", func(a, b *entry) bool { return a.mode != b.mode }},
	{"owner", func(a, b *entry) bool { return a.uid != b.uid || a.gid != b.gid }},
	{"target", func(a, b *entry) bool { return a.target != b.target }},
}

// differences names the fields that differ in two entries, or in the links that were followed to them.
func differences(a, b *entry) (names []string) {
	if a.typ != b.typ || (a.link == nil) != (b.link == nil) {
		return []string{"type"}
	}
	for _, field := range fields {
		if field.differs(a, b) || a.link != nil && field.differs(a.link, b.link) {
			names = append(names, field.name)
		}
	}
	return names
}

// blindSpots are the paths at and below which a record may lack entries.
type blindSpots map[string]bool

func (r *Record) blindSpots() blindSpots {
	spots := blindSpots{}
	for _, gap := range r.gaps {
		if gap.Kind == Unlisted || gap.Kind == Unreadable {
			spots[gap.Path] = true
		}
	}
	return spots
}

func (spots blindSpots) cover(path string) bool {
	if len(spots) == 0 {
		return false
	}
	for ; path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		if spots[path] {
			return true
		}
	}
	return spots["/"]
}
