package variations

import (
	"context"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file groups the differences by their cause, confirms one of each group, and makes it as small as it can.

// maxReported bounds the differences of one leg, and likewise the cases in which the subject does better.
const maxReported = 5

// sort is what a difference counts as.
type sort int

const (
	failure sort = iota
	better       // the subject does better
	guess        // it may be due to the form of a made-up line
)

func sortOf(v variation, f finding) sort {
	switch {
	case f.isBetter:
		return better
	case v.isDoubtful, v.origin() == vary.FromNothing, v.origin() == vary.FromScript && !f.conduct[ofSubject].Coped():
		return guess
	}
	return failure
}

// group holds the variations that showed one cause.
type group struct {
	cause    string
	sort     sort
	count    int
	examples []variation // the first few
}

func (s *search) countFailures() (count int) {
	for _, g := range s.groups {
		if g.sort == failure {
			count++
		}
	}
	return count
}

// record counts a variation, and reports whether it is evidence that the scripts agree.
func (s *search) record(v variation, runs [2]run) (agree bool) {
	f := s.judge.compare(v, runs[ofBaseline].Result, runs[ofSubject].Result)
	if s.space.Split && slices.ContainsFunc(v.moves, func(m move) bool { return m.OneSided() }) {
		s.result.Apart = s.result.Apart || f.cause != "" && v.origin() == vary.FromSample
		return false
	}
	s.noteRewording(shown{v, f, runs})
	if f.usable {
		s.result.Usable++
	}
	if f.unanswered != "" && f.cause == "" && (s.result.Unanswered == "" || len(v.moves) < s.unansweredMoves) {
		s.result.Quoted = append(s.result.Quoted, runs[ofBaseline].Result, runs[ofSubject].Result)
		s.result.Unanswered, s.unansweredMoves = "when "+v.when()+", "+f.unanswered, len(v.moves)
	}
	if f.cause != "" && v.origin() != vary.AsControl {
		s.addToGroup(v, f)
	}
	return f.usable && f.cause == ""
}

// noteRewording keeps the smallest variation on which the status text is worded anew.
func (s *search) noteRewording(found shown) {
	if found.reworded == nil || found.cause != "" || found.origin() == vary.AsControl ||
		s.result.Reworded != nil && found.size() >= s.rewordedSize {
		return
	}
	found.on = "stdout"
	found.values.Add(*found.reworded)
	s.result.Reworded, s.rewordedSize = []verdict.VariationDifference{describe(found, 1)}, found.size()
	s.result.Quoted = append(s.result.Quoted, found.runs[ofBaseline].Result, found.runs[ofSubject].Result)
}

func (s *search) addToGroup(v variation, f finding) {
	i := slices.IndexFunc(s.groups, func(g *group) bool { return g.cause == f.cause && g.sort == sortOf(v, f) })
	if i < 0 {
		i, s.groups = len(s.groups), append(s.groups, &group{cause: f.cause, sort: sortOf(v, f)})
		s.lastNews = s.result.Run
	}
	g := s.groups[i]
	g.count++
	const tries = 3
	g.examples = append(g.examples, v)
	slices.SortStableFunc(g.examples, func(a, b variation) int { return a.size() - b.size() })
	g.examples = g.examples[:min(len(g.examples), tries)]
}

// includes reports whether a variation makes every change that another does, and so may differ for the same cause.
func (v variation) includes(other variation) bool {
	whats := other.whats()
	return len(whats) > 0 && !slices.ContainsFunc(whats, func(what string) bool { return !slices.Contains(v.whats(), what) })
}

// size is smaller for a variation that is easier to take in.
func (v variation) size() int {
	if len(v.moves) == 1 && v.moves[0].dial != nil && v.moves[0].dial.IsPercent {
		return 1
	}
	return 2*len(v.moves) + int(v.origin())
}

// shown is a variation on which the scripts themselves, and not their copies, differ.
type shown struct {
	variation
	finding
	runs [2]run
}

// try runs the baseline before the subject and after it, so that what moves by itself on this input shows.
func (p *pair) try(ctx context.Context, j *judge, v variation, careful bool) (found shown, err error) {
	baseline, edits := p.sides[ofBaseline], v.edits()
	found.variation = v
	jobs := []job{
		p.job(baseline, &found.runs[ofBaseline], edits...), p.job(p.sides[ofSubject], &found.runs[ofSubject], edits...),
	}
	if err := p.runAll(ctx, jobs...); err != nil {
		return found, err
	}
	old, now := found.runs[ofBaseline].Result, found.runs[ofSubject].Result
	found.finding = j.compare(v, old, now)
	if found.cause == "" || !careful {
		return found, nil
	}
	var others []*spec.Result
	for len(others) == 0 || found.reordered && len(others) <= compare.OrderRuns {
		var again run
		if len(others) > 0 {
			seed := baseline.Own.Script.Language.Traits().HashSeed(len(others) + 1)
			edits = append(slices.Clip(v.edits()), experiment.Variables{Changes: seed})
		}
		if err := p.runAll(ctx, p.job(baseline, &again, edits...)); err != nil {
			return found, err
		}
		others, found.finding = append(others, again.Result), finding{}
		if again.Exit == old.Exit {
			found.finding = j.compare(v, old, now, others...)
		}
	}
	return found, nil
}

// report adds a difference for each group that can be confirmed.
func (s *search) report(ctx context.Context) error {
	gravity := func(g *group) int {
		if g.examples[0].fault != nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(s.groups, func(a, b *group) int { return gravity(a) - gravity(b) })
	reported := map[sort][]variation{}
	for _, g := range s.groups {
		list := map[sort]*[]verdict.VariationDifference{
			failure: &s.result.Differences, better: &s.result.Better, guess: &s.result.Guesses,
		}[g.sort]
		for _, example := range g.examples {
			if len(*list) >= maxReported {
				break
			}
			found, err := s.try(ctx, s.judge, example, true)
			if err == nil && found.cause == g.cause && g.sort != better {
				found, err = s.shrink(ctx, found)
			}
			if err != nil {
				return err
			} else if found.cause == "" || found.isBetter != (g.sort == better) {
				continue
			}
			d := describe(found, g.count)
			if g.sort == failure && (found.fault != nil || len(found.moves) > 0) {
				d.Paste = s.paste(found, d.When)
			}
			if i := slices.IndexFunc(reported[g.sort], found.includes); i >= 0 {
				i += len(*list) - len(reported[g.sort])
				(*list)[i].Count += d.Count
			} else {
				*list, reported[g.sort] = append(*list, d), append(reported[g.sort], found.variation)
				s.result.Quoted = append(s.result.Quoted, found.runs[0].Result, found.runs[1].Result)
			}
			break
		}
	}
	s.groups = nil
	return nil
}

// shrink drops every move that the difference can do without, and then turns each dial back as far as it can.
func (s *search) shrink(ctx context.Context, confirmed shown) (best shown, err error) {
	best = confirmed
	tries := 40
	shows := func(v variation) bool {
		if tries == 0 || err != nil {
			return false
		}
		tries--
		var found shown
		found, err = s.try(ctx, s.judge, v, false)
		if found.cause == confirmed.cause {
			best = found
		}
		return found.cause == confirmed.cause
	}
	for size := (len(best.moves) + 1) / 2; size > 0; size /= 2 {
		for at := 0; at < len(best.moves) && len(best.moves) > size; {
			smaller := variation{fault: best.fault, trial: best.trial}
			smaller.moves = slices.Delete(slices.Clone(best.moves), at, min(at+size, len(best.moves)))
			if !shows(smaller) {
				at += size
			}
		}
	}
	for i, m := range best.moves {
		if m.dial == nil {
			continue
		}
		for good, bad := m.dial.Value, m.value; tries > 0 && err == nil; {
			middle, isGuess, found := between(m.dial, s.hints.Numbers, good, bad)
			if !found || isGuess && best.exitsAlike() {
				break
			}
			moves := slices.Clone(best.moves)
			moves[i] = turn(m.dial, middle)
			if shows(variation{moves: moves}) {
				bad = middle
			} else {
				good = middle
			}
		}
	}
	if err != nil || best.runs[0].Result == confirmed.runs[0].Result {
		return best, err
	}
	// A smaller one is near a threshold, where chance could play a part.
	if best, err = s.try(ctx, s.judge, best.variation, true); best.cause == "" {
		return confirmed, err
	}
	return best, err
}

func (s shown) exitsAlike() bool { return s.runs[0].Exit == s.runs[1].Exit }

func describe(found shown, count int) verdict.VariationDifference {
	d := verdict.VariationDifference{When: found.when(), Worse: found.harm, On: found.on, Count: count}
	d.Inputs = found.excerpts()
	if found.values.Total > 0 {
		d.Values = found.values.Differences()
	}
	if found.fault != nil {
		d.Input, d.After = found.fault.Input, found.fault.Kind.Name
	} else if len(found.moves) > 0 {
		d.Input, d.Before, d.After = found.moves[0].Input, found.moves[0].Before, found.moves[0].After
	}
	d.Baseline = resultOf(found.runs[ofBaseline].Result, found.runs[ofSubject].Result, found.conduct[ofBaseline])
	d.Subject = resultOf(found.runs[ofSubject].Result, found.runs[ofBaseline].Result, found.conduct[ofSubject])
	return d
}

func resultOf(run, other *spec.Result, conduct faults.Conduct) verdict.Result {
	r := verdict.Result{Stderr: quote.LastLine(run.Stderr.Data), Hangs: conduct.Hangs}
	if run.Exit >= 0 {
		r.Exit = new(run.Exit)
	}
	r.Problem, _, _ = strings.Cut(conduct.Invalid, "\n")
	if conduct.Crash != "" {
		r.Problem = "it crashes with " + conduct.Crash
	}
	r.Stdout = tellingLine(run.Stdout.Data, other.Stdout.Data)
	return r
}

// tellingLine returns the first line that the other output lacks, or else the first that it has in another place, or
// else the first.
func tellingLine(own, other []byte) string {
	written := func(data []byte) []string {
		return slices.DeleteFunc(slices.Collect(strings.Lines(string(data))),
			func(line string) bool { return strings.TrimSpace(line) == "" })
	}
	ours, theirs, has := written(own), written(other), map[string]bool{}
	if len(ours) == 0 {
		return ""
	}
	for _, line := range theirs {
		has[line] = true
	}
	at := slices.IndexFunc(ours, func(line string) bool { return !has[line] })
	for i := 0; at < 0 && len(ours) == len(theirs) && i < len(ours); i++ {
		if ours[i] != theirs[i] {
			at = i
		}
	}
	return quote.Clip(strings.TrimSpace(ours[max(at, 0)]))
}
