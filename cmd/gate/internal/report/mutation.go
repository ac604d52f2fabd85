package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
)

// mutation prints the survivors by line, and then the score.
func (s *Stream) mutation(r *fixtures.Result, view View) {
	m := r.Mutation
	if m == nil {
		return
	}
	last, offered := fixtures.Mutant{}, false
	for _, mutant := range m.Mutants {
		if mutant.Outcome != fixtures.Survived {
			continue
		}
		if mutant.Line != last.Line || mutant.Before != last.Before {
			s.Tagged(Wary, "MISS", "  line %d: %s", mutant.Line, mutant.Before)
			last.Hint = ""
		}
		s.Line("%ssurvived: %s", indent, mutant.After)
		if mutant.Change != "" {
			s.Block(indent+"  ", indent+"    ", mutant.Change)
		}
		if mutant.Hint != last.Hint {
			s.hint(mutant.Hint)
		}
		last = mutant
		if view.Verbose || !offered {
			s.Block(indent+"  ", indent+"  ", toPaste(mutant))
			offered = true
		}
	}
	if m.Survived > 1 && !view.Verbose {
		s.Line("note: -v gives the text to paste for each survivor")
	}
	s.neverRan(m, view)
	for _, name := range m.LeftOut {
		s.Line("note: no mutant went through the leg %q, whose connections are real", name)
	}
	for _, name := range m.Uncovered {
		s.Line("note: the lines that the leg %q runs could not be followed, so it was taken to run all", name)
	}
	if m.Chosen < m.Possible {
		s.Line("note: %d of %d mutants were taken, by the seed %d; see --max-mutants and --seed", m.Chosen, m.Possible,
			m.Seed)
	}
	if r.TooWeak() {
		s.Status(verdict.StatusFail, "%s", Score(m))
		s.hint(Weakness(m))
	} else {
		s.Status(verdict.StatusPass, "%s", Score(m))
	}
}

func toPaste(m fixtures.Mutant) string {
	text := "if no input could tell it from the subject, add to the suite:\n[[equivalent]]\n" +
		fmt.Sprintf("before = %s\nafter = %s\nreason = \"\"", tomlfile.Quote(m.Before), tomlfile.Quote(m.After))
	if m.Case == "" {
		return text
	}
	return "to keep it as a case, add to the suite:\n" + m.Case + text
}

func (s *Stream) neverRan(m *fixtures.Mutation, view View) {
	if len(m.NeverRan) == 0 {
		return
	}
	if !view.Verbose {
		const maxNamed = 12
		var numbers []string
		for _, line := range m.NeverRan[:min(len(m.NeverRan), maxNamed)] {
			numbers = append(numbers, fmt.Sprint(line.Line))
		}
		if len(m.NeverRan) > maxNamed {
			numbers = append(numbers, "...")
		}
		s.Tagged(Wary, "MISS", "  no leg runs %s: %s", Count(len(m.NeverRan), "line"), strings.Join(numbers, ", "))
	} else {
		s.Tagged(Wary, "MISS", "  no leg runs these lines:")
		for _, line := range m.NeverRan {
			s.Line("%sline %d: %s", indent, line.Line, line.Text)
		}
	}
	s.hint("add a leg whose input leads there")
}

// Score says how many mutants were caught.
func Score(m *fixtures.Mutation) string {
	// It is rounded down, so that a score which fails never reads as the least that passes.
	text := fmt.Sprintf("mutation score %g%%: %d of %s caught, %d of those only by a crash; %d survived, %d unreached",
		math.Floor(10*m.Score)/10, m.Caught, Count(m.Total, "mutant"), m.Crashed, m.Survived, m.Unreached)
	if len(m.Equivalent) > 0 {
		text += fmt.Sprintf("; %d more accepted as equivalent", len(m.Equivalent))
	}
	return text
}

// Weakness says what to do about a score that is too low.
func Weakness(m *fixtures.Mutation) string {
	switch {
	case m.Total == 0:
		return "the subject has nothing to mutate, so this proves nothing; if its logic is in a module, write [[case]] edits"
	case m.Caught == 0:
		return "the plan catches no mutant at all; say what the output must hold, or have `gate record` do that"
	}
	return fmt.Sprintf("that is below --min-score %g; strengthen the plan with what is shown above", m.MinScore)
}

// mutationCase is one test for all the mutants, since a survivor alone fails nothing.
func mutationCase(r *fixtures.Result) junitCase {
	lines := []string{Score(r.Mutation)}
	for _, m := range r.Mutation.Mutants {
		if m.Outcome != fixtures.Caught {
			lines = append(lines, fmt.Sprintf("line %d %s: %s", m.Line, m.Outcome, m.After))
		}
	}
	c := junitCase{Name: "mutation", Output: strings.Join(lines, "\n")}
	if r.TooWeak() {
		c.Failure = &junitTrouble{lines[0], "mutation", Weakness(r.Mutation)}
	}
	return c
}
