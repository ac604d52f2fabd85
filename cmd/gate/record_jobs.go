package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/record"
	"github.com/gate/gate/gate/verdict"
)

// This file holds `gate record --job` and `gate record --all`.

// checkJobFlags refuses a flag that would do nothing, or could not mean the same for every job.
func (c *recordCommand) checkJobFlags(s *session) error {
	type flag struct {
		name  string
		given bool
	}
	mode, others := "--job", []flag{{"a script", c.Subject != ""}, {"--user", c.User != ""}, {"--refresh", c.Refresh}}
	if c.All {
		mode = "--all"
		others = append(others, flag{"--job", c.Job != ""}, flag{"--plan", c.Plan != ""}, flag{"--leg", c.Leg != ""},
			flag{"--format", c.Format != ""}, flag{"--exit", c.Exit != nil}, flag{"--run-for", c.RunFor != 0},
			flag{"--python", c.Python != ""}, flag{"--interpreter", c.Interpreter != ""},
			flag{"the arguments after --", s.scriptArgs != nil})
	}
	if i := slices.IndexFunc(others, func(f flag) bool { return f.given }); i >= 0 {
		return fmt.Errorf("%s takes that from the agent's configuration, or has no use for it, so leave out %s", mode,
			others[i].name)
	}
	return nil
}

func (c *recordCommand) recordJob(s *session, o record.Options) {
	var plan string
	whole := record.Job(s.ctx, o, discover.Scan("/"), c.Job, func(saved *record.Recording, v *verdict.Verdict) {
		c.report(s, saved, v)
		if saved != nil {
			plan = saved.Plan
		}
	})
	switch {
	case whole == nil || s.ctx.Err() != nil:
	case whole.Verdict == verdict.Pass:
		c.suggestRun(s, plan)
	case s.exit == 0:
		s.exit = verdict.Fail.ExitCode()
		s.console.Notices(whole)
		for _, leg := range whole.Legs {
			s.console.Out.Leg(leg, viewWithPastes())
		}
		s.console.Out.Line("each leg is saved, but they do not pass together")
	}
}

func (c *recordCommand) recordAll(s *session, o record.Options) error {
	host, out := discover.Scan("/"), s.console.Out
	choices, err := record.Choose(s.ctx, o, host)
	if err != nil {
		return err
	}
	if len(choices) == 0 {
		return errors.New("this host has no job; `gate scan` says what could not be read, and what the agents skip")
	}
	out.Choices(choices, host.Document().Problems)
	recorded, failed := 0, 0
	err = record.All(s.ctx, o, host, choices, func(outcome record.Outcome) {
		if s.ctx.Err() != nil {
			return
		}
		out.Recorded(outcome)
		s.console.Flush()
		if outcome.Failed {
			failed, s.exit = failed+1, verdict.Fail.ExitCode()
		} else {
			recorded++
		}
	})
	if err == nil {
		out.RecordedAll(recorded, failed)
	}
	return err
}
