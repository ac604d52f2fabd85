// Package agents judges a leg as its agent would take it.
package agents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/quote"
)

const id = "agent"

// Judge fails a leg whose result would not reach the monitoring as the script gave it.
func Judge(s *check.Sheet) {
	before := len(s.Checks)
	requireStart(s)
	agent := s.Environment.Agent
	if agent == nil {
		return
	}
	explainFailure(s, agent)
	judgeWrites(s, agent)
	if s.NeedsSIGPIPE {
		c := s.Add(id, "", check.Fail, "it ends only if SIGPIPE kills a process, and under %s that signal is ignored",
			agent.Name)
		c.Own, c.Hint = true, "have a loop that writes to a pipe stop when the write fails, as with `echo x || break`"
	}
	if s.Result.Stopped != "" {
		return
	}
	judgeStderr(s, agent)
	judgeExit(s, agent)
	if size := len(s.Result.Stdout.Data); agent.MaxOutput > 0 && size > agent.MaxOutput {
		s.Add(id, "stdout", check.Fail, "it printed %d bytes, and %s takes at most %d", size, agent.Name,
			agent.MaxOutput).Hint = "print less, or split the script into several jobs"
	}
	if len(s.Checks) == before {
		s.Pass(id, "", "%s would take this result", agent.Name)
	}
}

// reopened matches what a shell, Perl or Python says when a stream cannot be opened by its name.
var reopened = sync.OnceValue(func() *regexp.Regexp {
	const path, cause = `/dev/(?:stdout|stderr|fd/[12])\b`, `(?:Permission denied|No such device or address)`
	return regexp.MustCompile(path + `.*` + cause + `|` + cause + `.*` + path)
})

// explainFailure says what in the agent's way of starting a script may have made another check fail.
func explainFailure(s *check.Sheet, agent *environment.Agent) {
	first := slices.IndexFunc(s.Checks, func(c check.Check) bool { return c.Status == check.Fail && c.ID != "writes" })
	switch {
	case first < 0:
	case reopened().Match(s.Result.Stderr.Data):
		c := s.Add(id, "", check.Fail, "under %s, /dev/stdout and /dev/stderr cannot be opened", agent.Name)
		c.Hint = "write to the stream that the script already has, as with `>&2`"
	case s.OtherAccount != "":
		c := &s.Checks[first]
		c.Hint = strings.TrimPrefix(c.Hint+"\nthe leg could not run as "+s.OtherAccount+
			"; if the script depends on its account, run the gate as root on a host that has that one", "\n")
	}
}

// requireStart keeps a command from passing by the work of something other than the subject.
func requireStart(s *check.Sheet) {
	switch {
	case s.Command == "" || s.Started:
	case !s.Result.Traced:
		s.Add(id, "", check.Unknown, "with no tracer, nothing shows that the command started the script").Hint =
			"run the gate where ptrace is allowed"
	default:
		c := s.Add(id, "", check.Fail, "the command did not start the script")
		if last := quote.LastLine(s.Stderr.Data); last != "" {
			c.Detail += `; stderr ends "` + last + `"`
		}
		c.Fixed, c.Hint = true, "see that `command` names it by the path in `dest`, and that what comes before it "+
			"succeeds"
	}
}

func judgeStderr(s *check.Sheet, agent *environment.Agent) {
	stdout, stderr := s.Result.Stdout.Data, s.Result.Stderr.Data
	if !agent.Streams(s.Unit).Joined || compare.IsBlank(stderr) || len(stdout) == len(stderr) &&
		s.Stdout.ChecksContent() {
		return // A script that prints nothing else may well give its value there.
	}
	s.Add(id, "stderr", check.Fail, "%s joins stderr to the value, and %s", agent.Name, quote.Sample(stderr)).Hint =
		"fix the cause of that message, or send it to a log"
}

func judgeExit(s *check.Sheet, agent *environment.Agent) {
	r := s.Result
	hasOutput := !compare.IsBlank(r.Stdout.Data)
	isQuestion := len(s.Args) > 0 && slices.Contains(agent.Questions, s.Args[0])
	// The check `exit` has said enough of a code that the plan does not expect.
	isExpected := s.ExitProblem(r, s.Stdout) == ""
	switch {
	case r.Lasted || !isExpected || isQuestion:
	case agent.Exit == environment.Discards && r.Exit != 0 && hasOutput && s.Stdout.Expects() &&
		!(agent.TakesStatus && s.Stdout.ReportsStatus()):
		s.Add(id, "stdout", check.Fail, "it %s, so %s throws away all that it printed", check.Ending(r),
			agent.Name).Hint =
			"exit 0 whenever the output is meant to be used"
	case agent.Exit == environment.IsStatus && (r.Exit < 0 || r.Exit > 3):
		s.Add(id, "", check.Fail, "it %s, which %s reports as UNKNOWN", check.Ending(r), agent.Name).Hint =
			"exit with a code from 0 to 3"
	case agent.Exit == environment.IsStatus && !hasOutput:
		s.Add(id, "stdout", check.Fail, "it printed nothing, which %s reports as UNKNOWN", agent.Name).Hint =
			"print the status on stdout; nobody sees stderr"
	}
}

// judgeWrites names the setting that denied a write, or that would have where the level could not.
func judgeWrites(s *check.Sheet, agent *environment.Agent) {
	unit := agent.Unit.With(s.Unit)
	protection, settings := unit.Protection(), unit.Closed()
	var paths []string
	status, setting := check.Warn, ""
	note := func(path string) bool {
		folder := protection.Denies(path)
		if folder != "" && !slices.Contains(paths, s.Show(path)) {
			paths, setting = append(paths, s.Show(path)), settings[folder]
		}
		return folder != ""
	}
	for _, write := range s.Result.Effects.Writes {
		if note(write.Path) {
			status = check.Fail
		}
	}
	for _, denial := range s.Result.Effects.Denied {
		if note(denial.Path) && (s.Failed() || s.Writes.Covers(denial.Path)) {
			status = check.Fail
		}
	}
	if len(paths) == 0 {
		return
	}
	if _, isChoice := environment.Choices[setting]; isChoice {
		setting += "=" + unit.Value(setting)
	}
	c := s.Add(id, "", status, "the unit's %s denies the write to %s", setting, quote.Some(paths))
	c.NeverBlameSandbox = true
	c.Hint = fmt.Sprintf("write somewhere else, or add the folder to %s in the unit of %s, and then in the plan's "+
		"`unit`",
		environment.ReadWritePaths, strings.Replace(agent.Name, "systemd", "the job", 1))
}
