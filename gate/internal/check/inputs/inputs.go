// Package inputs judges what a leg asked for and did not get.
package inputs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the scripts that carry on without an input, and give output that is well formed and says nothing.

// logs returns, by path, what the leg added to each log.
func logs(s *check.Sheet) map[string][]byte {
	added := map[string][]byte{}
	for _, file := range s.Result.Files {
		if start, written := s.LogStarts[file.Real]; written && start < int64(len(file.Data)) {
			added[file.Real] = file.Data[start:]
		}
	}
	return added
}

// Logs warns of a crash that the script only logged.
func Logs(s *check.Sheet) {
	logs := logs(s)
	for _, path := range slices.Sorted(maps.Keys(logs)) {
		if crash, found := s.FindCrash(logs[path]); found {
			s.Add("traceback", s.Show(path), check.Warn, "%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)).Hint =
				s.Missing.OnCrash(crash)
			return
		}
	}
}

// DoneWithout applies where nothing says what the data must hold, so that any data would pass.
func DoneWithout(s *check.Sheet) {
	unsettled := slices.ContainsFunc(s.Checks, func(c check.Check) bool { return c.Status == check.Unknown })
	if unsettled || s.Failed() || s.ExitedWithFailure() ||
		slices.ContainsFunc(s.Outputs, func(o plan.Output) bool { return o.ChecksContent() || o.Empty }) {
		return
	}
	const otherwise = "if it is meant to do without, say with `require` or `assert` what its data must hold"
	said := quote.Tail(s.Stdout.Data) + "\n" + quote.Tail(s.Stderr.Data)
	for _, log := range logs(s) {
		said += "\n" + quote.Tail(log)
	}
	for _, lookup := range s.Missing.Lookups() {
		if strings.Contains(said, lookup.Path) || strings.Contains(said, "'"+s.Show(lookup.Path)+"'") {
			s.Add("inputs", "", check.Warn, "it reported that it could not find %s, and carried on",
				quote.Clip(s.Show(lookup.Path))).Hint =
				s.Missing.OnPath(lookup) + "\n" + otherwise
			return
		}
	}
	if calls := s.Result.Effects.Unstarted; len(calls) > 0 && !s.Expects() &&
		s.Language.Traits().CrashMarker != "" {
		s.Add("inputs", "", check.Warn, "it could not start %s, and carried on", quote.Clip(s.Show(calls[0].Program))).Hint =
			strings.Join(append(s.Missing.Programs(), otherwise), "\n")
		return
	}
	for _, v := range s.All {
		if v.Document == nil {
			continue
		}
		if v.Document.OnlyNaN() {
			s.Add("inputs", v.Name, check.Warn, "every value is NaN").Hint = check.FindSwallowedError
		} else if lookup, zero := zeroForMissingFile(s, v.Document); zero != "" {
			c := s.Add("inputs", v.Name, check.Warn, "it could not find %s, carried on in silence, and gave 0 for %s",
				quote.Clip(s.Show(lookup.Path)), quote.Clip(zero))
			c.Hint = s.Missing.OnPath(lookup) + "\n" + otherwise
		}
	}
}

// zeroForMissingFile returns a missing file, and a series whose 0 may stand in for it. A script often does without its
// settings, or without a file that it first asks about, so those count only if every value is 0.
func zeroForMissingFile(s *check.Sheet, document *format.Document) (missing spec.Lookup, zero string) {
	if s.Result.Recording != nil {
		return missing, "" // On a real host that is the truth, and the recording gives the file as missing.
	}
	onlyZeros := true
	for name, number := range document.Numbers {
		if number == 0 {
			zero = cmp.Or(zero, name)
		} else {
			onlyZeros = false
		}
	}
	for _, lookup := range s.Missing.Lookups() {
		isState := lookup.ForWriting || slices.ContainsFunc(s.Result.Effects.Writes,
			func(w spec.Write) bool { return sandbox.Within(w.Path, lookup.Path) })
		isStated := slices.ContainsFunc(s.Absent, func(path string) bool { return sandbox.Within(lookup.Path, path) })
		if !isState && !isStated && (onlyZeros || lookup.Opened && !advice.LooksLikeSettings(lookup.Path)) {
			return lookup, zero
		}
	}
	return missing, ""
}
