package spec

// This file describes a sequence of runs in which something goes wrong on purpose.

// InjectionRun is the run of a Sequence in which its injected fault happens. The run before it leaves the command's state.
const InjectionRun = 2

// Sequence has every one of Spec.Runs made and reported, however the one before it ended. Each run finds the stubs as
// if none had been called yet. It needs the tracer, and a clock with an interval.
type Sequence struct {
	Injected InjectedFault `digest:"Mishap"`
	// Point says, for Killed and Overlap, at which of Result.InjectionPoints it happens, from 1.
	Point int      `digest:"Moment"`
	Paths []string // for Emptied
}

// InjectedFault is what goes wrong in a Sequence.
type InjectedFault int

const (
	// NothingInjected gives the runs with which the others are compared.
	NothingInjected InjectedFault = iota + 1
	// Killed ends every process with SIGKILL. If the point is a write, half of it is made first.
	Killed
	// Overlap holds the command while a second copy of it starts.
	Overlap
	// FullDisk has every write to a file fail with ENOSPC.
	FullDisk
	// Emptied cuts some files to nothing before the run starts, as a loss of power may.
	Emptied
	// ClockBack has the run start an hour before the first one did.
	ClockBack
	// SameInstant has it start at the same time as the first one did.
	SameInstant
)

// InjectionPoint is a point in a run at which it can be killed or held.
type InjectionPoint string

// The command is about to change a file, or to ask a stub.
const (
	BeforeChange InjectionPoint = "change"
	BeforeInput  InjectionPoint = "input"
)

// Use is what a command did, or tried to do, with a path that it was given or that it wrote.
type Use struct {
	Path   string `json:"path"` // as the command named it
	Read   bool   `json:"read"`
	Listed bool   `json:"listed"`
	Looked bool   `json:"looked"` // it asked about the path before it wrote there
	Wrote  bool   `json:"wrote"`
	Locked bool   `json:"locked"` // it took a lock on the file, or made it in a way that fails if it is there
}

// Exposure is one of Watch.Secrets among the arguments of a program.
type Exposure struct {
	Program string `json:"program"`
	Secret  int    `json:"secret"` // its index
}

// Usage is what all of a command's processes held at one time.
type Usage struct {
	Memory      int64 `json:"memory"`
	Descriptors int64 `json:"descriptors"`
}
