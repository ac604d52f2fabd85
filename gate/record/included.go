package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the paths of --include. A leg lists them among its samples, so that --refresh copies them again. The
// plan could not tell such a copy from a sample that the operator has put in a private file's place.

const includedList = ".included"

// findIncluded returns the absolute paths for --include. Each must exist, since the script is run only once.
func findIncluded(paths []string) (included []string, err error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("cannot include %s: %w", quote.Text(path), files.Cause(err))
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		included = append(included, sandbox.Resolve(absolute))
	}
	return included, nil
}

// includedBefore returns the paths that an earlier recording of a leg has listed in its folder of samples.
func includedBefore(planDir, samples string) ([]string, error) {
	path := filepath.Join(planDir, samples, includedList)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	if err == nil {
		err = json.Unmarshal(text, &names)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; delete it, and give --include again", path, files.Cause(err))
	}
	return lists.Map(names, func(name string) string { return files.Absolute(planDir, name) }), nil
}

// listIncluded returns the sample that lists the paths which were of use, if any was. It tells of each other one.
func (w *workspace) listIncluded() []plan.Sample {
	var names []string
	for _, dir := range w.Include {
		if slices.ContainsFunc(w.recording.Inputs, func(input spec.Input) bool {
			return input.Kind == spec.InputRead && sandbox.Within(sandbox.Resolve(input.Path), dir)
		}) {
			names = append(names, w.named(dir))
			// A refresh copies it with no flag, and with --yes nothing else would say so.
			if w.Was != nil {
				w.note("%s was copied even if it is private, as --include asked", dir)
			}
		} else {
			w.note("%s was not copied despite --include, since the script itself did not read it", dir)
		}
	}
	if len(names) == 0 {
		return nil
	}
	text, _ := json.MarshalIndent(slices.Compact(slices.Sorted(slices.Values(names))), "", "  ")
	return []plan.Sample{{Path: filepath.Join(w.Samples, includedList), Data: append(text, '\n')}}
}
