package fault

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the given files that the script used, and breaks each alone.

// maxSampleBytes is the size of the largest given file that is read, so that its data can be changed.
const maxSampleBytes = 4 << 20

func (h *Healthy) files() (inputs []*input) {
	effects := h.Result.Effects
	given, listed := map[string]spec.Given{}, map[string]bool{}
	for _, g := range h.Given {
		given[g.Path] = g
	}
	for _, use := range effects.Uses {
		listed[use.Path] = use.Listed
	}
	for _, use := range effects.Uses {
		// A process may end at any time, and what the script writes is its state.
		ofProcess, _ := filepath.Match("/proc/[0-9]*", topOf(use.Path))
		g, found := findGiven(given, use.Path)
		if !found || ofProcess || use.Wrote || use.Listed || !use.Read && !use.Looked ||
			slices.Contains(effects.Opened, use.Path) {
			continue
		}
		in := &input{class: file, name: h.Show(use.Path), source: h.Show(use.Path), use: use, given: g, first: true}
		in.data = g.Data
		if g.From != "" {
			info, err := os.Stat(g.From)
			if err != nil || !info.Mode().IsRegular() {
				continue
			} else if info.Size() <= maxSampleBytes {
				in.data, _ = os.ReadFile(g.From)
			}
		}
		for dir := filepath.Dir(use.Path); len(dir) > 1; dir = filepath.Dir(dir) {
			in.optional = in.optional || listed[dir]
		}
		in.give = func(a answer) Trial {
			return Trial{
				Apply: func(s *spec.Spec) { replaceGiven(s, a.changeFile(g, in.data)) },
				Reached: func(r *spec.Result) bool {
					return a.gone ||
						slices.ContainsFunc(r.Effects.Uses, func(u spec.Use) bool { return u.Path == use.Path })
				},
			}
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// topOf returns the first two names of a path.
func topOf(path string) string {
	parts := strings.SplitN(path, "/", 4)
	return strings.Join(parts[:min(len(parts), 3)], "/")
}

// findGiven describes a file that is given, by itself or in a folder.
func findGiven(given map[string]spec.Given, path string) (g spec.Given, found bool) {
	for dir := path; len(dir) > 1; dir = filepath.Dir(dir) {
		g, found = given[dir]
		if !found {
			continue
		}
		if rest, _ := sandbox.Relative(path, dir); rest != "" {
			return spec.Given{Path: path, From: filepath.Join(g.From, rest), Age: g.Age}, g.From != ""
		}
		return g, !g.Absent && !g.Denied && !g.Folder && g.Link == ""
	}
	return g, false
}

func (a answer) changeFile(g spec.Given, data []byte) spec.Given {
	switch {
	case a.gone:
		return spec.Given{Path: g.Path, Absent: true}
	case a.denied:
		g.Denied = true
	default:
		g.From, g.Size, g.Data = "", 0, a.applyTo(data)
		g.Then = edited(g.Then, func(later *[]byte) { *later = a.applyTo(*later) })
	}
	return g
}

func replaceGiven(s *spec.Spec, g spec.Given) {
	s.Given = slices.Clone(s.Given)
	if i := slices.IndexFunc(s.Given, func(old spec.Given) bool { return old.Path == g.Path }); i >= 0 {
		s.Given[i] = g
	} else {
		s.Given = append(s.Given, g)
	}
}

func (in *input) isKernels() bool {
	return sandbox.Within(in.use.Path, "/proc") || sandbox.Within(in.use.Path, "/sys")
}

// isLog reports whether a file may rightly be empty, or end anywhere.
func (in *input) isLog() bool {
	return strings.HasSuffix(in.use.Path, ".log") || sandbox.Within(in.use.Path, "/var/log")
}
