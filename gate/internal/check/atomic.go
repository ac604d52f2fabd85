package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

func (j *judge) checkAtomic() {
	var exposed []string
	for _, write := range j.Result.Effects.Writes {
		// A reader takes a data file from the moment that it is there. Other files, such as databases, are often made
		// to be changed in place.
		halfWritten := write.InPlace && write.Op == spec.OpModify ||
			(write.InPlace || write.Patched) && j.isDataFile(write.Path)
		if halfWritten && !IsLock(write.Path) && !isJournal(write.Path) {
			exposed = append(exposed, j.show(write.Path))
		}
	}
	if len(exposed) > 0 {
		j.add("atomic", "", Warn, "%s was overwritten in place, or first made there, so a reader could see half of it",
			quote.Some(exposed)).Hint =
			"write a temporary file in the same folder, then " + j.Language.Phrases().Rename
	} else if j.Result.Traced && len(j.Result.Effects.Writes) > 0 && j.Result.Stopped == "" {
		j.pass("atomic", "", "nothing was overwritten in place")
	}
}

// isDataFile reports whether the plan, or else the file's name, gives a file a format with a structure.
func (j *judge) isDataFile(path string) bool {
	for _, v := range j.views {
		if v.isFile() && v.file.Real == path && v.Format != "" {
			return !format.Lookup(v.Format).Unstructured && !v.isDatabase() || format.IsTextfile(path)
		}
	}
	return format.OfFile(path) != ""
}

// IsLock reports whether a file is, by its name, a lock and not data.
func IsLock(path string) bool { return slices.Contains([]string{".lock", ".pid"}, filepath.Ext(path)) }

// isJournal recognises a file that SQLite keeps beside a database, and truncates under its own locks.
func isJournal(path string) bool {
	return slices.ContainsFunc([]string{"-journal", "-wal", "-shm"}, func(end string) bool {
		return strings.HasSuffix(path, end)
	})
}
