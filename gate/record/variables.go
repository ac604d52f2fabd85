package record

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// This file chooses the variables of the real run, and those that the leg keeps.

// legsOwn are the variables that a leg gets from the gate, or that only describe the operator's session. A leg keeps
// one only if its replay differs without it.
var legsOwn = strings.Fields(
	`HOME USER LOGNAME LANG LANGUAGE LC_ALL PATH SHELL TERM TMPDIR TZ COLUMNS LINES
	HOSTNAME IFS MAIL DISPLAY EDITOR PAGER CI`,
)

// variables are those of the real run, by where they come from.
type variables struct {
	operators map[string]string
	supplied  map[string]string // what the operator lacks and the gate adds: the time zone, and an agent's variables
	stated    map[string]string // at the top of the plan that exists
	// With an agent, operators holds the job's variables, and own names those that are meant for it alone.
	hasAgent bool
	own      map[string]string
	folder   string // where it starts, if a new plan is in another
}

// chooseVariables takes the operator's whole environment, as a run by hand would.
func (r *recorder) chooseVariables() {
	v := variables{
		operators: map[string]string{}, supplied: environment.AgentVariables(r.source), folder: r.startFolder(),
	}
	if r.old != nil {
		v.stated = r.old.Defaults.Env
	}
	environ := os.Environ()
	if r.base.Agent != "" {
		v.hasAgent, v.supplied, environ = true, map[string]string{}, r.agentsVariables()
		if r.job != nil {
			v.own = r.job.Env
		}
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		_, isStated := v.stated[name]
		switch {
		case slices.Contains([]string{"", "_", "PWD", "OLDPWD", "SHLVL"}, name): // Each shell sets its own.
		case r.account != nil && !v.hasAgent && slices.Contains([]string{"HOME", "USER", "LOGNAME"}, name):
		case isStated && slices.Contains(legsOwn, name) && name != "PATH":
		default:
			v.operators[name] = value
		}
	}
	// Munin's library works out either of these from the other.
	if v.operators["MUNIN_PLUGSTATE"]+v.operators["MUNIN_STATEFILE"] != "" &&
		!bytes.Contains(r.source, []byte("MUNIN_STATEFILE")) {
		delete(v.supplied, "MUNIN_STATEFILE")
	}
	v.supplied["TZ"] = cmp.Or(v.operators["TZ"], hostZone())
	delete(v.operators, "TZ")
	for name := range v.stated {
		delete(v.supplied, name)
	}
	for name, value := range r.refreshed.env {
		if _, isSupplied := v.supplied[name]; name == "TZ" || isSupplied && v.operators[name] == "" {
			v.supplied[name] = value
		} else if name != "PATH" || v.hasAgent {
			v.operators[name] = value
		}
	}
	r.variables = v
}

// agentsVariables returns those of the job. A leg with no job gets only those of the operator's that it asks for.
func (r *recorder) agentsVariables() (environ []string) {
	if r.job == nil {
		return slices.DeleteFunc(os.Environ(), func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return !slices.Contains(r.base.PassEnv, name) && !redact.IsMadeUp(r.base.Env[name])
		})
	}
	for name, value := range r.job.Variables() {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// real returns what the real run has, beyond a leg's own variables.
func (v variables) real() map[string]string {
	// A leg has a locale unless it says otherwise, and the operator may have none.
	all := map[string]string{"LANG": ""}
	if v.hasAgent {
		clear(all)
	}
	for _, layer := range []map[string]string{v.stated, v.supplied, v.operators} {
		maps.Copy(all, layer)
	}
	return all
}

// hostZone returns the host's time zone as a rule that needs no tzdata. RFC 8536 puts that on the last line of the
// file.
func hostZone() string {
	text, _ := os.ReadFile("/etc/localtime")
	text = bytes.TrimSuffix(text, []byte("\n"))
	if rule := text[bytes.LastIndexByte(text, '\n')+1:]; len(rule) > 0 && quote.Visible(string(rule)) == string(rule) {
		return string(rule)
	}
	return "UTC0"
}

// findOnPath returns "" if no folder has the program.
func findOnPath(name, search string) string {
	for _, dir := range filepath.SplitList(search) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// keepNamed gives a run the variables that its leg keeps in any case: those that the script or its modules name.
func (v variables) keepNamed(run realRun) realRun {
	named := map[string]bool{"PERL5LIB": true, "PYTHONPATH": true}
	for word := range bytes.FieldsFuncSeq(run.allCode(), func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_'
	}) {
		if _, has := v.operators[string(word)]; has {
			named[string(word)] = true
		}
	}
	run.Env, run.Spare, run.StartFolder = maps.Clone(v.supplied), v.real(), v.folder
	run.Stated, run.Unsteady = map[string]bool{}, map[string]bool{}
	if !v.hasAgent {
		run.Spare["TMPDIR"] = run.temporaryFolder()
	}
	var kept []string
	for name, value := range run.Spare {
		_, isSupplied := v.supplied[name]
		_, isOperators := v.operators[name]
		stated, isStated := v.stated[name]
		_, isJobs := v.own[name]
		switch {
		case isStated && stated == value:
			run.Stated[name] = true
			delete(run.Spare, name)
		case isSupplied && !isOperators:
			delete(run.Spare, name)
		case !utf8.ValidString(name + value):
			delete(run.Env, name)
		case isJobs, (named[name] || isSupplied || isStated) && !slices.Contains(legsOwn, name),
			name == "TMPDIR" && run.keepsStateInTemporaryFolder():
			kept = append(kept, name)
		}
	}
	return run.keeping(kept)
}

// keeping returns the run with some of its spare variables kept too.
func (run realRun) keeping(names []string) realRun {
	run.Env, run.Spare = maps.Clone(run.Env), maps.Clone(run.Spare)
	for _, name := range names {
		run.Env[name] = run.Spare[name]
		delete(run.Spare, name)
	}
	run.Passed = slices.Sorted(slices.Values(slices.Concat(run.Passed, names)))
	return run
}

// candidates names the spare variables that a replay would otherwise lack, or have with another value.
func (run realRun) candidates() (names []string) {
	usual := plan.Leg{User: run.Plan.Legs[0].User}.Environment(run.Plan.Language)
	if run.hasAgent() {
		usual = nil
	}
	for _, name := range slices.Sorted(maps.Keys(run.Spare)) {
		if entry := name + "=" + run.Spare[name]; utf8.ValidString(entry) && !slices.Contains(usual, entry) {
			names = append(names, name)
		}
	}
	return names
}

// troubles counts the checks that keep a replay from passing, and the values that it lacks. A variable may bring
// a value back although something else keeps that from being right.
func (a attempt) troubles() (count int) {
	for _, leg := range a.verdict.Legs {
		for _, c := range leg.Checks {
			if c.Status == verdict.StatusFail || c.Status == verdict.StatusUnknown {
				count++
				for _, d := range c.Differences {
					if d.Kind == verdict.Lost {
						count += d.Count
					}
				}
			}
		}
	}
	if a.drafter != nil { // A header may differ only for want of a variable.
		count += len(a.UnsteadyHeaders)
	}
	return count
}

// settle returns the best attempt at a leg. If the first does not pass, it finds by experiment which further variables
// the replay needs, and which of those that the script sets are never the same.
func settle(run realRun, try func(realRun) (attempt, error)) (attempt, error) {
	const maxRounds = 8
	steady := func(run realRun) (a attempt, err error) {
		for round, known := 0, -1; round < maxRounds && known < len(run.Unsteady) && err == nil; round++ {
			known = len(run.Unsteady)
			a, err = try(run)
		}
		return a, err
	}
	careful := func(run realRun) (attempt, error) {
		return takePrecautions(func(declined map[precaution]bool) (attempt, error) {
			run.Declined = declined
			return steady(run)
		})
	}
	first, err := careful(run)
	if err != nil || first.troubles() == 0 {
		return first, err
	}
	// No precaution is taken in these attempts, since a made-up value could hide that a variable is needed.
	troubles := func(names []string) int {
		trial := run.keeping(names)
		trial.Declined = map[precaution]bool{}
		for _, p := range newDrafter(trial).precautions.offered {
			trial.Declined[p] = true
		}
		var a attempt
		if err == nil {
			a, err = steady(trial)
		}
		if err != nil {
			return 0
		}
		return a.troubles()
	}
	candidates := run.candidates()
	fewest := troubles(candidates)
	if err != nil || fewest >= first.troubles() || len(candidates) == 0 || troubles(nil) <= fewest {
		return first, err
	}
	needed := leastOf(nil, candidates, func(names []string) bool { return troubles(names) <= fewest })
	if err != nil {
		return first, err
	}
	clear(run.Unsteady) // A value may have differed only for want of those.
	return careful(run.keeping(needed))
}

// leastOf returns a part of a group from which nothing can be spared. With the whole group the base is enough, and
// alone it is not.
func leastOf(base, group []string, enough func([]string) bool) []string {
	parts := halves(group)
	if parts == nil {
		return group
	}
	for _, part := range parts {
		if enough(slices.Concat(base, part)) {
			return leastOf(base, part, enough)
		}
	}
	first := leastOf(slices.Concat(base, parts[1]), parts[0], enough)
	return slices.Concat(first, leastOf(slices.Concat(base, first), parts[1], enough))
}

// keptVariables drafts the variables of a leg, and the folder that it starts in.
type keptVariables struct{ *workspace }

func (k keptVariables) draft() {
	k.keepStartFolder()
	k.leg.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(k.Env)) {
		if k.Declined[precaution{Variable: name}] {
			k.leg.PassEnv = append(k.leg.PassEnv, name)
		} else {
			k.leg.Env[name] = k.secrets.Supply(k.Env[name])
		}
	}
	if len(k.leg.PassEnv) > 0 {
		k.note("the replay differs with a made-up value of %s, so it takes the real one from your environment",
			strings.Join(k.leg.PassEnv, ", "))
	}
}
