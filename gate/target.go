package gate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Target is the subject and the plan that a set of options selects. Its paths are absolute.
type Target struct {
	Subject  string
	Plan     string   // empty if there is none
	Dir      string   // the plan's folder, else the current one
	Live     []string // those that the plan and the options name
	plan     *plan.Plan
	redactor func() *redact.Redactor
}

// ErrNoSubject is the error of Locate when neither the options nor the plan name a subject.
var ErrNoSubject = errors.New(
	"no subject: name a script, as in `gate run collector.py`, or set `subject` in gate.toml")

// Locate finds the subject and the plan, and validates the plan. It runs nothing.
func Locate(o Options) (*Target, error) { return NewSession("", 0).Locate(o) }

// Locate is the function Locate, except that it does not read a plan that the session has already read.
func (s *Session) Locate(o Options) (*Target, error) {
	p, err := s.Load(o)
	if err != nil {
		return nil, err
	}
	return targetOf(p), nil
}

func targetOf(p *plan.Plan) *Target {
	return &Target{
		Subject: p.Subject, Plan: p.Path, Dir: p.Dir, Live: slices.Clone(p.Live), plan: p,
		redactor: sync.OnceValue(func() *redact.Redactor { return redact.OfPlan(p).ForAll() }),
	}
}

// Load returns the plan that the options select, with them applied.
func (s *Session) Load(o Options) (*plan.Plan, error) {
	path := cmp.Or(o.Plan, defaultPlan(o.Subject))
	if path == "" {
		return o.Apply(nil)
	}
	p, err := s.loadPlan(path)
	if err != nil {
		return nil, err
	}
	return o.Apply(p)
}

// Apply returns a copy of a plan with the options that outrank its keys. Nil stands for no plan, in the current folder.
func (o Options) Apply(p *plan.Plan) (*plan.Plan, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the current folder: %w", err)
	}
	here = sandbox.Resolve(here)
	var faultKinds []string
	if o.Faults {
		faultKinds = vary.FaultKinds()
	}
	absolute := func(path string) string {
		if path == "" {
			return ""
		}
		return files.FromCommandLine(here, path)
	}
	p = cmp.Or(p, plan.Empty(here)).With(plan.Overrides{
		Subject: absolute(o.Subject), Baseline: absolute(o.Baseline), Live: lists.Map(o.Live, absolute),
		Python: o.Python, Interpreter: o.Interpreter, Args: o.Args, Timeout: o.Timeout, FaultKinds: faultKinds,
	})
	switch {
	case p.Subject == "":
		return nil, ErrNoSubject
	case o.Python != "" && o.Interpreter != "":
		return nil, errors.New("--python and --interpreter are both given; keep one")
	case slices.Contains(o.Live, ""):
		return nil, errors.New("--live needs a path, and got an empty one")
	}
	return p, nil
}

func defaultPlan(subject string) string {
	for _, path := range []string{filepath.Join(filepath.Dir(subject), plan.DefaultName), plan.DefaultName} {
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// Language returns the subject's language, which is also that of any fixture in its place.
func (t *Target) Language() subject.Language { return t.plan.Language }

// Busy reports whether the plan says that other processes change a path.
func (t *Target) Busy(path string) bool { return t.plan.Globs(t.plan.Busy).Covers(path) }

// Guards reports whether a path is one that a result must not replace: it is live or busy, the script writes it,
// or Reads is true of it.
func (t *Target) Guards(path string) bool {
	real, _ := files.FollowLinks(path)
	globs := slices.Clone(t.plan.Busy)
	for _, leg := range t.plan.Legs {
		globs = append(globs, leg.Writes...)
	}
	guarded := t.plan.Globs(slices.Compact(globs))
	for _, path := range slices.Concat(t.Live, outputPaths(t.plan, func(o plan.Output) []string {
		return []string{o.Path}
	})) {
		guarded.Add(path)
	}
	return guarded.Covers(real) || t.Reads(path)
}

// Reads reports whether the gate reads a path: the subject, the plan, the baseline, a sample or a golden file.
func (t *Target) Reads(path string) bool {
	return files.Covers(append(t.plan.Inputs(), outputPaths(t.plan, plan.Output.Files)...), path)
}

func outputPaths(p *plan.Plan, pathsOf func(plan.Output) []string) (paths []string) {
	for _, leg := range p.Legs {
		paths = append(paths, slices.Concat(lists.Map(leg.Outputs, pathsOf)...)...)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// Redact masks, in text that a command printed, the secrets of the plan, and removes its folder.
func (t *Target) Redact(text string) string { return t.redactor().Quote(text) }

// Censused returns the live paths, with the subject and the plan, which are always live.
func (t *Target) Censused() []string { return append(t.plan.OwnFiles(), t.Live...) }

// Show gives a path as a verdict does: escaped, and relative to Dir if it is inside it.
func (t *Target) Show(path string) string { return quote.Path(t.Dir, path) }

// Spec describes a sandbox like that of a leg with the plan's defaults, for running any command.
// In args, sandbox.ScriptPath stands for the subject, whose file holds source if that is not nil.
func (t *Target) Spec(args []string, source []byte) spec.Spec {
	spec := experiment.BaseSpec(t.plan, &t.plan.Defaults, t.plan.Language, t.Subject, source)
	spec.Args, spec.RunFor, spec.Runs, spec.As = args, 0, 1, ""
	return spec
}

// Pythons lists the plan's `pythons`, unless the options name another interpreter.
func (t *Target) Pythons() []string {
	return lists.Map(t.plan.Pythons, func(p plan.Python) string { return p.Program })
}

// Extends lists the files that the plan starts from.
func (t *Target) Extends() []plan.Extended { return slices.Clone(t.plan.Extends) }
