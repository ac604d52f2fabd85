package content

import (
	"bytes"
	"slices"
)

// This file searches a source, in any language, for the way in which it finds files from its own place.

var (
	comment = Pattern(`(?m)^[ \t]*#.*`)
	// These are searched for one by one, since a regular expression with no fixed start is slower than the compiler.
	ownName  = Pattern(`\$\{?0\b`)
	ownPlace = []string{"BASH_SOURCE", "FindBin", "__FILE__", "__file__", "argv[0]", "sys.path[0]"}
	// The first step up leads from the script to its folder.
	stepUp  = Pattern(`dirname|\.parent\b|%/\*`)
	dotDots = Pattern(`(?:^|[^.])\.\.[/"']|pardir|updir`)
	parents = Pattern(`\.parents\[(\d)\]`)
)

// maxClimb bounds the folders above a script's own in which its files are looked for.
const maxClimb = 3

// AsksOwnPlace reports whether a source works out where it is.
func AsksOwnPlace(source []byte) bool {
	return namesOwnPlace(source) && namesOwnPlace(comment().ReplaceAll(source, nil))
}

func namesOwnPlace(text []byte) bool {
	return ownName().Match(text) ||
		slices.ContainsFunc(ownPlace, func(name string) bool { return bytes.Contains(text, []byte(name)) })
}

// Climb returns how many folders above its own a source may reach from there. It errs on the high side.
func Climb(source []byte) int {
	if !AsksOwnPlace(source) {
		return 0
	}
	code := comment().ReplaceAll(source, nil)
	levels := max(len(stepUp().FindAll(code, -1))-1, 0)
	for rest := code; levels < maxClimb; levels++ {
		found := dotDots().FindIndex(rest)
		if found == nil {
			break
		}
		rest = rest[found[1]:]
	}
	for _, match := range parents().FindAllSubmatch(code, -1) {
		levels = max(levels, int(match[1][0]-'0'))
	}
	return min(levels, maxClimb)
}
