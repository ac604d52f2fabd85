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
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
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
	text := extendText(string(old), seen, neededPrograms(p, observed), standInLine(file))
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

// extendText returns a plan's text with what an observed run shows it to lack: the stubs that its legs needed or, once they
// need none, what its output holds. It changes no line but the one that stood in for the latter. The observation's
// Result is that of the plan's only leg, or nil if there are several.
func extendText(text string, o observation, missing []string, standIn int) string {
	s := &starter{observation: o, draft: &plan.Draft{}, healthy: true}
	for _, program := range missing {
		s.missingProgram(program)
	}
	lines := strings.SplitAfter(text, "\n")
	if len(missing)+len(o.Wanted) == 0 && o.Result != nil && !compare.IsBlank(o.Result.Stdout.Data) && o.isHealthy() {
		stdout := s.output(spec.File{Stream: o.Result.Stdout})
		i := slices.IndexFunc(o.Plan.Legs[0].Outputs, func(o plan.Output) bool { return o.Kind == plan.Stdout })
		if i < 0 {
			s.draft.Stdout = stdout
		} else if o.Plan.Legs[0].Outputs[i].Format == "" && standIn > 0 {
			lines[standIn-1] = inEndingsOf(text, tomlfile.Encode(stdout))
		}
	}
	return appendText(strings.Join(lines, ""), s.text())
}

// appendText adds lines to the text of a plan.
func appendText(text, lines string) string {
	if lines != "" && text != "" && !strings.HasSuffix(text, "\n") {
		lines = "\n" + lines
	}
	return text + inEndingsOf(text, lines)
}

// standInLine returns the number of the line of a plan that asks stdout to hold just anything, or 0 if it has none.
func standInLine(file *tomlfile.File) int {
	stdout := file.Root.Get("stdout")
	if matches := stdout.Table().Get("matches"); matches.Raw() == anythingAtAll && matches.Line() > stdout.Line() {
		return matches.Line()
	}
	return 0
}

// inEndingsOf gives new lines the endings that a file has.
func inEndingsOf(file, lines string) string {
	if strings.Contains(file, "\r\n") {
		return strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return lines
}
