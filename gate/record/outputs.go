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

func (d *drafter) outputs() {
	if stdout := d.stdout(); !compare.IsBlank(stdout.Data) {
		d.leg.Stdout = d.expect("stdout", stdout)
	}
	for _, file := range d.Result.Files {
		switch why := d.whyUnchecked(file); {
		case why == "-":
		case why != "" || len(d.leg.Files) >= maxFileOutputs:
			d.note("nothing checks what it writes to %s, %s", d.named(file.Real),
				cmp.Or(why, "which is one of too many"))
		default:
			d.leg.Files = append(d.leg.Files, d.expect(filepath.Base(file.Real), file))
		}
	}
	if d.leg.Stdout == nil && (len(d.Result.Effects.Writes) == 0 || d.stated("").Empty) {
		d.leg.Stdout = &plan.OutputDraft{Format: d.stated("").Format, SameAs: d.sample("stdout.txt", nil), Exact: true,
			Empty: true}
		d.note("it printed nothing, so a script that does nothing passes this leg; add one with --leg when there is data")
	}
}

func (d *drafter) expect(name string, file spec.File) *plan.OutputDraft {
	output := &plan.OutputDraft{Path: d.named(file.Real)}
	formatName, document, err := d.formatOf(file)
	data := d.secrets.Answer(file.Data)
	output.Empty = document != nil && document.Empty
	switch {
	case compare.IsBlank(data):
		output.Explain("", "it was empty")
		return output
	case document == nil:
		if err == nil && format.Lookup(formatName).StatusExits != nil {
			d.note("stdout is not valid %s, so it is compared as text; format = %[1]q shows what is wrong with it",
				formatName)
		}
		formatName = "text"
	case document.Text != nil:
		data, name = document.Text, name+".txt"
	}
	if file.Real == "" {
		name += cmp.Or(extensions[formatName], ".txt")
	}
	output.Format, output.SameAs, output.Exact = formatName, d.sample(name, data), true
	return output
}

// output returns what the leg expects of the file at a path, or of stdout if that is empty.
func (d *drafter) output(path string) *plan.OutputDraft {
	if i := slices.IndexFunc(d.leg.Files, func(o *plan.OutputDraft) bool { return o.Path == d.named(path) }); i >= 0 {
		return d.leg.Files[i]
	} else if path == "" {
		return d.leg.Stdout
	}
	return nil
}

// judgeSample warns if most values are alike, since a wrong column or unit would then change nothing.
func (d *drafter) judgeSample(output *plan.OutputDraft, document *format.Document, moves []*movement) {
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
		d.note("the samples are too alike to show a mistake: %d of the %d values in %s are %v, "+advice,
			counts[most], total, name, most)
	}
}
