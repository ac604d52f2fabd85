package verdict

import (
	"os"
	"time"

	"github.com/gate/gate/gate/internal/quote"
)

// TimeFormat is the layout of every date that the gate writes.
const TimeFormat = "2006-01-02T15:04:05.000000Z"

// New returns a verdict with no evidence, for a run that started at the given time.
func New(started time.Time) *Verdict {
	host, _ := os.Hostname()
	return &Verdict{
		Schema: Schema, Gate: ThisBuild(), Subject: Subject{Imports: []Import{}},
		Checks: []Check{}, Legs: []Leg{}, Live: Live{Changes: []LiveChange{}}, NotProven: []string{},
		Run: &RunDetails{
			At: started.UTC().Format(TimeFormat), Host: quote.Valid(host),
			Busy: []LiveChange{}, Varied: []Variation{}, Updated: []string{},
		},
	}
}

// Failure returns the verdict for an error that came before any run.
func Failure(err error) *Verdict {
	v := New(time.Now())
	v.Error = &Problem{quote.Valid(err.Error())}
	v.Recompute()
	return v
}
