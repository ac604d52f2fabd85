package gate

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

// goldenUpdate is what --update will put in a golden file, once the verdict is decided.
type goldenUpdate struct {
	leg, path string
	content   *compare.Output
}

func goldenUpdates(leg string, contents []*compare.Output) (updates []goldenUpdate) {
	for _, content := range contents {
		for _, path := range content.Files() {
			updates = append(updates, goldenUpdate{leg: leg, path: path, content: content})
		}
	}
	return updates
}

func (u goldenUpdate) differs(old []byte) bool { return u.content.Rewrites(u.path, old) }

// guardOtherPlans stops a run whose --update would rewrite what another plan holds live, or reads.
func guardOtherPlans(runs []*run) {
	if len(runs) < 2 || !slices.ContainsFunc(runs, func(r *run) bool { return r.options.Update }) {
		return
	}
	guarded := map[string]bool{}
	for _, r := range runs {
		if r.plan != nil {
			for _, path := range append(r.plan.Inputs(), r.plan.Live...) {
				guarded[sandbox.Resolve(path)] = true
			}
		}
	}
	for _, r := range runs {
		if r.err != nil || !r.options.Update {
			continue
		}
		for _, golden := range outputPaths(r.plan, plan.Output.Files) {
			for path := sandbox.Resolve(golden); len(path) > 1; path = filepath.Dir(path) {
				if guarded[path] {
					r.err = fmt.Errorf("--update would rewrite %s, which another plan holds live or reads; name another "+
						"golden file", r.plan.Show(golden))
				}
			}
		}
	}
}

// requireAgreement stops the runs of different plans that would put different text in one golden file.
func requireAgreement(runs []*run) {
	type claim struct {
		by *run
		goldenUpdate
	}
	claims := map[string][]claim{}
	for _, r := range runs {
		for _, update := range r.goldens {
			path := sandbox.Resolve(update.path)
			claims[path] = append(claims[path], claim{r, update})
		}
	}
	for _, all := range claims {
		first := all[0]
		i := slices.IndexFunc(all, func(c claim) bool { return c.by != first.by && c.differs(first.content.Data) })
		for _, c := range all {
			if i >= 0 && c.by.err == nil {
				c.by.err = fmt.Errorf(
					"--update: the plans %s and %s give different text for %s; give each its own golden file",
					c.by.plan.Show(first.by.plan.Path), c.by.plan.Show(all[i].by.plan.Path), c.by.plan.Show(c.path))
			}
		}
	}
}

// writeGoldens writes nothing if two legs disagree about one file, or if the subject was refused.
func (r *run) writeGoldens() error {
	byPath := map[string]goldenUpdate{}
	for _, update := range r.goldens {
		path := update.path
		if first, taken := byPath[path]; !taken {
			byPath[path] = update
		} else if update.differs(first.content.Data) {
			return fmt.Errorf("--update: the legs %q and %q give different text for %s; give each its own golden file",
				first.leg, update.leg, r.plan.Show(path))
		}
	}
	if r.verdict.Refusal != nil {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if err := r.writeGolden(byPath[path]); err != nil {
			return err
		}
	}
	return nil
}

// keptSuffix ends the name of the copy of what --update last replaced.
const keptSuffix = ".before-update"

// writeGolden keeps what the file held, which may be the only record of a real run.
func (r *run) writeGolden(u goldenUpdate) error {
	info, err := os.Stat(u.path)
	if err == nil && info.Mode().IsRegular() {
		old, err := os.ReadFile(u.path)
		if err != nil {
			return fmt.Errorf("--update cannot keep a copy of %s: %w", r.plan.Show(u.path), files.Cause(err))
		} else if !u.differs(old) {
			return nil
		}
		kept := u.path + keptSuffix
		os.Remove(kept) // If it stays, Create says so.
		if err := files.Create(kept, string(old), info.Mode().Perm()); err != nil {
			return fmt.Errorf("--update cannot write %s: %w", r.plan.Show(kept), files.Cause(err))
		}
		r.verdict.Run.Kept = append(r.verdict.Run.Kept, r.plan.Show(kept))
	}
	if err := os.MkdirAll(filepath.Dir(u.path), 0o777); err != nil {
		return err
	}
	if err := files.Save(u.path, u.content.Data); err != nil {
		return err
	}
	r.verdict.Run.Updated = append(r.verdict.Run.Updated, r.plan.Show(u.path))
	return nil
}
