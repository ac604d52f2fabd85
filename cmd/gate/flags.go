package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/sandbox"
)

// sandboxFlags are for every command that runs a subject.
type sandboxFlags struct {
	Python    string        `placeholder:"PROGRAM" help:"The interpreter; by default the plan's, else the shebang's, else python3."`
	Live      []string      `placeholder:"PATH" sep:"none" help:"A live path, besides the plan's; repeatable."`
	Timeout   time.Duration `placeholder:"DURATION" help:"The time that each leg may take, in place of the plan's."`
	Isolation string        `enum:"auto,full,user,landlock,none" default:"auto" placeholder:"LEVEL" help:"auto, full, user, landlock or none. auto takes the strongest, and never none."`
	Debug     bool          `help:"Tell on stderr the settings, each phase's time, and where evidence came from."`
}

func (f sandboxFlags) options(s *session) gate.Options {
	o := gate.Options{
		Python: f.Python, Live: f.Live, Timeout: f.Timeout, Isolation: sandbox.Level(f.Isolation),
		Args: s.scriptArgs, Progress: s.console.Progress,
	}
	if f.Debug {
		o.Debug = func(line string) { s.console.Err.Tagged(report.Faint, "debug: ", "%s", line) }
		o.Debug("console: " + s.console.Describe())
	}
	return o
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
	Reproducible bool   `help:"Leave out of the saved result all that differs from run to run."`
	Verbose      bool   `short:"v" help:"Show every check, each leg's effects, and what is not proven."`
}

// validate finds, before any work is done, what would lose the result at the end.
func (f outputFlags) validate() error {
	if f.JSON != "" && f.JUnit != "" && resolved(f.JSON) == resolved(f.JUnit) {
		return fmt.Errorf("--json and --junit both name %s; give each its own", f.JSON)
	}
	if f.Reproducible && f.JSON == "" && f.JUnit == "" {
		return errors.New("--reproducible changes only a saved result; add --json FILE or --junit FILE")
	}
	for _, path := range []string{f.JSON, f.JUnit} {
		if path == "" || path == "-" {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return fmt.Errorf("cannot write %s: it is a folder; name a file in it", path)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: %w; make its folder first", path, errors.Unwrap(err))
		}
	}
	return nil
}

// protect refuses to save a result over a file that the run reads.
func (f outputFlags) protect(inputs ...string) error {
	for _, path := range []string{f.JSON, f.JUnit} {
		output, err := os.Stat(path)
		for _, input := range inputs {
			if info, missing := os.Stat(input); err == nil && missing == nil && info.Mode().IsRegular() &&
				os.SameFile(output, info) {
				return fmt.Errorf("the result would be saved over %s, which is an input; name another file", path)
			}
		}
	}
	return nil
}

func resolved(path string) string {
	absolute, _ := filepath.Abs(path)
	return sandbox.Resolve(absolute)
}

// holdsOtherData reports whether saving a result at path would lose anything but an earlier result.
func holdsOtherData(path string) bool {
	if !canBeRewritten(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 100))
	return len(head) > 0 && !bytes.Contains(head, []byte(`"schema": "gate.`)) &&
		!bytes.Contains(head, []byte("<testsuites"))
}

// spareTarget refuses to save a result over a live file, or over one that the run reads.
// Where the plan does not load, nothing says which those are.
func (f outputFlags) spareTarget(o gate.Options) error {
	for _, path := range []string{f.JSON, f.JUnit} {
		if !holdsOtherData(path) {
			continue
		}
		target, err := gate.Locate(o)
		if err != nil {
			return err
		}
		if target.Guards(path) {
			return overLive(path)
		}
	}
	return nil
}

func overLive(path string) error {
	return fmt.Errorf("the result would be saved over %s, which is an input or is live; name another file", path)
}

// printsDocument reports whether stdout is taken by JSON or XML.
func (f outputFlags) printsDocument() bool { return f.JSON == "-" || f.JUnit == "-" }

func (f outputFlags) view() report.View {
	here, _ := os.Getwd()
	return report.View{Verbose: f.Verbose, Here: sandbox.Resolve(here)}
}

// deliver renders a document and sends it where a flag says, if it says anywhere.
func (s *session) deliver(path string, render func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	document, err := render()
	if err != nil {
		return err
	}
	if path != "-" {
		return gate.SaveFile(path, document)
	}
	s.console.Out.Write(document) // the console remembers a failure
	return nil
}

// deliverAll writes the files first, so that what goes to stdout can tell of a failure to.
func (s *session) deliverAll(f outputFlags, junit func() ([]byte, error), result func() any, failed func(error)) {
	renderers := []func() ([]byte, error){junit, func() ([]byte, error) { return gate.EncodeJSON(result()) }}
	for _, toStdout := range []bool{false, true} {
		for i, path := range []string{f.JUnit, f.JSON} {
			if (path == "-") != toStdout {
				continue
			}
			if err := s.deliver(path, renderers[i]); err != nil {
				failed(err)
			}
		}
	}
}
