// Package shell implements subject.Language for sh and bash. It is tested with dash, bash and BusyBox.
package shell

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
)

// Language is the shell's. Package subject documents its methods.
type Language struct{ generic.Language }

// Traits returns the shell's constants.
func (Language) Traits() lang.Traits { return traits() }

var traits = sync.OnceValue(func() lang.Traits {
	t := generic.Language{}.Traits()
	t.Name, t.Extensions = "shell", []string{".sh", ".bash"}
	p := &t.Phrases
	p.FixWarning = "fix the script at that line"
	p.GuardProgram = "test for it first with `command -v`"
	p.SetMode, p.Rename = "chmod it to 644", "mv it"
	p.PrivateTemporary = "mktemp makes files at 0600: chmod it to 644 before the mv"
	p.Flush = "have each filter in a pipeline flush, with `stdbuf -oL`, `grep --line-buffered` or awk's fflush()"
	return t
})

var shellName = content.Pattern(`^(sh|ash|dash|bash(-static|-?[\d.]+)?)$`)

// IsInterpreter reports whether a program, with the first of its arguments, is by its name such a shell.
func IsInterpreter(program string, args []string) bool {
	if filepath.Base(program) == "busybox" && len(args) > 0 {
		program = args[0]
	}
	return shellName().MatchString(filepath.Base(program))
}

func isBash(r *lang.Reading) bool {
	return strings.HasPrefix(filepath.Base(sandbox.Resolve(r.Interpreter.Path)), "bash")
}

// Read has the shell parse the script. It refuses nothing for that, since a shell parses each command only as it gets to
// it, and so runs scripts that it cannot parse as a whole.
func (Language) Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error) {
	rules := generic.Rules{Usual: "sh", IsInterpreter: IsInterpreter, SplitsFlags: true, Examine: examine}
	if strings.EqualFold(filepath.Ext(path), ".bash") {
		rules.Usual = "bash"
	}
	return generic.Read(ctx, path, o, rules)
}

func examine(r *lang.Reading, source []byte, ask generic.Ask) error {
	r.Variables = Language{}.VariablesRead(source)
	certain := len(r.Launch)
	defer func() { r.Doubts = r.Launch[certain:] }()
	// The shebang's flags are left out, since -l and -i run start-up files. BusyBox must be told which program to be.
	var applet []string
	if flags := r.Interpreter.Flags; len(flags) > 0 && IsInterpreter(flags[0], nil) {
		applet = flags[:1:1]
		if filepath.Base(r.Interpreter.Path) != "busybox" {
			applet, r.Interpreter.Flags = nil, flags[1:]
		}
	}
	if len(r.Launch) == 0 && (bytes.HasPrefix(source, []byte(shebang.BOM)) || bytes.HasSuffix(source, []byte("\r\n"))) {
		r.Launch = append(r.Launch, "a shell takes a BOM, or the CR of a CRLF, for a part of a word; "+
			"save the file with LF line endings and no BOM")
	}
	if ask == nil {
		r.Launch = append(r.Launch, "its shell is in the script's own folder, so it was not run outside a sandbox to "+
			"check the syntax; name it with --interpreter")
		return nil
	}
	if isBash(r) {
		version, _, err := ask(nil, "--norc", "-c", `echo "${BASH_VERSION%%(*}"`)
		r.Interpreter.Version = content.OneLine(strings.TrimSpace(version))
		if err != nil {
			return err
		}
	}
	complaint, ok, err := ask(source, append(applet, "-n")...)
	if err == nil && !ok {
		first, _, _ := strings.Cut(complaint, "\n")
		_, first, _ = strings.Cut(first, ": ")
		r.Launch = append(
			r.Launch,
			fmt.Sprintf("`%s -n` rejects it (%s); fix that line, or name bash if it is written for "+
				"that; if the line follows `exit` or `shopt -s extglob` it may be harmless, and severity.launch = \"off\" "+
				"says so", filepath.Base(r.Interpreter.Path), content.OneLine(first)),
		)
	}
	return err
}

// Caveats says what a shell keeps from the gate.
func (Language) Caveats(r *lang.Reading) []string {
	if r.Refusal != nil {
		return nil
	}
	return []string{"a shell error that the script sends to a file is seen only if it is a missing program",
		"code that the script runs through `eval`, or in a program other than a helper, is not tracked as a module"}
}

// Watch follows `.` and `source` by the calls that each shell makes on such a file, and not on a redirected one.
func (l Language) Watch(r *lang.Reading) spec.Watch {
	watch := l.Language.Watch(r)
	watch.Loading, watch.NotFound, watch.Messages = spec.MoveAfterOpen, NotFoundPattern, messagePattern
	if isBash(r) {
		// The C library reads its tables for locales in the same way.
		watch.Loading = spec.StatAfterOpen
		watch.Except = []string{"/usr/lib/locale", "/usr/share/locale", "/usr/share/locale-langpack"}
		for _, pattern := range []string{"/usr/lib*/gconv", "/usr/lib/*/gconv"} {
			folders, _ := filepath.Glob(pattern)
			watch.Except = append(watch.Except, folders...)
		}
	}
	return watch
}
