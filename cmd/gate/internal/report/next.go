package report

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gate/gate/gate/verdict"
)

// nextStep says the one thing to do after a run.
func nextStep(v *verdict.Verdict, view View) string {
	isTrusted := slices.Contains(v.Subject.ComparedWith, v.Subject.SHA256) && v.Variations == nil
	more := "; -v shows every finding, and text to paste into the plan"
	if view.Verbose {
		more = ""
	}
	switch {
	case v.Verdict == verdict.Fail:
		return "fix the first failure, and run this again" + more
	case v.Verdict != verdict.Pass:
		return "give the gate what the first hint asks for, and run this again" + more
	case v.Run != nil && len(v.Run.Updated) > 0:
		return "read what was updated, and run this again without --update"
	case v.Partial:
		return "run the whole plan, for a verdict that can be adopted"
	case v.NoData:
		return "add a leg in which the script gives data, as `gate record --leg NAME` does on a day when there is some"
	case v.Unchecked:
		return "nothing has checked the script's data; `gate record` on a trusted version saves what it must give"
	case isTrusted && view.Saved != "" && v.Subject.Dest != "":
		return "unless production has this script already, `gate adopt " + shellWord(view.Saved) + "` installs it at " +
			v.Subject.Dest
	case isTrusted && v.Faults == nil:
		return "change the script and run this again, or add --faults to see what it does when an input breaks"
	case isTrusted:
		return "change the script, and run this again"
	case view.Saved == "":
		return "to adopt the script, run this again with `--json verdict.json`"
	case v.Subject.Dest != "":
		return "`gate adopt " + shellWord(view.Saved) + "` installs it at " + v.Subject.Dest
	}
	return "`gate adopt " + shellWord(view.Saved) + " " + shellWord(fromHere(v, v.Subject.Path, view)) +
		" DEST` installs it, where DEST is its path in production"
}

func shellWord(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		return text // It holds a zero byte, and so is no path.
	}
	return quoted
}
