package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file runs the mutants of a subject, each through the legs that reach it.

// CoverageReport is the path, in a sandbox, of the file to give to subject.Cover.
const CoverageReport = "/tmp/gate-covered-lines"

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

	session *Session
	options Options
	legs    []*surveyedLeg
}

type surveyedLeg struct {
	name           string
	lines          map[int]bool // nil if they are not known
	took           time.Duration
	healthy, again *spec.Result
}

// Survey runs the subject twice as it is, and once as a copy that reports its lines.
func (s *Session) Survey(ctx context.Context, o Options, covered subject.Covered) (*Survey, error) {
	target, err := s.Locate(o)
	if err != nil {
		return nil, err
	}
	if s.pool.Level() == spec.None {
		return nil, errors.New("with no isolation a mutant's writes could be real; leave out --isolation")
	}
	survey := &Survey{session: s, options: o}
	for _, leg := range target.plan.Legs {
		if spec := runner.BaseSpec(target.plan, &leg, target.plan.Language, "", nil); spec.ReachesOut() {
			survey.LeftOut = append(survey.LeftOut, leg.Name)
		} else {
			survey.legs = append(survey.legs, &surveyedLeg{name: leg.Name})
		}
	}
	if len(survey.legs) == 0 {
		return nil, errors.New("every leg has network = \"host\" or `connect`, and a mutant must reach no real service; " +
			"`gate record` makes a leg with stubs")
	}
	for range 2 {
		t := survey.newTrial(survey.legs)
		if v := t.run(ctx, nil); v.Error != nil {
			return nil, errors.New(v.Error.Message)
		} else if v.Verdict != verdict.Pass {
			return nil, fmt.Errorf("the subject does not pass every time, so a failure would say nothing of a mutant: "+
				"its verdict was now %s; `gate run --repeat 10` shows why", v.Verdict)
		}
		for _, leg := range survey.legs {
			leg.healthy, leg.again, leg.took = t.results[leg.name], leg.healthy, max(leg.took, t.took[leg.name])
		}
	}
	survey.cover(ctx, covered)
	return survey, ctx.Err()
}

func (s *Survey) cover(ctx context.Context, covered subject.Covered) {
	t := s.newTrial(s.legs)
	t.reports = map[string][]byte{}
	v := t.run(ctx, covered.Source)
	for _, leg := range s.legs {
		// The lines of a run that went otherwise are not those of the leg.
		lines := covered.Lines(t.reports[leg.name])
		if len(lines) == 0 || slices.ContainsFunc(v.Legs, func(l verdict.Leg) bool {
			return l.Origin.Leg == leg.name && l.Status != verdict.StatusPass && l.Status != verdict.StatusWarn
		}) {
			s.Uncovered = append(s.Uncovered, leg.name)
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

// Reaches reports whether any leg runs one of some lines.
func (s *Survey) Reaches(lines subject.Lines) bool { return len(s.reaching(lines)) > 0 }

// MutantRun is what came of a mutant.
type MutantRun struct {
	Verdict *verdict.Verdict
	CutOff  bool // a leg was stopped, for its time or at a cap
	// If it passed, Change says how its outputs differed from the subject's, and Hint what would notice that. Both are
	// empty if they did not.
	Change, Hint string
}

// Try puts a mutant through the legs that reach some lines.
func (s *Survey) Try(ctx context.Context, source []byte, lines subject.Lines) MutantRun {
	legs := s.reaching(lines)
	t := s.newTrial(legs)
	tried := MutantRun{Verdict: t.run(ctx, source)}
	tried.CutOff = t.cutOff
	for _, leg := range legs {
		result := t.results[leg.name]
		if tried.Verdict.Verdict != verdict.Pass || result == nil || leg.healthy == nil || tried.Change != "" {
			continue
		}
		if change, _ := t.expected[leg.name].Change(leg.healthy, leg.again, result); change == "" {
			continue
		}
		// A value such as the load moves slowly, so only a run after the mutant's shows that it does.
		after := s.newTrial([]*surveyedLeg{leg})
		after.run(ctx, nil)
		if change, hint := t.expected[leg.name].Change(leg.healthy, after.results[leg.name], result); change != "" {
			redactor := t.plan.Redactor(redact.Inputs{}.Seen(false, leg.healthy, result))
			tried.Change = quote.Valid(redactor.Quote(fmt.Sprintf("in the leg %q: %s", leg.name, change)))
			tried.Hint = quote.Valid(hint)
		}
	}
	return tried
}

// trial is one run of a survey's. It stands between that run and its sandboxes.
type trial struct {
	evidence.Source
	survey *Survey
	plan   *plan.Plan
	legs   map[string]*surveyedLeg
	timed  bool

	mu       sync.Mutex
	took     map[string]time.Duration
	results  map[string]*spec.Result
	expected map[string]check.Leg
	reports  map[string][]byte // nil unless the source reports its lines
	cutOff   bool
}

func (s *Survey) newTrial(legs []*surveyedLeg) *trial {
	t := &trial{
		survey: s, legs: map[string]*surveyedLeg{}, took: map[string]time.Duration{},
		results: map[string]*spec.Result{}, expected: map[string]check.Leg{},
	}
	for _, leg := range legs {
		t.legs[leg.name] = leg
	}
	return t
}

func (t *trial) run(ctx context.Context, source []byte) *verdict.Verdict {
	s, o := t.survey.session, t.survey.options
	o.Fixture, o.Progress, o.Legs = &Fixture{Source: source, QuickCensus: true}, nil, nil
	for name := range t.legs {
		o.Legs = append(o.Legs, name)
	}
	t.Source, t.timed = evidence.Sandboxes(s.pool, s.limit, o.Debug), source != nil && t.reports == nil
	r := s.newRun(o, "")
	r.source, t.plan = t, r.plan
	if r.err == nil {
		r.jobs = slices.DeleteFunc(r.jobs, func(job runner.Job) bool { return t.legs[job.Leg.Name] == nil })
		for i := range r.plan.Legs {
			// A finding that only warns stops no mutant. The run has its own copy of the legs.
			if leg := &r.plan.Legs[i]; !o.Strict && leg.Severity["faults"] != "fail" {
				leg.FaultKinds = nil
			}
		}
		r.judged = func(job runner.Job, expected check.Leg, result *spec.Result) {
			t.mu.Lock()
			if !job.Origin.Added() &&
				(len(r.plan.Pythons) == 0 || job.Origin.Python == r.plan.Pythons[0].Name) {
				t.results[job.Leg.Name], t.expected[job.Leg.Name] = result, expected
			}
			t.mu.Unlock()
		}
	}
	return s.runAll(ctx, []*run{r})[0]
}

func (t *trial) Result(ctx context.Context, request evidence.Request) (*spec.Result, error) {
	const writtenBytes = 4 << 20
	s, ofSubject := &request.Spec, request.Role.Kind != evidence.Baseline && request.Role.Kind != evidence.After &&
		request.Role.Kind != evidence.Probe
	if s.ReachesOut() {
		return nil, errors.New("a mutant must reach no real service")
	}
	covers := t.reports != nil && ofSubject
	s.CollectWritten = writtenBytes
	if covers {
		s.Given = append(slices.Clip(s.Given), spec.Given{Path: CoverageReport, Mode: new(fs.FileMode(0o666))})
		s.Collect = append(slices.Clip(s.Collect), CoverageReport)
	}
	if t.timed && ofSubject {
		s.Timeout = min(s.Timeout, max(mutantTimeFactor*t.legs[request.Origin].took, shortestMutantTime))
	}
	var took time.Duration
	request.Took = &took
	result, err := t.Source.Result(ctx, request)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.took[request.Origin] = max(t.took[request.Origin], took)
	t.cutOff = t.cutOff || ofSubject && !s.Watch.Uses && result.Stopped != ""
	if covers {
		t.reports[request.Origin] = append(t.reports[request.Origin], takeReport(result)...)
	}
	return result, nil
}

// takeReport removes every trace of the report from a result, so that the plan judges the rest as usual.
func takeReport(result *spec.Result) (report []byte) {
	real := sandbox.Resolve(CoverageReport)
	result.Files = slices.DeleteFunc(result.Files, func(f spec.File) bool {
		if f.Real == real {
			report = f.Data
		}
		return f.Real == real
	})
	result.Effects.Writes = slices.DeleteFunc(result.Effects.Writes, func(w spec.Write) bool { return w.Path == real })
	result.Effects.Uses = slices.DeleteFunc(result.Effects.Uses,
		func(u spec.Use) bool { return u.Path == CoverageReport })
	for i := range result.Earlier {
		takeReport(&result.Earlier[i])
	}
	return report
}
