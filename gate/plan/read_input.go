package plan

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the keys that supply a leg's inputs: given files and stubs.

func (r *reader) mergeGiven(entries []tomlfile.Value, leg *Leg) {
	var expanded, own []spec.Given
	for _, entry := range entries {
		if given := r.readGiven(entry); given.Path != "/proc" {
			own = append(own, given)
		} else {
			expanded = expandProc(entry, given, leg)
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

// expandProc gives each file in a folder that stands for /proc, since no process can do without the rest of the real
// one. The folders of processes are given whole, and take the place of all the host's.
func expandProc(v tomlfile.Value, folder spec.Given, leg *Leg) (all []spec.Given) {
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
			given.Owner = new(0)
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

func (r *reader) readGiven(v tomlfile.Value) spec.Given {
	given := spec.Given{Path: files.Absolute(r.dir, v.Key())}
	if slices.Contains([]string{"/", "/dev", "/tmp"}, given.Path) || sandbox.Within(r.home, given.Path) ||
		strings.Contains(given.Path, "\x00") {
		v.Fail("given cannot replace all of %q; name the files in it", v.Key())
	}
	from := v
	if _, short := v.Raw().(string); !short {
		t := v.Table()
		from = t.Get("from")
		text, age, mode := t.Get("text"), t.Get("age"), t.Get("mode")
		given.Data, given.Absent, given.Age = []byte(text.Text()), t.Get("absent").Bool(), age.Duration()
		given.Folder, given.Denied = t.Get("folder").Bool(), t.Get("denied").Bool()
		set(&given.Owner, t.Get("owner"), func(v tomlfile.Value) *int { return new(v.Int(0, math.MaxInt32)) })
		set(&given.Mode, mode, fileMode)
		link, size, then := t.Get("link"), t.Get("size"), t.Get("then")
		set(&given.Size, size, tomlfile.Value.Size)
		given.Link = link.Name()
		if link.Present() && (age.Present() || mode.Present()) {
			link.Fail("a link has no age or mode of its own")
		}
		if then.Present() {
			given.Then = tomlfile.Each(then, r.content)
			if !from.Present() && !text.Present() {
				then.Fail("then gives the later contents of a file, so it needs from or text")
			}
		}
		kinds := slices.DeleteFunc(
			[]bool{from.Present(), text.Present(), given.Folder, given.Absent, link.Present(), size.Present()},
			func(present bool) bool { return !present })
		if len(kinds) > 1 || len(kinds) == 0 && !given.Denied ||
			given.Absent && (age.Present() || mode.Present() || given.Denied || given.Owner != nil) {
			v.Fail(`given %q needs { from = "FILE" }, { text = "..." }, { size = N } or { folder = true }, `+
				`which may have age, mode and owner, or else { link = "TARGET" }, { denied = true } or { absent = true }`, v.Key())
		}
	}
	given.From = r.path(from)
	if given.From != "" {
		if info, err := os.Stat(given.From); err != nil {
			from.Fail("cannot read %q, for given %q: %v; paths start at the plan's folder", from.Raw(), v.Key(),
				files.Cause(err))
		} else if !info.IsDir() && !info.Mode().IsRegular() {
			from.Fail("%q, for given %q, is not a file or a folder", from.Raw(), v.Key())
		}
	}
	return given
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

func times(t *tomlfile.Table) int { return t.Get("times").Int(1, 1_000_000) }

func (r *reader) place(v tomlfile.Value) Place {
	r.stubs++
	return Place{r.stubs, r.where(v)}
}
