package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file records the legs of a plan again.

// oldLeg is a leg that is recorded again.
type oldLeg struct {
	leg     *plan.Leg
	private []string          // the private files that the new run read, as the plan names them
	samples string            // their folder, from the plan's
	env     map[string]string // the leg's own variables, but for those with made-up values
}

// Refresh records the recorded legs of a plan again, or only o.Leg, with the trusted script. If o.Subject names another
// script, each leg gets the inputs of that too. It reports each leg as Record does, and stops at one that is not saved.
func Refresh(ctx context.Context, o Options, report func(*Recording, *verdict.Verdict)) {
	all, err := refreshers(o)
	if err == nil {
		what := all[0].Subject + " will run once"
		if all[0].rewrites(o.Subject) {
			what = fmt.Sprintf("%s will run twice, and %s once between them", all[0].Subject, o.Subject)
		}
		if len(all) > 1 {
			what += fmt.Sprintf(" for each of %d legs", len(all))
		}
		var included []string
		for _, r := range all {
			included = append(included, r.Include...)
		}
		err = o.Confirm(all[0].terms(what, included))
	}
	for i := 0; i < len(all) && err == nil; i++ {
		r := all[i]
		if i > 0 { // The plan has changed.
			if r, err = refresher(o, r.name); err != nil {
				break
			}
		}
		saved, v := r.refresh(ctx, o.Subject)
		report(saved, v)
		if saved == nil {
			return
		}
	}
	if err != nil {
		report(nil, verdict.Failure(err))
	}
}

// refreshers finds every reason not to record a leg before anything is run.
func refreshers(o Options) (all []*recorder, err error) {
	p, err := plan.Load(cmp.Or(o.Plan, plan.DefaultName), vocabulary.All())
	if err != nil {
		return nil, fmt.Errorf("%w; --refresh needs a plan that `gate record` wrote", err)
	}
	for _, leg := range p.Legs {
		if leg.Recorded && (o.Leg == "" || o.Leg == leg.Name) {
			r, err := refresher(o, leg.Name)
			if err != nil {
				return nil, err
			} else if r != nil {
				all = append(all, r)
			}
		}
	}
	switch {
	case len(all) == 0 && o.Leg != "":
		return nil, fmt.Errorf("%s has no recorded leg %s of its own; without --refresh, --leg adds one", p.Path,
			quote.Text(o.Leg))
	case len(all) == 0:
		return nil, fmt.Errorf("%s has no recorded leg; `gate record SCRIPT --leg NAME` adds one", p.Path)
	case len(all) > 1 && o.Args != nil:
		return nil, errors.New("the arguments after -- are for one leg; name it with --leg")
	}
	return all, nil
}

// refresher returns nil for a leg that was not itself recorded in this file, as one that is only `like` another.
func refresher(o Options, name string) (r *recorder, err error) {
	r = &recorder{Options: o, name: name}
	if r.old, err = plan.Load(cmp.Or(o.Plan, plan.DefaultName), vocabulary.All()); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(r.old.Path)
	if err != nil {
		return nil, err
	}
	outline, err := tomlfile.Split(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be changed in place: %w; save it as UTF-8", r.old.Path, err)
	}
	start, _ := findLeg(outline, name)
	i := slices.IndexFunc(r.old.Legs, func(leg plan.Leg) bool { return leg.Name == name })
	if i < 0 || start < 0 || valueOf(outline.Sections[start], "recorded") != true {
		return nil, nil
	}
	leg := &r.old.Legs[i]
	r.oldText, r.base = string(text), *leg
	r.refreshed = oldLeg{leg: leg, samples: samplesOf(r.old, leg), env: map[string]string{}}
	r.base.Outputs = lists.Map(leg.Outputs, func(output plan.Output) plan.Output {
		output.Asserts = slices.DeleteFunc(slices.Clone(output.Asserts), isClockBound)
		return output
	})
	if leg.Job != "" {
		if err := r.findJob(leg); err != nil {
			return nil, err
		}
	}
	for name, value := range leg.Env {
		_, isSet := os.LookupEnv(name)
		switch inherited, isInherited := r.old.Defaults.Env[name]; {
		case isInherited && inherited == value, r.job != nil:
		case !redact.IsMadeUp(value):
			r.refreshed.env[name] = value
		case !isSet:
			return nil, fmt.Errorf("the leg %q holds a made-up value of %s; export the real one", leg.Name, name)
		}
	}
	keepsOwn := r.job == nil || r.job.TakesArguments
	if r.job == nil && redact.IsMadeUp(leg.Command) {
		return nil, fmt.Errorf("the command of the leg %q holds a made-up value; name its `job`, which has the real "+
			"one", name)
	}
	if keepsOwn && o.Args == nil && (slices.ContainsFunc(leg.Args, redact.IsMadeUp) || redact.IsMadeUp(leg.Command)) {
		return nil, fmt.Errorf("the arguments of the leg %q hold a made-up value; give the real ones, as in "+
			"`gate record --refresh --leg %s -- ARGS`", name, quote.Shell(name))
	}
	if r.Subject, err = trustedScript(r.old, leg, o.Subject); err != nil {
		return nil, err
	}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	included, err := includedBefore(r.dir, r.refreshed.samples)
	if err != nil {
		return nil, err
	}
	r.Include = append(r.Include, included...)
	if r.rewrites(o.Subject) {
		r.source = slices.Concat(r.source, []byte("\n"), subject.Source(o.Subject))
		r.chooseVariables()
	}
	_, err = os.Stat(cmp.Or(o.Subject, r.Subject))
	return r, err
}

// samplesOf returns the folder of a leg's samples. If it has none, or shares it, that is one which is not there yet.
func samplesOf(p *plan.Plan, leg *plan.Leg) string {
	stem := strings.TrimSuffix(filepath.Base(p.Path), ".toml")
	names := []string{filepath.Join("samples", stem+"-"+leg.Name), filepath.Join("samples", leg.Name)}
	text, _ := os.ReadFile(p.Path)
	for _, name := range names {
		if bytes.Contains(text, []byte(name+"/")) {
			return name
		}
	}
	for n := 2; ; n++ {
		if _, err := os.Lstat(filepath.Join(p.Dir, names[1])); err != nil {
			return names[1]
		}
		names[1] = fmt.Sprint(names[0], "-", n)
	}
}

// isClockBound recognises the assertion with which an earlier release held a time to that of its recording.
func isClockBound(a plan.Assertion) bool {
	matched, _ := regexp.MatchString(`^all\(-?\d+ < s\['value'\] < -?\d+ for s in data if s\['name'\] == '[^']*'\)$`,
		a.Text)
	return matched
}

// trustedScript returns the script that gives the expected output. It is never one that was edited since it was
// trusted.
func trustedScript(p *plan.Plan, leg *plan.Leg, rewrite string) (string, error) {
	holding := func(digest string) string {
		for _, path := range []string{p.Home, p.Subject} {
			if _, has, _ := subject.Digest(path); has == digest && digest != "" {
				return path
			}
		}
		return ""
	}
	absolute, _ := filepath.Abs(rewrite)
	switch kept := baseline.Open(p.Baseline); {
	case kept != nil && kept.IsExact():
		// The real one is the better to run, since only it has the times and the owner of production's.
		beside := func(module string) string { return filepath.Join(filepath.Dir(sandbox.Resolve(p.Home)), module) }
		if p.Home != "" && holding(kept.Digests[0]) == p.Home && kept.Equals(kept.Digests[0], beside) {
			return p.Home, nil
		}
		return p.Baseline, nil
	case kept != nil && holding(kept.Digests[0]) != "":
		return holding(kept.Digests[0]), nil
	case kept != nil:
		return "", fmt.Errorf("the baseline %s holds made-up values or was edited, and the script that it stands for is "+
			"gone; `gate run TRUSTED_SCRIPT --update` makes another the baseline", p.Show(p.Baseline))
	case p.Baseline != "":
		return p.Baseline, nil
	case holding(leg.RecordedFrom) != "":
		return holding(leg.RecordedFrom), nil
	case leg.RecordedFrom == "" && p.Home != "" && (rewrite == "" ||
		sandbox.Resolve(absolute) != sandbox.Resolve(p.Home)):
		return p.Home, nil
	}
	return "", errors.New("the plan has no baseline, and its subject is not the script that was recorded, so that would " +
		"be its own judge; `gate run TRUSTED_SCRIPT --update` gives it one")
}

// rewrites reports whether a script is named, and is another file than the trusted one.
func (r *recorder) rewrites(script string) bool {
	absolute, _ := filepath.Abs(script)
	return script != "" && sandbox.Resolve(absolute) != sandbox.Resolve(r.Subject)
}

func (r *recorder) refresh(ctx context.Context, rewrite string) (*Recording, *verdict.Verdict) {
	scripts := []string{r.Subject}
	if r.rewrites(rewrite) {
		scripts = append(scripts, rewrite, r.Subject)
	}
	var runs []realRun
	for _, script := range scripts {
		run, refused := r.observe(ctx, script)
		if refused != nil {
			for i := range refused.Legs {
				refused.Legs[i].Name = r.name + ", with " + r.old.Show(script)
			}
			return nil, refused
		}
		runs = append(runs, run)
	}
	run := runs[0]
	if len(runs) > 1 {
		run = run.withInputsOf(runs[1], runs[2].Result)
	}
	r.refreshed.private = lists.Map(run.Result.Effects.Private, run.named)
	run.Was = r.refreshed.leg
	return r.save(ctx, run)
}

// keepAllowances adds to the draft what the old leg allowed, since the operator may have widened that.
func (e expectedOutputs) keepAllowances() {
	if e.Was == nil {
		return
	}
	for _, old := range e.Was.Outputs {
		path := old.Path
		if path != "" {
			path = sandbox.Resolve(path)
		}
		output := e.at(path)
		if output == nil || old.Kind == plan.Stderr {
			continue
		}
		if asserts := slices.DeleteFunc(slices.Clone(old.Asserts), isClockBound); len(asserts) < len(old.Asserts) {
			output.Asserts = append([]string{}, lists.Map(asserts, func(a plan.Assertion) string { return a.Text })...)
		}
		same := func(text string) string { return text }
		output.Shuffled = joined(old.Shuffled, output.Shuffled, same)
		document, err := format.Parse(output.Format, output.SameAs.Data, format.Options{Columns: old.Columns})
		if err != nil {
			continue
		}
		// A family that an earlier release named is narrowed to the series that move.
		if old.Exact || len(output.Varies) == 0 {
			gone := document.Missing(old.Varies)
			stay := joined(gone, old.Varies, same)[len(gone):]
			output.Varies = joined(stay, output.Varies, same)
		}
		for _, r := range old.Within {
			names := slices.DeleteFunc(slices.Clone(r.Names),
				func(name string) bool { return !widens(r, name, output) })
			if len(names) > 0 {
				output.Within = append(output.Within, plan.RangeDraft{Names: names, Min: &r.Min, Max: &r.Max})
			}
		}
		output.Within = slices.DeleteFunc(output.Within, func(r plan.RangeDraft) bool { return len(r.Names) == 0 })
	}
}

// widens reports whether an old range is to stay, and if so takes the name out of the new one. One that leaves out 0
// stays only if it holds the new one, since it may be that of a time which has passed.
func widens(old plan.Range, name string, output *plan.OutputDraft) bool {
	for i, r := range output.Within {
		if at := slices.Index(r.Names, name); at >= 0 {
			if *r.Min < old.Min || *r.Max > old.Max {
				return false
			}
			output.Within[i].Names = slices.Delete(slices.Clone(r.Names), at, at+1)
			return true
		}
	}
	return old.Min <= 0 && old.Max >= 0 && slices.Contains(output.Varies, name)
}
