package trace

import (
	"github.com/gate/gate/sandbox/internal/trace/clock"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/inject"
	"github.com/gate/gate/sandbox/internal/trace/supply"
	"github.com/gate/gate/sandbox/spec"
)

// These are what a helper needs of the handlers' packages, on every system.
type (
	// Recorder collects what the tracer sees, over all the runs in one sandbox.
	Recorder = effects.Recorder
	// Clock relates the command's time to the host's.
	Clock = clock.Clock
	// Injected is the fault that the tracer injects into one run of a sequence, and what it found there.
	Injected = inject.Fault
)

const (
	// MaxListed bounds each list that is recorded.
	MaxListed = effects.MaxListed
	// HostnameFile is the file, in the scratch folder, that holds Spec.Hostname.
	HostnameFile = supply.HostnameFile
	// FirstContent is the number by which LaterContent knows Given.First.
	FirstContent = supply.FirstContent
)

// NewRecorder returns a Recorder that leaves out the writes to these caches.
func NewRecorder(caches []spec.Cache) *Recorder { return effects.NewRecorder(caches) }

// NewClock must be called before any file is put into the sandbox. It returns nil if the clock is not moved.
func NewClock(spec spec.Clock, fault spec.InjectedFault) *Clock { return clock.New(spec, fault) }

// LaterContent returns the file that holds Spec.Given[i].Then[j].
func LaterContent(scratch string, i, j int) string { return supply.LaterContent(scratch, i, j) }
