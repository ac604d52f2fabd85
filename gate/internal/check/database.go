package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads an output that is a database, whose content is spread over a file and its journals.

// Paths lists the files that must be collected to judge a file output.
func (o Output) Paths(resolve func(string) string) []string {
	paths := []string{o.Path}
	for _, suffix := range format.Lookup(o.Format).Journals {
		// The journals lie beside the database itself, and not beside a link to it.
		paths = append(paths, resolve(o.Path)+suffix)
	}
	return paths
}

func (o Output) isDatabase() bool { return format.Lookup(o.Format).Journals != nil }

// readDatabase parses the view at once, and replaces its bytes with its rows as text. Every check that searches or
// compares an output then sees the rows, and not the pages, whose bytes differ where the rows do not.
func (v *view) readDatabase(result *spec.Result) {
	journals := map[string][]byte{}
	for _, suffix := range format.Lookup(v.Format).Journals {
		path := v.file.Real + suffix
		var journal spec.File
		if i := slices.IndexFunc(result.Files, func(f spec.File) bool { return f.Real == path }); i >= 0 {
			journal = result.Files[i]
		}
		written := wasWritten(result, path)
		if journal.Problem != "" || written && !journal.Exists && !wasRemoved(result, path) {
			v.parseErr = fmt.Errorf("its %s file could not be read; name the database by its real path, "+
				"and leave that file to SQLite", suffix)
		}
		// A commit to a write-ahead log leaves the database's own file as it was.
		v.written = v.written || written && len(journal.Data) > 0 && !journal.Stale
		v.truncated = v.truncated || journal.Truncated
		journals[suffix] = journal.Data
	}
	raw := v.data
	v.parsed, v.data = true, nil
	if v.parseErr != nil || v.truncated || !v.present() {
		return
	}
	v.document, v.parseErr = format.Parse(v.Format, raw, format.Options{Journals: journals})
	if v.document != nil {
		v.data = v.document.Text
	}
}

func wasWritten(result *spec.Result, path string) bool {
	return slices.ContainsFunc(result.Effects.Writes,
		func(w spec.Write) bool { return w.Path == path && changesContent(w) })
}

func wasRemoved(result *spec.Result, path string) bool {
	return slices.ContainsFunc(result.Effects.Writes, func(w spec.Write) bool {
		return w.Path == path && (w.Op == spec.OpRemove || w.Op == spec.OpRename)
	})
}

// isUnreadDatabase reports whether the view is a database whose rows are not known, so that it has no text.
func (v *view) isUnreadDatabase() bool { return v.isDatabase() && v.parseErr != nil }

// RecogniseFile is format.Recognise for a file that a run wrote. It reads a database together with its journals.
func RecogniseFile(file spec.File, result *spec.Result) (name string, document *format.Document) {
	name, document = format.Recognise(file.Real, file.Data)
	if output := (Output{Kind: File, Path: file.Path, Format: name}); output.isDatabase() {
		document = fileView(output, result).document
	}
	return name, document
}

// IsJournalOf reports whether a file belongs to one of the other files that a run wrote, as a database's journal does.
func IsJournalOf(file spec.File, result *spec.Result) bool {
	return isJournal(file.Real) && slices.ContainsFunc(result.Files, func(f spec.File) bool {
		return f.Real == file.Real[:strings.LastIndexByte(file.Real, '-')]
	})
}
