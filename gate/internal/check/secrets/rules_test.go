package secrets_test

import (
	"io/fs"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/check/secrets"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

const token = "x7Kq92mZp4Lw"

func TestWhereASecretMayNotBe(t *testing.T) {
	holding := func(value string, change func(*Case)) func(*Case) {
		return func(c *Case) {
			c.Secrets = []redact.Secret{{From: "FIRST", Value: "never-shown"}, {From: "TOKEN", Value: value}}
			change(c)
		}
	}
	with := func(change func(*Case)) func(*Case) { return holding(token, change) }
	printing := func(value string) func(*Case) { return holding(value, func(c *Case) { c.Prints("a " + value) }) }
	inFile := func(name string, mode fs.FileMode) func(*Case) {
		return with(func(c *Case) { c.Wrote(name, token).Mode = mode })
	}
	passed := func(secret int) func(*Case) {
		return with(func(c *Case) { c.Result.Effects.Exposed = []spec.Exposure{{Program: "curl", Secret: secret}} })
	}
	repeated := func(certain bool) func(*Case) {
		return func(c *Case) {
			c.Prints(token)
			c.Result.Effects.Repeated = []spec.PrivateValue{{Path: "/plan/key", Value: token, Certain: certain}}
		}
	}
	broken := func(healthy, stderr string) func(*Case) {
		return with(func(c *Case) {
			c.Fault, c.Trial, c.Healthy = &vary.Fault{Trials: []vary.Trial{{}, {What: "ctl broke"}}}, 1, Printed(healthy)
			c.Prints(healthy)
			c.Complains(stderr)
		})
	}
	Hold(t, secrets.Exposed,
		Is("there is none", "", func(*Case) {}),
		Is("nowhere", "secrets:pass", with(func(*Case) {})),
		Is("with no tracer", "", with(func(c *Case) { c.Result.Traced = false })),
		Is("in a leg that was stopped", "", with(func(c *Case) { c.Result.Stopped = spec.StopDeadline })),
		Is("stdout", "secrets:fail | stdout: it holds TOKEN", printing(token)),
		Is("stderr", "secrets:fail | stderr: it holds", with(func(c *Case) { c.Complains(token) })),
		Is("earlier runs", "secrets:fail",
			with(func(c *Case) { c.Result.Earlier = []spec.Result{*Printed(token), *Printed(token)} })),
		Is("a file for the group", "secrets:fail | out: it holds", inFile("out", 0o640)),
		Is("a file for others", "secrets:fail", inFile("out", 0o604)),
		Is("a private file", "secrets:pass", inFile("out", 0o600)),
		Is("a private log", "secrets:fail", inFile("a.log", 0o600)),
		Is("a file that it did not write", "secrets:pass", with(func(c *Case) {
			c.Wrote("out", token)
			c.Result.Effects.Writes = nil
		})),
		Is("arguments", "secrets:warn | TOKEN is in the arguments of curl", passed(1)),
		Is("a place beyond the list", "secrets:pass", passed(2)),
		Is("an ordinary word", "secrets:warn", printing("postgresql")),
		Is("a longer one", "secrets:fail", printing("postgresqls")),
		Is("a number", "secrets:warn", printing("0123456789")),
		Is("a capital", "secrets:fail", printing("Postgres")),
		Is("letters and digits", "secrets:fail", printing("hunter2")),
		Is("from a private file", "secrets:fail | a secret in key", repeated(true)),
		Is("one that is known already", "secrets:fail | TOKEN", with(repeated(true))),
		Is("one that may be none", "", repeated(false)),
		Is("only under a fault", "secrets:fail | stderr: ctl broke, and it holds", broken(token, token)),
		Is("with no fault too", "", broken(token, "")),
	)
}

func TestASecretIsAFaultsFindingUnlessThereIsAWorseOne(t *testing.T) {
	for _, c := range []struct {
		found, want verdict.Cause
		severity    string
	}{
		{"", verdict.ShowsSecret, ""}, {verdict.Crashes, verdict.ShowsSecret, "warn"}, {verdict.SaysOK, verdict.SaysOK, ""},
		{"", "", "off"},
	} {
		leg := Leg(plan.Output{})
		leg.Fault, leg.Secrets = &vary.Fault{Trials: []vary.Trial{{}}}, []redact.Secret{{Value: token}}
		leg.Severity = map[string]string{"secrets": c.severity}
		s := check.NewSheet(leg, check.Evidence{Result: Printed(token), Healthy: Printed("")})
		s.Finding.Cause = c.found
		secrets.Exposed(s)
		if s.Finding.Cause != c.want || (s.Finding.Place == "stdout") != (c.want == verdict.ShowsSecret) {
			t.Errorf("%+v: got %+v", c, s.Finding)
		}
	}
}
