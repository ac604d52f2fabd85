// Package changes says whether the changes in a git checkout reach what a plan names, or what its legs read, listed and
// looked for. Every doubt counts as a yes.
package changes

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// Set is what has changed in one checkout. Its paths are absolute, and their folders hold no link.
type Set struct {
	// changed holds the paths that differ, or of which git cannot tell. All that is beneath them counts too.
	changed map[string]bool
	above   map[string]bool // the folders above those
	// relisted holds the folders that have gained or lost an entry.
	relisted map[string]bool
}

func newSet() *Set {
	return &Set{changed: map[string]bool{}, above: map[string]bool{}, relisted: map[string]bool{}}
}

func (s *Set) add(path string) {
	s.changed[path] = true
	for dir := range foldersAbove(path) {
		s.above[dir] = true
	}
}

// foldersAbove yields each folder above a path, the nearest first, but not the root.
func foldersAbove(path string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for dir := filepath.Dir(path); len(dir) > 1; dir = filepath.Dir(dir) {
			if !yield(dir) {
				return
			}
		}
	}
}

// ReachesInput reports whether a file has changed, or anything in a folder.
func (s *Set) ReachesInput(path string) bool {
	real, changed := s.walk(path)
	return changed || s.above[real]
}

// ReachesVisit reports whether a call on a path could have had another answer before the changes.
func (s *Set) ReachesVisit(visit spec.Visit) bool {
	real, changed := s.walk(visit.Path)
	return changed || visit.Opened && s.relisted[real]
}

// walk follows a path as the kernel does. It returns where that ends, and whether any name on the way has changed.
func (s *Set) walk(path string) (real string, changed bool) {
	const maxLinks = 40
	real = "/"
	for rest, links := strings.Split(path, "/"), 0; len(rest) > 0; {
		real, rest = filepath.Join(real, rest[0]), rest[1:]
		if s.changed[real] {
			return real, true
		}
		target, err := os.Readlink(real)
		if err != nil || links == maxLinks {
			continue
		}
		links++
		real, rest = filepath.Dir(real), append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, false
}
