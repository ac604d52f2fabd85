package record

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts a plan's leg from a recording of one real run. Each kind of input has a file of its own.

// realRun is a run with a recording, and what the operator asked for.
type realRun struct {
	observation
	Name        string
	Env         map[string]string // the variables that it had beyond a leg's own
	Passed      []string          // the names of those that are the operator's
	Spare       map[string]string // those that it had too, and that the leg does not keep
	StartFolder string            // the operator's, if it started there and the plan is in another
	// Stated holds the names of those that the leg inherits from its plan, and Unsteady of those that the script sets
	// to something new each time.
	Stated, Unsteady map[string]bool
	Source           []byte       // the script
	Samples          string       // the folder for them, from the plan's
	Old              *plan.Plan   // the plan that gets the leg, or nil if it is new
	Neighbours       []*plan.Plan // the others in its folder
	Rewrite          *rewrite     // nil unless the leg is to hold the inputs of a second script too
	Was              *plan.Leg    // the leg that is recorded again, or nil
	Foreign          []spec.Load  // the modules that only a rewrite loaded
	// SharedPlan is true if other users can read the plan, so that even short contents go into samples.
	SharedPlan bool
	// HandshakeOnly says that a TLS connection with no request is meant, as a look at the certificate is.
	HandshakeOnly bool
	// Repeats is true if the plan has `runs`.
	Repeats bool
	// Force saves the run in spite of the checks in Forced.
	Force  bool
	Forced []verdict.Check
	// Include holds the private files and folders that are to be copied, with their links resolved.
	Include []string
	// Declined holds the precautions that are not to be taken, since the replay would differ.
	Declined map[precaution]bool

	// These hold the paths that it wrote, and those among them that are no output, once findState has been called.
	written, state map[string]bool
	// UnsteadyHeaders holds those that the replays so far have not sent as the real run did.
	UnsteadyHeaders map[unsteadyHeader]bool
}

// drafter holds a recorded leg while it is drafted, and while its replays amend it.
type drafter struct {
	realRun
	fileState
	recording *spec.Recording
	leg       *plan.LegDraft
	script    scriptCopies
	notes     []string // for the operator; the plan holds them as comments too

	// The recording's connections are split into those that are HTTP, and the others.
	requests    []request
	connections []spec.Connection

	temporaries temporaries
	secrets     redact.StandIns
	precautions []precaution      // those that may be declined, whether or not they were
	replaced    []string          // what stands for each secret
	copies      map[string][]byte // of the private files, with made-up values
	taken       map[string]int    // the names of samples, each with the last number that was tried after it
}

// newDrafter finds the secrets of a run, which must be known before any of it is drafted.
func newDrafter(run realRun) *drafter {
	marked, temporaries := run.withoutTemporaries()
	// What a source of data wrote for itself is not written again once that is a stub.
	own := *marked
	own.Effects.Writes = slices.DeleteFunc(slices.Clone(own.Effects.Writes), func(w spec.Write) bool {
		return !slices.ContainsFunc(own.Recording.Written,
			func(path string) bool { return sandbox.Within(w.Path, path) })
	})
	run.Result = &own
	d := &drafter{realRun: run, recording: own.Recording, temporaries: temporaries, taken: map[string]int{}}
	d.leg = &plan.LegDraft{Name: run.Name, Recorded: true, RecordedFrom: run.Reading.SHA256}
	d.prepareFiles()
	d.requests, d.connections = d.splitConnections()
	d.replaceSecrets(d.requests, d.connections)
	return d
}

// draftLeg needs no sandbox.
func draftLeg(run realRun) *drafter {
	d := newDrafter(run)
	d.doubts()
	d.settings()
	d.variables()
	d.machine()
	d.copyScript()
	d.outputs()
	d.given()
	d.giveTemporaryFolder()
	d.programs()
	d.http()
	d.sockets()
	return d
}

// These start the comments after a leg, which --refresh writes anew.
const replacedMark, noteMark = "replaced: ", "note: "

// draft returns the leg with its notes, as a whole plan if there is none yet.
func (d *drafter) draft() *plan.Draft {
	draft := &plan.Draft{}
	if d.Old == nil {
		draft = d.newPlan("This plan holds what one real run of the script got from outside, and what it gave.\n"+
			"`gate run SCRIPT` checks any version of the script against that.",
			slices.DeleteFunc(d.writtenPaths(), func(p string) bool { return generalise(p) != p }))
	}
	draft.Subject, draft.Dest, draft.Kept = d.script.subject, d.script.dest, d.script.baseline
	if len(draft.Kept) > 0 {
		draft.Baseline = draft.Kept[0].Path
	}
	leg := *d.leg
	lines := lists.Map(d.replaced, func(r string) string { return replacedMark + r })
	for _, note := range d.notes {
		lines = append(lines, noteMark+strings.ReplaceAll(note, "\n", "\n"+noteMark))
	}
	if len(lines) > 0 {
		leg.End = []string{strings.Join(lines, "\n")}
	}
	draft.Legs = []*plan.LegDraft{&leg}
	return draft
}

// note takes its arguments for text from the script, which must stay on one line.
func (d *drafter) note(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = quote.Clip(string(d.secrets.Answer([]byte(text))))
		}
	}
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

func (d *drafter) settings() {
	real := d.Plan.Legs[0]
	// In a plan that exists, the leg keeps its arguments whatever becomes of the top-level ones.
	if len(real.Args) > 0 || d.Old != nil && d.Was == nil {
		d.leg.Args = append([]string{}, d.secrets.SupplyArguments(real.Args)...)
	}
	if d.Repeats && d.Was == nil {
		d.leg.Runs = 1
		d.leg.Explain("runs", "one run was recorded")
	}
	// A wildcard plugin learns from the name of its link what to measure.
	name := filepath.Base(d.Plan.Subject)
	if real.As == "" && name != filepath.Base(sandbox.Resolve(d.Plan.Subject)) && utf8.ValidString(name) {
		d.leg.As = name
	}
	if real.User != nil {
		d.leg.User = real.User.Username
	}
	d.leg.Timeout, d.leg.Exit, d.leg.Writes = d.Timeout, &d.Result.Exit, d.writes()
	d.leg.RunFor = real.RunFor
	if d.Result.Lasted {
		d.leg.Exit = nil // It was told to stop.
	}
}

func (d *drafter) machine() {
	d.leg.Clock = d.recording.Started
	if host, _ := os.Hostname(); d.recording.AskedName && quote.Visible(host) == host &&
		!strings.ContainsAny(host, " /") {
		d.leg.Hostname = host
	}
	for _, real := range d.recording.Disks {
		disk := plan.DiskDraft{
			Path: d.named(real.Path), Size: real.Size, Used: &real.Used, Free: new(min(real.Free, real.Size-real.Used)),
		}
		if real.Inodes > 0 && real.FreeInodes <= real.Inodes {
			disk.Inodes, disk.FreeInodes = real.Inodes, &real.FreeInodes
		}
		d.leg.Disks = append(d.leg.Disks, disk)
	}
	for _, device := range d.recording.Devices {
		d.note("the script itself opened the device %s, which cannot be recorded", device)
	}
}
