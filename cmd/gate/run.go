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

	Plan string `placeholder:"FILE" help:"The plan; by default gate.toml beside the subject, else in the current folder."`
	sandboxFlags
	Baseline string    `placeholder:"FILE" help:"The deployed script, which the subject must match on the legs and on variations of their inputs."`
	Leg      []string  `placeholder:"NAME" sep:"none" help:"Run only this leg, and the admission legs; repeatable."`
	Jobs     *positive `short:"j" placeholder:"N" help:"How many legs run at once; by default one for each core, up to 16."`
	Repeat   *positive `placeholder:"N" help:"Run every leg N times; the worst result counts."`
	Strict   bool      `help:"Turn warnings into failures."`
	faultFlags
	Keep   string `placeholder:"DIR" help:"Save each leg's raw output, written files and effects."`
	Replay string `placeholder:"DIR" help:"Judge kept evidence against the present plan, and run nothing."`
	Update bool   `help:"Rewrite the plan's golden and same_as files."`
	outputFlags
}

func (*runCommand) Help() string {
	return `Reads the script as its interpreter would, runs each leg of the plan in a throwaway sandbox, and checks that the live paths are the same before and after.

Examples:

    gate run collector.py
    gate run collector.py --faults --html report.html
    gate run collector.py --live /var/lib/collector --json verdict.json -- --deploy`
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
