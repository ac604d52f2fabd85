package verdict

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// This file holds the values from which the names and details in a verdict are derived.

// Origin says where a leg comes from: the plan, or a key of one of the plan's legs.
type Origin struct {
	Leg         string // the name of the plan's leg
	Python      string // set if the plan has `pythons`
	Environment string // set if `under` added the leg
	Program     string // the input, of any kind; with Fault, set if `faults` added the leg
	Fault       string
}

// Added reports whether the leg is one that the plan did not write out.
func (o Origin) Added() bool { return o.Environment != "" || o.Fault != "" }

// Name returns the leg's name, such as "default", "default[cron]" or "default[smartctl silent]".
func (o Origin) Name() string {
	switch {
	case o.Environment != "":
		return fmt.Sprintf("%s[%s]", o.Leg, o.Environment)
	case o.Fault != "":
		return fmt.Sprintf("%s[%s %s]", o.Leg, o.Program, o.Fault)
	case o.Python != "":
		return fmt.Sprintf("%s[%s]", o.Leg, o.Python)
	}
	return o.Leg
}

// Reason says why a check could not be made. It is empty if the check was made.
type Reason string

// The reasons why a check could not be made.
const (
	LegStopped    Reason = "stopped"
	NoSuchFile    Reason = "no-file"
	OverMaxOutput Reason = "over-max-output"
	DoesNotParse  Reason = "does-not-parse"
)

// Detail returns the words that start the detail of a check that could not be made.
func (r Reason) Detail() string {
	return "not judged, since " + map[Reason]string{
		LegStopped: "the leg was stopped", NoSuchFile: "the leg left no such file",
		OverMaxOutput: "it is over max_output", DoesNotParse: "the output does not parse",
	}[r]
}

// String names an interpreter for people, as in "Python 3.11.2" or "bash 5.2.15".
func (i *Interpreter) String() string {
	name := path.Base(i.Path)
	if i.Language == "python" || i.Language == "perl" {
		name = strings.ToUpper(i.Language[:1]) + i.Language[1:]
	}
	return strings.TrimSpace(name + " " + i.Version)
}

// Language returns the name of the subject's language, or "" if no interpreter was found.
func (v *Verdict) Language() string { return cmp.Or(v.Interpreter, &Interpreter{}).Language }
