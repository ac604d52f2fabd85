package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/tomlfile"
)

// set replaces a default if the key is there.
func set[T any](field *T, v tomlfile.Value, read func(tomlfile.Value) T) {
	if v.Present() {
		*field = read(v)
	}
}

func listOf[T any](read func(tomlfile.Value) T) func(tomlfile.Value) []T {
	return func(v tomlfile.Value) []T { return tomlfile.Each(v, read) }
}

func between(least, most int) func(tomlfile.Value) int {
	return func(v tomlfile.Value) int { return v.Int(least, most) }
}

func oneOf(words ...string) func(tomlfile.Value) string {
	return func(v tomlfile.Value) string { return v.Choice(words...) }
}

// readLeg applies a table's leg keys to a copy of the defaults.
func (r *reader) readLeg(t *tomlfile.Table, leg Leg) Leg {
	args, inheritedRunFor := t.Get("args"), leg.RunFor > 0
	set(&leg.Args, args, listOf(scalar))
	leg.OwnArgs = args.Present()
	set(&leg.PassEnv, t.Get("pass_env"), listOf(func(v tomlfile.Value) string { return variableName(v, v.Name()) }))
	if stdin, present := r.textOrFile(t, "stdin"); present {
		leg.Stdin = stdin
	}
	set(&leg.As, t.Get("as"), fileName)
	set(&leg.Cwd, t.Get("cwd"), r.path)
	set(&leg.Exit, t.Get("exit"), listOf(between(0, 255)))
	set(&leg.Timeout, t.Get("timeout"), tomlfile.Value.Duration)
	leg.OwnTimeout = leg.OwnTimeout || t.Get("timeout").Present()
	set(&leg.RunFor, t.Get("run_for"), tomlfile.Value.Duration)
	set(&leg.Runs, t.Get("runs"), between(1, 1000))
	set(&leg.Writes, t.Get("writes"), listOf(r.glob))
	set(&leg.Network, t.Get("network"), oneOf("none", "host"))
	r.readAgent(t, &leg)
	set(&leg.Under, t.Get("under"), listOf(oneOf(environment.Names()...)))
	r.readFaults(t, &leg)
	set(&leg.Limits.Output, t.Get("max_output"), tomlfile.Value.Size)
	set(&leg.Limits.Disk, t.Get("max_disk"), tomlfile.Value.Size)
	set(&leg.Limits.Memory, t.Get("max_memory"), tomlfile.Value.Size)
	set(&leg.Limits.Tasks, t.Get("max_processes"), between(1, 20_000))
	if leg.Timeout == 0 {
		t.Get("timeout").Fail("timeout must be more than zero")
	}
	if runFor := t.Get("run_for"); runFor.Present() && leg.RunFor == 0 && !inheritedRunFor {
		runFor.Fail("run_for must be more than zero, unless it turns off the default's")
	}
	if leg.Exit != nil && len(leg.Exit) == 0 {
		t.Get("exit").Fail("exit needs at least one code")
	}

	leg.Env = merged(leg.Env, t.Get("env"),
		func(v tomlfile.Value) (string, string) { return variableName(v, v.Key()), scalar(v) })
	leg.Severity = merged(leg.Severity, t.Get("severity"), r.severity)
	if entries := t.Get("given").Table().Entries(); len(entries) > 0 {
		r.mergeGiven(entries, &leg)
	}
	set(&leg.Recorded, t.Get("recorded"), tomlfile.Value.Bool)
	set(&leg.RecordedFrom, t.Get("recorded_from"), tomlfile.Value.Digest)
	if stubs := tomlfile.Each(t.Get("stub"), r.readStub); len(stubs) > 0 {
		leg.Stubs = append(stubs, leg.Stubs...)
	}
	r.readServices(t, &leg)
	r.readMachine(t, &leg)
	dateGiven(&leg)
	leg.Outputs = r.readOutputs(t, leg.Outputs)
	return leg
}

// validateLeg checks what only the merged keys can show.
func (r *reader) validateLeg(t *tomlfile.Table, leg Leg) {
	if len(slices.Compact(slices.Sorted(slices.Values(leg.Under)))) != len(leg.Under) {
		t.Get("under").Fail("under names an environment twice")
	}
	if faults := t.Get("faults"); faults.Present() && len(leg.FaultKinds) > 0 && leg.Admission {
		faults.Fail("faults needs a leg that is not for admission")
	}
	validateServices(t, leg)
	validateClock(t, leg)
	r.validateGiven(leg)
	for _, output := range leg.Outputs {
		if err := r.words.CheckOutput(output); err != nil {
			t.Fail("%s: %v", output.Name, err)
		}
	}
}

func merged(base map[string]string, v tomlfile.Value, read func(tomlfile.Value) (key, value string)) map[string]string {
	if !v.Present() {
		return base
	}
	all := map[string]string{}
	maps.Copy(all, base)
	for _, entry := range v.Table().Entries() {
		key, value := read(entry)
		all[key] = value
	}
	return all
}

// scalar takes a bare whole number for its digits, as in args = ["--port", 9100].
func scalar(v tomlfile.Value) string {
	if number, ok := v.Raw().(int64); ok {
		return strconv.FormatInt(number, 10)
	}
	return v.Word()
}

func variableName(v tomlfile.Value, name string) string {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		v.Fail("%q cannot be the name of a variable", name)
	}
	return name
}

func fileName(v tomlfile.Value) string {
	name := v.Name()
	if strings.Contains(name, "/") || name == "." || name == ".." {
		v.Fail("%s must be a bare name, with no folder", v.Key())
	}
	return name
}

func (r *reader) severity(v tomlfile.Value) (id, level string) {
	id = strings.ToLower(v.Key())
	switch {
	case slices.Contains(r.words.AdjustableChecks, id):
	case slices.Contains(r.words.Checks, id):
		v.Fail("the severity of %q cannot be changed", id)
	default:
		v.Fail("unknown check %q; %s", v.Key(), tomlfile.Suggest(id, r.words.AdjustableChecks))
	}
	level = strings.ToLower(v.Text())
	if !slices.Contains([]string{"fail", "warn", "off"}, level) {
		v.Fail(`the severity of %s must be "fail", "warn" or "off"`, id)
	}
	return id, level
}

func (r *reader) where(v tomlfile.Value) string { return fmt.Sprintf("%s:%d", r.name, v.Line()) }
