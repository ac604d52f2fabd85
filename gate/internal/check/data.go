package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// This file holds the checks on the data in an output, once it is parsed.

func isTooLarge(err error) bool {
	_, is := errors.AsType[*format.TooLargeError](err)
	return is
}

const (
	fixOutput          = "fix what the script prints there"
	findSwallowedError = "look for an input that the script lacks, or an error that it swallowed"
)

func (j *judge) checkFormat(v *view) {
	document, err := v.parse()
	switch {
	case isTooLarge(err):
		j.add("format", v.Name, Unknown, "it is too large to judge: %v", err)
	case err != nil && v.guessed:
		c := j.add("format", v.Name, Fail, "not valid %s (guessed): %s", v.Format, quote.Clip(err.Error()))
		c.Hint = fixOutput + "; if it is meant to be in another format, state that in stdout.format"
	case err != nil && v.isDatabase():
		j.add("format", v.Name, Fail, "not valid %s: %s", v.Format, quote.Clip(err.Error()))
	case err != nil:
		j.add("format", v.Name, Fail, "not valid %s: %s", v.Format, quote.Clip(err.Error())).Hint = fixOutput
	case document == nil:
	case v.guessed:
		j.pass("format", v.Name, "%s", verdict.GuessedDetail(v.Format)).Guessed = v.Format
	default:
		j.pass("format", v.Name, "valid %s", v.Format)
	}
	if err == nil && document != nil {
		for _, warning := range document.Warnings {
			j.add("format", v.Name, Warn, "%s", quote.Clip(warning))
		}
	}
}

func (j *judge) checkData(v *view) {
	switch document, _ := v.parse(); {
	case v.Kind == Stdout && j.Result.Withheld && !isBlank(v.data) && (v.expects() || v.guessed) && !v.Empty:
		j.add("data", v.Name, Fail, "it printed nothing in %v, until it was told to stop", j.RunFor)
	case document == nil:
	case !document.Empty:
		j.pass("data", v.Name, "holds data")
	case !v.Empty && v.isDatabase():
		j.add("data", v.Name, Fail, "holds no data: no table has a row").Hint =
			"see that the script commits what it inserts, and " + findSwallowedError
	case !v.Empty:
		c := j.add("data", v.Name, Fail, "holds no data: %s", quote.Sample(v.data))
		c.Hint = findSwallowedError
		if v.guessed && !j.expects() {
			c.Status, c.optional = Unknown, true
		}
	}
}

func (j *judge) checkEmpty(v *view) {
	switch document, _ := v.parse(); {
	case !v.Empty:
	case v.Format == "":
		j.pass("empty", v.Name, "it may hold no data")
	case document != nil && document.Empty:
		j.pass("empty", v.Name, "holds no data, which the plan allows")
	}
}

// lacksDocument reports, as a check, why there is no `data`.
func (j *judge) lacksDocument(id string, v *view) *Check {
	if v.Format != "" {
		return j.notJudged(id, v.Name, verdict.DoesNotParse)
	}
	c := j.add(id, v.Name, Fail, "the output shows no clear sign of a format: %s", quote.Sample(v.data))
	c.Hint = "if it is as it should be, state " + v.key("format")
	return c
}

func (j *judge) checkRequired(v *view) {
	document, _ := v.parse()
	if len(v.required()) == 0 {
		return
	}
	if document == nil {
		j.lacksDocument("require", v)
		return
	}
	missing := slices.DeleteFunc(v.required(), document.Has)
	if len(missing) == 0 {
		j.pass("require", v.Name, "has %s", quote.Some(v.required()))
		return
	}
	has := "it has none at all"
	if names, total := document.FirstRequired(quote.MaxNamed); total > 0 {
		has = "it has " + quote.SomeOf(names, total)
	}
	j.add("require", v.Name, Fail, "lacks %s; %s", quote.Some(missing),
		has).Hint = "look for an error that the script swallowed, or for a new name"
}

func (j *judge) checkAssertions(v *view) {
	document, _ := v.parse()
	names := map[string]any{}
	if document != nil {
		names["data"] = document.Data
	}
	for _, assertion := range v.Asserts {
		if assertion.Uses("data") && document == nil {
			j.lacksDocument("assert", v).Where = assertion.Where
			continue
		}
		if names["text"] == nil && (assertion.Uses("text") || assertion.Uses("lines")) {
			names["text"] = string(v.data)
		}
		if names["lines"] == nil && assertion.Uses("lines") {
			names["lines"] = format.Lines(names["text"].(string))
		}
		var c *Check
		source := quote.Visible(strings.Join(strings.Split(strings.TrimSpace(assertion.String()), "\n"), " "))
		switch outcome := assertion.Eval(names); {
		case outcome.Holds:
			c = j.pass("assert", v.Name, "%s", source)
		case outcome.Exhausted:
			c = j.add("assert", v.Name, Unknown, "%s could not be worked out: %s", source,
				quote.Clip(outcome.Err.Error()))
			c.Hint = "say the same in a simpler expression"
		case outcome.Err != nil:
			c = j.add("assert", v.Name, Fail, "%s raised %s", source, quote.Clip(outcome.Err.Error()))
			if outcome.Parts != "" {
				c.Detail += ", with " + quote.Visible(outcome.Parts)
			}
		case outcome.Parts != "":
			c = j.add("assert", v.Name, Fail, "%s, with %s", source, quote.Visible(outcome.Parts))
		default:
			c = j.add("assert", v.Name, Fail, "%s is false", source)
		}
		c.Where = assertion.Where
		if c.Status == Fail {
			c.Hint = "fix the script or the assertion; `--keep DIR`, then `--replay DIR`, tries assertions without a run"
		}
	}
}
