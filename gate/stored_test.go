package gate

import (
	"bytes"
	"slices"
	"testing"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// testdata/stored holds what users of the first release have on disk. It is never regenerated.

func TestStoredEvidenceReplaysAgainstStoredPlan(t *testing.T) {
	r := NewSession("", 1).newRun(Options{Plan: "testdata/stored/gate.toml"})
	if r.err != nil {
		t.Fatal(r.err)
	}
	// The interpreter is taken to be the recorded one, which this machine need not have.
	_, digest, _ := subject.Digest(r.plan.Subject)
	reading := &lang.Reading{
		Path: r.plan.Subject, SHA256: digest,
		Interpreter: lang.Interpreter{Path: "/usr/bin/python3", Version: "3.11.2"},
	}
	source, err := evidence.Replay("testdata/stored/evidence-1", digest, nil)
	if err != nil {
		t.Fatal(err)
	}
	script := evidence.Script{Language: subject.Default(), Reading: reading}
	replayer := runner.New(r.plan, r.secrets)
	replayer.Subject, replayer.Source = script, source
	if err := r.runLegs(t.Context(), replayer); err != nil {
		t.Fatal(err)
	}
	stored, err := verdict.Load("testdata/stored/verdict-1.json")
	if err != nil {
		t.Fatal(err)
	}
	// The stored script makes out.json in place, which the first release missed. Nor did that judge as cron does.
	for _, legs := range [][]verdict.Leg{stored.Legs, r.verdict.Legs} {
		for i := range legs {
			legs[i].Checks = slices.DeleteFunc(legs[i].Checks, func(c verdict.Check) bool {
				return c.ID == "atomic" || c.ID == "agent" && c.Status == verdict.StatusPass
			})
			legs[i].Status = verdict.WorstOf(legs[i].Checks)
		}
	}
	got, _ := files.EncodeJSON(r.verdict.Legs)
	if want, _ := files.EncodeJSON(stored.Legs); !bytes.Equal(got, want) {
		t.Errorf("the legs replay as\n%s", got)
	}
}
