package sandbox

import (
	"net/http"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file holds every name that the package exports from the packages beneath it.

type (
	// Level is a kind of isolation.
	Level = model.Level
	// Spec says what to run, and in what environment.
	Spec = model.Spec
	// Window is the size of a terminal.
	Window = model.Window
	// Account is a user to run as.
	Account = model.Account
	// Watch selects the files that are listed in Effects.Opened.
	Watch = model.Watch
	// Loading is a sequence of system calls by which an interpreter reads a file as code.
	Loading = model.Loading
	// Cache describes files that an interpreter writes for its own use.
	Cache = model.Cache
	// Given puts a file or folder into the sandbox, or hides one.
	Given = model.Given
	// Stub replaces a program.
	Stub = model.Stub
	// HTTPStub answers an HTTP request.
	HTTPStub = model.HTTPStub
	// Header is a field of an HTTP reply.
	Header = model.Header
	// SocketStub answers what a client sends to a socket.
	SocketStub = model.SocketStub
	// Address is where a service is.
	Address = model.Address
	// Clock sets the wall clock.
	Clock = model.Clock
	// Disk is what statfs says of a path.
	Disk = model.Disk
	// Request is an HTTP request to a stubbed service.
	Request = model.Request
	// Exchange is a message to a stubbed socket.
	Exchange = model.Exchange
	// Sources says which of a command's programs and files bring data in.
	Sources = model.Sources
	// Recording is all that a command got from outside.
	Recording = model.Recording
	// Input is a path as a command first found it.
	Input = model.Input
	// InputKind says what a command learned of a path.
	InputKind = model.InputKind
	// ProgramRun is one run of a source of data.
	ProgramRun = model.ProgramRun
	// Talk is one connection, or the datagrams of one socket.
	Talk = model.Talk
	// Turn is what a client sent, and what came back.
	Turn = model.Turn
	// Miss says why no stub answered a call.
	Miss = stub.Miss
	// Limits are the caps on a command.
	Limits = model.Limits
	// Stop is the reason why the sandbox ended a command.
	Stop = model.Stop
	// Result describes the last run of a command, with the effects of all its runs.
	Result = model.Result
	// Stream is captured output.
	Stream = model.Stream
	// File is a path as the command left it.
	File = model.File
	// Effects is what a command and its children did or tried.
	Effects = model.Effects
	// Rewriter has a function for each kind of string in Effects.
	Rewriter = model.Rewriter
	// Op is a kind of change to a path.
	Op = model.Op
	// Write is a change that was there when the command ended.
	Write = model.Write
	// Denial is a write that failed.
	Denial = model.Denial
	// Connect is an attempt to reach, or to listen on, an address.
	Connect = model.Connect
	// Endpoint is the address of a socket.
	Endpoint = model.Endpoint
	// EndpointKind is a kind of address.
	EndpointKind = model.EndpointKind
	// Obstacle is a way in which the sandbox treated a command differently from the host.
	Obstacle = model.Obstacle
	// ObstacleKind is a kind of obstacle.
	ObstacleKind = model.ObstacleKind
	// Call is one start of a stubbed program.
	Call = model.Call
	// Load is a watched file, as it was when the command opened it.
	Load = model.Load
	// Lookup is a path that was not there.
	Lookup = model.Lookup
	// Excerpt is a part of the output of one run.
	Excerpt = model.Excerpt
	// Sequence is a series of runs, in one of which something goes wrong.
	Sequence = model.Sequence
	// Mishap is what goes wrong in a Sequence.
	Mishap = model.Mishap
	// Moment is a point in a run at which it can be killed or held.
	Moment = model.Moment
	// Use is what a command did with a path that it was given or that it wrote.
	Use = model.Use
	// Visit is a path that a command named.
	Visit = model.Visit
	// PrivateValue is a value from a file that other accounts cannot read.
	PrivateValue = model.PrivateValue
	// Exposure is a secret among the arguments of a program.
	Exposure = model.Exposure
	// Usage is what all of a command's processes held at one time.
	Usage = model.Usage
	// UnavailableError says that this host cannot provide a level, and what to try.
	UnavailableError = model.UnavailableError
)

// The levels of isolation, strongest first. Auto is the strongest that works, and is never None.
const (
	Auto     = model.Auto
	Full     = model.Full
	User     = model.User
	Landlock = model.Landlock
	None     = model.None
)

// The reasons to stop a command: its timeout, one of its Limits, or the end of Clock.Patience.
const (
	StopDeadline = model.StopDeadline
	StopOutput   = model.StopOutput
	StopDisk     = model.StopDisk
	StopMemory   = model.StopMemory
	StopTasks    = model.StopTasks
	StopPatience = model.StopPatience
)

// The mishaps of a Sequence, the run in which they happen, and the kinds of moment in that run.
const (
	NoMishap    = model.NoMishap
	Killed      = model.Killed
	Overlap     = model.Overlap
	FullDisk    = model.FullDisk
	Emptied     = model.Emptied
	ClockBack   = model.ClockBack
	SameInstant = model.SameInstant

	MishapRun = model.MishapRun

	MomentChange = model.MomentChange
	MomentInput  = model.MomentInput
)

// The ways of loading code that a Watch can follow.
const (
	StatAfterOpen  = model.StatAfterOpen
	MoveAfterOpen  = model.MoveAfterOpen
	StatBeforeOpen = model.StatBeforeOpen
)

// The kinds of change to a path.
const (
	OpCreate   = model.OpCreate
	OpModify   = model.OpModify
	OpRemove   = model.OpRemove
	OpRename   = model.OpRename
	OpMetadata = model.OpMetadata
)

// The kinds of input.
const (
	InputAbsent  = model.InputAbsent
	InputProgram = model.InputProgram
	InputSeen    = model.InputSeen
	InputDenied  = model.InputDenied
	InputListed  = model.InputListed
	InputRead    = model.InputRead
	InputLink    = model.InputLink
)

// The limits of a recording.
const (
	MaxRecordedFile  = model.MaxRecordedFile
	RecordedTail     = model.RecordedTail
	MaxRecordedReply = model.MaxRecordedReply
	MaxRecordedBytes = model.MaxRecordedBytes
	MaxRecordedPaths = model.MaxRecordedPaths
	MaxRecordedCalls = model.MaxRecordedCalls
)

// The kinds of address.
const (
	EndpointInternet = model.EndpointInternet
	EndpointListener = model.EndpointListener
	EndpointUnix     = model.EndpointUnix
	EndpointAbstract = model.EndpointAbstract
	EndpointName     = model.EndpointName
)

// The kinds of obstacle.
const (
	ObstacleHiddenPath     = model.ObstacleHiddenPath
	ObstacleBlockedSignal  = model.ObstacleBlockedSignal
	ObstacleClosedFIFO     = model.ObstacleClosedFIFO
	ObstacleAwaitedFIFO    = model.ObstacleAwaitedFIFO
	ObstacleClosedDevice   = model.ObstacleClosedDevice
	ObstacleSetuid         = model.ObstacleSetuid
	ObstacleForeignProgram = model.ObstacleForeignProgram
	ObstaclePrivateMemory  = model.ObstaclePrivateMemory
	ObstacleClosedProcess  = model.ObstacleClosedProcess
	ObstacleBlockedCall    = model.ObstacleBlockedCall
	ObstaclePrivilege      = model.ObstaclePrivilege
	ObstacleOtherAnswer    = model.ObstacleOtherAnswer
	ObstacleSlowTracer     = model.ObstacleSlowTracer
	ObstacleDistrusted     = model.ObstacleDistrusted
)

// ScriptPath is a placeholder in Spec.Args for the path at which the command finds Spec.Script.
const ScriptPath = model.ScriptPath

// AwaitedFIFO starts the entry of Effects.Hindered for an ObstacleAwaitedFIFO. The path follows it.
const AwaitedFIFO = model.AwaitedFIFO

// ParseAddress reads HOST:PORT, udp:HOST:PORT or unix:PATH.
func ParseAddress(text string) (Address, error) { return model.ParseAddress(text) }

// ParseURL reads a URL in which * matches anything. It returns the URL as a request for it is reported, and the address
// that a client would connect to.
func ParseURL(text string) (normal string, at Address, err error) { return model.ParseURL(text) }

// URLOf writes a URL as a request for it is reported.
func URLOf(scheme string, at Address, path string) string { return model.URLOf(scheme, at, path) }

// Unzipped returns a body as it was before gzip, if its headers say that it has been through that.
func Unzipped(header http.Header, body []byte) (plain []byte, was bool) {
	return stub.Unzipped(header, body)
}

// ExplainCall finds the stub that came nearest to answering a call that none did.
func ExplainCall(stubs []Stub, c Call) Miss { return stub.ExplainCall(stubs, c) }

// ExplainRequest is ExplainCall for HTTP.
func ExplainRequest(stubs []HTTPStub, r Request) Miss { return stub.ExplainRequest(stubs, r) }

// ExplainExchange is ExplainCall for a socket.
func ExplainExchange(stubs []SocketStub, x Exchange) Miss { return stub.ExplainExchange(stubs, x) }

// SudoCommand returns where, in the arguments of sudo, the variables and the command that it runs begin.
func SudoCommand(args []string) int { return stub.SudoCommand(args) }

// Resolve follows the links in an absolute path as far as it exists, a dangling last link included.
// Effects hold their paths in this form.
func Resolve(path string) string { return hostfs.Resolve(path) }

// Within reports whether path is dir or lies beneath it. Both must be clean, and no link is followed.
func Within(path, dir string) bool { return hostfs.Within(path, dir) }

// Relative returns the part of path that follows dir, which is empty for dir itself, and whether path is Within dir.
func Relative(path, dir string) (rest string, ok bool) { return hostfs.Relative(path, dir) }
