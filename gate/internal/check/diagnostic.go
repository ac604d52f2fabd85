package check

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// This file reads what the interpreter itself wrote on stderr, and finds the programs that a script could not start.

// maxDiagnostics is how many errors, and how many warnings, a leg reports.
const maxDiagnostics = 5

// longestDiagnostic is how much of a line is looked at.
const longestDiagnostic = 4 << 10

// Diagnostic is one error or warning, with its words for a check.
type Diagnostic struct {
	lang.Diagnostic
	Detail string
}

// Diagnose returns the first distinct errors and warnings of a result, from all its runs.
func (l Leg) Diagnose(r *spec.Result) (errors, warnings []Diagnostic) {
	names := []string{l.Script}
	for _, load := range r.Effects.Loaded {
		names = append(names, filepath.Base(load.Path))
	}
	seen := map[string]bool{}
	add := func(d lang.Diagnostic, key, detail string) {
		// bash has one message for a file and for a program that is named by its path.
		if i := slices.IndexFunc(r.Effects.NotFound, func(c spec.Call) bool {
			return d.Name != "" && filepath.Base(c.Program) == filepath.Base(d.Name)
		}); i >= 0 && (d.Cause == lang.MissingFile || d.Cause == lang.MissingProgram) {
			d.Cause, d.Name = lang.MissingProgram, r.Effects.NotFound[i].Program
		}
		list := &errors
		switch last := len(warnings) - 1; {
		case d.Kind == lang.Warning, d.Kind == lang.Unclear:
			list = &warnings
		case d.Kind != lang.Aborted:
		case len(errors) > 0:
			return
		case last >= 0 && warnings[last].Kind == lang.Unclear:
			errors, warnings = append(errors, warnings[last]), warnings[:last]
			return
		}
		if d.Cause == lang.MissingProgram || d.Cause == lang.BadBytes {
			key = fmt.Sprint(d.Cause, filepath.Base(d.Name))
		}
		if len(*list) < maxDiagnostics && !seen[key] {
			seen[key], *list = true, append(*list, Diagnostic{d, detail})
		}
	}
	// A script that gives the failing exit code which the plan asks for has said why in its own words.
	failedAsPlanned := r.Exit > 0 && slices.Contains(l.Exit, r.Exit)
	stderr := l.Environment.Decode(r.Stderr.Data)
	if bytes.IndexByte(stderr, '\x1b') >= 0 {
		stderr = ansi.Strip(stderr)
	}
	for rest := bytes.TrimSpace(stderr); len(rest) > 0; {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		text := strings.TrimSuffix(string(line[:min(len(line), longestDiagnostic)]), "\r")
		d, found := l.Language.Diagnose(text, names)
		if d.Kind == lang.Unclear && len(rest) == 0 && r.Exit > 0 {
			found = found && !failedAsPlanned
			if compare.IsBlank(r.Stdout.Data) || d.Cause != lang.UnknownCause {
				d.Kind = lang.Error
			}
		}
		if found {
			add(d, text, quote.Clip(text))
		}
	}
	// After 2>&1 the errors are among the data. There only the script's own name makes a line the interpreter's.
	if own := []byte(l.Script + ": "); l.Script != "" && bytes.Contains(r.Stdout.Data, own) {
		for line := range bytes.Lines(r.Stdout.Data) {
			if name, _, _ := bytes.Cut(line, []byte(": ")); filepath.Base(string(name)) != l.Script {
				continue
			}
			text := strings.TrimRight(string(line[:min(len(line), longestDiagnostic)]), "\r\n")
			if d, found := l.Language.Diagnose(text, names); found && d.Kind == lang.Error {
				add(d, text, "on stdout: "+quote.Clip(text))
			}
		}
	}
	for _, message := range r.Effects.Messages {
		if d, found := l.Language.Diagnose(message.Text, names); found {
			add(d, message.Text, fmt.Sprintf("in run %d of %d: %s", message.Run, l.Runs, quote.Clip(message.Text)))
		}
	}
	for _, call := range r.Effects.NotFound {
		// An interpreter that the gate does not know may try programs of its own accord.
		if !failedAsPlanned && l.Language.Traits().Phrases.GuardProgram != "" &&
			!strings.ContainsAny(call.Program, "\r$\ufeff") {
			why := ", which is missing"
			if call.Present {
				why = ", which cannot be started"
			}
			add(lang.Diagnostic{Kind: lang.Error, Cause: lang.MissingProgram, Name: call.Program}, "",
				"it tried to run "+quote.Clip(l.Show(call.Program))+why)
		}
	}
	return errors, warnings
}
