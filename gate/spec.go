package gate

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// maxKeptBytes bounds the written files that one run hands back to be kept or looked at.
const maxKeptBytes = 64 << 20

// LC_ALL=C alone still gives UTF-8.
var asciiLocale = []string{"LC_ALL=C", "PYTHONUTF8=0", "PYTHONCOERCECLOCALE=0"}

// roomVariables holds what each room sets. A name with no value is removed.
func roomVariables(room string) []string {
	switch room {
	case "ascii":
		return append([]string{"PYTHONIOENCODING"}, asciiLocale...)
	case "latin-1":
		return []string{"PYTHONIOENCODING=iso-8859-1:strict"}
	case "cron":
		return []string{"PATH=/usr/bin:/bin", "LANG"}
	case "tty":
		return []string{"TERM=xterm"}
	}
	return nil
}

func withVariables(env []string, changes ...string) []string {
	env = slices.Clone(env)
	for _, change := range changes {
		name, _, sets := strings.Cut(change, "=")
		if env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); sets {
			env = append(env, change)
		}
	}
	return env
}

// Environment is what a leg gets when its plan adds nothing.
func Environment() []string { return (&legPlan{}).environment() }

func (l *legPlan) environment() []string {
	name, home := operator().Username, homeFolder()
	if l.user != nil {
		name, home = l.user.Username, l.user.HomeDir
	}
	env := []string{
		"HOME=" + home, "USER=" + name, "LOGNAME=" + name, "LANG=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1",
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	}
	own := l.ownVariables()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = withVariables(env, name+"="+own[name])
	}
	return env
}

// ownVariables are those of `pass_env` and `env`, whose values are never recorded.
func (l *legPlan) ownVariables() map[string]string {
	own := map[string]string{}
	for _, name := range l.passEnv {
		if value, set := os.LookupEnv(name); set {
			own[name] = value
		}
	}
	maps.Copy(own, l.env)
	return own
}

// Spec describes a sandbox like that of a leg with the plan's defaults, for
// running any command. sandbox.ScriptPath in args stands for the subject,
// which holds source if that is not nil.
func (t *Target) Spec(args []string, source []byte) sandbox.Spec {
	spec := t.spec(&t.plan.defaults, t.Subject, source)
	spec.Args, spec.RunFor, spec.Runs, spec.As = args, 0, 1, ""
	return spec
}

func (t *Target) spec(leg *legPlan, script string, source []byte) sandbox.Spec {
	spec := sandbox.Spec{
		Script: script, As: leg.as, Dir: t.Dir, Env: leg.environment(), Stdin: leg.stdin, Umask: 0o022,
		Timeout: leg.timeout, RunFor: leg.runFor, Runs: leg.runs, HostNetwork: leg.network == "host",
		Caches:   []sandbox.Cache{{Folder: "__pycache__", Extension: ".pyc"}},
		Writable: slices.Concat(t.Live, t.globs(leg.writes).Bases()), Given: slices.Clip(leg.given), Limits: leg.limits,
	}
	for _, stub := range leg.stubs {
		spec.Stubs = append(spec.Stubs, stub.Stub)
	}
	if source != nil {
		fixture := sandbox.Given{Path: sandbox.Resolve(script), Data: source}
		if info, err := os.Stat(script); err == nil {
			fixture.Mode = new(info.Mode().Perm())
		}
		spec.Given = append(spec.Given, fixture)
	}
	if leg.user != nil {
		id := func(text string) uint32 {
			number, _ := strconv.ParseUint(text, 10, 32)
			return uint32(number)
		}
		spec.User = &sandbox.Account{UID: id(leg.user.Uid), GID: id(leg.user.Gid)}
		groups, _ := leg.user.GroupIds()
		for _, group := range groups {
			spec.User.Groups = append(spec.User.Groups, id(group))
		}
	}
	return spec
}

func (r *run) specFor(leg legRun) sandbox.Spec { return r.specOf(leg, r.reading) }

// specOf puts the subject, or the baseline, through a leg.
func (r *run) specOf(leg legRun, script *subject.Reading) sandbox.Spec {
	var source []byte
	if script == r.reading {
		source = r.Fixture.Source
	}
	spec := r.target.spec(leg.legPlan, script.Path, source)
	spec.Args = append([]string{script.Python.Path}, script.Python.Flags...)
	if leg.runFor > 0 {
		spec.Args = append(spec.Args, "-u")
	}
	spec.Args = append(append(spec.Args, sandbox.ScriptPath), leg.args...)
	spec.Env = withVariables(spec.Env, roomVariables(leg.room)...)
	if leg.varies() {
		// Fixed, so that the seed is the only difference in the runs that vary it, and in no others.
		spec.Env = withVariables(spec.Env, "PYTHONHASHSEED=1")
	}
	spec.TTY, spec.Window = leg.room == "tty", sandbox.Window{Columns: ansi.Columns, Rows: ansi.Rows}
	spec.Watch = sandbox.Watch{Dir: r.moduleFolder(), Suffixes: []string{".py", ".pyc", ".so"}}
	stdoutFormat := ""
	for _, output := range leg.outputs {
		if output.Path != "" {
			spec.Collect = append(spec.Collect, output.Path)
		} else if output.Name == "stdout" {
			stdoutFormat = output.Format
		}
	}
	spec.Accept = check.ExpectedExits(leg.exit, stdoutFormat)
	if leg.severity["traceback"] == "" || leg.severity["traceback"] == "fail" {
		// Only the last run's output is judged, so the run with a traceback must be the last.
		spec.Alarm = check.TracebackHeader + "\n"
	}
	if r.keeper != nil || r.observe != nil {
		spec.CollectWritten = maxKeptBytes
	}
	for i := range spec.Stubs {
		if spec.Stubs[i].Program == leg.fault.Program {
			breakStub(&spec.Stubs[i], leg.fault.Kind)
		}
	}
	return spec
}

// breakStub leaves stderr empty, so that whatever is said there is the script's own word.
func breakStub(stub *sandbox.Stub, kind string) {
	whole := stub.Out
	stub.Out, stub.Err, stub.Status = nil, nil, 0
	switch kind {
	case "failing":
		stub.Status = 1
	case "garbled":
		stub.Out = slices.Concat(whole[:len(whole)/3], []byte("\n?? unexpected output ??\n"))
	}
}

// roomProbe starts the subject's interpreter just as the leg does, on a program that describes its room.
func (r *run) roomProbe(spec sandbox.Spec) sandbox.Spec {
	python := r.reading.Python
	spec.Args = slices.Concat([]string{python.Path}, python.Flags, []string{"-c", check.RoomProbe})
	spec.RunFor, spec.Runs, spec.Collect, spec.CollectWritten = 0, 1, nil, 0
	spec.Timeout, spec.Limits = max(spec.Timeout, emptyPlan("").defaults.timeout), defaultLimits
	return spec
}

// moduleFolder is what Python puts first on sys.path.
func (r *run) moduleFolder() string { return filepath.Dir(sandbox.Resolve(r.target.Subject)) }
