package gate

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/files"
)

// goldenUpdate is what --update will put in a golden file, once the verdict is decided.
type goldenUpdate struct {
	leg, path string
	content   check.Content
	changed   bool
}

func goldenUpdates(leg string, contents []check.Content, goldens map[string][]byte) (updates []goldenUpdate) {
	for _, content := range contents {
		for _, path := range content.Files() {
			update := goldenUpdate{leg: leg, path: path, content: content}
			old, found := goldens[path]
			update.changed = !found || update.differs(old)
			updates = append(updates, update)
		}
	}
	return updates
}

func (u goldenUpdate) differs(old []byte) bool {
	if u.path == u.content.SameAs {
		return u.content.DiffersInValue(old)
	}
	return u.content.Differs(old)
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
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if !byPath[path].changed || r.verdict.Refusal != nil {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := files.Save(path, byPath[path].content.Data); err != nil {
			return err
		}
		r.verdict.Run.Updated = append(r.verdict.Run.Updated, r.plan.Show(path))
	}
	return nil
}
