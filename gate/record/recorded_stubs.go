package record

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file writes the stubs for the programs that a recorded run started.

// answer is one call and what came of it.
type answer struct {
	call, reply string // each is the same for calls, or replies, that a stub could not tell apart
	took        time.Duration
	write       func()
}

// sequence writes a stub for each call. Where the answers to one call changed, it writes several, with `times`.
func (d *legDraft) sequence(kind string, answers []answer) {
	byCall := map[string][]answer{}
	var calls []string
	for _, a := range answers {
		byCall[a.call] = append(byCall[a.call], a)
		if len(byCall[a.call]) == 1 {
			calls = append(calls, a.call)
		}
	}
	for _, call := range calls {
		for rest := byCall[call]; len(rest) > 0; {
			first := rest[0]
			first.write()
			d.leg.Took[kind] = append(d.leg.Took[kind], first.took)
			times := slices.IndexFunc(rest, func(a answer) bool { return a.reply != first.reply })
			if times < 0 {
				break
			}
			d.line("times = %d", times)
			rest = rest[times:]
		}
	}
}

// temporaryPath matches a path in a sandbox's TMPDIR, and the prefix of a copy.
var temporaryPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(/tmp/\.gate|/\S*/gate-sandbox-\w+/own)/tmp\S*|/\S*/gate-sandbox-\w+/root`)
})

// pattern returns what a stub must match: a text without what the next run will not repeat.
func (d *legDraft) pattern(text string) string {
	text = temporaryPath().ReplaceAllString(d.secrets.Request(text), "*")
	if dir := d.draft.Plan.Dir; dir != "/" {
		text = strings.ReplaceAll(text, dir+"/", "*/") // The plan may be moved.
	}
	return quote.WithoutTimes(text)
}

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

func (d *legDraft) programs() {
	// A stub of cat would answer all the script's calls of it, so then it is sudo that gets the stubs.
	sources := subject.Sources(d.draft.Reading)
	keepsSudo := slices.ContainsFunc(d.recording.Runs, func(run spec.ProgramRun) bool {
		inner := withoutSudo(run).Path
		return filepath.Base(run.Path) == "sudo" && (!sources.IsSource(inner) || inner == run.Path)
	})
	var answers []answer
	for _, run := range d.recording.Runs {
		inner := withoutSudo(run)
		args := slices.Concat(run.Args[:len(run.Args)-len(inner.Args)], d.secrets.Arguments(inner.Path, inner.Args))
		if !keepsSudo {
			run, args = inner, args[len(args)-len(inner.Args):]
		}
		program := filepath.Base(run.Path)
		if !run.Searched {
			program = d.named(run.Path)
			if !strings.Contains(program, "/") {
				program = "./" + program
			}
		}
		when := strings.ToValidUTF8(d.pattern(strings.Join(args, " ")), "*")
		d.noteRun(run, strings.TrimSpace(program+" "+when))
		answers = append(answers, answer{
			call: program + "\x00" + when, reply: fmt.Sprintf("%q %q %d", run.Out, run.Err, run.Status), took: run.Took,
			write: func() { d.stub(program, when, run) },
		})
	}
	d.sequence("stub", answers)
}

func (d *legDraft) noteRun(run spec.ProgramRun, command string) {
	switch {
	case !run.Ended:
		d.note("%s was killed before it ended, so its stub never answers", command)
	case run.Cut:
		d.note("the output of %s is over the limit of %s, or of %s for all programs, and was cut", command,
			quote.Size(spec.MaxRecordedReply), quote.Size(spec.MaxRecordedBytes))
	}
}

func (d *legDraft) stub(program, when string, run spec.ProgramRun) {
	name := filepath.Base(program) + " " + when
	d.line("\n[[leg.stub]]\nprogram = %s", quote.TOML(program))
	d.textOrFile("when", name+" arguments.txt", []byte(when))
	if len(run.Out) > 0 {
		d.textOrFile("out", name+".txt", d.secrets.Answer(run.Out))
	}
	if len(run.Err) > 0 {
		d.textOrFile("err", name+" stderr.txt", d.secrets.Answer(run.Err))
	}
	if !run.Ended {
		d.line(`delay = "1h"`)
	} else if run.Status != 0 {
		d.line("status = %d", run.Status)
	}
}
