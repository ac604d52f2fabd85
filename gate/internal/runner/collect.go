package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/live"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// Runner collects the evidence for the jobs of one plan. It does not change, and is safe for concurrent use.
type Runner struct {
	Plan    *plan.Plan
	Subject evidence.Script
	// Others holds the subject as each of `pythons` after the first read it, by name.
	Others   map[string]evidence.Script
	Baseline *evidence.Script // nil if the plan has none
	Source   evidence.Source
	Live     *pathset.Set // the live and the busy paths, which legs may not write
	Links    *live.Links
}

// For returns the runner with the interpreter of a job.
func (r *Runner) For(job Job) *Runner {
	script, other := r.Others[job.Origin.Python]
	if !other {
		return r
	}
	changed := *r
	changed.Subject = script
	return &changed
}

func (r *Runner) runJob(
	ctx context.Context, job Job, role evidence.Role, script evidence.Script, spec spec.Spec,
) (*spec.Result, error) {
	spec.Env = script.Reading.Environment(spec.Env)
	if role.Kind != evidence.Own && role.Kind != evidence.Repeat && !spec.Watch.Uses {
		spec.CollectSuffixes = nil // The other runs are only compared, by their outputs.
	}
	return r.Source.Result(ctx, evidence.Request{
		Leg: job.RecordName(), Origin: job.Leg.Name, Role: role, Script: script, Spec: spec,
	})
}

// CollectEvidence makes all the runs that a job's checks need.
func (r *Runner) CollectEvidence(ctx context.Context, job Job) (e check.Evidence, err error) {
	s := r.spec(job, r.Subject)
	group, groupCtx := errgroup.WithContext(ctx)
	start := func(result **spec.Result, role evidence.Role, script evidence.Script, s spec.Spec) {
		group.Go(func() (err error) {
			*result, err = r.runJob(groupCtx, job, role, script, s)
			return err
		})
	}
	if r.Baseline != nil && !job.Origin.Added() && !job.Leg.Admission {
		e.Baseline = &check.Baseline{
			Name:     r.Plan.Show(r.Baseline.Reading.Path),
			Language: r.Baseline.Language, Script: cmp.Or(job.Leg.As, filepath.Base(r.Plan.Baseline)),
			IsSubject: r.Baseline.Reading.SHA256 == r.Subject.Reading.SHA256,
		}
		if refusal := r.Baseline.Reading.Refusal; refusal != nil {
			e.Baseline.Problem = refusal.Reason
		} else if e.Baseline.Result, err = r.runBaseline(ctx, job, evidence.Baseline); err != nil {
			return e, err
		}
	}
	start(&e.Result, evidence.Role{Kind: evidence.Own}, r.Subject, s)
	if job.Origin.Environment != "" {
		start(&e.Probe, evidence.Role{Kind: evidence.Probe}, r.Subject, r.probeSpec(s))
	}
	if job.varies() {
		all := variations(r.Subject.Language)
		e.Variants = make([]check.Variant, len(all))
		for i, v := range all {
			e.Variants[i].Cause = v.cause
			start(&e.Variants[i].Result, evidence.Role{Kind: evidence.Variant, Number: i + 1}, r.Subject, v.apply(s))
		}
	}
	if h := job.healthy; h != nil {
		e.Healthy, e.Again, e.Control = h.Result, h.Again, h.Control
	}
	if err := group.Wait(); err != nil {
		return e, err
	}
	if job.input != nil {
		if err := r.addInputRuns(job, &e); err != nil {
			return e, err
		}
	}
	if b := e.Baseline; b != nil && b.Result != nil &&
		!slices.EqualFunc(b.Result.Streams(), e.Result.Streams(), sameStream) {
		// An older record has no such run, and then its values are not compared.
		b.After, err = r.runBaseline(ctx, job, evidence.After)
		if _, stale := errors.AsType[*evidence.StaleError](err); err != nil && !stale {
			return e, err
		}
	}
	e.Goldens = readGoldens(job.Leg.Outputs)
	r.askHost(job, &e)
	if job.Fault != nil {
		return e, nil
	}
	if e.Explored, err = r.explore(ctx, job, s, e.Result); err != nil {
		return e, err
	}
	if job.varies() && s.Clock.Set {
		same := check.Variant{Cause: check.Chance}
		if same.Result, err = r.runJob(ctx, job, evidence.Role{Kind: evidence.Same}, r.Subject, s); err != nil {
			return e, err
		}
		e.Variants = append(e.Variants, same)
	}
	if job.varies() {
		later := check.Variant{Cause: check.Clock}
		later.Result, err = r.runLater(ctx, job, s)
		e.Variants = append(e.Variants, later)
	}
	return e, err
}

func sameStream(a, b *spec.Stream) bool { return bytes.Equal(a.Data, b.Data) }

// runBaseline is called before the subject runs and after it, so that a value which moves by itself shows.
func (r *Runner) runBaseline(ctx context.Context, job Job, kind evidence.RoleKind) (*spec.Result, error) {
	return r.runJob(ctx, job, evidence.Role{Kind: kind}, *r.Baseline, r.spec(job, *r.Baseline))
}

// runLater comes after every other variant, so that it sees any tick of the clock that they saw.
func (r *Runner) runLater(ctx context.Context, job Job, spec spec.Spec) (*spec.Result, error) {
	const later = 1100 * time.Millisecond
	if spec.Clock.Set {
		spec.Clock.Start += int64(later)
	} else if !r.Source.Recorded() {
		select {
		case <-time.After(later):
		case <-ctx.Done():
		}
	}
	return r.runJob(ctx, job, evidence.Role{Kind: evidence.Later}, r.Subject, spec)
}

// Repeat runs a job's own run again, and returns the first evidence with that result in place of the first.
func (r *Runner) Repeat(ctx context.Context, job Job, first check.Evidence, round int) (e check.Evidence, err error) {
	e = first
	role := evidence.Role{Kind: evidence.Repeat, Number: round}
	if e.Result, err = r.runJob(ctx, job, role, r.Subject, r.spec(job, r.Subject)); err == nil {
		r.askHost(job, &e)
	}
	return e, err
}

// Expectations says what a job's evidence is judged against. The level is final only after CollectEvidence.
func (r *Runner) Expectations(job Job) check.Leg {
	leg, root := job.Leg, os.Geteuid() == 0
	expected := check.Leg{
		Exit: leg.Exit, Timeout: leg.Timeout, RunFor: leg.RunFor, Runs: leg.Runs, Limits: leg.Limits,
		Network: leg.Network, Environment: job.Environment, Fault: job.Fault, Trial: job.Trial, Accept: leg.Accept,
		Secrets: leg.Secrets().Credentials(), Outputs: leg.Outputs, Shown: r.Plan.Shown(),
		Severity: leg.Severity, Language: r.Subject.Language, Dir: r.Plan.Dir,
		Start: cmp.Or(leg.Cwd, job.Environment.Folder, r.Plan.Dir), Level: r.Source.Level(),
		Root: leg.User == nil && root || leg.User != nil && leg.User.Uid == "0", GateIsRoot: root, Live: r.Live,
		Script: cmp.Or(leg.As, filepath.Base(r.Plan.Subject)), Claims: job.Environment.Claims(r.Subject.Language),
	}
	spec := r.spec(job, r.Subject)
	if leg.Recorded && job.Fault == nil {
		expected.RecordCommand = r.recordCommand(job)
	}
	for _, given := range leg.Given {
		if given.Absent {
			expected.Absent = append(expected.Absent, given.Path)
		}
	}
	expected.ReachesOut = spec.ReachesOut()
	expected.Stubs = check.Stubs{Programs: spec.Stubs, HTTP: spec.HTTP, Sockets: spec.Sockets}
	for _, stub := range r.Plan.AllStubs(leg) {
		expected.Stubs.Where = append(expected.Stubs.Where, stub.Where)
	}
	env := r.Subject.Reading.Environment(spec.Env)
	expected.Unset = slices.DeleteFunc(slices.Clone(r.Subject.Reading.Variables), func(name string) bool {
		return name == "TMPDIR" || slices.ContainsFunc(env, func(entry string) bool {
			return strings.HasPrefix(entry, name+"=")
		})
	})
	if leg.Writes != nil {
		expected.Writes = r.Plan.Globs(leg.Writes)
	}
	return expected
}
