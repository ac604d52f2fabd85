package record

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file starts the real run in the operator's folder, if a new plan is written in another.

// startFolder returns "" if the run starts where any leg of the plan would.
func (r *recorder) startFolder() string {
	here, err := os.Getwd()
	if err != nil || r.old != nil || r.account != nil || r.base.Agent != "" || sandbox.Resolve(here) == r.dir ||
		!utf8.ValidString(here) {
		return ""
	}
	return sandbox.Resolve(here)
}

var asksForFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(PWD|pwd|getcwd|cwd)\b`) })

// keepStartFolder gives the leg the operator's folder only if the run depended on it, since another host may lack it.
func (k keptVariables) keepStartFolder() {
	dir := k.StartFolder
	if dir == "" {
		return
	}
	words := string(k.Source) + "\n" + strings.Join(k.Plan.Legs[0].Args, "\n")
	fromThere := func(path string) bool {
		rest, inside := sandbox.Relative(path, dir)
		return inside && rest != "" && strings.Contains(words, rest) && !strings.Contains(words, path)
	}
	used := k.Result.Effects.Relative || asksForFolder().MatchString(words) ||
		slices.ContainsFunc(k.recording.Runs, func(run spec.ProgramRun) bool { return run.UsedDir && run.Dir == dir }) ||
		slices.ContainsFunc(k.recording.Inputs, func(input spec.Input) bool { return fromThere(input.Path) })
	if !used {
		return
	}
	k.leg.Cwd = k.named(dir)
	if above, err := filepath.Rel(k.Plan.Dir, dir); err == nil && sandbox.Within(k.Plan.Dir, dir) && dir != "/" {
		k.leg.Cwd = above
	}
}
