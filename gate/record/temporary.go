package record

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the temporary files of a real run, whose names mean nothing, and takes those names out of it.

// temporaryMark matches what stands for a temporary path until its stub is drafted. It looks like a path, so that it is
// not taken for a password, and it holds a character for private use.
var temporaryMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("/\ue001\\d+\ue001") })

// temporaries holds the mark of each temporary path, and the path of each mark.
type temporaries struct{ marks, paths map[string]string }

func (t temporaries) add(path string) {
	mark := fmt.Sprintf("/\ue001%d\ue001", len(t.marks))
	t.marks[path], t.paths[mark] = mark, path
}

// leadingTo returns the mark, among some, whose path is the longest start of another, and the rest of that.
func (t temporaries) leadingTo(path string, marks []string) (mark, rest string) {
	for _, candidate := range marks {
		after, starts := strings.CutPrefix(path, t.paths[candidate])
		if starts && (mark == "" || len(after) < len(rest)) {
			mark, rest = candidate, after
		}
	}
	return mark, rest
}

// rename puts, in a program's output, the names that some marks have been given.
func (t temporaries) rename(output []byte, names map[string]string) []byte {
	for mark, name := range names {
		output = bytes.ReplaceAll(output, []byte(t.paths[mark]), []byte(name))
	}
	return output
}

// temporaryFolder returns that of the real run.
func (o *observation) temporaryFolder() string {
	return filepath.Clean(cmp.Or(o.Plan.Legs[0].Env["TMPDIR"], "/tmp"))
}

// withoutTemporaries returns a copy of a result with marks in the calls of programs, and with only those of the
// programs' files that the script has to do with.
func (o *observation) withoutTemporaries(precautions *precautionList) (*spec.Result, temporaries) {
	result, recording, folder := *o.Result, *o.Result.Recording, sandbox.Resolve(o.temporaryFolder())
	result.Recording = &recording
	// A replay has a temporary folder of its own, in which nobody minds what is left.
	var left []string
	result.Effects.Writes = slices.DeleteFunc(slices.Clone(result.Effects.Writes), func(w spec.Write) bool {
		if filepath.Dir(w.Path) == folder && filekind.IsLeftover(w) && precautions.leavesOut(leftovers) {
			left = append(left, w.Path)
		}
		return len(left) > 0 && sandbox.Within(w.Path, left[len(left)-1])
	})
	lasting := map[string]bool{}
	for _, w := range result.Effects.Writes {
		lasting[w.Path] = generalise(w.Path) == w.Path
	}
	t := temporaries{map[string]string{}, map[string]string{}}
	var swaps []string
	for _, path := range slices.Backward(recording.Made) { // A path comes before each that is a start of it.
		if _, err := os.Lstat(path); os.IsNotExist(err) && !lasting[sandbox.Resolve(path)] {
			t.add(path)
			swaps = append(swaps, path, t.marks[path])
		}
	}
	recording.Inputs = slices.DeleteFunc(slices.Clone(recording.Inputs), func(input spec.Input) bool {
		return input.Kind == spec.InputAbsent && t.marks[input.Path] != "" &&
			sandbox.Within(sandbox.Resolve(input.Path), folder) ||
			input.Kind == spec.InputSeen && input.Path == o.temporaryFolder()
	})
	recording.Disks = slices.DeleteFunc(slices.Clone(recording.Disks), func(disk spec.Disk) bool {
		return t.marks[disk.Path] != ""
	})
	recording.Runs = t.sharedFiles(recording.Runs)
	replacer := strings.NewReplacer(swaps...)
	for i := range recording.Runs {
		t.mark(&recording.Runs[i], replacer)
		for _, file := range recording.Runs[i].Creates {
			// Its stub writes it too.
			recording.Written = append(slices.Clip(recording.Written), sandbox.Resolve(file.Path))
		}
	}
	return &result, t
}

// sharedFiles leaves out the files that are a program's own affair, such as its cache.
func (t temporaries) sharedFiles(runs []spec.ProgramRun) []spec.ProgramRun {
	runs = slices.Clone(runs)
	created, read := map[string]bool{}, map[string]bool{}
	for i := range runs {
		run := &runs[i]
		run.Reads = slices.DeleteFunc(slices.Clone(run.Reads), func(file spec.ProgramFile) bool {
			return created[file.Path] && t.marks[file.Path] == ""
		})
		for _, file := range run.Reads {
			read[file.Path] = true
		}
		for _, file := range run.Creates {
			created[file.Path] = true
		}
	}
	for i := range runs {
		run := &runs[i]
		run.Creates = slices.DeleteFunc(slices.Clone(run.Creates), func(file spec.ProgramFile) bool {
			isOutput := format.OfFile(file.Path) != "" && utf8.Valid(file.Data) && !file.Private &&
				slices.ContainsFunc(run.Args, func(arg string) bool {
					return strings.HasSuffix(arg, filepath.Base(file.Path))
				})
			return !file.Used && !read[file.Path] && !isOutput
		})
	}
	return runs
}

func (t temporaries) mark(run *spec.ProgramRun, replacer *strings.Replacer) {
	run.Args = lists.Map(run.Args, func(arg string) string {
		at := strings.LastIndexByte(arg, '=') + 1
		path := arg[at:]
		// The number of a descriptor means as little as a temporary name.
		if t.marks[path] == "" && strings.HasPrefix(path, "/dev/fd/") &&
			slices.ContainsFunc(run.Reads, func(f spec.ProgramFile) bool { return f.Path == path }) {
			t.add(path)
		}
		if !filepath.IsAbs(path) && path != "" && t.marks[run.Dir] == "" {
			path = filepath.Join(run.Dir, path)
		}
		if mark := t.marks[path]; mark != "" {
			return replacer.Replace(arg[:at]) + mark
		}
		return replacer.Replace(arg)
	})
	run.Dir, run.Stdin = replacer.Replace(run.Dir), []byte(replacer.Replace(string(run.Stdin)))
	run.Env = lists.Map(run.Env, func(v spec.Variable) spec.Variable {
		return spec.Variable{Name: v.Name, Value: replacer.Replace(v.Value)}
	})
	for i, file := range run.Reads {
		run.Reads[i].Data = []byte(replacer.Replace(string(file.Data)))
	}
}

// keepsStateInTemporaryFolder reports whether the script read a file that it found there, or left one for its next run.
func (o *observation) keepsStateInTemporaryFolder() bool {
	result, _ := o.withoutTemporaries(newPrecautionList(nil))
	folder := sandbox.Resolve(o.temporaryFolder())
	isThere := func(path string) bool { return sandbox.Resolve(filepath.Dir(path)) == folder }
	return folder != o.Plan.Dir && (slices.ContainsFunc(result.Recording.Inputs, func(input spec.Input) bool {
		return input.Kind == spec.InputRead && isThere(input.Path)
	}) || slices.ContainsFunc(result.Effects.Writes, func(w spec.Write) bool {
		return w.Carried && isThere(w.Path) && slices.Contains(result.Recording.Written, w.Path)
	}))
}

// giveTemporaryFolder makes the one that a leg keeps exist on any host. It comes after the other given paths.
func (g *givenFiles) giveTemporaryFolder() {
	folder := g.temporaryFolder()
	if _, kept := g.Env["TMPDIR"]; kept && filepath.IsAbs(folder) &&
		!slices.ContainsFunc(g.leg.Given, func(p plan.GivenDraft) bool { return p.Path == g.named(folder) }) &&
		!slices.ContainsFunc(g.recording.Inputs, func(i spec.Input) bool { return sandbox.Within(i.Path, folder) }) {
		g.leg.Given = append(g.leg.Given, plan.GivenDraft{Path: g.named(folder), Folder: true})
	}
}
