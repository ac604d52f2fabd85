package variations

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges a variation that leads a script to a call which the plan cannot answer. That is no evidence that the
// scripts agree, but it may show that they part ways.

// unansweredIn returns the end of a sentence for each such call, which starts with "no stub".
func (s *side) unansweredIn(run *spec.Result) (missed []string) {
	calls := advice.Calls{Stubs: s.Expected.Stubs, Dir: s.Expected.Dir, Patterns: advice.Patterns{}}
	for _, call := range calls.UnansweredIn(run.Effects) {
		missed = append(missed, call.What)
	}
	return missed
}

// ownCall describes a call that the plan cannot answer, and that only the subject makes.
func (j *judge) ownCall(old, now *spec.Result, theirs faults.Conduct) string {
	missed := j.subject.unansweredIn(now)
	// Both may go on to ask one program for more, and each for something else.
	asksOtherwise := false
	for _, ours := range now.Effects.Calls {
		for _, other := range old.Effects.Calls {
			if ours.Stub < 0 && other.Stub < 0 && ours.Program == other.Program {
				if slices.Equal(ours.Args, other.Args) {
					return ""
				}
				asksOtherwise = true
			}
		}
	}
	if len(missed) == 0 || !theirs.Coped() && !asksOtherwise {
		return ""
	}
	return "the subject makes a call that the baseline does not, and no stub " + missed[0]
}

// otherEndAfterCall describes exit codes that differ after such a call of the baseline's. A script often asks for details
// only on its way to an alert. One that is written anew may need no such call, and need only not succeed if it makes it.
func (j *judge) otherEndAfterCall(old, now *spec.Result) string {
	missed := j.baseline.unansweredIn(old)
	if len(missed) == 0 || old.Exit == now.Exit || old.Stopped+now.Stopped != "" ||
		j.baseline.healthy.Result.Exit != j.subject.healthy.Result.Exit ||
		j.subject.Code.rewritten && (now.Exit != 0 || !slices.Equal(missed, j.subject.unansweredIn(now))) {
		return ""
	}
	return fmt.Sprintf("the baseline exits %d and the subject exits %d, after a call of the baseline's: no stub %s",
		old.Exit, now.Exit, missed[0])
}
