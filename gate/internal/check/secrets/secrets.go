// Package secrets looks for the secrets of a leg where others can read them.
package secrets

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// leak is one of a leg's secrets where others can read it.
type leak struct {
	secret  int
	output  string // or else
	program string
}

func leaksIn(s *check.Sheet, result *spec.Result) (leaks []leak) {
	for _, exposed := range result.Effects.Exposed {
		if exposed.Secret < len(s.Secrets) {
			leaks = append(leaks, leak{secret: exposed.Secret, program: exposed.Program})
		}
	}
	for i, secret := range s.Secrets {
		note := func(name string, data []byte) {
			if l := (leak{secret: i, output: name}); bytes.Contains(data, []byte(secret.Value)) &&
				!slices.Contains(leaks, l) {
				leaks = append(leaks, l)
			}
		}
		for _, run := range check.AllRuns(result) {
			note("stdout", run.Stdout.Data)
			note("stderr", run.Stderr.Data)
			for _, file := range run.Files {
				// A file that only its owner can read is a fair place for one.
				if compare.WasWritten(run, file.Real) && (file.Mode&0o044 != 0 || filekind.IsLog(file.Real)) {
					note(s.Show(file.Real), file.Data)
				}
			}
		}
	}
	return leaks
}

// isOrdinaryWord reports whether a password, such as "postgres" or "123456", could stand in an output by chance.
func isOrdinaryWord(value string) bool {
	const longest = 10
	return len(value) <= longest &&
		(!strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) }) || strings.Trim(value, "0123456789") == "")
}

// Exposed reports on a fault leg only what the healthy run does not show already.
func Exposed(s *check.Sheet) {
	// These come after the leg's own, which the tracer knows by their places.
	for _, private := range s.Result.Effects.Repeated {
		if private.Certain && !slices.ContainsFunc(s.Secrets, func(s redact.Secret) bool { return s.Value == private.Value }) {
			s.Secrets = append(slices.Clip(s.Secrets), redact.Secret{From: "a secret in " + s.Show(private.Path), Value: private.Value})
		}
	}
	if len(s.Secrets) == 0 {
		return
	}
	leaks, prefix := leaksIn(s, s.Result), ""
	if s.Fault != nil {
		known := leaksIn(s, s.Healthy)
		leaks = slices.DeleteFunc(leaks, func(l leak) bool { return slices.Contains(known, l) })
		prefix = s.Fault.Trials[s.Trial].What + ", and "
	}
	for _, l := range leaks[:min(len(leaks), quote.MaxNamed)] {
		if from := s.Secrets[l.secret].From; l.program != "" {
			s.Add("secrets", "", check.Warn, "%s%s is in the arguments of %s, which every user of the host can read", prefix,
				from,
				quote.Clip(l.program)).Hint = "pass it in a variable, on the standard input, " +
				"or in a file that only the owner can read"
		} else if isOrdinaryWord(s.Secrets[l.secret].Value) {
			s.Add("secrets", l.output, check.Warn, "%sit holds the same word as %s", prefix, from).Hint =
				"give the leg a secret that is no ordinary word, to see whether that is chance"
		} else {
			s.Add("secrets", l.output, check.Fail, "%sit holds %s", prefix, from).Hint =
				"leave it out; an error about a program or a URL often repeats the whole of it; " +
					`if it is no secret, set severity.secrets = "off"`
		}
		if s.Fault != nil && s.Severity["secrets"] != "off" && s.Finding.Cause.Rank() > verdict.ShowsSecret.Rank() {
			s.Finding = check.Finding{Cause: verdict.ShowsSecret, Place: cmp.Or(l.program, l.output)}
		}
	}
	if len(leaks) == 0 && s.Fault == nil && s.Result.Traced && s.Result.Stopped == "" {
		s.Pass("secrets", "", "none is in an output, or in the arguments of a program")
	}
}
