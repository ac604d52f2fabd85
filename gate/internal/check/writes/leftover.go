package writes

import (
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

const removeLeftover = "have the script rename it into place or remove it, on every path through its code, or such " +
	"files pile up"

// leftovers warns of the temporary files that `writes` covers only by their folder or by a glob.
func leftovers(s *check.Sheet) []check.Check {
	var left []string
	for _, write := range s.Result.Effects.Writes {
		isOutput := slices.ContainsFunc(s.All, func(v *compare.Output) bool { return v.File.Real == write.Path })
		if filekind.IsLeftover(write) && s.Writes.Covers(write.Path) && !s.Writes.Names(write.Path) && !isOutput {
			left = append(left, s.Show(write.Path))
		}
	}
	// A leg that the gate ended may have been about to rename one.
	if len(left) == 0 || s.Fault != nil || s.Result.Stopped != "" || s.Result.Lasted && len(left) <= s.Result.Run {
		return nil
	}
	return []check.Check{{
		ID: "writes", Status: check.Warn, NeverBlameSandbox: true, Hint: removeLeftover,
		Detail: "left a temporary file behind: " + quote.Some(left),
	}}
}

// leftByKill reports whether a write is the temporary file for an allowed one, in a fault leg that killed the script.
// No script can remove that as it dies.
func leftByKill(s *check.Sheet, w spec.Write) bool {
	return s.Fault != nil && s.Fault.Kind.Name == "killed" && filekind.IsLeftover(w) && s.Writes.Beside(w.Path) &&
		!format.IsTextfile(w.Path)
}
