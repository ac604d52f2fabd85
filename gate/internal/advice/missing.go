package advice

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// Missing works out why a leg gave no data, from what it looked for and did not find. It never suggests expecting the
// failure, since such a pass would prove nothing.
type Missing struct {
	Result         *spec.Result
	Stdout, Stderr []byte // as text
	Language       subject.Language
	Dir, Start     string // the plan's folder, and the one in which the leg starts
	Env            Variables
	// AbsentWhenRecorded holds the paths that a recorded leg gives as absent.
	AbsentWhenRecorded []string
	Stubs              []spec.Stub
	AsRoot             bool
	OtherConsole       bool // the leg runs under an environment
	// OnOperatorPath maps the name of a missing program to where the operator's own PATH has it.
	OnOperatorPath map[string]string
	Patterns       Patterns
}

func (m Missing) show(path string) string { return quote.Path(m.Dir, path) }

// SaidUsage reports whether the script has itself said what it needs.
func (m Missing) SaidUsage() bool {
	return hasWords(strings.ToLower(quote.Tail(m.Stderr)+"\n"+quote.Tail(m.Stdout)), "usage:")
}

// Programs advises on the first programs that were missing.
func (m Missing) Programs() []string { return lists.Map(m.likelyPrograms(), m.onProgram) }

func (m Missing) likelyPrograms() []string {
	return likeliest(slices.DeleteFunc(slices.Clone(m.Result.Effects.Missing), func(name string) bool {
		return subject.ShellUserOf(m.Language).WhyNoProgram(name) != "" || IsOwnPath(name) ||
			m.didWithout(name) && m.rankProgram(name) != namedByScript
	}), m.rankProgram)
}

func (m Missing) onProgram(program string) string {
	shown, called, when := m.show(program), "", ""
	calls := slices.Concat(m.Result.Effects.NotFound, m.Result.Effects.Unstarted)
	if i := slices.IndexFunc(calls, func(c spec.Call) bool { return c.Program == program }); i >= 0 {
		if args := withoutOwnPaths(strings.Join(calls[i].Args, " ")); args != "" {
			called = "it was called with " + quote.Text(args) + "; "
			when = "\n" + m.Patterns.message(quote.TOML(strings.TrimSuffix(quote.Clip(args), "...")+suffixIfClipped(args)))
		}
	}
	switch own := m.OnOperatorPath[program]; {
	case own != "":
		return fmt.Sprintf("the program %s is on your PATH, at %s, but not on the leg's: "+
			"call it by that path, or set env.PATH", quote.Clip(shown), quote.Clip(own))
	case filepath.Base(program) == "sudo":
		return "the program sudo is missing: " + called + "install it, or add a [[stub]] of the program that it runs, " +
			"which then needs no sudo"
	case slices.ContainsFunc(m.Stubs, func(s spec.Stub) bool { return s.Program == program }):
		return fmt.Sprintf("the stub of %s was not found, since a file that the script loads sets PATH: "+
			"give the stub the program's whole path", quote.Clip(shown))
	}
	return fmt.Sprintf("the program %s is missing: %sinstall it, or add to the plan:\n%s", quote.Clip(shown), called,
		verdict.ToPaste(fmt.Sprintf("[[stub]]\nprogram = %s%s\nout = %q", quote.TOML(shown), when, PlaceholderOutput)))
}

// suffixIfClipped gives the wildcard that makes a clipped list of arguments match the whole one.
func suffixIfClipped(args string) string {
	if strings.HasSuffix(quote.Clip(args), "...") {
		return "*"
	}
	return ""
}

// Paths advises on the first paths that were missing.
func (m Missing) Paths() []string { return lists.Map(m.likelyPaths(), m.OnPath) }

func (m Missing) likelyPaths() []spec.Lookup {
	return likeliest(slices.DeleteFunc(m.Lookups(), func(lookup spec.Lookup) bool {
		return m.didWithout(lookup.Path) && m.rankPath(lookup) != namedByScript
	}), m.rankPath)
}

// Lookups returns the absent paths that the script itself is likely to have wanted.
func (m Missing) Lookups() (lookups []spec.Lookup) {
	for _, lookup := range m.Result.Effects.Absent {
		name := filepath.Base(lookup.Path)
		_, afterLibrary, isLibrary := strings.Cut(name, ".so")
		isProgram := slices.ContainsFunc(slices.Concat(m.Result.Effects.Missing, m.Result.Effects.Programs),
			func(program string) bool { return filepath.Base(program) == name })
		// A process may end between a listing of /proc and a look at it, and /proc/*/maps is tried in every folder.
		ofProcess, _ := filepath.Match("/proc/[0-9]*/*", lookup.Path)
		if inProc, _ := filepath.Match("/proc/*/*", lookup.Path); inProc && slices.Contains(processFiles, name) {
			ofProcess = true
		}
		if isProgram || ofProcess || IsOwnPath(lookup.Path) || filekind.IsJournal(name) ||
			subject.ImporterOf(m.Language).IsOwnLookup(lookup.Path) ||
			isLibrary && (afterLibrary == "" || afterLibrary[0] == '.') ||
			slices.ContainsFunc(libraryLookups, func(part string) bool { return strings.Contains(lookup.Path, part) }) {
			continue
		}
		lookups = append(lookups, lookup)
	}
	return lookups
}

// OnPath says how to supply a path.
func (m Missing) OnPath(lookup spec.Lookup) string {
	shown := m.show(lookup.Path)
	if IsOwnPath(lookup.Path) {
		return fmt.Sprintf("nothing has made %s, which the script expects in a folder that is new in each leg, "+
			"such as its temporary one; if an earlier run leaves it in /tmp, set env.TMPDIR and give it there",
			quote.Clip(filepath.Base(lookup.Path)))
	}
	if m.didWithout(lookup.Path) {
		return fmt.Sprintf("%s was not there when the leg was recorded, and the recorded script did without it: "+
			"so must this one", quote.Clip(shown))
	}
	if lookup.ForWriting {
		return fmt.Sprintf("this host lacks the folder %s, in which the script writes: make that or, if it will be there "+
			"in production, add at the top of the plan\ngiven.%s = { folder = true }", quote.Clip(shown),
			quote.TOML(shown))
	}
	return fmt.Sprintf("this host lacks %s: the script looked for it, so install it, stub it if it is a program, "+
		"or put a real sample in its place, at the top of the plan\ngiven.%s = %s",
		quote.Clip(shown), quote.TOML(shown), quote.TOML("samples/"+filepath.Base(shown)))
}

// Root advises on the account, if the script complains of that.
func (m Missing) Root() []string {
	last := strings.ToLower(cmp.Or(quote.LastLine(m.Stderr), quote.LastLine(m.Stdout)))
	if m.AsRoot || !hasWords(last, "root") && !hasWords(last, "superuser") && !hasWords(last, "permission denied") {
		return nil
	}
	return []string{asItsAccount}
}

const asItsAccount = "run the gate as the account that will run the script"

// OnCrash says what to do about a crash.
func (m Missing) OnCrash(crash lang.Crash) string {
	switch name := crash.Name; {
	case crash.Cause == lang.MissingModule:
		return m.Language.Traits().Phrases.InstallModule
	case crash.Cause == lang.MissingFile:
		sameName := func(program string) bool { return filepath.Base(program) == filepath.Base(name) }
		if slices.ContainsFunc(m.Result.Effects.Missing, sameName) {
			return "" // Programs names it.
		}
		if !filepath.IsAbs(name) {
			if m.Start != m.Dir {
				return fmt.Sprintf("the leg starts in %s, where there is no %s: name the file in full, or state the "+
					"right `cwd`",
					m.show(m.Start), quote.Clip(name))
			}
			name = filepath.Join(m.Dir, name)
		}
		for _, lookup := range m.Result.Effects.Absent {
			if lookup.ForWriting && filepath.Base(lookup.Path) == filepath.Base(filepath.Dir(name)) {
				return m.OnPath(lookup)
			}
		}
		return m.OnPath(spec.Lookup{Path: name})
	case crash.Cause == lang.MissingVariable:
		if slices.Contains(m.Env.Unset, name) || m.Env.whyRemoved(name) != "" {
			return m.Env.advise(name)
		}
		return fmt.Sprintf("a leg inherits no environment; if that is a variable, add to the plan:\nenv.%s = \"...\"",
			quote.TOML(name))
	case crash.Cause == lang.MissingAccount:
		return fmt.Sprintf("this host has no account or group %s: create it, or gate the script on a host that has it",
			quote.Text(name))
	case crash.Cause == lang.BadEncoding && m.OtherConsole:
		return "print only what any console can show, or set the stream's encoding in the script"
	case crash.Cause == lang.NoPermission:
		return asItsAccount
	}
	return "fix the script at that line; `--keep DIR` saves the whole traceback"
}

// OnDiagnostic returns "" unless the diagnostic shows its cause.
func (m Missing) OnDiagnostic(d lang.Diagnostic) string {
	switch d.Cause {
	case lang.BadBytes:
		return "the script has CRLF line endings or a BOM, which a shell takes for parts of words; " +
			"save it with LF and no BOM"
	case lang.MissingModule, lang.NoPermission:
		return m.OnCrash(lang.Crash{Cause: d.Cause})
	case lang.MissingVariable:
		if d.Name == strings.ToUpper(d.Name) && d.Name != strings.ToLower(d.Name) {
			return m.Env.advise(d.Name)
		}
	case lang.MissingFile:
		return m.onMissingFile(d.Name)
	case lang.MissingProgram:
		if why := subject.ShellUserOf(m.Language).WhyNoProgram(d.Name); why != "" {
			return why
		} else if slices.ContainsFunc(m.Result.Effects.NotFound, func(c spec.Call) bool { return c.Program == d.Name && c.Present }) {
			return "give it the right to be run, and see that the interpreter on its first line is installed"
		}
		return m.onProgram(d.Name) + "\nif the script can do without it, " + m.Language.Traits().Phrases.GuardProgram
	}
	return ""
}

// onMissingFile names an unset variable first, if the path looks like what is left of one that starts with it.
func (m Missing) onMissingFile(path string) string {
	advice := m.OnCrash(lang.Crash{Cause: lang.MissingFile, Name: path})
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if variables := m.Variables(); len(variables) > 0 && filepath.IsAbs(path) && !slices.Contains(topFolders, top) {
		return strings.Join(variables, "\n")
	}
	return advice
}
