package record

import (
	"regexp"
	"slices"
	"sync"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/verdict"
)

// This file decides whether a run can be taken for the truth.

func (o *observation) isHealthy() bool {
	return !slices.ContainsFunc(o.Leg.Checks, func(c verdict.Check) bool {
		return c.Status == verdict.StatusUnknown || c.Status == verdict.StatusFail && c.ID != "writes" ||
			c.Status == verdict.StatusWarn && (c.ID == "inputs" || c.ID == "traceback" ||
				c.ID == "diagnostic" && o.Reading.Python.Path == "")
	}) && !complaint().Match(o.Result.Stdout.Data) && len(o.leftovers) == 0
}

// complaint matches the start of output that is an error message, whatever the exit code.
var complaint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(usage|error|fatal):`) })

// isWorthSaving reports whether a recorded run gave data and no error. What only got in the way of a program does not count.
func isWorthSaving(o observation) bool {
	sloppy := isSloppyPlugin(o.Result.Stdout.Data)
	o.Leg.Checks = slices.DeleteFunc(slices.Clone(o.Leg.Checks), func(c verdict.Check) bool {
		return c.ID == "sandbox" || c.ID == "writes" || c.ID == "inputs" && c.On == "" ||
			c.ID == "diagnostic" && c.Status == verdict.StatusWarn || c.ID == "format" && c.On == "stdout" && sloppy
	})
	return o.isHealthy()
}

// isSloppyPlugin reports whether output has a status line and bad performance data. An agent still takes the status.
func isSloppyPlugin(stdout []byte) bool {
	name, document := format.Recognise("", stdout)
	return document == nil && format.Lookup(name).StatusExits != nil
}
