package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// TestScripts runs testdata/script. A script has $REPO and $PYTHON, and these commands:
//
//	status CODE PROGRAM ARGS...  run a program, which must exit with CODE
//	need WHAT...                 skip, or in CI fail, without: root, isolation, mounts, a level, or a program;
//	                             test-all skips unless `make test-all` is running, and plain-build
//	                             under the race detector
//	put FILE TEXT                write a file; TEXT takes Go's escapes
//	holds FILE EXPRESSION        a Python expression over the JSON v, and checks(id), must be true
//	conforms SCHEMA FILE         validate against docs/schema/SCHEMA.json
//
// FILE may be stdout. The condition [test-all] holds under `make test-all`, and [full] and [user] where that level works.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams("testdata/script"))
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			repo, err := filepath.Abs("../..")
			home := filepath.Join(env.WorkDir, ".home")
			env.Vars = append(append(env.Vars, testEnv(home)...), "REPO="+repo, "PYTHON="+python3)
			env.Values[testKey{}] = env.T()
			return errors.Join(err, os.Mkdir(home, 0o755))
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "test-all":
				return testingAll(), nil
			case "full", "user":
				return hasLevel(name), nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": plain(2, wantStatus), "need": plain(1, need), "put": plain(2, put), "holds": plain(2, holds),
			"conforms": plain(2, conforms),
		},
	}
}

func plain(arity int, command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < arity {
			ts.Fatalf("this command takes %d arguments, and no !", arity)
		}
		command(ts, args)
	}
}

func wantStatus(ts *testscript.TestScript, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

func need(ts *testscript.TestScript, args []string) {
	for _, what := range args {
		var has bool
		switch what {
		case "test-all":
			leaveToTestAll(ts.Value(testKey{}).(testing.TB))
			continue
		case "plain-build":
			if builtWithRace() {
				ts.Value(testKey{}).(testing.TB).Skip("this is not for a build with the race detector")
			}
			continue
		case "root":
			has = os.Geteuid() == 0
		case "isolation":
			has = hasLevel("full") || hasLevel("user") || hasLevel("landlock")
		case "mounts":
			has = hasLevel("full") || hasLevel("user")
		case "full", "user", "landlock":
			has = hasLevel(what)
		default:
			_, err := exec.LookPath(what)
			has = err == nil
		}
		if !has {
			lacking(ts.Value(testKey{}).(testing.TB), "this machine lacks %s", what)
		}
	}
}

type testKey struct{}

func put(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	name, err := strconv.Unquote(`"` + args[0] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o644))
}

const holdsProgram = `
import json, sys
v = json.loads(sys.stdin.buffer.read().decode("utf-8"))
def checks(id):
    return [c for part in [v] + v["legs"] for c in part["checks"] if c["id"] == id]
def statuses(id):
    return [c["status"] for c in checks(id)]
sys.exit(not eval(sys.argv[1]))
`

func holds(ts *testscript.TestScript, args []string) {
	python := exec.Command(python3, "-IS", "-c", holdsProgram, args[1])
	python.Stdin = strings.NewReader(ts.ReadFile(args[0]))
	if output, err := python.CombinedOutput(); err != nil {
		ts.Fatalf("does not hold: %s\n%s%s", args[1], output, ts.ReadFile(args[0]))
	}
}

var schemas sync.Map

func validate(schema string, document []byte) error {
	compile, _ := schemas.LoadOrStore(schema, sync.OnceValues(func() (*jsonschema.Schema, error) {
		return jsonschema.NewCompiler().Compile(fmt.Sprintf("../../docs/schema/%s.json", schema))
	}))
	compiled, err := compile.(func() (*jsonschema.Schema, error))()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func conforms(ts *testscript.TestScript, args []string) {
	ts.Check(validate(args[0], []byte(ts.ReadFile(args[1]))))
}
