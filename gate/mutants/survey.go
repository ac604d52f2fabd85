// Package mutants runs the mutants of a subject, each through the legs that reach it.
package mutants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/variations"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

const (
	// A mutant has this many times as long as the subject took, and at least shortestMutantTime.
	mutantTimeFactor   = 5
	shortestMutantTime = time.Second
)

// Survey is what the legs of a plan do with the unaltered subject. None of it is evidence for a verdict.
type Survey struct {
	// LeftOut names the legs whose connections are real, which no mutant goes through.
	LeftOut []string
	// Uncovered names those whose lines are not known, and which are therefore taken to reach every line.
	Uncovered []string

	session *gate.Session
	plan    *plan.Plan
	options gate.Options
	legs    []*surveyedLeg
	runner  *runner.Runner
	script  evidence.Script // the subject, as it first ran
}

type surveyedLeg struct {
	plan.Leg
	lines          map[int]bool // nil if they are not known
	took           time.Duration
	healthy, again *spec.Result
	corpus         *variations.Corpus // nil unless the leg is compared with a baseline on variations
}

// NewSurvey runs the subject twice as it is, and once as a copy that reports its lines. If the plan has a baseline, it
// also finds the variations of each leg. The caller must close the result.
func NewSurvey(ctx context.Context, session *gate.Session, o gate.Options) (*Survey, error) {
	p, err := session.Load(o)
	if err != nil {
		return nil, err
	}
	if !session.Isolated() {
		return nil, errors.New("with no isolation a mutant's writes could be real; leave out --isolation")
	}
	s := &Survey{session: session, plan: p, options: o}
	for _, leg := range p.Legs {
		if level := leg.Severity["faults"]; level == "off" || level == "warn" && !o.Strict {
			leg.FaultKinds = nil // A finding that only warns stops no mutant.
		}
		if leg.ReachesOut() {
			s.LeftOut = append(s.LeftOut, leg.Name)
		} else {
			s.legs = append(s.legs, &surveyedLeg{Leg: leg})
		}
	}
	if len(s.legs) == 0 {
		return nil, errors.New("every leg has network = \"host\" or `connect`, and a mutant must reach no real service; " +
			"`gate record` makes a leg with stubs")
	}
	for range 2 {
		v, runs := s.run(ctx, s.legs, nil, nil)
		if v.Error != nil {
			return nil, errors.New(v.Error.Message)
		} else if v.Verdict != verdict.Pass {
			return nil, fmt.Errorf("the subject does not pass every time, so a failure would say nothing of a mutant: "+
				"its verdict was now %s; `gate run --repeat 10` shows why", v.Verdict)
		}
		for _, leg := range s.legs {
			leg.healthy, leg.again, leg.took = runs[leg.Name].Result, leg.healthy, max(leg.took, runs[leg.Name].Totals.Longest)
		}
	}
	s.runner = runner.New(p, redact.OfPlan(p))
	s.runner.Lab, s.runner.Subject = *session.Lab(p, o.Debug), s.script
	code := runner.CodeOf(ctx, s.runner.Subject)
	s.cover(ctx, code.Covered)
	if err := cmp.Or(s.explore(ctx, code), ctx.Err()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close waits until the sandboxes of the variations are gone, and returns how many could not be removed.
func (s *Survey) Close() (left int) { return len(s.runner.Source.Close().Left) }

// explore finds the variations once, for all the mutants. The subject stands in for the baseline, which it has matched.
func (s *Survey) explore(ctx context.Context, code *variations.Code) (err error) {
	legs := slices.DeleteFunc(slices.Clone(s.legs), func(leg *surveyedLeg) bool {
		return s.plan.Baseline == "" || leg.Admission || leg.RunFor > 0 || leg.healthy == nil || !leg.healthy.Traced ||
			leg.Severity["variations"] == "off"
	})
	for _, leg := range legs {
		leg.corpus, err = variations.Explore(ctx, variations.Setup{
			Lab: &s.runner.Lab, Baseline: s.runner.ToVary(&leg.Leg, s.runner.Subject, code), Seed: cmp.Or(s.options.Seed, 1),
			Most: *cmp.Or(s.options.Variations, new(variations.DefaultMost)) / len(legs),
			Progress: func(run, waiting int) {
				if s.options.Progress != nil {
					s.options.Progress("variations", run, run+waiting)
				}
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// run gates a source, or else the subject, on some legs, with an edit for each if it is given one. It returns the runs by
// their legs. That of a leg which is only a fault has no Result.
func (s *Survey) run(
	ctx context.Context, legs []*surveyedLeg, source []byte, edit func(*surveyedLeg) experiment.Edit,
) (*verdict.Verdict, map[string]gate.ObservedLeg) {
	o, edits := s.options, map[string][]experiment.Edit{}
	o.Fixture, o.Progress, o.Args = &gate.Fixture{Source: source, QuickCensus: true}, nil, nil
	o.MaxFaults, o.Seed, o.Legs = 0, 0, nil
	if s.plan.Baseline != "" {
		o.Variations = new(0) // The corpus of each leg takes their place.
	}
	p := s.plan.WithLegs(lists.Map(legs, func(leg *surveyedLeg) plan.Leg { return leg.Leg })...)
	for _, leg := range legs {
		o.Legs, edits[leg.Name] = append(o.Legs, leg.Name), []experiment.Edit{experiment.KeepWritten{Bytes: 4 << 20}}
		if edit != nil {
			edits[leg.Name] = append(edits[leg.Name], edit(leg))
		}
		if len(leg.FaultKinds) > 0 {
			o.MaxFaults, o.Seed = s.options.MaxFaults, s.options.Seed
		}
	}
	observed, runs := s.session.Observe(ctx, p, o, edits), map[string]gate.ObservedLeg{}
	if s.script.Reading == nil {
		s.script = evidence.Script{Language: p.Language, Reading: observed.Reading, Place: observed.Place}
	}
	for _, run := range observed.Legs {
		own, known := runs[run.Job.Leg.Name]
		own.Totals = run.Totals
		if !known && !run.Job.Origin.Added() {
			own = run
		}
		runs[run.Job.Leg.Name] = own
	}
	return observed.Verdict, runs
}

func (s *Survey) cover(ctx context.Context, covered *subject.Covered) {
	if covered == nil {
		s.Uncovered = lists.Map(s.legs, func(leg *surveyedLeg) string { return leg.Name })
		return
	}
	v, runs := s.run(ctx, s.legs, covered.Source, func(*surveyedLeg) experiment.Edit {
		return experiment.Report{Path: variations.ReportPath}
	})
	for _, leg := range s.legs {
		// The lines of a run that went otherwise are not those of the leg.
		lines := covered.Lines(runs[leg.Name].Totals.Reports)
		if len(lines) == 0 || slices.ContainsFunc(v.Legs, func(l verdict.Leg) bool {
			return l.Origin.Leg == leg.Name && l.Status != verdict.StatusPass && l.Status != verdict.StatusWarn
		}) {
			s.Uncovered = append(s.Uncovered, leg.Name)
			continue
		}
		leg.lines = map[int]bool{}
		for _, line := range lines {
			leg.lines[line] = true
		}
	}
}

func (s *Survey) reaching(lines subject.Lines) []*surveyedLeg {
	return slices.DeleteFunc(slices.Clone(s.legs), func(leg *surveyedLeg) bool {
		for line := lines.First; line <= lines.Last; line++ {
			if leg.lines == nil || leg.lines[line] {
				return false
			}
		}
		return true
	})
}

// Reaches reports whether any leg, or any variation of one, runs one of some lines.
func (s *Survey) Reaches(lines subject.Lines) bool {
	return len(s.reaching(lines)) > 0 ||
		slices.ContainsFunc(s.legs, func(leg *surveyedLeg) bool { return leg.corpus != nil && leg.corpus.Reaches(lines) })
}

// Run is what came of a mutant.
type Run struct {
	Verdict *verdict.Verdict
	CutOff  bool // a leg was stopped, for its time or at a cap
	// If it passed, Change says how its outputs differed from the subject's, and Hint what would notice that. Both are
	// empty if they did not.
	Change, Hint string
}

// Try puts a mutant through the legs that reach some lines, and then through the variations that do. It stops at the
// first difference.
func (s *Survey) Try(ctx context.Context, source []byte, lines subject.Lines) Run {
	tried := Run{Verdict: &verdict.Verdict{Verdict: verdict.Pass}}
	if legs := s.reaching(lines); len(legs) > 0 {
		tried = s.tryLegs(ctx, source, legs)
	}
	for _, leg := range s.legs {
		if leg.corpus == nil || tried.CutOff || tried.Verdict.Verdict != verdict.Pass {
			continue
		}
		found, err := leg.corpus.FirstDifference(ctx, source, lines, leg.limit())
		if err != nil {
			return Run{Verdict: verdict.Failure(err)}
		} else if found != nil {
			tried.Verdict.Verdict = verdict.Fail
			tried.Verdict.Checks = append(tried.Verdict.Checks, verdict.Check{ID: "variations", Status: verdict.StatusFail})
		}
	}
	return tried
}

func (l *surveyedLeg) limit() time.Duration { return max(mutantTimeFactor*l.took, shortestMutantTime) }

func (s *Survey) tryLegs(ctx context.Context, source []byte, legs []*surveyedLeg) Run {
	v, runs := s.run(ctx, legs, source, func(leg *surveyedLeg) experiment.Edit { return experiment.TimeLimit{Most: leg.limit()} })
	tried := Run{Verdict: v}
	for _, leg := range legs {
		result := runs[leg.Name].Result
		tried.CutOff = tried.CutOff || runs[leg.Name].Totals.CutOff
		if v.Verdict != verdict.Pass || result == nil || leg.healthy == nil || tried.Change != "" {
			continue
		}
		healthy := compare.Healthy{
			Reader: compare.Reader{Outputs: leg.Outputs, Dir: s.plan.Dir}, Result: leg.healthy, Again: leg.again,
			Others: []*spec.Result{result},
		}
		if change, _ := describeChange(healthy, result); change == "" {
			continue
		}
		// A value such as the load moves slowly, so only a run after the mutant's shows that it does.
		_, after := s.run(ctx, []*surveyedLeg{leg}, nil, nil)
		healthy.Again = after[leg.Name].Result
		if change, hint := describeChange(healthy, result); change != "" {
			redactor := redact.OfPlan(s.plan).ForAll(redact.Inputs{}.Seen(false, leg.healthy, result))
			tried.Change = quote.Valid(redactor.Quote(fmt.Sprintf("in the leg %q: %s", leg.Name, change)))
			tried.Hint = quote.Valid(hint)
		}
	}
	return tried
}

// describeChange says how a run of a mutant differs from those of the subject, and which key would notice. Both are empty
// if it differs only in what moves by itself.
func describeChange(healthy compare.Healthy, mutant *spec.Result) (detail, hint string) {
	if exit := healthy.Result.Exit; mutant.Exit != exit {
		return fmt.Sprintf("it %s, not %d", check.Ending(mutant), exit), fmt.Sprintf("state exit = %d", exit)
	}
	moving := healthy.Moving()
	for _, p := range healthy.Pairs(healthy.Result, mutant) {
		var found compare.Summary
		_, err := p.After.Compare(p.Before, func(d format.Difference) {
			if !moving.Explains(p.Before.Name, d) {
				found.Add(d)
			}
		})
		switch name := p.After.Name; {
		case !p.After.Present():
			return "it did not write " + name, "name that file as an output: " + p.After.Key("format")
		case err != nil && !compare.IsTooLarge(err):
			return check.NotValid(p.After, err), "state " + p.After.Key("format") + " = " + quote.TOML(p.After.Format)
		case found.Total > 0:
			return "in " + name + ", " + found.String(), "hold that with " + p.After.Key("same_as") + " or " + p.After.Key("assert")
		}
	}
	if line := compare.NewLine(healthy.Result.Stderr.Data, mutant.Stderr.Data); line != "" {
		return "stderr has " + quote.Text(line), "hold that with stderr.lacks or stderr.assert"
	}
	return "", ""
}
