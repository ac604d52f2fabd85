package runner

import (
	"cmp"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// BaseSpec describes the sandbox of a leg, without its command. The script's file holds source if that is not nil.
func BaseSpec(p *plan.Plan, leg *plan.Leg, language subject.Launcher, script string, source []byte) sandbox.Spec {
	spec := sandbox.Spec{
		Script: script, As: leg.As, Dir: p.Dir, Start: leg.Cwd, Env: leg.Environment(language), Stdin: leg.Stdin,
		Umask:   0o022,
		Timeout: leg.Timeout, RunFor: leg.RunFor, Runs: leg.Runs, HostNetwork: leg.Network == "host",
		Writable: slices.Concat(p.Live, p.Globs(leg.Writes).Bases()), Given: slices.Clip(leg.Given),
		Limits: leg.Limits, Caches: language.Caches(), User: accountOf(leg.User),
		Connect: leg.Connect, Clock: leg.Clock, Hostname: leg.Hostname, Disks: leg.Disks,
		HideProcesses: leg.HideProcesses,
	}
	for _, stub := range leg.HTTP {
		spec.HTTP = append(spec.HTTP, stub.HTTPStub)
	}
	for _, stub := range leg.Sockets {
		spec.Sockets = append(spec.Sockets, stub.SocketStub)
	}
	for _, stub := range leg.Stubs {
		spec.Stubs = append(spec.Stubs, stub.Stub)
	}
	if source != nil {
		fixture := sandbox.Given{Path: sandbox.Resolve(script), Data: source}
		if info, err := os.Stat(script); err == nil {
			fixture.Mode = new(info.Mode().Perm())
		}
		spec.Given = append(spec.Given, fixture)
	}
	return spec
}

func accountOf(u *user.User) *sandbox.Account {
	if u == nil {
		return nil
	}
	id := func(text string) uint32 {
		number, _ := strconv.ParseUint(text, 10, 32)
		return uint32(number)
	}
	groups, _ := u.GroupIds()
	return &sandbox.Account{UID: id(u.Uid), GID: id(u.Gid), Groups: quote.Each(groups, id)}
}

// spec describes a run of the subject, or of the baseline, through a job.
func (r *Runner) spec(job Job, script evidence.Script) sandbox.Spec {
	leg, language := job.Leg, script.Language
	spec := BaseSpec(r.Plan, leg, language, script.Reading.Path, script.Source)
	spec.Args = slices.Concat(language.Command(script.Reading), []string{sandbox.ScriptPath}, leg.Args)
	spec.Watch, spec.CollectSuffixes = language.Watch(script.Reading), append(format.Extensions(), check.LogSuffix)
	if len(spec.Stubs) > 0 {
		spec.SearchPath = script.Reading.SearchPath
	}
	if leg.Recorded {
		spec.Watch.Inputs = subject.Sources(script.Reading)
	}
	if job.Environment.Apply(&spec, language, leg.Secrets().Variables); job.Environment.FindsInterpreter {
		spec.Args = slices.Replace(spec.Args, 0, 1, findInterpreter(script.Reading, spec.Env)...)
	}
	if script.Reading.Folder != "" {
		spec.Start = script.Reading.WorkingFolder(cmp.Or(spec.Start, spec.Dir), spec.Env)
	}
	if job.varies() {
		// The seed is fixed, so that it differs only in the runs that are meant to vary it.
		spec.Env = environment.WithVariables(spec.Env, language.HashSeed(1)...)
	}
	stdoutFormat := ""
	for _, output := range leg.Outputs {
		switch output.Kind {
		case check.File:
			spec.Collect = append(spec.Collect, output.Paths(sandbox.Resolve)...)
		case check.Stdout:
			stdoutFormat = output.Format
		}
	}
	if leg.RunFor == 0 || leg.Exit != nil {
		spec.Accept = check.ExpectedExits(leg.Exit, stdoutFormat)
	}
	spec.Excerpt = language.CrashMarker()
	if severity := leg.Severity["traceback"]; spec.Excerpt != "" && (severity == "" || severity == "fail") {
		// Only the last run's output is kept whole, so a run that plainly crashes is made the last.
		spec.Alarm = language.CrashMarker() + "\n"
	}
	for _, secret := range leg.Secrets().Credentials() {
		spec.Watch.Secrets = append(spec.Watch.Secrets, secret.Value)
	}
	if job.Fault != nil {
		watchForFaults(&spec)
		job.Fault.Trials[job.Trial].Apply(&spec)
	}
	return spec
}

const envProgram = "/usr/bin/env"

// findInterpreter returns the program that a shebang with env would start, given these variables. If there is none, it
// returns env itself, which then fails as it would in production.
func findInterpreter(reading *subject.Reading, env []string) []string {
	if reading.Searched == "" {
		return []string{reading.Interpreter.Path}
	}
	for _, entry := range reading.Environment(env) {
		search, isPath := strings.CutPrefix(entry, "PATH=")
		for _, dir := range filepath.SplitList(search) {
			if path, err := exec.LookPath(filepath.Join(dir, reading.Searched)); isPath && err == nil &&
				filepath.IsAbs(path) {
				return []string{path}
			}
		}
	}
	return []string{envProgram, reading.Searched}
}

// probeSpec starts the subject's interpreter just as the job does, on a program that describes its environment.
func (r *Runner) probeSpec(spec sandbox.Spec) sandbox.Spec {
	probe := r.Subject.Language.ProbeCommand(r.Subject.Reading)
	if len(spec.Args) > 1 && spec.Args[0] != envProgram && probe[0] == r.Subject.Reading.Interpreter.Path {
		probe[0] = spec.Args[0]
	}
	spec.Args = probe
	spec.RunFor, spec.Runs, spec.Collect = 0, 1, nil
	spec.Timeout, spec.Limits = max(spec.Timeout, plan.DefaultLeg().Timeout), plan.DefaultLeg().Limits
	return spec
}
