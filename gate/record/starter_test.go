package record

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

func judged(id string, status verdict.Status) func(*realRun) {
	return func(r *realRun) { r.Leg.Checks = append(r.Leg.Checks, verdict.Check{ID: id, Status: status}) }
}

func effects(change func(*spec.Effects)) func(*realRun) {
	return func(r *realRun) { change(&r.Result.Effects) }
}

func TestAStarterPlan(t *testing.T) {
	carried := all(writes("s", "1", 0o644), effects(func(e *spec.Effects) { e.Writes[0].Carried = true }))
	lacksRaid := effects(func(e *spec.Effects) { e.Missing = list("raid") })
	failed := judged("exit", verdict.StatusFail)
	var series strings.Builder
	for i := range 301 {
		fmt.Fprintf(&series, "m%03d 1\n", i)
	}
	for name, c := range map[string]struct {
		change       func(*realRun)
		healthy      bool
		holds, lacks []string
	}{
		"series":                {all(), true, list(`format = "prometheus"`, `require = ["jobs"]`, "writes = []", "# textfile"), list("runs", "exit", "network")},
		"many series":           {prints(series.String()), true, list(`"m299"`, "the first 300 of 301"), list("m300")},
		"lists":                 {prints(`{"a": [1], "b": [], "c'": [1]}`), true, list(`assert = ["len(data['a']) > 0"]`), nil},
		"text":                  {prints("all is well\n"), true, list(`format = "text"`), list("require")},
		"a status":              {all(prints("WARNING: hot | t=9\n"), func(r *realRun) { r.Result.Exit = 1 }), true, list("exit = 1"), nil},
		"a status of a failure": {all(prints("WARNING: hot | t=9\n"), failed), false, nil, list("exit =")},
		"Munin's config":        {prints("graph_title Load\nload.label load\n"), true, nil, list("fetch")},
		"a new folder":          {effects(func(e *spec.Effects) { e.Writes = []spec.Write{{Path: "/srv/d", Folder: true, Carried: true}} }), true, nil, list("runs")},
		"a plain write":         {writes("s", "1", 0o644), true, nil, list("runs")},
		"files that cannot be read": {all(writes("a", "1", 0o644), writes("b", "1", 0o644), func(r *realRun) {
			r.Result.Files[0].Problem, r.Result.Files[1].Truncated = "no", true
		}), true, list("checks 2 more"), list("[file")},
		"a missing input":            {judged("inputs", verdict.StatusWarn), false, nil, list("require")},
		"a complaint of the shell's": {judged("diagnostic", verdict.StatusWarn), false, nil, list("require")},
		"one of Python's":            {all(judged("diagnostic", verdict.StatusWarn), func(r *realRun) { r.Reading.Python.Path = "/p" }), true, list("require"), nil},
		"one of two programs": {all(failed, effects(func(e *spec.Effects) { e.Missing, e.NotFound = list("a", "b"), []spec.Call{{Program: "b"}} })),
			false, list(`# program = "a"`, "\nprogram = \"b\""), nil},
		"a masked token":  {all(withArgs("FAKEt0ken99", "db://me:FAKE@h"), func(r *realRun) { r.Leg.Args = list("***", "db://me:***@h") }), true, list("@h"), list("FAKE")},
		"Munin":           {prints("load.value 1\n"), true, list(`name = "fetch"`, `args = ["config"]`), nil},
		"a file":          {all(prints(""), writes("o.json", "[1]", 0o644)), true, list(`[file."o.json"]`, `live = ["o.json"]`), list("[stdout]")},
		"a dated file":    {all(prints(""), writes("r-20300506", "1", 0o644)), true, list(`severity.data = "fail"`, "checks 1 more"), list("live")},
		"a lock":          {writes("x.lock", "1", 0o644), true, nil, list("[file")},
		"state":           {carried, true, list("runs = 2"), list("interval")},
		"Munin's state":   {all(carried, func(r *realRun) { r.Plan.Legs[0].Env = map[string]string{"MUNIN_STATEFILE": "/s"} }), true, list(`interval = "5m`), nil},
		"a denied write":  {effects(func(e *spec.Effects) { e.Denied = []spec.Denial{{Path: "/srv/a*"}} }), true, list(`/srv/a\\*`), nil},
		"a connection":    {effects(func(e *spec.Effects) { e.Connects = []spec.Connect{{Blocked: true}} }), true, list(`# network = "host"`), nil},
		"programs":        {effects(func(e *spec.Effects) { e.Programs = list("/bin/df", "/bin/awk") }), true, list(`# program = "/bin/df"`), list("awk")},
		"an optional one": {lacksRaid, true, list(`# program = "raid"`), nil},
		"a needed one":    {all(lacksRaid, failed), false, list("\nprogram = \"raid\""), list("require")},
		"sudo":            {all(effects(func(e *spec.Effects) { e.Missing = list("sudo") }), failed), false, list("sudo is missing"), list("program =")},
		"no data":         {all(prints(""), failed), false, list("matches = "), nil},
		"no series":       {prints("# TYPE a gauge\n"), false, list("It held no data"), nil},
		"an error":        {prints("Error: no\n"), false, list(`lacks = "Error:"`), nil},
		"a crash":         {judged("traceback", verdict.StatusWarn), false, nil, list("require")},
		"a doubt":         {judged("network", verdict.StatusUnknown), false, nil, list("require")},
		"a write":         {judged("writes", verdict.StatusFail), true, list("require"), nil},
		"a leftover": {effects(func(e *spec.Effects) {
			e.Writes = []spec.Write{{Path: "/srv/tmpab12cd34", Op: spec.OpCreate, Temporary: true}}
		}), false, list("writes = []"), nil},
		"a secret": {all(withArgs("--password", "FAKEword", "-w", "9"), func(r *realRun) { r.Leg.Args = list("--password", "***", "-w", "9") }),
			true, list(`"--password", "madeup1x", "-w", "9"`, "A made-up value stands"), list("FAKE")},
		"a file that it names": {func(r *realRun) {
			os.WriteFile(r.Plan.Dir+"/data", nil, 0o644)
			os.WriteFile(r.Plan.Dir+"/tool", nil, 0o755)
			r.Reading.Strings = list("data", "tool", "gone", "/proc/stat", "/")
		}, true, list(`live = ["data"]`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			run := plainRun(t)
			c.change(&run)
			s := draftStarter(run.observation)
			expectPieces(t, s.text(), c.holds, c.lacks)
			if s.healthy != c.healthy {
				t.Errorf("healthy: %t", s.healthy)
			}
		})
	}
}

func TestAPlanIsExtended(t *testing.T) {
	const old = "[stdout]\nmatches = '\\S'\n"
	states := func(format string) func(*realRun) {
		return func(r *realRun) { r.Plan.Legs[0].Outputs = []plan.Output{{Kind: plan.Stdout, Format: format}} }
	}
	for name, c := range map[string]struct {
		change       func(*realRun)
		missing      []string
		holds, lacks []string
	}{
		"its stand-in":     {states(""), nil, list("[stdout]\nformat = \"prometheus\""), list("matches")},
		"a stated format":  {states("text"), nil, list(old), list("require")},
		"a program":        {states(""), list("raid"), list(old, `program = "raid"`), list("require")},
		"a stub of a hint": {all(states(""), func(r *realRun) { r.Wanted = list("[[http]]") }), nil, list(old + "\n[[http]]\n"), list("require")},
		"a failure":        {all(states(""), judged("exit", verdict.StatusFail)), nil, list(old), list("format")},
		"no output":        {all(states(""), prints("")), nil, list(old), list("format")},
	} {
		t.Run(name, func(t *testing.T) {
			run := plainRun(t)
			c.change(&run)
			expectPieces(t, extendText(old, run.observation, c.missing, 2), c.holds, c.lacks)
		})
	}
}

func TestWhichMissingProgramsGetAStub(t *testing.T) {
	leg := func(status verdict.Status, missing ...string) verdict.Leg {
		return verdict.Leg{Status: status, Effects: verdict.Effects{Missing: missing}}
	}
	v := &verdict.Verdict{Legs: []verdict.Leg{leg(verdict.StatusPass, "a"), leg(verdict.StatusFail, "b", "sudo", "./c"), leg(verdict.StatusFail, "b")}}
	p := plainRun(t).Plan
	if got := neededPrograms(p, v); !slices.Equal(got, list("b", p.Dir+"/c")) {
		t.Errorf("got %q", got)
	}
}
