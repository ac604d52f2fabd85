package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file records a job as its agent starts it.

// Job records each leg of one of a host's jobs that the plan lacks, and reports each as Record does. Options.Args are
// those that its agent is asked with. It returns the verdict on the whole plan, or nil if it saved no leg.
func Job(
	ctx context.Context, o Options, host *discover.Result, name string, report func(*Recording, *verdict.Verdict),
) *verdict.Verdict {
	legs, err := legsToRecord(o, host, name)
	if err == nil {
		first := jobRecorder(o, legs[0])
		if err = first.prepare(); err == nil {
			err = o.Confirm(append(first.terms(whatRuns(legs), first.Include), unreadParts(host, legs[0].Job)...))
		}
	}
	if err != nil {
		report(nil, verdict.Failure(err))
		return nil
	}
	var last *Recording
	var judged *verdict.Verdict
	for _, leg := range legs {
		saved, v := jobRecorder(o, leg).recordLeg(ctx)
		report(saved, v)
		if saved != nil {
			last, judged = saved, v
		}
		// Its other legs prove little without its data.
		if ctx.Err() != nil || last == nil && leg.Name == "fetch" {
			break
		}
	}
	if last == nil || len(legs) == 1 || ctx.Err() != nil {
		return judged
	}
	s := gate.NewSession(o.Isolation, 0)
	defer s.Close()
	return s.Run(ctx, gate.Options{Plan: last.Plan, Live: o.Live, Debug: o.Debug})[0]
}

func unreadParts(host *discover.Result, job discover.Job) []string {
	if host.Whole(job.Agent) {
		return nil
	}
	return []string{"A part of the configuration of " + job.Agent + " could not be read, so the job may really have " +
		"another account or other variables; see `gate scan`."}
}

func whatRuns(legs []discover.RecordedLeg) string {
	if job := legs[0].Job; len(legs) == 1 {
		return fmt.Sprintf("%s will run once, by the command `%s`", job.Name, job.Shown())
	}
	return fmt.Sprintf("%s will run once for each of %d legs", legs[0].Job.Script, len(legs))
}

// whyNotRecordable returns "" if nothing in its configuration keeps a job from being recorded.
func whyNotRecordable(job discover.Job) string {
	switch {
	case job.Problem != "":
		return job.Problem
	case job.Script == "":
		return "it starts no script, and the gate checks only scripts"
	case job.TakesArguments:
		return fmt.Sprintf("its arguments come from the server; give them, as in `gate record --job %s -- ARGS`",
			job.Name)
	}
	return ""
}

func legsToRecord(o Options, host *discover.Result, name string) ([]discover.RecordedLeg, error) {
	job, err := host.Find(name)
	if err == nil && o.Args != nil && !job.TakesArguments {
		err = fmt.Errorf("%s takes no arguments but those in %s; leave out -- and what follows", job.Name, job.Source)
	} else if err == nil && o.Args != nil {
		job, err = job.With(o.Args)
	}
	if err != nil {
		return nil, err
	}
	if why := whyNotRecordable(job); why != "" {
		return nil, fmt.Errorf("%s, at %s, cannot be recorded: %s", job.Name, job.Source, why)
	}
	legs := host.Legs(job)
	if o.Leg != "" && len(legs) > 1 {
		return nil, fmt.Errorf("%s gets %d legs, each with a name of its own; leave out --leg", job.Name, len(legs))
	}
	legs[0].Name = cmp.Or(o.Leg, legs[0].Name)
	path := cmp.Or(o.Plan, plan.DefaultName)
	if _, err := os.Lstat(path); err != nil {
		return legs, nil
	}
	old, err := plan.Load(path, vocabulary.All())
	if err != nil {
		return nil, err
	}
	if sandbox.Resolve(old.Home) != sandbox.Resolve(job.Script) {
		return nil, fmt.Errorf("%s is there already, and is not the plan of %s; name another with --plan", path,
			job.Script)
	}
	legs = slices.DeleteFunc(legs, func(leg discover.RecordedLeg) bool {
		return slices.ContainsFunc(old.Legs, func(known plan.Leg) bool { return known.Name == leg.Name })
	})
	if len(legs) == 0 {
		return nil, fmt.Errorf("%s has the legs of %s already; --refresh records them again, and --leg NAME adds one",
			path,
			job.Name)
	}
	return legs, nil
}

func jobRecorder(o Options, leg discover.RecordedLeg) *recorder {
	o.Subject, o.Leg, o.Args = leg.Job.Script, leg.Name, nil
	r := &recorder{Options: o, name: leg.Name, base: plan.DefaultLeg(), job: &leg.Job}
	if r.Python == "" {
		r.Interpreter = cmp.Or(r.Interpreter, leg.Job.Interpreter)
	}
	return r
}

func (r *recorder) recordLeg(ctx context.Context) (*Recording, *verdict.Verdict) {
	if err := r.prepare(); err != nil {
		return nil, verdict.Failure(err)
	}
	run, refused := r.observe(ctx, r.Subject)
	if refused != nil {
		for i := range refused.Legs {
			leg := &refused.Legs[i]
			leg.Name, leg.LastError = r.name, r.job.Hide(leg.LastError)
			// A script that fails may well repeat its arguments, which the operator did not type.
			for j, c := range leg.Checks {
				leg.Checks[j].Detail, leg.Checks[j].Hint = r.job.Hide(c.Detail), r.job.Hide(c.Hint)
			}
		}
		return nil, refused
	}
	return r.save(ctx, run)
}

// takeJob puts the job's own keys in the place of those that the plan has for the leg.
func (r *recorder) takeJob() {
	job, base, own := r.job, &r.base, r.job.Leg()
	if !job.TakesArguments { // Otherwise the leg is recorded again, with the arguments that it had.
		base.Args, base.Command, base.Call = own.Args, own.Command, own.Call
	}
	base.Agent, base.Job, base.UserName, base.User, base.Groups = own.Agent, own.Job, own.UserName, nil, own.Groups
	base.Unit, base.As, base.Cwd, base.Stdin, base.OwnArgs = own.Unit, own.As, own.Cwd, own.Stdin, true
	agent := environment.FindAgent(job.Agent)
	if own.OwnTimeout || agent.Timeout > 0 {
		base.Timeout, base.OwnTimeout = own.Timeout, own.OwnTimeout
	}
	base.RunFor, r.Format = cmp.Or(base.RunFor, own.RunFor), cmp.Or(r.Format, job.Format)
	if job.AnyExit {
		base.Severity = map[string]string{"agent": "off"}
	}
	if len(base.Args) > 0 && slices.Contains(agent.Questions, base.Args[len(base.Args)-1]) {
		r.Format, r.Exit, base.Exit = "text", nil, []int{0, 1} // A no is as good an answer as a yes.
		r.isQuestion = true
	}
}

// findJob looks on this host for the job of a leg that is recorded again.
func (r *recorder) findJob(leg *plan.Leg) error {
	job, err := discover.Scan("/").Find(leg.Job)
	switch {
	case err != nil:
	case sandbox.Resolve(job.Script) != sandbox.Resolve(r.old.Home):
		err = fmt.Errorf("%s no longer starts %s", job.Name, r.old.Home)
	case job.Problem != "":
		err = errors.New(job.Problem)
	case r.Args != nil && job.TakesArguments:
		job, err = job.With(r.Args)
		r.Args = nil
	case r.Args != nil:
		return fmt.Errorf("%s takes no arguments but those in %s; leave out -- and what follows", job.Name, job.Source)
	}
	if err != nil {
		return fmt.Errorf("the leg %q is recorded as its job is started: %w; without its key `job`, it is recorded "+
			"as it "+
			"stands", leg.Name, err)
	}
	job = job.AsIn(*leg)
	r.job = &job
	return nil
}

// takeAgentsAccount has root record as the agent's account. No other account may stand in for that in a real run.
func (r *recorder) takeAgentsAccount() error {
	r.base.UserName = cmp.Or(r.User, r.base.UserName)
	account := environment.FindAgent(r.base.Agent).AccountFor(r.base.UserName, r.base.Groups)
	switch {
	case os.Geteuid() != 0 || account.UID == 0:
	case account.Missing:
		return fmt.Errorf("the job runs as %s, who is not in /etc/passwd, so it cannot be recorded here",
			quote.Text(account.Name))
	case !slices.Contains([]spec.Level{"", spec.Auto, spec.Full}, r.Isolation):
		return fmt.Errorf("the job runs as %s, which needs the isolation level full; leave out --isolation",
			account.Name)
	default:
		r.User = account.Name
	}
	return nil
}

// requireScript refuses a compiled program. An archive or bytecode is Python's to judge.
func requireScript(path string) error {
	const enough = 512
	head, _ := files.Head(path, enough)
	isPythons := bytes.HasPrefix(head, []byte("PK")) || len(head) > 4 && string(head[2:4]) == "\r\n"
	if bytes.IndexByte(head, 0) < 0 || isPythons || subject.HasShebang(head) || subject.HasScriptName(path) {
		return nil
	}
	return fmt.Errorf("%s is not a script, so it cannot be recorded; if it starts one, as flock, timeout and sudo do, "+
		"`gate scan` lists that job, and `gate record --job NAME` records it with its whole command line", path)
}

// asksAutoconf matches a Munin plugin's test of its argument, and its marker.
var asksAutoconf = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:=|\beq)\s*["']?autoconf\b|\bautoconf["']?\)`)
})

// jobSettings drafts the keys that say how the job is started.
type jobSettings struct{ *workspace }

func (j jobSettings) draft() {
	j.noteWrappedCollector()
	real, leg := j.Plan.Legs[0], j.leg
	if slices.ContainsFunc(j.Forced, func(c verdict.Check) bool { return c.ID == "agent" }) {
		leg.Severity = withSeverity(leg.Severity, "warn")
	}
	if j.Job == nil {
		if j.Old == nil && len(real.Args) == 0 && asksAutoconf().Match(j.Source) {
			j.note("Munin also starts this plugin with config and autoconf, which this leg does not cover; record those " +
				"with --leg and `-- config`, or all three with `gate record --job`")
		}
		return
	}
	leg.Agent, leg.Job, leg.Groups, leg.As, leg.Cwd = real.Agent, real.Job, real.Groups, real.As, real.Cwd
	leg.User, leg.Timeout = real.UserName, j.Timeout
	if real.OwnTimeout || j.Was != nil && j.Was.OwnTimeout {
		leg.Timeout = real.Timeout
	}
	leg.Explain("user", "where the gate runs as root")
	leg.Explain("cwd", "where the job starts")
	if len(leg.Args) == 0 && (j.Old == nil || len(j.Old.Defaults.Args) == 0) {
		leg.Args = nil
	}
	if real.Command != "" {
		leg.Command = j.secrets.SupplyCommand(real.Command)
	}
	if len(real.Stdin) > 0 {
		leg.Stdin = j.content("stdin.txt", []byte(j.secrets.Supply(string(real.Stdin))))
	}
	leg.Unit = map[string]plan.UnitSetting{}
	for key, values := range real.Unit {
		leg.Unit[key] = values
	}
	if j.Job.AnyExit {
		leg.Severity = withSeverity(leg.Severity, "off")
		leg.Explain("severity", "the agent is told to keep the output of a failure")
	}
}

func withSeverity(all map[string]string, level string) map[string]string {
	if all == nil {
		all = map[string]string{}
	}
	all["agent"] = level
	return all
}

// noteWrappedCollector says so if the recorded script only passes on what another script gave.
func (j jobSettings) noteWrappedCollector() {
	outputs := append(j.published(), j.stdout())
	for _, run := range j.recording.Runs {
		program := withoutSudo(run).Path
		isPassedOn := len(bytes.TrimSpace(run.Out)) > 0 &&
			slices.ContainsFunc(outputs, func(output spec.File) bool { return bytes.Equal(output.Data, run.Out) })
		head, _ := files.Head(program, 64)
		if isPassedOn && subject.HasShebang(head) && filepath.Dir(program) != "/usr/bin" {
			j.note("all of the output comes from the script %s, which became a stub, so nothing checks its code; if "+
				"that is "+
				"the collector, record it with its command line: see `gate scan` and `gate record --job`", program)
		}
	}
}
