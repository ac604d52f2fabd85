package variations

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

// This file compares many altered copies of a script with the script, on the variations that one search has found.

// Corpus holds the variations of one leg, and what a script does on each. It is safe for concurrent use.
type Corpus struct {
	search  *search
	entries []entry
}

type entry struct {
	*node
	run
}

// Explore searches the variations of the setup's baseline alone.
func Explore(ctx context.Context, setup Setup) (*Corpus, error) {
	setup.Subject = setup.Baseline
	s, err := newSearch(ctx, setup)
	if err != nil {
		return nil, err
	}
	c := &Corpus{search: s}
	s.kept = &c.entries
	return c, s.run(ctx, false)
}

func (e entry) reaches(lines subject.Lines) bool {
	at, _ := slices.BinarySearch(e.lines, lines.First)
	return e.lines == nil || at < len(e.lines) && e.lines[at] <= lines.Last
}

// Reaches reports whether any variation runs one of some lines.
func (c *Corpus) Reaches(lines subject.Lines) bool {
	return slices.ContainsFunc(c.entries, func(e entry) bool { return e.lines != nil && e.reaches(lines) })
}

// FirstDifference runs a copy in which some lines are altered, on the variations that reach those, until it differs from
// the script. It returns nil if it never does.
func (c *Corpus) FirstDifference(
	ctx context.Context, source []byte, lines subject.Lines, limit time.Duration,
) (*verdict.VariationDifference, error) {
	original := c.search.sides[ofBaseline]
	altered := *original
	altered.Own = altered.Own.With(altered.Own.Role, experiment.TimeLimit{Most: limit})
	altered.Own.Script.Source, altered.Code = source, NewCode(source, nil)
	p := &pair{lab: c.search.lab, sides: [2]*side{original, &altered}}
	// It is judged as any subject is, and so by what it says on the leg's own inputs.
	var own run
	if err := p.runAll(ctx, p.job(&altered, &own)); err != nil {
		return nil, err
	}
	altered.healthy.Result = own.Result
	j := newJudge(original, &altered)
	for _, e := range append([]entry{{&node{}, run{Result: original.healthy.Result}}}, c.ordered(lines)...) {
		now := own
		if len(e.edits()) > 0 {
			if err := p.runAll(ctx, p.briefJob(&altered, &now, e.edits()...)); err != nil {
				return nil, err
			}
		}
		if f := j.compare(e.variation, e.Result, now.Result); f.unanswered != "" {
			return new(describe(shown{e.variation, f, [2]run{e.run, now}}, 1)), nil // A run would be inconclusive.
		} else if f.cause == "" || f.isBetter {
			continue
		}
		found, err := p.try(ctx, j, e.variation, true)
		if err != nil {
			return nil, err
		} else if found.cause != "" && !found.isBetter {
			return new(describe(found, 1)), nil
		}
	}
	return c.tryOwnConstants(ctx, altered.Script)
}

// tryOwnConstants makes the variations that a copy calls for by having other constants than the script, as a run would.
func (c *Corpus) tryOwnConstants(ctx context.Context, altered Script) (*verdict.VariationDifference, error) {
	setup := c.search.setup
	language, original := altered.Own.Script.Language, setup.Baseline.Code
	if reflect.DeepEqual(subject.Constants(language, original.Source), subject.Constants(language, altered.Code.Source)) {
		return nil, nil
	}
	// Each copy has a search of its own, so that they can run at once.
	setup.Baseline.Code = NewCode(original.Source, original.Covered)
	maps.Copy(setup.Baseline.Code.ran, original.ran)
	setup.Subject, setup.Most, setup.Progress, setup.onlyChanges = altered, min(setup.Most, 3*batchSize), nil, true
	s, err := newSearch(ctx, setup)
	if err == nil {
		err = s.run(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	for _, g := range s.groups {
		if g.sort == better {
			continue
		}
		found, err := s.try(ctx, s.judge, g.examples[0], true)
		if err != nil {
			return nil, err
		} else if found.cause != "" && !found.isBetter {
			return new(describe(found, g.count)), nil
		}
	}
	return nil, nil
}

// ordered returns one variation for each way through the script, since those are the likeliest to differ, then those
// beside a threshold, and then the rest. It takes only one of those that give the same output in the same way.
func (c *Corpus) ordered(lines subject.Lines) (entries []entry) {
	var edges, rest []entry
	seen := map[string]bool{}
	for _, e := range c.entries {
		if !e.reaches(lines) {
			continue
		}
		words := strings.Join(e.traces[ofBaseline].words, " ")
		way := fmt.Sprint(e.Exit, e.lines, e.fault != nil && e.fault.Kind.Group == vary.Broken)
		switch {
		case !seen[way]:
			entries = append(entries, e)
		case e.isEdge:
			edges = append(edges, e)
		case !seen[way+words]:
			rest = append(rest, e)
		}
		seen[way], seen[way+words] = true, true
	}
	return slices.Concat(entries, edges, rest)
}
