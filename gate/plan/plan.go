// Package plan reads a plan file, which says how to run a subject and what to expect of it.
package plan

import (
	"cmp"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// DefaultName is the name of the plan that is used when none is named.
const DefaultName = "gate.toml"

// LatestVersion is the version of the plans that the gate writes. Version 1 is read in the same way.
const LatestVersion = 2

// DefaultPath is the PATH of a leg that sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Plan is a plan that has been loaded and validated. Its paths are absolute.
// It is shared between runs, so nothing may change it; With returns a changed copy.
type Plan struct {
	Path, SHA256 string // both empty if there is no plan file
	Dir          string // where its relative paths, and its legs, start
	Extends      []Extended

	Subject, Baseline string
	Dest              string // where the subject is in production, if that is stated
	// Home is where a kept baseline runs: Dest, or else the subject that the plan itself names.
	Home                string
	Python, Interpreter string   // at most one is set
	Pythons             []Python // if there are any, Python is the first
	// Language is the subject's. It is set by With.
	Language   subject.Language
	Pinned     string // the SHA-256 that the subject must have, if it is stated
	Markers    []string
	Live, Busy []string
	Defaults   Leg // the leg keys at the top level
	Legs       []Leg
	Unsaved    bool // its text is not yet in its file, which need not exist
	Implicit   bool // it has no [[leg]], so its one leg is Defaults

	samples []string // the files that were read for stubs and for stdin
}

// Python is one of `pythons`, as the plan writes it and as it is started.
type Python struct{ Name, Program string }

// Leg is one leg, with the plan's defaults applied. Its fields are the leg keys of the same names.
type Leg struct {
	Name         string
	Admission    bool
	Recorded     bool   // its inputs are all meant to be in the plan
	RecordedFrom string // the SHA-256 of the script that was recorded

	Args          []string
	OwnArgs       bool // Args are the leg's own, and not the top-level ones
	Env           map[string]string
	PassEnv       []string
	Stdin         []byte
	As            string
	Cwd           string // empty if it is not stated
	Timeout       time.Duration
	RunFor        time.Duration
	Runs          int
	Network       string     // empty if it is not stated
	User          *user.User // nil if it is not stated or, with an agent, if this host lacks it
	Given         []spec.Given
	OpenFolders   []string // given as writable
	HideChildren  bool     // the given /proc has children = false
	Stubs         []Stub
	HTTP          []HTTPStub
	Sockets       []SocketStub
	Connect       []spec.Address
	Clock         spec.Clock // the keys clock and interval
	Hostname      string
	HideProcesses bool // a given folder stands for /proc, and holds processes
	Disks         []spec.Disk
	Limits        spec.Limits
	Under         []string
	// FaultKinds is nil if the plan does not state `faults`, and empty if that is false.
	FaultKinds []string
	Accept     []string
	Fault      string // if it is set, the leg is that one fault

	Agent, Job string
	UserName   string // the key `user`
	Groups     []string
	Unit       environment.Unit
	OwnTimeout bool // Timeout is stated, and so outranks an agent's
	// If Command is set, Call is the script's part of it, and Args are the arguments that the script has there.
	Command string
	Call    cmdline.Call

	Exit     []int
	Writes   []string // nil if it is not stated
	Outputs  []Output
	Severity map[string]string
}

// Place identifies a stub of any kind.
type Place struct {
	ID    int    // the same in every leg that inherits it
	Where string // its file and line
}

// Stub is a [[stub]] of the plan.
type Stub struct {
	spec.Stub
	Place
}

// HTTPStub is an [[http]] of the plan.
type HTTPStub struct {
	spec.HTTPStub
	Place
}

// SocketStub is a [[socket]] of the plan, or an [[sql]], a [[redis]] or an [[snmp]].
type SocketStub struct {
	spec.SocketStub
	Place
}

// AnyStub is what all kinds of stub have in common.
type AnyStub struct {
	Place
	Kind   string // the name of its table
	Name   string // what it stands in for, as a verdict shows it
	Answer []byte
}

// AllStubs lists the stubs of a leg.
func (p *Plan) AllStubs(leg *Leg) (all []AnyStub) {
	for _, s := range leg.Stubs {
		all = append(all, AnyStub{s.Place, "stub", p.Show(s.Program), s.Out})
	}
	for _, s := range leg.HTTP {
		all = append(all, AnyStub{s.Place, "http", s.URL, s.Body})
	}
	for _, s := range leg.Sockets {
		all = append(all, AnyStub{s.Place, TableOf(s.Protocol), quote.Address(p.Dir, s.At.String()), s.Out})
	}
	return all
}

// DefaultLeg returns the leg that runs when there is no plan.
func DefaultLeg() Leg {
	return Leg{
		Name: "default", Timeout: 30 * time.Second, Runs: 1,
		Limits: spec.Limits{Output: 16 << 20, Disk: 512 << 20, Memory: 4 << 30, Tasks: 1024},
	}
}

// Empty returns the plan that applies in a folder when there is no plan file.
func Empty(dir string) *Plan {
	return &Plan{
		Dir: dir, Language: subject.Default(), Defaults: DefaultLeg(), Legs: []Leg{DefaultLeg()},
		Implicit: true,
	}
}

// Overrides are the settings from the command line that outrank a plan's. Their paths are absolute.
// The zero value of each field changes nothing.
type Overrides struct {
	Subject, Baseline   string
	Python, Interpreter string
	Live                []string      // added to the plan's
	Args                []string      // for each leg that has no args of its own
	Timeout             time.Duration // for every leg
	FaultKinds          []string      // for each leg that does not state `faults = false`
}

// With returns a copy of the plan with the overrides applied.
func (p *Plan) With(o Overrides) *Plan {
	changed := *p
	changed.Subject = cmp.Or(o.Subject, p.Subject)
	if o.Python != "" || o.Interpreter != "" {
		changed.Python, changed.Interpreter, changed.Pythons = o.Python, o.Interpreter, nil
	}
	changed.Language, _ = subject.Choose(changed.Subject, changed.ReadOptions())
	changed.Baseline, changed.Live = cmp.Or(o.Baseline, p.Baseline), slices.Concat(p.Live, o.Live)
	changed.Legs = slices.Clone(p.Legs)
	for i := range changed.Legs {
		leg := &changed.Legs[i]
		if o.Args != nil && !leg.OwnArgs {
			leg.Args = o.Args
		}
		leg.Timeout, leg.OwnTimeout = cmp.Or(o.Timeout, leg.Timeout), leg.OwnTimeout || o.Timeout != 0
		if o.FaultKinds != nil && (leg.FaultKinds == nil || len(leg.FaultKinds) > 0) {
			leg.FaultKinds = o.FaultKinds
		}
	}
	return &changed
}

// WithLegs returns a copy of the plan that has other legs.
func (p *Plan) WithLegs(legs ...Leg) *Plan {
	changed := *p
	changed.Legs = legs
	return &changed
}

// ReadOptions returns the options that name the subject's interpreter, and give it the variables of a leg.
func (p *Plan) ReadOptions() lang.Options {
	return lang.Options{Python: p.Python, Interpreter: p.Interpreter, Env: p.Defaults.Environment(p.Language)}
}

// Show gives a path as a verdict does: escaped, and relative to the plan's folder if it is inside it.
func (p *Plan) Show(path string) string { return quote.Path(p.Dir, path) }

// Globs returns the set of paths that some of the plan's globs match.
func (p *Plan) Globs(globs []string) *pathset.Set {
	set := &pathset.Set{}
	literal := append([]string{p.Dir, files.Home()},
		lists.Map(p.Extends, func(e Extended) string { return filepath.Dir(e.Path) })...)
	for _, glob := range globs {
		set.AddGlob(glob, literal...)
	}
	return set
}

// OwnFiles returns the subject and the files of the plan, which are always live.
func (p *Plan) OwnFiles() []string {
	if p.Path == "" || p.Unsaved {
		return []string{p.Subject}
	}
	return append([]string{p.Subject, p.Path}, lists.Map(p.Extends, func(e Extended) string { return e.Path })...)
}

// Inputs returns the files and folders that the plan has the gate read, except its golden files.
func (p *Plan) Inputs() []string {
	inputs := slices.Concat(p.OwnFiles(), p.samples, []string{p.Baseline})
	for _, leg := range p.Legs {
		for _, given := range leg.Given {
			inputs = append(inputs, given.From)
		}
	}
	slices.Sort(inputs)
	return slices.DeleteFunc(slices.Compact(inputs), func(path string) bool { return path == "" })
}

// Environment returns the variables that the leg starts with.
func (l Leg) Environment(language subject.Language) []string {
	name, home := files.Operator().Username, files.Home()
	if l.User != nil {
		name, home = l.User.Username, l.User.HomeDir
	}
	env := slices.Concat(
		[]string{"HOME=" + home, "USER=" + name, "LOGNAME=" + name, "LANG=C.UTF-8"},
		language.Traits().Variables[lang.NoCacheWrites],
		[]string{"PATH=" + DefaultPath},
	)
	own := l.OwnVariables()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = environment.WithVariables(env, name+"="+own[name])
	}
	return env
}

// ReachesOut reports whether any of the leg's connections may be real.
func (l Leg) ReachesOut() bool { return l.Network == "host" || len(l.Connect) > 0 }

// OwnVariables returns those of `pass_env` and `env`.
func (l Leg) OwnVariables() map[string]string {
	own := map[string]string{}
	for _, name := range l.PassEnv {
		if value, set := os.LookupEnv(name); set {
			own[name] = value
		}
	}
	maps.Copy(own, l.Env)
	return own
}
