package variations

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file describes the two scripts, and a variation.

// The places of the two scripts in a pair.
const (
	ofBaseline = iota
	ofSubject
)

// side is one script, with its healthy runs.
type side struct {
	Script
	healthy compare.Healthy
	moving  *compare.Moving
	// covered is nil unless a copy reports its lines, and does as the script does in this leg.
	covered    *subject.Covered
	brief      bool             // it does the same in this leg when it is traced less
	modules    [][]byte         // the sources of those that a healthy run loads
	paths      []string         // of the same
	counted    []*changedModule // those that report their lines in this leg
	limit      time.Duration    // for a run in which nothing is meant to hang
	vocabulary map[string]bool  // made by ownWordsIn
	noisy      map[int]bool     // the places of the words of its output that move by themselves
}

// move is one step of a variation. It may turn a dial.
type move struct {
	vary.Step
	dial      *vary.Dial
	value     float64
	*addition // nil unless it adds a text that a script searches for
}

func turn(d *vary.Dial, value float64) move { return move{Step: d.At(value), dial: d, value: value} }

// variation is some moves, or else one trial of a fault. The only moves beside a fault answer the calls that it leads to.
type variation struct {
	moves []move
	fault *vary.Fault
	trial int
	// isDoubtful is true if it has a made-up line that only one script finds, though both search for it.
	isDoubtful bool
}

// with returns a variation with more moves. They replace any that change the same thing.
func (v variation) with(moves ...move) variation {
	var all []move
	taken := vary.Places{}
	for _, m := range slices.Concat(moves, v.moves) {
		if taken.Take(m.Step) {
			all = append(all, m)
		}
	}
	return variation{moves: all, fault: v.fault, trial: v.trial}
}

func (v variation) valueOf(d *vary.Dial) float64 {
	if i := slices.IndexFunc(v.moves, func(m move) bool { return m.dial == d }); i >= 0 {
		return v.moves[i].value
	}
	return d.Value
}

// origin returns that of the step which is least sure.
func (v variation) origin() (least vary.Origin) {
	for _, m := range v.moves {
		least = max(least, m.Origin)
	}
	return least
}

func (v variation) edits() []experiment.Edit {
	edits := vary.Edits(lists.Map(v.moves, func(m move) vary.Step { return m.Step }))
	if v.fault != nil {
		return slices.Concat(v.fault.Trials[v.trial].Edits, edits)
	}
	return edits
}

// whats returns the words for each change.
func (v variation) whats() []string {
	whats := lists.Map(v.moves, func(m move) string { return m.What })
	if v.fault != nil {
		return slices.Insert(whats, 0, v.fault.Trials[v.trial].What)
	}
	return whats
}

// when says the first few changes.
func (v variation) when() string {
	const mostNamed = 3
	whats := v.whats()
	if len(whats) == 0 {
		return "the inputs are the leg's own"
	} else if len(whats) > mostNamed {
		whats = append(whats[:mostNamed], fmt.Sprintf("%d more values change", len(whats)-mostNamed))
	}
	return strings.Join(whats, ", and ")
}

// start makes the healthy runs of each script: two as it is, and one as the search would run it.
func (p *pair) start(ctx context.Context) (usual [2]run, err error) {
	var first, again [2]run
	var jobs []job
	for i, s := range p.sides {
		s.brief = true
		jobs = append(jobs, p.job(s, &first[i]), p.briefJob(s, &usual[i]).reporting(s.Code.Covered))
	}
	if err := p.runAll(ctx, jobs...); err != nil {
		return usual, err
	}
	// These come last, so that they show any tick of the clock between the others.
	if err := p.runAll(ctx, p.job(p.sides[0], &again[0]), p.job(p.sides[1], &again[1])); err != nil {
		return usual, err
	}
	for i, s := range p.sides {
		s.healthy = compare.Healthy{Reader: s.Expected.Reader(), Result: first[i].Result, Again: again[i].Result}
		s.moving, s.limit = s.healthy.Moving(), s.Expected.Timeout
		if quick, enough := 2*time.Second, 10*time.Second; first[i].took < quick {
			s.limit = min(s.limit, enough)
		}
		for _, module := range s.Own.Script.Language.Modules(s.Own.Script.Reading, first[i].Effects) {
			s.modules, s.paths = append(s.modules, subject.Source(module.Path)), append(s.paths, module.Path)
		}
		s.noisy = differingWords(s.wordsOf(first[i].Result), s.wordsOf(again[i].Result))
		s.brief = s.effect(s.traceOf(first[i]), s.traceOf(run{Result: usual[i].Result})) == noEffect
		if !s.brief {
			if err := p.runAll(ctx, p.job(s, &usual[i]).reporting(s.Code.Covered)); err != nil {
				return usual, err
			}
		}
		if len(usual[i].lines) > 0 && usual[i].Exit == first[i].Exit && s.conduct(variation{}, usual[i].Result).Coped() {
			s.covered = s.Code.Covered
		} else {
			usual[i], s.Code.uncounted = first[i], true
		}
	}
	return usual, nil
}

func (s *side) conduct(v variation, result *spec.Result) faults.Conduct {
	leg := s.Expected
	leg.Fault, leg.Trial = v.fault, v.trial
	return faults.Inspect(leg, check.Evidence{Result: result, Healthy: s.healthy.Result, Again: s.healthy.Again})
}

// outputsOf returns all that a healthy run of the script publishes, as another run left it.
func (s *side) outputsOf(result *spec.Result) []*compare.Output {
	return lists.Map(s.healthy.Pairs(s.healthy.Result, result), func(p compare.Pair) *compare.Output { return p.After })
}

// usualPairs returns those outputs in two runs.
func (s *side) usualPairs(first, second *spec.Result) (pairs []compare.Pair) {
	afters := s.outputsOf(second)
	for i, before := range s.outputsOf(first) {
		pairs = append(pairs, compare.Pair{Before: before, After: afters[i]})
	}
	return pairs
}

// allPairs adds the files that are published only on another day.
func (s *side) allPairs(first, second *spec.Result) []compare.Pair {
	return append(s.usualPairs(first, second), s.healthy.Occasional(first, second)...)
}
