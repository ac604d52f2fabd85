package compare

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads an output that is a database, whose content is spread over a file and its journals.

// IsDatabase reports whether the output's format is that of a database.
func (v *Output) IsDatabase() bool { return format.Lookup(v.Format).Journals != nil }

// readDatabase parses the output at once, and replaces its bytes with its rows as text. Every check that searches or
// compares an output then sees the rows, and not the pages, whose bytes differ where the rows do not.
func (v *Output) readDatabase(result *spec.Result) {
	journals := map[string][]byte{}
	for _, suffix := range format.Lookup(v.Format).Journals {
		path := v.File.Real + suffix
		var journal spec.File
		if i := slices.IndexFunc(result.Files, func(f spec.File) bool { return f.Real == path }); i >= 0 {
			journal = result.Files[i]
		}
		written := WasWritten(result, path)
		if journal.Problem != "" || written && !journal.Exists && !wasRemoved(result, path) {
			v.ParseErr = fmt.Errorf("its %s file could not be read; name the database by its real path, "+
				"and leave that file to SQLite", suffix)
		}
		// A commit to a write-ahead log leaves the database's own file as it was.
		v.Written = v.Written || written && len(journal.Data) > 0 && !journal.Stale
		v.Truncated = v.Truncated || journal.Truncated
		journals[suffix] = journal.Data
	}
	raw := v.Data
	v.parsed, v.Data = true, nil
	if v.ParseErr != nil || v.Truncated || !v.Present() {
		return
	}
	v.Document, v.ParseErr = format.Parse(v.Format, raw, format.Options{Journals: journals})
	if v.Document != nil {
		v.Data = v.Document.Text
	}
}

// WasWritten reports whether a run changed the content of a path.
func WasWritten(result *spec.Result, path string) bool {
	return slices.ContainsFunc(result.Effects.Writes,
		func(w spec.Write) bool { return w.Path == path && ChangesContent(w) })
}

func wasRemoved(result *spec.Result, path string) bool {
	return slices.ContainsFunc(result.Effects.Writes, func(w spec.Write) bool {
		return w.Path == path && (w.Op == spec.OpRemove || w.Op == spec.OpRename)
	})
}

// IsUnreadDatabase reports whether the output is a database whose rows are not known, so that it has no text.
func (v *Output) IsUnreadDatabase() bool { return v.IsDatabase() && v.ParseErr != nil }

// RecogniseFile is format.Recognise for a file that a run wrote. It reads a database together with its journals.
func RecogniseFile(file spec.File, result *spec.Result) (name string, document *format.Document) {
	name, document = format.Recognise(file.Real, file.Data)
	if format.Lookup(name).Journals != nil {
		document = ReadFile(plan.Output{Kind: plan.File, Path: file.Path, Format: name}, result).Document
	}
	return name, document
}
