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
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// BaseSpec describes the sandbox of a leg, without its command. The script's file holds source if that is not nil.
func BaseSpec(p *plan.Plan, leg *plan.Leg, language subject.Launcher, script string, source []byte) spec.Spec {
	s := spec.Spec{
		Script: script, As: leg.As, Dir: p.Dir, Start: leg.Cwd, Env: leg.Environment(language), Stdin: leg.Stdin,
		Umask:   0o022,
		Timeout: leg.Timeout, RunFor: leg.RunFor, Runs: leg.Runs, HostNetwork: leg.Network == "host",
		Writable: slices.Concat(p.Live, p.Globs(leg.Writes).Bases()), Given: slices.Clip(leg.Given),
		Limits: leg.Limits, Caches: language.Caches(), User: accountOf(leg.User),
		Connect: leg.Connect, Clock: leg.Clock, Hostname: leg.Hostname, Disks: leg.Disks,
		HideProcesses: leg.HideProcesses,
	}
	for _, stub := range leg.HTTP {
		s.HTTP = append(s.HTTP, stub.HTTPStub)
	}
	for _, stub := range leg.Sockets {
		s.Sockets = append(s.Sockets, stub.SocketStub)
	}
	for _, stub := range leg.Stubs {
		s.Stubs = append(s.Stubs, stub.Stub)
	}
	if source != nil {
		fixture := spec.Given{Path: sandbox.Resolve(script), Data: source}
		if info, err := os.Stat(script); err == nil {
			fixture.Mode = new(info.Mode().Perm())
		}
		s.Given = append(s.Given, fixture)
	}
	return s
}

func accountOf(u *user.User) *spec.Account {
	if u == nil {
		return nil
	}
	id := func(text string) uint32 {
		number, _ := strconv.ParseUint(text, 10, 32)
		return uint32(number)
	}
	groups, _ := u.GroupIds()
	return &spec.Account{UID: id(u.Uid), GID: id(u.Gid), Groups: lists.Map(groups, id)}
}

// spec describes a run of the subject, or of the baseline, through a job.
func (r *Runner) spec(job Job, script evidence.Script) spec.Spec {
	leg, language := job.Leg, script.Language
	s := BaseSpec(r.Plan, leg, language, script.Reading.Path, script.Source)
	s.Args = slices.Concat(language.Command(script.Reading), []string{spec.ScriptPath}, leg.Args)
	s.Watch, s.CollectSuffixes = language.Watch(script.Reading), append(format.Extensions(), check.LogSuffix)
	if len(s.Stubs) > 0 {
		s.SearchPath = script.Reading.SearchPath
	}
	if leg.Recorded {
		s.Watch.Inputs = subject.Sources(script.Reading)
	}
	job.Environment.Apply(&s, language, leg.Secrets().Variables)
	if job.Environment.FindsInterpreter {
		s.Args = slices.Replace(s.Args, 0, 1, findInterpreter(script.Reading, s.Env)...)
	}
	if script.Reading.Folder != "" {
		s.Start = script.Reading.WorkingFolder(cmp.Or(s.Start, s.Dir), s.Env)
	}
	if job.varies() {
		// The seed is fixed, so that it differs only in the runs that are meant to vary it.
		s.Env = environment.WithVariables(s.Env, language.HashSeed(1)...)
	}
	stdoutFormat := ""
	for _, output := range leg.Outputs {
		switch output.Kind {
		case check.File:
			s.Collect = append(s.Collect, output.Paths(sandbox.Resolve)...)
		case check.Stdout:
			stdoutFormat = output.Format
		}
	}
	if leg.RunFor == 0 || leg.Exit != nil {
		s.Accept = check.ExpectedExits(leg.Exit, stdoutFormat)
	}
	s.Excerpt = language.CrashMarker()
	if severity := leg.Severity["traceback"]; s.Excerpt != "" && (severity == "" || severity == "fail") {
		// Only the last run's output is kept whole, so a run that plainly crashes is made the last.
		s.Alarm = language.CrashMarker() + "\n"
	}
	for _, secret := range leg.Secrets().Credentials() {
		s.Watch.Secrets = append(s.Watch.Secrets, secret.Value)
	}
	if job.Fault != nil {
		watchForFaults(&s)
		job.Fault.Trials[job.Trial].Apply(&s)
	}
	return s
}

const envProgram = "/usr/bin/env"

// findInterpreter returns the program that a shebang with env would start, given these variables. If there is none, it
// returns env itself, which then fails as it would in production.
func findInterpreter(reading *lang.Reading, env []string) []string {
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
func (r *Runner) probeSpec(spec spec.Spec) spec.Spec {
	probe := r.Subject.Language.ProbeCommand(r.Subject.Reading)
	if len(spec.Args) > 1 && spec.Args[0] != envProgram && probe[0] == r.Subject.Reading.Interpreter.Path {
		probe[0] = spec.Args[0]
	}
	spec.Args = probe
	spec.RunFor, spec.Runs, spec.Collect = 0, 1, nil
	spec.Timeout, spec.Limits = max(spec.Timeout, plan.DefaultLeg().Timeout), plan.DefaultLeg().Limits
	return spec
}
