// Package vocabulary gathers, from the tables of the later stages, all that a plan may name.
package vocabulary

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/expr"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/judge"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
)

// All returns the vocabulary with which plans are read.
func All() plan.Vocabulary {
	return plan.Vocabulary{
		Formats: format.Names(), TextfileFormat: format.TextfileFormat,
		Checks: judge.IDs(), AdjustableChecks: judge.AdjustableIDs(),
		FaultKinds: vary.FaultKinds(), BasicFaultKinds: vary.BasicFaultKinds(),
		CheckAssertion: checkAssertion, CheckOutput: checkOutput,
	}
}

func checkAssertion(text string) error {
	_, err := expr.Compile(text)
	return err
}

func checkOutput(o plan.Output) error {
	f := format.Lookup(o.Format)
	switch {
	case len(o.Columns) > 0 && !f.TakesColumns:
		return errors.New(`columns needs format = "csv"`)
	case f.Journals != nil && o.Kind != plan.File:
		return fmt.Errorf(`format = %q is for a file, as in [file."data.db"]`, o.Format)
	case o.Textfile && o.Format != format.TextfileFormat:
		return fmt.Errorf("textfile needs format = %q, or no format", format.TextfileFormat)
	case len(o.Require) > 0 && f.Unstructured:
		return errors.New("require needs a format with names in it; for text, use contains")
	case len(o.Varies) > 0 && (f.Unstructured || f.Journals != nil):
		return errors.New("varies needs a format with named values; for text or a database, use ignore")
	case len(o.Within) > 0 && !o.Exact:
		return errors.New("within needs exact = true")
	case len(o.Shuffled) > 0 && o.Format != "" && !f.Unstructured && f.StatusExits == nil:
		return errors.New("shuffled is for text; named values are compared in any order")
	case o.SameAs != "" && o.SameAs == o.Golden:
		return errors.New("golden and same_as name one file; keep one")
	case o.Empty && o.Format == "" && o.Kind == plan.Stderr:
		return errors.New(`empty only allows an output to hold no data; to demand silence, use assert = 'text == ""'`)
	case o.Format == "" && o.Kind != plan.Stdout && (len(o.Required()) > 0 || slices.ContainsFunc(o.Asserts, usesData)):
		return errors.New("require, and an assert on `data`, need a format")
	}
	return nil
}

func usesData(a plan.Assertion) bool {
	compiled, err := expr.Compile(a.Text)
	return err == nil && compiled.Uses("data")
}
