package redact

import (
	"os"
	"slices"
	"sync"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// PlanSecrets finds what the results of one plan must not repeat. It is safe for concurrent use.
type PlanSecrets struct {
	plan *plan.Plan
	// Many legs may inherit one given file, and each is asked about for every run.
	legs, files sync.Map
}

// OfPlan reads no file yet.
func OfPlan(p *plan.Plan) *PlanSecrets { return &PlanSecrets{plan: p} }

// Leg returns the secrets that a leg of the plan is given.
func (s *PlanSecrets) Leg(leg *plan.Leg) Inputs {
	if known, found := s.legs.Load(leg); found {
		return known.(Inputs)
	}
	inputs := Inputs{Variables: leg.OwnVariables(), Passed: leg.PassEnv, Args: [][]string{leg.Args}}
	if leg.Command != "" {
		inputs.Args = append(inputs.Args, cmdline.Commands(leg.Command)...)
	}
	for _, given := range leg.Given {
		inputs.Values = append(inputs.Values, s.inGiven(given)...)
	}
	inputs.Values = slices.Clip(inputs.Values)
	s.legs.Store(leg, inputs)
	return inputs
}

// inGiven looks only at a file that is small enough to hold settings.
func (s *PlanSecrets) inGiven(given spec.Given) []Secret {
	if len(given.Data) > MaxSettings || sandbox.Within(given.Path, "/proc") || sandbox.Within(given.Path, "/sys") {
		return nil
	}
	content := given.Data
	key := [3]string{given.Path, given.From, string(content)}
	if known, found := s.files.Load(key); found {
		return known.([]Secret)
	}
	if info, err := os.Stat(given.From); err == nil && info.Mode().IsRegular() && info.Size() <= MaxSettings {
		content, _ = os.ReadFile(given.From)
	}
	secrets := InFile(s.plan.Show(given.Path), string(content))
	s.files.Store(key, secrets)
	return secrets
}

// Redactor returns one that knows some secrets. It never masks the paths that hints name in commands.
func (s *PlanSecrets) Redactor(known ...Inputs) *Redactor {
	p := s.plan
	shown := Inputs{Paths: []string{p.Show(p.Subject), p.Show(p.Path), p.Show(p.Baseline)}}
	return New(p.Language, p.Dir, append(slices.Clip(known), shown)...)
}

// ForAll returns a Redactor that knows the secrets of every leg, and any others.
func (s *PlanSecrets) ForAll(others ...Inputs) *Redactor {
	var known []Inputs
	for i := range s.plan.Legs {
		known = append(known, s.Leg(&s.plan.Legs[i]))
	}
	return s.Redactor(slices.Concat(known, others, []Inputs{s.Leg(&s.plan.Defaults)})...)
}
