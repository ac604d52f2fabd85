package main

import "github.com/gate/gate/gate"

type rollbackCommand struct {
	Dest string `arg:"" help:"A file that gate adopt installed."`
	siteFlags
}

func (*rollbackCommand) Help() string {
	return `Each rollback goes one adoption further back, and removes DEST if that adoption made it. It does the same for the modules that were adopted with DEST. Exits 1, and changes nothing, if any of them was changed by hand since.

Example:

    gate rollback /usr/local/bin/collector.py`
}

func (c *rollbackCommand) Run(s *session) error {
	change, err := gate.Rollback(s.ctx, c.site(s, c.Dest))
	if err != nil {
		return s.objection("not rolled back", err)
	}
	s.console.Replaced("rolled back", change, c.DryRun)
	return nil
}
