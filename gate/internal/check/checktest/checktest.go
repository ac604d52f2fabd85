// Package checktest makes evidence for the tests of checks.
package checktest

import (
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Printed returns a healthy run that printed a text, with "; " for each newline.
func Printed(text string) *spec.Result {
	if text != "" {
		text = strings.ReplaceAll(text, "; ", "\n") + "\n"
	}
	return &spec.Result{Run: 1, Traced: true, Stdout: spec.Stream{Data: []byte(text)}}
}

// Leg returns a leg of a Python script in /plan, which expects some things of stdout.
func Leg(stdout plan.Output) check.Leg {
	stdout.Name = "stdout"
	return check.Leg{
		Runs: 1, Language: subject.Default(), Dir: "/plan", Start: "/plan", Level: spec.Full, Live: &pathset.Set{},
		Limits: spec.Limits{Output: 1 << 20, Disk: 1 << 20}, Outputs: []plan.Output{stdout},
	}
}

// Findings lists the checks that did not pass, as in "exit:fail data:unknown".
func Findings(checks []check.Check) string {
	var found []string
	for _, c := range checks {
		if c.Status != check.Pass {
			found = append(found, c.ID+":"+string(c.Status))
		}
	}
	return strings.Join(found, " ")
}
