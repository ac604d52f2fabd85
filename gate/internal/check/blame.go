package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// shortages names what the host can be short of.
var shortages = map[spec.Stop]string{
	spec.StopMemory: "memory", spec.StopTasks: "processes", spec.StopDisk: "disk space for TMPDIR",
}

// capReached says why the sandbox cut the leg short, and names the key that would let it go on. There is no key if the
// cause is the host's.
func (j *judge) capReached() (text, key string) {
	// A fault is judged beside the other two runs, so it proves nothing if one of them was cut short.
	for _, run := range []*spec.Result{j.Result, j.Healthy, j.Control} {
		if run != nil && run.HostShort {
			return "the host was short of " + shortages[run.Stopped], ""
		}
	}
	stop := j.Result.Stopped
	// Where the cap is the size of a tmpfs, a temporary file can fill it and be gone before the sandbox looks.
	if crash, _ := j.findCrash(j.views[1].data); stop == "" && crash.Cause == lang.NoSpace && j.failed() &&
		(j.Level == spec.Full || j.Level == spec.User) &&
		!slices.ContainsFunc(j.Result.Effects.Denied, func(d spec.Denial) bool { return d.Errno == unix.ENOSPC }) {
		stop = spec.StopDisk
	}
	switch stop {
	case spec.StopOutput:
		return "it printed more than " + quote.Size(j.Limits.Output), "max_output"
	case spec.StopDisk:
		return "it wrote more than " + quote.Size(j.Limits.Disk), "max_disk"
	case spec.StopMemory:
		return "it used more than " + quote.Size(j.Limits.Memory) + " of memory", "max_memory"
	case spec.StopTasks:
		return fmt.Sprintf("it had more than %d processes and threads", j.Limits.Tasks), "max_processes"
	}
	return "", ""
}

// checkSandbox reports the obstacles that no other check is about.
func (j *judge) checkSandbox() {
	if text, key := j.capReached(); text != "" && key == "" {
		j.add("sandbox", "", Unknown, "the leg was stopped, since %s", text).Hint =
			"run fewer legs at once, with -j 1; or free some, or raise the limit that the gate runs under"
	} else if text != "" {
		j.add("sandbox", "", Unknown, "the leg was stopped at a cap: %s", text).Hint =
			"if that is normal for it, raise " + key
	}
	failed := j.failed()
	met := slices.DeleteFunc(slices.Clone(j.Result.Effects.Obstacles), func(o spec.Obstacle) bool {
		return o.Doubt && !failed
	})
	for _, o := range met[:min(len(met), quote.MaxNamed)] {
		j.add("sandbox", "", Unknown, "%s", quote.Clip(o.String())).Hint = j.adviseOnObstacle(o)
		j.obstacles = append(j.obstacles, quote.Clip(o.String()))
	}
	// With no tracer nothing shows whether a call was denied, so an error that one could have caused is not the
	// script's.
	if _, crashed := j.findCrash(j.views[1].data); j.Level != spec.None && !j.Result.Traced && j.failed() &&
		(crashed || j.exitedWithFailure()) && j.Result.Stopped == "" && !j.crashedByItself() {
		const text = "with no tracer, the sandbox's denials cannot be told from the host's"
		j.add("sandbox", "", Unknown, text).Hint = "run the gate where ptrace is allowed"
		j.obstacles = append(j.obstacles, text)
	}
}

const whyDistrusted = "it may pin the server's certificate, present one of its own, or keep its CA certificates in a file " +
	"that is not named .pem or .crt"

func (j *judge) adviseOnObstacle(o spec.Obstacle) string {
	switch {
	case o.Kind == spec.ObstacleDistrusted && j.Result.Recording != nil:
		return "if the script fails without the gate too, fix that first\nif not, " + whyDistrusted + ", and cannot be " +
			"recorded; write a plan with `gate init`, and let it through with\nconnect = [" + quote.TOML(o.Call) + "]"
	case o.Kind == spec.ObstacleDistrusted:
		return whyDistrusted + "; remove the stub, and let it through to a test server with\nconnect = [" +
			quote.TOML(o.Call) + "]\nif it only wants to look at the certificate, give the stub `expires` and no body"
	case o.Kind == spec.ObstacleSlowTracer:
		return "raise timeout, or see why it makes so many calls"
	case j.Level == spec.User && (o.Kind == spec.ObstacleClosedProcess || o.Kind == spec.ObstaclePrivilege):
		return "use isolation full, or replace it with `given` or a [[stub]]"
	}
	return "replace it with `given` or a [[stub]]"
}

// crashedByItself reports whether the leg ended in a crash that no denied call can have led to.
func (j *judge) crashedByItself() bool {
	effects := j.Result.Effects
	crash, found := j.findCrash(j.views[1].data)
	// A call that gave another answer, and no error, can lead to any crash.
	misled := slices.ContainsFunc(effects.Obstacles, func(o spec.Obstacle) bool {
		return o.Kind == spec.ObstacleOtherAnswer
	})
	if !found || effects.ChildHindered || misled {
		return false
	}
	if crash.Cause == lang.MissingFile {
		// The host lacks the file too, unless it is what the sandbox kept from the leg.
		isIt := func(path string) bool { return filepath.Base(path) == filepath.Base(crash.Name) }
		return !slices.ContainsFunc(effects.Obstacles, func(o spec.Obstacle) bool { return isIt(o.Path) }) &&
			!slices.ContainsFunc(effects.Denied, func(d spec.Denial) bool { return d.BySandbox })
	}
	return j.Language.IsLogicError(quote.Tail(j.views[1].data))
}

// mentionOwners adds to a leg's first failure the difference that every leg meets in a user namespace.
func (j *judge) mentionOwners() {
	i := slices.IndexFunc(j.checks, func(c Check) bool { return c.Status == Fail && !c.neverBlameSandbox })
	if i >= 0 && j.Level == spec.User {
		c := &j.checks[i]
		c.Hint = strings.TrimSpace(c.Hint + "\nif it depends on who owns something, note that " + sandbox.OwnersDiffer)
	}
}

func (j *judge) failed() bool {
	return slices.ContainsFunc(j.checks, func(c Check) bool { return c.Status == Fail && !c.neverBlameSandbox })
}

// blame turns the failures of a leg that met an obstacle into unknowns, unless it crashed by itself. It goes by the
// calls that the sandbox denied or changed, and by the kind of the crash, and never by the words of a message.
func (j *judge) blame() {
	capped, _ := j.capReached()
	if capped == "" && len(j.obstacles) == 0 {
		return
	}
	own, mentioned := capped == "" && j.crashedByItself(), false
	for i := range j.checks {
		c := &j.checks[i]
		switch {
		case c.Status != Fail || c.neverBlameSandbox || c.own:
		case !own:
			c.Status, c.Hint = Unknown, ""
			c.Detail += "; the sandbox may be the cause"
		case !mentioned:
			mentioned = true
			c.Detail += "; note that " + j.obstacles[0]
		}
	}
}
