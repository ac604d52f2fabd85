package vary

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file varies the files that a script looked for and did not find. On another day a flag such as
// /run/reboot-required is there.

// Absence holds the steps in which such a path is an empty file, and an empty folder. Nothing recorded says which it is.
type Absence struct {
	AsFile, AsFolder Step
	space            *Space
}

// Absences returns one for each such path that a script names.
func (s *Space) Absences() (all []Absence) {
	h := s.healthy
	for _, use := range h.Result.Effects.Uses {
		isAbsent := slices.ContainsFunc(h.Given, func(g spec.Given) bool { return g.Path == use.Path && g.Absent })
		// No program is an empty file, and what the script writes is its state.
		isProgram := strings.HasSuffix(filepath.Dir(use.Path), "bin")
		// A pattern such as /proc/*/maps is also tried in folders that never hold such a file.
		isByPattern := slices.ContainsFunc(h.Result.Effects.Uses, func(u spec.Use) bool {
			return isAbsent && u.Listed && u.Path == filepath.Dir(filepath.Dir(use.Path))
		})
		if !isAbsent || isProgram || isByPattern && !s.mentions(filepath.Base(filepath.Dir(use.Path))) || use.Wrote || use.Listed || !s.mentions(filepath.Base(use.Path)) || len(all) == 2*maxEach {
			continue
		}
		name := h.Show(use.Path)
		as := func(what string, folder bool) Step {
			return Step{
				Input: name, Before: "absent", After: "empty", What: name + what, Origin: FromScript, Creates: use.Path,
				setting: name, edits: []experiment.Edit{experiment.CreateFile{Path: use.Path, Folder: folder}},
			}
		}
		all = append(all, Absence{as(" is there, and empty", false), as(" is an empty folder", true), s})
	}
	return all
}

// settingName matches what could be the key of a setting.
var settingName = pattern(`^[A-Za-z][\w-]+$`)

// WithSettings returns the steps in which a file in JSON has some words as its keys. Their values mean nothing, except
// that each in turn is true.
func (a Absence) WithSettings(words []string) (steps []Step) {
	if filepath.Ext(a.AsFile.Creates) != ".json" {
		return nil
	}
	keys := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !settingName().MatchString(word) || opposite(word) != "" })
	keys = keys[:min(len(keys), 2*maxEach)]
	var yes any = true
	if slices.Contains(a.space.hints.Words, "true") {
		yes = "true" // A script that spells it out takes it for a string.
	}
	for set := -1; set < min(len(keys), maxEach); set++ {
		settings := map[string]any{}
		for i, key := range keys {
			settings[key] = map[bool]any{true: yes, false: "alfa"}[i == set]
		}
		data, _ := json.Marshal(settings)
		step := a.AsFile
		step.After, step.Origin, step.IsSettings = quote.Text(string(data)), FromNothing, true
		step.What, step.edits = step.Input+" holds "+string(data), []experiment.Edit{experiment.CreateFile{Path: step.Creates, Data: data}}
		steps = append(steps, step)
	}
	return steps
}
