package lang

// Setting is something about a process's environment for which an interpreter may need variables of its own.
type Setting int

const (
	// NoCacheWrites keeps the interpreter from saving compiled code. Every leg has it.
	NoCacheWrites Setting = iota
	// ObeyLocale makes the interpreter take LC_ALL=C to mean ASCII.
	ObeyLocale
	// LocaleConsole undoes any variable that overrides the locale for the standard streams.
	LocaleConsole
	// Latin1Console makes the standard streams strict ISO-8859-1, whether or not such a locale is installed.
	Latin1Console
)

// Crash is an uncaught error that the interpreter reported.
type Crash struct {
	Message  string // the error's own line
	Location string // the last place in the script's own code
	Cause    Cause
	Name     string // the file, variable or account that Cause is about
}

// Diagnostic is what a line that an interpreter wrote means.
type Diagnostic struct {
	Kind  DiagnosticKind
	Cause Cause
	Name  string // the program, file or variable that Cause is about
}

// DiagnosticKind says how bad a diagnostic is.
type DiagnosticKind int

const (
	// Warning is a line after which the script goes on as it was written.
	Warning DiagnosticKind = iota
	// Error is a line that shows that a part of the script did not run.
	Error
	// Unclear is a line in the interpreter's form whose words may be the script's own, as those of die and warn are.
	Unclear
	// Aborted is a line that only says that the one before it was fatal.
	Aborted
)

// Cause is what a crash shows to be wrong, where the script's logic may not be at fault.
type Cause int

// The causes of a crash. UnknownCause is any other.
const (
	UnknownCause Cause = iota
	MissingModule
	MissingFile
	MissingVariable
	BadEncoding
	NoPermission
	MissingAccount
	NoSpace
	// UnsetValue is an error that a variable which is not set would cause, as other faults would too.
	UnsetValue
	MissingProgram
	// BadBytes is a BOM or a CR that the interpreter took for a part of a word.
	BadBytes
)

// Phrases are the words that differ from language to language in hints.
type Phrases struct {
	// Each of these completes a hint.
	FixWarning       string // what to do about a warning
	GuardProgram     string // how to find out whether a program is installed
	InstallModule    string // how to supply a missing module
	SetMode          string // how to give a file the mode 0644
	PrivateTemporary string // why a new file has the mode 0600, and how to change that
	Rename           string // how to rename a file over another
	EndLines         string // how to end lines with LF alone
	Flush            string // how to send each line at once
	IgnoredVariables string // what makes the interpreter ignore the variables that set its encoding
}

// Alteration is a change to a script, from which a suite builds one of its standard cases.
type Alteration struct {
	Kind AlterationKind
	Path string // the file to write; in the kinds that create one, it may start with ~/
}

// AlterationKind says how a script is altered.
type AlterationKind int

// The first three kinds save the same program in another way, and the next two keep it from starting.
// The others add code that runs before the script's own.
const (
	SaveWithBOM AlterationKind = iota
	SaveAsLatin1
	SaveWithCRLF
	AddBadByte
	AddSyntaxError
	RaiseError
	SleepForADay
	ExitAtOnce
	CreateFile
	CreateFileIgnoringErrors
	CreateFileInChild
	AppendToFile
)

// Outcome says what an alteration does to a script in some language.
type Outcome int

const (
	// DoesNotApply means that the language has no such fault, or does not allow a script to be saved in that way.
	DoesNotApply Outcome = iota
	// StillRuns means that it is the same program.
	StillRuns
	// IsRefused means that reading it shows that it cannot run.
	IsRefused
	// Misbehaves means that only a run shows the fault.
	Misbehaves
)
