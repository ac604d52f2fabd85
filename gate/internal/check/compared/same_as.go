package compared

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// SameAs compares the values of an output with a file.
func SameAs(s *check.Sheet, v *compare.Output) {
	if v.SameAs == "" {
		return
	}
	content, readable := s.Goldens[v.SameAs]
	name, saved := s.Show(v.SameAs), v.SavedAs(content)
	_, ownErr := v.Parse()
	_, savedErr := saved.Parse()
	var found compare.Summary
	switch {
	case ownErr != nil:
		s.NotJudged("same_as", v.Name, verdict.DoesNotParse)
	case s.Update && compare.IsBlank(v.Data) && !v.Empty && v.Kind != plan.Stderr:
		s.Add("same_as", v.Name, check.Fail, "it is empty, so %s is not rewritten",
			name).Hint = check.FindSwallowedError
	case s.Update && !readable:
		s.Pass("same_as", v.Name, "%s is written, if nothing else in this leg fails", name)
	case s.Update:
		acceptValues(s, v, saved, name)
	case !readable:
		c := s.Add("same_as", v.Name, check.Fail, "%s cannot be read", name)
		c.Hint, c.OffersUpdate = "running this script again with `--update` writes it", true
	case savedErr != nil:
		s.Add("same_as", v.Name, check.Fail, "%s is not valid %s: %s", name, v.Format,
			quote.Clip(savedErr.Error())).Hint =
			"fix that file, or running this script again with `--update` rewrites it"
	default:
		compared, err := v.Compare(saved, found.Add)
		if err == nil && v.Exact && compared+found.Total == 0 && len(v.Varies)+len(v.Ignore) > 0 {
			s.AllVaries = append(s.AllVaries, v.Name)
		}
		if err != nil {
			s.CannotCompare("same_as", v, err)
		} else if found.Total > 0 {
			c := s.Add("same_as", v.Name, check.Fail, "differs from %s\n%s", name, &found)
			c.Differences, c.OffersUpdate = found.Differences(), true
			c.Hint = "fix the script; or, if the change is right, running this script again with `--update` rewrites that file" +
				otherRemedy(v, saved)
		} else {
			s.Pass("same_as", v.Name, "the same as %s, in %d values", name, compared)
			if compared == 0 && !compare.IsBlank(v.Data) {
				s.NotProven = append(s.NotProven, "every value of "+v.Name+" may vary, so only its names were compared")
			}
			if s.Baseline == nil && !v.Exact && differsInOrder(v, saved) {
				s.NotProven = append(s.NotProven, fmt.Sprintf(
					"the lines of %s are in another order than in %s, which counts only with `exact` or a baseline", v.Name, name))
			}
		}
	}
}

// differsInOrder is for an output without `exact`. Its file does not say whether the order moved in the script that it
// came from, so another order cannot be blamed.
func differsInOrder(v, saved *compare.Output) (differs bool) {
	if !v.HasValues() {
		ordered := *v
		ordered.Ordered = true
		ordered.Compare(saved, func(format.Difference) { differs = true })
	}
	return differs
}

// otherRemedy names the key for a difference that only `exact` finds.
func otherRemedy(v, saved *compare.Output) string {
	loose, differs := *v, false
	loose.Exact = false
	if v.Exact {
		loose.Compare(saved, func(format.Difference) { differs = true })
	}
	switch {
	case !v.Exact || differs:
		return ""
	case v.HasValues():
		return "\na value that varies must keep its sign and its order of magnitude, or the range that `within` gives it"
	}
	return "\nonly the order differs; if nothing reads these lines by their place, state shuffled = [\"lines\"]"
}

// SomethingIsLeft keeps a leg from passing if every value of its outputs may vary. A status counts as a value.
func SomethingIsLeft(s *check.Sheet) {
	if len(s.AllVaries) == 0 || slices.ContainsFunc(s.All, func(v *compare.Output) bool {
		return v.SameAs != "" && !slices.Contains(s.AllVaries, v.Name) ||
			len(v.Asserts)+len(v.Contains)+len(v.Matches) > 0 ||
			v.Golden != "" || v.ReportsStatus()
	}) {
		return
	}
	s.Add("same_as", s.AllVaries[0], check.Unknown, "every value may vary, so nothing is left to compare").Hint =
		"say with `assert` what must be true of the values, or give the leg the inputs that would hold them still"
}

// acceptValues lists the differences one by one, since each is about to become the standard.
func acceptValues(s *check.Sheet, v, saved *compare.Output, name string) {
	var lines []string
	total := 0
	_, err := v.Compare(saved, func(d format.Difference) {
		if total < quote.MaxLongLines {
			lines = append(lines, compare.Describe(d).String())
		}
		total++
	})
	if total > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", total-len(lines)))
	}
	switch {
	case err != nil:
		accept(s, "same_as", v, name, quote.LongDiff(name, v.Name, saved.Data, v.Data))
	case total > 0:
		accept(s, "same_as", v, name, strings.Join(lines, "\n"))
	default:
		s.Pass("same_as", v.Name, "the same as %s", name)
	}
}
