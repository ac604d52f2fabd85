package adopt

import (
	"fmt"
	"slices"
	"strings"
)

// Stop is something that could break production or lose someone's work. Only [Site.Force] goes past one.
type Stop struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"` // with what to do next
}

// Cause is the kind of a [Stop], as a receipt names it.
type Cause string

// The causes of a stop.
const (
	CannotStart    Cause = "cannot-start"
	NotAScript     Cause = "not-a-script"
	Edited         Cause = "edited"
	NotRecorded    Cause = "not-recorded"
	Signed         Cause = "signed"
	MissingInput   Cause = "missing-input"
	OtherInput     Cause = "other-input"
	MissingModule  Cause = "missing-module"
	DoubtfulModule Cause = "doubtful-module"
	ShadowedModule Cause = "shadowed-module"
	SharedModule   Cause = "shared-module"
	ModuleMode     Cause = "module-mode"
	NotInstalled   Cause = "not-installed"
	NoData         Cause = "no-data"
	Untraced       Cause = "untraced"
)

// findings collects what the checks of one command find.
type findings struct {
	stops    []Stop
	warnings []string
	judged   []string // the files beside the script of which there is nothing more to say
}

func (f *findings) stop(cause Cause, format string, args ...any) {
	if stop := (Stop{cause, fmt.Sprintf(format, args...)}); !slices.Contains(f.stops, stop) {
		f.stops = append(f.stops, stop)
	}
}

func (f *findings) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// maxListed bounds the findings of one kind that are shown.
const maxListed = 10

// listStops gives each stop a line of its own.
func listStops(stops []Stop) string {
	var text strings.Builder
	counts := map[Cause]int{}
	hidden := 0
	for _, stop := range stops {
		counts[stop.Cause]++
		if counts[stop.Cause] > maxListed {
			hidden++
			continue
		}
		text.WriteString("\n- " + stop.Message)
	}
	if hidden > 0 {
		fmt.Fprintf(&text, "\n- %d more of those kinds", hidden)
	}
	return text.String()
}
