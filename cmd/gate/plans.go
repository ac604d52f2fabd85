package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/gate/gate/cmd/gate/internal/page"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/verdict"
)

type testCommand struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Folders to search, or plans; by default the current folder."`

	Changed commit `placeholder:"REF" help:"Count only the plans that the changes since this git commit affect; an empty REF means all."`
	Shard   string `placeholder:"I/N" help:"Run only the Ith of N parts of the plans."`
	sandboxFlags
	Jobs   *positive `short:"j" placeholder:"N" help:"How many legs run at once, over all the plans; by default one for each core, up to 16."`
	Repeat *positive `placeholder:"N" help:"Run every leg N times; the worst result counts."`
	Strict bool      `help:"Turn warnings into failures."`
	faultFlags
	Update bool `help:"For each plan, do what 'gate run --update' does: rewrite its same_as and golden files, and make its script the baseline."`
	outputFlags
}

// commit may be empty, unlike other values, since a CI job has no base to give on a schedule.
type commit string

func (c *commit) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("a commit")
	*c = commit(token.String())
	return err
}

func (*testCommand) Help() string {
	return `Finds every gate.toml and *.gate.toml, and checks each as 'gate run' would. Prints a row for each plan,
and then the failures. Exits with the worst verdict's code, and 4 if it finds no plan.

Examples:

    gate test --strict
    gate test collectors --changed origin/main --junit gate.xml`
}

func (c *testCommand) Run(s *session) error {
	o := c.options(s)
	o.Repeat, o.Strict, o.Update = c.Repeat.orZero(), c.Strict, c.Update
	c.faultFlags.apply(&o)
	runner := gate.NewSession(o.Isolation, c.Jobs.orZero())
	defer runner.Close()
	o.Isolation = ""

	plans, err := c.find(runner)
	var guards []guard
	if c.replacesFile() {
		for _, path := range plans {
			if target, err := runner.Locate(gate.Options{Plan: path, Live: o.Live}); err == nil {
				guards = append(guards, target)
			}
		}
	}
	if err = cmp.Or(c.claim(append(guards, inputs(plans))...), err); err == nil {
		s.savePlans(c.onlyEarlierResults(), []*verdict.Verdict{verdict.Failure(errUnfinished)})
		plans, err = c.choose(s, runner, plans, o)
	}
	if err != nil {
		c.keepEmptyFiles()
		s.savePlans(c.outputFlags, []*verdict.Verdict{verdict.Failure(err)})
		return err
	}
	verdicts := runner.RunPlans(s.ctx, plans, o)
	if s.ctx.Err() != nil {
		s.savePlans(c.onlyEarlierResults(),
			[]*verdict.Verdict{verdict.Failure(fmt.Errorf("interrupted: %w", context.Cause(s.ctx)))})
		return nil
	}
	if shard, _ := fixtures.ParseShard(c.Shard); shard.Count > 1 {
		for _, v := range verdicts {
			v.Shard = fmt.Sprintf("%d/%d", shard.Index, shard.Count)
		}
	}
	if slices.ContainsFunc(verdicts, func(v *verdict.Verdict) bool { return v.Error != nil }) {
		c.keepEmptyFiles()
	}
	if err := s.savePlans(c.outputFlags, verdicts); err != nil {
		return err
	}
	worst := worstOf(verdicts)
	s.exit = worst.ExitCode()
	if !c.printsDocument() {
		s.console.Plans(verdicts, worst, c.view())
	}
	return nil
}

func (c *testCommand) find(runner *gate.Session) ([]string, error) {
	if !c.Faults && c.MaxFaults != nil {
		return nil, errors.New("--max-faults chooses among the faults, so it needs --faults")
	}
	if len(c.Paths) == 0 {
		return runner.FindPlans([]string{"."})
	}
	return runner.FindPlans(c.Paths)
}

// choose takes the part first, so that the parts cover every plan even if their hosts disagree on what has changed.
func (c *testCommand) choose(s *session, runner *gate.Session, all []string, o gate.Options) (plans []string, err error) {
	shard := fixtures.Shard{Index: 1, Count: 1}
	if c.Shard != "" {
		if shard, err = fixtures.ParseShard(c.Shard); err != nil {
			return nil, fmt.Errorf("--shard %w", err)
		}
	}
	for i := shard.Index - 1; i < len(all); i += shard.Count {
		plans = append(plans, all[i])
	}
	var notes []string
	if part := plans; c.Changed != "" {
		plans, notes = runner.Affected(s.ctx, part, string(c.Changed), o)
		if len(plans) < len(part) {
			notes = append(notes, fmt.Sprintf("the changes since %s could affect %d of %s", c.Changed, len(plans),
				report.Count(len(part), "plan")))
		}
	}
	if shard.Count > 1 {
		notes = append(notes, fmt.Sprintf("part %s has %s", c.Shard, report.Count(len(plans), "plan")))
	}
	for _, note := range notes {
		s.console.Err.Line("NOTE: %s", note)
	}
	return plans, s.console.Flush()
}

func (s *session) savePlans(f outputFlags, verdicts []*verdict.Verdict) (err error) {
	saved := func() []*verdict.Verdict {
		list := append([]*verdict.Verdict{}, verdicts...)
		if err != nil {
			list = append(list, verdict.Failure(err))
		}
		for i, v := range list {
			if f.Reproducible {
				list[i] = v.Reproducible()
			}
		}
		return list
	}
	s.deliverAll(f, documents{
		page:  func() ([]byte, error) { return page.Plans(saved(), worstOf(saved())) },
		junit: func() ([]byte, error) { return report.PlansJUnit(saved(), f.view()) },
		json:  func() any { return saved() },
	}, func(failed error) { err = errors.Join(err, failed) })
	return err
}

// precedence runs from the best outcome to the worst.
var precedence = []verdict.Outcome{verdict.Pass, verdict.Inconclusive, verdict.Fail, verdict.Refused, verdict.Error}

func worstOf(verdicts []*verdict.Verdict) verdict.Outcome {
	worst := 0
	for _, v := range verdicts {
		worst = max(worst, slices.Index(precedence, v.Verdict))
	}
	return precedence[worst]
}
