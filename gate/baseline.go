package gate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file says where the subject and the baseline run, and has --update replace a kept baseline.

func (r *run) placeOfSubject() *evidence.Place {
	if r.kept != nil && r.plan.Subject == r.plan.Baseline {
		return r.placeOfBaseline()
	} else if r.plan.Dest == "" {
		return nil
	}
	var modules []string
	if r.kept != nil {
		modules = r.kept.Modules
	}
	return evidence.NewPlace(r.plan.Subject, r.plan.Dest, subject.Source(r.plan.Subject), modules, true)
}

func (r *run) placeOfBaseline() *evidence.Place {
	p := r.plan
	if r.kept != nil {
		return evidence.NewPlace(p.Baseline, cmp.Or(p.Home, p.Subject), nil, r.kept.Modules, false)
	}
	return evidence.NewPlace(p.Baseline, p.Dest, subject.Source(p.Baseline), nil, true)
}

// equalsKept reports whether the baseline would only run the subject's code again.
func (r *run) equalsKept() bool {
	return r.kept != nil && r.kept.Equals(r.reading.SHA256, func(module string) string {
		return r.place.Own(filepath.Join(r.place.FolderFor(r.plan.Subject, ""), module))
	})
}

// checkBaselineExists warns if a script other than the recorded one was held to nothing but the recorded day.
func (r *run) checkBaselineExists() {
	if r.place != nil && r.session.isolation == spec.None {
		r.notProven("with no isolation the script ran where its file is, and not at `dest`")
	}
	if r.options.Update || r.options.Fixture != nil {
		return
	}
	for _, job := range r.jobs {
		leg := job.Leg
		hasOne := r.plan.Baseline != "" && (r.kept == nil || r.kept.Covers(leg.RecordedFrom))
		if leg.Recorded && !hasOne && !r.wasRecorded(leg) {
			r.addChecks(leg.Severity, check.NoBaseline(leg.Name))
			return
		}
	}
}

func (r *run) wasRecorded(leg *plan.Leg) bool {
	if leg.RecordedFrom == "" { // The first release saved no digest.
		return sandbox.Resolve(r.plan.Subject) == sandbox.Resolve(r.plan.Home)
	}
	return leg.RecordedFrom == r.reading.SHA256
}

// updatesBaseline reports whether --update makes the subject a plan's baseline.
func updatesBaseline(p *plan.Plan) bool {
	return baseline.Open(p.Baseline) != nil ||
		p.Baseline == "" && p.Path != "" && slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return leg.Recorded })
}

// update does what --update asks, once the verdict is decided.
func (r *run) update() error {
	if err := r.writeGoldens(); err != nil || !r.options.Update || r.verdict.Refusal != nil {
		return err
	}
	if r.unchanged && !slices.ContainsFunc(r.plan.Legs,
		func(leg plan.Leg) bool { return !r.kept.Covers(leg.RecordedFrom) }) {
		return nil
	}
	notPassed := slices.ContainsFunc(r.verdict.Legs, func(leg verdict.Leg) bool {
		return !leg.Origin.Added() && leg.Status != verdict.StatusPass && leg.Status != verdict.StatusWarn
	})
	switch {
	case !updatesBaseline(r.plan):
		if r.plan.Baseline != "" {
			r.notProven("--update left the baseline as it is, since that is not a copy that the gate keeps")
		}
	case notPassed || len(r.options.Legs) > 0 || r.options.Replay != "" || r.fixture.Source != nil:
		r.notProven("--update left the baseline as it is, since not every leg ran and passed")
	default:
		if err := r.replaceBaseline(); err != nil {
			return fmt.Errorf("--update cannot make the script the baseline: %w", err)
		}
	}
	return nil
}

func (r *run) replaceBaseline() error {
	p, modules := r.plan, map[string]string{}
	for _, module := range r.findings.Modules {
		if name, err := filepath.Rel(r.place.FolderFor(p.Subject, module.Path), module.Path); err == nil &&
			!module.Given {
			modules[name] = module.Path
		}
	}
	var secrets redact.StandIns
	snapshot, err := baseline.Take(p.Subject, r.reading.SHA256, modules, &secrets)
	if err != nil {
		return err
	}
	dir, past := filepath.Dir(p.Baseline), lists.Map(p.Legs, func(leg plan.Leg) string { return leg.RecordedFrom })
	if r.kept != nil {
		past = slices.Concat(r.kept.Digests, past)
	} else if dir = firstBaselineFolder(p); dir == "" {
		return errors.New("the folder for it is in use")
	}
	// The name may be all that shows the script's language, so the plan follows it.
	script, text := filepath.Join(dir, snapshot[0].Name), ""
	if script != p.Baseline {
		old, err := os.ReadFile(p.Path)
		if _, digest, _ := subject.Digest(p.Path); err != nil || digest != p.SHA256 {
			return errors.New("the plan has changed since it was read")
		}
		name, _ := filepath.Rel(p.Dir, script)
		if text, err = tomlfile.SetKeys(string(old), (&plan.Draft{Baseline: name}).Encode()); err != nil {
			return err
		}
	}
	if err := baseline.Replace(dir, dir+keptSuffix, snapshot.WithDigests(r.reading.SHA256, past...)); err != nil {
		return err
	}
	r.verdict.Run.Updated = append(r.verdict.Run.Updated, p.Show(script))
	if r.kept != nil {
		r.verdict.Run.Kept = append(r.verdict.Run.Kept, p.Show(dir+keptSuffix))
	}
	if text == "" {
		return nil
	}
	r.verdict.Run.Updated = append(r.verdict.Run.Updated, p.Show(p.Path))
	return files.Save(p.Path, []byte(text))
}

// firstBaselineFolder returns a free folder among the plan's samples, or "".
func firstBaselineFolder(p *plan.Plan) string {
	samples := filepath.Join(p.Dir, "samples")
	dirs := append(lists.Map(outputPaths(p, plan.Output.Files), filepath.Dir),
		filepath.Join(samples, strings.TrimSuffix(filepath.Base(p.Path), ".toml")))
	for _, dir := range dirs {
		if _, err := os.Lstat(filepath.Join(dir, baseline.Folder)); err != nil && filepath.Dir(dir) == samples {
			return filepath.Join(dir, baseline.Folder)
		}
	}
	return ""
}
