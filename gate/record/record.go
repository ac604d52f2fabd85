// Package record writes plans from observed runs: those of `gate record`, `gate init` and `gate init --extend`.
// Each observes a run, makes a plan.Draft of it, and saves that.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Options say what to record. Of gate.Options, those that say what to run and how count.
type Options struct {
	gate.Options
	// Leg names the new leg. If it is set, the plan may exist already.
	Leg string
	// User names the account to run as, which needs root.
	User string
	// RunFor, Format and Exit are the keys run_for, stdout.format and exit, and outrank the plan's.
	RunFor time.Duration
	Format string
	Exit   *int
	// Force saves a run that looks unhealthy.
	Force bool
	// HandshakeOnly says that the script means to send nothing on a TLS connection, as when it looks at the
	// certificate.
	HandshakeOnly bool
	// Include names private files, or folders of them, that are to be copied too.
	Include []string
	// Sent, if it is set, is told of each real request that could have changed something, whether or not the leg is
	// saved.
	Sent func(request string)
	// Confirm is given sentences that say what will be real. If it returns an error, nothing is run. It must not be
	// nil.
	Confirm func(terms []string) error
}

// Recording is a leg that Record saved.
type Recording struct {
	Plan, Leg string
	Samples   string   // the folder, or "" if the leg needs none
	Copies    []string // of the script and its modules, beside the plan
	// Changes shows how a leg that was there has changed, and Before is the folder that holds it as it was.
	Changes  []string
	Before   string
	Notes    []string
	Replaced []string // what stands for each secret
}

const defaultRecordedLeg = "recorded"

// Record runs a script once for real, and saves its inputs and outputs as a leg of a plan: at o.Plan, or else in the
// current folder. It overwrites nothing. The verdict is that of the saved leg in an ordinary sandbox. If there is no
// Recording, nothing was saved, and the verdict is that of the real run, or else a refusal or an error.
func Record(ctx context.Context, o Options) (*Recording, *verdict.Verdict) {
	r := &recorder{Options: o, name: cmp.Or(o.Leg, defaultRecordedLeg), base: plan.DefaultLeg()}
	if err := r.prepare(); err != nil {
		return nil, verdict.Failure(err)
	}
	if err := o.Confirm(r.terms(r.Subject+" will run once", r.Include)); err != nil {
		return nil, verdict.Failure(err)
	}
	run, refused := r.observe(ctx, r.Subject)
	if refused != nil {
		return nil, refused
	}
	return r.save(ctx, run)
}

// observe runs a script for real. It returns a verdict if the run is not to be saved.
func (r *recorder) observe(ctx context.Context, script string) (run realRun, refused *verdict.Verdict) {
	seen, observed := r.runForReal(ctx, script)
	if seen.Result == nil {
		return run, observed
	}
	run = r.variables.keepNamed(realRun{
		observation: seen, Name: r.name, Source: r.source, Samples: r.samples, Old: r.old,
		IsQuestion: r.isQuestion,
		Job:        r.job, HandshakeOnly: r.HandshakeOnly, Include: r.Include, Force: r.Force, Repeats: r.base.Runs > 1,
	})
	if r.Sent != nil {
		for _, request := range unsafeRequests(run) {
			r.Sent(request)
		}
	}
	if err := cmp.Or(requireWhole(seen.Result.Recording), r.requireRights(seen.Result)); err != nil {
		return run, verdict.Failure(err)
	}
	if observed.Error != nil || !run.review() {
		observed.Legs[0] = run.Leg
		return run, observed
	}
	return run, nil
}

// recorder holds one call of Record.
type recorder struct {
	Options
	name       string
	path, dir  string     // of the plan, absolute
	account    *user.User // nil unless one is named
	old        *plan.Plan // nil if there is none yet
	base       plan.Leg   // the keys that the plan has for the leg
	samples    string     // the folder for them, from the plan's
	refreshed  oldLeg     // zero unless the leg is there already
	oldText    string
	source     []byte
	variables  variables
	isQuestion bool
	job        *discover.Job // nil unless the leg is recorded as one
}

// prepare finds every reason not to save the leg before the script is run, since it is run only once.
func (r *recorder) prepare() (err error) {
	if r.Isolation == spec.None {
		return errors.New("with no isolation the script would write the host's files; leave out --isolation")
	}
	switch f := format.Lookup(r.Format); {
	case r.Format != "" && (f.Name == "" || f.Journals != nil):
		return fmt.Errorf("--format %s is no format of stdout; %s", quote.Text(r.Format),
			tomlfile.Suggest(r.Format, format.Names()))
	case r.Exit != nil && (*r.Exit < 0 || *r.Exit > 255):
		return errors.New("--exit takes a code from 0 to 255")
	case r.RunFor < 0:
		return errors.New("--run-for must be more than zero")
	}
	if r.Include, err = findIncluded(r.Include); err != nil {
		return err
	}
	if r.name != filepath.Base(r.name) || r.name[0] == '.' || quote.Visible(r.name) != r.name {
		return fmt.Errorf(
			"--leg %s cannot be the name of a folder of samples; use letters, digits and -",
			quote.Text(r.name),
		)
	}
	if r.path, err = filepath.Abs(cmp.Or(r.Plan, plan.DefaultName)); err != nil {
		return err
	}
	r.dir = sandbox.Resolve(filepath.Dir(r.path))
	r.path = filepath.Join(r.dir, filepath.Base(r.path))
	if err := unix.Access(r.dir, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w; name another place with --plan", r.dir, err)
	}
	if _, err := os.Lstat(r.path); err == nil && r.old == nil {
		if err := r.loadOld(); err != nil {
			return err
		}
	}
	if err := requireScript(r.Subject); err != nil {
		return err
	}
	if r.job != nil {
		r.takeJob()
	}
	if r.base.Agent != "" {
		if err := r.takeAgentsAccount(); err != nil {
			return err
		}
	} else if r.User == "" && r.base.User != nil {
		r.User = r.base.User.Username
	}
	if err := r.findAccount(); err != nil {
		return err
	}
	if err := r.chooseSamples(); err != nil {
		return err
	}
	r.source = subject.Source(r.Subject)
	r.chooseVariables()
	return nil
}

func (r *recorder) samplesFolder() string { return filepath.Join(r.dir, r.samples) }

// chooseSamples names the folder for the leg, and for the plan too if another plan has a leg of that name.
func (r *recorder) chooseSamples() (err error) {
	if r.refreshed.samples != "" {
		r.samples = r.refreshed.samples + ".new"
		return files.ClearStaging(r.samplesFolder())
	}
	for _, name := range []string{r.name, strings.TrimSuffix(filepath.Base(r.path), ".toml") + "-" + r.name} {
		r.samples = filepath.Join("samples", name)
		if err = files.ClearStaging(r.samplesFolder()); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%w; name another leg with --leg", err)
}

func (r *recorder) loadOld() (err error) {
	if r.Leg == "" {
		return fmt.Errorf("%s is there already, and is left as it is; --leg NAME adds a leg to it, --refresh "+
			"records it again, and --plan names another file", r.path)
	}
	if r.old, err = plan.Load(r.path, vocabulary.All()); err != nil {
		return err
	}
	r.base = r.old.Defaults
	if len(r.old.Extends) > 0 && slices.ContainsFunc(r.old.Legs,
		func(leg plan.Leg) bool { return leg.Name == r.name }) {
		return fmt.Errorf("the plan, or a file that it extends, has a leg %q already; name another with --leg", r.name)
	}
	text, err := os.ReadFile(r.path)
	r.oldText = string(text)
	if err != nil {
		return err
	}
	if _, err := plan.Parse(r.path, r.planText(emptyLeg(r.name)), vocabulary.All()); err != nil {
		return fmt.Errorf("a [[leg]] cannot be added to the plan, which is left as it is: %w", err)
	}
	return nil
}

func emptyLeg(name string) *plan.Draft { return &plan.Draft{Legs: []*plan.LegDraft{{Name: name}}} }

// planText returns the whole plan, with the new leg.
func (r *recorder) planText(draft *plan.Draft) string {
	if r.old == nil {
		return draft.Encode()
	}
	text, top := r.oldText, plan.Draft{Subject: draft.Subject, Dest: draft.Dest, Baseline: draft.Baseline}
	if keys := top.Encode(); keys != "" {
		// A text that cannot be split cannot be added to either, which is reported then.
		if changed, err := tomlfile.SetKeys(text, keys); err == nil {
			text = changed
		}
	}
	draft = &plan.Draft{Legs: draft.Legs}
	if r.refreshed.leg != nil {
		return replaceLeg(text, r.name, draft.Encode(), r.refreshed.private)
	}
	// The top-level keys of a plan with no legs are a leg, but only for as long as there is no other.
	if first := r.old.Legs[0]; r.old.Implicit && len(first.Outputs) > 0 {
		text = appendText(text, emptyLeg(first.Name).Encode())
	}
	return appendText(text, draft.Encode())
}

func (r *recorder) runOptions() gate.Options {
	return gate.Options{
		Subject: r.Subject, Plan: r.path, Python: r.Python, Interpreter: r.Interpreter, Live: r.Live, Debug: r.Debug,
	}
}
