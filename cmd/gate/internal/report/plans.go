package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

// Plans prints a row for each verdict of `gate test`, and then in full those that did not pass.
func (c *Console) Plans(verdicts []*verdict.Verdict, worst verdict.Outcome, view View) {
	if len(verdicts) == 0 {
		c.Out.Line("no plan was run")
		return
	}
	rows := [][]string{{"plan", "collector", "legs", "verdict", "reason"}}
	for _, v := range verdicts {
		rows = append(rows, []string{v.Name, cmp.Or(v.Subject.Path, "-"), fmt.Sprint(len(v.Legs)), string(v.Verdict),
			firstReason(v)})
	}
	out, lines := c.Out, aligned(rows)
	out.Line("%s%s", indent, lines[0])
	for i, v := range verdicts {
		out.Status(statusOf(v.Verdict), "%s", lines[i+1])
	}
	for _, v := range verdicts {
		updated := v.Run != nil && len(v.Run.Updated) > 0
		found := v.Faults != nil && v.Counts.Warned > 0
		if v.Verdict == verdict.Pass && !view.Verbose && !updated && !found {
			continue
		}
		out.Line("")
		out.Line("== %s", v.Name)
		switch {
		case v.Error != nil:
			out.Block("error: ", indent, v.Error.Message)
		case v.Refusal != nil:
			out.Block("refused: ", indent, v.Refusal.Code+": "+v.Refusal.Message)
			out.hint(v.Refusal.Hint)
		default:
			out.run(v, view, "")
		}
	}
	out.Line("")
	out.Line("%s: %s", Count(len(verdicts), "plan"), outcomeTally(verdicts))
	out.Outcome(worst)
}

// PlansJUnit renders the verdicts of `gate test`, with each test suite named for its plan.
func PlansJUnit(verdicts []*verdict.Verdict, view View) ([]byte, error) {
	var members []Member
	for _, v := range verdicts {
		// Each runner may have the checkout in another place.
		members = append(members, Member{strings.TrimPrefix(v.Name, view.Here+"/"), v})
	}
	return FleetJUnit(members)
}
