package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

type commandLine struct {
	Color   string           `enum:"auto,always,never" default:"auto" placeholder:"WHEN" help:"Use colour: auto, always or never."`
	Version kong.VersionFlag `help:"Print the version."`

	Scan   scanCommand   `cmd:"" help:"List the jobs that cron and this host's agents start."`
	Record recordCommand `cmd:"" help:"Run a collector once for real, and save that as a plan."`
	Run    runCommand    `cmd:"" help:"Check a script against its plan and its baseline."`
	Adopt  adoptCommand  `cmd:"" help:"Install exactly the bytes that passed."`
	Test   testCommand   `cmd:"" help:"Check every plan in a repository, as in CI."`

	Status   statusCommand   `cmd:"" help:"Say whether production still matches what passed."`
	Verify   verifyCommand   `cmd:"" help:"Say whether one file is what a verdict passed."`
	Rollback rollbackCommand `cmd:"" help:"Put back what the last adoption replaced."`
	Report   reportCommand   `cmd:"" help:"Show saved results again, or merge them."`

	Init   initCommand   `cmd:"" help:"Start a plan to write by hand, for a new script."`
	Suite  suiteCommand  `cmd:"" help:"Find the mistakes that a plan would let through."`
	Read   readCommand   `cmd:"" help:"Say whether Python would start these files."`
	Census censusCommand `cmd:"" help:"Save the state of some files, or compare them with it."`
	Doctor doctorCommand `cmd:"" help:"Say what this host can isolate, and how to get more."`

	Completion completionCommand `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	Man        manCommand        `cmd:"" help:"Print the manual page, as roff."`
}

const description = `Checks a changed monitoring script before you deploy it. It records the script in production, and
compares the new version with it in throwaway sandboxes. It knows Python, sh, bash and Perl. A script with any other
shebang runs too, with fewer checks.

Find a collector, record it, change the copy that you get, run that, and adopt it. In CI, test every plan:

    gate scan
    gate record --job nrpe/check_raid
    gate run --json verdict.json
    gate adopt verdict.json
    gate test --strict

Exit codes: 0 pass, 1 fail, 2 refused, 3 inconclusive, 4 error.`

// takesScriptArgs lists the commands for which "--" starts the subject's own arguments.
var takesScriptArgs = []string{"run", "init", "record"}

// helpShown is the panic that stops the parser when kong asks to exit after printing help.
type helpShown struct{}

func newParser(line *commandLine, help *strings.Builder, ignored ...string) *kong.Kong {
	build := verdict.ThisBuild()
	return kong.Must(line, kong.Name("gate"), kong.Description(description), kong.IgnoreFields(ignored...),
		kong.Vars{"version": fmt.Sprintf("gate %s (%s)", build.Version, build.Build)},
		kong.Writers(help, help), kong.Exit(func(int) { panic(helpShown{}) }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		// kong's own mapper goes through JSON, which corrupts what is not UTF-8.
		kong.KindMapper(reflect.String, textMapper(func(text string, target reflect.Value) error {
			target.SetString(text)
			return nil
		})),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), textMapper(func(text string, target reflect.Value) error {
			duration, err := tomlfile.ParseDuration(text)
			if err == nil && duration == 0 {
				err = fmt.Errorf("must be more than zero")
			}
			target.SetInt(int64(duration))
			return err
		})))
}

// otherCommands returns a pattern for the commands that the parser can do without, since it takes longer to study them
// all than this program takes to start.
func otherCommands(name string) (patterns []string) {
	var all []string
	for field := range reflect.TypeFor[commandLine]().Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand {
			all = append(all, field.Name)
		}
	}
	i := slices.IndexFunc(all, func(field string) bool { return strings.ToLower(field) == name })
	if i < 0 || name == "completion" || name == "man" {
		return nil
	}
	return []string{`^commandLine\.(` + strings.Join(slices.Delete(all, i, i+1), "|") + ")$"}
}

func textMapper(set func(text string, target reflect.Value) error) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("a value")
		if err != nil {
			return err
		}
		if token.String() == "" {
			return fmt.Errorf("cannot be empty")
		}
		return set(token.String(), target)
	}
}

func (s *session) parseAndRun(args []string) error {
	if i := slices.Index(args, "--"); i >= 0 && slices.Contains(takesScriptArgs, commandName(args)) {
		args, s.scriptArgs = args[:i], args[i+1:]
	}
	var line commandLine
	var help strings.Builder
	parsed, err := parse(newParser(&line, &help, otherCommands(commandName(args))...), args)
	switch {
	case help.Len() > 0:
		s.console.Out.Block("", "", strings.TrimSuffix(help.String(), "\n"))
		return nil
	case err != nil:
		return s.usageError(args, err)
	}
	s.console.SetColour(line.Color)
	if plans := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return arg != "--plan" && !strings.HasPrefix(arg, "--plan=")
	}); len(plans) > 1 && commandName(args) == "run" {
		s.console.Err.Line("NOTE: --plan is given %d times, and the last one wins; `gate test` runs many plans", len(plans))
	}
	return parsed.Run(s)
}

func parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	defer func() {
		if r := recover(); r != nil && r != (helpShown{}) {
			panic(r)
		}
	}()
	return parser.Parse(args)
}

// commandName is the first argument that is not one of the flags that all commands share.
func commandName(args []string) string {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") && (i == 0 || args[i-1] != "--color") {
			return arg
		}
	}
	return ""
}

func (s *session) usageError(args []string, err error) error {
	name := commandName(args)
	advice := "see `gate --help`"
	for _, command := range newParser(&commandLine{}, &strings.Builder{}).Model.Children {
		if command.Name == name {
			advice = fmt.Sprintf("see `gate %s --help`", name)
		}
	}
	if slices.Contains(takesScriptArgs, name) && stoppedAtUnknownArgument(err) {
		advice = "the script's own arguments go after --; " + advice
	} else if _, missing := os.Stat(name); missing == nil && subject.HasScriptName(name) {
		advice = fmt.Sprintf("to gate it, use `gate run %s`", name)
	}
	err = fmt.Errorf("%w; %s", err, advice)
	// A program that asked for a verdict on stdout gets one, and an earlier result does not stand for this run.
	asked := outputFlags{JSON: flagValue(args, "--json"), JUnit: flagValue(args, "--junit"), HTML: flagValue(args, "--html")}
	f := asked.onlyEarlierResults()
	f.claim()
	if asked.JSON == "-" {
		f.JSON = "-"
	}
	switch name {
	case "run":
		s.saveRun(f, verdict.Failure(err))
	case "test":
		s.savePlans(f, []*verdict.Verdict{verdict.Failure(err)})
	case "suite":
		s.saveSuite(f, fixtures.Failure(err))
	case "report":
		// Any other result may be one of its inputs.
		s.saveRun(outputFlags{HTML: f.HTML}, verdict.Failure(err))
	}
	return err
}

// flagValue finds a flag's value in arguments that do not parse.
func flagValue(args []string, flag string) (value string) {
	for i, arg := range args {
		if joined, found := strings.CutPrefix(arg, flag+"="); found {
			value = joined
		} else if arg == flag && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// stoppedAtUnknownArgument reports whether the parser met a flag or an argument that the command does not take,
// as opposed to a known flag with a bad value.
func stoppedAtUnknownArgument(err error) bool {
	failure, ok := errors.AsType[*kong.ParseError](err)
	if !ok || failure.Context == nil || failure.Context.Error == nil {
		return false
	}
	path := failure.Context.Path
	unread := path[len(path)-1].Remainder()
	return len(unread) > 0 && !slices.ContainsFunc(failure.Context.Flags(), func(flag *kong.Flag) bool {
		name, _, _ := strings.Cut(unread[0], "=")
		return name == "--"+flag.Name || flag.Short != 0 && strings.HasPrefix(name, "-"+string(flag.Short))
	})
}
