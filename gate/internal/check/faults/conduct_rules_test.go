package faults_test

import (
	"testing"

	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

func TestTheSameDataInAnotherFormGivesTheSame(t *testing.T) {
	giving := func(text string) func(*scene) { return func(s *scene) { s.Result = prints(text) } }
	holdRules(t, func() *scene { return newScene(vary.Respelled, "exponent", "prometheus", "a 0.5; b 2", "a 0.5; b 2") },
		[]rule{
			{"the same", "pass", func(*scene) {}},
			{"another value", "bad-output: read it wrongly", giving("a 0.25")},
			{"a loss", "loses-series: lost a", giving("b 2")},
			{"bad output", "bad-output: not valid", giving("a None; b 2")},
			{"a crash", "crashes: KeyError", func(s *scene) { s.Result.Stderr.Data = crashAt(3) }},
			{"another exit code", "crashes: gave up", func(s *scene) { s.Result.Exit = 1 }},
		})
}

func TestAPluginWithNoValueLeftMayNotSayOK(t *testing.T) {
	holdRules(t, func() *scene { return newScene(vary.Unusual, "null", "nagios", "OK | a=2 b=3", "OK") }, []rule{
		{"none is left", "says-ok", func(*scene) {}},
		{"one is", "pass", func(s *scene) { s.Result = prints("OK | a=2") }},
		{"it never had one", "pass", func(s *scene) { s.Healthy = prints("OK") }},
		{"it complains", "pass", func(s *scene) { s.Result.Stderr.Data = []byte("no data\n") }},
		{"another kind", "pass", func(s *scene) { s.Fault.Kind.Name = "empty-list" }},
	})
}

func TestHowAScriptTookAChangedInput(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*scene)
		coped, sign bool
	}{
		"the same":             {func(*scene) {}, true, false},
		"a flag":               {func(s *scene) { s.Result = prints("up 0") }, true, true},
		"a flag with no fault": {func(s *scene) { s.Result, s.Fault = prints("up 0"), nil }, true, false},
		"bad output":           {func(s *scene) { s.Result = prints("up None") }, false, false},
		"a crash":              {func(s *scene) { s.Result.Stderr.Data = crashAt(3) }, false, true},
		"a hang":               {func(s *scene) { s.Result.Stopped = spec.StopMaxWait }, false, false},
		"an unanswered call":   {func(s *scene) { s.Result.Effects.Calls = []spec.Call{{Stub: -1}} }, false, false},
	} {
		s := newScene(vary.Broken, "failing", "prometheus", "up 1", "up 1")
		c.change(s)
		if got := faults.Inspect(s.Leg, s.Evidence); got.Coped() != c.coped || (got.Sign != "") != c.sign {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
