package record

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// This file holds what record, init and --extend share: one observed run.

// observation is a run, and how it was judged.
type observation struct {
	Plan    *plan.Plan    // with the command line applied
	Timeout time.Duration // from the command line, or zero
	Reading *lang.Reading
	Result  *spec.Result // with the files that the leg wrote
	Leg     verdict.Leg
	Place   *evidence.Place // nil if it ran where its file is
	Took    time.Duration
	Wanted  []string // the stubs that it lacked, as the hints give them
	// leftovers are the temporary paths that it left, which a starter plan must not allow.
	leftovers []string
}

// observe gates a plan, and describes its first leg with the files that it wrote. If no leg ran, there is no Result.
func observe(
	ctx context.Context, s *gate.Session, p *plan.Plan, o gate.Options, edits ...experiment.Edit,
) (observation, *gate.Observation) {
	byLeg := map[string][]experiment.Edit{}
	for _, leg := range p.Legs {
		byLeg[leg.Name] = append(slices.Clip(edits), experiment.KeepWritten{Bytes: 64 << 20})
	}
	observed := s.Observe(ctx, p, o, byLeg)
	seen := observation{Plan: p, Timeout: o.Timeout, Reading: observed.Reading, Place: observed.Place}
	seen.Took = time.Duration(observed.Verdict.Run.MS) * time.Millisecond
	if len(observed.Legs) > 0 {
		seen.Result, seen.Leg = observed.Legs[0].Result, observed.Verdict.Legs[0]
	}
	for _, leg := range observed.Legs {
		for _, stub := range leg.Wanted {
			if !slices.Contains(seen.Wanted, stub) {
				seen.Wanted = append(seen.Wanted, stub)
			}
		}
	}
	return seen, observed
}

// lackingStateFolders gives the folders in which an agent's plugins keep their state, where this host lacks those.
func lackingStateFolders(variables map[string]string) (given []spec.Given) {
	for _, folder := range environment.StateFolders(variables) {
		if _, err := os.Stat(folder); err != nil {
			given = append(given, spec.Given{Path: folder, Folder: true})
		}
	}
	return given
}

// newPlan returns a draft with the keys that say what is gated.
func (o *observation) newPlan(comment string, live []string) *plan.Draft {
	interpreter := func(name string) string {
		if strings.Contains(name, "/") {
			return o.namedProgram(o.Reading.Interpreter.Path)
		}
		return name
	}
	draft := &plan.Draft{
		Version: plan.LatestVersion, Subject: o.named(o.Plan.Subject),
		Python: interpreter(o.Plan.Python), Interpreter: interpreter(o.Plan.Interpreter),
	}
	draft.Above = []string{comment}
	if len(live) > 0 {
		draft.Live = lists.Map(live, o.named)
	}
	return draft
}

func (o *observation) modules() []spec.Load {
	return o.Plan.Language.Modules(o.Reading, o.Result.Effects)
}
