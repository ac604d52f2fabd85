package outputs_test

import (
	"fmt"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/check/outputs"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// withRemarks adds to each detail the rest of what its check says, and adds a check for each thing that is not proven.
func withRemarks(judge func(*check.Sheet)) func(*check.Sheet) {
	return func(s *check.Sheet) {
		judge(s)
		for i, c := range s.Checks {
			s.Checks[i].Detail += fmt.Sprintf(" at %q optional=%t suspect=%t [%s]", c.Where, c.Optional, c.Suspect, c.Hint)
		}
		for _, note := range s.NotProven {
			s.Pass("note", "", "%s", note)
		}
	}
}

func TestWhatAFailedExpectationSays(t *testing.T) {
	asserting := func(text string) func(*Case) {
		return printing(plan.Output{Format: "json", Asserts: []plan.Assertion{{Text: text, Where: "p:3"}}}, "[1]")
	}
	Hold(t, withRemarks(onLast(outputs.Required, outputs.Assertions)),
		Is("the values", `assert:fail | data[0] == 2, with data[0]`, asserting("data[0] == 2")),
		Is("its line and a hint", `assert:fail | at "p:3" optional=false suspect=false [fix the`, asserting("False")),
		Is("none if it holds", `assert:pass | at "p:3" optional=false suspect=false []`, asserting("True")),
		Is("the values behind an error", "assert:fail | by zero, with data[0]", asserting("data[0] / 0")),
		Is("an error with none", "assert:fail | by zero at", asserting("1 / 0")),
		Is("too much work is not false", "assert:unknown | [say the same", asserting("len('a' * 10 ** 12) > 0")),
		Is("no name at all", "require:fail | it has none at all", printing(plan.Output{Require: []string{"a"}}, "[1]")),
		Is("no format", "require:fail | state stdout.format]", printing(plan.Output{Require: []string{"a"}}, "a")),
	)
}

func TestWhenMissingDataIsTheScriptsFault(t *testing.T) {
	withheld := func(c *Case) { c.Result.Withheld = true }
	database := func(text string, empty bool) func(*Case) {
		return naming("db", "sqlite", text, func(c *Case, _ *spec.File) { c.Outputs[1].Empty = empty })
	}
	Hold(t, withRemarks(onLast(outputs.Format, outputs.Data, outputs.Empty)),
		Is("a stated format", "format:fail | not valid json: ", printing(json, "{")),
		Is("and its hint", "format:fail | [fix what the script prints there]", printing(json, "{")),
		Is("a guessed one", "format:fail | state that in stdout.format", printing(none, "[NaN]")),
		Is("bad data that may be empty", "format:fail", printing(plan.Output{Format: "json", Empty: true}, "{")),
		Is("nothing", "format:pass data:fail | optional=false suspect=false [look for an input", printing(json, "[]")),
		Is("nothing, even at the end", "format:pass data:fail | holds no data", printing(json, "", withheld)),
		Is("a file is not withheld", "format:pass data:pass",
			naming("out", "json", "[1]", func(c *Case, _ *spec.File) { withheld(c) })),
		Is("no database", "format:fail | []", database("text", false)),
		Is("no row", "format:pass data:fail | no table has a row", database("", false)),
		Is("no row, allowed", "format:pass empty:pass", database("", true)),
	)
	Hold(t, onLast(outputs.Escapes),
		Is("in stated text", "escapes:warn | an escape sequence", printing(plan.Output{Format: "text"}, "\x1b[1mb")),
		Is("what a stripper left", "escapes:warn | the remains", printing(none, "[0;31mred")),
	)
	Hold(t, withRemarks(func(s *check.Sheet) {
		outputs.Data(s, s.Stdout)
		outputs.SomethingWasChecked(s)
	}),
		Is("it is said once", "data:unknown", printing(none, "[]")),
		Is("data that passes is still unchecked", "data:pass data:warn", printing(none, "[1]")),
		Is("text may be an error", "data:warn | suspect=true [say in a plan", printing(none, "a")),
		Is("silence", `data:unknown | that it works at "" optional=true`, printing(none, "")),
	)
}

func TestAWrittenFileThatCannotBeJudged(t *testing.T) {
	writing := func(name string, change func(*spec.File)) func(*Case) {
		return func(c *Case) { change(c.Wrote(name, "up 1\n")) }
	}
	gone := func(f *spec.File) { *f = spec.File{Real: f.Real} }
	twoStreams := func(o plan.Output) func(*Case) {
		return printing(o, "up 1", func(c *Case) { c.Wrote("a.prom", "up 1\n") })
	}
	Hold(t, withRemarks(func(s *check.Sheet) {
		s.Stdout.Parse()
		outputs.WrittenFiles(s)
	}),
		Is("it was not handed back", "format:unknown", writing("a.prom", gone)),
		Is("it could not be read", "format:unknown", writing("a.prom", func(f *spec.File) { f.Problem = "denied" })),
		Is("other data", "note:pass | could not be read whole", writing("a.json", gone)),
		Is("no data", "", writing("a.bin", gone)),
		Is("beside a named one", "format:warn | a.json", func(c *Case) {
			naming("out", "text", "", func(*Case, *spec.File) {})(c)
			c.Wrote("a.json", "{")
		}),
		Is("stdout that becomes a textfile", "format:fail", twoStreams(plan.Output{Format: "prometheus", Textfile: true})),
		Is("stdout that does not", "", twoStreams(plan.Output{Format: "prometheus"})),
	)
}

func TestAFileOrABrokenBaselineIsAnExpectation(t *testing.T) {
	s := check.NewSheet(Leg(none), check.Evidence{Result: Printed(""), Baseline: &check.Baseline{IsSubject: true}})
	if !outputs.ExpectsData(s) {
		t.Error("a baseline that did not run is taken for the subject itself")
	}
	s.Exit, s.Result.Exit, s.Outputs = []int{1}, 1, []plan.Output{{Kind: plan.File, Name: "out"}}
	if outputs.IsExitOnly(s) {
		t.Error("a leg that must write a file is held only to its exit code")
	}
}
