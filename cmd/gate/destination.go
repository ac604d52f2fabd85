package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

// This file decides where results may be saved. A result replaces only an earlier result that is no input, or an empty
// file that is not live.

// guard knows the files that matter to a plan or a suite.
type guard interface {
	Reads(path string) bool
	Guards(path string) bool
}

// inputs is a guard for files and folders that a command reads.
type inputs []string

func (in inputs) Guards(path string) bool { return in.Reads(path) }

func (in inputs) Reads(path string) bool {
	return slices.ContainsFunc(in, func(input string) bool {
		return input != "" && sandbox.Within(resolved(path), resolved(input))
	})
}

func resolved(path string) string {
	absolute, _ := filepath.Abs(path)
	return sandbox.Resolve(absolute)
}

// planGuard returns the guard of a plan file, or nil if that does not load.
func planGuard(path string) guard {
	target, err := gate.Locate(gate.Options{Plan: path})
	if errors.Is(err, gate.ErrNoSubject) {
		target, err = gate.Locate(gate.Options{Plan: path, Subject: path})
	}
	if err != nil {
		return nil
	}
	return target
}

// paths returns the destinations, so that they can be cancelled.
func (f *outputFlags) paths() []*string { return []*string{&f.JSON, &f.JUnit, &f.HTML} }

// cancel drops the destinations that are files, and for which a test holds.
func (f *outputFlags) cancel(test func(content) bool) {
	for _, path := range f.paths() {
		if *path != "-" && test(contentOf(*path)) {
			*path = ""
		}
	}
}

// replacesFile reports whether any destination is a file that is already there.
func (f *outputFlags) replacesFile() bool {
	return slices.ContainsFunc(f.paths(), func(path *string) bool { return contentOf(*path) > stream })
}

// claim finds, before any work is done, what would lose the result or another file. After an error, the only
// destinations left are stdout and the earlier results, which the error is to replace.
func (f *outputFlags) claim(guards ...guard) error {
	err := f.dropRepeated()
	if f.Reproducible && f.JSON == "" && f.JUnit == "" && f.HTML == "" {
		err = errors.New("--reproducible changes only a saved result; add --json FILE, --junit FILE or --html FILE")
	}
	if holdsOtherResult(f.HTML) {
		err, f.HTML = cmp.Or(err, notAPage(f.HTML)), ""
	}
	for _, path := range f.paths() {
		if refused := mayReplace(*path, guards); refused != nil {
			err, *path = cmp.Or(err, refused), ""
		}
	}
	if err != nil {
		f.cancel(func(c content) bool { return c != earlierResult })
	}
	return err
}

// dropRepeated keeps only the first of the flags that name one destination.
func (f *outputFlags) dropRepeated() (err error) {
	flags, paths := []string{"--json", "--junit", "--html"}, f.paths()
	for i, path := range paths {
		for first, earlier := range paths[:i] {
			if *path != "" && *earlier != "" && resolved(*path) == resolved(*earlier) {
				err = cmp.Or(err, fmt.Errorf("%s and %s both name %s; give each its own", flags[first], flags[i], *earlier))
				*path = ""
			}
		}
	}
	return err
}

func mayReplace(path string, guards []guard) error {
	if path == "" || path == "-" {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder; name a file in it", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w; make its folder first", path, errors.Unwrap(err))
	}
	holds := contentOf(path)
	if holds <= stream {
		return nil
	} else if holds == otherData {
		return notAResult(path)
	}
	// A command that takes no plan must still spare the files of the plan that it is run beside.
	for _, dir := range []string{".", filepath.Dir(path)} {
		guards = append(slices.Clip(guards), planGuard(filepath.Join(dir, plan.DefaultName)))
	}
	for _, g := range guards {
		if g != nil && (g.Reads(path) || holds == emptyFile && g.Guards(path)) {
			return fmt.Errorf("the result would be saved over %s, which is an input or is live; name another file", path)
		}
	}
	return nil
}

func notAResult(path string) error {
	return fmt.Errorf("%s is not an earlier result, so it is left as it is; name another file, or remove it first", path)
}

func notAPage(path string) error {
	return fmt.Errorf("%s is not an earlier page, so it is left as it is; name another file, or remove it first", path)
}

// keepEmptyFiles is for an error, after which it may not be known which files are live. An empty file is then kept,
// unless its name or its folder shows that it was made for a result.
func (f *outputFlags) keepEmptyFiles() {
	for _, path := range f.paths() {
		madeForResult := slices.Contains([]string{".json", ".xml", ".html"}, strings.ToLower(filepath.Ext(*path))) ||
			filepath.Dir(resolved(*path)) == resolved(os.TempDir())
		if contentOf(*path) == emptyFile && !madeForResult {
			*path = ""
		}
	}
}

// onlyEarlierResults returns the flags with no destination but the files that hold an earlier result.
func (f outputFlags) onlyEarlierResults() outputFlags {
	for _, path := range f.paths() {
		if contentOf(*path) != earlierResult {
			*path = ""
		}
	}
	return f
}

// errUnfinished is saved over an earlier result as a command starts. If the gate is then killed, an old pass is not
// left to stand for the new run.
var errUnfinished = errors.New("the run that was to replace this result did not finish; run it again")
