package perl

import (
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/shell"
)

// This file reads what Perl prints. A warning, a fatal error, and the script's own warn and die all end in
// "at FILE line N", so only the wordings in perldiag tell them apart.

// messagePattern also selects the lines of a shell that the script started.
const messagePattern = ` at .+ line \d+|compilation errors|^(/bin/)?sh: `

var (
	located = content.Pattern(` at (.+?) line \d+(\.$|, | during global destruction)`)
	// compileSummary matches the lines with which Perl gives up on the main script.
	compileSummary = content.Pattern(
		`( had compilation errors| has too many errors| aborted due to compilation errors)\.$|` +
			`^BEGIN not safe after errors`,
	)
	// lexerError matches the errors at which Perl stops compiling at once, with no summary.
	lexerError = content.Pattern(
		`^(Can't find string terminator|Unrecognized character|Malformed UTF-8 character \(fatal|` +
			`Unterminated |Illegal declaration of|Missing name in|Bareword .* not allowed|syntax error at|` +
			`(Search|Substitution|Transliteration|Format|Prototype|Glob) .*not terminated)| in regex; marked by <-- HERE`,
	)
	fatal = content.Pattern(`^(Can't (locate|call method|use |modify|exec|load|find|take)|Illegal (division|modulus)|` +
		`Undefined subroutine|Not an? [A-Z]+ reference|Modification of |Global symbol|Insecure |Out of memory|` +
		`Attempt to (access|reload)|Too (few|many) arguments|Usage: \w+::|Perl v[\d.]+ required|".*" is not exported|` +
		`syntax error at|\S+ did not return a true value)`)
	warning = content.Pattern(`^(Use of |Argument .* isn't numeric|Name ".*" used only once|Wide character|Useless use|` +
		`Odd number of|Missing argument|Redundant argument|Invalid conversion|Scalar value|Possible |Deep recursion|` +
		`Exiting |Unquoted string|Ambiguous |Reference found|Smartmatch|Unescaped )| is (deprecated|experimental)|` +
		`masks earlier declaration| redefined at | on (closed|unopened) |outside of string|will not stay shared`)
	missingModule  = content.Pattern(`^Can't locate \S+\.pm in @INC`)
	missingFile    = content.Pattern(`^Can't locate (\S+) (?:in @INC|at )|(/[^\s:'"]+)['"]?[^/]*No such file or directory`)
	missingProgram = content.Pattern(`^Can't exec "([^"]+)": No such file`)
	unsetVariable  = content.Pattern(`^Use of uninitialized value \$ENV\{"(\w+)"\}`)
)

// Diagnose takes a line with a place in it for Perl's.
func (Language) Diagnose(line string, _ []string) (d lang.Diagnostic, found bool) {
	switch {
	case !strings.Contains(line, " at ") || !located().MatchString(line):
		return shell.Language{}.Diagnose(line, nil)
	case strings.HasPrefix(line, "BEGIN failed--"), strings.HasPrefix(line, "Compilation failed in require"):
		d.Kind = lang.Aborted
	case warning().MatchString(line):
		d.Kind = lang.Warning
	case fatal().MatchString(line):
		d.Kind = lang.Error
	default:
		d.Kind = lang.Unclear
	}
	if missingModule().MatchString(line) {
		d.Cause = lang.MissingModule
	} else if match := missingProgram().FindStringSubmatch(line); match != nil {
		d.Cause, d.Name = lang.MissingProgram, match[1]
	} else if match := missingFile().FindStringSubmatch(line); match != nil {
		d.Cause, d.Name = lang.MissingFile, match[1]+match[2]
	} else if match := unsetVariable().FindStringSubmatch(line); match != nil {
		d.Cause, d.Name = lang.MissingVariable, match[1]
	} else if strings.Contains(line, "Permission denied") {
		d.Cause = lang.NoPermission
	}
	return d, true
}

// WhyNoProgram is the shell's, since that runs a command line.
func (Language) WhyNoProgram(name string) string { return shell.Language{}.WhyNoProgram(name) }

// IsCrashMessage recognises the last line of a script that does not compile.
func (Language) IsCrashMessage(line string) bool {
	return compileSummary().MatchString(line) || lexerError().MatchString(line)
}

// ScriptStarted is false after such a line.
func (l Language) ScriptStarted(stderr []byte) bool {
	lines := linesOf(stderr)
	return !l.IsCrashMessage(lines[len(lines)-1])
}

func linesOf(stderr []byte) []string { return strings.Split(strings.TrimSpace(string(stderr)), "\n") }

// CompileRefusal does not refuse for a module that is missing or broken, nor for a BEGIN block that gives up. Those end
// in other lines, and may go otherwise in a leg.
func (l Language) CompileRefusal(r *lang.Reading, stderr []byte) *lang.Refusal {
	if l.ScriptStarted(stderr) {
		return nil
	}
	lines := linesOf(stderr)
	first := max(0, slices.IndexFunc(lines, func(line string) bool {
		return located().MatchString(line) && !warning().MatchString(line)
	}))
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "syntax error at") }); i >= 0 {
		first = i
	}
	reason := lines[first]
	if place := located().FindStringSubmatchIndex(reason); place != nil {
		if strings.HasPrefix(reason[place[2]:], "(eval ") {
			return nil
		}
		reason = reason[:place[2]] + reason[place[3]+1:]
	}
	return lang.Refuse("syntax", content.OneLine(reason), "fix that line; or, if it was not written for Perl "+
		r.Interpreter.Version+", name another with --interpreter")
}
