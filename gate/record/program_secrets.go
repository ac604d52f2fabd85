package record

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox/spec"
)

// This file searches for secrets in what programs got and gave.

func (p programStubs) searchCalls(s *secretSearch) {
	for _, run := range p.recording.Runs {
		searchCall(s, withoutSudo(run))
	}
}

func searchCall(s *secretSearch, run spec.ProgramRun) {
	name := filepath.Base(run.Path)
	s.inCall(name, strings.Join(run.Args, " "))
	s.inCall(name, string(run.Stdin))
	for _, v := range run.Env {
		s.inCall(name, v.Value)
		if redact.IsNamedSecret(v.Name, v.Value) {
			s.add(suspect{from: "the variable " + v.Name + " of " + name, named: true}, v.Value)
		}
	}
	for _, file := range run.Reads {
		s.inCall(name, string(file.Data))
	}
	for _, file := range slices.Concat(run.Reads, run.Creates) {
		if !file.Private {
			continue
		}
		// Every temporary file is private, so only what is certain counts.
		for _, v := range redact.InPrivateFile(file.Path, string(file.Data)) {
			if v.Certain && !temporaryMark().MatchString(v.Value) {
				s.add(suspect{from: "a file of " + name, named: true}, v.Value)
			}
		}
	}
	for _, a := range redact.ValuesOf(run.Path, run.Args) {
		if a.Named {
			s.add(suspect{from: "a login to " + name, named: true}, a.Value)
		}
	}
}

func (p programStubs) searchAnswers(s *secretSearch) {
	for _, run := range p.recording.Runs {
		name := filepath.Base(withoutSudo(run).Path)
		s.inAnswer(name, run.Out)
		s.inAnswer(name, run.Err)
		for _, file := range run.Creates {
			s.inAnswer(name, file.Data)
		}
	}
}
