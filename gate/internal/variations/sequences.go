package variations

import (
	"context"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
)

// This file compares the two scripts on the faults of their own state and writes. Each script has its own points at which
// it can be killed, so each is judged alone, and the subject does worse if only it is found at fault.

// sequences judges the faults of one script.
type sequences struct {
	*side
	pair    *pair
	healthy *vary.Healthy
	faults  []*vary.Fault
}

func (p *pair) sequencesOf(ctx context.Context, s *side) (*sequences, error) {
	h := s.Describe(s.healthy.Result)
	h.Again, h.Kinds = s.healthy.Again, vary.FaultKinds()
	if h.KeepsState() {
		var control run
		if err := p.runAll(ctx, p.job(s, &control, vary.Control())); err != nil {
			return nil, err
		}
		h.Control = control.Result
	}
	return &sequences{s, p, h, vary.FaultsToCompare(h, vary.State, vary.Disk)}, nil
}

// firstFinding returns the first trial that finds something, or -1.
func (q *sequences) firstFinding(ctx context.Context, f *vary.Fault, trials []int) (found int, detail string, _ run, _ error) {
	runs := make([]run, len(trials))
	var jobs []job
	for i, trial := range trials {
		jobs = append(jobs, q.pair.job(q.side, &runs[i], f.Trials[trial].Edits...))
	}
	if err := q.pair.runAll(ctx, jobs...); err != nil {
		return -1, "", run{}, err
	}
	for i, trial := range trials {
		if outcome, isFinding := q.judge(f, trial, runs[i]); isFinding {
			return trial, outcome, runs[i], nil
		}
	}
	return -1, "", runs[0], nil
}

func (q *sequences) judge(f *vary.Fault, trial int, r run) (outcome string, isFinding bool) {
	leg, h := q.Expected, q.healthy
	leg.Fault, leg.Trial, leg.Accept, leg.Severity = f, trial, nil, nil
	sheet := check.NewSheet(leg, check.Evidence{Result: r.Result, Healthy: h.Result, Again: h.Again, Control: h.Control})
	faults.Judge(sheet)
	return sheet.Outcome, sheet.Finding.Cause != "" && sheet.Finding.Cause != verdict.LeavesFile
}

// suspects runs at most so many trials, briefly and all at once. It returns those of each fault that find something.
func (q *sequences) suspects(ctx context.Context, most int) (found map[*vary.Fault][]int, tried int, err error) {
	type attempt struct {
		fault *vary.Fault
		trial int
		run
	}
	var attempts []*attempt
	var jobs []job
	for _, f := range q.faults {
		// The first, the middle and the last point stand for all.
		trials := slices.Compact([]int{0, len(f.Trials) / 2, len(f.Trials) - 1})
		if len(jobs)+len(trials) > most {
			break
		}
		for _, trial := range trials {
			a := &attempt{fault: f, trial: trial}
			attempts, jobs = append(attempts, a), append(jobs, q.pair.briefJob(q.side, &a.run, f.Trials[trial].Edits...))
		}
	}
	if err := q.pair.runAll(ctx, jobs...); err != nil {
		return nil, 0, err
	}
	found = map[*vary.Fault][]int{}
	for _, a := range attempts {
		if _, isFinding := q.judge(a.fault, a.trial, a.run); isFinding {
			found[a.fault] = append(found[a.fault], a.trial)
		}
	}
	return found, len(jobs), nil
}

func (s *search) compareSequences(ctx context.Context) error {
	ours, err := s.sequencesOf(ctx, s.sides[ofSubject])
	if err != nil {
		return err
	}
	suspects, tried, err := ours.suspects(ctx, s.setup.Most/5) // Only a part of the budget goes here.
	if err != nil {
		return err
	}
	s.result.Run, s.result.Usable = s.result.Run+tried, s.result.Usable+tried
	var theirs *sequences
	for _, f := range ours.faults {
		if suspects[f] == nil {
			continue
		}
		trial, outcome, worse, err := ours.firstFinding(ctx, f, suspects[f])
		if err == nil && trial >= 0 && theirs == nil {
			theirs, err = s.sequencesOf(ctx, s.sides[ofBaseline])
		}
		if err != nil {
			return err
		} else if trial < 0 {
			continue
		}
		// A baseline that has no such fault keeps no state that could be harmed.
		same, old := -1, run{Result: theirs.healthy.Result}
		if i := slices.IndexFunc(theirs.faults, func(other *vary.Fault) bool { return other.Kind == f.Kind }); i >= 0 {
			var all []int
			for trial := range theirs.faults[i].Trials {
				all = append(all, trial)
			}
			if same, _, old, err = theirs.firstFinding(ctx, theirs.faults[i], all); err != nil {
				return err
			}
		}
		if same < 0 {
			d := describe(shown{variation{fault: f, trial: trial}, finding{harm: verdict.FailsRecovery}, [2]run{old, worse}}, 1)
			d.Subject.Problem, _, _ = strings.Cut(outcome, "\n")
			s.result.Differences, s.result.Quoted = append(s.result.Differences, d), append(s.result.Quoted, old.Result, worse.Result)
		}
	}
	return nil
}
