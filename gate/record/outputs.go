package record

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts what a recorded leg expects of its outputs.

var extensions = map[string]string{"prometheus": ".prom", "json": ".json", "jsonl": ".jsonl", "csv": ".csv"}

func (run *realRun) stdout() spec.File {
	stdout := spec.File{Stream: run.Result.Stdout}
	if run.Result.Lasted {
		stdout.Data = stdout.Data[:bytes.LastIndexByte(stdout.Data, '\n')+1]
	}
	return stdout
}

// stated returns what the plan or a flag says of the file at a path, or of stdout if that is empty.
func (run *realRun) stated(path string) plan.Output {
	for _, output := range run.Plan.Legs[0].Outputs {
		if path == "" && output.Kind == plan.Stdout ||
			path != "" && output.Path != "" && sandbox.Resolve(output.Path) == path {
			return output
		}
	}
	return plan.Output{}
}

// formatOf returns the stated or evident format of an output, and why it is not valid in that. There is no document for
// plain text, nor for a status line with bad performance data, since an agent still takes the status.
func (run *realRun) formatOf(file spec.File) (name string, document *format.Document, err error) {
	stated := run.stated(file.Real)
	name = stated.Format
	if name == "" {
		name, document = compare.RecogniseFile(file, run.Result)
	}
	f, o := format.Lookup(name), format.Options{Columns: stated.Columns, Textfile: stated.Textfile ||
		format.IsTextfile(file.Real)}
	switch {
	case name == "", f.Unstructured, compare.IsBlank(file.Data):
		return name, nil, nil
	case f.Journals != nil:
		database := compare.ReadFile(plan.Output{Kind: plan.File, Path: file.Path, Format: name}, run.Result)
		return name, database.Document, database.ParseErr
	case f.StatusExits != nil && file.Real == "":
		if document == nil && stated.Format == "" {
			return name, nil, nil
		}
		o.Exit = &run.Result.Exit
	}
	document, err = format.Parse(name, file.Data, o)
	return name, document, err
}

// whyUnchecked says why a file that the run wrote is no output. It is "" for an output, and "-" if that needs no word.
func (run *realRun) whyUnchecked(file spec.File) string {
	result := run.Result
	write := slices.IndexFunc(result.Effects.Writes, func(w spec.Write) bool { return w.Path == file.Real })
	switch {
	case write < 0, filekind.IsLock(file.Real), filekind.IsLeftover(result.Effects.Writes[write]),
		filekind.IsJournalOf(file, result):
		return "-"
	case file.Problem != "" || file.Truncated || generalise(file.Real) != file.Real || !utf8.ValidString(file.Real):
		return "which cannot be compared"
	case run.isState(file.Real):
		return "which is taken for its own state"
	}
	return ""
}

// published lists the files that are outputs.
func (run *realRun) published() []spec.File {
	return slices.DeleteFunc(slices.Clone(run.Result.Files),
		func(file spec.File) bool { return run.whyUnchecked(file) != "" })
}

type expectedOutputs struct{ *workspace }

func (e expectedOutputs) draft() {
	if stdout := e.stdout(); !compare.IsBlank(stdout.Data) {
		e.leg.Stdout = e.expect("stdout", stdout)
	}
	for _, file := range e.Result.Files {
		switch why := e.whyUnchecked(file); {
		case why == "-":
		case why != "" || len(e.leg.Files) >= maxFileOutputs:
			e.note("nothing checks what it writes to %s, %s", e.named(file.Real),
				cmp.Or(why, "which is one of too many"))
		default:
			e.leg.Files = append(e.leg.Files, e.expect(filepath.Base(file.Real), file))
		}
	}
	if e.leg.Stdout == nil && (len(e.Result.Effects.Writes) == 0 || e.stated("").Empty) {
		e.leg.Stdout = &plan.OutputDraft{Format: e.stated("").Format, SameAs: e.sample("stdout.txt", nil), Exact: true,
			Empty: true}
		e.note("it printed nothing, so a script that does nothing passes this leg; add one with --leg when " +
			"there is data")
	}
}

func (e expectedOutputs) expect(name string, file spec.File) *plan.OutputDraft {
	output := &plan.OutputDraft{Path: e.named(file.Real)}
	formatName, document, err := e.formatOf(file)
	data := e.secrets.Data(file.Data)
	output.Empty = document != nil && document.Empty
	switch {
	case compare.IsBlank(data):
		output.Explain("", "it was empty")
		return output
	case document == nil:
		if err == nil && format.Lookup(formatName).StatusExits != nil {
			e.note("stdout is not valid %s, so it is compared as text; format = %[1]q shows what is wrong with it",
				formatName)
		}
		formatName = "text"
	case document.Text != nil:
		data, name = document.Text, name+".txt"
	}
	if file.Real == "" {
		name += cmp.Or(extensions[formatName], ".txt")
	}
	output.Format, output.SameAs, output.Exact = formatName, e.sample(name, data), true
	return output
}

// at returns what the leg expects of the file at a path, or of stdout if that is empty.
func (e expectedOutputs) at(path string) *plan.OutputDraft {
	if i := slices.IndexFunc(e.leg.Files, func(o *plan.OutputDraft) bool { return o.Path == e.named(path) }); i >= 0 {
		return e.leg.Files[i]
	} else if path == "" {
		return e.leg.Stdout
	}
	return nil
}

// judgeSample warns if most values are alike, since a wrong column or unit would then change nothing.
func (e expectedOutputs) judgeSample(output *plan.OutputDraft, document *format.Document, moves []*movement) {
	name, varies := cmp.Or(output.Path, "stdout"), map[string]bool{}
	for _, m := range moves {
		varies[m.name] = true
	}
	counts, total, most := map[float64]int{}, 0, 0.0
	for series, number := range document.Numbers {
		// Such a series is there only for its labels.
		if !strings.HasSuffix(series, "_info") && !varies[series] && len(counts) < 100_000 {
			counts[number]++
			total++
			if counts[number] > counts[most] {
				most = number
			}
		}
	}
	const advice = "so a wrong column or unit may go unnoticed; add a leg that is recorded on a busier host, or put " +
		"distinct numbers in the samples and run the trusted script with --update"
	if total > 0 && counts[0] == total || counts[most] > 1 && 2*counts[most] > total {
		e.note("the samples are too alike to show a mistake: %d of the %d steady values in %s are %v, "+advice,
			counts[most], total, name, most)
	}
}
