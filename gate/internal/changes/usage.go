package changes

import (
	"path/filepath"
	"slices"

	"github.com/gate/gate/sandbox"
)

// usage is what one plan's files are found to mention.
type usage struct {
	*repository
	plan    Plan
	names   map[string]bool
	dynamic bool
}

// mentionsAChange follows the names in a plan's files, and in the files that those name, and so on.
func (u *usage) mentionsAChange() bool {
	followed := map[string]bool{}
	for next := slices.Concat(u.plan.Scripts, u.plan.Texts); len(next) > 0; {
		for _, path := range next {
			s := u.read(path)
			u.dynamic = u.dynamic || s.dynamic
			for _, word := range s.words {
				u.names[word] = true
			}
		}
		// Every name is taken again, since a folder that was just mentioned can change what an earlier name means.
		next = nil
		for name := range u.names {
			for _, path := range u.meantBy(name) {
				if u.touched[path] || u.touched[sandbox.Resolve(path)] || u.unseen[path] &&
					(u.isOwn(path) || isCode(path)) {
					return true
				} else if !followed[path] && !u.unseen[path] && (isCode(path) || !isProse(path) && !u.claimed[path]) {
					followed[path], next = true, append(next, path)
				}
			}
		}
	}
	return false
}

// meantBy leaves out another collector's file, if the plan has its own of that name and does not mention the other's
// folder. Otherwise a change to any collector.py would run every plan that has one.
func (u *usage) meantBy(name string) []string {
	own := map[string]bool{}
	for _, path := range u.byName[name] {
		if u.isOwn(path) {
			own[filepath.Base(path)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(u.byName[name]), func(path string) bool {
		if !own[filepath.Base(path)] {
			return false
		}
		folder, ofCollector := within(filepath.Dir(path), u.folders)
		return ofCollector && !u.plan.has(folder) && !u.names[nameOf(folder)]
	})
}

func (u *usage) isOwn(path string) bool {
	folder, _ := within(filepath.Dir(path), u.folders)
	return u.plan.has(folder) || u.plan.has(filepath.Dir(path))
}

func (p Plan) has(folder string) bool {
	return folder == p.Dir || slices.ContainsFunc(p.Scripts,
		func(script string) bool { return filepath.Dir(script) == folder })
}

// mayUse reports whether the plan could use a changed file without naming it.
func (u *usage) mayUse(path string) bool {
	dir := filepath.Dir(path)
	if isProse(path) || isPlan(path) {
		return false
	} else if u.dynamic || u.names[nameOf(dir)] && !u.plan.has(dir) {
		return true
	}
	if _, isAnothers := within(path, u.claimed); isAnothers {
		return false
	}
	folder, ofCollector := within(dir, u.folders)
	return !ofCollector || u.plan.has(folder)
}
