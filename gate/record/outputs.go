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
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts what a recorded leg expects of its outputs.

var extensions = map[string]string{"prometheus": ".prom", "json": ".json", "jsonl": ".jsonl", "csv": ".csv"}

func (d *drafter) outputs() {
	result := d.Result
	if len(bytes.TrimSpace(result.Stdout.Data)) > 0 {
		d.leg.Stdout = d.expect("stdout", spec.File{Stream: result.Stdout})
	}
	for _, file := range result.Files {
		write := slices.IndexFunc(result.Effects.Writes, func(w spec.Write) bool { return w.Path == file.Real })
		switch {
		case write < 0,
			filekind.IsLock(file.Real),
			filekind.IsLeftover(result.Effects.Writes[write]),
			filekind.IsJournalOf(file, result):
		case file.Problem != "" || file.Truncated || generalise(file.Real) != file.Real || !utf8.ValidString(file.Real) ||
			len(d.leg.Files) >= maxFileOutputs:
			d.note("nothing checks what it writes to %s", d.named(file.Real))
		// State and logs are the script's own affair, which a rewrite may keep in another way.
		case file.Mode&0o004 == 0 && !format.IsTextfile(file.Real),
			result.Effects.Writes[write].Carried && d.leg.Stdout != nil:
			d.note("nothing checks what it writes to %s, which is taken for its own state", d.named(file.Real))
		default:
			d.leg.Files = append(d.leg.Files, d.expect(filepath.Base(file.Real), file))
		}
	}
}

func (d *drafter) expect(name string, file spec.File) *plan.OutputDraft {
	output := &plan.OutputDraft{Path: d.named(file.Real)}
	formatName, document := compare.RecogniseFile(file, d.Result)
	data := d.secrets.Answer(file.Data)
	switch {
	case compare.IsBlank(data):
		output.Explain("", "it was empty")
		return output
	case document == nil:
		if file.Real == "" && isSloppyPlugin(data) {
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
	output.Format, output.SameAs = formatName, d.sample(name, data)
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
func (d *drafter) judgeSample(output *plan.OutputDraft, document *format.Document) {
	name, varies := cmp.Or(output.Path, "stdout"), output.Varies
	counts, total, most := map[float64]int{}, 0, 0.0
	for series, number := range document.Numbers {
		// Such a series is there only for its labels.
		if !strings.HasSuffix(series, "_info") && !slices.Contains(varies, series) && len(counts) < 100_000 {
			counts[number]++
			total++
			if counts[number] > counts[most] {
				most = number
			}
		}
	}
	const advice = "so a wrong column or unit may go unnoticed; add a leg that is recorded on a busier host, or put " +
		"distinct numbers in the samples and run the trusted script with --update"
	switch {
	case total == 0 && len(varies) > 0:
		d.note("every value in %s varies, so only the names are compared", name)
	case total > 0 && counts[0] == total, counts[most] > 1 && 2*counts[most] > total:
		d.note("the samples are too alike to show a mistake: %d of the %d values in %s are %v, "+advice,
			counts[most], total, name, most)
	}
}
