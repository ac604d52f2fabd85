package vary

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gate/gate/gate/internal/experiment"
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
		// A process may end at any time, so its files get no faults. What the script writes is its state.
		g, found := findGiven(given, use.Path)
		if !found || isOfProcess(use.Path) && !h.withProcesses || use.Wrote || use.Listed || !use.Read && !use.Looked ||
			slices.Contains(effects.Opened, use.Path) {
			continue
		}
		in := &input{name: h.Show(use.Path), source: h.Show(use.Path), use: use, first: true}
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
		g.Data = in.data
		in.Input = experiment.Input{Class: experiment.File, File: g}
		inputs = append(inputs, in)
	}
	return inputs
}

func isOfProcess(path string) bool {
	matches, _ := filepath.Match("/proc/[0-9]*", topOf(path))
	return matches
}

// fewProcesses keeps the files of a few processes, for each name of a file. It prefers those that hold most of the words
// of the code and of the output, since a script mostly picks a process by its name.
func (s *Space) fewProcesses(inputs []*input) []*input {
	const few = 2
	score, byName := map[*input]int{}, map[string][]*input{}
	for _, in := range inputs {
		if in.Class != experiment.File || !isOfProcess(in.use.Path) {
			continue
		}
		score[in] = 0
		for word := range wordsOf(string(in.data[:min(len(in.data), maxSearched)])) {
			if unicode.IsLetter(rune((word + ".")[0])) && (s.mentioned[word] || s.printed[word]) {
				score[in]++
			}
		}
		if name := filepath.Base(in.use.Path); name != "environ" && name != "cmdline" && in.use.Read {
			byName[name] = append(byName[name], in)
		}
	}
	kept := map[*input]bool{}
	for _, all := range byName {
		slices.SortStableFunc(all, func(a, b *input) int { return score[b] - score[a] })
		for _, in := range all[:min(len(all), few)] {
			kept[in] = true
		}
	}
	return slices.DeleteFunc(inputs, func(in *input) bool {
		_, ofProcess := score[in]
		return ofProcess && !kept[in]
	})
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

func (in *input) isKernels() bool {
	return sandbox.Within(in.use.Path, "/proc") || sandbox.Within(in.use.Path, "/sys")
}

// isLog reports whether a file may rightly be empty, or end anywhere.
func (in *input) isLog() bool {
	return strings.HasSuffix(in.use.Path, ".log") || sandbox.Within(in.use.Path, "/var/log")
}
