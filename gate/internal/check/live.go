package check

import (
	"fmt"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// Live is the evidence for the check on the live paths.
type Live struct {
	Dir     string // the plan's folder
	Changes []verdict.LiveChange
	Gaps    []census.Gap
	// Writes holds what any leg may write. Such a path need not exist yet.
	Writes *pathset.Set
	// Unprotected is true if legs really ran with no isolation, so that a change may be theirs.
	Unprotected bool
}

// JudgeLive makes the checks on the census, and says what it could not prove.
func JudgeLive(l Live) (checks []Check, notProven []string) {
	const maxGapChecks = 20
	// A census that could not see a path must not pass for one that saw no change.
	for _, gap := range l.Gaps {
		path := quote.Path(l.Dir, gap.Path)
		c := Check{ID: "live", Status: Unknown, Detail: fmt.Sprintf("%s could not be censused: %s", path, gap.Reason)}
		switch gap.Kind {
		case census.Unhashed:
			notProven = append(notProven, path+" is over 1 GiB, and was compared by its metadata")
			continue
		case census.Missing:
			if l.Writes.Covers(gap.Path) || l.Writes.Beneath(gap.Path) {
				continue
			}
			c.Hint = "check the spelling, which takes no glob; if the script is to create it, name it in `writes` too"
		default:
			c.Hint = "run the gate as an account that can read it, or name it in `busy`"
		}
		if len(checks) < maxGapChecks {
			checks = append(checks, c)
		}
	}
	changed := quote.Some(lists.Map(l.Changes, verdict.LiveChange.String))
	switch {
	case len(l.Changes) > 0 && l.Unprotected:
		checks = append(checks, Check{
			ID: "live", Status: Fail, Detail: "with no isolation, " + changed,
			Hint: "look at those paths now; `gate doctor` says how to get isolation",
		})
	case len(l.Changes) > 0:
		checks = append(checks, Check{
			ID: "live", Status: Unknown, Detail: "during the run, another process made changes: " + changed,
			Hint: "run again when it is quiet, or name what others change in `busy`",
		})
	case len(checks) == 0:
		checks = append(checks, Check{ID: "live", Status: Pass, Detail: "nothing changed"})
	}
	return checks, notProven
}
