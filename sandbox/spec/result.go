package spec

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"syscall"
)

// Stop is the reason why the sandbox ended a command.
type Stop string

// The command reached its timeout, one of its Limits, the end of Clock.MaxWait, or a limit of a recording.
const (
	StopDeadline  Stop = "deadline"
	StopOutput    Stop = "output"
	StopDisk      Stop = "disk"
	StopMemory    Stop = "memory"
	StopTasks     Stop = "tasks"
	StopMaxWait   Stop = "patience"
	StopRecording Stop = "recording"
)

// Result describes the last run of a command, with the effects of all its runs.
// The JSON names, here and in Effects, are those of kept evidence, which stores the fields marked "-" separately.
type Result struct {
	Run     int            `json:"run"`  // which run this was, from 1
	Exit    int            `json:"exit"` // -1 if a signal ended it
	Signal  syscall.Signal `json:"signal"`
	Stopped Stop           `json:"stopped"` // empty if it ended by itself
	Lasted  bool           `json:"lasted"`  // it was still running when RunFor ended
	// HostShort is true if it was stopped within its own limits, because the host was short of what Stopped names.
	HostShort bool `json:"host_short,omitempty"`
	// Forced is true if it did not obey the SIGTERM at the end of RunFor, so that the sandbox sent SIGKILL.
	Forced bool `json:"forced"`
	// Withheld is true if its stdout was still empty at the end of RunFor.
	Withheld bool `json:"withheld"`
	// Usage was sampled at even steps, for as long as RunFor lasted.
	Usage []Usage `json:"usage,omitempty"`

	// InjectionPoints lists those of the InjectionRun of a Sequence, and Struck is true if the injected fault did happen there.
	InjectionPoints []InjectionPoint `json:"moments,omitempty"`
	Struck          bool             `json:"struck,omitempty"`
	// Earlier holds the other runs of a Sequence, in order. Of their effects they have only the writes so far.
	// The second copy of an Overlap follows the first, and has no files.
	Earlier []Result `json:"-"`

	Stdout    Stream     `json:"-"`
	Stderr    Stream     `json:"-"`
	Files     []File     `json:"-"` // those of Spec.Collect in their order, then any others
	Effects   Effects    `json:"-"`
	Recording *Recording `json:"-"` // only for a spec with Record

	// Traced is false where ptrace is refused. Only the final changes to files are known then.
	Traced bool `json:"traced"`
	// Open says, in sentences for people, what this sandbox could not block or see.
	Open []string `json:"not_proven"`
	// Scratch is the sandbox's own folder. It may appear in the command's output.
	Scratch string `json:"scratch,omitempty"`
	// Mirror is the prefix under which the sandbox keeps its copy, if it has one. It too may appear in the output.
	Mirror string `json:"mirror,omitempty"`
}

// EndedOnRequest reports whether the command lasted for RunFor, and then either exited or died of a signal that the
// sandbox sent.
func (r *Result) EndedOnRequest() bool {
	return r.Lasted && (r.Signal == 0 || r.Signal == syscall.SIGTERM || r.Signal == syscall.SIGKILL && r.Forced)
}

// Streams returns stdout, stderr, and the content of each file, and then the same of each earlier run.
func (r *Result) Streams() []*Stream {
	streams := []*Stream{&r.Stdout, &r.Stderr}
	for i := range r.Files {
		streams = append(streams, &r.Files[i].Stream)
	}
	for i := range r.Earlier {
		streams = append(streams, r.Earlier[i].Streams()...)
	}
	return streams
}

// NormalizePaths rewrites the output of a command that ran in a copy, so that the paths in it are the ones that it
// would have printed at a level that mounts.
func (r *Result) NormalizePaths() {
	if r.Mirror == "" {
		return
	}
	for _, stream := range r.Streams() {
		for _, swap := range [][2]string{{r.Mirror, ""}, {r.Scratch, ScratchPath}} {
			if bytes.Contains(stream.Data, []byte(swap[0])) {
				stream.Data = bytes.ReplaceAll(stream.Data, []byte(swap[0]), []byte(swap[1]))
			}
		}
	}
	normal := strings.NewReplacer(r.Mirror, "", r.Scratch, ScratchPath)
	for _, excerpts := range [][]Excerpt{r.Effects.Excerpts, r.Effects.Messages} {
		for i := range excerpts {
			excerpts[i].Text = normal.Replace(excerpts[i].Text)
		}
	}
	for _, call := range slices.Concat(r.Effects.Unstarted, r.Effects.NotFound) {
		for i, arg := range call.Args {
			call.Args[i] = normal.Replace(arg)
		}
	}
	r.Mirror, r.Scratch = "", ScratchPath
}

// Stream is captured output.
type Stream struct {
	Data      []byte
	Truncated bool
}

// File is a path as the command left it.
type File struct {
	Stream  `json:"-"`
	Path    string      `json:"asked_as,omitempty"` // as it was asked for
	Real    string      `json:"path"`               // the path with its links resolved
	Exists  bool        `json:"exists"`
	Mode    fs.FileMode `json:"mode"`
	Problem string      `json:"problem"` // why it has no Data although it exists
	Stale   bool        `json:"stale"`   // the last of several runs left it as it found it
}
