package subject

import (
	"context"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/model"
	"github.com/gate/gate/subject/python"
)

// This file holds every name that the package exports from the packages beneath it.

type (
	// Python is the interpreter that read a subject.
	Python = model.Python
	// Interpreter is the program that runs a subject, in any language.
	Interpreter = model.Interpreter
	// Diagnostic is what a line that an interpreter wrote means.
	Diagnostic = model.Diagnostic
	// DiagnosticKind says how bad a diagnostic is.
	DiagnosticKind = model.DiagnosticKind
	// Outcome says what an alteration does to a script in some language.
	Outcome = model.Outcome
	// Refusal says why a subject is rejected.
	Refusal = model.Refusal
	// Reading is what is known of a subject without running it.
	Reading = model.Reading
	// Options says how to read a subject.
	Options = model.Options
	// Setting is something about an environment for which an interpreter may need variables of its own.
	Setting = model.Setting
	// Crash is an uncaught error that the interpreter reported.
	Crash = model.Crash
	// Cause is what a crash shows to be wrong.
	Cause = model.Cause
	// Phrases are the words that differ from language to language in hints and in error messages.
	Phrases = model.Phrases
	// Alteration is a change to a script, from which a suite builds one of its standard cases.
	Alteration = model.Alteration
	// AlterationKind says how a script is altered.
	AlterationKind = model.AlterationKind
	// Placement is a script and its modules as they would stand once they are installed.
	Placement = model.Placement
	// Shadow is a file that an interpreter would load in place of a module.
	Shadow = model.Shadow
	// Installed says what would go wrong with the installed modules that a script loads.
	Installed = model.Installed
)

// The settings that Launcher.Variables takes.
const (
	NoCacheWrites = model.NoCacheWrites
	ObeyLocale    = model.ObeyLocale
	LocaleConsole = model.LocaleConsole
	Latin1Console = model.Latin1Console
)

// The causes of a crash.
const (
	UnknownCause    = model.UnknownCause
	MissingModule   = model.MissingModule
	MissingFile     = model.MissingFile
	MissingVariable = model.MissingVariable
	BadEncoding     = model.BadEncoding
	NoPermission    = model.NoPermission
	MissingAccount  = model.MissingAccount
	NoSpace         = model.NoSpace
	UnsetValue      = model.UnsetValue
	MissingProgram  = model.MissingProgram
	BadBytes        = model.BadBytes
)

// The kinds of diagnostic.
const (
	Warning = model.Warning
	Error   = model.Error
	Unclear = model.Unclear
	Aborted = model.Aborted
)

// The outcomes of an alteration.
const (
	DoesNotApply = model.DoesNotApply
	StillRuns    = model.StillRuns
	IsRefused    = model.IsRefused
	Misbehaves   = model.Misbehaves
)

// The kinds of alteration.
const (
	SaveWithBOM              = model.SaveWithBOM
	SaveAsLatin1             = model.SaveAsLatin1
	SaveWithCRLF             = model.SaveWithCRLF
	AddBadByte               = model.AddBadByte
	AddSyntaxError           = model.AddSyntaxError
	RaiseError               = model.RaiseError
	SleepForADay             = model.SleepForADay
	ExitAtOnce               = model.ExitAtOnce
	CreateFile               = model.CreateFile
	CreateFileIgnoringErrors = model.CreateFileIgnoringErrors
	CreateFileInChild        = model.CreateFileInChild
	AppendToFile             = model.AppendToFile
)

// Read asks Python whether it would start the file at path. If it would not, the Reading has a Refusal.
// An error means that it could not be asked: there is no usable interpreter, or it hit a limit.
func Read(ctx context.Context, path string, o Options) (*Reading, error) {
	return python.Read(ctx, path, o)
}

// ReadAll reads many Python files on a few interpreters, with the same answers as Read. It calls each in the order
// of paths, on the caller's goroutine, and stops at the first error in that order.
func ReadAll(ctx context.Context, paths []string, o Options, each func(*Reading)) error {
	return python.ReadAll(ctx, paths, o, each)
}

// Prologue returns the offset in a Python source at which a top-level statement can be inserted to run before the
// script's own code. If that is the end of a source with no final newline, the caller must add one.
func Prologue(ctx context.Context, source []byte, p Python) (offset int, err error) {
	return python.Prologue(ctx, source, p)
}

// Recode returns the same Python program saved in another way. The codec is "utf-8-sig" or "latin-1".
func Recode(ctx context.Context, source []byte, p Python, codec string) ([]byte, error) {
	return python.Recode(ctx, source, p, codec)
}

// Digest returns the size and SHA-256 that a Reading has for the file or folder at path, whatever its size.
func Digest(path string) (bytes int64, sha256 string, err error) { return content.Digest(path) }

// Source returns the bytes of a script, or nothing if it is not a file that can be read.
func Source(path string) []byte { return content.Head(path, content.MaxBytes) }

// Spares keeps interpreters between readings. The zero value is ready to use, and its owner must close it.
type Spares = model.Spares
