package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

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

const removeLeftover = "have the script rename it into place or remove it, on every path through its code, or such " +
	"files pile up"

// leftovers warns of the temporary files that `writes` covers only by their folder or by a glob.
func (j *judge) leftovers() []Check {
	var left []string
	for _, write := range j.Result.Effects.Writes {
		isOutput := slices.ContainsFunc(j.views, func(v *view) bool { return v.file.Real == write.Path })
		if IsLeftover(write) && j.Writes.Covers(write.Path) && !j.Writes.Names(write.Path) && !isOutput {
			left = append(left, j.show(write.Path))
		}
	}
	// A leg that the gate ended may have been about to rename one.
	if len(left) == 0 || j.Fault != nil || j.Result.Stopped != "" || j.Result.Lasted && len(left) <= j.Result.Run {
		return nil
	}
	return []Check{{
		ID: "writes", Status: Warn, neverBlameSandbox: true, Hint: removeLeftover,
		Detail: "left a temporary file behind: " + quote.Some(left),
	}}
}

// leftByKill reports whether a write is the temporary file for an allowed one, in a fault leg that killed the script.
// No script can remove that as it dies.
func (j *judge) leftByKill(w spec.Write) bool {
	return j.Fault != nil && j.Fault.Kind.Name == "killed" && IsLeftover(w) && j.Writes.Beside(w.Path) &&
		!format.IsTextfile(w.Path)
}
