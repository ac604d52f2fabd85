package evidence

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file opens records of revision 0, which the first release wrote. The digest and the wordings in it may not
// change.

// releasedDigest is the digest of a run's inputs in such a record.
func releasedDigest(salt string, request Request, shellIsStated bool) string {
	config, script, digest := request.Spec, request.Script.Reading, sha256.New()
	show := func(path string) string { return quote.Path(config.Dir, path) }
	add := func(values ...any) {
		for _, value := range values {
			text := fmt.Sprint(value)
			io.WriteString(digest, fmt.Sprintf("%d:%s", len(text), text))
		}
	}
	if at := slices.Index(config.Args, spec.ScriptPath); config.RunFor > 0 && at >= 0 {
		// That release ran such a leg unbuffered.
		config.Args = slices.Insert(slices.Clone(config.Args), at, "-u")
	}
	add(salt, script.SHA256, show(script.Path), script.Interpreter.Version, len(config.Args))
	for _, arg := range config.Args[1:] {
		add(arg)
	}
	for _, variable := range ownVariables(request) {
		// That release set no SHELL under cron, which is the one environment whose input is a pipe.
		if variable != "SHELL=/bin/sh" || !config.StdinPipe || shellIsStated {
			add(variable)
		}
	}
	if config.Start != "" || config.NeedsTracer() ||
		slices.ContainsFunc(config.Stubs, func(s spec.Stub) bool {
			return s.Times > 0 || s.IsExact() || len(s.Creates) > 0
		}) {
		add("an input that no record of that release has")
	}
	add(config.As, string(config.Stdin), config.TTY, config.Umask, int64(config.RunFor), config.Runs, config.HostNetwork,
		config.User != nil)
	add(int64(config.Timeout), config.Limits.Output, config.Limits.Disk, config.Limits.Memory, config.Limits.Tasks)
	if config.User != nil {
		add(config.User.UID)
	}
	for _, given := range config.Given {
		_, content, _ := subject.Digest(given.From)
		if given.Folder {
			content = "folder"
		}
		add(show(given.Path), content, string(given.Data), given.Absent, int64(given.Age))
		if given.Mode != nil {
			add(uint32(*given.Mode))
		}
	}
	for _, stub := range config.Stubs {
		add(show(stub.Program), stub.When, string(stub.Out), string(stub.Err), stub.Status, int64(stub.Delay))
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// beforeAgents returns a request as it was made while `under` knew only cron and systemd, and gave them neither streams
// nor signals of their own. Any other request stays as it is.
func beforeAgents(request Request) Request {
	s := &request.Spec
	s.Parent.Private = false
	switch s.Parent {
	case spec.Parent{Stdout: spec.DeletedFile, Stderr: spec.DeletedFile, NoTMPDIR: true}:
		s.Env = environment.WithVariables(s.Env, "PATH=/usr/bin:/bin", "LANG")
	case spec.Parent{Stdout: spec.Socket, Stderr: spec.Socket, IgnoresPipe: true, NoTMPDIR: true}:
		if s.User != nil {
			s.Env = environment.WithVariables(s.Env, "SHELL")
		}
	default:
		return request
	}
	s.Parent, s.UserIfPossible = spec.Parent{}, false
	return request
}

// releasedObstacles lists the words that came before and after the path or process id of each kind of obstacle.
var releasedObstacles = []struct {
	kind          spec.ObstacleKind
	before, after string
}{
	{spec.ObstacleHiddenPath, "the sandbox hid ", ""},
	{spec.ObstacleBlockedSignal, "the sandbox blocked a signal to process ", ""},
	{spec.ObstacleClosedFIFO, "the sandbox closed the FIFO ", ""},
	{spec.ObstacleClosedDevice, "the sandbox closed the device ", ""},
	{spec.ObstacleAwaitedFIFO, "it waited in vain, as the sandbox closed the FIFO ", ""},
	{spec.ObstacleSetuid, "the sandbox ran ", " without its setuid rights"},
	{
		spec.ObstacleForeignProgram,
		"the sandbox killed a program for another architecture, which it cannot confine",
		"",
	},
	{
		spec.ObstaclePrivateMemory,
		"the sandbox denied all changes to a process that kept its memory from the tracer",
		"",
	},
}

// upgrade fills in the fields that such a record lacks, from the text that it has.
func (s *storedRun) upgrade() {
	for _, text := range s.Hindered {
		s.Obstacles = append(s.Obstacles, releasedObstacle(text))
	}
	for i := range s.Connects {
		s.Connects[i].Endpoint = releasedEndpoint(s.Connects[i].Address)
	}
	for i := range s.Denied {
		// The tracer gave this name only to the settings of the command's own processes.
		s.Denied[i].Own = sandbox.Within(s.Denied[i].Path, "/proc/self")
	}
	for i := range s.Files {
		s.Files[i].Path, s.Files[i].Exists = s.Files[i].Real, true
	}
	s.Forced = s.Lasted && s.Signal == syscall.SIGKILL
	if s.Lasted {
		s.Open = append(s.Open, "the record was made with unbuffered output, so it cannot show that the script flushes")
	}
	for _, module := range s.Modules {
		if module.SHA256 != "" {
			s.Loaded = append(s.Loaded, spec.Load(module))
		}
	}
	s.Opened = lists.Map(s.Modules, func(m storedModule) string { return m.Path })
}

func releasedObstacle(text string) spec.Obstacle {
	for _, wording := range releasedObstacles {
		if rest, found := strings.CutPrefix(text, wording.before); found {
			if pid, err := strconv.Atoi(rest); err == nil {
				return spec.Obstacle{Kind: wording.kind, PID: pid}
			}
			return spec.Obstacle{Kind: wording.kind, Path: strings.TrimSuffix(rest, wording.after)}
		}
	}
	return spec.Obstacle{}
}

func releasedEndpoint(address string) spec.Endpoint {
	for _, kind := range []spec.EndpointKind{spec.EndpointAbstract, spec.EndpointUnix,
		spec.EndpointListener} {
		if name, found := strings.CutPrefix(address, spec.Endpoint{Kind: kind}.String()); found {
			return spec.Endpoint{Kind: kind, Name: name}
		}
	}
	return spec.Endpoint{Kind: spec.EndpointInternet, Name: address}
}
