package variations

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges a variation that leads a script to a call which the plan cannot answer. That is no evidence that the
// scripts agree, but it may show that they part ways. An edit is then compared with a made-up answer to the call.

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

// missedCalls returns the calls of programs that no stub answered, or that are not there. It leaves out those of a healthy
// run.
func (s *side) missedCalls(run *spec.Result) []spec.Call {
	healthy := s.healthy.Result.Effects
	known := slices.Concat(healthy.Calls, healthy.Unstarted, healthy.NotFound)
	missed := slices.DeleteFunc(slices.Clone(run.Effects.Calls), func(c spec.Call) bool { return c.Stub >= 0 })
	for _, call := range slices.Concat(run.Effects.Unstarted, run.Effects.NotFound) {
		if !slices.ContainsFunc(known, ofSameProgram(call)) {
			known, missed = append(known, call), append(missed, call)
		}
	}
	return missed
}

// ofSameProgram takes a program's name and its path for the same.
func ofSameProgram(call spec.Call) func(spec.Call) bool {
	return func(other spec.Call) bool { return filepath.Base(other.Program) == filepath.Base(call.Program) }
}

// argumentsOf leaves out what may differ between two runs: numbers, such as a pid or the time, and temporary files.
func argumentsOf(call spec.Call) string {
	args := slices.DeleteFunc(slices.Clone(call.Args), func(arg string) bool {
		return advice.IsOwnPath(arg) || strings.Contains(arg, "/tmp/")
	})
	return string(compare.Shape([]byte(strings.Join(args, " "))))
}

// otherCall describes such a call that only one of the scripts makes, if the subject is an edit. A call on a bad day is
// often the alert itself.
func (j *judge) otherCall(old, now *spec.Result) string {
	if j.subject.Code.rewritten || old.Stopped+now.Stopped != "" {
		return ""
	}
	runs, sides := [2]*spec.Result{old, now}, [2]*side{j.baseline, j.subject}
	for _, i := range []int{ofSubject, ofBaseline} {
		theirs := sides[1-i].missedCalls(runs[1-i])
		for _, call := range sides[i].missedCalls(runs[i]) {
			isSame := func(other spec.Call) bool {
				return ofSameProgram(call)(other) && argumentsOf(other) == argumentsOf(call)
			}
			if !slices.ContainsFunc(theirs, isSame) {
				// The arguments are not shown, since they may hold a secret.
				return fmt.Sprintf("only the %s makes a call of %s that no stub answers", [2]string{"baseline", "subject"}[i],
					quote.Text(call.Program))
			}
		}
	}
	return ""
}

// droppedCall returns the program of a stub that the baseline calls only on another day than the leg's, if an edit then
// makes no such call at all.
func (j *judge) droppedCall(v variation, old, now *spec.Result) string {
	if j.subject.Code.rewritten || slices.ContainsFunc(v.edits(), addsStub) {
		return ""
	}
	firstUnusual := func(s *side, run *spec.Result) int {
		return slices.IndexFunc(run.Effects.Calls, func(call spec.Call) bool {
			return !slices.ContainsFunc(s.healthy.Result.Effects.Calls, func(usual spec.Call) bool {
				// A stub that is used up is added again, at the end.
				return usual.Stub == call.Stub || usual.Program == call.Program && call.Stub >= len(s.Own.Leg.Stubs)
			})
		})
	}
	if i := firstUnusual(j.baseline, old); i >= 0 && firstUnusual(j.subject, now) < 0 {
		return old.Effects.Calls[i].Program
	}
	return ""
}

// addAnswers follows up a variation on which both scripts make such a call, once for each way that leads there. It reports
// whether the call kept the variation from being evidence.
func (s *search) addAnswers(n *node, runs [2]run) (wasUnanswered bool) {
	const most = 2 * batchSize
	theirs := s.sides[ofBaseline]
	missed := theirs.missedCalls(runs[ofBaseline].Result)
	way := fmt.Sprint(n.traces[ofBaseline].exit, n.traces[ofBaseline].lines, n.fault != nil && n.fault.Kind.Group == vary.Broken)
	if len(missed) > 0 && !s.sides[ofSubject].Code.rewritten && !s.answered[way] && len(s.answered) < most {
		s.answered[way] = true
		answer := func(fails bool) func() []move {
			return func() []move {
				return lists.Map(missed, func(call spec.Call) move { return move{Step: vary.Answering(call, fails)} })
			}
		}
		s.add(soon, n, func(answered *node) {
			if !answered.agrees {
				s.add(soon, n, nil, answer(true))
			}
		}, answer(false))
	}
	return len(theirs.unansweredIn(runs[ofBaseline].Result)) > 0
}
