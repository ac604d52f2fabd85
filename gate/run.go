package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/judge"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/live"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// run assembles one verdict. Its methods are the phases of a run, which Session.runAll calls in order. Each phase
// hands values to the packages that do the work, and adds what they return to the verdict.
type run struct {
	session *Session
	options Options
	fixture Fixture
	log     evidence.Logger
	started time.Time

	plan      *plan.Plan
	jobs      []runner.Job
	faultJobs []runner.Job     // known only once the healthy runs are over
	keeper    *evidence.Keeper // nil without --keep
	secrets   *redact.PlanSecrets
	// These two are set by Session.Observe.
	edits    map[string][]experiment.Edit
	observed *Observation

	before    *live.Snapshot // nil if the first census was not taken
	reading   *lang.Reading
	place     *evidence.Place // of the subject
	kept      *baseline.Kept  // nil unless the baseline is a kept copy
	unchanged bool            // the subject and its modules equal that
	findings  runner.Findings
	goldens   []goldenUpdate
	verdict   *verdict.Verdict
	err       error // the first error; the phases after it are skipped, except the second census
}

// newRun loads the plan.
func (s *Session) newRun(o Options) *run {
	defer evidence.Logger(o.Debug).Timed("loading the plan")()
	p, err := s.Load(o)
	return s.runOf(p, err, o)
}

// runOf takes a plan with the options applied, or else the reason why there is none.
func (s *Session) runOf(p *plan.Plan, err error, o Options) *run {
	r := &run{session: s, options: o, fixture: *cmp.Or(o.Fixture, &Fixture{}), log: o.Debug, started: time.Now(), err: err}
	r.verdict = verdict.New(r.started)
	if err == nil {
		r.plan, r.secrets = p, redact.OfPlan(p)
		r.err = r.prepare()
	}
	return r
}

func (r *run) prepare() (err error) {
	o, p, v := r.options, r.plan, r.verdict
	v.Subject.Path, v.Run.Folder = p.Show(p.Subject), census.EscapePath(p.Dir)
	if p.Path != "" {
		v.Plan = &verdict.PlanFile{Path: p.Show(p.Path), SHA256: p.SHA256}
	}
	if p.Dest != "" {
		v.Subject.Dest = p.Show(p.Dest)
	}
	v.Subject.Accounts = runner.Accounts(p)
	for _, extended := range p.Extends {
		path, _ := filepath.Rel(p.Dir, extended.Path)
		v.Extends = append(v.Extends, verdict.PlanFile{Path: census.EscapePath(path), SHA256: extended.SHA256})
	}
	r.kept = baseline.Open(p.Baseline)
	if err := r.session.validate(o, p); err != nil {
		return err
	}
	if r.jobs, err = runner.Jobs(p, o.Legs); err != nil {
		return err
	}
	if ordinary := selectJobs(r.jobs, false); r.fixture.SkipAdmission && len(ordinary) > 0 {
		r.jobs = ordinary
	}
	v.Recorded = o.Replay != ""
	v.Partial = len(o.Legs) > 0 || o.Update || v.Recorded || r.fixture.SkipAdmission
	r.notProven(runner.PlanCaveats(p)...)
	r.log.Printf("settings: subject %s, plan %s, folder %s, isolation %s, jobs %d, repeat %d, strict %t, live %q",
		p.Subject, cmp.Or(p.Path, "none"), p.Dir, r.session.isolation, r.session.jobs, max(o.Repeat, 1), o.Strict,
		p.Live)
	if o.Keep != "" {
		r.keeper, err = evidence.NewKeeper(o.Keep)
	}
	return err
}

func selectJobs(jobs []runner.Job, admission bool) []runner.Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(job runner.Job) bool { return job.Leg.Admission != admission })
}

func (r *run) notProven(sentences ...string) { r.findings.Add(runner.Findings{NotProven: sentences}) }

// addChecks adds checks on the run as a whole.
func (r *run) addChecks(severity map[string]string, checks ...check.Check) {
	r.verdict.Checks = append(r.verdict.Checks, judge.Checks(check.Weigh(checks, severity, r.options.Strict))...)
}

func (r *run) takeCensus(ctx context.Context, moment *live.Moment, when string) (*live.Snapshot, error) {
	defer r.log.Timed("the census " + when)()
	o := census.Options{MetadataOnly: r.fixture.QuickCensus}
	if progress := r.options.Progress; progress != nil {
		o.Progress = func(files int, _ int64) { progress("files in the census "+when, files, 0) }
	}
	snapshot, err := moment.Take(ctx, o, r.plan)
	if err != nil {
		return nil, err
	}
	return &snapshot, nil
}

func (r *run) censusBefore(ctx context.Context, moment *live.Moment) {
	if r.err == nil {
		r.before, r.err = r.takeCensus(ctx, moment, "before")
	}
}

// execute reads the subject and, unless it is refused, runs and judges the legs.
func (r *run) execute(ctx context.Context) {
	if r.err != nil {
		return
	}
	var jobRunner *runner.Runner
	if jobRunner, r.err = r.readScripts(ctx); r.err != nil || r.verdict.Refusal != nil {
		return
	}
	jobRunner.Live, jobRunner.Links = r.plan.Globs(r.plan.Busy), r.before.Links()
	for _, path := range append(r.plan.OwnFiles(), r.plan.Live...) {
		jobRunner.Live.Add(path)
	}
	if jobRunner.Source, r.err = r.openSource(); r.err != nil {
		return
	}
	if r.err = r.compileSubject(ctx, jobRunner); r.err == nil && r.verdict.Refusal == nil {
		r.err = r.runLegs(ctx, jobRunner)
	}
	r.listImports()
	r.closeSource(jobRunner.Source)
}

func (r *run) openSource() (evidence.Source, error) {
	if r.options.Replay != "" {
		return evidence.Replay(r.options.Replay, r.reading.SHA256, r.log)
	}
	source := evidence.Sandboxes(r.session.pool, r.session.limit, r.log)
	if r.keeper != nil {
		source = r.keeper.Wrap(source)
	}
	return source, nil
}

func (r *run) closeSource(source evidence.Source) {
	summary, v := source.Close(), r.verdict
	v.Isolation, v.Sandboxes = string(summary.Isolation), verdict.Sandboxes{Created: summary.Created, Left: len(summary.Left)}
	r.addChecks(nil, lists.Map(summary.Left, check.SandboxLeft)...)
	if source.Recorded() {
		r.notProven("the evidence is recorded: nothing was run")
	}
	for _, c := range summary.Live {
		c.Detail = "when it was recorded: " + c.Detail
		v.Checks = append(v.Checks, c)
	}
}

func (r *run) censusAfter(ctx context.Context, moment *live.Moment) {
	if r.before == nil {
		return
	}
	after, err := r.takeCensus(ctx, moment, "after")
	if r.err = cmp.Or(r.err, err); err != nil {
		return
	}
	comparison, v := live.Compare(*r.before, *after, nil), r.verdict
	v.Live, v.Run.Busy = comparison.Live, comparison.Busy
	var writes []string
	for _, leg := range r.plan.Legs {
		writes = append(writes, leg.Writes...)
	}
	checks, notProven := check.JudgeLive(check.Live{
		Dir: r.plan.Dir, Changes: comparison.Changes, Gaps: comparison.Gaps, Writes: r.plan.Globs(slices.Compact(writes)),
		Unprotected: v.Isolation == string(spec.None) && !v.Recorded,
	})
	r.addChecks(nil, checks...)
	r.notProven(notProven...)
}

// finish decides the verdict, and then writes the golden files and the kept evidence.
func (r *run) finish(ctx context.Context) *verdict.Verdict {
	v := r.verdict
	if r.err == nil {
		v.Recompute()
		r.err = errors.Join(r.update(), r.saveEvidence())
	}
	if r.keeper != nil {
		r.keeper.Close()
	}
	if ctx.Err() != nil {
		r.err = fmt.Errorf("interrupted: %w", context.Cause(ctx))
	}
	if r.err != nil {
		v.Error = &verdict.Problem{Message: quote.Valid(r.err.Error())}
	}
	v.NotProven, v.Untraced = lists.Map(r.findings.NotProven, quote.Valid), r.findings.Untraced
	if r.plan != nil {
		r.secrets.ForAll().Run(v)
	} else {
		redact.New(subject.Default(), "").Run(v)
	}
	v.Run.MS = time.Since(r.started).Milliseconds()
	v.Recompute()
	return v
}

func (r *run) saveEvidence() error {
	if r.keeper == nil {
		return nil
	}
	defer r.log.Timed("keeping the evidence")()
	return r.keeper.Save(r.verdict, r.recordNames())
}
