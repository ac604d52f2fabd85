package gate

import (
	"context"
	"io"

	"github.com/gate/gate/gate/adopt"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/verdict"
)

// This file holds every name that the package exports from the packages beneath it.

type (
	// Verdict is the result of a run.
	Verdict = verdict.Verdict
	// Outcome is the word for a whole run.
	Outcome = verdict.Outcome
	// Status is the word for one check, or for a leg.
	Status = verdict.Status
	// Build identifies the gate.
	Build = verdict.Build
	// Subject identifies the script.
	Subject = verdict.Subject
	// Import is a module of the subject's own, as a leg loaded it.
	Import = verdict.Import
	// Need is something besides a module that the script's host must have.
	Need = verdict.Need
	// Request is an HTTP request to a stubbed service.
	Request = verdict.Request
	// Interpreter identifies the interpreter, in any language.
	Interpreter = verdict.Interpreter
	// Python identifies the interpreter.
	Python = verdict.Python
	// PlanFile identifies the plan.
	PlanFile = verdict.PlanFile
	// Refusal says why the subject was rejected.
	Refusal = verdict.Refusal
	// Problem says why the gate could not do its job.
	Problem = verdict.Problem
	// Counts tallies the checks of the run and of its legs.
	Counts = verdict.Counts
	// Check is one judgement.
	Check = verdict.Check
	// Leg is one run of the subject, as judged.
	Leg = verdict.Leg
	// Stream describes captured output, with the plan's folder left out of any path in it.
	Stream = verdict.Stream
	// Effects is what a leg did or tried.
	Effects = verdict.Effects
	// Write is a change to a path: create, modify, remove, rename or metadata.
	Write = verdict.Write
	// Denial is a write that failed.
	Denial = verdict.Denial
	// Connect is an attempt to connect.
	Connect = verdict.Connect
	// Live compares the censuses before and after.
	Live = verdict.Live
	// LiveChange is a live path that was created, removed or changed during the run.
	LiveChange = verdict.LiveChange
	// Sandboxes counts those that were made, and those that could not be removed.
	Sandboxes = verdict.Sandboxes
	// RunDetails holds all that differs between two runs of a deterministic subject.
	RunDetails = verdict.RunDetails
	// Variation shows the lines of an output that differed between repeats of a leg.
	Variation = verdict.Variation

	// Site says which file [Adopt] or [Rollback] is to change, and where its history is kept.
	Site = adopt.Site
	// Replacement is a change to a file in production.
	Replacement = adopt.Replacement
	// Content identifies the bytes of a file.
	Content = adopt.Content
	// Objection is the error of [Adopt], [Verify] or [Rollback] when the answer is no.
	Objection = adopt.Objection
)

// The outcomes of a run.
const (
	Pass         = verdict.Pass
	Fail         = verdict.Fail
	Refused      = verdict.Refused
	Inconclusive = verdict.Inconclusive
	Error        = verdict.Error
)

// The statuses of a check or a leg, from best to worst.
const (
	StatusPass    = verdict.StatusPass
	StatusWarn    = verdict.StatusWarn
	StatusUnknown = verdict.StatusUnknown
	StatusFail    = verdict.StatusFail
)

const (
	// Schema names the version of the verdict's JSON.
	Schema = verdict.Schema
	// TimeFormat is the layout of every date that the gate writes.
	TimeFormat = verdict.TimeFormat
	// Version is this release's number.
	Version = verdict.Version
)

// ThisBuild identifies the running gate.
func ThisBuild() Build { return verdict.ThisBuild() }

// Failure returns the verdict for an error that came before any run.
func Failure(err error) *Verdict { return verdict.Failure(err) }

// LoadVerdict reads a saved verdict, and recomputes its outcome from its checks.
func LoadVerdict(path string) (*Verdict, error) { return verdict.Load(path) }

// EncodeJSON gives a result as the gate saves it: indented UTF-8, with LF.
func EncodeJSON(result any) ([]byte, error) { return files.EncodeJSON(result) }

// ReadSaved reads a saved result as UTF-8, however it was saved, and returns it with the name of its schema.
func ReadSaved(path string) (text []byte, schema string, err error) { return files.ReadSaved(path) }

// SaveFile writes a file so that a reader sees all of the old content or all of the new. A link stays a link, and a
// file keeps its mode and owner. What is not a regular file, such as /dev/stderr or a FIFO, is written to directly.
func SaveFile(path string, content []byte) error { return files.Save(path, content) }

// ReadHead returns at most size bytes from the start of a regular file, as UTF-8 without a BOM.
func ReadHead(path string, size int64) ([]byte, error) { return files.Head(path, size) }

// NamesDescriptor reports whether a path stands for one of this process's open files.
func NamesDescriptor(path string) bool { return files.NamesDescriptor(path) }

// IsProgram reports whether there is a file at path whose name or shebang shows it to be a script or a plan.
func IsProgram(path string) bool { return files.IsProgram(path) }

// SaveStream is SaveFile for content that is too large to hold in memory.
func SaveStream(path string, write func(io.Writer) error) error { return files.SaveStream(path, write) }

// Adopt installs the script at path as site.Dest, if the verdict is a full pass of its bytes.
// However it ends, site.Dest is wholly old or wholly new, and [Rollback] can bring back the old.
func Adopt(ctx context.Context, v *Verdict, path string, site Site) (*Replacement, error) {
	return adopt.Adopt(ctx, v, path, site)
}

// Verify returns no error if the verdict is a full pass of the file at path, with its modules beside it.
// It runs nothing. The warnings say where the verdict proves less than it might.
func Verify(v *Verdict, path string) (warnings []string, err error) { return adopt.Verify(v, path) }

// Rollback puts back what the last adoption of site.Dest replaced, or removes the file if that adoption made it.
// Each call goes one adoption further back.
func Rollback(ctx context.Context, site Site) (*Replacement, error) { return adopt.Rollback(ctx, site) }

// ListSchema is what ReadSaved gives as the schema of a list of results.
const ListSchema = files.ListSchema
