package compare

import (
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds all that a script publishes, whether or not its plan names it.

// Healthy is a leg as it runs with nothing changed.
type Healthy struct {
	Reader
	// Result and Again are two runs of it. Again may be nil.
	Result, Again *spec.Result
	// Others holds more runs, any of which may show that the script reads a file back, and so that it is state.
	Others []*spec.Result
}

// Pair is one output in two runs, read in the healthy one's format.
type Pair struct{ Before, After *Output }

// Pairs returns stdout, the plan's files, and the other files that a healthy run publishes.
func (h Healthy) Pairs(healthy, run *spec.Result) (pairs []Pair) {
	befores, afters := h.Read(healthy), h.Read(run)
	for _, file := range healthy.Files {
		output := h.outputOf(file)
		if !slices.ContainsFunc(befores, func(v *Output) bool { return v.File.Real == file.Real }) && h.isPublished(file) {
			befores, afters = append(befores, ReadFile(output, healthy)), append(afters, ReadFile(output, run))
		}
	}
	for i, before := range befores {
		if before.Kind == plan.Stderr || !before.Present() || before.Truncated {
			continue
		}
		pairs = append(pairs, inOneFormat(before, afters[i]))
	}
	return pairs
}

func (h Healthy) outputOf(file spec.File) plan.Output {
	return plan.Output{Kind: plan.File, Name: quote.Path(h.Dir, file.Real), Path: file.Path, Format: format.OfFile(file.Real)}
}

func inOneFormat(before, after *Output) Pair {
	if before.Format == "" {
		if name, document := format.Recognise("", before.Data); document != nil {
			before.Format = name
		}
	}
	if _, err := before.Parse(); err != nil && !IsTooLarge(err) || before.IsFile() && before.ReportsStatus() {
		// A file has no exit code, so its status is in its words.
		before = &Output{Output: before.Output, Data: before.Data, File: before.File, Written: true}
		before.Format = ""
	}
	after.Format = before.Format
	return Pair{before, after}
}

// Occasional returns the files that either of two runs publishes and a healthy run does not, as an alert may be.
func (h Healthy) Occasional(first, second *spec.Result) (pairs []Pair) {
	written := func(result *spec.Result) []spec.File {
		return slices.DeleteFunc(slices.Clone(result.Files), func(f spec.File) bool {
			return !f.Exists || !WasWritten(result, f.Real)
		})
	}
	// Names are taken without their numbers, which may be a time or a process id.
	shapeOf := func(file spec.File) string { return string(Shape([]byte(file.Real))) }
	seen, both := map[string]bool{}, Healthy{Result: h.Result, Others: []*spec.Result{first, second}}
	for _, file := range written(h.Result) {
		seen[shapeOf(file)] = true
	}
	for _, file := range slices.Concat(written(first), written(second)) {
		isRandom := slices.ContainsFunc(slices.Concat(first.Effects.Writes, second.Effects.Writes), func(w spec.Write) bool {
			return w.Path == file.Real && w.Temporary
		})
		if seen[shapeOf(file)] || isRandom || file.Truncated || !both.isPublished(file) {
			continue
		}
		seen[shapeOf(file)] = true
		read := func(result *spec.Result) *Output {
			output, files := h.outputOf(file), written(result)
			if i := slices.IndexFunc(files, func(f spec.File) bool { return shapeOf(f) == shapeOf(file) }); i >= 0 {
				output.Path = files[i].Path
			}
			return ReadFile(output, result)
		}
		pair := Pair{read(first), read(second)}
		if pair.Before.Present() {
			pair = inOneFormat(pair.Before, pair.After)
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

// isPublished reports whether a file that the plan does not name as an output is for others to read.
func (h Healthy) isPublished(file spec.File) bool {
	sameFile := func(f spec.File) bool { return f.Real == file.Real }
	switch {
	case h.Again != nil && !slices.ContainsFunc(h.Again.Files, sameFile), !utf8.Valid(file.Data), IsBlank(file.Data):
		return false
	case format.IsTextfile(file.Real):
		return true
	}
	uses := h.Result.Effects.Uses
	for _, other := range h.Others {
		if other != nil {
			uses = slices.Concat(uses, other.Effects.Uses)
		}
	}
	return !filekind.IsLock(file.Real) && !filekind.IsLog(file.Real) &&
		!slices.ContainsFunc(uses, func(u spec.Use) bool {
			return (u.Read || u.Locked) && filepath.Base(u.Path) == filepath.Base(file.Real)
		})
}

// Moving returns what differs between the two healthy runs.
func (h Healthy) Moving() *Moving {
	m := &Moving{}
	if h.Again != nil {
		for _, p := range h.Pairs(h.Result, h.Again) {
			m.Add(p.Before, p.After)
		}
	}
	return m
}
