package plan

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the key given.

func (r *reader) mergeGiven(entries []tomlfile.Value, leg *Leg) {
	var expanded, own []spec.Given
	for _, entry := range entries {
		path := files.Absolute(r.dir, entry.Key())
		var t *tomlfile.Table
		if _, short := entry.Raw().(string); !short {
			t = entry.Table()
		}
		switch {
		case t != nil && isOpenFolder(entry, t, path):
			leg.OpenFolders = append(slices.Clip(leg.OpenFolders), path)
		case path == "/proc":
			if t != nil {
				children := t.Get("children")
				leg.HideChildren = children.Present() && !children.Bool()
			}
			expanded = expandProc(entry, r.readGiven(entry, t, path), leg)
		default:
			own = append(own, r.readGiven(entry, t, path))
		}
	}
	for _, added := range [][]spec.Given{expanded, own} {
		replaced := map[string]bool{}
		for _, given := range added {
			replaced[given.Path] = true
		}
		leg.Given = append(
			slices.DeleteFunc(slices.Clone(leg.Given), func(old spec.Given) bool { return replaced[old.Path] }),
			added...)
	}
}

func isOpenFolder(v tomlfile.Value, t *tomlfile.Table, path string) bool {
	writable := t.Get("writable")
	if !writable.Present() {
		return false
	}
	isKernels := slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(dir string) bool {
		return sandbox.Within(path, dir)
	})
	if !writable.Bool() || len(t.Entries()) > 1 || isKernels || strings.Contains(path, "\x00") {
		v.Fail("given %q: { writable = true } takes no other key, and is for a folder outside /proc, /sys and /dev", v.Key())
	}
	return true
}

// expandProc gives each file in a folder that stands for /proc, since no process can do without the rest of the real
// one. The folders of processes are given whole, and take the place of all the host's.
func expandProc(v tomlfile.Value, folder spec.Given, leg *Leg) (all []spec.Given) {
	leg.HideProcesses = leg.HideProcesses || leg.HideChildren
	if folder.Folder && leg.HideChildren {
		return nil
	}
	if info, err := os.Stat(folder.From); err != nil || !info.IsDir() {
		v.Fail("given cannot replace all of %q; name the files in it, or a folder that holds them", v.Key())
		return nil
	}
	err := fs.WalkDir(os.DirFS(folder.From), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		given := spec.Given{Path: filepath.Join("/proc", name), From: filepath.Join(folder.From, name), Age: folder.Age}
		if _, notNumber := strconv.Atoi(name); notNumber == nil && entry.IsDir() {
			given.Owner = spec.State(0)
			all, leg.HideProcesses = append(all, given), true
			return fs.SkipDir
		} else if !entry.IsDir() {
			all = append(all, given)
		}
		return nil
	})
	if err != nil {
		v.Fail("cannot read the folder for /proc: %v", err)
	}
	return all
}

// readGiven is given no table for the short form, which only names a sample.
func (r *reader) readGiven(v tomlfile.Value, t *tomlfile.Table, path string) spec.Given {
	given := spec.Given{Path: path}
	if slices.Contains([]string{"/", "/dev", "/tmp"}, path) || sandbox.Within(r.home, path) ||
		strings.Contains(path, "\x00") {
		v.Fail("given cannot replace all of %q; name the files in it", v.Key())
	}
	from := v
	if t != nil {
		from = t.Get("from")
		r.readTraits(v, t, &given)
	}
	given.From = r.path(from)
	isFolder := given.Folder
	if given.From != "" {
		info, err := os.Stat(given.From)
		if err != nil {
			from.Fail("cannot read %q, for given %q: %v; paths start at the plan's folder", from.Raw(), v.Key(),
				files.Cause(err))
			return given
		}
		isFolder = info.IsDir()
		if !isFolder && !info.Mode().IsRegular() {
			from.Fail("%q, for given %q, is not a file or a folder", from.Raw(), v.Key())
		}
	}
	if isFolder && (given.Size > 0 || given.Stat.Type != 0) {
		v.Fail("given %q is a folder, so it can have no size and no stat.type", v.Key())
	} else if !isFolder && len(given.Order) > 0 {
		v.Fail("given %q is not a folder, so it can have no order", v.Key())
	}
	return given
}

func (r *reader) readTraits(v tomlfile.Value, t *tomlfile.Table, given *spec.Given) {
	from, text, link, size := t.Get("from"), t.Get("text"), t.Get("link"), t.Get("size")
	age, modified, mode, then := t.Get("age"), t.Get("modified"), t.Get("mode"), t.Get("then")
	given.Data, given.Absent, given.Age = []byte(text.Text()), t.Get("absent").Bool(), age.Duration()
	given.Folder, given.Denied, given.Link = t.Get("folder").Bool(), t.Get("denied").Bool(), link.Name()
	set(&given.Owner, t.Get("owner"), accountID)
	set(&given.Mode, mode, fileMode)
	set(&given.Size, size, tomlfile.Value.Size)
	set(&given.Stat, t.Get("stat"), readStat)
	set(&given.Order, t.Get("order"), r.readOrder)
	set(&given.Modified, modified, func(v tomlfile.Value) int64 { return max(instant(v).UnixNano(), 1) })
	hasContent, hasTime := from.Present() || text.Present(), age.Present() || modified.Present()
	if modified.Present() {
		if r.dated == nil {
			r.dated = map[string]tomlfile.Value{}
		}
		r.dated[given.Path] = modified
	}
	if age.Present() && modified.Present() {
		modified.Fail("age and modified say the same thing; keep one")
	}
	if link.Present() && (hasTime || mode.Present()) {
		link.Fail("a link has no age or mode of its own")
	}
	if then.Present() {
		given.Then = tomlfile.Each(then, r.content)
		if !hasContent {
			then.Fail("then gives the later contents of a file, so it needs from or text")
		}
	}
	kinds := slices.DeleteFunc(
		[]bool{from.Present(), text.Present(), given.Folder, given.Absent, link.Present(), size.Present() && !hasContent},
		func(present bool) bool { return !present })
	hasTraits := hasTime || mode.Present() || given.Denied || given.Owner.Set || given.Stat != spec.Stat{}
	if len(kinds) > 1 || len(kinds) == 0 && !given.Denied || given.Absent && hasTraits {
		v.Fail(`given %q needs { from = "FILE" }, { text = "..." }, { size = N } or { folder = true }, `+
			`which may have age, mode and owner, or else { link = "TARGET" }, { denied = true } or { absent = true }`, v.Key())
	}
}

func accountID(v tomlfile.Value) spec.Stated { return spec.State(v.Int(0, math.MaxUint32)) }

func readStat(v tomlfile.Value) (stat spec.Stat) {
	t := v.Table()
	count := func(v tomlfile.Value) spec.Stated { return spec.State(v.Int(0, math.MaxInt)) }
	set(&stat.Type, t.Get("type"), func(v tomlfile.Value) fs.FileMode {
		return spec.SpecialTypes[v.Choice(slices.Sorted(maps.Keys(spec.SpecialTypes))...)]
	})
	set(&stat.Group, t.Get("group"), accountID)
	set(&stat.Size, t.Get("size"), count)
	set(&stat.Blocks, t.Get("blocks"), count)
	set(&stat.Links, t.Get("links"), count)
	set(&stat.Device, t.Get("device"), count)
	// TOML's integers are signed, so an inode number with its highest bit set is written as a negative one.
	set(&stat.Inode, t.Get("inode"), func(v tomlfile.Value) spec.Stated {
		return spec.State(v.Int(math.MinInt, math.MaxInt))
	})
	return stat
}

// readOrder takes a list of names, or a file that has one on each line.
func (r *reader) readOrder(v tomlfile.Value) []string {
	if _, isFile := v.Raw().(string); isFile {
		return strings.FieldsFunc(string(r.content(v)), func(r rune) bool { return r == '\n' })
	}
	return tomlfile.Each(v, fileName)
}

// dateGiven works out the age of each given path that has a time, once the leg's clock is known.
func dateGiven(leg *Leg) {
	if !leg.Clock.Set || !slices.ContainsFunc(leg.Given, hasTime) {
		return
	}
	leg.Given = slices.Clone(leg.Given)
	for i, given := range leg.Given {
		if hasTime(given) {
			leg.Given[i].Age = time.Duration(leg.Clock.Start - given.Modified)
		}
	}
}

func hasTime(given spec.Given) bool { return given.Modified != 0 }

func (r *reader) validateGiven(leg Leg) {
	if i := slices.IndexFunc(leg.Given, hasTime); i >= 0 && !leg.Clock.Set {
		r.dated[leg.Given[i].Path].Fail("modified needs `clock` in the leg; or use `age`")
	}
}

func fileMode(v tomlfile.Value) *fs.FileMode {
	bits, whole := v.Raw().(int64)
	if !whole {
		var err error
		if bits, err = strconv.ParseInt(strings.TrimPrefix(v.Text(), "0o"), 8, 32); err != nil {
			bits = -1
		}
	}
	// 400, 440 and 444 are in range as decimals, and never meant as such.
	if bits < 0 || bits > 0o777 || whole && (bits == 400 || bits == 440 || bits == 444 || bits == 500) {
		v.Fail(`mode must be octal, as in "0644" or 0o644, not %v`, v.Raw())
	}
	return new(fs.FileMode(bits))
}
