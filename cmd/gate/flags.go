package main

import (
	"errors"
	"os"
	"time"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// sandboxFlags are for every command that runs a subject.
type sandboxFlags struct {
	Python      string        `placeholder:"PROGRAM" help:"Take the script for Python, and run it on this one."`
	Interpreter string        `placeholder:"PROGRAM" help:"The interpreter, of any language; by default the plan's, else the shebang's, else by the script's name: sh, bash, perl or python3."`
	Live        []string      `placeholder:"PATH" sep:"none" help:"A path that production depends on, besides those in the plan's live; repeatable."`
	Timeout     time.Duration `placeholder:"DURATION" help:"The time that each leg may take, in place of the plan's."`
	Isolation   string        `enum:"auto,full,user,landlock,none" default:"auto" placeholder:"LEVEL" help:"auto, full, user, landlock or none. auto takes the strongest, and never none."`
	Debug       bool          `help:"Tell on stderr the settings, each phase's time, and where evidence came from."`
}

func (f sandboxFlags) options(s *session) gate.Options {
	o := gate.Options{
		Python: f.Python, Interpreter: f.Interpreter, Live: f.Live, Timeout: f.Timeout,
		Isolation: spec.Level(f.Isolation), Args: s.scriptArgs, Progress: s.console.Progress,
	}
	if f.Debug {
		o.Debug = func(line string) { s.console.Err.Tagged(report.Faint, "debug: ", "%s", line) }
		o.Debug("console: " + s.console.Describe())
	}
	return o
}

// faultFlags are for every command that runs plans.
type faultFlags struct {
	Faults     bool      `help:"Break each input in every way that applies, and report where the script hides it."`
	MaxFaults  *positive `placeholder:"N" help:"The most fault legs for each leg of the plan; by default 100."`
	Seed       *positive `placeholder:"N" help:"Which faults and variations are chosen when there are more than the limit; by default 1."`
	Variations *count    `placeholder:"N" help:"The most variations on which a changed script is compared with its baseline; by default 300. With 0, the verdict cannot be adopted."`
}

func (f faultFlags) apply(o *gate.Options) {
	o.Faults, o.MaxFaults, o.Seed = f.Faults, f.MaxFaults.orZero(), f.Seed.orZero()
	o.Variations = (*int)(f.Variations)
}

// count is a number that may be 0.
type count int

func (c count) Validate() error {
	if c < 0 || c > 100_000 {
		return errors.New("must be from 0 to 100000")
	}
	return nil
}

// positive is a count that, if it is given, is at least 1.
type positive int

func (p positive) Validate() error {
	if p < 1 || p > 100_000 {
		return errors.New("must be from 1 to 100000")
	}
	return nil
}

func (p *positive) orZero() int {
	if p == nil {
		return 0
	}
	return int(*p)
}

// outputFlags are for every command that ends in a result.
type outputFlags struct {
	JSON         string `name:"json" placeholder:"FILE" help:"Save the result as JSON; - prints it in place of the report."`
	JUnit        string `name:"junit" placeholder:"FILE" help:"Save the result as JUnit XML; - prints it in place of the report."`
	HTML         string `name:"html" placeholder:"FILE" help:"Save the result as one web page, for a reviewer; - prints it in place of the report."`
	Reproducible bool   `help:"Leave out of the saved result all that differs from run to run."`
	Verbose      bool   `short:"v" help:"Show every finding and check, each leg's effects, text to paste into the plan, and what is not proven."`
}

// printsDocument reports whether stdout is taken by JSON, XML or HTML.
func (f outputFlags) printsDocument() bool { return f.JSON == "-" || f.JUnit == "-" || f.HTML == "-" }

// viewWithPastes is for a command that has no -v.
func viewWithPastes() report.View {
	view := outputFlags{}.view()
	view.Pastes = true
	return view
}

func (f outputFlags) view() report.View {
	here, _ := os.Getwd()
	return report.View{Verbose: f.Verbose, Here: sandbox.Resolve(here), Saved: f.JSON}
}
