package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

// Extend runs a plan that exists, and adds to its file the stubs that its legs lacked or, once they lack none, what its
// output holds. The Starter's Text is the lines that are new. After a refusal or an error there is no Starter.
func Extend(ctx context.Context, o gate.Options) (*Starter, *verdict.Verdict) {
	s := gate.SessionFor(&o)
	defer s.Close()
	p, err := s.Load(o)
	if err == nil && p.Path == "" {
		err = errors.New("there is no plan to extend; name one with --plan, or write one without --extend")
	}
	if err != nil {
		return nil, verdict.Failure(err)
	}
	seen, all := observe(ctx, s, p, o)
	observed := all.Verdict
	if seen.Result == nil || observed.Error != nil {
		return nil, observed
	}
	old, err := os.ReadFile(p.Path)
	if err != nil {
		return nil, verdict.Failure(err)
	}
	file, err := tomlfile.LoadUpTo(p.Path, plan.LatestVersion)
	if err != nil {
		return nil, verdict.Failure(err)
	}
	if slices.ContainsFunc(all.Legs[1:], func(leg gate.ObservedLeg) bool { return leg.Job.Fault == nil }) {
		seen.Result = nil
	}
	text := extendText(string(old), seen, neededPrograms(p, observed), StandInLine(file))
	extended := &Starter{Path: p.Path, Healthy: observed.Verdict == verdict.Pass}
	kept := slices.Collect(strings.Lines(string(old)))
	for line := range strings.Lines(text) {
		if i := slices.Index(kept, line); i >= 0 && i < 2 {
			kept = kept[i+1:]
		} else {
			extended.Text += line
		}
	}
	if text != string(old) {
		if err := rewritePlan(p, text, extended.Text); err != nil {
			return nil, verdict.Failure(err)
		}
	}
	return extended, observed
}

// neededPrograms lists the missing programs of the legs that failed.
func neededPrograms(p *plan.Plan, v *verdict.Verdict) (programs []string) {
	for _, leg := range v.Legs {
		for _, shown := range leg.Effects.Missing {
			program, _ := census.UnescapePath(shown)
			if strings.Contains(program, "/") {
				program = files.Absolute(p.Dir, program)
			}
			if leg.Status == verdict.StatusFail && !leg.Origin.Added() && program != "sudo" &&
				subject.ShellUserOf(p.Language).WhyNoProgram(program) == "" && !slices.Contains(programs, program) {
				programs = append(programs, program)
			}
		}
	}
	return programs
}

// rewritePlan saves a plan's new text only if that is a plan too, and the file is still what was loaded.
func rewritePlan(p *plan.Plan, text, added string) error {
	if _, digest, _ := subject.Digest(p.Path); digest != p.SHA256 {
		return fmt.Errorf("%s has changed since it was read, and is left as it is; run this again", p.Path)
	}
	if err := tomlfile.CheckSyntax([]byte(text)); err != nil {
		return fmt.Errorf("%s is left as it is, since it is written in a form that cannot be added to (%w); write its "+
			"lists of stubs and legs as [[tables]] in UTF-8, or add this by hand:\n%s", p.Path, err, added)
	}
	return files.Save(p.Path, []byte(text))
}
