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

// Atomic warns of a file of which a reader could see half.
func Atomic(s *check.Sheet) {
	var exposed []string
	for _, write := range s.Result.Effects.Writes {
		// A reader takes a data file from the moment that it is there. Other files, such as databases, are often made
		// to be changed in place.
		halfWritten := write.InPlace && write.Op == spec.OpModify ||
			(write.InPlace || write.Patched) && isDataFile(s, write.Path)
		if halfWritten && !filekind.IsLock(write.Path) && !filekind.IsJournal(write.Path) && !isState(s, write) {
			exposed = append(exposed, s.Show(write.Path))
		}
	}
	if len(exposed) > 0 {
		s.Add("atomic", "", check.Warn, "%s was overwritten in place, or first made there, so a reader could see half of it",
			quote.Some(exposed)).Hint =
			"write a temporary file in the same folder, then " + s.Language.Traits().Phrases.Rename
	} else if s.Result.Traced && len(s.Result.Effects.Writes) > 0 && s.Result.Stopped == "" {
		s.Pass("atomic", "", "nothing was overwritten in place")
	}
}

// isState reports whether a recording took a file for the script's state, which has no other reader.
func isState(s *check.Sheet, write spec.Write) bool {
	isOutput := func(v *compare.Output) bool { return v.IsFile() && v.File.Real == write.Path }
	return s.Recorded && !format.IsTextfile(write.Path) && !slices.ContainsFunc(s.All, isOutput) &&
		(write.Carried || s.Writes != nil && s.Writes.Names(write.Path))
}

// isDataFile reports whether the plan, or else the file's name, gives a file a format with a structure.
func isDataFile(s *check.Sheet, path string) bool {
	for _, v := range s.All {
		if v.IsFile() && v.File.Real == path && v.Format != "" {
			return !format.Lookup(v.Format).Unstructured && !v.IsDatabase() || format.IsTextfile(path)
		}
	}
	return format.OfFile(path) != ""
}
