package plan

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the stubs of programs.

func (r *reader) readStub(v tomlfile.Value) Stub {
	t := v.Table()
	program, path := t.Need("program"), t.Get("path")
	stub := spec.Stub{
		Program: r.program(program),
		Path:    r.path(path),
		When:    "*",
		Status:  t.Get("status").Int(0, 255),
		Delay:   t.Get("delay").Duration(),
		Times:   times(t),
	}
	if name := filepath.Base(stub.Program); name == ".." || stub.Program == "." || stub.Program == "/" {
		program.Fail("program must be a name on PATH, or the path of a file")
	}
	if path.Present() && filepath.Base(stub.Path) != stub.Program {
		path.Fail("path says where a program with a bare name is, so it must end in that name")
	}
	stub.Out, _ = r.textOrFile(t, "out")
	stub.Err, _ = r.textOrFile(t, "err")
	stub.Reads, stub.Creates = r.stubFiles(t.Get("reads")), r.stubFiles(t.Get("creates"))
	stub.Stdin, stub.HasStdin = r.textOrFile(t, "stdin")
	stub.Env, stub.HasEnv = stubVariables(t.Get("env")), t.Get("env").Present()
	r.readStubArguments(t, &stub)
	if cwd := t.Get("cwd"); cwd.Present() {
		stub.Dir = r.stubFolder(cwd.Name())
	}
	for _, name := range stub.Placeholders() {
		if !mentions(stub, name) {
			v.Fail("%s stands for a path in the call, so it must be in args, stdin, cwd, env or a file that is read",
				name)
		}
	}
	return Stub{stub, r.place(v)}
}

func (r *reader) readStubArguments(t *tomlfile.Table, stub *spec.Stub) {
	when, hasWhen := r.textOrFile(t, "when")
	if hasWhen {
		stub.When = string(when)
	}
	if strings.Contains(stub.When, "\x00") {
		t.Get("when").Fail("when cannot hold a NUL")
	}
	args := t.Get("args")
	if !args.Present() {
		return
	}
	if hasWhen {
		args.Fail("args and when both say what the arguments are; keep one")
	}
	if _, isList := args.Raw().([]any); !isList {
		args.Fail(`args must be a list, as in ["-s", "upgrade"]; when takes the arguments as one text`)
	}
	stub.HasArgs, stub.Args = true, tomlfile.Each(args, func(v tomlfile.Value) string {
		if _, isTable := v.Raw().(map[string]any); isTable {
			return string(r.content(v.Table().Need("from")))
		}
		return scalar(v)
	})
	// When is the stub's name in reports, and matches at least what the arguments do.
	stub.When = strings.ReplaceAll(strings.Join(stub.Args, " "), `\*`, "*")
	for _, name := range stub.Placeholders() {
		stub.When = strings.ReplaceAll(stub.When, name, "*")
	}
}

// stubFolder returns a pattern for the folder as the kernel names it.
func (r *reader) stubFolder(pattern string) string {
	if strings.HasPrefix(pattern, "*") || (spec.StubFile{Path: pattern}).Placeholder() != "" {
		return pattern
	}
	if strings.Contains(pattern, "*") {
		return files.Absolute(spec.Literal(r.dir), pattern)
	}
	return spec.Literal(sandbox.Resolve(files.Absolute(r.dir, pattern)))
}

func stubVariables(table tomlfile.Value) (variables []spec.Variable) {
	for _, v := range table.Table().Entries() {
		variable := spec.Variable{Name: variableName(v, v.Key()), Removed: v.Raw() == false}
		if !variable.Removed {
			variable.Value = scalar(v)
		}
		variables = append(variables, variable)
	}
	return variables
}

// stubFiles reads a table in which each path has a sample, as in `given`.
func (r *reader) stubFiles(table tomlfile.Value) (all []spec.StubFile) {
	for _, v := range table.Table().Entries() {
		file, from := spec.StubFile{Path: v.Key()}, v
		if file.Placeholder() == "" {
			file.Path = files.Absolute(r.dir, file.Path)
		}
		if _, short := v.Raw().(string); !short {
			t := v.Table()
			text := t.Get("text")
			from, file.Data = t.Get("from"), []byte(text.Text())
			if from.Present() == text.Present() {
				v.Fail(`%q needs "FILE", { from = "FILE" } or { text = "..." }`, v.Key())
			}
		}
		if from.Present() {
			file.Data = r.content(from)
		}
		all = append(all, file)
	}
	// A file that is named in another must be found after that one.
	slices.SortStableFunc(all, func(a, b spec.StubFile) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// mentions reports whether a part of the call that a stub describes holds a text.
func mentions(stub spec.Stub, text string) bool {
	holds := func(part string) bool { return strings.Contains(part, text) }
	return slices.ContainsFunc(stub.Args, holds) || holds(stub.Dir) || holds(string(stub.Stdin)) ||
		slices.ContainsFunc(stub.Env, func(v spec.Variable) bool { return holds(v.Value) }) ||
		slices.ContainsFunc(stub.Reads, func(f spec.StubFile) bool { return bytes.Contains(f.Data, []byte(text)) })
}
