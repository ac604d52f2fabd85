package judge

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file puts checks and evidence into the form that a verdict holds.

// Checks converts checks. They are not yet redacted.
func Checks(checks []check.Check) []verdict.Check {
	return lists.Map(checks, func(c check.Check) verdict.Check {
		return verdict.Check{
			ID: c.ID, On: c.On, Where: quote.Valid(c.Where), Status: c.Status, Detail: c.Detail, Hint: c.Hint,
			NotJudged: c.NotJudged, Guessed: c.Guessed, Accepted: c.Accepted, Differences: slices.Clone(c.Differences),
		}
	})
}

// redactorFor also knows the secrets that only the runs of a round show.
func (j *Job) redactorFor(e check.Evidence, judgement Judgement) *redact.Redactor {
	results := slices.Concat([]*spec.Result{e.Result, e.Healthy, e.Again, e.Control, e.Explored}, e.Changed)
	for _, variant := range e.Variants {
		results = append(results, variant.Result)
	}
	if e.Baseline != nil {
		results = append(results, e.Baseline.Result)
	}
	return j.secrets.Redactor(j.secrets.Leg(j.job.Leg).Seen(judgement.HasData, results...)).WithPatterns(judgement.Patterns)
}

func (j *Job) toVerdict(result *spec.Result, judgement Judgement, redactor *redact.Redactor) verdict.Leg {
	leg := verdict.Leg{
		Name: j.job.Name(), Origin: j.job.Origin, Admission: j.job.Leg.Admission, Lasted: result.Lasted,
		Args: lists.Map(j.job.Leg.Args, quote.Valid), Stdout: j.stream(result.Stdout), Stderr: j.stream(result.Stderr),
		Checks: Checks(judgement.Checks), ExitOnly: judgement.ExitOnly && !j.job.Leg.Admission && !j.job.Origin.Added(),
		Effects: j.effects(result.Effects),
	}
	leg.Status = verdict.WorstOf(leg.Checks)
	if leg.Status != verdict.StatusPass {
		leg.LastError = quote.LastLine(result.Stderr.Data)
	}
	if result.Signal != 0 {
		leg.Signal = new(quote.SignalName(result.Signal))
	} else if result.Exit >= 0 {
		leg.Exit = new(result.Exit)
	}
	redactor.Leg(&leg)
	for i, c := range judgement.Checks {
		if c.OffersRecording {
			var args, shown []string
			if slices.ContainsFunc(j.job.Leg.Args, redact.IsMadeUp) { // Else the leg's own will do.
				args, shown = j.job.Leg.Args, leg.Args
			}
			leg.Checks[i].Hint += "\n" + redact.Command(j.expected.RecordCommand, args, shown)
		}
	}
	return leg
}

func (j *Job) stream(stream spec.Stream) verdict.Stream {
	data := j.redactor.Stream(stream.Data)
	return verdict.Stream{Bytes: len(data), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Truncated: stream.Truncated}
}

// effects picks the parts of the effects that a verdict reports.
func (j *Job) effects(all spec.Effects) verdict.Effects {
	show := func(path string) string { return quote.Path(j.expected.Dir, path) }
	all = all.Rewrite(spec.Rewriter{Path: show, Program: show, Text: census.EscapePath})
	e := verdict.Effects{
		Writes: lists.Map(all.Writes, func(w spec.Write) verdict.Write {
			return verdict.Write{Path: w.Path, Op: string(w.Op)}
		}),
		Denied: lists.Map(all.Denied, func(d spec.Denial) verdict.Denial {
			return verdict.Denial{Path: d.Path, Op: string(d.Op), Errno: unix.ErrnoName(d.Errno)}
		}),
		Connects: lists.Map(all.Connects, func(c spec.Connect) verdict.Connect {
			return verdict.Connect{Address: c.Address, Blocked: c.Blocked}
		}),
		Requests: []verdict.Request{},
		Programs: all.Programs, Missing: all.Missing,
	}
	for _, r := range all.Requests {
		if r.Method != "" {
			e.Requests = append(e.Requests, verdict.Request{Method: r.Method, URL: r.URL, Status: r.Status})
		}
	}
	// They are sorted again as they are shown, or the order would depend on where the plan's folder is.
	slices.SortStableFunc(e.Writes, func(a, b verdict.Write) int { return strings.Compare(a.Path, b.Path) })
	slices.SortStableFunc(e.Denied, func(a, b verdict.Denial) int { return strings.Compare(a.Path, b.Path) })
	e.Denied = slices.Compact(e.Denied)
	slices.Sort(e.Programs)
	slices.Sort(e.Missing)
	return e
}
