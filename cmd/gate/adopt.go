package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gate/gate/gate/adopt"
	"github.com/gate/gate/gate/verdict"
)

type adoptCommand struct {
	Verdict     string `arg:"" help:"A verdict, as gate run --json saved it."`
	Subject     string `arg:"" optional:"" help:"The script that passed; by default the one that the verdict names."`
	Dest        string `arg:"" optional:"" help:"The file to replace, or to make; by default the plan's dest."`
	Force       bool   `help:"Go on past what could break production or lose someone's work. The receipt says so."`
	Strict      bool   `help:"Also stop at any warning, the verdict's own included."`
	WithModules bool   `help:"Install the modules that the script loaded as well. A rollback takes them all back."`
	siteFlags
}

func (*adoptCommand) Help() string {
	return `Replaces DEST atomically, and keeps its mode and owner. The replaced file and a receipt go to the state
folder, so that 'gate rollback' can undo it.

Exits 1 unless the verdict is a whole pass of these bytes. It also stops, with exit 1, at anything that could break
production or lose someone's work, and says what to do. For example, it stops if the script could not start there,
if DEST was edited since it was recorded or adopted, if a module is missing or is shared with another script, or if
the verdict checked no data.

Examples:

    gate run --json verdict.json
    gate adopt verdict.json
    gate adopt verdict.json collector.py /usr/local/bin/collector.py`
}

func (c *adoptCommand) Run(s *session) error {
	verdict, err := loadVerdictArgument(c.Verdict)
	if err != nil {
		return err
	}
	if c.Dest == "" {
		script, dest, err := adopt.Places(verdict)
		if err != nil {
			return err
		}
		c.Subject, c.Dest = cmp.Or(c.Subject, script), dest
	}
	site := c.site(s, c.Dest)
	site.Force, site.Strict, site.WithModules = c.Force, c.Strict, c.WithModules
	change, err := adopt.Adopt(s.ctx, verdict, c.Subject, site)
	if err != nil {
		return s.objection("not adopted", err)
	}
	s.console.Replaced("adopted", change, c.DryRun)
	return nil
}

// siteFlags are for the commands that change a file in production.
type siteFlags struct {
	State  string `placeholder:"DIR" help:"Where replaced files and receipts are kept; by default $$XDG_STATE_HOME/gate, else ~/.local/state/gate."`
	DryRun bool   `help:"Show what would be replaced, write nothing, and exit as the real command would."`
}

func (f siteFlags) site(s *session, dest string) adopt.Site {
	return adopt.Site{
		Dest: dest, State: f.State, DryRun: f.DryRun,
		Waiting: func(folder string) { s.console.Err.Line("NOTE: waiting for another process to unlock %s", folder) },
		Preview: func(change *adopt.Replacement) error {
			s.console.Replacement(change)
			if err := s.console.Flush(); err != nil {
				return fmt.Errorf("the output is lost, so nothing was changed: %w; send it somewhere that takes it",
					err)
			}
			return nil
		},
	}
}

func loadVerdictArgument(path string) (*verdict.Verdict, error) {
	verdict, err := verdict.Load(path)
	if err != nil {
		return nil, fmt.Errorf("%w\nthe first argument is the FILE of `gate run SUBJECT --json FILE`", err)
	}
	return verdict, nil
}

// objection reports an Objection and sets the exit code to 1. It returns any other error.
func (s *session) objection(answer string, err error) error {
	if _, is := errors.AsType[adopt.Objection](err); !is {
		return err
	}
	s.console.Error(fmt.Errorf("%s: %w", answer, err))
	s.exit = verdict.Fail.ExitCode()
	return nil
}
