package gate

import (
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/variations"
	"github.com/gate/gate/subject"
)

// This file puts into the verdict the lines of the scripts and of the varied inputs that a reviewer needs to see.

// comparison is what the variations learned of the two scripts. It is empty if none ran.
type comparison struct {
	baseline, subject *variations.Code
	seen              []redact.Inputs // the secrets that each leg's runs showed
}

// showChange gives the verdict its change to the script, and masks that and the lines of the inputs.
func (r *run) showChange(jobRunner *runner.Runner, outcomes []legOutcome, c comparison) {
	if !slices.ContainsFunc(outcomes, func(o legOutcome) bool { return o.rewritten }) {
		return
	}
	if c.subject == nil {
		c.baseline, c.subject = uncovered(*jobRunner.Baseline), uncovered(jobRunner.Subject)
	}
	old, now := string(c.baseline.Source), string(c.subject.Source)
	// A suite made the change itself, and would repeat it in each of its rows.
	if r.options.Fixture == nil && !strings.Contains(old+now, "\x00") {
		change := variations.Change(c.baseline, c.subject, r.indentationMatters())
		change.Name, change.Private = r.plan.Show(r.plan.Baseline), isPrivate(r.plan.Baseline) ||
			isPrivate(r.plan.Subject)
		if len(change.Lines) > 0 {
			r.verdict.Change = &change
		}
	}
	if r.verdict.Change == nil && r.verdict.Variations == nil {
		return
	}
	known := redact.Inputs{}.InLines(old, now).ReplacedIn(old, now)
	known.Published = []string{r.plan.Show(r.plan.Subject)}
	for _, seen := range c.seen {
		known.Published = append(known.Published, seen.Published...)
	}
	r.secrets.Lines(append(c.seen, known)...).Verdict(r.verdict)
}

func (r *run) indentationMatters() bool { return r.plan.Language.Traits().Name == "python" }

func uncovered(script evidence.Script) *variations.Code {
	if script.Source != nil {
		return variations.NewCode(script.Source, nil)
	}
	return variations.NewCode(subject.Source(script.Reading.Path), nil)
}

// isPrivate goes by the file's own mode, which is how a script with a password is usually protected. The mode of its
// folders says little, since most checkouts are in a home that others cannot enter.
func isPrivate(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode()&0o004 == 0
}
