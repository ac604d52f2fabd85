package runner

import (
	"os"
	"os/user"
	"slices"
	"strconv"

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
		Script: script, As: leg.As, Dir: p.Dir, Env: leg.Environment(language), Stdin: leg.Stdin, Umask: 0o022,
		Timeout: leg.Timeout, RunFor: leg.RunFor, Runs: leg.Runs, HostNetwork: leg.Network == "host",
		Writable: slices.Concat(p.Live, p.Globs(leg.Writes).Bases()), Given: slices.Clip(leg.Given),
		Limits: leg.Limits, Caches: language.Caches(), User: accountOf(leg.User),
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
	spec.Watch.Files = r.Spare
	job.Environment.Apply(&spec, language)
	if job.varies() {
		// The seed is fixed, so that it differs only in the runs that are meant to vary it.
		spec.Env = environment.WithVariables(spec.Env, language.HashSeed(1)...)
	}
	stdoutFormat := ""
	for _, output := range leg.Outputs {
		switch output.Kind {
		case check.File:
			spec.Collect = append(spec.Collect, output.Path)
		case check.Stdout:
			stdoutFormat = output.Format
		}
	}
	if leg.RunFor == 0 || leg.Exit != nil {
		spec.Accept = check.ExpectedExits(leg.Exit, stdoutFormat)
	}
	spec.Excerpt = language.CrashMarker()
	if severity := leg.Severity["traceback"]; severity == "" || severity == "fail" {
		// Only the last run's output is kept whole, so a run that plainly crashes is made the last.
		spec.Alarm = language.CrashMarker() + "\n"
	}
	if job.Fault != nil {
		spec.Stubs = job.Fault.Apply(spec.Stubs)
	}
	return spec
}

// probeSpec starts the subject's interpreter just as the job does, on a program that describes its environment.
func (r *Runner) probeSpec(spec sandbox.Spec) sandbox.Spec {
	spec.Args = r.Subject.Language.ProbeCommand(r.Subject.Reading)
	spec.RunFor, spec.Runs, spec.Collect = 0, 1, nil
	spec.Timeout, spec.Limits = max(spec.Timeout, plan.DefaultLeg().Timeout), plan.DefaultLeg().Limits
	return spec
}
