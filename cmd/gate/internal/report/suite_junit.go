package report

import (
	"fmt"
	"strings"

	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/verdict"
)

// SuiteJUnit renders a suite with a test for each case. The other columns are
// not judged, so they are only that test's output. A case that was not run is
// an error, not a skip, so that no CI shows it as green.
func SuiteJUnit(r *fixtures.Result) ([]byte, error) {
	suite := junitSuite{Name: SuiteName(r)}
	if r.Run != nil {
		suite.Time = fmt.Sprintf("%.3f", float64(r.Run.MS)/1000)
	}
	for _, row := range r.Rows {
		if row.Column == fixtures.OwnColumn {
			suite.Cases = append(suite.Cases, rowCase(row))
		} else if last := len(suite.Cases) - 1; last >= 0 {
			suite.Cases[last].Output += fmt.Sprintf("%s: %s, leftovers %d\n", row.Column,
				WithReasons(row.Got, row.Reasons), row.Leftovers)
		}
	}
	if r.Mutation != nil {
		suite.Cases = append(suite.Cases, mutationCase(r))
	}
	whole := junitCase{Name: "the suite as a whole"}
	if r.Live != nil {
		whole = checksCase(whole.Name, LiveTroubles(r.Live))
	}
	if text := SuiteError(r); text != "" {
		whole.Failure, whole.Error = nil, &junitTrouble{Message: text, Type: "error"}
	} else if whole.Failure == nil && (r.Counts.LiveDelta != 0 || r.Counts.SandboxesLeft != 0) {
		whole.Error, whole.Failure = nil, &junitTrouble{Message: fmt.Sprintf("live delta: %d; sandboxes left: %d",
			r.Counts.LiveDelta, r.Counts.SandboxesLeft), Type: "live"}
	}
	suite.Cases = append(suite.Cases, whole)
	return encodeJUnit([]junitSuite{suite})
}

func rowCase(row fixtures.Row) junitCase {
	c := junitCase{Name: row.Case}
	if row.Matched {
		return c
	}
	lines := []string{"expected " + Expected(row), "got " + WithReasons(row.Got, row.Reasons)}
	if v := row.Result; v != nil {
		lines = append(lines, evidenceLines(v, len(v.Legs), row.Case == fixtures.Control)...)
	}
	if row.Interpreter != nil {
		lines = append(lines, interpreterSaid(row.Interpreter))
	}
	if row.Hint != "" {
		lines = append(lines, "hint: "+row.Hint)
	}
	trouble := &junitTrouble{headline(row.Problem), "mismatch", strings.Join(lines, "\n")}
	switch {
	case row.Got == fixtures.NotRun || row.Got == verdict.Error:
		c.Error, trouble.Type = trouble, string(row.Got)
	case row.Hole:
		c.Failure, trouble.Type = trouble, "hole"
	default:
		c.Failure = trouble
	}
	return c
}
