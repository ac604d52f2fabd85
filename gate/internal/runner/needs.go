package runner

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// needList collects the needs of one run.
type needList struct {
	*Runner
	leg     *plan.Leg
	effects spec.Effects
	folder  string          // the script's own
	code    func() [][]byte // the script, and the modules that the run loaded
	needs   []verdict.Need
}

// Needs lists what a run had that production may lack. It leaves out what can only be the plan's own samples.
func (r *Runner) Needs(job Job, effects spec.Effects) []verdict.Need {
	l := &needList{Runner: r, leg: job.Leg, effects: effects, folder: filepath.Dir(sandbox.Resolve(r.Plan.Subject))}
	l.code = sync.OnceValue(func() [][]byte {
		code := [][]byte{r.Subject.Source}
		if r.Subject.Source == nil {
			code[0] = subject.Source(r.Plan.Subject)
		}
		for _, module := range r.Subject.Language.Modules(r.Subject.Reading, effects) {
			code = append(code, subject.Source(module.Path))
		}
		return code
	})
	l.addSupplied()
	l.addVariables()
	l.addFiles()
	l.addHelpers()
	l.addFolders()
	return l.needs
}

// Accounts lists those that the agents of a plan's legs run its script as, each once.
func Accounts(p *plan.Plan) (all []verdict.Account) {
	for _, leg := range p.Legs {
		agent := environment.FindAgent(leg.Agent)
		if agent == nil {
			continue
		}
		account := verdict.Account{
			Agent: agent.Name, User: agent.AccountFor(leg.UserName, nil).Name, Groups: leg.Groups,
			Executes: leg.Call.Interpreter == "",
		}
		if leg.UserName+agent.Account == "" || leg.Call.Sudo {
			account.User, account.Groups = "root", nil // It is not known, and any account needs what root does.
		} else if leg.Groups == nil {
			account.Groups = agent.Groups
		}
		if !slices.ContainsFunc(all, func(other verdict.Account) bool { return reflect.DeepEqual(other, account) }) {
			all = append(all, account)
		}
	}
	return all
}

func (l *needList) add(need verdict.Need) {
	need.Path = census.EscapePath(need.Path)
	if !slices.Contains(l.needs, need) {
		l.needs = append(l.needs, need)
	}
}

func (l *needList) addSupplied() {
	for _, call := range l.effects.Calls {
		if !sandbox.Within(call.Program, l.Plan.Dir) {
			l.add(verdict.Need{Kind: verdict.NeedStubbed, Path: call.Program})
		}
	}
	if l.effects.SkippedSudo {
		l.add(verdict.Need{Kind: verdict.NeedStubbed, Path: "sudo"})
	}
	writes := l.Plan.Globs(l.leg.Writes)
	folders := map[string]bool{}
	for _, given := range l.leg.Given {
		folders[given.Path] = given.Folder
	}
	for _, given := range l.leg.Given {
		// A file that the script may write is its state, which a first run does without.
		// The processes and the entries of a recorded folder come and go.
		ofProcess := strings.HasPrefix(given.Path, "/proc/") && strings.IndexAny(given.Path, "0123456789") == len("/proc/")
		passing := l.leg.Recorded &&
			(sandbox.Within(given.Path, "/proc") && l.leg.HideProcesses || ofProcess || folders[filepath.Dir(given.Path)])
		if !passing && !given.Absent && !sandbox.Within(given.Path, l.Plan.Dir) &&
			(given.Folder || !writes.Covers(given.Path)) {
			l.add(verdict.Need{Kind: verdict.NeedGiven, Path: given.Path})
		}
	}
}

// addVariables adds those that the code reads with no default, and that it has only from the plan.
func (l *needList) addVariables() {
	if len(l.leg.Env)+len(l.leg.PassEnv) == 0 || l.leg.Job != "" { // Those of a job are production's own.
		return
	}
	language, reading := l.Subject.Language, l.Subject.Reading
	has := func(leg plan.Leg, name string) bool {
		return slices.ContainsFunc(reading.Environment(leg.Environment(language)), func(entry string) bool {
			return strings.HasPrefix(entry, name+"=")
		})
	}
	for _, source := range l.code() {
		for _, name := range subject.LocatorOf(language).VariablesRead(source) {
			if has(*l.leg, name) && !has(plan.Leg{}, name) {
				l.add(verdict.Need{Kind: verdict.NeedVariable, Path: name})
			}
		}
	}
}

// addFiles adds the files that the script read or ran from its own place.
func (l *needList) addFiles() {
	for _, path := range l.effects.Nearby {
		beside, goesWith := l.fromScript(path)
		if !goesWith || path == sandbox.Resolve(l.Plan.Subject) {
			continue
		}
		need := verdict.Need{Kind: verdict.NeedBeside, Path: beside}
		need.Run = slices.Contains(l.effects.Programs, path) || slices.Contains(l.effects.Programs, sandbox.Resolve(path))
		switch info, err := os.Stat(path); {
		case err != nil || l.isSupplied(path):
			// What the plan put there is a sample, which production's file need not equal.
		case info.Mode()&0o004 == 0 || slices.Contains(l.effects.Private, path):
			// A short secret could be guessed from its digest.
			need.Private = true
		default:
			_, need.SHA256, _ = subject.Digest(path)
		}
		l.add(need)
	}
}

// addHelpers adds the modules that were started as programs, since those must be executable too.
func (l *needList) addHelpers() {
	for _, module := range l.Subject.Language.Modules(l.Subject.Reading, l.effects) {
		beside, inside := sandbox.Relative(module.Path, l.folder)
		if inside && slices.ContainsFunc(l.effects.Programs, func(program string) bool {
			return filepath.IsAbs(program) && sandbox.Resolve(program) == sandbox.Resolve(module.Path)
		}) {
			l.add(verdict.Need{Kind: verdict.NeedBeside, Path: beside, Run: true})
		}
	}
}

func (l *needList) isSupplied(path string) bool {
	return slices.ContainsFunc(l.leg.Given, func(g spec.Given) bool { return sandbox.Within(path, g.Path) }) ||
		slices.ContainsFunc(l.effects.Calls, func(call spec.Call) bool { return call.Program == path })
}

// addFolders adds the folders in which the script wrote from its own place, unless it made them.
func (l *needList) addFolders() {
	for _, write := range l.effects.Writes {
		dir := filepath.Dir(write.Path)
		isMade := func(w spec.Write) bool { return w.Path == dir && w.Op == spec.OpCreate }
		if write.Folder || sandbox.Within(l.Subject.Place.FolderFor(l.Plan.Subject, dir), dir) {
			continue
		}
		beside, goesWith := l.fromScript(write.Path)
		if !goesWith {
			continue
		}
		// The effects do not say how a write named its path, so the code must show that it could start at the script.
		need := verdict.Need{Kind: verdict.NeedFolder, Path: filepath.Dir(beside)}
		if !slices.Contains(l.needs, need) && !slices.ContainsFunc(l.effects.Writes, isMade) &&
			slices.ContainsFunc(l.code(), subject.AsksOwnPlace) && l.names(filepath.Base(dir)) {
			l.add(need)
		}
	}
}

// fromScript returns a path from the script's folder, and whether the script may have found it from there.
func (l *needList) fromScript(path string) (beside string, goesWith bool) {
	folder := l.Subject.Place.FolderFor(l.Plan.Subject, path)
	beside, err := filepath.Rel(folder, path)
	if err != nil {
		return "", false
	}
	above, rest := folder, beside
	for climb := l.Subject.Reading.Climb; strings.HasPrefix(rest, "../"); climb-- {
		above, rest = filepath.Dir(above), rest[len("../"):]
		if climb == 0 || above == "/" {
			return "", false
		}
	}
	if above != folder {
		// Much else is above a script's folder, so the code must spell the way down, and not from the root.
		first, _, _ := strings.Cut(rest, "/")
		isSpelled := l.holds("../"+first) || l.names(first) && l.names(filepath.Base(rest))
		if !isSpelled || l.holds(filepath.Join(above, first)) {
			return "", false
		}
	}
	return beside, !l.isInSettings(path)
}

func (l *needList) holds(text string) bool {
	return slices.ContainsFunc(l.code(), func(source []byte) bool { return bytes.Contains(source, []byte(text)) })
}

func (l *needList) names(name string) bool {
	return slices.ContainsFunc(l.code(), func(source []byte) bool { return subject.Names(source, name) })
}

// isInSettings reports whether an argument or a variable of the leg leads to a path.
func (l *needList) isInSettings(path string) bool {
	settings := slices.Concat(l.leg.Args, l.leg.Environment(l.Subject.Language))
	return slices.ContainsFunc(settings, func(setting string) bool {
		values := filepath.SplitList(setting[strings.LastIndexByte(setting, '=')+1:])
		return !strings.HasPrefix(setting, "HOME=") && slices.ContainsFunc(values, func(name string) bool {
			return name != "" && sandbox.Within(path, files.Absolute(cmp.Or(l.leg.Cwd, l.Plan.Dir), name))
		})
	})
}
