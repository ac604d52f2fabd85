// Package pathset matches paths against the files, folders and globs that a plan names.
package pathset

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gate/gate/sandbox"
)

// Set holds files, folders with what is in them, and globs. A nil Set is empty.
type Set struct{ entries []entry }

// entry is a literal path, and a glob for what lies beneath it, if there is one.
type entry struct{ base, glob string }

// ValidGlob reports whether a plan's glob can be parsed.
func ValidGlob(glob string) bool { return doublestar.ValidatePattern(glob) }

// Add puts a path in the set, by each name that links give it.
func (p *Set) Add(path string) { p.add(path, "") }

// AddGlob adds an absolute glob. Any of the folders that it starts with is
// taken literally: the plan's folder may have a [ in its name.
func (p *Set) AddGlob(glob string, folders ...string) {
	p.add(glob, "")
	start := 0
	for _, folder := range folders {
		if strings.HasPrefix(glob, folder+"/") {
			start = max(start, len(folder))
		}
	}
	if meta := strings.IndexAny(glob[start:], `*?[{\`); meta >= 0 {
		cut := strings.LastIndexByte(glob[:start+meta], '/')
		p.add(filepath.Clean("/"+glob[:cut]), glob[cut+1:])
	}
}

func (p *Set) add(base, glob string) {
	for _, name := range []string{base, filepath.Join(sandbox.Resolve(filepath.Dir(base)), filepath.Base(base)),
		sandbox.Resolve(base)} {
		if e := (entry{name, glob}); !slices.Contains(p.entries[max(len(p.entries)-2, 0):], e) {
			p.entries = append(p.entries, e)
		}
	}
}

// Bases returns the literal part of each entry.
func (p *Set) Bases() []string {
	if p == nil {
		return nil
	}
	var bases []string
	for _, e := range p.entries {
		if !strings.ContainsAny(filepath.Base(e.base), "*?") {
			bases = append(bases, e.base)
		}
	}
	return bases
}

// Covers reports whether the path is in the set.
func (p *Set) Covers(path string) bool {
	return p != nil && slices.ContainsFunc(p.entries, func(e entry) bool {
		rest, ok := sandbox.Relative(path, e.base)
		if !ok || e.glob == "" {
			return ok
		}
		for ; rest != "." && rest != ""; rest = filepath.Dir(rest) {
			if doublestar.MatchUnvalidated(e.glob, rest) {
				return true
			}
		}
		return false
	})
}

// Names reports whether the set has this very path, and not only a folder or a glob that covers it.
func (p *Set) Names(path string) bool {
	return p != nil && slices.Contains(p.entries, entry{base: path})
}

// Beneath reports whether something of the set could lie beneath a folder.
func (p *Set) Beneath(dir string) bool {
	return p != nil && slices.ContainsFunc(p.entries, func(e entry) bool {
		if sandbox.Within(e.base, dir) {
			return true
		}
		rest, ok := sandbox.Relative(dir, e.base)
		if !ok || e.glob == "" {
			return false
		}
		for glob := filepath.Dir(e.glob); glob != "."; glob = filepath.Dir(glob) {
			if matched, _ := doublestar.Match(glob, rest); matched {
				return true
			}
		}
		return false
	})
}

// Beside reports whether a path is in the same folder as a member of the set.
func (p *Set) Beside(path string) bool {
	dir := filepath.Dir(path)
	return p != nil && slices.ContainsFunc(p.entries, func(e entry) bool {
		if e.glob == "" {
			return filepath.Dir(e.base) == dir
		}
		rest, ok := sandbox.Relative(dir, e.base)
		folders := filepath.Dir(e.glob)
		if rest == "" {
			return ok && (folders == "." || folders == "**")
		}
		matched, _ := doublestar.Match(folders, rest)
		return ok && matched
	})
}

// Empty reports whether the set has no member.
func (p *Set) Empty() bool { return p == nil || len(p.entries) == 0 }

// Resembles reports whether the set has a glob, or a member whose name up to its first dot starts this name.
// Temporary files are often named after the file that they will replace.
func (p *Set) Resembles(name string) bool {
	return p != nil && slices.ContainsFunc(p.entries, func(e entry) bool {
		stem, _, _ := strings.Cut(strings.ToLower(filepath.Base(e.base)), ".")
		return e.glob != "" || stem != "" && strings.HasPrefix(strings.ToLower(name), stem)
	})
}
