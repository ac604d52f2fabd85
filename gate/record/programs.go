package record

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	command := run.Args[sandbox.SudoCommand(run.Args):]
	if i := slices.IndexFunc(command, func(word string) bool { return !strings.Contains(word, "=") }); i >= 0 {
		run.Path, run.Args, run.Searched = command[i], command[i+1:], !strings.Contains(command[i], "/")
	}
	return run
}

func (d *drafter) programs() {
	// A stub of cat would answer all the script's calls of it, so then it is sudo that gets the stubs.
	sources := subject.Sources(d.Reading)
	keepsSudo := slices.ContainsFunc(d.recording.Runs, func(run spec.ProgramRun) bool {
		inner := withoutSudo(run).Path
		return filepath.Base(run.Path) == "sudo" && (!sources.IsSource(inner) || inner == run.Path)
	})
	var exchanges []exchange
	for _, run := range d.recording.Runs {
		inner := withoutSudo(run)
		args := slices.Concat(run.Args[:len(run.Args)-len(inner.Args)], d.secrets.Arguments(inner.Path, inner.Args))
		if !keepsSudo {
			run, args = inner, args[len(args)-len(inner.Args):]
		}
		program := filepath.Base(run.Path)
		if !run.Searched {
			program = d.namedProgram(run.Path)
		}
		when := strings.ToValidUTF8(d.pattern(strings.Join(args, " ")), "*")
		d.noteRun(run, strings.TrimSpace(program+" "+when))
		exchanges = append(exchanges, exchange{
			call: program + "\x00" + when, reply: fmt.Sprintf("%q %q %d", run.Out, run.Err, run.Status), took: run.Took,
			addStub: func() *plan.Answer { return d.programStub(program, when, run) },
		})
	}
	addStubs(exchanges)
}

func (d *drafter) noteRun(run spec.ProgramRun, command string) {
	switch {
	case !run.Ended:
		d.note("%s was killed before it ended, so its stub never answers", command)
	case run.Cut:
		d.note("the output of %s is over the limit of %s, or of %s for all programs, and was cut", command,
			quote.Size(spec.MaxRecordedReply), quote.Size(spec.MaxRecordedBytes))
	}
}

func (d *drafter) programStub(program, when string, run spec.ProgramRun) *plan.Answer {
	name := filepath.Base(program) + " " + when
	stub := &plan.StubDraft{
		Program: program, When: d.content(name+" arguments.txt", []byte(when)),
		Out: d.answer(name+".txt", run.Out), Err: d.answer(name+" stderr.txt", run.Err), Status: run.Status,
	}
	if !run.Ended {
		stub.Delay, stub.Status = time.Hour, 0
	}
	d.leg.Stubs = append(d.leg.Stubs, stub)
	return &stub.Answer
}
