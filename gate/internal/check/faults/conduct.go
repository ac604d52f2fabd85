package faults

import (
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// Conduct is how a script took a changed input. Each text is empty if it does not apply.
type Conduct struct {
	// Unjudged says why the run shows nothing about the script.
	Unjudged string
	Hangs    bool
	// Crash describes one that a healthy run does not have, and Place says where it was.
	Crash, Place string
	Invalid      string // why an output does not parse
	Sign         string // the first sign of trouble that it gave
	// PublishesSign is set if there is a sign besides stderr and the exit code, which any crash gives too.
	PublishesSign bool
	ExitIsSign    bool
	// Flags holds the keys of its usual output whose values may tell of the trouble.
	Flags []string
}

// Coped reports whether the script ran to its end, and gave output that can be read.
func (c Conduct) Coped() bool { return c.Unjudged+c.Crash+c.Invalid == "" && !c.Hangs }

// Inspect describes a run beside the healthy ones of the same script. It needs no further runs, and so takes any number
// that may be a code for a sign. A leg with no fault is taken to have valid inputs.
func Inspect(leg check.Leg, e check.Evidence) (c Conduct) {
	isFault := leg.Fault != nil
	if !isFault {
		leg.Fault = &vary.Fault{Kind: &vary.Kind{Group: vary.Unusual}, Trials: []vary.Trial{{}}}
	}
	t := trial{newSigns(check.NewSheet(leg, e))}
	c.Unjudged, c.Hangs = t.whyFaultProvesNothing(), e.Result.Stopped != ""
	c.Crash, c.Place = t.crashIn(e.Result)
	c.Invalid = t.badOutput(e.Healthy, e.Result)
	if isFault {
		found := t.withCodesAsSigns(e.Result)
		c.Sign, c.Flags, c.ExitIsSign = found.sign, found.flags, t.exitIsSign(e.Healthy, e.Result)
	}
	if c.Sign != "" {
		quiet := *e.Result
		quiet.Stderr, quiet.Exit = e.Healthy.Stderr, e.Healthy.Exit
		c.PublishesSign = t.withCodesAsSigns(&quiet).sign != ""
	}
	return c
}

func (t trial) withCodesAsSigns(run *spec.Result) contrast {
	found := t.compareRuns(t.Healthy, run)
	for _, code := range found.codes {
		found.addSign(code.Difference)
	}
	return found
}
