package record

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
)

// notebook collects the notes for the operator. The plan holds them as comments too.
type notebook struct {
	standIns *redact.StandIns
	notes    []string
	paths    map[string]int // how many each note has been about
}

func newNotebook(secrets *redact.StandIns) *notebook {
	return &notebook{standIns: secrets, paths: map[string]int{}}
}

// note takes its arguments for text from the script, which must stay on one line.
func (n *notebook) note(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = quote.Clip(string(n.standIns.Data([]byte(text))))
		}
	}
	if note := fmt.Sprintf(format, args...); !slices.Contains(n.notes, note) {
		n.notes = append(n.notes, note)
	}
}

// noteOnPath is note for something that may hold of thousands of paths.
func (n *notebook) noteOnPath(format string, args ...any) {
	n.paths[format]++
	if n.paths[format] <= quote.MaxNamed {
		n.note(format, args...)
	} else if n.paths[format] == quote.MaxNamed+1 {
		n.note(format, append([]any{"more"}, args[1:]...)...)
	}
}
