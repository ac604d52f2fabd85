package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/record"
	"github.com/gate/gate/sandbox"
)

type initCommand struct {
	Subject string `arg:"" optional:"" help:"The script; with --extend, by default the plan's. Its own arguments go after --."`
	Plan    string `placeholder:"FILE" help:"Where to write the plan; by default gate.toml beside the subject."`
	Extend  bool   `help:"Run a plan that exists, and add the stubs or the expectations that it lacks."`
	sandboxFlags
}

func (*initCommand) Help() string {
	return `Runs the script once in a sandbox, and writes a short plan from what it printed, wrote and looked for.
You then fill in its inputs. It overwrites nothing. For a script that already runs on this host, 'gate record'
writes a whole plan.

Examples:

    gate init collector.py -- --deploy
    gate init --extend`
}

func (c *initCommand) Run(s *session) error {
	o := c.options(s)
	o.Subject, o.Plan = c.Subject, c.Plan
	write, did := record.Init, "wrote"
	if c.Extend {
		write, did = record.Extend, "added to"
	} else if c.Subject == "" {
		return errors.New("name the script, as in `gate init collector.py`; see `gate init --help`")
	}
	starter, verdict := write(s.ctx, o)
	if s.ctx.Err() != nil {
		return nil
	}
	s.console.Notices(verdict)
	if starter == nil {
		s.exit = verdict.Exit
		return nil
	}
	out := s.console.Out
	if here, _ := os.Getwd(); c.Extend { // The path of a plan that has been loaded is absolute.
		relative, _ := sandbox.Relative(starter.Path, sandbox.Resolve(here))
		starter.Path = cmp.Or(c.Plan, relative, starter.Path)
	}
	if starter.Text == "" {
		out.Line("found nothing to add to %s", starter.Path)
	} else {
		out.Line("%s %s:", did, starter.Path)
	}
	for line := range strings.Lines(starter.Text) {
		out.Line("%s", strings.TrimRight("    "+line, " \r\n"))
	}
	if starter.Healthy {
		out.Line("next: read it, then `gate run --plan %s`", starter.Path)
		suggestFaults(out, starter.Path)
		return nil
	}
	out.Line("the observed run was not healthy, so the plan is not finished:")
	for _, leg := range verdict.Legs {
		out.Leg(leg, viewWithPastes())
	}
	out.Line("next: fix that, then `gate run --plan %s`; `gate init --extend` can then add what the plan lacks",
		starter.Path)
	return nil
}

func suggestFaults(out *report.Stream, plan string) {
	out.Line("then: `gate run --plan %s --faults` breaks each input, to see whether the script would tell you", plan)
}
