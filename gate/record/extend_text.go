package record

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/spec"
)

// anythingAtAll is all that a starter plan asks of a script that gave no data.
const anythingAtAll = `\S`

// extendText returns a plan's text with what an observed run shows it to lack: the stubs that its legs needed or, once they
// need none, what its output holds. It changes no line but the one that stood in for the latter. The observation's
// Result is that of the plan's only leg, or nil if there are several.
func extendText(text string, o Observation, missing []string, standIn int) string {
	d := &draft{Observation: o}
	for _, program := range missing {
		d.missingProgram(program)
	}
	for _, stub := range o.Wanted {
		d.line("\n%s", stub)
	}
	lines := strings.SplitAfter(text, "\n")
	if d.text.Len() == 0 && o.Result != nil && len(bytes.TrimSpace(o.Result.Stdout.Data)) > 0 && d.isHealthy() {
		d.healthy = true
		i := slices.IndexFunc(o.Plan.Legs[0].Outputs, func(o plan.Output) bool { return o.Kind == plan.Stdout })
		if i < 0 {
			d.output("stdout", spec.File{Stream: o.Result.Stdout})
		} else if o.Plan.Legs[0].Outputs[i].Format == "" && standIn > 0 {
			d.output("stdout", spec.File{Stream: o.Result.Stdout})
			lines[standIn-1] = inEndingsOf(text, strings.TrimPrefix(d.text.String(), "\n[stdout]\n"))
			d.text.Reset()
		}
	}
	return Append(strings.Join(lines, ""), d.text.String())
}

// Append adds lines to the text of a plan.
func Append(text, lines string) string {
	if lines != "" && text != "" && !strings.HasSuffix(text, "\n") {
		lines = "\n" + lines
	}
	return text + inEndingsOf(text, lines)
}

// StandInLine returns the number of the line of a plan that asks stdout to hold just anything, or 0 if it has none.
func StandInLine(file *tomlfile.File) int {
	stdout := file.Root.Get("stdout")
	if matches := stdout.Table().Get("matches"); matches.Raw() == anythingAtAll && matches.Line() > stdout.Line() {
		return matches.Line()
	}
	return 0
}

// inEndingsOf gives new lines the endings that a file has.
func inEndingsOf(file, lines string) string {
	if strings.Contains(file, "\r\n") {
		return strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return lines
}
