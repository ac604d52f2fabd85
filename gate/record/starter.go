package record

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file drafts the plan of `gate init`.

const (
	maxRequired    = 300
	maxFileOutputs = 20
)

// anythingAtAll is all that a starter plan asks of a script that gave no data.
const anythingAtAll = `\S`

// starter is a starter plan that is being drafted.
type starter struct {
	observation
	draft   *plan.Draft
	healthy bool // the run gave data and no error
}

func draftStarter(o observation) *starter {
	for _, write := range o.Result.Effects.Writes {
		if filekind.IsLeftover(write) && len(o.leftovers) < maxRequired {
			o.leftovers = append(o.leftovers, write.Path)
		}
	}
	s := &starter{observation: o, healthy: o.isHealthy()}
	s.draft = o.newPlan("A starter plan, from one observed run. `gate run` checks the script against it.",
		o.livePaths())
	s.settings()
	s.arguments()
	s.outputs()
	s.stubs()
	if name, _ := format.Recognise("", o.Result.Stdout.Data); s.hasConfig() {
		config := format.Lookup(name).ConfigArgument
		s.draft.Legs = []*plan.LegDraft{
			{Name: "fetch"}, {Name: config, Args: []string{config}, Stdout: &plan.OutputDraft{Require: []string{}}},
		}
	}
	return s
}

func (s *starter) settings() {
	draft, leg, effects := s.draft, s.Plan.Legs[0], s.Result.Effects
	draft.Env, draft.Timeout, draft.Writes = leg.Env, s.Timeout, s.writes()
	draft.Explain("env", "as its agent sets it")
	for _, lacking := range leg.Given {
		given := plan.GivenDraft{Path: lacking.Path, Folder: true}
		given.Explain("", "this host lacks it")
		draft.Given = append(draft.Given, given)
	}
	if slices.ContainsFunc(effects.Writes, func(w spec.Write) bool { return w.Carried && !w.Folder }) {
		draft.Runs = 2
		// A plugin that divides by the time since its last run would otherwise divide by zero.
		if leg.Env["MUNIN_STATEFILE"] != "" {
			draft.Interval = 5 * time.Minute
			draft.Explain("interval", "as Munin runs it")
		}
	}
	if slices.ContainsFunc(effects.Connects, func(c spec.Connect) bool { return c.Blocked }) && len(s.Wanted) == 0 {
		draft.Below = []string{`network = "host"  # it tried to connect: "host" lets that through, "none" tests it cut off`}
	}
	if format.Lookup(format.Guess(s.Result.Stdout.Data)).StatusExits != nil && s.healthy {
		draft.Exit = &s.Result.Exit
		draft.Explain("exit", "the state that it was in")
	}
}

// arguments holds a made-up value in place of each that the verdict has masked as a secret.
func (s *starter) arguments() {
	args := s.Plan.Legs[0].Args
	if len(args) == 0 {
		return
	}
	var secrets redact.StandIns
	for _, a := range redact.ValuesOf("", args) {
		for _, value := range slices.Concat(redact.Written(a.Value), redact.PartsOf(a.Value), []string{a.Value}) {
			isShown := slices.ContainsFunc(s.Leg.Args,
				func(arg string) bool { return strings.Contains(arg, quote.Valid(value)) })
			if !isShown && (value != a.Value || a.Named || redact.IsOpaque(value)) {
				secrets.Add(value, true)
			}
		}
	}
	s.draft.Args = secrets.SupplyArguments(args)
	if !slices.Equal(s.draft.Args, args) {
		s.draft.Above = append(s.draft.Above, "A made-up value stands for each secret among the arguments.")
	}
}

func (s *starter) outputs() {
	draft, stdout := s.draft, s.Result.Stdout
	outputs := slices.DeleteFunc(slices.Clone(s.Result.Files), func(f spec.File) bool {
		return f.Problem != "" || f.Truncated || s.isLeftover(f.Real) || filekind.IsLock(f.Real) ||
			generalise(f.Real) != f.Real || filekind.IsJournalOf(f, s.Result)
	})
	switch {
	case complaint().Match(stdout.Data):
		draft.Stdout = &plan.OutputDraft{Lacks: string(complaint().Find(stdout.Data))}
		draft.Stdout.Explain("lacks", "it printed an error: fix that, then delete this plan and run `gate init` again")
	case !compare.IsBlank(stdout.Data):
		draft.Stdout = s.output(spec.File{Stream: stdout})
	case len(outputs) > 0:
	case len(s.Result.Files) > 0 && s.healthy:
		draft.Severity = map[string]string{"data": "fail"}
		draft.Explain("severity", "its files have new names each time, so all that is asked is that it writes one")
	default:
		draft.Stdout = &plan.OutputDraft{Matches: anythingAtAll}
		draft.Stdout.Explain("matches", "it gave no data: give it what it needs, then run `gate init --extend`")
	}
	if s.hasConfig() {
		outputs = nil // The config leg would inherit them, and need not write them.
	}
	for _, file := range outputs[:min(len(outputs), maxFileOutputs)] {
		draft.Files = append(draft.Files, s.output(file))
	}
	if left := len(s.Result.Files) - len(draft.Files); left > 0 {
		draft.Below = append(draft.Below, fmt.Sprintf("Nothing here checks %d more of the files that it wrote.", left))
	}
}

// output returns what is expected of an output. Of an empty file, that is only that it is written.
func (s *starter) output(file spec.File) *plan.OutputDraft {
	output := &plan.OutputDraft{Path: s.named(file.Real)}
	if compare.IsBlank(file.Data) {
		return output
	}
	name, document := compare.RecogniseFile(file, s.Result)
	output.Format = cmp.Or(name, "text")
	switch {
	case name == "":
		output.Explain("format", "it must not be blank; add contains or matches to say more")
		return output
	case document == nil, !s.healthy && !document.Empty:
		return output // What an unhealthy run holds may be only its error.
	case document.Empty:
		output.Below = []string{"It held no data. Give the script what it needs, and say here what it should then hold."}
		s.healthy = false
	default:
		requireContent(output, document)
	}
	if file.Real == "" && name == format.TextfileFormat {
		output.Below = append(output.Below, "textfile = true  # if this is piped into a .prom file")
	}
	return output
}

// requireContent asks for the names that a document holds, and that its lists stay filled.
func requireContent(output *plan.OutputDraft, document *format.Document) {
	if names := slices.DeleteFunc(slices.Clone(document.Required()),
		func(name string) bool { return name == "" }); len(names) > 0 {
		comment := "drop any that a healthy run may lack"
		if len(names) > maxRequired {
			comment = fmt.Sprintf("the first %d of %d; %s", maxRequired, len(names), comment)
		}
		output.Require = names[:min(len(names), maxRequired)]
		output.Explain("require", comment)
	}
	if object, ok := document.Data.(*format.Object); ok {
		for key, value := range object.All() {
			if list, ok := format.AsList(value); ok && list.Len() > 0 && len(output.Asserts) < maxFileOutputs &&
				!strings.ContainsAny(key, `'\`) && quote.Visible(key) == key {
				output.Asserts = append(output.Asserts, "len(data['"+key+"']) > 0")
			}
		}
		output.Explain("assert", "the lists that held something")
	}
}

func (o *observation) isHealthy() bool {
	return !slices.ContainsFunc(o.Leg.Checks, func(c verdict.Check) bool {
		return c.Status == verdict.StatusUnknown || c.Status == verdict.StatusFail && c.ID != "writes" ||
			c.Status == verdict.StatusWarn && (c.ID == "inputs" || c.ID == "traceback" ||
				c.ID == "diagnostic" && o.Reading.Python.Path == "")
	}) && !complaint().Match(o.Result.Stdout.Data) && len(o.leftovers) == 0
}

// hasConfig reports whether the consumer of stdout would also call the script to ask about its fields.
func (s *starter) hasConfig() bool {
	_, document := format.Recognise("", s.Result.Stdout.Data)
	return document != nil && document.Outline != nil && !document.Outline.IsConfig()
}

func (s *starter) missingProgram(program string) {
	stub := &plan.StubDraft{Program: program, Out: plan.Text(advice.PlaceholderOutput)}
	if filepath.IsAbs(program) {
		stub.Program = s.namedProgram(program)
	}
	stub.Explain("", "this program is missing here")
	stub.Explain("out", "fill this in, or name a sample with out_file")
	s.draft.Stubs = append(s.draft.Stubs, stub)
}

func (s *starter) stubs() {
	effects := s.Result.Effects
	suggest := func(why, program string, out *plan.Content) {
		s.draft.Stubs = append(s.draft.Stubs, &plan.StubDraft{
			Comments: tomlfile.Comments{Above: []string{why}, Disabled: true}, Program: s.named(program), Out: out,
		})
	}
	for _, program := range effects.Missing {
		needed := slices.ContainsFunc(effects.NotFound, func(c spec.Call) bool { return c.Program == program })
		switch {
		case subject.ShellUserOf(s.Plan.Language).WhyNoProgram(program) != "":
		case program == "sudo" && !s.healthy:
			s.draft.End = append(s.draft.End,
				"sudo is missing here. Add a [[stub]] of the program that it runs, which then needs no sudo.")
		case s.healthy || !needed && len(effects.NotFound) > 0:
			suggest("It looked for this program, and did without it.", program, plan.Text(""))
		default:
			s.missingProgram(program)
		}
	}
	for _, program := range effects.Programs {
		if name := filepath.Base(program); !subject.IsTextTool(name) {
			suggest("It ran this program. To test against a sample instead:", program,
				&plan.Content{Sample: plan.Sample{Path: "samples/" + name + ".txt"}})
		}
	}
}

// text returns the draft, and then the stubs that the hints ask for.
func (s *starter) text() string {
	text := s.draft.Encode()
	for _, stub := range s.Wanted {
		text += "\n" + stub + "\n"
	}
	return text
}
