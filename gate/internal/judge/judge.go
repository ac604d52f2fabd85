// Package judge turns the evidence for one job into a leg of the verdict. With --repeat it also folds the
// later runs into that leg.
package judge

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// Job judges the runs of one job. Its methods are safe for concurrent use.
type Job struct {
	job      runner.Job
	expected check.Leg
	secrets  *redact.PlanSecrets
	redactor *redact.Redactor

	mu            sync.Mutex
	contents      []*compare.Output // the outputs of the first run
	first         Judgement
	firstRedactor *redact.Redactor
	wanted        []string
	rounds        int
	troubled      int  // how many rounds did not pass
	unhealthy     bool // some round did worse than warn
	// worst is the round with the worst result. Among equals it is the earliest.
	worst      verdict.Leg
	worstRound int
	finding    check.Finding // of that round
	// differences holds, for each of contents, the earliest round that differs from the first.
	differences []difference
}

type difference struct {
	round int
	diff  string
}

// New returns a Job that has seen no evidence yet.
func New(job runner.Job, expected check.Leg, secrets *redact.PlanSecrets) *Job {
	return &Job{job: job, expected: expected, secrets: secrets, redactor: secrets.Redactor(secrets.Leg(job.Leg).Seen(false))}
}

// WithoutEvidence returns the leg for a job that could not be run, with the check that says why.
func (j *Job) WithoutEvidence(why check.Check) verdict.Leg {
	return j.toVerdict(&spec.Result{Exit: -1}, Judgement{Checks: []check.Check{why}}, j.redactor)
}

// Add judges one round. Round 1 must be added before any other; the others may come in any order.
func (j *Job) Add(round int, e check.Evidence) {
	judgement := Leg(j.expected, e)
	redactor := j.redactorFor(e, judgement)
	leg := j.toVerdict(e.Result, judgement, redactor)
	contents := j.expected.Reader().Whole(e.Result)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.rounds++
	if leg.Status != verdict.StatusPass {
		j.troubled++
	}
	j.unhealthy = j.unhealthy || !judgement.Healthy
	if round == 1 {
		j.first, j.wanted = judgement, lists.Map(judgement.Wanted, redactor.Stub)
		j.finding, j.firstRedactor = judgement.Finding, redactor
		j.worst, j.worstRound, j.contents, j.differences = leg, 1, contents, make([]difference, len(contents))
		return
	}
	worse := leg.Status.Rank() < j.worst.Status.Rank()
	if worse || leg.Status == j.worst.Status && round < j.worstRound {
		j.worst, j.worstRound, j.finding = leg, round, judgement.Finding
	}
	for _, content := range contents {
		i := slices.IndexFunc(j.contents, func(c *compare.Output) bool { return c.Name == content.Name })
		if i < 0 || bytes.Equal(j.contents[i].Data, content.Data) {
			continue
		}
		if known := j.differences[i].round; known == 0 || round < known {
			diff := quote.Diff("run 1", fmt.Sprintf("run %d", round), j.contents[i].Data, content.Data)
			j.differences[i] = difference{round, redactor.Quote(j.firstRedactor.Quote(diff))}
		}
	}
}

// First returns the judgement on the first round.
func (j *Job) First() Judgement { return j.first }

// Healthy reports whether every round passed or only warned, whatever --strict made of that.
func (j *Job) Healthy() bool { return !j.unhealthy }

// Finding returns what the worst round of a fault leg shows.
func (j *Job) Finding() check.Finding { return j.finding }

// Wanted returns the stubs that the first round lacked, with their secrets masked.
func (j *Job) Wanted() []string { return j.wanted }

// Contents returns the outputs of the first round that are there and whole.
func (j *Job) Contents() []*compare.Output { return j.contents }

// Leg returns the worst round, and the outputs that differed between rounds. It is called once, after the last Add.
func (j *Job) Leg() (leg verdict.Leg, varied []verdict.Variation) {
	leg = j.worst
	for i, d := range j.differences {
		if d.round != 0 {
			varied = append(varied,
				verdict.Variation{Leg: leg.Name, On: j.contents[i].Name, Diff: d.diff})
		}
	}
	cause := slices.IndexFunc(leg.Checks, func(c verdict.Check) bool { return c.Status == leg.Status })
	if j.troubled > 0 && j.troubled < j.rounds && cause >= 0 {
		leg.Checks[cause].Detail += fmt.Sprintf("\n(%d of %d runs did not pass)", j.troubled, j.rounds)
	}
	return leg, varied
}
