package record

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file drafts a plan's leg from a recording of one real run. parts.go lists what goes into it.

// realRun is a run with a recording, and what the operator asked for.
type realRun struct {
	observation
	Name        string
	Job         *discover.Job     // nil unless it ran as one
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
	// IsQuestion is true if the script was asked something other than its data.
	IsQuestion bool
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

// allCode returns the text of the script and its modules.
func (run *realRun) allCode() []byte {
	modules := lists.Map(run.modules(), func(module spec.Load) []byte { return subject.Source(module.Path) })
	return bytes.Join(append(modules, run.Source), []byte("\n"))
}

// workspace holds what the parts of a draft share: the run, the leg, and the means of saving a text without its
// secrets.
type workspace struct {
	realRun
	recording   *spec.Recording
	transcript  spec.Transcript // the recording's connections, by protocol
	temporaries temporaries
	leg         *plan.LegDraft
	unnamed     []plan.Sample // those that no key of the leg names

	secrets     *redact.StandIns
	replaced    []string // what stands for each secret
	private     *privateFiles
	precautions *precautionList
	*notebook
	*sampleStore
	callMask
	addressBook

	// refusal is why the leg cannot be saved, if a part has found a reason.
	refusal error
}

func newWorkspace(run realRun) *workspace {
	precautions := newPrecautionList(run.Declined)
	result, temporaries := run.withoutTemporaries(precautions)
	// What a source of data wrote for itself is not written again once that is a stub.
	result.Effects.Writes = slices.DeleteFunc(result.Effects.Writes, func(w spec.Write) bool {
		return !slices.ContainsFunc(result.Recording.Written,
			func(path string) bool { return sandbox.Within(w.Path, path) })
	})
	run.Result = result
	run.findState()
	secrets := &redact.StandIns{}
	w := &workspace{
		realRun: run, recording: result.Recording, temporaries: temporaries,
		leg:     &plan.LegDraft{Name: run.Name, Recorded: true, RecordedFrom: run.Reading.SHA256},
		secrets: secrets, private: newPrivateFiles(&run, secrets), precautions: precautions,
		notebook: newNotebook(secrets), sampleStore: newSampleStore(run.Samples, run.SharedPlan, secrets),
		callMask: callMask{secrets, run.Plan.Dir}, addressBook: newAddressBook(&run),
	}
	dropOldLines(w)
	w.transcript = decodeConnections(w)
	return w
}

// drafter holds a recorded leg while it is drafted, and while its replays amend it.
type drafter struct {
	*workspace
	parts   []part
	script  *scriptCopies
	outputs expectedOutputs
}

// newDrafter finds the secrets of a run, which must be known before any of it is drafted.
func newDrafter(run realRun) *drafter {
	w := newWorkspace(run)
	d := &drafter{workspace: w, script: &scriptCopies{workspace: w}, outputs: expectedOutputs{w}}
	d.parts = d.listParts()
	replaceSecrets(w, partsThatAre[source](d.parts))
	return d
}

// draftLeg needs no sandbox.
func draftLeg(run realRun) *drafter {
	d := newDrafter(run)
	for _, part := range d.parts {
		part.draft()
	}
	// Compressed data never stands in the plan itself, which holds only text.
	for _, sample := range d.draft().Samples() {
		d.requireSearchable("the sample "+strings.TrimPrefix(sample.Path, d.Samples+"/"), sample.Data)
	}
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
	draft.Kept = slices.Concat(draft.Kept, d.unnamed)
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

// runSettings drafts how the script is run, and how it ends.
type runSettings struct{ *workspace }

func (s runSettings) draft() {
	real := s.Plan.Legs[0]
	// In a plan that exists, the leg keeps its arguments whatever becomes of the top-level ones.
	if real.Command == "" && (len(real.Args) > 0 || s.Old != nil && s.Was == nil) {
		s.leg.Args = append([]string{}, s.secrets.SupplyArguments(real.Args)...)
	}
	if s.Repeats && s.Was == nil {
		s.leg.Runs = 1
		s.leg.Explain("runs", "one run was recorded")
	}
	// A wildcard plugin learns from the name of its link what to measure.
	name := filepath.Base(s.Plan.Subject)
	if real.As+real.Command == "" && name != filepath.Base(sandbox.Resolve(s.Plan.Subject)) && utf8.ValidString(name) {
		s.leg.As = name
	}
	if real.User != nil {
		s.leg.User = real.User.Username
	}
	s.leg.Timeout, s.leg.Exit, s.leg.Writes = s.Timeout, &s.Result.Exit, s.writes()
	s.leg.RunFor = real.RunFor
	if s.Result.Lasted {
		s.leg.Exit = nil // It was told to stop.
	}
}

// machine drafts what the script learned of the host: its clock, its name and its disks.
type machine struct{ *workspace }

func (m machine) draft() {
	m.leg.Clock = m.recording.Started
	if host, _ := os.Hostname(); m.recording.AskedName && quote.Visible(host) == host &&
		!strings.ContainsAny(host, " /") {
		m.leg.Hostname = host
	}
	for _, real := range m.recording.Disks {
		disk := plan.DiskDraft{
			Path: m.named(real.Path), Size: real.Size, Used: &real.Used, Free: new(min(real.Free, real.Size-real.Used)),
		}
		if real.Inodes > 0 && real.FreeInodes <= real.Inodes {
			disk.Inodes, disk.FreeInodes = real.Inodes, &real.FreeInodes
		}
		m.leg.Disks = append(m.leg.Disks, disk)
	}
	for _, device := range m.recording.Devices {
		m.note("the script itself opened the device %s, which cannot be recorded", device)
	}
}
