package main

import "github.com/gate/gate/gate/adopt"

type verifyCommand struct {
	Verdict string `arg:"" help:"A verdict, as gate run --json saved it."`
	File    string `arg:"" help:"The script to ask about."`
}

func (*verifyCommand) Help() string {
	return `Exits 0 if the verdict is a whole pass of FILE's bytes and of the modules beside it, 1 if it is not, and 4 if either cannot be read. It runs nothing and writes nothing.

Example:

    gate verify verdict.json /usr/local/bin/collector.py`
}

func (c *verifyCommand) Run(s *session) error {
	verdict, err := loadVerdictArgument(c.Verdict)
	if err != nil {
		return err
	}
	warnings, err := adopt.Verify(verdict, c.File)
	if err != nil {
		return s.objection("not verified", err)
	}
	s.console.Verified(c.File, verdict, warnings)
	return nil
}
