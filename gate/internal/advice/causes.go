package advice

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file puts the things that a leg lacked in the order in which they are likely to be why it failed.

// The evidence that something is the cause, the strongest first.
const (
	namedByScript = iota // its last words name it
	attempted            // it tried to run or open it
	lookedFor
)

func (m Missing) lastWords() string { return quote.Tail(m.Stderr) + "\n" + quote.Tail(m.Stdout) }

func (m Missing) rank(name string, wasAttempted bool) int {
	const shortest = 4 // A shorter base name may be any word of its data.
	said, base := m.lastWords(), filepath.Base(name)
	if hasWords(said, name) || len(base) >= shortest && hasWords(said, base) {
		return namedByScript
	}
	if wasAttempted {
		return attempted
	}
	return lookedFor
}

func (m Missing) rankProgram(program string) int { return m.rank(program, m.triedToRun(program)) }

func (m Missing) rankPath(lookup spec.Lookup) int {
	return m.rank(lookup.Path, lookup.Opened || lookup.ForWriting)
}

func (m Missing) triedToRun(program string) bool {
	isIt := func(c spec.Call) bool { return filepath.Base(c.Program) == filepath.Base(program) }
	return slices.ContainsFunc(m.Result.Effects.NotFound, isIt) || slices.ContainsFunc(m.Result.Effects.Unstarted, isIt)
}

// likeliest returns the first few of a list by their rank.
func likeliest[T any](list []T, rank func(T) int) []T {
	slices.SortStableFunc(list, func(a, b T) int { return rank(a) - rank(b) })
	return list[:min(len(list), maxCauses)]
}

// Causes advises on all that the leg lacked, the likeliest cause first.
func (m Missing) Causes() (hints []string) {
	var byRank [lookedFor + 1][]string
	add := func(rank int, hint string) { byRank[rank] = append(byRank[rank], hint) }
	for _, program := range m.likelyPrograms() {
		add(m.rankProgram(program), m.onProgram(program))
	}
	for _, lookup := range m.likelyPaths() {
		add(m.rankPath(lookup), m.OnPath(lookup))
	}
	for _, name := range m.likelyVariables() {
		add(m.rank(name, false), m.Env.advise(name))
	}
	return slices.Concat(append(byRank[:], m.Root())...)
}

// didWithout reports whether the run that was recorded lacked a path or a program too, and was healthy.
func (m Missing) didWithout(name string) bool {
	return slices.ContainsFunc(m.AbsentWhenRecorded, func(path string) bool {
		return sandbox.Within(name, path) || !strings.Contains(name, "/") && name == filepath.Base(path)
	})
}
