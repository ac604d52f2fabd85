package verdict

import (
	"cmp"
	"fmt"

	"github.com/gate/gate/gate/internal/quote"
)

// DifferenceKind says in what way a part of an output differs.
type DifferenceKind string

// The kinds of difference.
const (
	Lost    DifferenceKind = "lost"
	Retyped DifferenceKind = "retyped"
	Changed DifferenceKind = "changed"
	Gained  DifferenceKind = "gained"
)

// Difference is one way in which an output is not what it was compared with. It stands for all that are like it.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Key is a series with its labels, a path in JSON, a field of a row, or a line.
	Key string `json:"key"`
	// Want and Got are the two values, or for Retyped the two types. Each is empty if there is none.
	Want string `json:"want,omitempty"`
	Got  string `json:"got,omitempty"`
	// Pattern says how a number changed, if that looks like a mistake of a known kind.
	Pattern string `json:"pattern,omitempty"`
	Count   int    `json:"count"`
	// Others names the first few of those that are like it, and MoreOthers is true if there are more names.
	Others     []string `json:"others,omitempty"`
	MoreOthers bool     `json:"more_others,omitempty"`
}

func (d Difference) String() string {
	var line string
	switch d.Kind {
	case Lost:
		line = "lacks " + d.Key
	case Gained:
		line = "also has " + d.Key
	default:
		line = fmt.Sprintf("%s is %s, not %s", d.Key, cmp.Or(d.Got, "unstated"), cmp.Or(d.Want, "unstated"))
	}
	if d.Pattern != "" {
		line += " (" + d.Pattern + ")"
	}
	if d.Count > 1 {
		line += fmt.Sprintf("; likewise %d more", d.Count-1)
	}
	if len(d.Others) > 0 {
		line += ": " + quote.Some(d.Others)
	}
	if d.MoreOthers {
		line += " and others"
	}
	return line
}
