// Package writes judges what a leg wrote, and what it tried to.
package writes

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

var pastTense = map[spec.Op]string{
	spec.OpCreate: "created", spec.OpModify: "changed", spec.OpRemove: "removed",
	spec.OpRename: "renamed", spec.OpMetadata: "changed the metadata of",
}

var infinitive = map[spec.Op]string{
	spec.OpCreate: "create", spec.OpModify: "change", spec.OpRemove: "remove",
	spec.OpRename: "rename", spec.OpMetadata: "change the metadata of",
}

// classifyWrite reports whether the plan allows the write and, if it does not, why.
func classifyWrite(s *check.Sheet, path string, op spec.Op) (check.Status, string) {
	takesAway := op == spec.OpRemove || op == spec.OpRename
	switch live := s.Live.Covers(path) || takesAway && s.Live.Beneath(path); {
	case closedLiveName(s, path) != "":
		return check.Fail, "which through a link is the live " + s.Show(closedLiveName(s, path))
	case s.Writes.Covers(path), len(s.LiveNames[path]) > 0 && s.Writes.Covers(s.LiveNames[path][0]) && !live:
		return check.Pass, ""
	case s.Fault != nil && !live:
		return check.Pass, "" // A script may well write a report of its trouble.
	case s.Writes != nil:
		return check.Fail, "which is not in `writes`"
	case live:
		return check.Fail, "which is live"
	}
	return check.Warn, "which no `writes` names"
}

// closedLiveName returns a live path that a write reaches through a link, and that `writes` does not cover.
func closedLiveName(s *check.Sheet, path string) string {
	for _, name := range s.LiveNames[path] {
		if !s.Writes.Covers(name) {
			return name
		}
	}
	return ""
}

// Allowed judges each write, and each that was denied, by `writes` and `live`.
func Allowed(s *check.Sheet) {
	effects := s.Result.Effects
	// A new folder is not judged by itself if something was written in it.
	holders := map[string]bool{}
	for _, write := range effects.Writes {
		holders[filepath.Dir(write.Path)] = true
	}
	var found []check.Check
	var unlisted []string
	for _, write := range effects.Writes {
		status, why := classifyWrite(s, write.Path, write.Op)
		c := check.Check{ID: "writes", Status: status, NeverBlameSandbox: true}
		switch {
		case write.Host:
			c.Status, c.Fixed = check.Fail, true
			c.Detail = fmt.Sprintf("%s %s on the host itself, as there was no isolation", pastTense[write.Op],
				s.Show(write.Path))
			c.Hint = "look at that path now; `gate doctor` says how to get isolation"
		case status == check.Pass, leftByKill(s, write),
			write.Folder && write.Op == spec.OpCreate && (holders[write.Path] || s.Writes.Beneath(write.Path)):
			continue
		default:
			c.Detail = fmt.Sprintf("%s %s, %s (redirected; the host is unchanged)", pastTense[write.Op],
				s.Show(write.Path), why)
			if filekind.IsLeftover(write) {
				c.Hint = "this is a temporary file: " + removeLeftover
			} else {
				unlisted = append(unlisted, s.Show(cmp.Or(closedLiveName(s, write.Path), write.Path)))
			}
		}
		found = append(found, c)
	}
	for _, denial := range effects.Denied {
		if c, counts := judgeDenial(s, denial); counts {
			found = append(found, c)
			if c.Status != check.Unknown {
				unlisted = append(unlisted, s.Show(cmp.Or(closedLiveName(s, denial.Path), denial.Path)))
			}
		}
	}
	reportWrites(s, append(found, leftovers(s)...), slices.Compact(unlisted))
}

func judgeDenial(s *check.Sheet, d spec.Denial) (c check.Check, counts bool) {
	status, why := classifyWrite(s, d.Path, d.Op)
	attempt := fmt.Sprintf("%s %s", infinitive[d.Op], s.Show(d.Path))
	if d.BySandbox && (status != check.Fail || mightNotCount(s, d)) {
		text := fmt.Sprintf("the sandbox denied an attempt to %s (%s)", attempt, unix.ErrnoName(d.Errno))
		s.Obstacles = append(s.Obstacles, text)
		return check.Check{
			ID:     "writes",
			Status: check.Unknown,
			Detail: text + ", so what it would have done is not known",
			Hint:   advice.OnDenial(d, s.Level, s.ReachesOut),
		}, true
	}
	if status == check.Pass {
		return c, false
	}
	detail := fmt.Sprintf("tried to %s, %s (denied with %s; the host is unchanged)", attempt, why,
		unix.ErrnoName(d.Errno))
	c = check.Check{ID: "writes", Status: status, Detail: detail, NeverBlameSandbox: true}
	if d.OpenOnly && d.BySandbox {
		c.Hint = "if the script only reads that file, open it read-only (in SQLite, file:PATH?mode=ro); " +
			"if it is meant to write it, name it in `writes`"
	}
	return c, true
}

// mightNotCount reports whether a denied write, had it been let through, might
// have been gone by the end, have held an allowed write, or have changed nothing.
func mightNotCount(s *check.Sheet, d spec.Denial) bool {
	// Opening a file for writing copies it into the layer, where it may not fit.
	if d.Own || d.OpenOnly && d.Errno == unix.ENOSPC {
		return true
	}
	dir := filepath.Dir(d.Path)
	inTemporaryFolder := dir == "/dev/shm" || (d.Exclusive || d.Folder) && (dir == "/tmp" || dir == "/var/tmp")
	return d.Op == spec.OpCreate && (d.Folder && s.Writes.Beneath(d.Path) ||
		s.Writes.Beside(d.Path) && looksTemporary(s, d) || inTemporaryFolder && !s.Live.Covers(d.Path))
}

// looksTemporary guesses from how a file was opened and named, since a denied file cannot be seen to be removed later.
func looksTemporary(s *check.Sheet, d spec.Denial) bool {
	name := strings.ToLower(filepath.Base(d.Path))
	return d.Exclusive || name[0] == '.' ||
		slices.ContainsFunc([]string{"tmp", "temp", ".new", ".part", ".lock", "~"},
			func(mark string) bool { return strings.Contains(name, mark) }) ||
		!d.Folder && s.Writes.Resembles(name)
}

func reportWrites(s *check.Sheet, found []check.Check, unlisted []string) {
	found = check.WorstFew(found)
	if i := slices.IndexFunc(found, func(c check.Check) bool { return c.Hint == "" }); i >= 0 {
		last := i
		for last+1 < len(found) && found[last+1].Hint == "" {
			last++
		}
		remedy := "allow it: writes = "
		if !s.Writes.Empty() {
			remedy = "add to `writes`: "
		}
		named := quote.TOMLList(unlisted[:min(len(unlisted), quote.MaxNamed)])
		found[last].Hint = "stop the script from writing there or, if it is meant, " + remedy + named
	}
	s.Checks = append(s.Checks, found...)
	switch {
	case s.Result.Effects.Overflow:
		s.Add("writes", "", check.Unknown, "it did more than the gate can list").Hint = "give the leg less to do"
	case len(found) > 0, s.Fault != nil:
	case !s.Result.Traced && (s.Level == spec.User || s.Level == spec.Landlock):
		c := s.Add("writes", "", check.Unknown, "with no tracer, a write that the sandbox denied would not have been seen")
		c.Optional, c.Hint = true, "run the gate where ptrace is allowed, or as root"
	case len(s.Result.Effects.Writes) == 0:
		s.Pass("writes", "", "none")
	default:
		s.Pass("writes", "", "all are in `writes`")
	}
}
