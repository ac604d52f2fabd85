package plan

import (
	"regexp"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
)

// This file holds what a plan expects of a stream or a file.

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
	Exact           bool
	Within          []Range
	Shuffled        []string
	Format          string
	Require         []string
	Empty           bool
	Columns         []string
	Asserts         []Assertion
	Stable          bool
	Textfile        bool // it ends up in a file that node_exporter's textfile collector reads
}

// Range is an entry of `within`.
type Range struct {
	Names    []string
	Min, Max float64
}

// What may be shuffled in a text.
const (
	Lines  = "lines"
	Fields = "fields"
	Words  = "words"
)

// Assertion is a valid expression, and its line in the plan.
type Assertion struct{ Text, Where string }

// Expects reports whether the output says anything that an empty leg would not satisfy, or says that it may be empty.
func (o Output) Expects() bool {
	if o.Kind == Stderr {
		// A golden file or an assertion on stderr mostly demands silence.
		return len(o.Contains)+len(o.Matches)+len(o.Require) > 0 || o.Format != "" && !o.Empty
	}
	return o.Path != "" || o.Format != "" || o.Empty || o.ChecksContent()
}

// ChecksContent reports whether the plan says what must be in the output.
func (o Output) ChecksContent() bool {
	return o.Golden+o.SameAs != "" || len(o.Contains)+len(o.Matches)+len(o.Require)+len(o.Asserts) > 0
}

// Files lists the files that hold what the output must be.
func (o Output) Files() []string {
	return slices.DeleteFunc([]string{o.Golden, o.SameAs}, func(path string) bool { return path == "" })
}

// Required lists the names that must be there.
func (o Output) Required() []string { return slices.Concat(o.Require, o.Varies) }

// Key is how a plan names one of the output's keys.
func (o Output) Key(name string) string {
	if o.Path != "" {
		return "file." + quote.TOML(o.Name) + "." + name
	}
	return o.Name + "." + name
}
