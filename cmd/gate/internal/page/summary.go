package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/verdict"
)

// This file words what a page opens on: why the verdict is what it is, and what to do.

// reason is one cause of a verdict, in a line, with the advice of its check.
type reason struct{ text, advice string }

// reasonsOf lists those of the ordinary legs, then those of the run, and then those of the faults, each once. For a
// pass they are its warnings.
func reasonsOf(v *verdict.Verdict) (all []reason) {
	status := map[verdict.Outcome]verdict.Status{
		verdict.Pass: verdict.StatusWarn, verdict.Fail: verdict.StatusFail, verdict.Inconclusive: verdict.StatusUnknown,
	}[v.Verdict]
	counts := func(c verdict.Check) bool { return c.Status == status && c.NotJudged == "" }
	seen := map[string]bool{}
	add := func(key, text string, checks []verdict.Check) {
		if !seen[key] {
			seen[key], all = true, append(all, reason{clipTo(text, maxLineBytes), adviceOf(checks)})
		}
	}
	var faults []verdict.Leg
	for _, l := range v.Legs {
		if l.Fault != nil {
			faults = append(faults, l)
		} else if i := slices.IndexFunc(l.Checks, counts); i >= 0 {
			c := l.Checks[i]
			add(gist(c), fmt.Sprintf("In the leg %s, %s: %s", l.Name, label(c), gist(c)), l.Checks[i:])
		}
	}
	for i, c := range v.Checks {
		if counts(c) && c.ID == "variations" {
			add(gist(c), capital(gist(c)), v.Checks[i:])
		} else if counts(c) {
			add(gist(c), label(c)+": "+gist(c), v.Checks[i:])
		}
	}
	slices.SortStableFunc(faults, func(a, b verdict.Leg) int { return a.Fault.Cause.Rank() - b.Fault.Cause.Rank() })
	for _, l := range faults {
		if i := slices.IndexFunc(l.Checks, counts); i >= 0 {
			found := titleOf(l)
			if l.Fault.Cause == "" {
				found = label(l.Checks[i]) + ": " + gist(l.Checks[i])
			}
			add(found, fmt.Sprintf("On the fault “%s %s”, %s", l.Fault.Input, l.Fault.Kind, found), l.Checks[i:])
		}
	}
	return all
}

// gist is the first line of what a check found, with the first item of any list that it leads to.
func gist(c verdict.Check) string {
	first, rest, _ := strings.Cut(c.Detail, "\n")
	if rest == "" || len(c.Differences) == 0 {
		return first
	}
	return strings.TrimSuffix(first, ":") + ": " + c.Differences[0].String()
}

// adviceOf returns that of the first of some checks. Several of one kind may share the hint of the last.
func adviceOf(checks []verdict.Check) string {
	for _, c := range checks {
		// Advice that leads on to further lines is shown whole, with its finding.
		if line := headline(c.Hint); c.ID == checks[0].ID && line != "" && !strings.HasSuffix(line, ":") {
			return line
		}
	}
	return ""
}

// firstReason is for a row of a table. It is empty for a pass with nothing to remark on.
func firstReason(v *verdict.Verdict) string {
	switch reasons := reasonsOf(v); {
	case v.Error != nil:
		return headline(v.Error.Message)
	case v.Refusal != nil:
		return v.Refusal.Code + ": " + headline(v.Refusal.Message)
	case v.Verdict == verdict.Pass && v.Partial:
		return "It is partial, and cannot be adopted"
	case v.Verdict == verdict.Pass && len(reasons) > 0:
		return "Warning: " + reasons[0].text
	case len(reasons) > 0:
		return reasons[0].text
	case v.Verdict != verdict.Pass:
		return "Evidence is missing"
	}
	return ""
}

// summary says why the verdict is what it is.
func summary(v *verdict.Verdict) string {
	switch {
	case v.Error != nil:
		return "The gate could not do its job, so nothing is known about the script: " + v.Error.Message
	case v.Refusal != nil:
		return fmt.Sprintf("The script was refused (%s): %s", v.Refusal.Code, v.Refusal.Message)
	case v.Verdict == verdict.Pass:
		text := "No check failed."
		if v.Variations != nil && len(v.Variations.Differences) == 0 && !v.Partial && v.Counts.Warned == 0 {
			text = "No check failed, and the script did no worse than its baseline on any variation that was compared."
		} else if v.Counts.Warned > 0 {
			text += fmt.Sprintf(" The gate gave %s.", report.Count(v.Counts.Warned, "warning"))
		}
		return text
	}
	return firstReason(v)
}

func otherReasons(v *verdict.Verdict) (lines []string) {
	const most = 3
	reasons := reasonsOf(v)
	if v.Verdict == verdict.Pass || len(reasons) == 0 {
		return nil
	}
	for _, r := range reasons[1:min(len(reasons), most)] {
		lines = append(lines, r.text)
	}
	if len(reasons) > most {
		lines = append(lines, fmt.Sprintf("And %d more, below", len(reasons)-most))
	}
	return lines
}

// nextStep follows from the outcome. A hint never stands alone there, since it may only say how to accept a change.
func nextStep(v *verdict.Verdict) string {
	const adopt = " Then `gate adopt` installs the script, given the verdict that `--json` saved."
	advice := append(reasonsOf(v), reason{})[0].advice
	if advice != "" {
		advice = "\nIts hint: " + advice
	}
	switch {
	case v.Error != nil:
		return "Put that right, and run the gate again."
	case v.Refusal != nil:
		return cmp.Or(v.Refusal.Hint, "Fix the script, and run the gate again.")
	case v.Verdict == verdict.Fail:
		return "Do not adopt this script. Fix the first failure, and run the gate again." + advice
	case v.Verdict != verdict.Pass:
		return "This script cannot be adopted yet. Give the gate the evidence that it lacks, and run it again." + advice
	case v.Partial:
		return "This verdict is partial, and cannot be adopted. Run the whole plan, without `--leg`, `--update`, " +
			"`--replay` or `--variations 0`."
	case v.NoData:
		return "Add a leg in which the script gives data, as `gate record --leg NAME` does on a day when there is some."
	case v.Unchecked:
		return "Nothing has checked the script's data. `gate record` on a trusted version saves what it must give."
	case v.Counts.Warned > 0:
		return "Read the warnings, and what is not proven." + adopt
	}
	return "Read what is not proven." + adopt
}

func capital(text string) string {
	if text != "" && 'a' <= text[0] && text[0] <= 'z' {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

func sentence(text string) string { return strings.TrimSuffix(capital(text), ".") + "." }
