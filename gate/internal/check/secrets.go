package check

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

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

func (j *judge) leaksIn(result *spec.Result) (leaks []leak) {
	for _, exposed := range result.Effects.Exposed {
		if exposed.Secret < len(j.Secrets) {
			leaks = append(leaks, leak{secret: exposed.Secret, program: exposed.Program})
		}
	}
	for i, secret := range j.Secrets {
		note := func(name string, data []byte) {
			if l := (leak{secret: i, output: name}); bytes.Contains(data, []byte(secret.Value)) &&
				!slices.Contains(leaks, l) {
				leaks = append(leaks, l)
			}
		}
		for _, run := range allRuns(result) {
			note("stdout", run.Stdout.Data)
			note("stderr", run.Stderr.Data)
			for _, file := range run.Files {
				// A file that only its owner can read is a fair place for one.
				if wasWritten(run, file.Real) && (file.Mode&0o044 != 0 || strings.HasSuffix(file.Real, LogSuffix)) {
					note(j.show(file.Real), file.Data)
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

// checkSecrets reports on a fault leg only what the healthy run does not show already.
func (j *judge) checkSecrets() {
	// These come after the leg's own, which the tracer knows by their places.
	for _, private := range j.Result.Effects.Repeated {
		if private.Certain && !slices.ContainsFunc(j.Secrets, func(s redact.Secret) bool { return s.Value == private.Value }) {
			j.Secrets = append(slices.Clip(j.Secrets), redact.Secret{From: "a secret in " + j.show(private.Path), Value: private.Value})
		}
	}
	if len(j.Secrets) == 0 {
		return
	}
	leaks, prefix := j.leaksIn(j.Result), ""
	if j.Fault != nil {
		known := j.leaksIn(j.Healthy)
		leaks = slices.DeleteFunc(leaks, func(l leak) bool { return slices.Contains(known, l) })
		prefix = j.Fault.Trials[j.Trial].What + ", and "
	}
	for _, l := range leaks[:min(len(leaks), quote.MaxNamed)] {
		if from := j.Secrets[l.secret].From; l.program != "" {
			j.add("secrets", "", Warn, "%s%s is in the arguments of %s, which every user of the host can read", prefix,
				from,
				quote.Clip(l.program)).Hint = "pass it in a variable, on the standard input, " +
				"or in a file that only the owner can read"
		} else if isOrdinaryWord(j.Secrets[l.secret].Value) {
			j.add("secrets", l.output, Warn, "%sit holds the same word as %s", prefix, from).Hint =
				"give the leg a secret that is no ordinary word, to see whether that is chance"
		} else {
			j.add("secrets", l.output, Fail, "%sit holds %s", prefix, from).Hint =
				"leave it out; an error about a program or a URL often repeats the whole of it; " +
					`if it is no secret, set severity.secrets = "off"`
		}
		if j.Fault != nil && j.Severity["secrets"] != "off" && j.finding.Cause.Rank() > verdict.ShowsSecret.Rank() {
			j.finding = Finding{Cause: verdict.ShowsSecret, Place: cmp.Or(l.program, l.output)}
		}
	}
	if len(leaks) == 0 && j.Fault == nil && j.Result.Traced && j.Result.Stopped == "" {
		j.pass("secrets", "", "none is in an output, or in the arguments of a program")
	}
}
