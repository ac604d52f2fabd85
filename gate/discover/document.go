package discover

import (
	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/quote"
)

// Schema names the version of a scan's JSON.
const Schema = "gate.scan/1"

// Document is a result as it is shown and saved. It holds no variable, no input and no secret of any job.
type Document struct {
	Schema   string       `json:"schema"`
	Jobs     []JobRow     `json:"jobs"`
	Problems []ProblemRow `json:"problems"`
}

// JobRow describes a job.
type JobRow struct {
	Name     string `json:"name"`
	Agent    string `json:"agent"`
	Script   string `json:"script"` // empty if it starts no script
	User     string `json:"user"`
	Command  string `json:"command"`
	Schedule string `json:"schedule"`
	Source   string `json:"source"`
	Problem  string `json:"problem,omitempty"`
}

// ProblemRow describes a Problem.
type ProblemRow struct {
	Agent   string      `json:"agent"`
	Source  string      `json:"source"`
	Kind    ProblemKind `json:"kind"`
	Message string      `json:"message"`
}

// Document returns the result without what must not be shown.
func (r *Result) Document() Document {
	d := Document{Schema: Schema, Jobs: []JobRow{}, Problems: []ProblemRow{}}
	for _, j := range r.Jobs {
		d.Jobs = append(d.Jobs, JobRow{
			Name: j.Name, Agent: j.Agent, Script: census.EscapePath(j.Script), User: quote.Valid(j.Account()),
			Command: quote.Valid(j.Shown()), Schedule: quote.Valid(j.Schedule),
			Source: census.EscapePath(j.Source.String()), Problem: quote.Valid(j.Problem),
		})
	}
	for _, p := range r.Problems {
		d.Problems = append(d.Problems,
			ProblemRow{p.Agent, census.EscapePath(p.Source.String()), p.Kind, quote.Valid(p.Message)})
	}
	return d
}
