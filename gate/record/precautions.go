package record

import (
	"maps"
	"slices"

	"github.com/gate/gate/gate/verdict"
)

// This file finds by experiment which possible secrets a recording can do without.

// precaution is a way of keeping a possible secret out of a recording that could spoil its replay. One field is set,
// besides Random.
type precaution struct {
	Value    string // it is replaced; if declined, it is saved as it is
	Word     string // a password is replaced in data too; if declined, the same word stays where it is not named as one
	Variable string // it gets a made-up value; if declined, the replay takes the operator's
	File     string // a private file is copied with made-up values; if declined, the replay reads the host's
	Detail   detail // it is left out of the given files, though it is no secret
	Random   bool   // the value is suspected only because it looks random
	Baseline bool   // the script is kept with made-up values; if declined, it is not kept
	Exact    bool   // a call must hold the made-up value; if declined, a star matches any
}

// precautionList holds those that one draft has offered, whether or not they were declined.
type precautionList struct {
	offered             []precaution
	isOffered, declined map[precaution]bool
}

func newPrecautionList(declined map[precaution]bool) *precautionList {
	return &precautionList{isOffered: map[precaution]bool{}, declined: declined}
}

// takes offers a precaution, and reports whether it is to be taken.
func (l *precautionList) takes(p precaution) bool {
	if !l.isOffered[p] {
		l.isOffered[p], l.offered = true, append(l.offered, p)
	}
	return !l.declined[p]
}

// leavesOut offers to leave out a detail, and reports whether that is to be done.
func (l *precautionList) leavesOut(what detail) bool { return l.takes(precaution{Detail: what}) }

// These bound that search, for the likelier secrets and for the values that only look random.
// Each attempt replays the leg at least three times.
const maxAttempts, maxRandomAttempts = 24, 8

// takePrecautions returns the attempt that takes as many precautions as it can, and still passes. If none passes, the cause
// is elsewhere, and it returns the one that takes them all.
func takePrecautions(try func(declined map[precaution]bool) (attempt, error)) (attempt, error) {
	all, err := try(nil)
	if err != nil || all.verdict.Verdict == verdict.Pass || len(all.precautions.offered) == 0 {
		return all, err
	}
	best, declined, err := declineUntilPass(all.precautions.offered, try)
	if err != nil || declined == nil {
		return all, err
	}
	// Each group is taken if the replay allows it, and is otherwise halved. The likelier secrets come first, so that no
	// number of ids can use up the attempts.
	for _, random := range []bool{false, true} {
		kind := slices.DeleteFunc(slices.Clone(all.precautions.offered), func(p precaution) bool {
			return p.Random != random || !declined[p]
		})
		groups, attempts := [][]precaution{kind}, maxAttempts
		if random {
			attempts = maxRandomAttempts
		}
		for ; len(kind) > 0 && len(groups) > 0 && attempts > 0; attempts-- {
			group, fewer := groups[0], maps.Clone(declined)
			for _, p := range group {
				delete(fewer, p)
			}
			groups = groups[1:]
			next := all // With nothing declined, it would be the first attempt again.
			if len(fewer) > 0 {
				next, err = try(fewer)
			}
			if err != nil {
				return next, err
			}
			if next.verdict.Verdict == verdict.Pass {
				best, declined = next, fewer
			} else {
				groups = append(groups, halves(group)...)
			}
		}
	}
	return best, nil
}

// declineUntilPass returns the first attempt that passes, and what it declines; that is nil if none does. The details of
// files come first, with the words that a password only resembles, since they give no secret away. They are then left
// alone, since one may itself spoil a replay.
func declineUntilPass(
	offered []precaution, try func(map[precaution]bool) (attempt, error),
) (attempt, map[precaution]bool, error) {
	details, secrets, both := map[precaution]bool{}, map[precaution]bool{}, map[precaution]bool{}
	for _, p := range offered {
		both[p] = true
		if p.Detail != 0 || p.Word != "" {
			details[p] = true
		} else {
			secrets[p] = true
		}
	}
	choices := []map[precaution]bool{both}
	if len(details) > 0 && len(secrets) > 0 {
		choices = []map[precaution]bool{details, secrets, both}
	}
	for _, declined := range choices {
		if a, err := try(maps.Clone(declined)); err != nil || a.verdict.Verdict == verdict.Pass {
			return a, declined, err
		}
	}
	return attempt{}, nil, nil
}

// halves returns nothing for a group that cannot be split.
func halves[T any](group []T) [][]T {
	if len(group) < 2 {
		return nil
	}
	return [][]T{group[:len(group)/2], group[len(group)/2:]}
}
