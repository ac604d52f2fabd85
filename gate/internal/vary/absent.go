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

// Absence holds the steps in which such a path is an empty file, and an empty folder. Nothing recorded says which it is.
type Absence struct{ AsFile, AsFolder Step }

// Absences returns one for each such path that a script names.
func (s *Space) Absences() (all []Absence) {
	h := s.healthy
	for _, use := range h.Result.Effects.Uses {
		isAbsent := slices.ContainsFunc(h.Given, func(g spec.Given) bool { return g.Path == use.Path && g.Absent })
		// No program is an empty file, and what the script writes is its state.
		isProgram := strings.HasSuffix(filepath.Dir(use.Path), "bin")
		if !isAbsent || isProgram || use.Wrote || use.Listed || !s.mentions(filepath.Base(use.Path)) || len(all) == 2*maxEach {
			continue
		}
		name := h.Show(use.Path)
		as := func(what string, folder bool) Step {
			return Step{
				Input: name, Before: "absent", After: "empty", What: name + what, Origin: FromScript, Creates: use.Path,
				setting: name, edits: []experiment.Edit{experiment.CreateFile{Path: use.Path, Folder: folder}},
			}
		}
		all = append(all, Absence{as(" is there, and empty", false), as(" is an empty folder", true)})
	}
	return all
}
