package record

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
)

// This file tries a job in a sandbox, to see whether it is a collector.

// whyNoCollector returns "" if a trial shows that the job publishes metrics, and does nothing else that matters. Of a
// monitoring agent's job it need only show no harm.
func whyNoCollector(ctx context.Context, s *gate.Session, job discover.Job) string {
	leg := job.Leg()
	leg.Env = job.Variables()
	blank := plan.Empty("/").WithLegs(leg)
	blank.Dest, blank.Home = job.Script, job.Script
	p, err := gate.Options{Subject: job.Script, Interpreter: job.Interpreter}.Apply(blank)
	if err != nil {
		return "it cannot be tried: " + err.Error()
	}
	seen, all := observe(ctx, s, p, gate.Options{}, experiment.Explore{})
	switch v := all.Verdict; {
	case v.Refusal != nil:
		return "it cannot be tried: " + v.Refusal.Message
	case v.Error != nil:
		return "it cannot be tried: " + v.Error.Message
	case seen.Result == nil:
		return "it cannot be tried"
	}
	return judgeTrial(job, seen.Result)
}

func judgeTrial(job discover.Job, result *spec.Result) string {
	const byName = "; if it is a collector, --job records it"
	switch publishes, other := publishesMetrics(job, result), otherWork(result); {
	case job.IsPlugin && harmDone(result) != "":
		return "in a sandbox it " + harmDone(result) + byName
	case job.IsPlugin:
	case !publishes && result.Stopped != "":
		return "in a sandbox it published no metrics before it was stopped" + byName
	case !publishes && result.Exit != 0:
		return "in a sandbox it failed, and published no metrics" + byName
	case !publishes:
		return "in a sandbox it published no metrics" + byName
	case other != "":
		return "it publishes metrics, but also " + other + byName
	case result.Stopped != "":
		return "it publishes metrics and goes on running; record it with --job and --run-for"
	}
	return ""
}

// otherProtocols matches the start of what a client sends to Zabbix or to StatsD.
var otherProtocols = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ZBXD|^[\w.-]+:-?[\d.]+\|(?:c|g|ms|h|s)\b`)
})

// areMetrics takes weaker signs if the data is on its way to a server. In a file or on stdout, "copied 12" is a log.
func areMetrics(data string, sent bool) bool {
	whole := []byte(data[:strings.LastIndexByte(data, '\n')+1])
	if len(whole) == 0 {
		whole = []byte(data + "\n")
	}
	name := format.Guess(whole)
	if sent {
		name, _ = format.Recognise("", whole)
	}
	if name == "" {
		return sent && otherProtocols().MatchString(data)
	}
	document, err := format.Parse(name, whole, format.Options{})
	if err != nil || !document.Metrics || document.Empty {
		return false
	}
	// A line such as "OK: all copied" is a plugin's whole output, but has no value.
	series, isList := format.AsList(document.Data)
	return isList && series.Len() > 0
}

func carriesMetrics(r spec.Request) bool {
	return strings.Contains(r.URL, "/metrics/job/") || areMetrics(r.Body, true)
}

func publishesMetrics(job discover.Job, result *spec.Result) bool {
	isPublished := func(path string, data []byte) bool {
		return format.IsTextfile(path) && !compare.IsBlank(data) || areMetrics(string(data), false)
	}
	return isPublished(job.OutputFile, result.Stdout.Data) ||
		slices.ContainsFunc(result.Files, func(f spec.File) bool {
			return !strings.HasSuffix(f.Real, filekind.LogSuffix) && isPublished(f.Real, f.Data)
		}) ||
		slices.ContainsFunc(result.Effects.Requests, carriesMetrics) ||
		slices.ContainsFunc(result.Effects.Exchanges, func(e spec.Exchange) bool { return areMetrics(e.Sent, true) })
}

// harmDone names what a job did that changes something other than its own files.
func harmDone(result *spec.Result) string {
	for _, write := range result.Effects.Writes {
		isOwn := filekind.IsLock(write.Path) || format.IsTextfile(write.Path) ||
			slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/run", os.TempDir()}, func(dir string) bool {
				return filepath.Dir(write.Path) == sandbox.Resolve(dir)
			})
		if (write.Op == spec.OpRemove || write.Op == spec.OpRename) && !isOwn {
			return "removes files"
		}
	}
	for _, r := range result.Effects.Requests {
		if slices.Contains([]string{"PUT", "DELETE", "PATCH"}, r.Method) && !carriesMetrics(r) {
			return "sends a " + r.Method + " request"
		}
	}
	if hasObstacle(result, spec.ObstacleBlockedSignal) {
		return "signals another process"
	}
	return ""
}

func hasObstacle(result *spec.Result, kind spec.ObstacleKind) bool {
	return slices.ContainsFunc(result.Effects.Obstacles, func(o spec.Obstacle) bool { return o.Kind == kind })
}

// otherWork names what a job did that a collector has no need to, as a backup does that ends by reporting on itself.
// That includes whatever the sandbox kept it from, since nothing shows what it would have done there.
func otherWork(result *spec.Result) string {
	const maxState, unseen = 1 << 20, ", and a sandbox cannot show what for"
	isLarge := func(file spec.File) bool {
		_, layers, err := compression.Open(file.Data)
		return err != nil || len(layers) > 0 || (len(file.Data) > maxState || file.Truncated) &&
			!format.IsTextfile(file.Real) && !strings.HasSuffix(file.Real, filekind.LogSuffix)
	}
	switch harm, server := harmDone(result), otherServer(result.Effects); {
	case harm != "":
		return harm
	case slices.ContainsFunc(result.Files, isLarge):
		return "writes an archive or a large file"
	case hasObstacle(result, spec.ObstacleBlockedCall):
		return "makes a call that could change the host"
	case server != "":
		return "talks to " + server + unseen
	case hasObstacle(result, spec.ObstacleSetuid):
		return "asks for more rights, as with sudo" + unseen
	}
	return ""
}

// otherServer names one that a job tried to reach, other than to send it metrics or a line for the system's log.
func otherServer(effects spec.Effects) string {
	isLog := func(address string) bool {
		return strings.HasSuffix(address, "/dev/log") || strings.Contains(address, "/run/systemd/journal/")
	}
	if slices.ContainsFunc(effects.Requests, func(r spec.Request) bool { return !carriesMetrics(r) }) {
		return "a web server" // Its URL may hold a token.
	}
	for _, e := range effects.Exchanges {
		if !isLog(e.Address) && !areMetrics(e.Sent, true) {
			return e.Address
		}
	}
	for _, c := range effects.Connects {
		isJudged := slices.ContainsFunc(effects.Exchanges, func(e spec.Exchange) bool { return e.Address == c.Address })
		if c.Blocked && !isJudged && !isLog(c.Address) && c.Endpoint.Kind != spec.EndpointName {
			return c.Address
		}
	}
	return ""
}
