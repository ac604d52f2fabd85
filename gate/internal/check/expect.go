package check

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/expr"
	"github.com/gate/gate/gate/internal/fault"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file holds what a plan expects of a leg.

// Leg is what a leg is expected to do, and the circumstances that its checks must allow for.
type Leg struct {
	Exit        []int // nil for the default
	Timeout     time.Duration
	RunFor      time.Duration
	Runs        int
	Limits      spec.Limits
	Network     string // as the plan states it
	ReachesOut  bool   // its connections may be real
	Environment environment.Environment
	Claims      []environment.Fact // what must be true of Environment
	Fault       *fault.Fault       // set for a leg whose input is broken on purpose
	Trial       int                // which of its trials
	Accept      []string
	Secrets     []redact.Secret
	Outputs     []Output
	Writes      *pathset.Set // nil if the plan does not state it
	Live        *pathset.Set // the live and the busy paths
	Severity    map[string]string
	Strict      bool
	Update      bool // golden files are being rewritten

	Stubs Stubs
	// RecordCommand is set for a recorded leg. With the leg's arguments, it would record the subject as a new one.
	RecordCommand []string
	Shown         redact.Inputs // the paths that are never masked
	Absent        []string      // the paths that the plan gives as absent
	// Unset names the variables that the script reads and the leg lacks.
	Unset []string

	Language   subject.Diagnoser
	Script     string // the base name by which the script is started
	Dir        string // the plan's folder
	Start      string // the folder in which the leg starts
	Level      spec.Level
	Root       bool // the leg runs as uid 0
	GateIsRoot bool
}

// show gives a path as the verdict names it.
func (l Leg) show(path string) string { return quote.Path(l.Dir, path) }

// expects reports whether the plan says anything that a script that did nothing would fail.
func (l Leg) expects() bool {
	return slices.ContainsFunc(l.Outputs, Output.expects) || l.Exit != nil && !slices.Contains(l.Exit, 0)
}

// Multiline is put before each of a plan's regular expressions.
const Multiline = "(?m)"

// OutputKind says whether an output is one of the two streams, or a file.
type OutputKind int

// The kinds of output.
const (
	Stdout OutputKind = iota
	Stderr
	File
)

// Output is what is expected of a stream or a file.
type Output struct {
	Kind OutputKind
	Name string // "stdout", "stderr", or the file's path as shown
	Path string // empty for a stream

	Contains, Lacks []string
	Matches, Ignore []*regexp.Regexp
	Golden, SameAs  string
	Varies          []string
	Format          string
	Require         []string
	Empty           bool
	Columns         []string
	Asserts         []Assertion
	Stable          bool
	Textfile        bool // it ends up in a file that node_exporter's textfile collector reads
}

// Assertion is an expression, and its line in the plan.
type Assertion struct {
	*expr.Expression
	Where string
}

func (o Output) usesData() bool {
	return len(o.Require)+len(o.Varies) > 0 ||
		slices.ContainsFunc(o.Asserts, func(a Assertion) bool { return a.Expression != nil && a.Uses("data") })
}

// Problem says why the output's keys make no sense together, if they do not.
func (o Output) Problem() string {
	switch {
	case len(o.Columns) > 0 && !format.Lookup(o.Format).TakesColumns:
		return `columns needs format = "csv"`
	case o.isDatabase() && o.Kind != File:
		return fmt.Sprintf(`format = %q is for a file, as in [file."data.db"]`, o.Format)
	case o.Textfile && o.Format != format.TextfileFormat:
		return fmt.Sprintf("textfile needs format = %q, or no format", format.TextfileFormat)
	case len(o.Require) > 0 && format.Lookup(o.Format).Unstructured:
		return "require needs a format with names in it; for text, use contains"
	case len(o.Varies) > 0 && (format.Lookup(o.Format).Unstructured || format.Lookup(o.Format).Journals != nil):
		return "varies needs a format with named values; for text or a database, use ignore"
	case o.SameAs != "" && o.SameAs == o.Golden:
		return "golden and same_as name one file; keep one"
	case o.Empty && o.Format == "" && o.Kind == Stderr:
		return `empty only allows an output to hold no data; to demand silence, use assert = 'text == ""'`
	case o.usesData() && o.Format == "" && o.Kind != Stdout:
		return "require, and an assert on `data`, need a format"
	}
	return ""
}

// expects reports whether the output says anything that an empty leg would not satisfy, or says that it may be empty.
func (o Output) expects() bool {
	if o.Kind == Stderr {
		// A golden file or an assertion on stderr mostly demands silence.
		return len(o.Contains)+len(o.Matches)+len(o.Require) > 0 || o.Format != "" && !o.Empty
	}
	return o.Path != "" || o.Format != "" || o.Empty || o.checksContent()
}

// checksContent reports whether the plan says what must be in the output.
func (o Output) checksContent() bool {
	return o.Golden+o.SameAs != "" || len(o.Contains)+len(o.Matches)+len(o.Require)+len(o.Asserts) > 0
}

// Files lists the files that hold what the output must be.
func (o Output) Files() []string {
	return slices.DeleteFunc([]string{o.Golden, o.SameAs}, func(path string) bool { return path == "" })
}

// required lists the names that must be there.
func (o Output) required() []string { return slices.Concat(o.Require, o.Varies) }

func (o Output) isTextfile() bool { return o.Textfile || format.IsTextfile(o.Path) }

// key is how a plan names one of the output's keys.
func (o Output) key(name string) string {
	if o.Path != "" {
		return "file." + quote.TOML(o.Name) + "." + name
	}
	return o.Name + "." + name
}
