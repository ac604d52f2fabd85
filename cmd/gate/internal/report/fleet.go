package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

// Member is one saved verdict among many.
type Member struct {
	File    string
	Verdict *verdict.Verdict
}

func (m Member) host() string {
	if m.Verdict.Run == nil {
		return ""
	}
	return m.Verdict.Run.Host
}

// Fleet prints many verdicts as one table, and last the worst of them.
func (c *Console) Fleet(fleet []Member, worst verdict.Outcome, view View) {
	rows := [][]string{{"file", "host", "sha256", "interpreter", "isolation", "verdict", "reason"}}
	var verdicts []*verdict.Verdict
	digests := map[string]bool{}
	for _, m := range fleet {
		v := m.Verdict
		verdicts = append(verdicts, v)
		if v.Subject.SHA256 != "" && v.Name == "" {
			digests[v.Subject.SHA256] = true
		}
		reason := firstReason(v)
		if v.Partial && v.Verdict == verdict.Pass {
			reason = "partial, and cannot be adopted"
		}
		interpreter := "-"
		if v.Interpreter != nil {
			interpreter = v.Interpreter.String()
		}
		rows = append(rows, []string{
			m.File, cmp.Or(m.host(), "-"), cmp.Or(shortDigest(v.Subject.SHA256), "-"),
			interpreter, cmp.Or(v.Isolation, "-"), string(v.Verdict), reason,
		})
	}
	lines := aligned(rows)
	c.Out.Line("%s%s", indent, lines[0])
	for i, m := range fleet {
		c.Out.Status(statusOf(m.Verdict.Verdict), "%s", lines[i+1])
		if view.Verbose {
			c.Out.evidence(m.Verdict, len(m.Verdict.Legs), true)
		}
	}
	if len(digests) > 1 {
		c.Out.Line("note: these verdicts are on %d different scripts", len(digests))
	}
	c.Out.Line("%s: %s", Count(len(fleet), "verdict"), outcomeTally(verdicts))
	c.Out.Outcome(worst)
}

func statusOf(outcome verdict.Outcome) verdict.Status {
	return cmp.Or(map[verdict.Outcome]verdict.Status{verdict.Pass: verdict.StatusPass,
		verdict.Inconclusive: verdict.StatusUnknown}[outcome],
		verdict.StatusFail)
}

func outcomeTally(verdicts []*verdict.Verdict) string {
	counts := map[verdict.Outcome]int{}
	for _, v := range verdicts {
		counts[v.Verdict]++
	}
	var tallies []string
	for _, outcome := range []verdict.Outcome{verdict.Pass, verdict.Inconclusive, verdict.Fail, verdict.Refused, verdict.Error} {
		if counts[outcome] > 0 {
			tallies = append(tallies, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	return strings.Join(tallies, ", ")
}

// firstReason is the first thing that made a verdict what it is. For a pass, that is a warning, if it has one.
func firstReason(v *verdict.Verdict) string {
	switch {
	case v.Error != nil:
		return headline(v.Error.Message)
	case v.Refusal != nil:
		return v.Refusal.Code + ": " + headline(v.Refusal.Message)
	}
	status := map[verdict.Outcome]verdict.Status{verdict.Pass: verdict.StatusWarn, verdict.Fail: verdict.StatusFail,
		verdict.Inconclusive: verdict.StatusUnknown}[v.Verdict]
	mark := map[verdict.Status]string{verdict.StatusWarn: "[warn] "}[status]
	causes := func(c verdict.Check) bool { return c.Status == status && c.NotJudged == "" }
	for _, leg := range v.Legs {
		if i := slices.IndexFunc(leg.Checks, causes); i >= 0 {
			return mark + leg.Name + ": " + headline(describe(leg.Checks[i]))
		}
	}
	if i := slices.IndexFunc(v.Checks, causes); i >= 0 {
		return mark + headline(describe(v.Checks[i]))
	}
	if v.Verdict == verdict.Inconclusive {
		return "evidence is missing"
	}
	return ""
}

// evidence prints, beneath a table's line, what did not pass in a verdict.
func (s *Stream) evidence(v *verdict.Verdict, maxLegs int, hints bool) {
	for _, line := range evidenceLines(v, maxLegs, hints) {
		s.Block(indent+"  ", indent+"      ", line)
	}
}

func evidenceLines(v *verdict.Verdict, maxLegs int, hints bool) (lines []string) {
	add := func(prefix string, checks []verdict.Check) {
		for _, c := range checks {
			if c.Status == verdict.StatusPass || c.NotJudged != "" {
				continue
			}
			lines = append(lines, fmt.Sprintf("[%s] %s%s", c.Status, prefix, describe(c)))
			if hints && c.Hint != "" {
				lines = append(lines, "  hint: "+c.Hint)
			}
		}
	}
	if r := v.Refusal; r != nil && r.Code != "admission" {
		lines = append(lines, fmt.Sprintf("[refused] %s: %s", r.Code, r.Message))
		if hints && r.Hint != "" {
			lines = append(lines, "  hint: "+r.Hint)
		}
	}
	troubled := slices.DeleteFunc(slices.Clone(v.Legs),
		func(leg verdict.Leg) bool { return leg.Status == verdict.StatusPass })
	slices.SortStableFunc(troubled, func(a, b verdict.Leg) int { return a.Status.Rank() - b.Status.Rank() })
	for _, leg := range troubled[:min(len(troubled), maxLegs)] {
		add(leg.Name+": ", leg.Checks)
	}
	if more := len(troubled) - maxLegs; more > 0 {
		lines = append(lines, fmt.Sprintf("and %s; -v shows all", Count(more, "more leg")))
	}
	add("", v.Checks)
	return lines
}

// FleetJUnit renders many verdicts, with each test suite named for its file. The host is no part of a name,
// since CI follows a test by its name from one runner to the next.
func FleetJUnit(fleet []Member) ([]byte, error) {
	var verdicts []*verdict.Verdict
	for _, m := range fleet {
		named := *m.Verdict
		named.Subject.Path = strings.Join(
			slices.DeleteFunc([]string{m.File, named.Subject.Path},
				func(part string) bool { return part == "" }), ": ")
		verdicts = append(verdicts, &named)
	}
	return JUnit(verdicts...)
}
