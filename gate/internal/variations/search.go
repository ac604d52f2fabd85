package variations

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// This file chooses the variations. The choice depends on the scripts, the leg and the seed, and not on how many run at once.

// batchSize is how many variations are run before their results steer the next.
const batchSize = 12

// The ranks of the variations that wait. The lowest is run first.
const (
	first = iota
	soon
	usual
	later
	last
)

// node is a variation that has been run.
type node struct {
	variation
	traces [2]trace
	depth  int  // how many variations with new lines it is built on
	agrees bool // it is evidence, and shows no difference
	copes  bool // the baseline does
	// effects holds those of its runs, if it is built on and makes the scripts ask the leg's own stubs.
	effects []spec.Effects
	isEdge  bool // a dial is just beside a threshold
}

// task is a variation that waits. Its moves are made only when its turn comes, since most never run.
type task struct {
	rank int
	draw uint64
	on   *node // that which it is built on
	make func() variation
	then func(*node) // may be nil
}

type search struct {
	*pair
	setup  Setup
	space  *vary.Space
	hints  vary.Hints
	owners map[string]vary.Readers // of each of the hints
	root   *node                   // the leg as it is
	dials  []*vary.Dial
	judge  *judge
	result Result

	waiting         []task
	running         int // how many of the batch are still to be taken
	added           int
	done            map[[sha256.Size]byte]*node
	discoveries     []*node
	turns           map[turned]int  // how often each has been set, in search of a threshold
	edges           int             // how many thresholds have been built on
	answered        map[string]bool // the ways through the baseline on which a call got a made-up answer
	groups          []*group
	lastNews        int      // the number of the variation that began the last group
	guarding        []string // the texts on which a line depends that the leg does not run
	unansweredMoves int      // of the variation in Result.Unanswered
	rewordedSize    int      // of the one in Result.Reworded
	// kept holds every variation, with the baseline's run, if the search is for a Corpus.
	kept *[]entry
}

func newSearch(ctx context.Context, setup Setup) (*search, error) {
	s := &search{
		pair:  &pair{lab: setup.Lab, sides: [2]*side{{Script: setup.Baseline}, {Script: setup.Subject}}},
		setup: setup, done: map[[sha256.Size]byte]*node{}, turns: map[turned]int{}, answered: map[string]bool{},
	}
	runs, err := s.start(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.coverModules(ctx, &runs); err != nil {
		return nil, err
	}
	baseline, subject := s.sides[ofBaseline], s.sides[ofSubject]
	s.hints, s.owners = hintsOf(s.sides)
	s.judge = newJudge(baseline, subject)
	if subject.Code.rewritten {
		// An example of several words holds made-up ones, which a script that reads in another way need not take.
		s.hints.Examples = slices.DeleteFunc(s.hints.Examples, func(text string) bool { return len(strings.Fields(text)) > 1 })
	}
	healthy := baseline.Describe(baseline.healthy.Result)
	// The subject may be in another folder, where it reads its own copy of a file that lies beside it.
	healthy.Given = slices.DeleteFunc(slices.Clone(healthy.Given), func(g spec.Given) bool {
		ours := subject.healthy.Result.Effects
		return !slices.ContainsFunc(ours.Uses, func(u spec.Use) bool { return u.Path == g.Path }) &&
			slices.ContainsFunc(ours.Nearby, func(path string) bool { return filepath.Base(path) == filepath.Base(g.Path) })
	})
	s.space = vary.NewSpace(healthy, subject.healthy.Result, s.hints)
	s.dials, s.result.HasData = s.space.Dials(), s.space.HasData()

	root := s.nodeOf(variation{}, runs, 0)
	s.noteLines(runs)
	s.root, s.done[keyOf(root.variation)] = root, root
	f := s.judge.compare(root.variation, runs[ofBaseline].Result, runs[ofSubject].Result)
	if f.cause != "" {
		s.addToGroup(root.variation, f)
	}
	s.noteRewording(shown{root.variation, f, runs})
	var changed []string
	changed, s.guarding = s.sought()
	if setup.onlyChanges {
		s.guarding = nil
		s.addWords(root, first, slices.DeleteFunc(s.space.Words(), func(word string) bool { return !s.hints.Changed[word] }))
		s.addOtherMatches(root)
		s.addSoughtNumbers(root)
		s.addTexts(root, s.space.Openings(), changed, nil)
		return s, nil
	}
	s.addAllAtOnce(root)
	s.addOtherMatches(root)
	s.addEndsOf(root, first, s.likelyDials())
	s.addSteps(root, first, s.space.Flags())
	s.addWords(root, first, s.space.Words())
	s.addTexts(root, s.space.Openings(), changed, s.guarding)
	s.addNames(root, changed)
	s.addLookalikes(root, changed)
	s.addSoughtNumbers(root)
	s.addAbsences(root)
	if !subject.Code.rewritten {
		s.addSteps(root, soon, slices.Concat(s.space.Warnings(), s.space.EmptyStrings()))
	}
	s.addUnlikely(root, slices.DeleteFunc(slices.Clone(s.dials), func(d *vary.Dial) bool { return d.Likely }))
	s.addSteps(root, soon, slices.Concat(s.space.Shapes(), s.space.Surroundings(), s.space.WithExtraWords()))
	s.addFaults(vary.FaultsToCompare(healthy, vary.Broken, vary.Unusual, vary.Respelled))
	return s, nil
}

func keyOf(v variation) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(v.whats())), "\n")))
}

// add puts a variation in line. Among those of one rank the seed decides, except among the first, which keep their order.
func (s *search) add(rank int, on *node, then func(*node), moves func() []move) {
	s.enqueue(task{rank: rank, on: on, then: then, make: func() variation {
		return on.with(slices.DeleteFunc(slices.Clone(moves()), func(m move) bool { return on.effects != nil && m.IsUnreadIn(on.effects) })...)
	}})
}

func (s *search) enqueue(t task) {
	s.added++
	t.draw = uint64(s.added)
	if t.rank > first {
		t.draw = rand.NewPCG(uint64(s.setup.Seed), t.draw*0x9e3779b97f4a7c15).Uint64()
	}
	s.waiting = append(s.waiting, t)
}

// ranked lowers the rank of all but the first few of a list.
func ranked(rank, index, few int) int { return min(rank+index/few, last) }

func (s *search) addSteps(on *node, rank int, steps []vary.Step) {
	for i, step := range steps {
		s.add(ranked(rank, i, 16), on, nil, func() []move { return []move{{Step: step}} })
	}
}

// addWords gives each of some words to the states.
func (s *search) addWords(on *node, rank int, words []string) {
	count := 0
	for _, word := range words {
		named, others := s.space.WithWord(word)
		isSought, wordRank := s.hints.Changed[word] || slices.Contains(s.guarding, word), rank
		if len(named)+len(others) > 0 && !isSought {
			wordRank = ranked(rank+1, count, 20)
			count++
		}
		for _, steps := range [][]vary.Step{named, others} {
			if len(steps) == 0 {
				continue
			}
			// One run shows whether a word matters anywhere. Only then is it tried in each place.
			s.add(wordRank, on, func(n *node) {
				mayBeHidden := isSought && len(on.moves) == 0 && s.effect(on.traces, n.traces) > otherValue
				if len(steps) > 1 && (n.depth > on.depth || mayBeHidden) {
					s.addSteps(on, rank+1, steps)
				}
			}, func() []move { return lists.Map(steps, func(step vary.Step) move { return move{Step: step} }) })
			wordRank = min(wordRank+1, last)
		}
	}
}

func (s *search) addFaults(all []*vary.Fault) {
	count := map[*vary.Kind]int{}
	for _, f := range all {
		rank := ranked(soon, count[f.Kind], 3)
		count[f.Kind]++
		for trial := range f.Trials {
			s.enqueue(task{rank: ranked(rank, trial, 4), on: s.root, make: func() variation { return variation{fault: f, trial: trial} }})
		}
	}
}

// run goes on until there is nothing left to try, or the budget is spent, or there is enough to report.
func (s *search) run(ctx context.Context, mayStop bool) error {
	for len(s.waiting) > 0 && s.result.Run < s.setup.Most && s.countFailures() < 2*maxReported && !(mayStop && s.hasEnough()) {
		batch, variations := s.nextBatch()
		runs := make([][2]run, len(batch))
		var jobs []job
		for i, v := range variations {
			for at, side := range s.sides {
				if at == ofBaseline || s.kept == nil {
					edits := append(v.edits(), experiment.TimeLimit{Most: side.limit})
					jobs = append(jobs, s.briefJob(side, &runs[i][at], edits...).reporting(side.covered, side.counted...).once(side.Code))
				}
			}
		}
		if err := s.runAll(ctx, jobs...); err != nil {
			return err
		}
		for i, t := range batch {
			s.running = len(batch) - 1 - i
			s.take(t, variations[i], runs[i])
		}
	}
	s.result.Exhausted = s.result.Run >= s.setup.Most && slices.ContainsFunc(s.waiting, func(t task) bool { return t.rank < later })
	return nil
}

// hasEnough reports whether the subject has failed, and more variations are unlikely to add to the report.
func (s *search) hasEnough() bool {
	const patience = 4 * batchSize
	coverage := Coverage(s.sides[ofBaseline].Code, s.sides[ofSubject].Code)
	return s.countFailures() > 0 && s.result.Run-s.lastNews >= patience && (coverage == nil || coverage.Ran == coverage.Changed)
}

// nextBatch takes the tasks whose turn it is. One that has been run before is not run again.
func (s *search) nextBatch() (batch []task, variations []variation) {
	slices.SortFunc(s.waiting, func(a, b task) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.draw, b.draw)) })
	var repeated []task
	inBatch := map[[sha256.Size]byte]bool{}
	for len(s.waiting) > 0 && len(batch) < min(batchSize, s.setup.Most-s.result.Run) {
		t := s.waiting[0]
		s.waiting = s.waiting[1:]
		v := t.make()
		switch key := keyOf(v); {
		case s.done[key] != nil && t.then != nil:
			defer t.then(s.done[key])
		case inBatch[key] && t.then != nil:
			repeated = append(repeated, t)
		case s.done[key] == nil && !inBatch[key]:
			inBatch[key], batch, variations = true, append(batch, t), append(variations, v)
		}
	}
	s.waiting = append(s.waiting, repeated...)
	return batch, variations
}

func (s *search) nodeOf(v variation, runs [2]run, depth int) *node {
	n := &node{variation: v, depth: depth}
	for i, side := range s.sides {
		n.traces[i] = side.traceOf(runs[i])
	}
	return n
}

// take judges a variation, and adds those that it calls for.
func (s *search) take(t task, v variation, runs [2]run) {
	s.result.Run++
	if s.setup.Progress != nil {
		s.setup.Progress(s.result.Run, min(len(s.waiting)+s.running, s.setup.Most-s.result.Run))
	}
	if s.kept != nil {
		runs[ofSubject] = runs[ofBaseline]
	}
	script := s.sides[ofSubject].Own.Script
	for _, module := range script.Language.Modules(script.Reading, runs[ofSubject].Effects) {
		isCopy := slices.ContainsFunc(s.sides[ofSubject].counted, func(m *changedModule) bool { return m.path == module.Path })
		if !isCopy && !slices.Contains(s.result.Modules, module) {
			s.result.Modules = append(s.result.Modules, module)
		}
	}
	n := s.nodeOf(v, runs, t.on.depth)
	s.done[keyOf(v)] = n
	n.copes = s.sides[ofBaseline].conduct(v, runs[ofBaseline].Result).Coped()
	if !s.showsNothing(n, t.on, runs) {
		n.agrees = s.record(n.variation, runs)
		if v.origin() != vary.AsControl && !n.isDoubtful {
			if s.kept != nil {
				*s.kept = append(*s.kept, entry{n, runs[ofBaseline]})
			}
			// Settings that mean nothing may show a difference, but a line that only they lead to is not proven.
			if !s.addAnswers(n, runs) && !slices.ContainsFunc(v.moves, func(m move) bool { return m.IsSettings }) {
				s.learnFrom(n, runs)
			}
		}
	}
	if t.then != nil {
		t.then(n)
	}
}
