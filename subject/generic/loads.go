package generic

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
)

// computed matches a path up to the end of its last variable, command or other part that is worked out at run time.
var computed = content.Pattern("^.*(\\$[\\w:]+|[})`]|^~)")

// NamesFile reports whether a path, as a source spells it, may lead to a file. The path may hold quotes and a glob.
// Where its start is worked out at run time, or is the current folder, only the rest is compared.
func NamesFile(spelled, file string) bool {
	tail := computed().ReplaceAllString(spelled, "")
	isFixed := len(tail) == len(spelled)
	tail = filepath.Clean(strings.NewReplacer(`"`, "", "'", "").Replace(tail))
	if isFixed && filepath.IsAbs(tail) {
		matches, _ := filepath.Match(tail, file)
		real, err := filepath.EvalSymlinks(tail)
		return matches || err == nil && real == file
	}
	parts := slices.DeleteFunc(strings.Split(tail, "/"), func(part string) bool { return strings.Trim(part, ".") == "" })
	names := strings.Split(file, "/")
	// A bare * would match any file anywhere.
	if len(parts) == 0 || len(parts) > len(names) || slices.Equal(parts, []string{"*"}) {
		return false
	}
	matches, _ := filepath.Match(strings.Join(parts, "/"), strings.Join(names[len(names)-len(parts):], "/"))
	return matches
}
