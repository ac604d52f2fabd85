package check

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the scripts that carry on without an input, and give output that is well formed and says nothing.

// The hints hold these in place of what only the operator knows.
const (
	PlaceholderOutput = "what it prints"
	PlaceholderReply  = "what it answers"
	PlaceholderValue  = "..."
)

// Placeholder reports a part of the plan that still holds one of those.
func Placeholder(what string) Check {
	return Check{
		ID: "inputs", Status: Fail, Detail: what + " still holds the placeholder from a hint",
		Hint: "put there what production really has",
	}
}

// LogSuffix ends the names of the files that are searched for errors, as stderr is.
const LogSuffix = ".log"

// logs returns, by path, what the leg added to each log.
func (j *judge) logs() map[string][]byte {
	added := map[string][]byte{}
	for _, file := range j.Result.Files {
		if start, written := j.LogStarts[file.Real]; written && start < int64(len(file.Data)) {
			added[file.Real] = file.Data[start:]
		}
	}
	return added
}

func (j *judge) checkLogs() {
	logs := j.logs()
	for _, path := range slices.Sorted(maps.Keys(logs)) {
		if crash, found := j.findCrash(logs[path]); found {
			j.add("traceback", j.show(path), Warn, "%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)).Hint =
				j.adviseOnCrash(crash)
			return
		}
	}
}

// checkInputs applies where nothing says what the data must hold, so that any data would pass.
func (j *judge) checkInputs() {
	unsettled := slices.ContainsFunc(j.checks, func(c Check) bool { return c.Status == Unknown })
	if unsettled || j.failed() || j.exitedWithFailure() ||
		slices.ContainsFunc(j.Outputs, func(o Output) bool { return o.checksContent() || o.Empty }) {
		return
	}
	const otherwise = "if it is meant to do without, say with `require` or `assert` what its data must hold"
	said := quote.Tail(j.views[0].data) + "\n" + quote.Tail(j.views[1].data)
	for _, log := range j.logs() {
		said += "\n" + quote.Tail(log)
	}
	for _, lookup := range j.missingLookups() {
		if strings.Contains(said, lookup.Path) || strings.Contains(said, "'"+j.show(lookup.Path)+"'") {
			j.add("inputs", "", Warn, "it reported that it could not find %s, and carried on",
				quote.Clip(j.show(lookup.Path))).Hint =
				j.adviseOnPath(lookup) + "\n" + otherwise
			return
		}
	}
	if calls := j.Result.Effects.Unstarted; len(calls) > 0 && !j.expects() &&
		j.Language.CrashMarker() != "" {
		j.add("inputs", "", Warn, "it could not start %s, and carried on", quote.Clip(j.show(calls[0].Program))).Hint =
			strings.Join(append(j.missingPrograms(), otherwise), "\n")
		return
	}
	for _, v := range j.views {
		if v.document == nil {
			continue
		}
		if v.document.OnlyNaN() {
			j.add("inputs", v.Name, Warn, "every value is NaN").Hint = findSwallowedError
		} else if lookup, zero := j.zeroForMissingFile(v.document); zero != "" {
			c := j.add("inputs", v.Name, Warn, "it could not find %s, carried on in silence, and gave 0 for %s",
				quote.Clip(j.show(lookup.Path)), quote.Clip(zero))
			c.Hint = j.adviseOnPath(lookup) + "\n" + otherwise
		}
	}
}

// zeroForMissingFile returns a missing file, and a series whose 0 may stand in for it. A script often does without its
// settings, or without a file that it first asks about, so those count only if every value is 0.
func (j *judge) zeroForMissingFile(document *format.Document) (missing spec.Lookup, zero string) {
	onlyZeros := true
	for name, number := range document.Numbers {
		if number == 0 {
			zero = cmp.Or(zero, name)
		} else {
			onlyZeros = false
		}
	}
	for _, lookup := range j.missingLookups() {
		isSettings := slices.Contains([]string{".conf", ".cfg", ".cnf", ".ini", ".toml", ".yaml", ".yml"},
			filepath.Ext(lookup.Path)) || strings.Contains(lookup.Path, "/.") || sandbox.Within(lookup.Path, "/etc")
		isState := lookup.ForWriting || slices.ContainsFunc(j.Result.Effects.Writes,
			func(w spec.Write) bool { return sandbox.Within(w.Path, lookup.Path) })
		isStated := slices.ContainsFunc(j.Absent, func(path string) bool { return sandbox.Within(lookup.Path, path) })
		if !isState && !isStated && (onlyZeros || lookup.Opened && !isSettings) {
			return lookup, zero
		}
	}
	return missing, ""
}
