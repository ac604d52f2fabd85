package discover

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// Job is a program as production starts it. It holds secrets, so only its Document may be shown.
type Job struct {
	Name, Agent string
	Script      string // empty if it starts no script
	Schedule    string
	Source      Source
	// Problem says why it fails, or cannot be recorded, if that is plain from its configuration.
	Problem string
	// IsPlugin is true if its agent starts nothing but collectors.
	IsPlugin bool
	// TakesArguments is true if whoever asks the agent supplies some, which With puts in.
	TakesArguments bool

	// These are the keys of a leg. Each is zero if the agent's own value applies.
	User    string
	Groups  []string
	Env     map[string]string
	Command string // if it is empty, the script is started with Args
	Args    []string
	As, Cwd string
	Stdin   string
	Timeout time.Duration
	RunFor  time.Duration
	Unit    environment.Unit
	Format  string

	// Inherited holds the variables that it gets from its agent or its host, and that are not meant for it alone.
	Inherited map[string]string
	// Private names the variables that come from a file which some accounts cannot read.
	Private map[string]bool
	// Interpreter is set if the script's own first line does not choose that.
	Interpreter string
	// OutputFile is where its agent writes its stdout, if that is a file.
	OutputFile string
	// AnyExit is true if its agent has been told to keep the output of a failure.
	AnyExit bool

	line    string // the whole command line, for a shell
	written string // the same as its file has it, if that differs
	main    string // the part of that in which its script is looked for first, if it has several
	rebuild func(args []string) Job
}

// ShortName returns the name without its agent's.
func (j Job) ShortName() string { return strings.TrimPrefix(j.Name, j.Agent+"/") }

// Account returns the name of the account that it runs as.
func (j Job) Account() string { return cmp.Or(j.User, environment.FindAgent(j.Agent).Account) }

// With returns the job as it is started when its agent is given some arguments for it.
func (j Job) With(args []string) (Job, error) {
	if j.rebuild == nil {
		return j, fmt.Errorf("%s takes no arguments but those in %s; leave out -- and what follows", j.Name, j.Source)
	}
	with := j.rebuild(args)
	with.Name, with.TakesArguments = j.Name, false
	return with, nil
}

// Leg returns the keys of a leg that starts the job, but for its variables.
func (j Job) Leg() plan.Leg {
	leg := plan.DefaultLeg()
	leg.Agent, leg.Job, leg.UserName, leg.Groups, leg.Unit = j.Agent, j.Name, j.User, j.Groups, j.Unit
	leg.Args, leg.OwnArgs, leg.As, leg.Cwd, leg.Stdin = j.Args, true, j.As, j.Cwd, []byte(j.Stdin)
	leg.Timeout = cmp.Or(j.Timeout, environment.FindAgent(j.Agent).Timeout, leg.Timeout)
	leg.OwnTimeout, leg.RunFor = j.Timeout != 0, j.RunFor
	if j.Command != "" {
		leg.Env = j.Variables()
		leg.SetCommand(j.Command, j.Script)
		leg.Env = nil
	}
	return leg
}

// Variables returns all that the job has beyond those which its agent gives to every one.
func (j Job) Variables() map[string]string {
	all := map[string]string{}
	maps.Copy(all, j.Inherited)
	maps.Copy(all, j.Env)
	return all
}

// set gives the job a variable of its own. The maps may be shared with other jobs, so they are copied.
func (j *Job) set(name, value string, private bool) {
	j.Env, j.Private = withEntry(j.Env, name, value), withEntry(j.Private, name, private)
}

func withEntry[V any](all map[string]V, key string, value V) map[string]V {
	changed := map[string]V{key: value}
	for name, old := range all {
		if name != key {
			changed[name] = old
		}
	}
	return changed
}

// setTimeout leaves the key zero if the agent's own limit is the same.
func (j *Job) setTimeout(agent string, limit time.Duration) {
	j.Timeout = limit
	if limit == environment.FindAgent(agent).Timeout {
		j.Timeout = 0
	}
}

// program is what a path holds.
type program struct {
	missing, executable, script bool
	shebang                     string
}

func (h *host) program(path string) program {
	if known, found := h.programs[path]; found {
		return known
	}
	p := program{missing: h.isMissing(path)}
	if info := h.stat(path); info != nil && info.Mode().IsRegular() {
		const enough = 512
		head, err := files.Head(h.real(path), enough)
		p.executable = info.Mode()&0o111 != 0
		p.script = err != nil || bytes.IndexByte(head, 0) < 0 || subject.HasShebang(head) || subject.HasScriptName(path)
		if subject.HasShebang(head) || err != nil {
			line, _, _ := strings.Cut(string(head), "\n")
			p.shebang = cmp.Or(line, "#!")
		}
	} else if info == nil && !p.missing {
		p = program{executable: true, script: true, shebang: "#!"} // It is in a folder that this account cannot enter.
	}
	h.programs[path] = p
	return p
}

// search returns "" if no folder of a PATH has the program.
func (h *host) search(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		if found := filepath.Join(dir, name); filepath.IsAbs(dir) && h.program(found).executable {
			return found
		}
	}
	return ""
}

// systemFolders hold the tools that come with the system, some of which are scripts too.
var systemFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// surroundings returns the variables with which a job's command starts, and its folder.
func (h *host) surroundings(j Job) (env map[string]string, folder string) {
	agent := environment.FindAgent(h.agent)
	account, _ := h.accounts.User(cmp.Or(j.User, agent.Account))
	env = map[string]string{"HOME": cmp.Or(account.Home, "/"), "PATH": cmp.Or(agent.Path(), plan.DefaultPath)}
	maps.Copy(env, j.Variables())
	if agent.Folder == environment.HomeFolder {
		folder = env["HOME"]
	}
	return env, cmp.Or(j.Cwd, folder, "/")
}

// startingWords is starting for an agent that uses no shell.
func (h *host) startingWords(j Job, words ...string) Job { return h.starting(j, cmdline.Join(words)) }

// starting returns the job with a command line, and with all that follows from that.
func (h *host) starting(j Job, command string) Job {
	j.Agent, j.line, j.Command = h.agent, command, command
	h.completeAccount(&j)
	env, folder := h.surroundings(j)
	line, err := cmdline.Parse(command, env)
	if err != nil {
		j.Problem = cmp.Or(j.Problem, err.Error())
		return j
	}
	call, path := h.findScript(line, env["PATH"], folder)
	if main, err := cmdline.Parse(j.main, env); err == nil {
		if own, script := h.findScript(main, env["PATH"], folder); script != "" {
			call, path = own, script
		}
	}
	p := h.program(path)
	switch {
	case path == "":
		if len(line.Calls) > 0 && j.Name == "" {
			j.Name = filepath.Base(line.Calls[len(line.Calls)-1].Program)
		}
		j.Problem = cmp.Or(j.Problem, h.whyNotFound(line, env["PATH"]))
		return j
	case p.missing:
		j.Problem = cmp.Or(j.Problem, "the script is not there"+because(path))
	case !p.executable && call.Interpreter == "":
		j.Problem = cmp.Or(j.Problem, "the script is not executable")
	case call.Interpreter != "" && !strings.Contains(p.shebang, filepath.Base(call.Interpreter)):
		j.Interpreter = cmp.Or(h.search(call.Interpreter, env["PATH"]), call.Interpreter)
	case p.shebang == "" && call.Interpreter == "" && !environment.FindAgent(h.agent).ByShell() && line.Plain:
		j.Problem = cmp.Or(j.Problem, "the script has no shebang, and "+h.agent+" starts it with no shell")
	case p.shebang == "" && call.Interpreter == "":
		j.Interpreter = "/bin/sh"
	}
	j.Script, j.Name = path, cmp.Or(j.Name, strings.TrimSpace(filepath.Base(path)))
	if line.Plain {
		j.Command, j.Args = "", call.Args
	}
	return j
}

// completeAccount keeps the account's home folder, since another host may lack the account.
func (h *host) completeAccount(j *Job) {
	agent := environment.FindAgent(h.agent)
	if j.User == agent.Account && agent.GivesHome(false) == agent.GivesHome(true) {
		j.User = ""
	}
	if h.lacksAccount(j.Account()) {
		j.Problem = cmp.Or(j.Problem, "this host has no account "+j.Account())
	}
	account, found := h.accounts.User(j.Account())
	usual := account.Name == agent.Account && account.Home == agent.Home || account.UID == 0 && account.Home == "/root"
	if _, stated := j.Env["HOME"]; found && !usual && !stated && agent.GivesHome(j.User != "") {
		j.set("HOME", account.Home, false)
	}
}

// findScript returns the first script of a command line. A tool of the system's comes last, and so does a script that
// is missing, since a line may test for several.
func (h *host) findScript(line cmdline.Line, search, folder string) (found cmdline.Call, script string) {
	best := 0
	for _, call := range line.Calls {
		path := call.Path(folder)
		if path == "" && call.Sudo {
			path = h.search(call.Program, plan.DefaultPath)
		} else if path == "" {
			path = h.search(call.Program, search)
		}
		if path == "" || strings.Contains(path, cmdline.Unknown) {
			continue
		}
		rank, p := 3, h.program(path)
		switch isSystems := slices.Contains(systemFolders, filepath.Dir(path)); {
		case p.missing && isSystems, !p.missing && !p.script, isSystems && subject.IsTextTool(path):
			continue
		case p.missing:
			rank = 2
		case isSystems:
			rank = 1
		}
		if rank > best {
			found, script, best = call, path, rank
		}
	}
	return found, script
}

// whyNotFound explains a line that names a script in a folder which its agent does not search.
func (h *host) whyNotFound(line cmdline.Line, search string) string {
	for _, call := range line.Calls {
		if call.Path("/") != "" || h.search(call.Program, search) != "" {
			continue
		}
		if path := h.search(call.Program, plan.DefaultPath); path != "" && !sandbox.Within(path, "/bin") {
			return fmt.Sprintf("%s is not on the PATH that it gets from %s", path, h.agent)
		}
	}
	return ""
}

func (h *host) add(j Job) { h.Jobs = append(h.Jobs, j) }

// RecordedLeg is a job as one leg of its plan starts it.
type RecordedLeg struct {
	Name string
	Job  Job
}

// Legs returns the ways in which a job's script is to be recorded: as the job itself and, for a Munin plugin, through
// each of its links and with each of the questions that it is asked.
func (r *Result) Legs(job Job) []RecordedLeg {
	if job.Agent != "munin" {
		return []RecordedLeg{{job.ShortName(), job}}
	}
	return muninLegs(job, slices.DeleteFunc(slices.Clone(r.Jobs), func(other Job) bool {
		return other.Agent != job.Agent || other.Script != job.Script || other.Problem != ""
	}))
}

// AsIn returns the job as it is started for the question that a leg asks, if that asks one.
func (j Job) AsIn(leg plan.Leg) Job {
	if j.Agent == "munin" && len(leg.Args) > 0 {
		return asking(j, leg.Args[len(leg.Args)-1])
	}
	return j
}
