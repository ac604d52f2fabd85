package runner

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// Findings are what the runs of some jobs show about the run as a whole. The zero value is empty.
type Findings struct {
	NotProven   []string
	Modules     []Module // those that the subject loaded
	CalledStubs []int    // by plan.Stub.ID
	AskedDisks  []string
	Untraced    bool
}

// Module is a module with the digest that it had when a leg loaded it.
type Module struct {
	spec.Load
	Given bool // it came from the plan, and not from the host
}

// Add merges other findings into these.
func (f *Findings) Add(other Findings) {
	f.NotProven = union(f.NotProven, other.NotProven)
	for _, module := range other.Modules {
		at, found := slices.BinarySearchFunc(f.Modules, module, func(a, b Module) int {
			return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.SHA256, b.SHA256))
		})
		if !found {
			f.Modules = slices.Insert(f.Modules, at, module)
		}
		f.Modules[at].Given = f.Modules[at].Given && module.Given
	}
	f.AskedDisks = union(f.AskedDisks, other.AskedDisks)
	f.CalledStubs, f.Untraced = union(f.CalledStubs, other.CalledStubs), f.Untraced || other.Untraced
}

// union adds to a sorted list the items that it lacks.
func union[T cmp.Ordered](sorted, items []T) []T {
	for _, item := range items {
		if at, found := slices.BinarySearch(sorted, item); !found {
			sorted = slices.Insert(sorted, at, item)
		}
	}
	return sorted
}

// Findings goes through all the runs in a job's evidence.
func (r *Runner) Findings(job Job, e check.Evidence) (all Findings) {
	ofSubject := []*spec.Result{e.Result, e.Healthy}
	for _, variant := range e.Variants {
		ofSubject = append(ofSubject, variant.Result)
	}
	others := []*spec.Result{e.Probe, cmp.Or(e.Baseline, &check.Baseline{}).Result}
	for i, result := range slices.Concat(ofSubject, others) {
		if result == nil {
			continue
		}
		all.Add(Findings{NotProven: result.Open, Untraced: !result.Traced})
		all.Add(Findings{CalledStubs: calledStubs(job, result), AskedDisks: result.Effects.Disks})
		if i < len(ofSubject) {
			all.Add(r.findInRun(job, result))
		}
	}
	all.Add(Findings{NotProven: r.assumptions(job)})
	return all
}

func (r *Runner) findInRun(job Job, result *spec.Result) Findings {
	var found Findings
	for _, load := range r.Subject.Language.Modules(r.Subject.Reading, result.Effects) {
		found.Modules = append(found.Modules, Module{load, evidence.IsGiven(job.Leg.Given, load.Path)})
	}
	if job.Fault != nil && result != job.healthy.Result {
		return found // Its stubs are not those of the plan.
	}
	if result.Effects.Relative && job.Leg.Cwd == "" && !job.Environment.ForLeg(job.Leg.Agent).SetsFolder() {
		found.NotProven = append(found.NotProven, "the script used a relative path, which started at the plan's folder; "+
			"cron starts a job in its home folder and systemd in /, so state `cwd`")
	}
	for _, call := range result.Effects.Calls {
		found.NotProven = append(found.NotProven, r.Plan.Show(call.Program)+" was a stub")
	}
	for _, request := range result.Effects.Requests {
		if request.Stub >= 0 && request.Stub < len(job.Leg.HTTP) {
			found.NotProven = append(found.NotProven, job.Leg.HTTP[request.Stub].URL+" was a stub")
		}
	}
	if slices.ContainsFunc(
		result.Effects.Requests,
		func(r spec.Request) bool { return strings.HasPrefix(r.URL, "https:") },
	) {
		found.NotProven = append(found.NotProven, "each file of CA certificates that the script read had the sandbox's added "+
			"to it, so nothing shows that the script trusts the real server")
	}
	inputs := r.unrecordedFiles(result)
	for _, path := range inputs[:min(len(inputs), quote.MaxNamed)] {
		found.NotProven = append(found.NotProven, r.Plan.Show(path)+" is not in the recording, and was read from this host")
	}
	if more := len(inputs) - quote.MaxNamed; more > 0 {
		found.NotProven = append(
			found.NotProven,
			fmt.Sprintf("%d more files that are not in the recording were read", more),
		)
	}
	for _, program := range r.unrecordedPrograms(job, result) {
		found.NotProven = append(found.NotProven, r.Plan.Show(program)+" is not in the recording, and ran for real")
	}
	for _, exchange := range result.Effects.Exchanges {
		found.NotProven = append(found.NotProven, quote.Address(r.Plan.Dir, exchange.Address)+" was a stub")
	}
	if result.Effects.SkippedSudo {
		found.NotProven = append(found.NotProven, "sudo was left out, so nothing shows that its rules allow the command")
	}
	return found
}

func calledStubs(job Job, result *spec.Result) (ids []int) {
	if job.Fault != nil {
		return nil
	}
	for _, call := range result.Effects.Calls {
		if call.Stub >= 0 && call.Stub < len(job.Leg.Stubs) {
			ids = append(ids, job.Leg.Stubs[call.Stub].ID)
		} else if call.Miss != nil {
			// The call has failed the leg, and to remove the stubs that it missed would be no remedy.
			for _, stub := range job.Leg.Stubs {
				if stub.Program == call.Program {
					ids = append(ids, stub.ID)
				}
			}
		}
	}
	for _, request := range result.Effects.Requests {
		if request.Headers != nil { // The check `stubs` has said why this one did not answer.
			request.Stub = request.Headers.Stub
		}
		if request.Stub >= 0 && request.Stub < len(job.Leg.HTTP) {
			called := job.Leg.HTTP[request.Stub]
			ids = append(ids, called.ID)
			// A client that sends its credentials at once has no need to be asked for them.
			for _, other := range job.Leg.HTTP {
				if other.IsChallengeOf(called.HTTPStub) {
					ids = append(ids, other.ID)
				}
			}
		}
	}
	for _, exchange := range result.Effects.Exchanges {
		if exchange.Stub >= 0 && exchange.Stub < len(job.Leg.Sockets) {
			ids = append(ids, job.Leg.Sockets[exchange.Stub].ID)
		}
	}
	return ids
}

// assumptions says what the plan itself keeps a job from proving.
func (r *Runner) assumptions(job Job) (sentences []string) {
	if agent := job.Environment.ForLeg(job.Leg.Agent).Agent; agent != nil {
		sentences = agent.Caveats(r.Stated(job.Leg))
	}
	if job.Leg.Recorded {
		sentences = append(sentences, fmt.Sprintf("the inputs of the leg %q are those of one recorded run", job.Leg.Name))
	}
	for _, given := range job.Leg.Given {
		if !job.Leg.Recorded { // A recording may give thousands.
			sentences = append(sentences, r.Plan.Show(given.Path)+" was given by the plan")
		}
	}
	for _, address := range job.Leg.Connect {
		sentences = append(sentences, "`connect` opened "+quote.Address(r.Plan.Dir, address.String())+
			": what was sent there was real")
	}
	for _, disk := range job.Leg.Disks {
		sentences = append(sentences, "the size of the disk "+r.Plan.Show(disk.Path)+" was given by the plan")
	}
	if job.Leg.Clock.Moved() {
		sentences = append(
			sentences,
			"the clock was set by the plan; the uptime, and the times of the host's files, were not",
		)
	}
	if job.Leg.Hostname != "" {
		sentences = append(sentences, "the host's name was given by the plan")
	}
	for id, level := range job.Leg.Severity {
		if level == "off" {
			sentences = append(sentences, "the check `"+id+"` was turned off")
		}
	}
	if job.Leg.Runs > 1 {
		sentences = append(sentences, "with `runs`, only the last run's outputs were judged")
	}
	if job.Leg.RunFor > 0 {
		sentences = append(sentences, "what the script and its children do after `run_for` was not seen")
	}
	if r.Baseline != nil && r.Baseline.Reading.SHA256 == r.Subject.Reading.SHA256 {
		sentences = append(sentences, "the baseline has the same bytes as the subject, so it can show no loss")
	}
	if job.varies() && vary.ForeignLocale() == "" {
		sentences = append(sentences, "this host has no locale but C, so `stable` tried no other language")
	}
	return sentences
}

// PlanCaveats says what a plan leaves unproven, whatever its legs do.
func PlanCaveats(p *plan.Plan) (sentences []string) {
	if len(p.Live) == 0 {
		sentences = append(sentences, "no live path was named, so the census covered only the subject and the plan")
	}
	if len(p.Busy) > 0 {
		sentences = append(sentences, "changes to the `busy` paths were not counted")
	}
	for _, leg := range p.Legs {
		for _, name := range leg.PassEnv {
			if _, set := os.LookupEnv(name); !set {
				sentences = append(sentences, "`pass_env` names "+name+", which was not set")
			}
		}
	}
	return sentences
}
