// Package released holds a test that compiles only while the API of release de0a5d4 is whole.
// A later release adds a file of its own here; this one is never edited.
package released

import (
	"context"
	"github.com/gate/gate/census"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"io"
	"io/fs"
	"syscall"
	"time"
)

func _(v gate.Ability) {
	var _ sandbox.Level = v.Level
	var _ bool = v.Works
	var _ string = v.Reason
	var _ string = v.Advice
	var _ []string = v.Open
}

var _ func(ctx context.Context, v *gate.Verdict, path string, site gate.Site) (*gate.Replacement, error) = gate.Adopt

func _(v gate.Build) {
	var _ string = v.Version
	var _ string = v.Build
}
func _(v gate.Check) {
	var _ string = v.ID
	var _ string = v.On
	var _ string = v.Where
	var _ gate.Status = v.Status
	var _ string = v.Detail
	var _ string = v.Hint
}

var _ func() []string = gate.CheckIDs

func _(v gate.Connect) {
	var _ string = v.Address
	var _ bool = v.Blocked
}
func _(v gate.Content) {
	var _ string = v.SHA256
	var _ int64 = v.Bytes
}
func _(v gate.Counts) {
	var _ int = v.Passed
	var _ int = v.Failed
	var _ int = v.Warned
	var _ int = v.Unknown
}
func _(v gate.Denial) {
	var _ string = v.Path
	var _ string = v.Op
	var _ string = v.Errno
}
func _(v gate.Effects) {
	var _ []gate.Write = v.Writes
	var _ []gate.Denial = v.Denied
	var _ []string = v.Programs
	var _ []string = v.Missing
	var _ []gate.Connect = v.Connects
}

var _ func(result any) ([]byte, error) = gate.EncodeJSON
var _ func() []string = gate.Environment
var _ gate.Outcome = gate.Error
var _ func(ctx context.Context) ([]gate.Ability, error) = gate.Examine
var _ gate.Outcome = gate.Fail
var _ func(err error) *gate.Verdict = gate.Failure

func _(v gate.Fixture) {
	var _ []byte = v.Source
	var _ bool = v.Pinned
	var _ bool = v.SkipAdmission
	var _ bool = v.QuickCensus
}
func _(v gate.Import) {
	var _ string = v.Path
	var _ string = v.Beside
	var _ string = v.SHA256
}

var _ gate.Outcome = gate.Inconclusive
var _ func(ctx context.Context, o gate.Options) (*gate.Starter, *gate.Verdict) = gate.Init

func _(v gate.Leg) {
	var _ string = v.Name
	var _ bool = v.Admission
	var _ []string = v.Args
	var _ gate.Status = v.Status
	var _ *int = v.Exit
	var _ *string = v.Signal
	var _ string = v.LastError
	var _ gate.Stream = v.Stdout
	var _ gate.Stream = v.Stderr
	var _ []gate.Check = v.Checks
	var _ gate.Effects = v.Effects
}
func _(v gate.Live) {
	var _ int = v.Files
	var _ int64 = v.Bytes
	var _ int = v.Delta
	var _ []gate.LiveChange = v.Changes
}
func _(v gate.LiveChange) {
	var _ string = v.Path
	var _ string = v.Kind
	var _ []string = v.Fields
}

var _ func(path string) (*gate.Verdict, error) = gate.LoadVerdict
var _ func(o gate.Options) (*gate.Target, error) = gate.Locate

func _(v gate.Objection) {
	var _ func() string = v.Error
}
func _(v gate.Options) {
	var _ string = v.Subject
	var _ string = v.Plan
	var _ string = v.Python
	var _ string = v.Baseline
	var _ []string = v.Live
	var _ []string = v.Args
	var _ []string = v.Legs
	var _ time.Duration = v.Timeout
	var _ sandbox.Level = v.Isolation
	var _ int = v.Jobs
	var _ int = v.Repeat
	var _ bool = v.Strict
	var _ bool = v.Update
	var _ string = v.Keep
	var _ string = v.Replay
	var _ *gate.Fixture = v.Fixture
	var _ func(line string) = v.Debug
	var _ func(work string, done int, total int) = v.Progress
}
func _(v gate.Outcome) {
	var _ func() int = v.ExitCode
}

var _ gate.Outcome = gate.Pass

func _(v gate.PlanFile) {
	var _ string = v.Path
	var _ string = v.SHA256
}
func _(v gate.Problem) {
	var _ string = v.Message
}
func _(v gate.Python) {
	var _ string = v.Path
	var _ string = v.Version
}

var _ func(path string) (text []byte, schema string, err error) = gate.ReadSaved

func _(v gate.Refusal) {
	var _ string = v.Code
	var _ string = v.Message
	var _ string = v.Hint
}

var _ gate.Outcome = gate.Refused

func _(v gate.Replacement) {
	var _ string = v.Path
	var _ *gate.Content = v.Old
	var _ *gate.Content = v.New
	var _ uint32 = v.Mode
	var _ int = v.Added
	var _ int = v.Removed
	var _ bool = v.Binary
	var _ []string = v.Warnings
	var _ string = v.Kept
	var _ string = v.Receipt
	var _ func() bool = v.Unchanged
}

var _ func(ctx context.Context, site gate.Site) (*gate.Replacement, error) = gate.Rollback
var _ func(ctx context.Context, o gate.Options) *gate.Verdict = gate.Run

func _(v gate.RunDetails) {
	var _ string = v.At
	var _ int64 = v.MS
	var _ string = v.Host
	var _ string = v.Folder
	var _ []gate.LiveChange = v.Busy
	var _ []gate.Variation = v.Varied
	var _ []string = v.Updated
}
func _(v gate.Sandboxes) {
	var _ int = v.Created
	var _ int = v.Left
}

var _ func(path string, content []byte) error = gate.SaveFile
var _ func(path string, write func(io.Writer) error) error = gate.SaveStream
var _ string = gate.Schema

func _(v gate.Site) {
	var _ string = v.Dest
	var _ string = v.State
	var _ bool = v.DryRun
	var _ func(folder string) = v.Waiting
	var _ func(*gate.Replacement) error = v.Preview
}
func _(v gate.Starter) {
	var _ string = v.Path
	var _ string = v.Text
	var _ bool = v.Healthy
}
func _(v gate.Status) {
}

var _ gate.Status = gate.StatusFail
var _ gate.Status = gate.StatusPass
var _ gate.Status = gate.StatusUnknown
var _ gate.Status = gate.StatusWarn

func _(v gate.Stream) {
	var _ int = v.Bytes
	var _ string = v.SHA256
	var _ bool = v.Truncated
}
func _(v gate.Subject) {
	var _ string = v.Path
	var _ int64 = v.Bytes
	var _ string = v.SHA256
	var _ string = v.Encoding
	var _ []gate.Import = v.Imports
}
func _(v gate.Target) {
	var _ string = v.Subject
	var _ string = v.Plan
	var _ string = v.Dir
	var _ []string = v.Live
	var _ func(path string) bool = v.Busy
	var _ func() []string = v.Censused
	var _ func(path string) bool = v.Guards
	var _ func(path string) string = v.Show
	var _ func(args []string, source []byte) sandbox.Spec = v.Spec
}

var _ func() gate.Build = gate.ThisBuild
var _ string = gate.TimeFormat

func _(v gate.Variation) {
	var _ string = v.Leg
	var _ string = v.On
	var _ string = v.Diff
}
func _(v gate.Verdict) {
	var _ string = v.Schema
	var _ gate.Outcome = v.Verdict
	var _ int = v.Exit
	var _ gate.Build = v.Gate
	var _ gate.Subject = v.Subject
	var _ *gate.Python = v.Python
	var _ *gate.PlanFile = v.Plan
	var _ *gate.Refusal = v.Refusal
	var _ *gate.Problem = v.Error
	var _ bool = v.Partial
	var _ bool = v.Recorded
	var _ string = v.Isolation
	var _ gate.Counts = v.Counts
	var _ []gate.Check = v.Checks
	var _ []gate.Leg = v.Legs
	var _ gate.Live = v.Live
	var _ gate.Sandboxes = v.Sandboxes
	var _ []string = v.NotProven
	var _ *gate.RunDetails = v.Run
	var _ func() = v.Recompute
	var _ func() *gate.Verdict = v.Reproducible
}

var _ func(v *gate.Verdict, path string) (warnings []string, err error) = gate.Verify
var _ string = gate.Version

func _(v gate.Write) {
	var _ string = v.Path
	var _ string = v.Op
}

// tomlfile.Each is generic, and not checked.
func _(v tomlfile.File) {
	var _ *tomlfile.Table = v.Root
	var _ string = v.SHA256
	var _ func() error = v.Err
}

var _ func(path string) (*tomlfile.File, error) = tomlfile.Load
var _ func(text string) (time.Duration, error) = tomlfile.ParseDuration
var _ func(wrong string, known []string) string = tomlfile.Suggest

func _(v tomlfile.Table) {
	var _ tomlfile.Value = v.Value
	var _ func() bool = v.Bool
	var _ func(words ...string) string = v.Choice
	var _ func() string = v.Digest
	var _ func() time.Duration = v.Duration
	var _ func() []tomlfile.Value = v.Entries
	var _ func(format string, args ...any) = v.Fail
	var _ func(key string) tomlfile.Value = v.Get
	var _ func(least int, most int) int = v.Int
	var _ func() string = v.Key
	var _ func() int = v.Line
	var _ func() []tomlfile.Value = v.List
	var _ func() string = v.Name
	var _ func(key string) tomlfile.Value = v.Need
	var _ func() bool = v.Present
	var _ func() any = v.Raw
	var _ func() int64 = v.Size
	var _ func() *tomlfile.Table = v.Table
	var _ func() string = v.Text
	var _ func() string = v.Word
}
func _(v tomlfile.Value) {
	var _ func() bool = v.Bool
	var _ func(words ...string) string = v.Choice
	var _ func() string = v.Digest
	var _ func() time.Duration = v.Duration
	var _ func(format string, args ...any) = v.Fail
	var _ func(least int, most int) int = v.Int
	var _ func() string = v.Key
	var _ func() int = v.Line
	var _ func() []tomlfile.Value = v.List
	var _ func() string = v.Name
	var _ func() bool = v.Present
	var _ func() any = v.Raw
	var _ func() int64 = v.Size
	var _ func() *tomlfile.Table = v.Table
	var _ func() string = v.Text
	var _ func() string = v.Word
}
func _(v sandbox.Account) {
	var _ uint32 = v.UID
	var _ uint32 = v.GID
	var _ []uint32 = v.Groups
}

var _ sandbox.Level = sandbox.Auto
var _ string = sandbox.AwaitedFIFO

func _(v sandbox.Box) {
	var _ func() = v.Close
	var _ func(ctx context.Context) (*sandbox.Result, error) = v.Run
}
func _(v sandbox.Call) {
	var _ string = v.Program
	var _ []string = v.Args
	var _ int = v.Stub
}
func _(v sandbox.Connect) {
	var _ string = v.Address
	var _ bool = v.Blocked
}
func _(v sandbox.Denial) {
	var _ string = v.Path
	var _ sandbox.Op = v.Op
	var _ syscall.Errno = v.Errno
	var _ bool = v.Folder
	var _ bool = v.Exclusive
	var _ bool = v.BySandbox
	var _ bool = v.Own
	var _ bool = v.OpenOnly
}

var _ func(args []string) (code int, handled bool) = sandbox.Dispatch

func _(v sandbox.Effects) {
	var _ []sandbox.Write = v.Writes
	var _ []sandbox.Denial = v.Denied
	var _ []string = v.Programs
	var _ []string = v.Missing
	var _ []sandbox.Connect = v.Connects
	var _ []string = v.Orphans
	var _ []string = v.Opened
	var _ []sandbox.Call = v.Calls
	var _ []string = v.Hindered
	var _ bool = v.Overflow
}
func _(v sandbox.File) {
	var _ sandbox.Stream = v.Stream
	var _ string = v.Path
	var _ string = v.Real
	var _ bool = v.Exists
	var _ fs.FileMode = v.Mode
	var _ string = v.Problem
}

var _ sandbox.Level = sandbox.Full

func _(v sandbox.Given) {
	var _ string = v.Path
	var _ string = v.From
	var _ []byte = v.Data
	var _ bool = v.Folder
	var _ bool = v.Absent
	var _ time.Duration = v.Age
	var _ *fs.FileMode = v.Mode
}

var _ sandbox.Level = sandbox.Landlock

func _(v sandbox.Level) {
}
func _(v sandbox.Limits) {
	var _ int64 = v.Output
	var _ int64 = v.Disk
	var _ int64 = v.Memory
	var _ int = v.Tasks
}

var _ func(level sandbox.Level) *sandbox.Pool = sandbox.NewPool
var _ sandbox.Level = sandbox.None

func _(v sandbox.Op) {
}

var _ sandbox.Op = sandbox.OpCreate
var _ sandbox.Op = sandbox.OpMetadata
var _ sandbox.Op = sandbox.OpModify
var _ sandbox.Op = sandbox.OpRemove
var _ sandbox.Op = sandbox.OpRename

func _(v *sandbox.Pool) {
	var _ func() (created int, left []string) = v.Close
	var _ func() sandbox.Level = v.Level
	var _ func(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) = v.Prepare
}

var _ func(path string) string = sandbox.Resolve

func _(v sandbox.Result) {
	var _ int = v.Run
	var _ int = v.Exit
	var _ syscall.Signal = v.Signal
	var _ sandbox.Stop = v.Stopped
	var _ bool = v.Lasted
	var _ sandbox.Stream = v.Stdout
	var _ sandbox.Stream = v.Stderr
	var _ []sandbox.File = v.Files
	var _ sandbox.Effects = v.Effects
	var _ bool = v.Traced
	var _ []string = v.Open
	var _ string = v.Scratch
	var _ string = v.Mirror
}

var _ string = sandbox.ScriptPath

func _(v sandbox.Spec) {
	var _ []string = v.Args
	var _ string = v.Script
	var _ string = v.As
	var _ string = v.Dir
	var _ []string = v.Env
	var _ []byte = v.Stdin
	var _ int = v.Umask
	var _ bool = v.TTY
	var _ sandbox.Window = v.Window
	var _ *sandbox.Account = v.User
	var _ time.Duration = v.Timeout
	var _ time.Duration = v.RunFor
	var _ int = v.Runs
	var _ []int = v.Accept
	var _ string = v.Alarm
	var _ bool = v.HostNetwork
	var _ []string = v.Writable
	var _ []sandbox.Given = v.Given
	var _ []sandbox.Stub = v.Stubs
	var _ sandbox.Limits = v.Limits
	var _ []string = v.Collect
	var _ int64 = v.CollectWritten
	var _ sandbox.Watch = v.Watch
}
func _(v sandbox.Stop) {
}

var _ sandbox.Stop = sandbox.StopDeadline
var _ sandbox.Stop = sandbox.StopDisk
var _ sandbox.Stop = sandbox.StopMemory
var _ sandbox.Stop = sandbox.StopOutput
var _ sandbox.Stop = sandbox.StopTasks

func _(v sandbox.Stream) {
	var _ []byte = v.Data
	var _ bool = v.Truncated
}
func _(v sandbox.Stub) {
	var _ string = v.Program
	var _ string = v.When
	var _ []byte = v.Out
	var _ []byte = v.Err
	var _ int = v.Status
	var _ time.Duration = v.Delay
}
func _(v sandbox.UnavailableError) {
	var _ sandbox.Level = v.Level
	var _ string = v.Reason
	var _ string = v.Advice
	var _ func() string = v.Error
}

var _ string = sandbox.Untraced
var _ sandbox.Level = sandbox.User

func _(v sandbox.Watch) {
	var _ string = v.Dir
	var _ []string = v.Suffixes
}
func _(v sandbox.Window) {
	var _ int = v.Columns
	var _ int = v.Rows
}
func _(v sandbox.Write) {
	var _ string = v.Path
	var _ sandbox.Op = v.Op
	var _ bool = v.Folder
	var _ bool = v.InPlace
	var _ bool = v.Host
}

var _ func(path string) (bytes int64, sha256 string, err error) = subject.Digest

func _(v subject.Options) {
	var _ string = v.Python
	var _ []string = v.Env
	var _ []string = v.Markers
	var _ []byte = v.Source
	var _ bool = v.Strings
}

var _ func(ctx context.Context, source []byte, p subject.Python) (offset int, err error) = subject.Prologue

func _(v subject.Python) {
	var _ string = v.Path
	var _ string = v.Version
	var _ []string = v.Flags
	var _ []string = v.SysPath
}

var _ func(ctx context.Context, path string, o subject.Options) (*subject.Reading, error) = subject.Read
var _ func(ctx context.Context, paths []string, o subject.Options, each func(*subject.Reading)) error = subject.ReadAll

func _(v subject.Reading) {
	var _ string = v.Path
	var _ int64 = v.Bytes
	var _ string = v.SHA256
	var _ string = v.Encoding
	var _ subject.Python = v.Python
	var _ *subject.Refusal = v.Refusal
	var _ []string = v.Launch
	var _ bool = v.Fallback
	var _ []string = v.Strings
}

var _ func(ctx context.Context, source []byte, p subject.Python, codec string) ([]byte, error) = subject.Recode

func _(v subject.Refusal) {
	var _ string = v.Code
	var _ string = v.Reason
	var _ string = v.Hint
}
func _(v census.Change) {
	var _ string = v.Path
	var _ string = v.Kind
	var _ []string = v.Fields
}

var _ func(before *census.Record, after *census.Record) []census.Change = census.Compare
var _ func(path string) string = census.EscapePath

func _(v census.Gap) {
	var _ string = v.Path
	var _ census.GapKind = v.Kind
	var _ string = v.Reason
}
func _(v census.GapKind) {
}

var _ census.GapKind = census.Missing

func _(v census.Options) {
	var _ func(files int, bytes int64) = v.Progress
	var _ bool = v.MetadataOnly
}

var _ func(r io.Reader) (*census.Record, error) = census.ReadJSON

func _(v census.Record) {
	var _ func() int64 = v.Bytes
	var _ func() int = v.Files
	var _ func() []census.Gap = v.Gaps
	var _ func() []string = v.Roots
	var _ func(w io.Writer) error = v.WriteJSON
}

var _ func(ctx context.Context, paths []string, o census.Options) (*census.Record, error) = census.Take
var _ func(text string) (string, error) = census.UnescapePath
var _ census.GapKind = census.Unhashed
var _ census.GapKind = census.Unlisted
var _ census.GapKind = census.Unreadable

func _(v fixtures.Column) {
	var _ string = v.Name
	var _ []string = v.Command
	var _ string = v.Plan
	var _ string = v.Python
	var _ string = v.SHA256
}
func _(v fixtures.CommandRun) {
	var _ fixtures.Execution = v.Execution
	var _ int = v.LeftFiles
	var _ int = v.LeftProcesses
}

var _ string = fixtures.Control

func _(v fixtures.Counts) {
	var _ int = v.Matched
	var _ int = v.Unmatched
	var _ int = v.NotRun
	var _ int = v.Missing
	var _ int = v.LiveDelta
	var _ int = v.SandboxesLeft
}

var _ func(name string, text []byte) (fixtures.Part, error) = fixtures.Decode

func _(v fixtures.Execution) {
	var _ *int = v.Exit
	var _ *string = v.Signal
	var _ string = v.Stopped
	var _ string = v.LastError
	var _ int = v.LiveDelta
	var _ int = v.SandboxesLeft
}

var _ func(err error) *fixtures.Result = fixtures.Failure

func _(v fixtures.File) {
	var _ string = v.Path
	var _ string = v.SHA256
}
func _(v fixtures.Fixture) {
	var _ int64 = v.Bytes
	var _ string = v.SHA256
}
func _(v fixtures.Live) {
	var _ gate.Live = v.Live
	var _ []string = v.Unread
}

var _ func(o fixtures.Options) (*fixtures.Suite, error) = fixtures.Load
var _ func(parts []fixtures.Part) (*fixtures.Result, error) = fixtures.Merge
var _ gate.Outcome = fixtures.NotRun

func _(v fixtures.Options) {
	var _ string = v.File
	var _ gate.Options = v.Gate
	var _ fixtures.Shard = v.Shard
	var _ string = v.Journal
	var _ bool = v.Reproducible
}

var _ string = fixtures.OwnColumn
var _ func(text string) (fixtures.Shard, error) = fixtures.ParseShard

func _(v fixtures.Part) {
	var _ string = v.Name
	var _ *fixtures.Result = v.Result
	var _ func() *gate.Verdict = v.Control
	var _ func() = v.Recompute
	var _ func() *fixtures.Result = v.Reproducible
}
func _(v fixtures.Result) {
	var _ string = v.Schema
	var _ gate.Outcome = v.Verdict
	var _ int = v.Exit
	var _ bool = v.Complete
	var _ *gate.Problem = v.Error
	var _ gate.Build = v.Gate
	var _ *fixtures.File = v.Suite
	var _ *fixtures.File = v.Subject
	var _ *fixtures.File = v.Plan
	var _ string = v.Recipe
	var _ fixtures.Shard = v.Shard
	var _ []string = v.Cases
	var _ []fixtures.Column = v.Columns
	var _ fixtures.Counts = v.Counts
	var _ *fixtures.Live = v.Live
	var _ *fixtures.RunDetails = v.Run
	var _ []fixtures.Row = v.Rows
	var _ func() *gate.Verdict = v.Control
	var _ func() = v.Recompute
	var _ func() *fixtures.Result = v.Reproducible
}
func _(v fixtures.Row) {
	var _ string = v.Case
	var _ string = v.Column
	var _ bool = v.Standard
	var _ gate.Outcome = v.Expect
	var _ string = v.Because
	var _ []string = v.Or
	var _ string = v.Leg
	var _ gate.Outcome = v.Got
	var _ []string = v.Reasons
	var _ bool = v.Matched
	var _ string = v.Problem
	var _ string = v.Hint
	var _ bool = v.Hole
	var _ int = v.LiveDelta
	var _ int = v.Leftovers
	var _ *fixtures.Fixture = v.Fixture
	var _ string = v.NotRun
	var _ *fixtures.Word = v.Interpreter
	var _ *fixtures.CommandRun = v.Command
	var _ *gate.Verdict = v.Result
}
func _(v fixtures.RunDetails) {
	var _ string = v.At
	var _ int64 = v.MS
	var _ string = v.Host
}

var _ func(path string) []byte = fixtures.Salvage
var _ string = fixtures.Schema

func _(v fixtures.Shard) {
	var _ int = v.Index
	var _ int = v.Count
}
func _(v fixtures.Suite) {
	var _ func(path string) bool = v.Guards
	var _ func() []string = v.Inputs
	var _ func(ctx context.Context) *fixtures.Result = v.Run
	var _ func() *fixtures.Result = v.Unstarted
}
func _(v fixtures.Word) {
	var _ fixtures.Execution = v.Execution
	var _ bool = v.Started
	var _ bool = v.Rejected
}
