// Package record writes plans from observed runs: those of `gate record`, `gate init` and `gate init --extend`.
package record

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

const (
	maxRequired    = 300
	maxFileOutputs = 20
	lineWidth      = 100
)

// Observation is a run with no plan file, and how it was judged.
type Observation struct {
	Plan    *plan.Plan    // the empty plan, with the command line applied
	Timeout time.Duration // from the command line, or zero
	Reading *lang.Reading
	Result  *spec.Result // with the files that the leg wrote
	Leg     verdict.Leg
	Wanted  []string // the stubs that it lacked, as a plan holds them
}

// Write returns the text of a plan, and whether the observed run gave data and no error.
func Write(o Observation) (text string, healthy bool) {
	d := &draft{Observation: o}
	for _, write := range o.Result.Effects.Writes {
		if filekind.IsLeftover(write) && len(d.leftovers) < maxRequired {
			d.leftovers = append(d.leftovers, write.Path)
		}
	}
	text = d.write()
	return text, d.healthy
}

// draft is a starter plan that is being written.
type draft struct {
	Observation
	text      strings.Builder
	healthy   bool
	leftovers []string
}

func (d *draft) line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

// list writes a key and its list, over several lines if it is long.
func (d *draft) list(key string, items []string, comment string) {
	if line := key + " = " + quote.TOMLList(items); len(line) <= lineWidth {
		d.line("%s  # %s", line, comment)
		return
	}
	d.line("%s = [  # %s", key, comment)
	row := " "
	for _, item := range items {
		item = " " + quote.TOML(item) + ","
		if len(row)+len(item) > lineWidth && row != " " {
			d.line("%s", row)
			row = " "
		}
		row += item
	}
	d.line("%s\n]", row)
}

func (d *draft) isHealthy() bool {
	return !slices.ContainsFunc(d.Leg.Checks, func(c verdict.Check) bool {
		return c.Status == verdict.StatusUnknown || c.Status == verdict.StatusFail && c.ID != "writes" ||
			c.Status == verdict.StatusWarn && (c.ID == "inputs" || c.ID == "traceback" ||
				c.ID == "diagnostic" && d.Reading.Python.Path == "")
	}) && !complaint().Match(d.Result.Stdout.Data) && len(d.leftovers) == 0
}

func (d *draft) write() string {
	d.healthy = d.isHealthy()
	d.line("# A starter plan, from one observed run. `gate run` checks the script against it.")
	d.subjectKeys()
	for _, name := range slices.Sorted(maps.Keys(d.Plan.Legs[0].Env)) {
		d.line("env.%s = %s  # as its agent sets it", name, quote.TOML(d.Plan.Legs[0].Env[name]))
	}
	for _, given := range d.Plan.Legs[0].Given {
		d.line("given.%s = { folder = true }  # this host lacks it", quote.TOML(given.Path))
	}
	d.arguments()
	if d.Timeout != 0 {
		d.line("timeout = %q", d.Timeout)
	}
	if live := d.livePaths(); len(live) > 0 {
		d.list("live", lists.Map(live, d.named), "what production depends on; a run must not change it")
	}
	d.list("writes", slices.Compact(lists.Map(d.writtenPaths(), d.asGlob)), "all that it may write")
	if slices.ContainsFunc(d.Result.Effects.Writes, func(w spec.Write) bool { return w.Carried && !w.Folder }) {
		d.line("runs = 2  # a run meets what the last one left")
		// A plugin that divides by the time since its last run would otherwise divide by zero.
		if d.Plan.Legs[0].Env["MUNIN_STATEFILE"] != "" {
			d.line(`interval = "5m"  # as Munin runs it`)
		}
	}
	if slices.ContainsFunc(d.Result.Effects.Connects, func(c spec.Connect) bool { return c.Blocked }) &&
		len(d.Wanted) == 0 {
		d.line(`# network = "host"  # it tried to connect: "host" lets that through, "none" tests it cut off`)
	}
	if format.Lookup(format.Guess(d.Result.Stdout.Data)).StatusExits != nil && d.healthy {
		d.line("exit = %d  # the state that it was in", d.Result.Exit)
	}
	outputs := slices.DeleteFunc(slices.Clone(d.Result.Files), func(f spec.File) bool {
		return f.Problem != "" || f.Truncated || d.isLeftover(f.Real) || filekind.IsLock(f.Real) ||
			generalise(f.Real) != f.Real || filekind.IsJournalOf(f, d.Result)
	})
	printed := len(bytes.TrimSpace(d.Result.Stdout.Data)) > 0
	switch {
	case printed && complaint().Match(d.Result.Stdout.Data):
		d.line("\n[stdout]\nlacks = %s  # it printed an error: fix that, then delete this plan and run `gate init` again",
			quote.TOML(string(complaint().Find(d.Result.Stdout.Data))))
	case printed:
		d.output("stdout", spec.File{Stream: d.Result.Stdout})
	case len(outputs) > 0:
	case len(d.Result.Files) > 0 && d.healthy:
		d.line(
			`severity.data = "fail"  # its files have new names each time, so all that is asked is that it writes one`)
	default:
		d.line("\n[stdout]\nmatches = '%s'  # it gave no data: give it what it needs, then run `gate init --extend`",
			anythingAtAll)
	}
	if d.hasConfig() {
		outputs = nil // The config leg would inherit them, and need not write them.
	}
	for _, file := range outputs[:min(len(outputs), maxFileOutputs)] {
		d.output("file."+quote.TOML(d.named(file.Real)), file)
	}
	if left := len(d.Result.Files) - min(len(outputs), maxFileOutputs); left > 0 {
		d.line("\n# Nothing here checks %d more of the files that it wrote.", left)
	}
	d.stubs()
	d.configLeg()
	return d.text.String()
}

// arguments writes a made-up value in place of each that the verdict has masked as a secret.
func (d *draft) arguments() {
	args := d.Plan.Legs[0].Args
	var secrets redact.StandIns
	for _, a := range redact.ValuesOf("", args) {
		for _, value := range slices.Concat(redact.Written(a.Value), redact.PartsOf(a.Value), []string{a.Value}) {
			isShown := slices.ContainsFunc(d.Leg.Args, func(arg string) bool { return strings.Contains(arg, quote.Valid(value)) })
			if !isShown && (value != a.Value || a.Named || redact.IsOpaque(value)) {
				secrets.Add(value, true)
			}
		}
	}
	supplied := secrets.SupplyArguments(args)
	if !slices.Equal(supplied, args) {
		d.line("# A made-up value stands for each secret among the arguments.")
	}
	if len(args) > 0 {
		d.line("args = %s", quote.TOMLList(supplied))
	}
}

// output writes what is expected of an output. Of an empty file, that is only that it is written.
func (d *draft) output(table string, file spec.File) {
	d.line("\n[%s]", table)
	if len(bytes.TrimSpace(file.Data)) == 0 {
		return
	}
	name, document := compare.RecogniseFile(file, d.Result)
	if name == "" {
		d.line("format = \"text\"  # it must not be blank; add contains or matches to say more")
		return
	}
	d.line("format = %q", name)
	if document == nil || !d.healthy && !document.Empty {
		return // What an unhealthy run holds may be only its error.
	}
	if file.Real == "" && name == format.TextfileFormat {
		defer d.line("# textfile = true  # if this is piped into a .prom file")
	}
	if document.Empty {
		d.line("# It held no data. Give the script what it needs, and say here what it should then hold.")
		d.healthy = false
		return
	}
	names := slices.DeleteFunc(slices.Clone(document.Required()), func(name string) bool { return name == "" })
	if len(names) > 0 {
		comment := "drop any that a healthy run may lack"
		if len(names) > maxRequired {
			comment = fmt.Sprintf("the first %d of %d; %s", maxRequired, len(names), comment)
		}
		d.list("require", names[:min(len(names), maxRequired)], comment)
	}
	if object, ok := document.Data.(*format.Object); ok {
		var filled []string
		for key, value := range object.All() {
			if list, ok := format.AsList(value); ok && list.Len() > 0 && len(filled) < maxFileOutputs &&
				!strings.ContainsAny(key, `'\`) &&
				quote.Visible(key) == key {
				filled = append(filled, fmt.Sprintf("len(data['%s']) > 0", key))
			}
		}
		if len(filled) > 0 {
			d.list("assert", filled, "the lists that held something")
		}
	}
}

// complaint matches the start of output that is an error message, whatever the exit code.
var complaint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(usage|error|fatal):`) })

// hasConfig reports whether the consumer of stdout would also call the script to ask about its fields.
func (d *draft) hasConfig() bool {
	_, document := format.Recognise("", d.Result.Stdout.Data)
	return document != nil && document.Outline != nil && !document.Outline.IsConfig()
}

func (d *draft) configLeg() {
	if name, _ := format.Recognise("", d.Result.Stdout.Data); d.hasConfig() {
		d.line("\n[[leg]]\nname = \"fetch\"\n\n[[leg]]\nname = %q\nargs = [%[1]q]\nstdout.require = []",
			format.Lookup(name).ConfigArgument)
	}
}

func (d *draft) missingProgram(program string) {
	name := d.named(program)
	if filepath.IsAbs(program) && !strings.Contains(name, "/") {
		name = "./" + name
	}
	d.line("\n[[stub]]  # this program is missing here\nprogram = %s", quote.TOML(name))
	d.line("out = %q  # fill this in, or name a sample with out_file", advice.PlaceholderOutput)
}

func (d *draft) stubs() {
	for _, program := range d.Result.Effects.Missing {
		needed := slices.ContainsFunc(d.Result.Effects.NotFound, func(c spec.Call) bool { return c.Program == program })
		if subject.ShellUserOf(d.Plan.Language).WhyNoProgram(program) != "" {
			continue
		} else if program == "sudo" && !d.healthy {
			d.line("\n# sudo is missing here. Add a [[stub]] of the program that it runs, which then needs no sudo.")
			continue
		} else if d.healthy || !needed && len(d.Result.Effects.NotFound) > 0 {
			d.line("\n# It looked for this program, and did without it.\n# [[stub]]\n# program = %s\n# out = \"\"",
				quote.TOML(d.named(program)))
			continue
		}
		d.missingProgram(program)
	}
	for _, stub := range d.Wanted {
		d.line("\n%s", stub)
	}
	for _, program := range d.Result.Effects.Programs {
		if name := filepath.Base(program); !subject.IsTextTool(name) {
			d.line("\n# It ran this program. "+
				"To test against a sample instead:\n# [[stub]]\n# program = %s\n# out_file = %s",
				quote.TOML(d.named(program)), quote.TOML("samples/"+name+".txt"))
		}
	}
}

// subjectKeys writes the keys that say what is gated.
func (d *draft) subjectKeys() {
	d.line("version = %d", plan.LatestVersion)
	d.line("subject = %s", quote.TOML(d.named(d.Plan.Subject)))
	for key, program := range map[string]string{"python": d.Plan.Python, "interpreter": d.Plan.Interpreter} {
		if strings.Contains(program, "/") {
			// A bare name would be looked for on PATH.
			program = d.named(d.Reading.Interpreter.Path)
			if !strings.Contains(program, "/") {
				program = "./" + program
			}
		}
		if program != "" {
			d.line("%s = %s", key, quote.TOML(program))
		}
	}
}
