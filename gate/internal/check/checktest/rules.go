package checktest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// Traceback starts a crash of Python's. The exception follows it.
const Traceback = "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n"

// Case is a leg with its evidence, which a [Rule] changes before it is judged.
type Case struct {
	check.Leg
	check.Evidence
}

// Prints sets stdout, with "; " for each newline.
func (c *Case) Prints(text string) { c.Result.Stdout = Printed(text).Stdout }

// Complains sets stderr, with "; " for each newline.
func (c *Case) Complains(text string) { c.Result.Stderr = Printed(text).Stdout }

// Wrote has the run make a file in /plan. The pointer is good only until the next call.
func (c *Case) Wrote(name, text string) *spec.File {
	path, r := "/plan/"+name, c.Result
	r.Files = append(r.Files,
		spec.File{Path: path, Real: path, Exists: true, Mode: 0o644, Stream: spec.Stream{Data: []byte(text)}})
	r.Effects.Writes = append(r.Effects.Writes, spec.Write{Path: path, Op: spec.OpCreate})
	return &r.Files[len(r.Files)-1]
}

// Rule is a row of a table test.
type Rule struct {
	Name string
	// Want lists every check, as in "exit:fail format:pass". After " | " it may have a part of their details.
	Want   string
	Change func(*Case)
}

// Is makes a rule.
func Is(name, want string, change func(*Case)) Rule { return Rule{name, want, change} }

// Hold has each rule change a healthy leg that prints [1], and compares the checks that are then made.
func Hold(t *testing.T, judge func(*check.Sheet), rules ...Rule) {
	t.Helper()
	for _, rule := range rules {
		c := &Case{Leg(plan.Output{}), check.Evidence{Result: Printed("[1]")}}
		rule.Change(c)
		sheet := check.NewSheet(c.Leg, c.Evidence)
		judge(sheet)
		var made []string
		var details strings.Builder
		for _, one := range sheet.Checks {
			made = append(made, one.ID+":"+string(one.Status))
			fmt.Fprintf(&details, "%s: %s\n", one.On, one.Detail)
		}
		want, detail, _ := strings.Cut(rule.Want, " | ")
		if got := strings.Join(made, " "); got != want || !strings.Contains(details.String(), detail) {
			t.Errorf("%s: got %q, want %q\n%s", rule.Name, got, rule.Want, &details)
		}
	}
}
