package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

// This file puts what a run found in order: each cause once, and the worst first.

// maxQuietLegs is the most legs that are listed one by one when they pass.
const maxQuietLegs = 20

// finding is a part of a report that is shown whole or not at all.
type finding struct {
	status verdict.Status
	print  func(*Stream)
}

// findings prints as many as fit in some lines of a terminal, and at least the first. It prints all if lines is 0.
func (s *Stream) findings(v *verdict.Verdict, view View, lines int) {
	all := slices.Concat(legFindings(v.Legs, view), faultFindings(v.Legs, view), runFindings(v.Checks, view))
	slices.SortStableFunc(all, func(a, b finding) int { return a.status.Rank() - b.status.Rank() })
	used := 0
	for i, f := range all {
		if lines > 0 {
			used += s.linesOf(f.print)
		}
		if i > 0 && used >= lines && lines > 0 {
			s.leftOut(all[i:])
			return
		}
		f.print(s)
	}
}

func (s *Stream) leftOut(rest []finding) {
	if more := slices.DeleteFunc(rest, func(f finding) bool { return f.status == verdict.StatusPass }); len(more) > 0 {
		s.Status(more[0].status, "%d more, which -v shows", len(more))
	}
}

// legFindings joins the ordinary legs that went wrong in just the same way.
func legFindings(legs []verdict.Leg, view View) (all []finding) {
	legs = slices.DeleteFunc(slices.Clone(legs), func(leg verdict.Leg) bool { return leg.Fault != nil })
	var groups [][]verdict.Leg
	quiet, places := 0, map[string]int{}
	for i, leg := range legs {
		key := troubleOf(leg)
		if leg.Status == verdict.StatusPass && len(legs) > maxQuietLegs && !view.Verbose {
			quiet++
			continue
		} else if leg.Status == verdict.StatusPass || view.Verbose {
			key = fmt.Sprint(i)
		}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], leg)
	}
	for _, group := range groups {
		all = append(all, finding{group[0].Status, func(s *Stream) {
			s.Leg(group[0], view)
			s.likewise(group[1:])
		}})
	}
	if quiet > 0 {
		all = append(all, finding{verdict.StatusPass, func(s *Stream) { s.Status(verdict.StatusPass, "%s", Count(quiet, "leg")) }})
	}
	return all
}

// troubleOf is the same for two legs whose reports would differ only in their names.
func troubleOf(leg verdict.Leg) string {
	var key strings.Builder
	for _, check := range leg.Checks {
		if check.Status != verdict.StatusPass {
			fmt.Fprintf(&key, "%q %q %q\n", check.Status, describe(check), check.Hint)
		}
	}
	return string(leg.Status) + key.String()
}

// likewise names the legs that have the cause which has just been shown.
func (s *Stream) likewise(legs []verdict.Leg) {
	const mostNamed = 8
	var names []string
	for _, leg := range legs[:min(len(legs), mostNamed)] {
		names = append(names, leg.Name)
	}
	if len(legs) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(legs)-mostNamed))
	}
	if len(names) > 0 {
		s.Line("%slikewise: %s", indent, strings.Join(names, ", "))
	}
}

// runFindings returns those of the checks that are about no one leg. A hint that several share follows the last of them.
func runFindings(checks []verdict.Check, view View) (all []finding) {
	for i, check := range checks {
		if i+1 < len(checks) && checks[i+1].Hint == check.Hint && checks[i+1].Status == check.Status {
			check.Hint = ""
		}
		if check.Status != verdict.StatusPass {
			all = append(all, finding{check.Status, func(s *Stream) {
				s.Status(check.Status, "%s", describe(check))
				s.hint(view.shorten(check.Hint))
			}})
		}
	}
	return all
}

// shorten leaves the text to paste out of a hint, unless the view asks for it.
func (view View) shorten(hint string) string {
	if view.Verbose || view.Pastes {
		return hint
	}
	var lines []string
	for line := range strings.SplitSeq(hint, "\n") {
		if last := len(lines) - 1; !strings.HasPrefix(line, verdict.PasteMark) {
			lines = append(lines, line)
		} else if last >= 0 && strings.HasSuffix(lines[last], ":") {
			lines[last] += " (-v shows the text)"
		}
	}
	return strings.Join(lines, "\n")
}
