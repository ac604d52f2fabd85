package gate

import (
	"maps"

	"github.com/gate/gate/gate/internal/starter"
)

// This file finds by experiment which possible secrets a recording can do without.

// maxAttempts bounds that search. Each attempt replays the leg three times.
const maxAttempts = 32

// takePrecautions returns the attempt that takes as many precautions as it can, and still passes. If none passes, the cause
// is elsewhere, and it returns the one that takes them all.
func takePrecautions(try func(declined map[starter.Precaution]bool) (attempt, error)) (attempt, error) {
	all, err := try(nil)
	if err != nil || all.verdict.Verdict == Pass || len(all.leg.Precautions) == 0 {
		return all, err
	}
	declined := map[starter.Precaution]bool{}
	for _, p := range all.leg.Precautions {
		declined[p] = true
	}
	best, err := try(maps.Clone(declined))
	if err != nil || best.verdict.Verdict != Pass {
		return all, err
	}
	// Each group is taken if the replay allows it, and is otherwise halved.
	groups := halves(all.leg.Precautions)
	for attempts := 2; len(groups) > 0 && attempts < maxAttempts; attempts++ {
		group, fewer := groups[0], maps.Clone(declined)
		for _, p := range group {
			delete(fewer, p)
		}
		next, err := try(fewer)
		if err != nil {
			return next, err
		}
		groups = groups[1:]
		if next.verdict.Verdict == Pass {
			best, declined = next, fewer
		} else {
			groups = append(groups, halves(group)...)
		}
	}
	return best, nil
}

// halves returns nothing for a group that cannot be split.
func halves[T any](group []T) [][]T {
	if len(group) < 2 {
		return nil
	}
	return [][]T{group[:len(group)/2], group[len(group)/2:]}
}
