package outputs

import (
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/expr"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// This file holds the checks on the data in an output, once it is parsed.

const fixOutput = "fix what the script prints there"

// Format parses an output as its consumer would.
func Format(s *check.Sheet, v *compare.Output) {
	document, err := v.Parse()
	switch {
	case compare.IsTooLarge(err):
		s.Add("format", v.Name, check.Unknown, "it is too large to judge: %v", err)
	case err != nil && v.Guessed:
		c := s.Add("format", v.Name, check.Fail, "not valid %s (guessed): %s", v.Format, quote.Clip(err.Error()))
		c.Hint = fixOutput + "; if it is meant to be in another format, state that in stdout.format"
	case err != nil && v.IsDatabase():
		s.Add("format", v.Name, check.Fail, "not valid %s: %s", v.Format, quote.Clip(err.Error()))
	case err != nil:
		s.Add("format", v.Name, check.Fail, "not valid %s: %s", v.Format, quote.Clip(err.Error())).Hint = fixOutput
	case document == nil:
	case v.Guessed:
		s.Pass("format", v.Name, "valid %s (guessed)", v.Format).Guessed = v.Format
	default:
		s.Pass("format", v.Name, "valid %s", v.Format)
	}
	if err == nil && document != nil {
		for _, warning := range document.Warnings {
			s.Add("format", v.Name, check.Warn, "%s", quote.Clip(warning))
		}
	}
}

// Data fails an output that is well formed and holds nothing.
func Data(s *check.Sheet, v *compare.Output) {
	switch document, _ := v.Parse(); {
	case v.Kind == plan.Stdout && s.Result.Withheld && !compare.IsBlank(v.Data) && (v.Expects() || v.Guessed) && !v.Empty:
		s.Add("data", v.Name, check.Fail, "it printed nothing in %v, until it was told to stop", s.RunFor)
	case document == nil:
	case !document.Empty:
		s.Pass("data", v.Name, "holds data")
	case !v.Empty && v.IsDatabase():
		s.Add("data", v.Name, check.Fail, "holds no data: no table has a row").Hint =
			"see that the script commits what it inserts, and " + check.FindSwallowedError
	case !v.Empty:
		c := s.Add("data", v.Name, check.Fail, "holds no data: %s", quote.Sample(v.Data))
		c.Hint = check.FindSwallowedError
		if v.Guessed && !s.Expects() {
			c.Status, c.Optional = check.Unknown, true
		}
	}
}

// Empty notes that the plan allows an output to hold nothing.
func Empty(s *check.Sheet, v *compare.Output) {
	switch document, _ := v.Parse(); {
	case !v.Empty:
	case v.Format == "":
		s.Pass("empty", v.Name, "it may hold no data")
	case document != nil && document.Empty:
		s.Pass("empty", v.Name, "holds no data, which the plan allows")
	}
}

// lacksDocument reports, as a check, why there is no `data`.
func lacksDocument(s *check.Sheet, id string, v *compare.Output) *check.Check {
	if v.Format != "" {
		return s.NotJudged(id, v.Name, verdict.DoesNotParse)
	}
	c := s.Add(id, v.Name, check.Fail, "the output shows no clear sign of a format: %s", quote.Sample(v.Data))
	c.Hint = "if it is as it should be, state " + v.Key("format")
	return c
}

// Required looks for each name of `require` and `varies`.
func Required(s *check.Sheet, v *compare.Output) {
	document, _ := v.Parse()
	if len(v.Required()) == 0 {
		return
	}
	if document == nil {
		lacksDocument(s, "require", v)
		return
	}
	missing := document.Missing(v.Required())
	if len(missing) == 0 {
		s.Pass("require", v.Name, "has %s", quote.Some(v.Required()))
		return
	}
	has := "it has none at all"
	if names, total := document.FirstRequired(quote.MaxNamed); total > 0 {
		has = "it has " + quote.SomeOf(names, total)
	}
	s.Add("require", v.Name, check.Fail, "lacks %s; %s", quote.Some(missing),
		has).Hint = "look for an error that the script swallowed, or for a new name"
}

// Assertions works out each `assert`.
func Assertions(s *check.Sheet, v *compare.Output) {
	document, _ := v.Parse()
	names := map[string]any{}
	if document != nil {
		names["data"] = document.Data
	}
	for _, stated := range v.Asserts {
		assertion, _ := expr.Compile(stated.Text) // The plan's reader has tried that.
		if assertion.Uses("data") && document == nil {
			lacksDocument(s, "assert", v).Where = stated.Where
			continue
		}
		if names["text"] == nil && (assertion.Uses("text") || assertion.Uses("lines")) {
			names["text"] = string(v.Data)
		}
		if names["lines"] == nil && assertion.Uses("lines") {
			names["lines"] = format.Lines(names["text"].(string))
		}
		var c *check.Check
		source := quote.Visible(strings.Join(strings.Split(strings.TrimSpace(assertion.String()), "\n"), " "))
		switch outcome := assertion.Eval(names); {
		case outcome.Holds:
			c = s.Pass("assert", v.Name, "%s", source)
		case outcome.Exhausted:
			c = s.Add("assert", v.Name, check.Unknown, "%s could not be worked out: %s", source,
				quote.Clip(outcome.Err.Error()))
			c.Hint = "say the same in a simpler expression"
		case outcome.Err != nil:
			c = s.Add("assert", v.Name, check.Fail, "%s raised %s", source, quote.Clip(outcome.Err.Error()))
			if outcome.Parts != "" {
				c.Detail += ", with " + quote.Visible(outcome.Parts)
			}
		case outcome.Parts != "":
			c = s.Add("assert", v.Name, check.Fail, "%s, with %s", source, quote.Visible(outcome.Parts))
		default:
			c = s.Add("assert", v.Name, check.Fail, "%s is false", source)
		}
		c.Where = stated.Where
		if c.Status == check.Fail {
			c.Hint = "fix the script or the assertion; `--keep DIR`, then `--replay DIR`, tries assertions without a run"
		}
	}
}
