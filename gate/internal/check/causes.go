package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// This file works out why a leg gave no data, from what it looked for and did not find. A hint names that cause
// first, and never suggests expecting the failure, since such a pass would prove nothing.

// maxCauses is how many causes of one kind a hint names.
const maxCauses = 3

// adviseOnCauses adds the likely causes to a leg's first failure or lack of data.
func (j *judge) adviseOnCauses() {
	i := slices.IndexFunc(j.checks, func(c Check) bool { return c.Status == Fail && c.ID == "diagnostic" })
	if i < 0 {
		i = slices.IndexFunc(j.checks,
			func(c Check) bool {
				return c.Status == Fail && !c.neverBlameSandbox || c.ID == "data" && c.Status == Unknown
			})
	}
	if i < 0 {
		i = slices.IndexFunc(j.checks, func(c Check) bool { return c.suspect })
	}
	if i < 0 || j.checks[i].explained {
		return
	}
	c := &j.checks[i]
	// A shell script looks for many programs that it can do without.
	if programs := j.missingPrograms(); len(programs) > 0 && !c.suspect && j.Language.CrashMarker() != "" {
		c.Hint = strings.Join(programs, "\n")
		return
	}
	if sockets := j.missingSockets(); len(sockets) > 0 && !c.suspect {
		c.Hint = strings.Join(sockets, "\n")
		return
	}
	crash, crashed := j.findCrash(j.views[1].data)
	switch {
	case crashed &&
		!slices.Contains([]lang.Cause{lang.UnknownCause, lang.UnsetValue, lang.NoSpace}, crash.Cause):
	case crashed:
		if at := slices.IndexFunc(j.checks, func(c Check) bool {
			return c.ID == "traceback" && c.Status == Fail
		}); at >= 0 {
			causes := j.missingPaths()
			if crash.Cause == lang.UnsetValue {
				causes = append(j.missingVariables(), causes...)
			}
			j.checks[at].putFirst(causes)
		}
	case j.Result.Withheld && (c.On == "stdout" || c.ID == "data"):
		c.putFirst([]string{"if the script prints, its lines stay in a buffer, as they would in production: " +
			j.Language.Phrases().Flush})
	case c.ID == "exit" && hasWords(strings.ToLower(quote.Tail(j.views[1].data)+"\n"+quote.Tail(j.views[0].data)),
		"usage:"):
		// The script has said what it needs.
	case c.suspect || !j.hasData() || c.ID == "exit" || c.ID == "require" || c.ID == "diagnostic":
		causes := slices.Concat(j.missingPrograms(), j.missingPaths(), j.missingVariables(), j.missingRoot())
		if len(causes) > 0 && c.ID == "exit" {
			c.Hint = ""
		}
		c.putFirst(causes)
	}
}

func (c *Check) putFirst(causes []string) {
	if c.Hint != "" && len(causes) > 0 {
		c.Hint = "otherwise, " + c.Hint
	}
	c.Hint = strings.TrimSpace(strings.Join(append(causes, c.Hint), "\n"))
}

func (j *judge) missingPrograms() []string {
	missing := slices.DeleteFunc(slices.Clone(j.Result.Effects.Missing), func(name string) bool {
		return j.Language.WhyNoProgram(name) != ""
	})
	return lists.Map(missing[:min(len(missing), maxCauses)], j.adviseOnProgram)
}

func (j *judge) adviseOnProgram(program string) string {
	shown, called, when := j.show(program), "", ""
	calls := slices.Concat(j.Result.Effects.NotFound, j.Result.Effects.Unstarted)
	if i := slices.IndexFunc(calls, func(c spec.Call) bool { return c.Program == program }); i >= 0 {
		if args := strings.Join(calls[i].Args, " "); args != "" {
			called = "it was called with " + quote.Text(args) + "; "
			when = "\nwhen = " + quote.TOML(strings.TrimSuffix(quote.Clip(args), "...")+suffixIfClipped(args))
		}
	}
	switch own := j.OnOperatorPath[program]; {
	case own != "":
		return fmt.Sprintf("the program %s is on your PATH, at %s, but not on the leg's: "+
			"call it by that path, or set env.PATH", quote.Clip(shown), quote.Clip(own))
	case filepath.Base(program) == "sudo":
		return "the program sudo is missing: " + called + "install it, or add a [[stub]] of the program that it runs, " +
			"which then needs no sudo"
	case slices.ContainsFunc(j.Stubs.Programs, func(s spec.Stub) bool { return s.Program == program }):
		return fmt.Sprintf("the stub of %s was not found, since a file that the script loads sets PATH: "+
			"give the stub the program's whole path", quote.Clip(shown))
	}
	return fmt.Sprintf("the program %s is missing: %sinstall it, or add to the plan:\n[[stub]]\nprogram = %s%s\nout = %q",
		quote.Clip(shown), called, quote.TOML(shown), when, PlaceholderOutput)
}

// suffixIfClipped gives the wildcard that makes a clipped list of arguments match the whole one.
func suffixIfClipped(args string) string {
	if strings.HasSuffix(quote.Clip(args), "...") {
		return "*"
	}
	return ""
}

// libraryLookups are parts of the paths that the C library and its like look for as a matter of course.
var libraryLookups = []string{
	"/etc/ld.so", "/glibc-hwcaps", "/gconv", "/locale", "/zoneinfo", "/etc/localtime", "/nscd/", "/systemd/userdb",
	"/proc/sys/crypto/", "/selinux", "/etc/ssl/", "/lib/ssl/", "/etc/pki/", "/etc/gai.conf", "/etc/host.conf", "/.netrc",
	"/_netrc", "/mime.types", "/terminfo", "/.terminfo",
}

func (j *judge) missingPaths() []string {
	lookups := j.missingLookups()
	return lists.Map(lookups[:min(len(lookups), maxCauses)], j.adviseOnPath)
}

// missingLookups returns the absent paths that the script itself is likely to have wanted.
func (j *judge) missingLookups() (lookups []spec.Lookup) {
	for _, lookup := range j.Result.Effects.Absent {
		name := filepath.Base(lookup.Path)
		_, afterLibrary, isLibrary := strings.Cut(name, ".so")
		isProgram := slices.ContainsFunc(slices.Concat(j.Result.Effects.Missing, j.Result.Effects.Programs),
			func(program string) bool { return filepath.Base(program) == name })
		// A process may end between a listing of /proc and a look at it, and /proc/*/maps is tried in every folder.
		ofProcess, _ := filepath.Match("/proc/[0-9]*/*", lookup.Path)
		if inProc, _ := filepath.Match("/proc/*/*", lookup.Path); inProc && slices.Contains(processFiles, name) {
			ofProcess = true
		}
		if isProgram || ofProcess || isJournal(name) || j.Language.IsOwnLookup(lookup.Path) ||
			isLibrary && (afterLibrary == "" || afterLibrary[0] == '.') ||
			slices.ContainsFunc(libraryLookups, func(part string) bool { return strings.Contains(lookup.Path, part) }) {
			continue
		}
		lookups = append(lookups, lookup)
	}
	return lookups
}

var processFiles = []string{"cmdline", "comm", "environ", "exe", "fd", "fdinfo", "io", "limits", "maps", "smaps", "status"}

func (j *judge) adviseOnPath(lookup spec.Lookup) string {
	shown := j.show(lookup.Path)
	if lookup.ForWriting {
		return fmt.Sprintf("this host lacks the folder %s, in which the script writes: make that or, if it will be there "+
			"in production, add at the top of the plan\ngiven.%s = { folder = true }", quote.Clip(shown),
			quote.TOML(shown))
	}
	return fmt.Sprintf("this host lacks %s: the script looked for it, so install it, stub it if it is a program, "+
		"or put a real sample in its place, at the top of the plan\ngiven.%s = %s",
		quote.Clip(shown), quote.TOML(shown), quote.TOML("samples/"+filepath.Base(shown)))
}

func adviseOnVariable(name string) string {
	return fmt.Sprintf("it reads the variable %s, and a leg inherits no environment: add at the top of the "+
		"plan\nenv.%s = %q",
		quote.Clip(name), quote.TOML(name), cmp.Or(environment.AgentValue(name), PlaceholderValue))
}

func (j *judge) missingVariables() []string {
	// A variable that the script's own error names is the likeliest.
	names, last := slices.Clone(j.Unset), quote.Tail(j.views[1].data)+quote.Tail(j.views[0].data)
	if named := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.Contains(last, name)
	}); len(named) > 0 {
		names = named
	}
	return lists.Map(names[:min(len(names), maxCauses)], adviseOnVariable)
}

func (j *judge) missingRoot() []string {
	last := strings.ToLower(cmp.Or(quote.LastLine(j.views[1].data), quote.LastLine(j.views[0].data)))
	if j.Root || !hasWords(last, "root") && !hasWords(last, "superuser") && !hasWords(last, "permission denied") {
		return nil
	}
	return []string{asItsAccount}
}

const asItsAccount = "run the gate as the account that will run the script"

// adviseOnExit offers to accept a failing exit code only if the leg gave data as well.
func (j *judge) adviseOnExit() string {
	switch {
	case j.Result.Signal != 0 || j.RunFor > 0:
		return "`--keep DIR` saves all that it printed"
	case j.Result.Exit == 0 && j.Exit != nil:
		return "the plan expects it to fail here; see why it did not"
	case j.showsData(j.views[0]) && isBlank(j.views[1].data):
		return "if that is right for this leg, state it: exit = " + fmt.Sprint(j.Result.Exit)
	}
	return "give it what it needs to succeed; its arguments go after --, and `--keep DIR` saves all that it printed"
}

func (j *judge) adviseOnCrash(crash lang.Crash) string {
	switch name := crash.Name; {
	case crash.Cause == lang.MissingModule:
		return j.Language.Phrases().InstallModule
	case crash.Cause == lang.MissingFile:
		sameName := func(program string) bool { return filepath.Base(program) == filepath.Base(name) }
		if slices.ContainsFunc(j.Result.Effects.Missing, sameName) {
			return "" // adviseOnCauses names the program.
		}
		if !filepath.IsAbs(name) {
			if j.Start != j.Dir {
				return fmt.Sprintf("the leg starts in %s, where there is no %s: name the file in full, or state the "+
					"right `cwd`",
					j.show(j.Start), quote.Clip(name))
			}
			name = filepath.Join(j.Dir, name)
		}
		for _, lookup := range j.Result.Effects.Absent {
			if lookup.ForWriting && filepath.Base(lookup.Path) == filepath.Base(filepath.Dir(name)) {
				return j.adviseOnPath(lookup)
			}
		}
		return j.adviseOnPath(spec.Lookup{Path: name})
	case crash.Cause == lang.MissingVariable:
		if slices.Contains(j.Unset, name) {
			return adviseOnVariable(name)
		}
		return fmt.Sprintf("a leg inherits no environment; if that is a variable, add to the plan:\nenv.%s = \"...\"",
			quote.TOML(name))
	case crash.Cause == lang.MissingAccount:
		return fmt.Sprintf("this host has no account or group %s: create it, or gate the script on a host that has it",
			quote.Text(name))
	case crash.Cause == lang.BadEncoding && j.Environment.Name != "":
		return "print only what any console can show, or set the stream's encoding in the script"
	case crash.Cause == lang.NoPermission:
		return asItsAccount
	}
	return "fix the script at that line; `--keep DIR` saves the whole traceback"
}

// hasWords finds words only where they stand alone: a metric named open_connections is no complaint.
func hasWords(text, words string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) &&
			(text[i] == '_' || 'a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	for from := 0; words != ""; {
		i := strings.Index(text[from:], words)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(words)
		if !(inWord(start-1) && inWord(start)) && !(inWord(end-1) && inWord(end)) {
			return true
		}
		from = start + 1
	}
	return false
}
