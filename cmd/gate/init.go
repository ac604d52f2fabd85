package main

import (
	"strings"

	"github.com/gate/gate/gate"
)

type initCommand struct {
	Subject string `arg:"" help:"The script. Its own arguments go after --."`
	Plan    string `placeholder:"FILE" help:"Where to write the plan; by default gate.toml beside the subject."`
	sandboxFlags
}

func (*initCommand) Help() string {
	return `Runs the script once in a sandbox, and writes a short plan from what it printed, wrote and looked for. It overwrites nothing.

Example:

    gate init collector.py -- --deploy`
}

func (c *initCommand) Run(s *session) error {
	o := c.options(s)
	o.Subject, o.Plan = c.Subject, c.Plan
	starter, verdict := gate.Init(s.ctx, o)
	if s.ctx.Err() != nil {
		return nil
	}
	if s.console.Notices(verdict); starter == nil {
		s.exit = verdict.Exit
		return nil
	}
	out := s.console.Out
	out.Line("wrote %s:", starter.Path)
	for line := range strings.Lines(starter.Text) {
		out.Line("%s", strings.TrimRight("    "+line, " \n"))
	}
	if starter.Healthy {
		out.Line("next: read it, then `gate run --plan %s`", starter.Path)
		return nil
	}
	out.Line("the observed run was not healthy, so the plan needs your hand:")
	for _, leg := range verdict.Legs {
		out.Leg(leg, outputFlags{}.view())
	}
	out.Line("next: fix that, then `gate run --plan %s`", starter.Path)
	return nil
}
