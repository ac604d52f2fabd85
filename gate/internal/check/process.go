package check

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox"
)

// The checks on how a leg ran and ended.

// ExpectedExits is the plan's `exit`, or the default for the format of stdout.
func ExpectedExits(stated []int, stdoutFormat string) []int {
	if stated != nil {
		return stated
	}
	if exits := format.Lookup(stdoutFormat).StatusExits; exits != nil {
		return exits
	}
	return []int{0}
}

func ending(r *sandbox.Result) string {
	if r.Signal != 0 {
		return "was killed by " + SignalName(r.Signal)
	}
	return fmt.Sprintf("exited %d", r.Exit)
}

// exitProblem says how a run that ended by itself did not end as expected.
func (l Leg) exitProblem(r *sandbox.Result, stdout *view) string {
	expected := ExpectedExits(l.Exit, stdout.Format)
	switch {
	case l.RunFor > 0 && !r.Lasted:
		return fmt.Sprintf("%s before its run_for of %v was over", ending(r), l.RunFor)
	case l.RunFor > 0 && (l.Exit == nil || r.Signal != 0), slices.Contains(expected, r.Exit):
		return ""
	}
	return fmt.Sprintf("%s, expected %s", ending(r), strings.ReplaceAll(strings.Trim(fmt.Sprint(expected), "[]"), " ", " or "))
}

func (j *judge) checkExit() {
	r, run := j.Result, ""
	if j.Runs > 1 {
		run = fmt.Sprintf("run %d of %d ", r.Run, j.Runs)
	}
	problem := j.exitProblem(r, j.views[0])
	switch {
	case r.Stopped != "":
		j.add("exit", "", Unknown, notJudged)
	case problem != "":
		c := j.add("exit", "", Fail, "%s%s", run, problem)
		c.Hint = "if that is right for this leg, state it: exit = " + fmt.Sprint(r.Exit)
		if r.Signal != 0 || j.RunFor > 0 {
			c.Hint = "`--keep DIR` saves all that it printed"
		}
		if _, found := findTraceback(j.views[1].data); found {
			c.Hint = ""
		} else if last := LastLine(j.views[1].data); last != "" {
			c.Detail += "; stderr ends " + `"` + last + `"`
		} else if last := LastLine(j.views[0].data); last != "" {
			c.Detail += "; stdout ends " + `"` + last + `"`
		}
	case r.Run < j.Runs:
		if c := j.add("exit", "", Unknown, "%s%s, and the later runs were not made", run, ending(r)); r.Exit != 0 && j.Exit == nil {
			c.Hint = `state stdout.format = "nagios", or the codes in exit`
		}
	case r.Lasted:
		j.pass("exit", "", "still running after %v", j.RunFor)
	default:
		j.pass("exit", "", "%s", ending(r))
		// With no performance data, such a line may as well be a script's last words.
		if stdout := j.views[0]; r.Exit != 0 && j.Exit == nil && stdout.guessed && !bytes.Contains(stdout.data, []byte("|")) {
			j.add("format", "stdout", Warn, "only the guess that this is a Nagios status makes exit %d right: %s", r.Exit, sample(stdout.data)).Hint =
				`if it is a plugin, state stdout.format = "nagios"; if it is not, state exit = 0`
		}
	}
}

func (j *judge) checkDeadline() {
	if j.Result.Stopped != sandbox.StopDeadline {
		j.pass("deadline", "", "ended in time")
		return
	}
	j.add("deadline", "", Fail, "still running at its timeout, and killed").Hint = fmt.Sprintf(
		"find what it waits for, or raise timeout from %v; if it is meant never to exit, use run_for", j.Timeout)
}

// TracebackHeader starts each of Python's tracebacks.
const TracebackHeader = "Traceback (most recent call last):"

// The header alone may be only a mention. A traceback in a JSON log has \n for its line ends.
var tracebackStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(TracebackHeader) + `(\r?\n|\\n).{0,80}?File `)
})

// traceback is the parts of a Python traceback that a report shows.
type traceback struct{ frame, exception string }

// findTraceback returns the last traceback in an output.
func findTraceback(data []byte) (t traceback, found bool) {
	for end := len(data); !found; {
		if end = bytes.LastIndex(data[:end], []byte(TracebackHeader)); end < 0 {
			return t, false
		}
		if head := ansi.Strip(data[end:min(len(data), end+256)]); tracebackStart().Match(head) {
			data, found = data[end:], true
		}
	}
	text := string(ansi.Strip(data[:min(len(data), 256<<10)]))
	if strings.HasPrefix(text[len(TracebackHeader):], `\n`) {
		text = strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(text)
	}
	_, text, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(text) {
		trimmed := strings.Trim(line, " |\r\n")
		if strings.HasPrefix(trimmed, "File ") {
			// The script's own last frame says more than the library's.
			if !strings.Contains(trimmed, "/lib/python") && !strings.Contains(trimmed, `"<`) || t.frame == "" {
				t.frame = trimmed
			}
		} else if !strings.HasPrefix(strings.TrimPrefix(line, "  | "), "  ") && trimmed != "" {
			t.exception = trimmed
			break
		}
	}
	return t, true
}

func (j *judge) checkTraceback() {
	clean := true
	for _, v := range j.views[:2] {
		if t, found := findTraceback(v.data); found {
			clean = false
			c := j.add("traceback", v.Name, Fail, "%s (%s)", clip(t.exception), clip(t.frame))
			c.Hint = j.adviseOnException(t.exception)
		}
	}
	if clean {
		j.pass("traceback", "", "none")
	}
}

func (j *judge) checkOrphans() {
	if orphans := j.Result.Effects.Orphans; len(orphans) > 0 {
		j.add("orphans", "", Warn, "%s outlived the subject, and was killed", Some(orphans)).Hint =
			"wait for each child, or they pile up under a scheduler"
	} else if j.Result.Stopped == "" {
		j.pass("orphans", "", "none")
	}
}

func (j *judge) checkStubs() {
	calls, unmatched := j.Result.Effects.Calls, 0
	for _, call := range calls {
		if call.Stub >= 0 {
			continue
		}
		if unmatched++; unmatched <= maxNamed {
			args := strings.Join(call.Args, " ")
			c := j.add("stubs", "", Fail, "no stub of %s matches the arguments %s", j.Show(call.Program), quote(args))
			c.Hint = fmt.Sprintf("add to the plan:\n[[stub]]\nprogram = %s\nwhen = %s\nout = \"...\"", TOML(j.Show(call.Program)), TOML(Visible(args)))
		}
	}
	if unmatched == 0 && len(calls) > 0 {
		j.pass("stubs", "", "every call was answered")
	}
}

// adviseOnMissing adds, to a leg's first failure or lack of data, the programs that it could not find.
func (j *judge) adviseOnMissing() {
	i := slices.IndexFunc(j.checks, func(c Check) bool { return c.Status == Fail && !c.firm || c.ID == "data" && c.Status == Unknown })
	if i < 0 {
		return
	}
	var advice []string
	missing := j.Result.Effects.Missing
	for _, program := range missing[:min(len(missing), 3)] {
		shown := j.Show(program)
		if own := j.Locate(filepath.Base(program)); own != "" && !filepath.IsAbs(program) {
			advice = append(advice, fmt.Sprintf("the program %s is on your PATH, at %s, but not on the leg's: call it by that path, or set env.PATH", clip(shown), clip(own)))
		} else {
			advice = append(advice, fmt.Sprintf("the program %s is missing: install it, or add to the plan:\n[[stub]]\nprogram = %s\nout = \"what it prints\"", clip(shown), TOML(shown)))
		}
	}
	if len(advice) > 0 {
		j.checks[i].Hint = strings.Join(advice, "\n")
	}
}

// keepFirstAdvice drops the advice on what only follows from an unanswered stub or a crash.
func (j *judge) keepFirstAdvice() {
	cause := slices.IndexFunc(j.checks, func(c Check) bool {
		return c.Status == Fail && (c.ID == "stubs" || c.ID == "traceback" && j.Result.Exit != 0)
	})
	if cause < 0 {
		return
	}
	for i := cause + 1; i < len(j.checks); i++ {
		if c := &j.checks[i]; c.Status == Fail && !c.firm && c.ID != j.checks[cause].ID {
			c.Hint = ""
		}
	}
}

var quotedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`: u?'([^']+)'$`) })

func (j *judge) adviseOnException(exception string) string {
	name := ""
	if match := quotedName().FindStringSubmatch(exception); match != nil {
		name = match[1]
	}
	switch {
	case strings.Contains(exception, "No module named"):
		return "install that module for this interpreter, or name another with --python"
	case strings.Contains(exception, "No such file or directory") && name != "":
		if slices.ContainsFunc(j.Result.Effects.Missing, func(program string) bool { return filepath.Base(program) == filepath.Base(name) }) {
			return ""
		}
		return fmt.Sprintf("this host lacks %s: make it, or lay a sample in its place with\ngiven.%s = %s",
			clip(name), TOML(name), TOML("samples/"+filepath.Base(name)))
	case strings.HasPrefix(exception, "KeyError") && name != "" && name == strings.ToUpper(name):
		return fmt.Sprintf("a leg inherits no environment; if that is a variable, add to the plan:\nenv.%s = \"...\"", TOML(name))
	case strings.HasPrefix(exception, "Unicode") && j.Room != "":
		return "print only what any console can show, or set the stream's encoding in the script"
	case strings.Contains(exception, "Permission denied"):
		return "run the gate as the account that will run the script"
	}
	return "mend the script at that line; `--keep DIR` saves the whole traceback"
}
