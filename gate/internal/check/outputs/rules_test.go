package outputs_test

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/check/outputs"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// onLast runs checks on the leg's file, or on stdout if it has none.
func onLast(checks ...func(*check.Sheet, *compare.Output)) func(*check.Sheet) {
	return func(s *check.Sheet) {
		v := s.All[len(s.All)-1]
		if !v.IsFile() {
			v = s.Stdout
		}
		for _, one := range checks {
			one(s, v)
		}
	}
}

func printing(o plan.Output, text string, more ...func(*Case)) func(*Case) {
	return func(c *Case) {
		o.Name = "stdout"
		c.Outputs[0] = o
		c.Prints(text)
		for _, change := range more {
			change(c)
		}
	}
}

// naming has the leg write a file that the plan names.
func naming(name, format, text string, change func(*Case, *spec.File)) func(*Case) {
	return func(c *Case) {
		c.Outputs = append(c.Outputs, plan.Output{Kind: plan.File, Name: name, Path: "/plan/" + name, Format: format})
		change(c, c.Wrote(name, text))
	}
}

var none, json = plan.Output{}, plan.Output{Format: "json"}

func TestWhatAnOutputMustHold(t *testing.T) {
	asserting := func(format, text string) plan.Output {
		return plan.Output{Format: format, Asserts: []plan.Assertion{{Text: text}}}
	}
	patterns := []*regexp.Regexp{regexp.MustCompile("^a"), regexp.MustCompile("c")}
	Hold(t, onLast(outputs.Contains, outputs.Lacks, outputs.Matches, outputs.Required, outputs.Assertions),
		Is("contains", "contains:pass contains:fail", printing(plan.Output{Contains: []string{"b", "A"}}, "a; b")),
		Is("lacks", `lacks:fail lacks:fail lacks:pass | line 2 is "b"`,
			printing(plan.Output{Lacks: []string{"a", "b", "c"}}, "a; b")),
		Is("matches", "matches:pass matches:fail", printing(plan.Output{Matches: patterns}, "a; b")),
		Is("require", "require:pass", printing(plan.Output{Require: []string{"a"}}, `{"a": 1}`)),
		Is("varies", "require:fail | lacks b; it has a",
			printing(plan.Output{Require: []string{"a"}, Varies: []string{"b"}}, `{"a": 1}`)),
		Is("require, in no format", "require:fail | no clear sign", printing(plan.Output{Require: []string{"a"}}, "hello")),
		Is("data", "assert:pass", printing(asserting("json", "data == [1]"), "[1]")),
		Is("lines", "assert:pass", printing(asserting("", "lines == ['a', 'b']"), "a; b")),
		Is("text", "assert:pass", printing(asserting("json", "'{' in text"), "{")),
		Is("false", "assert:fail", printing(asserting("json", "data[0] == 2"), "[1]")),
		Is("plainly false", "assert:fail | is false", printing(asserting("json", "False"), "[1]")),
		Is("an error", "assert:fail | raised", printing(asserting("json", "data[1]"), "[1]")),
		Is("bad data", "assert:unknown", printing(asserting("json", "data"), "{")),
		Is("no format", "assert:fail", printing(asserting("", "data"), "hello")),
	)
}

func TestAnOutputParsesAndHoldsData(t *testing.T) {
	withheld := func(c *Case) { c.Result.Withheld = true }
	Hold(t, onLast(outputs.Format, outputs.Data, outputs.Empty),
		Is("stated", "format:pass data:pass | valid json\n", printing(json, "[1]")),
		Is("guessed", "format:pass data:pass | (guessed)", printing(none, "[1]")),
		Is("bad, and guessed", "format:fail | (guessed)", printing(none, "# TYPE a gauge; a 1; a x")),
		Is("no format", "", printing(none, "hello")),
		Is("nothing", "format:pass data:fail", printing(json, "[]")),
		Is("nothing, guessed", "format:pass data:unknown", printing(none, "[]")),
		Is("nothing, where something is expected", "format:pass data:fail",
			printing(plan.Output{Contains: []string{"["}}, "[]")),
		Is("nothing, allowed", "format:pass empty:pass", printing(plan.Output{Format: "json", Empty: true}, "[]")),
		Is("something all the same", "format:pass data:pass", printing(plan.Output{Format: "json", Empty: true}, "[1]")),
		Is("silence, allowed", "empty:pass", printing(plan.Output{Empty: true}, "")),
		Is("kept in a buffer", "format:pass data:fail | until it was told to stop", printing(none, "[1]", withheld)),
		Is("a text that was", "data:fail", printing(plan.Output{Contains: []string{"a"}}, "a", withheld)),
		Is("a farewell", "", printing(none, "bye", withheld)),
		Is("buffered, and allowed", "format:pass data:pass",
			printing(plan.Output{Format: "json", Empty: true}, "[1]", withheld)),
	)
	Hold(t, onLast(outputs.Escapes),
		Is("none", "escapes:pass", printing(none, "a")),
		Is("no output", "", printing(none, "")),
		Is("in text", "escapes:warn | line 2", printing(none, "a; \x1b[1mb")),
		Is("in data", "escapes:fail", printing(json, "\x1b[1m[1]")),
		Is("on a terminal", "", printing(none, "\x1b[1mb", func(c *Case) { c.Environment.Terminal = true })),
		Is("in a file", "", naming("out", "", "\x1b[1mb", func(*Case, *spec.File) {})),
	)
}

func TestANamedFileIsWrittenAndReadable(t *testing.T) {
	denied := func(path string, bySandbox bool) func(*Case) {
		return naming("d/out", "", "", func(c *Case, f *spec.File) {
			f.Exists, c.Result.Effects.Denied = false, []spec.Denial{{Path: path, BySandbox: bySandbox}}
		})
	}
	Hold(t, onLast(outputs.Exists),
		Is("a stream", "", func(*Case) {}),
		Is("written", "exists:pass", naming("out", "", "", func(*Case, *spec.File) {})),
		Is("stale", "exists:fail | out of date", naming("out", "", "", func(_ *Case, f *spec.File) { f.Stale = true })),
		Is("a folder", "exists:fail | a folder",
			naming("out", "", "", func(_ *Case, f *spec.File) { f.Problem = "a folder" })),
		Is("its folder was denied", "exists:unknown", denied("/plan/d", true)),
		Is("its temporary name was", "exists:unknown", denied("/plan/d/out.tmp", true)),
		Is("by the host", "exists:fail | no such file", denied("/plan/d", false)),
		Is("something else was", "exists:fail", denied("/plan/e/out", true)),
	)
	mode := func(name, format string, mode fs.FileMode) func(*Case) {
		return naming(name, format, "up 1\n", func(_ *Case, f *spec.File) { f.Mode = mode })
	}
	Hold(t, onLast(outputs.Mode),
		Is("a stream", "", func(*Case) {}),
		Is("private", "mode:pass", mode("out", "text", 0o600)),
		Is("for the group to write", "mode:pass", mode("a.prom", "", 0o664)),
		Is("for all to write", "mode:warn | 0602", mode("out", "", 0o602)),
		Is("metrics", "mode:warn", mode("out", "prometheus", 0o640)),
		Is("a textfile", "mode:warn", mode("a.prom", "", 0o640)),
	)
}

func TestAnyDataFileIsJudgedByItsName(t *testing.T) {
	writing := func(name, text string, change func(*spec.File, *spec.Write)) func(*Case) {
		return func(c *Case) {
			file := c.Wrote(name, text)
			change(file, &c.Result.Effects.Writes[0])
		}
	}
	asIs := func(*spec.File, *spec.Write) {}
	by := func(op spec.Op) func(*Case) {
		return writing("a.prom", "{", func(_ *spec.File, w *spec.Write) { w.Op = op })
	}
	cut := func(f *spec.File, _ *spec.Write) { f.Truncated = true }
	beside := func(text string, paths ...string) func(*Case) {
		return func(c *Case) {
			c.Wrote("a.prom", "up 1\n")
			c.Neighbours = map[string][]byte{}
			for _, path := range paths {
				c.Neighbours[path] = []byte(text)
			}
		}
	}
	two := func(second string) func(*Case) {
		return func(c *Case) {
			c.Wrote("a.prom", "up 1\n")
			c.Wrote(second, "up 1\n")
		}
	}
	Hold(t, outputs.WrittenFiles,
		Is("a good one", "", writing("a.prom", "up 1\n", asIs)),
		Is("a bad textfile", "format:fail", by(spec.OpModify)),
		Is("other bad data", "format:warn", writing("a.json", "{", asIs)),
		Is("no data file", "", writing("a.bin", "{", asIs)),
		Is("removed", "", by(spec.OpRemove)),
		Is("renamed", "", by(spec.OpRename)),
		Is("only its mode", "", by(spec.OpMetadata)),
		Is("a folder", "", writing("a.prom", "{", func(_ *spec.File, w *spec.Write) { w.Folder = true })),
		Is("a link", "", writing("a.prom", "{", func(f *spec.File, _ *spec.Write) { f.Mode |= fs.ModeSymlink })),
		Is("a private textfile", "mode:warn",
			writing("a.prom", "up 1\n", func(f *spec.File, _ *spec.Write) { f.Mode = 0o600 })),
		Is("a textfile that was cut", "format:unknown", writing("a.prom", "up 1\n", cut)),
		Is("other data that was", "", writing("a.json", "{", cut)),
		Is("a stated format", "", naming("a.json", "text", "{", func(*Case, *spec.File) {})),
		Is("named, with none", "format:warn", naming("a.json", "", "{", func(_ *Case, f *spec.File) { f.Mode = 0o666 })),
		Is("a leg that was stopped", "", func(c *Case) {
			c.Wrote("a.prom", "{")
			c.Result.Stopped = spec.StopDisk
		}),
		Is("one series in two files", "format:fail | b.prom: ", two("b.prom")),
		Is("in two folders", "", two("d/b.prom")),
		Is("in a neighbour", "format:warn | a.prom: ", beside("up 1\n", "/plan/b.prom")),
		Is("in another folder's", "", beside("up 1\n", "/other/b.prom")),
		Is("between neighbours", "", beside("n 1\n", "/plan/b.prom", "/plan/c.prom")),
		Is("very many", strings.TrimSpace(strings.Repeat("format:warn ", 21))+" | and 10 more", func(c *Case) {
			for i := range 30 {
				c.Wrote(fmt.Sprint(i, ".json"), "{")
			}
		}),
	)
}

func TestALegWithNoExpectationProvesNothing(t *testing.T) {
	baseline := func(c *Case) { c.Baseline = &check.Baseline{} }
	writes := func(text string) func(*Case) { return func(c *Case) { c.Wrote("a.json", text) } }
	Hold(t, func(s *check.Sheet) {
		outputs.WrittenFiles(s)
		outputs.SomethingWasChecked(s)
	},
		Is("data", "data:warn | the json that it printed", printing(none, "[1]")),
		Is("text", "data:warn | what it printed", printing(none, "hello")),
		Is("silence", `data:unknown | stderr ends "b"`, printing(none, "", func(c *Case) { c.Complains("a; b") })),
		Is("a file", "data:warn | what it wrote", printing(none, "", writes("[1]"))),
		Is("an empty one", "data:unknown", printing(none, "", writes("[]"))),
		Is("a file that the plan demands", "",
			printing(none, "", writes("[1]"), func(c *Case) { c.Severity = map[string]string{"data": "fail"} })),
		Is("an expectation", "", printing(json, "[1]")),
		Is("a baseline", "", printing(none, "[1]", baseline)),
		Is("a baseline, and a file", "", printing(none, "", baseline, writes("[1]"))),
		Is("a baseline, and silence", "data:unknown", printing(none, "", baseline)),
		Is("stopped", "", printing(none, "", func(c *Case) { c.Result.Stopped = spec.StopDisk })),
		Is("a failure", "format:fail", printing(none, "", func(c *Case) { c.Wrote("a.prom", "{") })),
	)
}

func TestWhatCountsAsAnExpectation(t *testing.T) {
	loading := func(digests ...string) *spec.Result {
		r := Printed("[1]")
		for _, digest := range digests {
			r.Effects.Loaded = append(r.Effects.Loaded, spec.Load{SHA256: digest})
		}
		return r
	}
	against := func(isSubject bool, result *spec.Result) func(*Case) {
		return func(c *Case) {
			c.Result, c.Baseline = loading("a", "b"), &check.Baseline{IsSubject: isSubject, Result: result}
		}
	}
	failing := func(c *Case) { c.Exit, c.Result.Exit = []int{3}, 3 }
	Hold(t, func(s *check.Sheet) {
		if outputs.ExpectsData(s) {
			s.Pass("expects", "", "")
		}
		if outputs.IsExitOnly(s) {
			s.Pass("exit-only", "", "")
		}
	},
		Is("nothing", "", func(*Case) {}),
		Is("a format", "expects:pass", printing(json, "[1]")),
		Is("stderr", "", func(c *Case) { c.Outputs = []plan.Output{{Kind: plan.Stderr, Contains: []string{"a"}}} }),
		Is("a baseline", "expects:pass", against(false, loading("a", "b"))),
		Is("the script itself", "", against(true, loading("b", "a"))),
		Is("with another module", "expects:pass", against(true, loading("a", "c"))),
		Is("a failing exit code", "exit-only:pass", printing(none, "oops", failing)),
		Is("one that is not stated", "", printing(none, "oops", func(c *Case) { c.Result.Exit = 3 })),
		Is("a stated success", "", printing(none, "", func(c *Case) { c.Exit = []int{0} })),
		Is("with data", "", printing(none, "[1]", failing)),
		Is("with a message", "expects:pass", printing(plan.Output{Contains: []string{"oops"}}, "oops", failing)),
		Is("with a format", "expects:pass", printing(json, "", failing)),
		Is("that may be empty", "expects:pass exit-only:pass",
			printing(plan.Output{Format: "json", Empty: true}, "", failing)),
		Is("with any text", "expects:pass exit-only:pass", printing(plan.Output{Format: "text"}, "oops", failing)),
	)
}
