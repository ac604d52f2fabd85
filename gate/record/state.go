package record

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file tells what a script publishes from what it keeps for itself. State and logs are its own affair, which a
// rewrite may keep in another way, so they are compared only if it gives nothing else.

func (run *realRun) isState(path string) bool {
	if run.state == nil {
		run.findState()
	}
	return run.state[path]
}

func (run *realRun) findState() {
	run.state, run.written = map[string]bool{}, map[string]bool{}
	writes, byName := map[string]spec.Write{}, map[string]bool{}
	for _, write := range run.Result.Effects.Writes {
		writes[write.Path], byName[filepath.Base(write.Path)], run.written[write.Path] = write, true, true
	}
	// It read some files and then changed them. A copy of what one held is the generation before, as in state.old.
	readBack, earlier := map[string]bool{}, map[string]bool{}
	for _, input := range run.Result.Recording.Inputs {
		if input.Kind != spec.InputRead || !byName[filepath.Base(input.Path)] {
			continue
		}
		if place := sandbox.Resolve(input.Path); run.written[place] && !input.Unread {
			run.written[input.Path], readBack[place], earlier[string(input.Data)] = true, true, len(input.Data) > 0
		}
	}
	printed := !compare.IsBlank(run.Result.Stdout.Data)
	publishes := printed
	var kept []string
	for _, file := range run.Result.Files {
		write, isOwn := writes[file.Real]
		switch {
		case !isOwn, filekind.IsLock(file.Real), filekind.IsLeftover(write):
		case format.IsTextfile(file.Real):
			publishes = true
		case file.Mode&0o004 == 0:
			run.state[file.Real] = true
		// A file of data that was only looked for may as well be an output that is made for the first time.
		case readBack[file.Real], earlier[string(file.Data)], run.isAgentsState(file.Real),
			write.Carried && (printed || format.OfFile(file.Real) == ""):
			kept = append(kept, file.Real)
		default:
			publishes = publishes || !compare.IsBlank(file.Data) && generalise(file.Real) == file.Real
		}
	}
	for _, path := range kept {
		run.state[path] = publishes
	}
}

// isAgentsState reports whether a file is where the script's agent tells it to keep its state.
func (run *realRun) isAgentsState(path string) bool {
	if run.hasAgent() {
		agent, account := run.agentsAccount()
		if dir := agent.StateFolder(account.Name); dir != "" && sandbox.Within(path, sandbox.Resolve(dir)) {
			return true
		}
	}
	return slices.ContainsFunc([]string{"MUNIN_PLUGSTATE", "MUNIN_STATEFILE"}, func(name string) bool {
		place := run.Plan.Legs[0].Env[name]
		return filepath.IsAbs(place) && sandbox.Within(path, sandbox.Resolve(place))
	})
}

// dropOldLines leaves out what a log held, if the script only added to it, unless it is compared as a whole. It must
// come before the search for secrets, which those lines would only mislead.
func dropOldLines(w *workspace) {
	w.Result.Files = slices.Clone(w.Result.Files)
	outputs := map[string]*spec.File{}
	for i, file := range w.Result.Files {
		if !w.state[file.Real] && !file.Truncated {
			outputs[file.Real] = &w.Result.Files[i]
		}
	}
	for i, input := range w.recording.Inputs {
		output := outputs[input.Path]
		if input.Kind != spec.InputRead || !input.Unread || output != nil && !input.Cut && !w.private.isPrivate(input) {
			continue
		}
		input.Kind, input.Data, input.Cut = spec.InputSeen, nil, false
		if output != nil {
			output.Data = output.Data[min(input.Size, int64(len(output.Data))):]
		}
		if output != nil || !input.Examined && w.precautions.leavesOut(logSizes) {
			input.Size, input.Modified, input.Examined = 0, time.Time{}, false
		}
		w.recording.Inputs[i] = input
	}
}
