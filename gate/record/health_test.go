package record

import (
	"testing"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

func TestOnlyAHealthyRunIsSaved(t *testing.T) {
	failed := call("psql", "", 2)
	failed.Err = []byte("no such role\n")
	aloud := func(r *realRun) { r.Result.Stderr.Data = failed.Err }
	settings, answer := uses(read("/srv/app/c", "1", 0o644)), runs(call("queue", "", 0))
	fails := func(id string) func(*realRun) {
		return func(r *realRun) { r.Leg.Checks = []verdict.Check{{ID: id, Status: verdict.StatusFail}} }
	}
	exits := func(code int) func(*realRun) { return all(fails("exit"), func(r *realRun) { r.Result.Exit = code }) }
	states := func(stdout plan.Output) func(*realRun) {
		return func(r *realRun) { r.Plan.Legs[0].Outputs = []plan.Output{stdout} }
	}
	missing := func(r *realRun) {
		r.Leg.Checks = []verdict.Check{{ID: "inputs", On: "stdout", Status: verdict.StatusWarn, Detail: "no file"}}
	}
	force := func(r *realRun) { r.Force = true }
	denied := connects(talk(80, message("GET / HTTP/1.1", ""), message("HTTP/1.1 403 Forbidden", "")))
	const badCheck = "<<<local>>>\n0 Gateway uplink rtt=1 fine\n"
	for _, c := range []struct {
		name   string
		change func(*realRun)
		saved  string // a piece of the plan, or "" if the run is refused
	}{
		{"data", all(), "exit = 0"},
		{"a true 0", all(prints("jobs 0\n"), runs(call("pgrep x", "", 1))), "status = 1"},
		{"a 0 from a program that failed", all(prints("jobs 0\n"), settings, runs(failed), aloud), ""},
		{"a 0 for a missing file", all(prints("jobs 0\n"), settings, missing), ""},
		{"a 0 from a program, with no settings", all(prints("jobs 0\n"), answer, missing), "no file; see"},
		{"a number with nothing behind it", all(runs(failed), aloud), ""},
		{"a failure that the script expects", all(prints("jobs 0\n"), runs(failed)), "psql exited 2"},
		{"a failure with a fallback", all(runs(failed, call("other", "17", 0)), aloud), "psql exited 2"},
		{"a refusal by the server", all(prints("up 0\n"), denied), ""},
		{"one that is forced", all(prints("up 0\n"), denied, force), "--force"},
		{"a word that looks like an error", all(prints("Error: none today\n"), answer), `format = "text"`},
		{"a usage message", prints("Usage: x NAME\n"), ""},
		{"an empty queue", all(prints(""), answer), "empty = true"},
		{"an empty family", all(prints("# TYPE a gauge\n"), answer), "empty = true"},
		{"silence with no input", prints(""), ""},
		{"silence that the plan allows", all(prints(""), states(plan.Output{Empty: true})), "empty = true"},
		{"silence after an error", all(prints(""), settings, aloud), ""},
		{"an invalid output", prints(badCheck), ""},
		{"a field with no value", prints("rows.value \n"), ""},
		{"an invalid file", writes("o.json", "{", 0o644), ""},
		{"an output that is said to be text", all(prints(badCheck), states(plan.Output{Format: "text"})),
			`format = "text"`},
		{"one that is not in the stated format", states(plan.Output{Format: "json"}), ""},
		{"bad performance data", prints("OK: up | os=Linux 6\n"), "not valid nagios"},
		{"a warning with no status word", all(prints("91% used|used=91%;90;95\n"), exits(1)), `format = "nagios"`},
		{"an unknown state", all(prints("no idea|used=U\n"), exits(3)), ""},
		{"an exit code", exits(1), ""},
		{"a code that the plan expects", all(prints("up 0\n"), denied, func(r *realRun) { r.Result.Exit, r.Plan.Legs[0].Exit = 2, []int{2} }), "exit = 2"},
		{"a status other than the plan's", all(prints("WARNING|a=1\n"), exits(1), func(r *realRun) { r.Plan.Legs[0].Exit = []int{0} }), ""},
		{"a status with no performance data", all(prints("91% used\n"), exits(1)), ""},
		{"a number from a file, after a failure", all(settings, runs(failed), aloud), "psql exited 2"},
		{"the same in a published file", all(prints(""), writes("o.json", `{"a": 1}`, 0o644), settings, runs(failed), aloud), "psql exited 2"},
		{"a failure that it prints", all(prints("no such role\n"), runs(failed)), ""},
		{"a failure and then a server", all(runs(failed), aloud, gets("", "17")), "psql exited 2"},
		{"a redirection", all(prints("up 0\n"), connects(talk(80, message("GET / HTTP/1.1", ""), message("HTTP/1.1 399 Moved", "")))), "399"},
		{"silence after a listing", all(prints(""), uses(listing("/srv/spool"))), "empty = true"},
		{"silence with a missing program", all(prints(""), answer, effects(func(e *spec.Effects) { e.Missing = list("a") })), ""},
		{"only NaN", all(prints("jobs NaN\n"), answer, missing), ""},
		{"a crash that was only logged", judged("traceback", verdict.StatusWarn), ""},
		{"a check that is unknown", judged("network", verdict.StatusUnknown), ""},
		{"a warning", judged("secrets", verdict.StatusWarn), "exit = 0"},
		{"checks that need a plan", all(fails("data"), judged("writes", verdict.StatusFail), judged("sandbox", verdict.StatusUnknown)), "exit = 0"},
		{"a signal", all(fails("exit"), force, func(r *realRun) { r.Result.Signal = 9 }), ""},
		{"an early end", all(fails("exit"), force, func(r *realRun) { r.Plan.Legs[0].RunFor = 1 }), ""},
		{"one that was told to stop", func(r *realRun) { r.Result.Lasted, r.Result.Signal = true, 15 }, "jobs 17"},
		{"the same, forced", all(fails("traceback"), force, func(r *realRun) { r.Result.Lasted, r.Plan.Legs[0].RunFor = true, 1 }), "run_for"},
		{"a number for a missing file, with no input", missing, ""},
		{"a number for a missing file", all(settings, missing), "no file; see"},
		{"a report of a missing file", judged("inputs", verdict.StatusWarn), "exit = 0"},
		{"a status and an early end", all(prints("WARNING|a=1\n"), exits(1), func(r *realRun) { r.Plan.Legs[0].RunFor = 1 }), ""},
		{"a status word alone", all(prints("WARNING: hot\n"), exits(1)), ""},
		{"a warning after a failure", all(prints("WARNING|a=1\n"), exits(1), settings, runs(failed), aloud), ""},
		{"NaN after a failure", all(prints("a NaN\nb 0\n"), settings, runs(failed), aloud), ""},
		{"a number in a text after one", all(prints("there are 4 of them\n"), settings, runs(failed), aloud), "psql exited 2"},
		{"a 0 in a text after one", all(prints("there are 0 of them\n"), settings, runs(failed), aloud), ""},
		{"a program that fails and answers", all(runs(failed), aloud, func(r *realRun) { r.Result.Recording.Runs[0].Out = []byte("17") }), "status = 2"},
		{"one of two servers refuses", all(prints("up 0\n"), denied, func(r *realRun) {
			r.Result.Recording.Connections = append(r.Result.Recording.Connections, talk(7, "a", "1"))
		}), "403"},
		{"silence after reading itself", all(prints(""), func(r *realRun) { uses(read(r.Plan.Subject, "", 0o644))(r) }), ""},
		{"an invalid output that is forced", all(prints(badCheck), force), "writes = []  # all that it may write\n\n"},
		{"a file that is said to be text", all(writes("o.json", "{", 0o644), func(r *realRun) {
			r.Plan.Legs[0].Outputs = []plan.Output{{Kind: plan.Stderr, Format: "json"}, {Kind: plan.File, Path: "/srv/a", Format: "json"},
				{Kind: plan.File, Path: r.Plan.Dir + "/o.json", Format: "text"}}
		}), `leg.file."o.json"`},
		{"bad performance data that is said to be Nagios's", all(prints("OK: up | os=Linux 6\n"), states(plan.Output{Format: "nagios"})), ""},
		{"a crash", fails("traceback"), ""},
		{"a crash that is forced", all(fails("traceback"), force), `severity.traceback = "warn"`},
		{"a run that was cut short", all(fails("deadline"), force,
			func(r *realRun) { r.Result.Stopped = spec.StopDeadline }), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := plainRun(t)
			c.change(&run)
			if saved := run.review(); saved != (c.saved != "") {
				t.Fatalf("saved: %t, with %+v", saved, run.Leg.Checks)
			} else if saved {
				expectPieces(t, show(t, run.Plan.Dir, draftLeg(run).draft()), list(c.saved), nil)
			}
		})
	}
}

func TestAFailureIsNotBlamedOnTheScriptIfTheSandboxMayBeItsCause(t *testing.T) {
	for want, change := range map[verdict.Status]func(*realRun){
		verdict.StatusFail: all(), verdict.StatusUnknown: judged("sandbox", verdict.StatusUnknown),
	} {
		run := plainRun(t)
		all(prints(""), passes("API_TOKEN", "FAKEs3cret99"), change)(&run)
		run.Result.Stderr.Data = []byte("bad FAKEs3cret99\n")
		if run.review() || run.Leg.Status != want {
			t.Errorf("it is %s", run.Leg.Status)
		}
		expectPieces(t, run.Leg.Checks[len(run.Leg.Checks)-1].Detail, list("stderr ends bad *"), list("FAKE"))
	}
}
