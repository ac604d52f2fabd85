package compared

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// saved holds stdout to a file, by `golden` and `same_as` alike.
func saved(format, old, now string, more ...func(*Case)) func(*Case) {
	return func(c *Case) {
		c.Outputs[0] = plan.Output{Name: "stdout", Format: format, Golden: "/plan/want", SameAs: "/plan/want"}
		c.Prints(now)
		c.Goldens = map[string][]byte{"/plan/want": Printed(old).Stdout.Data}
		for _, change := range more {
			change(c)
		}
	}
}

func noFile(c *Case)  { c.Goldens = nil }
func exactly(c *Case) { c.Outputs[0].Exact = true }

// withRemarks adds to each detail the rest of what the check and the sheet say, so that a rule can ask for it.
func withRemarks(judge func(*check.Sheet)) func(*check.Sheet) {
	return func(s *check.Sheet) {
		judge(s)
		for i, c := range s.Checks {
			s.Checks[i].Detail += fmt.Sprintf(" [%s] accepted=%t offers=%t notes=%q",
				c.Hint, c.Accepted, c.OffersUpdate, s.NotProven)
		}
	}
}

func TestAGoldenFileAndItsUpdate(t *testing.T) {
	Hold(t, withRemarks(func(s *check.Sheet) { Golden(s, s.All[s.Outputs[0].Kind]) }),
		Is("none is named", "", func(*Case) {}),
		Is("both are empty", "golden:pass | equals want", saved("", "", "")),
		Is("a missing one is not empty", "golden:fail | writes it] accepted=false offers=true", saved("", "", "", noFile)),
		Is("silence", "golden:fail | differs from want", saved("", "a", "")),
		Is("a value", "golden:fail | rewrites it; `ignore` masks values that may vary] accepted=false offers=true",
			saved("prometheus", "a 1", "a 2")),
		Is("a lost series is nothing to mask", "golden:fail | rewrites it]", saved("prometheus", "a 1; b 1; c 1", "a 1; c 2")),
		Is("nor is a new one", "golden:fail | rewrites it]", saved("prometheus", "a 1", "a 1; b 1")),
		Is("a line may be", "golden:fail | `ignore` masks", saved("text", "a", "b")),
		Is("all is masked", "golden:unknown", saved("", "a", "b", ignoring(".*"))),
		Is("an update", "golden:pass | -a\n+b [] accepted=true", saved("", "a", "b", updating)),
		Is("a first one", "golden:pass | is written", saved("", "", "b", updating, noFile)),
		Is("to silence that the plan allows", "golden:pass", saved("", "a", "", updating, mayBeEmpty)),
		Is("or on stderr", "golden:pass", saved("", "a", "", updating, func(c *Case) { c.Outputs[0].Kind = plan.Stderr })),
	)
}

func TestSameAsAndItsUpdate(t *testing.T) {
	lines := func(count int) string { return strings.TrimSuffix(strings.Repeat("a; ", count), "; ") }
	const noNote = "notes=[]"
	Hold(t, withRemarks(func(s *check.Sheet) { SameAs(s, s.All[s.Outputs[0].Kind]) }),
		Is("none is named", "", func(*Case) {}),
		Is("the same", "same_as:pass | in 2 values [] accepted=false offers=false "+noNote, saved("json", "[1, 2]", "[1,2]")),
		Is("silence on both sides", "same_as:pass | "+noNote, saved("text", "", "")),
		Is("only names", "same_as:pass | only its names", saved("prometheus", "a 1", "a 2", varying("a"))),
		Is("bad output", "same_as:unknown | does not parse", saved("json", "[1]", "{")),
		Is("a bad file", "same_as:fail | want is not valid json", saved("json", "{", "[1]")),
		Is("no file", "same_as:fail | writes it] accepted=false offers=true", saved("text", "", "", noFile)),
		Is("silence", "same_as:fail | lacks a", saved("text", "a", "")),
		Is("a value", "same_as:fail | rewrites that file] accepted=false offers=true", saved("json", "[1]", "[2]")),
		Is("a value, with exact", "same_as:fail | rewrites that file]", saved("json", "[1]", "[2]", exactly)),
		Is("the size of one that varies", "same_as:fail | order of magnitude",
			saved("prometheus", "a 1", "a 100", exactly, varying("a"))),
		Is("the order, with exact", `same_as:fail | shuffled = ["lines"]`, saved("text", "a; b", "b; a", exactly)),
		Is("the order, without", "same_as:pass | in another order than in want", saved("text", "a; b", "b; a")),
		Is("which a baseline judges", "same_as:pass | "+noNote,
			saved("text", "a; b", "b; a", func(c *Case) { c.Baseline = &check.Baseline{} })),
		Is("the same order", "same_as:pass | "+noNote, saved("text", "a; b", "a; b")),
		Is("all is masked", "same_as:unknown | masks all", saved("text", "a", "b", ignoring(".*"))),
		Is("an update", "same_as:pass | \na is 2, not 1 (2 times larger)\nlacks b [] accepted=true",
			saved("prometheus", "a 1; b 1", "a 2", updating)),
		Is("one that changes nothing", "same_as:pass | accepted=false", saved("json", "[1]", "[1.0]", updating)),
		Is("a long one", "same_as:pass | lacks a\nand 2 more [", saved("text", lines(quote.MaxLongLines+3), "a", updating)),
		Is("of a bad file", "same_as:pass | -{\n+[1] [] accepted=true", saved("json", "{", "[1]", updating)),
		Is("a first one", "same_as:pass | is written", saved("json", "", "[1]", updating, noFile)),
		Is("to silence that the plan allows", "same_as:pass", saved("text", "a", "", updating, mayBeEmpty)),
		Is("or on stderr", "same_as:pass", saved("text", "a", "", updating, func(c *Case) { c.Outputs[0].Kind = plan.Stderr })),
	)
}

func TestWhatKeepsALegThatVariesFromBeingUnknown(t *testing.T) {
	allVaries := func(change func(*Case)) func(*Case) {
		return saved("prometheus", "a 1", "a 2", exactly, varying("a"), func(c *Case) { c.Outputs[0].Golden = "" }, change)
	}
	Hold(t, func(s *check.Sheet) {
		SameAs(s, s.Stdout)
		SomethingIsLeft(s)
	},
		Is("nothing", "same_as:pass same_as:unknown", allVaries(func(*Case) {})),
		Is("a leg with no such file", "", func(*Case) {}),
		Is("a golden file", "same_as:pass", allVaries(func(c *Case) { c.Outputs[0].Golden = "g" })),
		Is("a text", "same_as:pass", allVaries(func(c *Case) { c.Outputs[0].Contains = []string{"a"} })),
		Is("another output", "same_as:pass", allVaries(func(c *Case) {
			c.Outputs = append(c.Outputs, plan.Output{Kind: plan.File, Name: "out", SameAs: "other"})
		})),
		Is("a range", "same_as:pass", allVaries(func(c *Case) {
			c.Outputs[0].Within = []plan.Range{{Names: []string{"a"}, Min: 1, Max: 3}}
		})),
		Is("a masked number", "same_as:pass same_as:unknown",
			saved("text", "1", "2", exactly, ignoring(`\d`), func(c *Case) { c.Outputs[0].Golden = "" })),
		Is("silence, which does not vary", "same_as:pass",
			saved("text", "", "", exactly, func(c *Case) { c.Outputs[0].Golden = "" })),
	)
}

func TestWhatMakesAnOutputUnstable(t *testing.T) {
	variants := func(own string, others []string, more ...func(*Case)) func(*Case) {
		return func(c *Case) {
			c.Outputs[0].Stable = true
			c.Prints(own)
			for _, text := range others {
				c.Variants = append(c.Variants, check.Variant{Cause: vary.HashSeed, Result: Printed(text)})
			}
			for _, change := range more {
				change(c)
			}
		}
	}
	one := func(change func(*Case, *spec.Result)) func(*Case) {
		return variants("a", []string{"a"}, func(c *Case) { change(c, c.Variants[0].Result) })
	}
	Hold(t, withRemarks(func(s *check.Sheet) {
		for _, v := range s.All {
			Stable(s, v)
		}
	}),
		Is("the plan does not ask", "", variants("a", []string{"b"}, func(c *Case) { c.Outputs[0].Stable = false })),
		Is("a leg with no such runs", "", variants("a", nil)),
		Is("each cause is shown once", "stable:fail | -a\n+b [sort what", variants("a", []string{"a", "b", "c"})),
		Is("an exit code", "stable:fail | that run exited 1", one(func(_ *Case, r *spec.Result) { r.Exit = 1 })),
		Is("a run that was cut", "stable:unknown", one(func(_ *Case, r *spec.Result) { r.Stdout.Truncated = true })),
		Is("all is masked", "stable:unknown", variants("a", []string{"b"}, ignoring(".*"))),
		Is("a CR", "stable:pass stable:warn | line 1 ends in CR", variants("\r", []string{"\r"})),
		Is("a file that is not written", "stable:fail", one(func(c *Case, _ *spec.Result) {
			onlyFile(c, "out", "").Stable = true
			c.Wrote("out", "")
		})),
		Is("a database that cannot be read", "stable:unknown | in the run that varied", one(func(c *Case, r *spec.Result) {
			onlyFile(c, "db", "sqlite").Stable = true
			c.Wrote("db", "")
			wrote(r, "db", "no database")
		})),
	)
}
