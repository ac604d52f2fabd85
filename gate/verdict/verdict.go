// Package verdict defines the result of a run, its JSON, and how its outcome follows from its checks.
package verdict

import (
	"fmt"
	"strings"
)

// Schema names the version of the verdict's JSON.
const Schema = "gate.verdict/1"

// Outcome is the word for a whole run.
type Outcome string

// The outcomes. Error outranks Refused, then Fail, then Inconclusive.
const (
	Pass         Outcome = "pass"
	Fail         Outcome = "fail"
	Refused      Outcome = "refused"
	Inconclusive Outcome = "inconclusive"
	Error        Outcome = "error"
)

// ExitCode is the process's exit code for an outcome.
func (o Outcome) ExitCode() int {
	switch o {
	case Pass:
		return 0
	case Fail:
		return 1
	case Refused:
		return 2
	case Inconclusive:
		return 3
	}
	return 4
}

// Status is the word for one check, or for a leg.
type Status string

// The statuses, from best to worst. StatusUnknown means that there is no evidence either way.
const (
	StatusPass    Status = "pass"
	StatusWarn    Status = "warn"
	StatusUnknown Status = "unknown"
	StatusFail    Status = "fail"
)

// Verdict is the result of a run. Its paths are escaped as census.EscapePath
// does it, and those inside the plan's folder are relative to that.
type Verdict struct {
	Schema      string       `json:"schema"`
	Name        string       `json:"name,omitempty"`  // the plan's path as `gate test` found it
	Shard       string       `json:"shard,omitempty"` // the part of the plans that it was in, as I/N
	Verdict     Outcome      `json:"verdict"`
	Exit        int          `json:"exit"`
	Gate        Build        `json:"gate"`
	Subject     Subject      `json:"subject"`
	Python      *Python      `json:"python"`
	Interpreter *Interpreter `json:"interpreter"`
	Pythons     []Python     `json:"pythons,omitempty"` // all of a plan's `pythons`
	Plan        *PlanFile    `json:"plan"`
	Extends     []PlanFile   `json:"extends,omitempty"`
	Refusal     *Refusal     `json:"refusal"`
	Error       *Problem     `json:"error"`
	Partial     bool         `json:"partial"`
	Recorded    bool         `json:"recorded"`  // the evidence was replayed
	Isolation   string       `json:"isolation"` // empty if no sandbox was made
	Counts      Counts       `json:"counts"`
	Checks      []Check      `json:"checks"`
	Legs        []Leg        `json:"legs"`
	Live        Live         `json:"live"`
	Sandboxes   Sandboxes    `json:"sandboxes"`
	NotProven   []string     `json:"not_proven"`
	// NoData is true if legs were judged, and none printed or wrote anything that could be a collector's result.
	NoData bool `json:"no_data,omitempty"`
	// Unchecked is true if legs gave data, and none of it was held to an expectation or compared with a baseline.
	Unchecked bool `json:"unchecked,omitempty"`
	// Unvaried is true if a leg that passed beside a baseline could have no variations. NotProven says why.
	Unvaried bool `json:"unvaried,omitempty"`
	// Untraced is true if any leg ran without the tracer.
	Untraced   bool        `json:"untraced,omitempty"`
	Faults     *Faults     `json:"faults,omitempty"`
	Variations *Variations `json:"variations,omitempty"`
	Coverage   *Coverage   `json:"coverage,omitempty"`
	// Change holds the lines in which the subject differs from its baseline.
	Change *Diff       `json:"change,omitempty"`
	Run    *RunDetails `json:"run,omitempty"`
}

// Build identifies the gate.
type Build struct {
	Version string `json:"version"`
	Build   string `json:"build"`
}

// Subject identifies the script. Its digest is empty if it could not be read.
type Subject struct {
	Path     string   `json:"path"`
	Bytes    int64    `json:"bytes"`
	SHA256   string   `json:"sha256"`
	Encoding string   `json:"encoding"`
	Imports  []Import `json:"imports"`
	Needs    []Need   `json:"needs,omitempty"`
	// ComparedWith holds the SHA-256 of each script that it was held to: its baseline, and those that were recorded.
	ComparedWith []string `json:"compared_with,omitempty"`
	// Dest is the plan's, and Accounts are those that its legs' agents run the script as.
	Dest     string    `json:"dest,omitempty"`
	Accounts []Account `json:"accounts,omitempty"`
}

// Account is one that production runs a script as.
type Account struct {
	Agent  string   `json:"agent"`
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"` // in the place of its own
	// Executes is true if the script is started by its path, and not as an interpreter's argument.
	Executes bool `json:"executes"`
}

// Need is something besides a module that the script had in every leg that gave data, and that its host must have too.
type Need struct {
	Kind NeedKind `json:"kind"`
	Path string   `json:"path"`

	// These describe a file beside the script. It has no digest if the plan gave it, or if it is private.
	SHA256  string `json:"sha256,omitempty"`
	Private bool   `json:"private,omitempty"` // other accounts could not read it
	Run     bool   `json:"run,omitempty"`     // the script started it as a program
}

// NeedKind says where a Need came from, and so what its Path means.
type NeedKind string

// The kinds of need.
const (
	NeedStubbed  NeedKind = "stubbed"  // a program, by its name or its absolute path
	NeedGiven    NeedKind = "given"    // an absolute path
	NeedBeside   NeedKind = "beside"   // a file, by its path from the script's folder
	NeedFolder   NeedKind = "folder"   // a folder in which it wrote, likewise
	NeedVariable NeedKind = "variable" // the name of a variable that it reads, and had from the plan
)

// Import is a module of the subject's own, as a leg loaded it.
type Import struct {
	Path   string `json:"path"`
	Beside string `json:"beside"` // the same file, from the subject's folder
	SHA256 string `json:"sha256"`
}

// Interpreter identifies the interpreter, in any language.
type Interpreter struct {
	Path     string `json:"path"`
	Version  string `json:"version"`  // empty if the program cannot say
	Language string `json:"language"` // python, shell, perl or other
}

// Python identifies the interpreter of a Python subject.
type Python struct {
	Path    string `json:"path"`
	Version string `json:"version"`
}

// PlanFile identifies the plan.
type PlanFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// Refusal says why the subject was rejected.
type Refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Problem says why the gate could not do its job.
type Problem struct {
	Message string `json:"message"`
}

// Counts tallies the checks of the run and of its legs.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Warned  int `json:"warned"`
	Unknown int `json:"unknown"`
}

// Check is one judgement. Detail and Hint may hold several lines.
type Check struct {
	ID     string `json:"id"`
	On     string `json:"on,omitempty"`    // the output that it is about
	Where  string `json:"where,omitempty"` // the plan's line that asked for it
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
	// Accepted is true if it passes only because --update accepts the differences in Detail.
	Accepted bool `json:"accepted,omitempty"`
	// Differences holds, for a check that compares, what Detail says in words.
	Differences []Difference `json:"differences,omitempty"`
	NotJudged   Reason       `json:"not_judged,omitempty"` // why the check could not be made, if it could not
	Guessed     string       `json:"guessed,omitempty"`    // the format that an output was guessed to have, and proved to have
}

// Leg is one run of the subject, as judged.
type Leg struct {
	Name      string   `json:"name"`
	Admission bool     `json:"admission"`
	Args      []string `json:"args"`
	Status    Status   `json:"status"`
	Exit      *int     `json:"exit"`
	Signal    *string  `json:"signal"`
	LastError string   `json:"last_error,omitempty"` // the last line of stderr, if the leg did not pass
	Stdout    Stream   `json:"stdout"`
	Stderr    Stream   `json:"stderr"`
	Checks    []Check  `json:"checks"`
	Effects   Effects  `json:"effects"`
	// ExitOnly is true of an ordinary leg that was held to nothing but a failing exit code.
	ExitOnly bool   `json:"exit_only,omitempty"`
	Fault    *Fault `json:"fault,omitempty"`

	// These two are not saved in JSON.
	Origin Origin `json:"-"`
	Lasted bool   `json:"-"` // it was still running at the end of its run_for
}

// Stream describes captured output, with the plan's folder left out of any path in it.
type Stream struct {
	Bytes     int    `json:"bytes"`
	SHA256    string `json:"sha256"`
	Truncated bool   `json:"truncated"`
}

// Effects is what a leg did or tried.
type Effects struct {
	Writes   []Write   `json:"writes"`
	Denied   []Denial  `json:"denied"`
	Programs []string  `json:"programs"`
	Missing  []string  `json:"missing"`
	Connects []Connect `json:"connects"`
	Requests []Request `json:"requests"`
}

// Request is an HTTP request to a stubbed service, and the status of its reply.
type Request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Status int    `json:"status"`
}

// Write is a change to a path: create, modify, remove, rename or metadata.
type Write struct {
	Path string `json:"path"`
	Op   string `json:"op"`
}

// Denial is a write that failed.
type Denial struct {
	Path  string `json:"path"`
	Op    string `json:"op"`
	Errno string `json:"errno"`
}

// Connect is an attempt to connect.
type Connect struct {
	Address string `json:"address"`
	Blocked bool   `json:"blocked"`
}

// Live compares the censuses before and after.
type Live struct {
	Files   int          `json:"files"`
	Bytes   int64        `json:"bytes"`
	Delta   int          `json:"delta"`
	Changes []LiveChange `json:"changes"`
}

// LiveChange is a live path that was created, removed or changed during the run.
type LiveChange struct {
	Path   string   `json:"path"`
	Kind   string   `json:"kind"`
	Fields []string `json:"fields"`
}

// String describes the change, as in "live/state changed (bytes, sha256)".
func (c LiveChange) String() string {
	if len(c.Fields) == 0 {
		return c.Path + " " + c.Kind
	}
	return fmt.Sprintf("%s %s (%s)", c.Path, c.Kind, strings.Join(c.Fields, ", "))
}

// Sandboxes counts those that were made, and those that could not be removed.
type Sandboxes struct {
	Created int `json:"created"`
	Left    int `json:"left"`
}

// RunDetails holds all that differs between two runs of a deterministic subject.
type RunDetails struct {
	At      string       `json:"at"`
	MS      int64        `json:"ms"`
	Host    string       `json:"host"`
	Folder  string       `json:"folder"` // where relative paths start
	Busy    []LiveChange `json:"busy"`   // changes to `busy` paths
	Varied  []Variation  `json:"varied"`
	Updated []string     `json:"updated"`        // golden files that were rewritten
	Kept    []string     `json:"kept,omitempty"` // the copies of what those held before
}

// Variation shows the lines of an output that differed between repeats of a leg.
type Variation struct {
	Leg  string `json:"leg"`
	On   string `json:"on"`
	Diff string `json:"diff"`
}
