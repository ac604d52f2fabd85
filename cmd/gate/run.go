package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/gate/gate/cmd/gate/internal/page"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/verdict"
)

type runCommand struct {
	Subject string `arg:"" optional:"" help:"The script; by default $$GATE_SUBJECT, else the plan's. Its own arguments go after --."`

	Plan string `placeholder:"FILE" help:"The plan; by default gate.toml beside the script, else in the current folder."`
	sandboxFlags
	Baseline string    `placeholder:"FILE" help:"The trusted script, which this one must match on the legs and on variations of their inputs; by default the plan's."`
	Leg      []string  `placeholder:"NAME" sep:"none" help:"Run only this leg, and the admission legs; repeatable."`
	Jobs     *positive `short:"j" placeholder:"N" help:"How many legs run at once; by default one for each core, up to 16."`
	Repeat   *positive `placeholder:"N" help:"Run every leg N times; the worst result counts."`
	Strict   bool      `help:"Turn warnings into failures."`
	faultFlags
	Keep   string `placeholder:"DIR" help:"Save each leg's raw output, written files and effects."`
	Replay string `placeholder:"DIR" help:"Judge kept evidence against the present plan, and run nothing."`
	Update bool   `help:"Accept what the script does now: rewrite the same_as and golden files, and make it the baseline if the gate keeps one. It lists each difference, and keeps what it replaces as *.before-update. The verdict cannot be adopted."`
	outputFlags
}

func (*runCommand) Help() string {
	return `Runs the script in a throwaway sandbox for each leg of the plan, and checks what it printed, wrote and
tried. If it differs from the baseline, which 'gate record' keeps, both also run on variations of the inputs, and a
difference fails. Production's files are compared before and after.

Save the verdict with --json, for 'gate adopt'. If a difference is meant, accept it with --update. With no plan, the
script runs once, and nothing says what its data must be.

Examples:

    gate run --json verdict.json
    gate run rewrite.py --html report.html
    gate run --update
    gate run --faults
    gate run new.py --baseline old.sh -- --warn 80`
}

func (c *runCommand) Run(s *session) error {
	o := c.options(s)
	o.Subject, o.Plan, o.Baseline, o.Legs = cmp.Or(c.Subject, os.Getenv("GATE_SUBJECT")), c.Plan, c.Baseline, c.Leg
	o.Jobs, o.Repeat, o.Strict = c.Jobs.orZero(), c.Repeat.orZero(), c.Strict
	o.Keep, o.Replay, o.Update = c.Keep, c.Replay, c.Update
	c.faultFlags.apply(&o)
	guards := []guard{inputs{o.Subject, o.Plan, o.Baseline, o.Keep, o.Replay}}
	if c.replacesFile() {
		if target, err := gate.Locate(o); err == nil {
			guards = append(guards, target)
		}
	}
	if err := c.claim(guards...); err != nil {
		return s.finishRun(c.outputFlags, verdict.Failure(err))
	}
	s.saveRun(c.onlyEarlierResults(), verdict.Failure(errUnfinished))
	verdict := gate.Run(s.ctx, o)
	if s.ctx.Err() != nil {
		markError(verdict, fmt.Errorf("interrupted: %w", context.Cause(s.ctx)))
		s.saveRun(c.onlyEarlierResults(), verdict)
		return nil
	}
	if verdict.Error != nil {
		c.keepEmptyFiles()
	}
	return s.finishRun(c.outputFlags, verdict)
}

func markError(v *verdict.Verdict, err error) {
	v.Error = verdict.Failure(err).Error
	v.Recompute()
}

func (s *session) saveRun(f outputFlags, v *verdict.Verdict) {
	saved := func() *verdict.Verdict {
		if f.Reproducible {
			return v.Reproducible()
		}
		return v
	}
	s.deliverAll(f, documents{
		page:  func() ([]byte, error) { return page.Verdict(saved()) },
		junit: func() ([]byte, error) { return report.JUnit(saved()) },
		json:  func() any { return saved() },
	}, func(err error) { markError(v, err) })
}

// finishRun saves a verdict and then shows it, so that a pass is shown only if it was saved.
func (s *session) finishRun(f outputFlags, v *verdict.Verdict) error {
	s.saveRun(f, v)
	if f.printsDocument() {
		s.console.Notices(v)
	} else {
		s.console.Verdict(v, f.view())
	}
	s.exit = v.Exit
	return nil
}
