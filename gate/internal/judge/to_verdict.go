package judge

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// This file puts checks and evidence into the form that a verdict holds.

// Check converts a check, and redacts its text.
func Check(c check.Check, r *redact.Redactor) verdict.Check {
	detail, hint := r.Replace(c.Detail), r.Folder(c.Hint)
	switch c.ID {
	case "writes", "atomic":
		// These hold only paths, which the effects list too, and which their advice must give whole.
		detail = r.Folder(c.Detail)
	case "stubs":
		// This is the one hint that quotes the subject.
		hint = r.Replace(c.Hint)
	}
	return verdict.Check{
		ID: c.ID, On: c.On, Where: quote.Valid(c.Where), Status: c.Status, Detail: quote.Valid(detail),
		Hint: quote.Valid(hint), NotJudged: c.NotJudged, Guessed: c.Guessed,
	}
}

func (j *Job) toVerdict(result *sandbox.Result, checks []check.Check) verdict.Leg {
	leg := verdict.Leg{
		Name: j.job.Name(), Origin: j.job.Origin, Admission: j.job.Leg.Admission, Lasted: result.Lasted,
		Args: quote.Each(j.job.Leg.Args, quote.Valid), Stdout: j.stream(result.Stdout), Stderr: j.stream(result.Stderr),
		Checks:  quote.Each(checks, func(c check.Check) verdict.Check { return Check(c, j.redactor) }),
		Effects: j.effects(result.Effects),
	}
	if leg.Status = verdict.WorstOf(leg.Checks); leg.Status != verdict.StatusPass {
		leg.LastError = quote.Valid(j.redactor.Replace(quote.LastLine(result.Stderr.Data)))
	}
	if result.Signal != 0 {
		leg.Signal = new(quote.SignalName(result.Signal))
	} else if result.Exit >= 0 {
		leg.Exit = new(result.Exit)
	}
	return leg
}

func (j *Job) stream(stream sandbox.Stream) verdict.Stream {
	data := j.redactor.Stream(stream.Data)
	return verdict.Stream{Bytes: len(data), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Truncated: stream.Truncated}
}

// effects picks the parts of the effects that a verdict reports.
func (j *Job) effects(all sandbox.Effects) verdict.Effects {
	show := func(path string) string { return quote.Path(j.expected.Dir, path) }
	all = all.Rewrite(sandbox.Rewriter{Path: show, Program: show, Text: census.EscapePath})
	e := verdict.Effects{
		Writes: quote.Each(all.Writes, func(w sandbox.Write) verdict.Write {
			return verdict.Write{Path: w.Path, Op: string(w.Op)}
		}),
		Denied: quote.Each(all.Denied, func(d sandbox.Denial) verdict.Denial {
			return verdict.Denial{Path: d.Path, Op: string(d.Op), Errno: unix.ErrnoName(d.Errno)}
		}),
		Connects: quote.Each(all.Connects, func(c sandbox.Connect) verdict.Connect {
			return verdict.Connect{Address: j.redactor.Replace(c.Address), Blocked: c.Blocked}
		}),
		Programs: all.Programs, Missing: all.Missing,
	}
	// They are sorted again as they are shown, or the order would depend on where the plan's folder is.
	slices.SortStableFunc(e.Writes, func(a, b verdict.Write) int { return strings.Compare(a.Path, b.Path) })
	slices.SortStableFunc(e.Denied, func(a, b verdict.Denial) int { return strings.Compare(a.Path, b.Path) })
	e.Denied = slices.Compact(e.Denied)
	slices.Sort(e.Programs)
	slices.Sort(e.Missing)
	return e
}
