package experiment

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file turns a leg into the spec of a sandbox.

// BaseSpec describes the sandbox of a leg, without its command. The script's file holds source if that is not nil.
func BaseSpec(p *plan.Plan, leg *plan.Leg, language subject.Language, script string, source []byte) spec.Spec {
	s := spec.Spec{
		Script: script, As: leg.As, Dir: p.Dir, Start: leg.Cwd, Env: leg.Environment(language), Stdin: leg.Stdin,
		Umask:   0o022,
		Timeout: leg.Timeout, RunFor: leg.RunFor, Runs: leg.Runs, HostNetwork: leg.Network == "host",
		Writable: slices.Concat(p.Live, p.Globs(leg.Writes).Bases()), Given: slices.Clip(leg.Given),
		Limits: leg.Limits, Caches: language.Traits().Caches, User: accountOf(leg.User),
		Connect: leg.Connect, Clock: leg.Clock, Hostname: leg.Hostname, Disks: leg.Disks,
		HideProcesses: leg.HideProcesses, HideChildren: leg.HideChildren, OpenFolders: leg.OpenFolders,
	}
	for _, stub := range leg.HTTP {
		s.HTTP = append(s.HTTP, stub.HTTPStub)
	}
	for _, stub := range leg.Sockets {
		s.Sockets = append(s.Sockets, stub.SocketStub)
	}
	inherited := inheritedVariables(leg)
	for _, stub := range leg.Stubs {
		if stub.HasEnv {
			stub.Inherits = inherited
		}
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

// inheritedVariables names those of a leg that its programs must get. The others say where and when the leg runs.
func inheritedVariables(leg *plan.Leg) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(leg.OwnVariables())), func(name string) bool {
		return name == "TZ" || name == "TMPDIR" || name == "PATH"
	})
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

// Spec describes the sandbox of an experiment, with its edits made.
func (l *Lab) Spec(e Experiment) spec.Spec {
	leg, language, reading := e.Leg, e.Script.Language, e.Script.Reading
	s := BaseSpec(l.Plan, leg, language, reading.Path, e.Script.Source)
	if place := l.placeOf(e); place != nil {
		placed := *reading
		placed.Path, reading = place.Dest, &placed
		s = BaseSpec(l.Plan, leg, language, place.Dest, nil)
		putInPlace(&s, place, e.Script.Source)
	}
	s.Args = slices.Concat(reading.Command(), []string{spec.ScriptPath}, leg.Args)
	s.Watch, s.CollectSuffixes = language.Watch(reading), append(format.Extensions(), filekind.LogSuffix)
	s.Watch.Helpers = subject.Helpers(reading)
	if len(s.Stubs) > 0 {
		s.SearchPath = reading.SearchPath
	}
	secrets := l.Secrets.Leg(leg)
	where, stated := e.Environment.ForLeg(leg.Agent), l.Stated(leg)
	where.Apply(&s, language, stated)
	if where.Agent != nil {
		s.Args = slices.Replace(s.Args, 0, 1, findInterpreter(reading, s.Env)...)
	}
	if leg.Agent != "" || leg.Command != "" {
		makeExecutable(&s)
	}
	direct := slices.Clone(s.Args)
	if reading.Folder != "" && leg.Command == "" {
		s.Start = reading.WorkingFolder(cmp.Or(s.Start, s.Dir), s.Env)
	}
	stdoutFormat := ""
	for _, output := range leg.Outputs {
		switch output.Kind {
		case plan.File:
			s.Collect = append(s.Collect, output.Path)
			for _, suffix := range format.Lookup(output.Format).Journals {
				// The journals lie beside the database itself, and not beside a link to it.
				s.Collect = append(s.Collect, sandbox.Resolve(output.Path)+suffix)
			}
		case plan.Stdout:
			stdoutFormat = output.Format
		}
	}
	if leg.RunFor == 0 || leg.Exit != nil {
		s.Accept = format.ExpectedExits(leg.Exit, stdoutFormat)
	}
	s.Excerpt = language.Traits().CrashMarker
	if severity := leg.Severity["traceback"]; s.Excerpt != "" && (severity == "" || severity == "fail") {
		// Only the last run's output is kept whole, so a run that plainly crashes is made the last.
		s.Alarm = language.Traits().CrashMarker + "\n"
	}
	for _, secret := range secrets.Credentials() {
		s.Watch.Secrets = append(s.Watch.Secrets, secret.Value)
	}
	for _, edit := range e.Edits {
		edit.Apply(&s)
	}
	if leg.Recorded || s.Record {
		s.Watch.Inputs = subject.Sources(reading)
	}
	if s.Record {
		s.Writable = append(s.Writable, reading.Strings...) // The script names these paths, and so may write them.
	}
	link := ""
	if agent := environment.FindAgent(leg.Agent); agent != nil && agent.Links != "" && leg.As != "" && stated.Placed &&
		stated.Level != spec.None {
		link = linkFrom(&s, agent.Links)
	}
	switch {
	case !slices.Equal(s.Args, direct): // An edit starts something else, such as a compiler.
	case leg.Command != "":
		l.startByCommand(&s, leg, reading, language.Traits().Name == "shell")
		s.Watch.Visits = s.Watch.Visits || e.Role.Kind == evidence.Own || e.Role.Kind == evidence.Repeat
		return s // The shebang itself makes its changes.
	case link != "":
		s.Args[slices.Index(s.Args, spec.ScriptPath)] = link
	}
	s.Env = reading.Environment(s.Env)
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
