// Package filekind tells locks, logs, journals and temporary files from data, by the conventions for their names.
package filekind

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox/spec"
)

// LogSuffix ends the names of the files that are searched for errors, as stderr is.
const LogSuffix = ".log"

// IsLog reports whether a file is a log.
func IsLog(path string) bool { return strings.HasSuffix(path, LogSuffix) }

// IsLock reports whether a file is, by its name, a lock and not data.
func IsLock(path string) bool { return slices.Contains([]string{".lock", ".pid"}, filepath.Ext(path)) }

// IsJournal recognises a file that SQLite keeps beside a database, and truncates under its own locks.
func IsJournal(path string) bool {
	return slices.ContainsFunc([]string{"-journal", "-wal", "-shm"}, func(end string) bool {
		return strings.HasSuffix(path, end)
	})
}

// IsJournalOf reports whether a file belongs to one of the other files that a run wrote, as a database's journal does.
func IsJournalOf(file spec.File, result *spec.Result) bool {
	return IsJournal(file.Real) && slices.ContainsFunc(result.Files, func(f spec.File) bool {
		return f.Real == file.Real[:strings.LastIndexByte(file.Real, '-')]
	})
}

var (
	temporaryName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i).\.(tmp([._-]?\d\w*|[._-]\w{6,})?|part|partial|new|prom\.\d+)$|^\.?tmp[._-]\d+$`)
	})
	temporaryFolderName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^tmp([a-z0-9_]{8}|\.\w{10})$`)
	})
)

// IsLeftover reports whether a write is a temporary file or folder that the script did not remove.
func IsLeftover(w spec.Write) bool {
	name := filepath.Base(w.Path)
	switch {
	case w.Undone || w.Op != spec.OpCreate && w.Op != spec.OpModify:
		return false
	case w.Folder:
		return temporaryFolderName().MatchString(name)
	case w.Temporary:
		// A spool may be filled with unique names on purpose.
		return !IsLock(name) && (format.OfFile(name) == "" || strings.HasPrefix(name, "tmp") || name[0] == '.')
	}
	return temporaryName().MatchString(name)
}
