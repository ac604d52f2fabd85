package record

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox/spec"
)

// This file searches for secrets in what programs get besides their arguments, and in the variables that a leg does not
// keep.

func (s *secretSearch) inProgramInputs(run spec.ProgramRun, inCall func(to, text string)) {
	name := filepath.Base(run.Path)
	inCall(name, string(run.Stdin))
	for _, v := range run.Env {
		inCall(name, v.Value)
		if redact.IsNamedSecret(v.Name, v.Value) {
			s.add(suspect{from: "the variable " + v.Name + " of " + name, named: true}, v.Value)
		}
	}
	for _, file := range run.Reads {
		inCall(name, string(file.Data))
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
}

// inSpareVariables looks for those that the leg does not keep, since a program may have repeated one.
func (s *secretSearch) inSpareVariables() {
	const shortest = 6
	var found []suspect
	var values []string
	for _, name := range slices.Sorted(maps.Keys(s.Spare)) {
		value := s.Spare[name]
		named := redact.Written(value)
		if redact.IsNamedSecret(name, value) {
			named = []string{value}
		}
		for _, part := range slices.Concat(named, redact.RandomWords(value)) {
			if len(part) >= shortest {
				values = append(values, part)
				isNamed := slices.Contains(named, part)
				found = append(found, suspect{value: part, from: "a variable of yours", named: isNamed})
			}
		}
	}
	occurring := redact.Occurring(values, slices.Concat(s.calls, s.answers, s.outputs)...)
	for _, one := range found {
		if occurring[one.value] {
			s.add(one, one.value)
		}
	}
}
