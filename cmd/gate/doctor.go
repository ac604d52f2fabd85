package main

import (
	"errors"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

type doctorCommand struct{}

func (*doctorCommand) Help() string {
	return `Tries each level of isolation for real. Exits 4 if none but "none" works.

Example:

    gate doctor`
}

func (*doctorCommand) Run(s *session) error {
	abilities, err := gate.Examine(s.ctx)
	if err != nil {
		return err
	}
	out := s.console.Out
	var best spec.Level
	for _, a := range abilities {
		if !a.Works {
			out.Tagged(report.Wary, "no  ", "  %-8s  %s", a.Level, a.Reason)
			if a.Advice != "" {
				out.Line("%16sto get it: %s", "", a.Advice)
			}
			continue
		}
		out.Status(verdict.StatusPass, "%-8s  %s", a.Level, levelSummaries[a.Level])
		for _, text := range a.Open {
			out.Line("%16sa verdict will say: %s", "", text)
		}
		if best == "" && a.Level != spec.None {
			best = a.Level
		}
	}
	if best == "" {
		return errors.New("this host gives no isolation; follow the advice above, " +
			"or run with `--isolation none` where writes can do no harm")
	}
	out.Line("auto takes: %s", best)
	return nil
}

var levelSummaries = map[spec.Level]string{
	spec.Full:     "every write goes to a throwaway layer (needs root and Linux 5.10)",
	spec.User:     "writes go to throwaway layers; the rest is read-only (needs Linux 5.11)",
	spec.Landlock: "the tracer sends writes to copies; the rest are denied (needs Linux 5.13)",
	spec.None:     "writes go to a copy of the plan's folder; the rest are real",
}
