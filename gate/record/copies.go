package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file copies the recorded script: among the samples as the baseline, and beside the plan as the subject.

// scriptCopies is what a plan is to say of the recorded script.
type scriptCopies struct {
	*workspace
	subject, dest string // as the plan names them; empty if it is not to
	beside        []baseline.File
	baseline      []plan.Sample // the script first
}

// draft writes the keys that the plan lacks of subject, dest and baseline.
func (c *scriptCopies) draft() {
	old, script := cmp.Or(c.Old, &plan.Plan{}), c.Reading.Path
	if c.Job != nil && old.Dest == "" {
		c.dest = c.Job.Script // Its command, its link and its account are all about that place.
	}
	isPlans := func(path string) bool { return sandbox.Resolve(path) == sandbox.Resolve(script) }
	if _, digest, _ := subject.Digest(old.Subject); old.Baseline != "" && old.Subject != "" ||
		old.Subject != "" && !isPlans(old.Home) && digest != c.Reading.SHA256 {
		return
	}
	if old.Subject == "" {
		c.subject = c.named(script)
	}
	modules := map[string]string{}
	for _, module := range c.modules() {
		if name, err := filepath.Rel(filepath.Dir(sandbox.Resolve(script)), module.Path); err == nil &&
			!slices.Contains(c.Foreign, module) {
			modules[name] = module.Path
		}
	}
	snapshot, err := baseline.Take(script, c.Reading.SHA256, modules, c.secrets)
	if err != nil {
		c.note("the plan has no baseline, since %s", err.Error())
		return
	}
	secret := slices.IndexFunc(snapshot, func(file baseline.File) bool { return file.HadSecret })
	if secret >= 0 {
		c.precautions.takes(precaution{Baseline: true})
	}
	switch {
	case old.Baseline != "":
	case c.Declined[precaution{Baseline: true}]:
		c.note("the plan has no baseline, since %s holds a secret and does not work with a made-up value; have it "+
			"read that from a private file", snapshot[max(secret, 0)].Name)
	default:
		dir := c.sample(baseline.Folder, nil).Path
		past := lists.Map(old.Legs, func(leg plan.Leg) string { return leg.RecordedFrom })
		for _, file := range snapshot.WithDigests(c.Reading.SHA256, past...) {
			c.baseline = append(c.baseline,
				plan.Sample{Path: filepath.Join(dir, file.Name), Data: file.Data, Mode: file.Mode})
			if file.HadSecret {
				c.replaced = append(c.replaced, "what is secret in the baseline's copy of "+quote.Clip(file.Name))
			}
		}
	}
	switch {
	case old.Subject != "" || sandbox.Within(sandbox.Resolve(script), c.Plan.Dir) || sandbox.Within(script, c.Plan.Dir):
	case secret >= 0:
		c.note("%s holds a secret, so the script is not copied beside the plan", snapshot[secret].Name)
	default:
		c.copyBesidePlan(snapshot, old.Dest+c.dest == "")
	}
}

// copyBesidePlan takes a file that is there already for the repository's copy, unless it stands for another script.
func (c *scriptCopies) copyBesidePlan(snapshot baseline.Snapshot, setsDest bool) {
	snapshot = slices.Clone(snapshot)
	for n, name := 2, snapshot[0].Name; c.isTaken(snapshot[0].Name); n++ {
		snapshot[0].Name = fmt.Sprint(strings.TrimSuffix(name, filepath.Ext(name)), "-", n, filepath.Ext(name))
	}
	c.subject = snapshot[0].Name
	if setsDest {
		c.dest = c.named(c.Plan.Subject)
	}
	for _, file := range snapshot {
		path := filepath.Join(c.Plan.Dir, file.Name)
		if _, err := os.Lstat(path); err != nil {
			c.beside = append(c.beside, file)
		} else if data, _ := os.ReadFile(path); !bytes.Equal(data, file.Data) {
			c.note("%s is beside the plan already, and differs from what was recorded; `gate run` checks that copy",
				file.Name)
		}
	}
}

// isTaken reports whether a name beside the plan cannot be the recorded script's.
func (c *scriptCopies) isTaken(name string) bool {
	path := filepath.Join(c.Plan.Dir, name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || name == "samples" {
		return true
	}
	return slices.ContainsFunc(c.Neighbours, func(other *plan.Plan) bool {
		return other.Subject == path && other.Dest != "" &&
			sandbox.Resolve(other.Dest) != sandbox.Resolve(c.Plan.Subject)
	})
}

// neighbours loads the other plans in the folder.
func (r *recorder) neighbours() (all []*plan.Plan) {
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		if path := filepath.Join(r.dir, entry.Name()); filepath.Ext(path) == ".toml" && path != r.path {
			if p, err := plan.Load(path, vocabulary.All()); err == nil {
				all = append(all, p)
			}
		}
	}
	return all
}

// saveBeside overwrites nothing. It returns the files that it made, even after an error.
func saveBeside(dir string, all []baseline.File) (made []string, err error) {
	for _, file := range all {
		path := filepath.Join(dir, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777),
			files.Create(path, string(file.Data), file.Mode)); err != nil {
			return made, fmt.Errorf("cannot copy the script to %s: %w", path, files.Cause(err))
		}
		made = append(made, path)
	}
	return made, nil
}
