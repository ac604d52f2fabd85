package vary

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/sandbox/spec"
)

// This file varies the files that a script looked for and did not find. On another day a flag such as
// /run/reboot-required is there.

// AbsentFiles returns a step for each such file that a script names, in which it is there and empty.
func (s *Space) AbsentFiles() (steps []Step) {
	h := s.healthy
	for _, use := range h.Result.Effects.Uses {
		isAbsent := slices.ContainsFunc(h.Given, func(g spec.Given) bool { return g.Path == use.Path && g.Absent })
		// No program is an empty file, and what the script writes is its state.
		isProgram := strings.HasSuffix(filepath.Dir(use.Path), "bin")
		if !isAbsent || isProgram || use.Wrote || use.Listed || !s.mentions(filepath.Base(use.Path)) || len(steps) == 2*maxEach {
			continue
		}
		name := h.Show(use.Path)
		steps = append(steps, Step{
			Input: name, Before: "absent", After: "empty", What: name + " is there, and empty", Origin: FromScript,
			Creates: use.Path, setting: name, edits: []experiment.Edit{experiment.CreateFile{Path: use.Path}},
		})
	}
	return steps
}
