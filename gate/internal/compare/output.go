// Package compare reads the outputs of runs, compares them, and knows which of their values move by themselves.
// Every check that asks whether two runs gave the same does so here.
package compare

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// Output is one output of one run. It is parsed when that is first needed, so it is not safe for concurrent use.
type Output struct {
	plan.Output
	Data      []byte
	Truncated bool
	File      spec.File
	Written   bool // for a file, whether this run wrote it
	Guessed   bool // its format is
	// IgnoresKeys is true if `ignore` also applies to the keys in JSON and to columns, as it does beside a baseline.
	IgnoresKeys bool
	// Ordered is true if the order of a text counts even without `exact`, as it does where the script that gives the
	// wanted text can be run, to see whether its own order moves.
	Ordered bool
	// Document and ParseErr are nil until Parse is called.
	Document *format.Document
	ParseErr error

	exit    *int
	parsed  bool
	saved   bool // it comes from a file of the plan
	endless bool // the script was still printing it when it was told to stop
}

// Reader finds the outputs of a leg in its runs.
type Reader struct {
	Outputs     []plan.Output
	Environment environment.Environment
	Dir         string // the plan's folder
}

// Read returns stdout, stderr, and then the leg's files.
func (r Reader) Read(result *spec.Result) []*Output {
	outputs := []*Output{{Output: plan.Output{Kind: plan.Stdout, Name: "stdout"}}, {Output: plan.Output{Kind: plan.Stderr, Name: "stderr"}}}
	for _, output := range r.Outputs {
		if output.Kind == plan.File {
			outputs = append(outputs, ReadFile(output, result))
		} else {
			outputs[output.Kind].Output = output
		}
	}
	for i, stream := range []spec.Stream{result.Stdout, result.Stderr} {
		// No check passes on a stream that was cut, so no screen is rebuilt from it.
		outputs[i].Data, outputs[i].Truncated = stream.Data, stream.Truncated
		if !stream.Truncated {
			outputs[i].Data = r.Environment.Decode(stream.Data)
		}
	}
	stdout := outputs[0]
	if result.Lasted {
		stdout.endless = true
		stdout.Data = stdout.Data[:bytes.LastIndexByte(stdout.Data, '\n')+1]
	} else if result.Exit >= 0 {
		stdout.exit = &result.Exit
	}
	if stdout.Format == "" && !stdout.Truncated {
		stdout.Format = format.Guess(stdout.Data)
		stdout.Guessed = stdout.Format != ""
	}
	return outputs
}

// Whole returns the outputs of a run that are there and whole.
func (r Reader) Whole(result *spec.Result) []*Output {
	return slices.DeleteFunc(r.Read(result), func(v *Output) bool { return !v.Present() || v.Truncated })
}

// Counterpart returns the same output of another run, read in the same format if this one has any.
func (r Reader) Counterpart(v *Output, other *spec.Result) *Output {
	if v.IsFile() {
		return ReadFile(v.Output, other)
	}
	twin := Reader{Environment: r.Environment}.Read(other)[v.Kind]
	guess := twin.Format
	twin.Output = v.Output
	twin.Format = cmp.Or(v.Format, guess)
	return twin
}

// ReadFile returns a file as a run left it.
func ReadFile(output plan.Output, result *spec.Result) *Output {
	v := &Output{Output: output}
	if i := slices.IndexFunc(result.Files, func(f spec.File) bool { return f.Path == output.Path }); i >= 0 {
		v.File = result.Files[i]
	}
	v.Data, v.Truncated = v.File.Data, v.File.Truncated
	v.Written = WasWritten(result, v.File.Real) && !v.File.Stale
	if v.IsDatabase() {
		v.readDatabase(result)
	}
	return v
}

// ChangesContent reports whether a write leaves a path with other content.
func ChangesContent(w spec.Write) bool { return w.Op != spec.OpMetadata && !w.Undone }

// IsFile is false for a stream.
func (v *Output) IsFile() bool { return v.Kind == plan.File }

// Present reports whether there is an output to judge.
func (v *Output) Present() bool {
	return !v.IsFile() || v.File.Exists && v.File.Problem == "" && v.Written
}

// Parse returns nil for an output with no format.
func (v *Output) Parse() (*format.Document, error) {
	if !v.parsed && v.Format != "" {
		v.parsed = true
		v.Document, v.ParseErr = format.Parse(v.Format, v.Data, format.Options{
			Columns: v.Columns, Exit: v.exit, Textfile: v.IsTextfile(),
		})
	}
	return v.Document, v.ParseErr
}

// ReportsStatus reports whether the output is a status line, whose exit code is part of the data.
func (v *Output) ReportsStatus() bool { return format.Lookup(v.Format).StatusExits != nil }

// IsTextfile reports whether node_exporter will read the output.
func (v *Output) IsTextfile() bool { return v.Textfile || format.IsTextfile(v.Path) }

// HasValues reports whether the output is compared by value. Any other is compared by its lines.
func (v *Output) HasValues() bool {
	document, _ := v.Parse()
	return document != nil && document.HasValues()
}

// IsBlank reports whether data holds only white space.
func IsBlank(data []byte) bool { return len(bytes.TrimSpace(data)) == 0 }

// IsTooLarge reports whether an error means that an output was not judged for its size.
func IsTooLarge(err error) bool {
	_, is := errors.AsType[*format.TooLargeError](err)
	return is
}
