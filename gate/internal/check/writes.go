package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

const maxWriteChecks = 20

var pastTense = map[spec.Op]string{
	spec.OpCreate: "created", spec.OpModify: "changed", spec.OpRemove: "removed",
	spec.OpRename: "renamed", spec.OpMetadata: "changed the metadata of",
}

var infinitive = map[spec.Op]string{
	spec.OpCreate: "create", spec.OpModify: "change", spec.OpRemove: "remove",
	spec.OpRename: "rename", spec.OpMetadata: "change the metadata of",
}

// classifyWrite reports whether the plan allows the write and, if it does not, why.
func (j *judge) classifyWrite(path string, op spec.Op) (Status, string) {
	takesAway := op == spec.OpRemove || op == spec.OpRename
	switch live := j.Live.Covers(path) || takesAway && j.Live.Beneath(path); {
	case j.closedLiveName(path) != "":
		return Fail, "which through a link is the live " + j.show(j.closedLiveName(path))
	case j.Writes.Covers(path), len(j.LiveNames[path]) > 0 && j.Writes.Covers(j.LiveNames[path][0]) && !live:
		return Pass, ""
	case j.Fault != nil && !live:
		return Pass, "" // A script may well write a report of its trouble.
	case j.Writes != nil:
		return Fail, "which is not in `writes`"
	case live:
		return Fail, "which is live"
	}
	return Warn, "which no `writes` names"
}

// closedLiveName returns a live path that a write reaches through a link, and that `writes` does not cover.
func (j *judge) closedLiveName(path string) string {
	for _, name := range j.LiveNames[path] {
		if !j.Writes.Covers(name) {
			return name
		}
	}
	return ""
}

func (j *judge) checkWrites() {
	effects := j.Result.Effects
	// A new folder is not judged by itself if something was written in it.
	holders := map[string]bool{}
	for _, write := range effects.Writes {
		holders[filepath.Dir(write.Path)] = true
	}
	var found []Check
	var unlisted []string
	for _, write := range effects.Writes {
		status, why := j.classifyWrite(write.Path, write.Op)
		c := Check{ID: "writes", Status: status, neverBlameSandbox: true}
		switch {
		case write.Host:
			c.Status, c.fixed = Fail, true
			c.Detail = fmt.Sprintf("%s %s on the host itself, as there was no isolation", pastTense[write.Op],
				j.show(write.Path))
			c.Hint = "look at that path now; `gate doctor` says how to get isolation"
		case status == Pass, j.leftByKill(write),
			write.Folder && write.Op == spec.OpCreate && (holders[write.Path] || j.Writes.Beneath(write.Path)):
			continue
		default:
			c.Detail = fmt.Sprintf("%s %s, %s (redirected; the host is unchanged)", pastTense[write.Op],
				j.show(write.Path), why)
			if IsLeftover(write) {
				c.Hint = "this is a temporary file: " + removeLeftover
			} else {
				unlisted = append(unlisted, j.show(cmp.Or(j.closedLiveName(write.Path), write.Path)))
			}
		}
		found = append(found, c)
	}
	for _, denial := range effects.Denied {
		if c, counts := j.judgeDenial(denial); counts {
			found = append(found, c)
			if c.Status != Unknown {
				unlisted = append(unlisted, j.show(cmp.Or(j.closedLiveName(denial.Path), denial.Path)))
			}
		}
	}
	j.reportWrites(append(found, j.leftovers()...), slices.Compact(unlisted))
}

func (j *judge) judgeDenial(d spec.Denial) (c Check, counts bool) {
	status, why := j.classifyWrite(d.Path, d.Op)
	attempt := fmt.Sprintf("%s %s", infinitive[d.Op], j.show(d.Path))
	if d.BySandbox && (status != Fail || j.mightNotCount(d)) {
		text := fmt.Sprintf("the sandbox denied an attempt to %s (%s)", attempt, unix.ErrnoName(d.Errno))
		j.obstacles = append(j.obstacles, text)
		return Check{
			ID:     "writes",
			Status: Unknown,
			Detail: text + ", so what it would have done is not known",
			Hint:   j.workaroundHint(d),
		}, true
	}
	if status == Pass {
		return c, false
	}
	detail := fmt.Sprintf("tried to %s, %s (denied with %s; the host is unchanged)", attempt, why,
		unix.ErrnoName(d.Errno))
	c = Check{ID: "writes", Status: status, Detail: detail, neverBlameSandbox: true}
	if d.OpenOnly && d.BySandbox {
		c.Hint = "if the script only reads that file, open it read-only (in SQLite, file:PATH?mode=ro); " +
			"if it is meant to write it, name it in `writes`"
	}
	return c, true
}

// mightNotCount reports whether a denied write, had it been let through, might
// have been gone by the end, have held an allowed write, or have changed nothing.
func (j *judge) mightNotCount(d spec.Denial) bool {
	// Opening a file for writing copies it into the layer, where it may not fit.
	if d.Own || d.OpenOnly && d.Errno == unix.ENOSPC {
		return true
	}
	dir := filepath.Dir(d.Path)
	inTemporaryFolder := dir == "/dev/shm" || (d.Exclusive || d.Folder) && (dir == "/tmp" || dir == "/var/tmp")
	return d.Op == spec.OpCreate && (d.Folder && j.Writes.Beneath(d.Path) ||
		j.Writes.Beside(d.Path) && j.looksTemporary(d) || inTemporaryFolder && !j.Live.Covers(d.Path))
}

// looksTemporary guesses from how a file was opened and named, since a denied file cannot be seen to be removed later.
func (j *judge) looksTemporary(d spec.Denial) bool {
	name := strings.ToLower(filepath.Base(d.Path))
	return d.Exclusive || name[0] == '.' ||
		slices.ContainsFunc([]string{"tmp", "temp", ".new", ".part", ".lock", "~"},
			func(mark string) bool { return strings.Contains(name, mark) }) ||
		!d.Folder && j.Writes.Resembles(name)
}

func (j *judge) workaroundHint(d spec.Denial) string {
	switch {
	case d.Errno == unix.ENOSPC:
		return "raise max_disk: a file that is opened for writing is first copied whole"
	case sandbox.Within(d.Path, "/proc"), sandbox.Within(d.Path, "/sys"):
		return "/proc and /sys are read-only at every level; have the script skip that write for this leg"
	case j.Level == spec.Full:
		return "no layer can be mounted there; point the script at another path for this leg"
	case j.Level == spec.User && j.ReachesOut:
		return "name that folder in `writes`, as a leg with real connections is not run twice; or run the gate as root"
	}
	return "a stronger isolation redirects such writes: see `gate doctor`"
}

// worstFew sorts checks with the worst first, and folds those past a bound into one.
func worstFew(found []Check) []Check {
	order := []Status{Fail, Unknown, Warn}
	slices.SortStableFunc(found,
		func(a, b Check) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	if len(found) > maxWriteChecks {
		rest := found[maxWriteChecks:]
		rest[0].Detail = fmt.Sprintf("and %d more; `--json` lists them under effects", len(rest))
		rest[0].fixed = slices.ContainsFunc(rest, func(c Check) bool { return c.fixed })
		found = found[:maxWriteChecks+1]
	}
	return found
}

func (j *judge) reportWrites(found []Check, unlisted []string) {
	found = worstFew(found)
	if i := slices.IndexFunc(found, func(c Check) bool { return c.Hint == "" }); i >= 0 {
		last := i
		for last+1 < len(found) && found[last+1].Hint == "" {
			last++
		}
		remedy := "allow it: writes = "
		if !j.Writes.Empty() {
			remedy = "add to `writes`: "
		}
		named := quote.TOMLList(unlisted[:min(len(unlisted), quote.MaxNamed)])
		found[last].Hint = "stop the script from writing there or, if it is meant, " + remedy + named
	}
	j.checks = append(j.checks, found...)
	switch {
	case j.Result.Effects.Overflow:
		j.add("writes", "", Unknown, "it did more than the gate can list").Hint = "give the leg less to do"
	case len(found) > 0, j.Fault != nil:
	case !j.Result.Traced && (j.Level == spec.User || j.Level == spec.Landlock):
		c := j.add("writes", "", Unknown, "with no tracer, a write that the sandbox denied would not have been seen")
		c.optional, c.Hint = true, "run the gate where ptrace is allowed, or as root"
	case len(j.Result.Effects.Writes) == 0:
		j.pass("writes", "", "none")
	default:
		j.pass("writes", "", "all are in `writes`")
	}
}
