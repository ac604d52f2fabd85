package generic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
)

// Rules are what a language adds to Read. Each may be left out.
type Rules struct {
	// Usual is the name of the interpreter for a script that has no shebang.
	Usual string
	// IsInterpreter reports whether a shebang's program is one of the language's, so that its flags are meant for it.
	IsInterpreter func(program string, args []string) bool
	// SplitsFlags is true if the interpreter rejects several flags in one argument.
	SplitsFlags bool
	// Examine adds what the source shows, and what the interpreter says. Ask is nil if that program may have come with
	// the script, and so must not run outside a sandbox.
	Examine func(r *lang.Reading, source []byte, ask Ask) error
}

// Ask runs the interpreter with no variables, and returns all that it printed and whether it succeeded.
type Ask func(input []byte, args ...string) (output string, ok bool, err error)

// Read loads a script and finds its interpreter. None of the script runs.
func Read(ctx context.Context, path string, o lang.Options, rules Rules) (*lang.Reading, error) {
	c, err := content.LoadOr(path, o.Source)
	r := &lang.Reading{Path: path, Bytes: c.Size, SHA256: c.SHA256}
	if err != nil {
		r.Refusal = content.Refusal(path, err)
		return r, nil
	} else if c.Folder {
		r.Refusal = lang.Refuse("unreadable", "it is a folder, which only Python can run", "name the script in it")
		return r, nil
	}
	line := shebang.Parse(c.Data)
	if r.Interpreter, err = chooseInterpreter(line, o.Interpreter, rules); err != nil {
		return nil, err
	}
	r.Launch = line.Problems("#!/usr/bin/env "+content.OneLine(filepath.Base(r.Interpreter.Path)), !rules.SplitsFlags)
	r.Climb = content.Climb(c.Data)
	if line.Split {
		r.Env, r.ClearsEnv, r.Folder = line.Changes, line.Clears, line.Folder
	}
	if line.Env != "" && o.Interpreter == "" && !strings.Contains(line.Program, "/") {
		r.Searched = line.Program
	}
	r.SearchPath = SearchPath(c.Data)
	if o.Strings {
		r.Strings = pathsIn(c.Data)
	}
	if len(o.Markers) > 0 {
		r.Refusal = content.MarkerRefusal(string(c.Data), o.Markers)
	}
	if rules.Examine == nil {
		return r, nil
	}
	var ask Ask
	if o.Interpreter != "" || isTrusted(r.Interpreter.Path, path) {
		ask = asker(ctx, r.Interpreter.Path)
	}
	return r, rules.Examine(r, c.Data, ask)
}

// chooseInterpreter looks for the shebang's program on PATH if it is not where the shebang says.
func chooseInterpreter(line shebang.Line, named string, rules Rules) (chosen lang.Interpreter, err error) {
	wanted := cmp.Or(named, line.Program, rules.Usual)
	path, err := exec.LookPath(wanted)
	if err != nil && named == "" {
		path, err = exec.LookPath(filepath.Base(wanted))
	}
	if err == nil {
		chosen.Path, err = filepath.Abs(path)
	}
	if err != nil {
		return chosen, fmt.Errorf("no interpreter %q: %w; install it, or name another with --interpreter or the plan's "+
			"`interpreter`", wanted, content.Innermost(err))
	}
	switch {
	case rules.IsInterpreter == nil && filepath.Base(wanted) == filepath.Base(line.Program):
		chosen.Flags = line.Args
		if line.Env == "" && len(line.Args) > 1 {
			chosen.Flags = []string{strings.Join(line.Args, " ")} // The kernel passes them so.
		}
	case rules.IsInterpreter != nil && rules.IsInterpreter(line.Program, line.Args):
		chosen.Flags = line.Args
	}
	return chosen, nil
}

// isTrusted is false of an interpreter in the script's own folder, unless that is on the operator's PATH.
func isTrusted(interpreter, script string) bool {
	if found, _ := exec.LookPath(filepath.Base(interpreter)); found != "" &&
		sandbox.Resolve(found) == sandbox.Resolve(interpreter) {
		return true
	}
	script, _ = filepath.Abs(script)
	real := sandbox.Resolve(interpreter)
	return !sandbox.Within(real, sandbox.Resolve(filepath.Dir(script))) &&
		!sandbox.Within(real, filepath.Dir(sandbox.Resolve(script)))
}

func asker(ctx context.Context, interpreter string) Ask {
	return func(input []byte, args ...string) (string, bool, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("it gave no answer in time"))
		defer cancel()
		cmd := exec.CommandContext(ctx, interpreter, args...)
		// A variable such as BASH_ENV or PERL5OPT would load code. PATH and HOME are for a version manager's shim.
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
		cmd.Stdin, cmd.WaitDelay = bytes.NewReader(input), time.Second
		output, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && !exited {
			return "", false, fmt.Errorf("cannot run the interpreter %s: %w; name another with --interpreter", interpreter,
				cmp.Or(context.Cause(ctx), content.Innermost(err)))
		}
		return string(output), err == nil, nil
	}
}
