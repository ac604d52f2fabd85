package record

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file drafts the stubs for the programs that a recorded run started.

// withoutSudo returns the run of the program that sudo started, since a stub of that is reached through sudo too.
func withoutSudo(run spec.ProgramRun) spec.ProgramRun {
	if filepath.Base(run.Path) != "sudo" {
		return run
	}
	call := sandbox.ParseSudo(run.Args)
	if !call.RunsPlainly() {
		return run
	}
	run.Path, run.Args, run.Searched = call.Command[0], call.Command[1:], !strings.Contains(call.Command[0], "/")
	run.Env = slices.DeleteFunc(slices.Clone(run.Env), func(v spec.Variable) bool { return !call.Keeps(v.Name, v.Value) })
	if !run.Searched && !filepath.IsAbs(run.Path) {
		run.Path = filepath.Join(run.Dir, run.Path)
	}
	for _, setting := range call.Settings {
		name, value, _ := strings.Cut(setting, "=")
		run.Env = slices.DeleteFunc(slices.Clone(run.Env), func(v spec.Variable) bool { return v.Name == name })
		run.Env = append(run.Env, spec.Variable{Name: name, Value: value})
	}
	return run
}

// programCall is a run, with what its stub is to match. That holds templates, and no secret.
type programCall struct {
	spec.Stub
	run spec.ProgramRun
	// command is the same for the calls that have the same program and arguments.
	command string
	names   map[string]string // the placeholder for each mark of a temporary path
}

type programStubs struct{ *workspace }

func (p programStubs) draft() {
	// A stub of cat would answer all the script's calls of it, so then it is sudo that gets the stubs.
	sources := subject.Sources(p.Reading)
	keepsSudo := slices.ContainsFunc(p.recording.Runs, func(run spec.ProgramRun) bool {
		inner := withoutSudo(run).Path
		return filepath.Base(run.Path) == "sudo" && (!sources.IsSource(inner) || inner == run.Path)
	})
	templates, searched := newTemplates(p.workspace), map[string]bool{}
	for _, run := range p.recording.Runs {
		searched[run.Path] = searched[run.Path] || run.Searched
	}
	var calls []*programCall
	for _, run := range p.recording.Runs {
		c := &programCall{run: run}
		c.Args = templates.arguments(run)
		if !keepsSudo {
			c.run = withoutSudo(run)
			c.Args = c.Args[len(c.Args)-len(c.run.Args):]
			c.run.Lacks = p.lackedAfterSudo(run, c.run)
		}
		c.Program = p.namedProgram(c.run.Path)
		if c.run.Searched || searched[c.run.Path] {
			c.Program = filepath.Base(c.run.Path)
		}
		templates.describe(c)
		calls = append(calls, c)
	}
	p.tellApart(calls)
	// The first stub that matches answers, so one that matches more must come later.
	slices.SortStableFunc(calls, func(a, b *programCall) int { return a.leniency() - b.leniency() })
	var exchanges []exchange
	placed := map[string]bool{}
	for _, c := range calls {
		p.noteRun(c)
		exchanges = append(exchanges, exchange{
			call:  fmt.Sprintf("%q %q %q %#v %q", c.command, c.Dir, c.Stdin, c.Env, c.Reads),
			reply: fmt.Sprintf("%q %q %q %d", c.Out, c.Err, c.Creates, c.run.Status), took: c.run.Took,
			addStub: func() *plan.Answer {
				stub := p.programStub(c)
				if !placed[c.Program] && c.Program == filepath.Base(c.Program) {
					stub.Path, placed[c.Program] = p.placeOf(c.run.Path), true
				}
				return &stub.Answer
			},
		})
	}
	addStubs(exchanges)
}

// lackedAfterSudo names the variables of the leg that a program did not get, if sudo stood before it.
func (p programStubs) lackedAfterSudo(outer, inner spec.ProgramRun) []string {
	if outer.Path == inner.Path {
		return inner.Lacks
	}
	call, lacks := sandbox.ParseSudo(outer.Args), slices.Clone(inner.Lacks)
	for _, variables := range []map[string]string{p.Env, p.Plan.Legs[0].OwnVariables()} {
		for name, value := range variables {
			if !call.Keeps(name, value) {
				lacks = append(lacks, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lacks))), call.Sets)
}

// placeOf returns where a program that was found by its name is. Only sudo knows that of one which it has started.
func (p programStubs) placeOf(program string) string {
	if !filepath.IsAbs(program) {
		program = findOnPath(program, plan.DefaultPath)
	}
	if program == "" || quote.Visible(program) != program {
		return ""
	}
	return p.namedProgram(program)
}

// tellApart decides which stubs state their folder and their input. If one call of a command does, so must the others.
func (p programStubs) tellApart(calls []*programCall) {
	// A script goes to these as a matter of course.
	usual := []string{
		p.Plan.Dir, p.Plan.Legs[0].Cwd, "/",
		filepath.Dir(p.Plan.Subject), filepath.Dir(sandbox.Resolve(p.Plan.Subject)),
	}
	if p.hasAgent() {
		_, account := p.agentsAccount()
		usual = append(usual, cmp.Or(p.Plan.Legs[0].Env["HOME"], account.Home))
	}
	byDir, byInput, firstDir := map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, c := range calls {
		firstDir[c.command] = cmp.Or(firstDir[c.command], c.run.Dir)
		byDir[c.command] = byDir[c.command] || c.run.UsedDir || !slices.Contains(usual, c.run.Dir) ||
			c.run.Dir != firstDir[c.command]
		byInput[c.command] = byInput[c.command] || len(c.run.Stdin) > 0
	}
	for _, c := range calls {
		if !byDir[c.command] {
			c.Dir = ""
		}
		c.HasStdin = byInput[c.command]
		if !c.HasStdin {
			c.Stdin = nil
		}
	}
}

// leniency ranks a call by how much its stub would match besides.
func (c *programCall) leniency() (rank int) {
	args := strings.ReplaceAll(strings.Join(c.Args, " "), `\*`, "")
	if strings.Contains(args, "*") {
		rank = 4
	} else if len(c.names) > 0 {
		rank = 2
	}
	// A stub that names no locale also answers a call that asks for the plain one.
	if !slices.ContainsFunc(c.Env, func(v spec.Variable) bool { return isLocale(v.Name) }) {
		rank++
	}
	return rank
}

func isLocale(name string) bool {
	return strings.HasPrefix(name, "LANG") || strings.HasPrefix(name, "LC_")
}

func (p programStubs) noteRun(c *programCall) {
	command := strings.TrimSpace(c.Program + " " + strings.Join(c.Args, " "))
	isCut := func(file spec.ProgramFile) bool { return file.Cut }
	switch run := c.run; {
	case !run.Ended:
		p.note("%s was killed before it ended, so its stub never answers", command)
	case run.Cut, slices.ContainsFunc(run.Creates, isCut):
		p.note("the output of %s is over the limit of %s, or of %s for all programs, and was cut", command,
			quote.Size(spec.MaxRecordedReply), quote.Size(spec.MaxRecordedBytes))
	}
}

func (p programStubs) programStub(c *programCall) *plan.StubDraft {
	const longArgument = 160
	name := filepath.Base(c.Program) + " " + strings.Join(c.Args, " ")
	stub := &plan.StubDraft{
		Program: c.Program, Args: []plan.Argument{}, Cwd: c.Dir, Env: map[string]plan.Setting{},
		Out: p.answer(name+".txt", c.Out), Err: p.answer(name+" stderr.txt", c.Err), Status: c.run.Status,
	}
	for _, arg := range c.Args {
		sample := plan.Sample{Data: []byte(arg)}
		if len(arg) > longArgument {
			sample = p.sample(filepath.Base(c.Program)+" argument.txt", sample.Data)
		}
		stub.Args = append(stub.Args, plan.Argument{Sample: sample})
	}
	for _, v := range c.Env {
		stub.Env[v.Name] = plan.Setting{Value: v.Value, Removed: v.Removed}
	}
	if c.HasStdin {
		stub.Stdin = p.content(name+" stdin.txt", c.Stdin)
	}
	for _, file := range c.Reads {
		stub.Reads = append(stub.Reads, p.stubFile(name+" reads.txt", file))
	}
	for _, file := range c.Creates {
		file.Data = p.secrets.Data(file.Data)
		stub.Creates = append(stub.Creates, p.stubFile(name+" creates.txt", file))
	}
	if !c.run.Ended {
		stub.Delay, stub.Status = time.Hour, 0
	}
	p.leg.Stubs = append(p.leg.Stubs, stub)
	return stub
}

// amend also learns which variables the script sets to something new each time, such as its process id.
func (p programStubs) amend(r replayEffects) {
	for _, call := range slices.Concat(r.first.Calls, r.slower.Calls) {
		if call.Miss == nil || call.Miss.How != spec.OtherValue {
			continue
		}
		if name, isVariable := strings.CutPrefix(call.Miss.Key, "env."); isVariable {
			p.Unsteady[name] = true
		}
	}
	p.leg.Stubs = onlyCalled(p.leg.Stubs, r, func(s *plan.StubDraft) *plan.Answer { return &s.Answer },
		func(e spec.Effects) []int { return lists.Map(e.Calls, func(c spec.Call) int { return c.Stub }) })
}
