package report

import (
	"fmt"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

// variations prints what the checks on them do not.
func (s *Stream) variations(v *verdict.Verdict, view View) {
	if v.Variations == nil {
		return
	}
	for _, d := range v.Variations.Differences {
		if view.Verbose && d.Paste != "" {
			s.Line("as a regression test for when %s, add at the end of the plan:", d.When)
			s.Block(indent, indent, d.Paste)
		}
	}
	for i, d := range v.Variations.Reworded {
		if i == 0 || view.Verbose {
			s.Block("note: ", indent, "the status text is worded anew, which is taken to be meant; "+d.String())
		}
	}
	for i, d := range v.Variations.Better {
		if i > 0 && !view.Verbose {
			s.Line("note: it does better in %s too, which -v shows", Count(len(v.Variations.Better)-1, "other case"))
			break
		}
		s.Block("note: ", indent, "the subject does better "+d.String())
	}
}

// howMuchWasCompared counts the checks and, if the subject differs from its baseline, the variations and the lines.
func howMuchWasCompared(v *verdict.Verdict) string {
	parts := []string{tally(v.Counts)}
	if v.Variations != nil {
		parts = append(parts, fmt.Sprintf("compared with the baseline on %s, of %d that were run",
			Count(v.Variations.Usable, "variation"), v.Variations.Run))
	}
	if v.Coverage != nil {
		parts = append(parts, fmt.Sprintf("%d of %s ran", v.Coverage.Ran, Count(v.Coverage.Changed, "changed line")))
	}
	if v.Unvaried {
		parts = append(parts, "a leg was compared on its own inputs alone, since variations need isolation, a tracer and no real connection")
	}
	return strings.Join(parts, "; ")
}
