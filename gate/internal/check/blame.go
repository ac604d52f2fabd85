package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
)

// obstacle is something that the sandbox did to the leg, which the host would not have done.
type obstacle struct {
	text  string
	signs []string // what an error says that the obstacle caused
}

// networkSigns lists the words by which programs and libraries report that they could not connect.
func (j *judge) networkSigns() []string {
	return append([]string{
		"network is unreachable", "connection refused", "name resolution", "name or service not known",
		"no address associated", "cannot assign requested address", "could not resolve", "unknown host",
		"no route to host", "timed out", "timeout", "connect", "connected", "connecting", "connection",
		"unreachable", "no response", "cannot talk to",
	}, j.Language.Phrases().NetworkError...)
}

func (j *judge) checkNetwork() {
	var blocked []string
	signs, onlyUnix := j.networkSigns(), true
	for _, connect := range j.Result.Effects.Connects {
		if !connect.Blocked {
			continue
		}
		blocked = append(blocked, connect.Address)
		onlyUnix = onlyUnix && connect.Endpoint.Kind == sandbox.EndpointUnix
		switch connect.Endpoint.Kind {
		case sandbox.EndpointUnix, sandbox.EndpointAbstract:
			// The socket's file may be missing from the sandbox, and not only closed.
			if j.Level != sandbox.Full || sandbox.Within(connect.Endpoint.Name, "/dev") {
				signs = append(signs, j.Language.Phrases().NoSuchFile...)
			}
		case sandbox.EndpointListener:
			signs = append(signs, "permission denied")
		}
	}
	if len(blocked) == 0 {
		return
	}
	text := "the sandbox blocked a connection to " + quote.Some(blocked)
	if j.Network == "none" {
		j.add("network", "", Warn, "%s, as the plan asks",
			text).Hint = `if that is expected, add severity.network = "off"`
		return
	}
	c := j.add("network", "", Unknown, "%s", text)
	c.optional = true
	c.Hint = `state network = "host" to let it through for real; a further leg with network = "none" can test it cut off`
	if onlyUnix {
		c.Hint = "a daemon's socket is always closed: stub the program that calls it"
	}
	if j.Severity["network"] == "" {
		j.obstacles = append(j.obstacles, obstacle{text, signs})
	}
}

func (j *judge) capReached() (text, key string) {
	switch j.Result.Stopped {
	case sandbox.StopOutput:
		return "it printed more than " + quote.Size(j.Limits.Output), "max_output"
	case sandbox.StopDisk:
		return "it wrote more than " + quote.Size(j.Limits.Disk), "max_disk"
	case sandbox.StopMemory:
		return "it used more than " + quote.Size(j.Limits.Memory) + " of memory", "max_memory"
	case sandbox.StopTasks:
		return fmt.Sprintf("it had more than %d processes and threads", j.Limits.Tasks), "max_processes"
	}
	return "", ""
}

// checkSandbox reports the obstacles that no other check is about.
func (j *judge) checkSandbox() {
	if text, key := j.capReached(); text != "" {
		j.add("sandbox", "", Unknown, "the leg was stopped at a cap: %s",
			text).Hint = "if that is normal for it, raise " + key
	}
	met := j.Result.Effects.Obstacles
	for _, o := range met[:min(len(met), quote.MaxNamed)] {
		j.add("sandbox", "", Unknown, "%s", quote.Clip(o.String())).Hint = "replace it with `given` or a [[stub]]"
		signs := []string{"no such process", "not permitted", "new privileges", "permission denied", o.Path}
		j.obstacles = append(j.obstacles,
			obstacle{quote.Clip(o.String()), append(signs, j.Language.Phrases().ChildFailed...)})
	}

	// These obstacles can be recognised only from the error message.
	last := j.lastError()
	silent := func(applies bool, text, hint string, signs ...string) {
		o := obstacle{text, signs}
		if applies && j.failed() && o.caused(last) &&
			!slices.ContainsFunc(j.obstacles, func(o obstacle) bool { return o.caused(last) }) {
			j.add("sandbox", "", Unknown, "%s", text).Hint = hint
			j.obstacles = append(j.obstacles, o)
		}
	}
	confined := j.Level != sandbox.None
	silent(confined, "the sandbox has room for only "+quote.Size(j.Limits.Disk), "raise max_disk",
		"no space left on device", "file too large")
	silent(j.Root, "root has few privileges in a sandbox", "stub the program that needs them",
		"operation not permitted")
	silent(j.Root && (j.Level == sandbox.Full || j.Level == sandbox.User),
		"process 1 is the sandbox's own, and is closed even to root",
		`put samples in its place, as in given."/proc/1/maps" = "samples/maps"`, "/proc/1/")
	silent(j.Level == sandbox.User && j.GateIsRoot, "in a user namespace, root cannot use other owners' files or ids",
		"use isolation full", "permission denied", "invalid argument")
	silent(confined && !j.Result.Traced, "with no tracer, the sandbox's denials cannot be told from the host's",
		"run the gate where ptrace is allowed",
		append([]string{"read-only file system", "permission denied", "not permitted", "cross-device",
			"value too large", "readonly database", "unable to open database"}, j.networkSigns()...)...)
}

func (j *judge) failed() bool {
	return slices.ContainsFunc(j.checks, func(c Check) bool { return c.Status == Fail && !c.firm })
}

func (o obstacle) caused(lastError string) bool {
	return slices.ContainsFunc(o.signs, func(sign string) bool { return hasWords(lastError, strings.ToLower(sign)) })
}

// hasWords finds words only where they stand alone: a metric named open_connections is no complaint.
func hasWords(text, words string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) &&
			(text[i] == '_' || 'a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	for from := 0; words != ""; {
		i := strings.Index(text[from:], words)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(words)
		if !(inWord(start-1) && inWord(start)) && !(inWord(end-1) && inWord(end)) {
			return true
		}
		from = start + 1
	}
	return false
}

// lastError returns, in lower case, the last error that the subject reported.
func (j *judge) lastError() string {
	return strings.ToLower(j.Language.LastError(cmp.Or(quote.Tail(j.views[1].data), quote.Tail(j.views[0].data))))
}

// blame turns a failure into an unknown if an obstacle caused it. Otherwise it only mentions the obstacle.
func (j *judge) blame() {
	capped, _ := j.capReached()
	if capped == "" && len(j.obstacles) == 0 {
		return
	}
	last := j.lastError()
	culprit := slices.IndexFunc(j.obstacles, func(o obstacle) bool { return o.caused(last) })
	// A leg that is killed as it waits reports no error.
	starved := j.Result.Stopped == sandbox.StopDeadline &&
		slices.ContainsFunc(j.Result.Effects.Obstacles, func(o sandbox.Obstacle) bool {
			return o.Kind == sandbox.ObstacleAwaitedFIFO
		})
	mentioned := false
	for i := range j.checks {
		c := &j.checks[i]
		switch {
		case c.Status != Fail || c.firm:
		case capped != "" || culprit >= 0 || starved && c.ID == "deadline":
			c.Status, c.Hint = Unknown, ""
			c.Detail += "; the sandbox may be the cause"
		case !mentioned:
			mentioned = true
			c.Detail += "; note that " + j.obstacles[0].text
		}
	}
}
