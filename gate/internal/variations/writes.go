package variations

import (
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file compares what the scripts do to files only on a variation, apart from what they publish. What they do on a
// healthy day is the leg's own to judge.

// touched returns the paths that some runs wrote or tried to, without their numbers, which may be a time or a process id.
func touched(runs ...*spec.Result) map[string]bool {
	shapes := map[string]bool{}
	for _, run := range runs {
		for _, w := range run.Effects.Writes {
			shapes[shapeOf(w.Path)] = true
		}
		for _, d := range run.Effects.Denied {
			shapes[shapeOf(d.Path)] = true
		}
	}
	return shapes
}

func shapeOf(path string) string { return string(compare.Shape([]byte(path))) }

// spoiledBy returns a file that was there, and that only the subject removes or changes, or would if the sandbox let it.
func (j *judge) spoiledBy(old, now *spec.Result) string {
	expected := map[string]bool{}
	for _, run := range []*spec.Result{old, j.baseline.healthy.Result, j.subject.healthy.Result} {
		for _, w := range attempts(run) {
			expected[w.Path] = true
		}
	}
	for _, w := range attempts(now) {
		isLog := w.Op == spec.OpModify && filekind.IsLog(w.Path)
		if w.Op != spec.OpCreate && compare.ChangesContent(w) && !expected[w.Path] && !isLog {
			return quote.Path(j.subject.Expected.Dir, w.Path)
		}
	}
	return ""
}

// attempts returns the writes of a run, with those that the host would have allowed.
func attempts(run *spec.Result) []spec.Write {
	writes := slices.Clone(run.Effects.Writes)
	for _, d := range run.Effects.Denied {
		if d.BySandbox && !d.Own && !d.OpenOnly {
			writes = append(writes, spec.Write{Path: d.Path, Op: d.Op})
		}
	}
	return writes
}

// compareMarkers reports an empty file that only one script leaves, as one may to raise an alarm. One in the temporary
// folder is more likely to be where a program's errors went.
func (j *judge) compareMarkers(old, now *spec.Result, report func(output string, d format.Difference)) {
	for _, kind := range []format.DifferenceKind{format.Lost, format.Gained} {
		expected, markers := touched(now, j.baseline.healthy.Result, j.subject.healthy.Result), map[string]bool{}
		for _, w := range old.Effects.Writes {
			markers[w.Path] = w.Op == spec.OpCreate && !w.Temporary && !w.Undone && !expected[shapeOf(w.Path)] &&
				!filekind.IsLock(w.Path) && !filekind.IsLog(w.Path) &&
				!slices.Contains([]string{"/tmp", "/var/tmp"}, filepath.Dir(w.Path))
		}
		for _, file := range old.Files {
			if markers[file.Real] && file.Exists && compare.IsBlank(file.Data) && !file.Truncated {
				report(quote.Path(j.subject.Expected.Dir, file.Real), format.Difference{Kind: kind, Key: "an empty file"})
			}
		}
		old, now = now, old
	}
}
