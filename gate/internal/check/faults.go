package check

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

func (j *judge) checkFault() {
	if j.Fault == nil {
		return
	}
	if j.Result.Stopped != "" {
		j.notJudged("faults", "", verdict.LegStopped)
		return
	}
	var lost keyList
	hasSeries := false
	for _, v := range j.views {
		// What a broken stub lets through may defeat the guess, so the whole run's guess is used.
		healthy := j.viewsOf(j.Healthy)[slices.Index(j.views, v)]
		if v.Format, v.guessed = healthy.Format, healthy.guessed; v.present() && !v.truncated &&
			len(bytes.TrimSpace(v.data)) > 0 {
			j.checkFormat(v)
		}
		before, errBefore := identities(healthy)
		after, errAfter := identities(v)
		for _, err := range []error{errBefore, errAfter} {
			if err != nil && !errors.Is(err, errNoDocument) {
				j.cannotCompare("faults", v, err)
				return
			}
		}
		if !format.Lookup(v.Format).Unstructured {
			gone := v.unmatched(before, after)
			lost = keyList{append(lost.first, gone.first...), lost.total + gone.total}
			hasSeries = hasSeries || before.Len() > 0 && !v.reportsStatus()
		}
	}
	called := slices.ContainsFunc(j.Result.Effects.Calls,
		func(c sandbox.Call) bool { return c.Program == j.Fault.Program })
	quiet := (j.Result.Exit == 0 || j.Result.Lasted) && len(bytes.TrimSpace(j.views[1].data)) == 0
	what := fmt.Sprintf("%s was %s", j.show(j.Fault.Program), j.Fault.Kind.Name)
	const hint = "exit non-zero or say so on stderr, so that somebody learns of it"
	switch {
	case !called:
		j.pass("faults", "", "this leg does not call %s", j.show(j.Fault.Program))
	case !quiet:
		j.pass("faults", "", "%s, and the script said so", what)
	case lost.total > 0:
		j.add("faults", "", Warn, "%s, yet the leg exited 0 with an empty stderr, and lost %s", what,
			lost).Hint = hint
	case !hasSeries && j.Fault.Kind.ReportsError &&
		(j.views[0].reportsStatus() || bytes.Equal(j.Result.Stdout.Data, j.Healthy.Stdout.Data)):
		j.add("faults", "", Warn, "%s, yet the leg exited 0 with an empty stderr; stdout: %s", what,
			quote.Sample(j.views[0].data)).Hint = hint
	default:
		j.pass("faults", "", "%s, and nothing was lost", what)
	}
}
