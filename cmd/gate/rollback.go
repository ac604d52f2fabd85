package main

import "github.com/gate/gate/gate/adopt"

type rollbackCommand struct {
	Dest  string `arg:"" help:"A file that gate adopt installed."`
	Force bool   `help:"Go on even if a module that the earlier script passed with has been replaced."`
	siteFlags
}

func (*rollbackCommand) Help() string {
	return `Each rollback goes one adoption further back, and removes DEST if that adoption made it. It does the same for the modules that were adopted with DEST. Exits 1, and changes nothing, if any of them was changed by hand since, or if the earlier script passed with a module that the gate cannot bring back.

Example:

    gate rollback /usr/local/bin/collector.py`
}

func (c *rollbackCommand) Run(s *session) error {
	site := c.site(s, c.Dest)
	site.Force = c.Force
	change, err := adopt.Rollback(s.ctx, site)
	if err != nil {
		return s.objection("not rolled back", err)
	}
	s.console.Replaced("rolled back", change, c.DryRun)
	return nil
}
