package record

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file writes a plan's leg from a recording of one real run.

// Recorded is a real run, with what replays of it have shown so far.
type Recorded struct {
	Observation // its Result has a Recording
	Name        string
	Env         map[string]string // the variables that it had beyond a leg's own
	Passed      []string          // the names of those that are the operator's
	Source      []byte            // the script
	// NewPlan is true if the keys for the whole plan are to be written too.
	NewPlan bool
	// SharedPlan is true if other users can read the plan, so that even short contents go into samples.
	SharedPlan bool
	// Moving holds, by the path of each output or "" for stdout, what differed from one replay to the next.
	Moving map[string]Moving
	// Unreplayable lists the addresses of services that are asked something else each time.
	Unreplayable []string
	// HandshakeOnly says that a TLS connection with no request is meant, as a look at the certificate is.
	HandshakeOnly bool
	// Declined holds those of Leg.Precautions that are not to be taken, since the replay would differ.
	Declined map[Precaution]bool
}

// Moving is the keys that allow for what moves in one output.
type Moving struct{ Varies, Ignore, Asserts []string }

// Leg is a recorded leg, ready to be saved.
type Leg struct {
	Text    string
	Samples []Sample // a folder comes before what is in it
	Notes   []string // for the operator; the text holds them as comments too
	// Outputs holds what each output was, by the same keys as Recorded.Moving.
	Outputs map[string][]byte
	// Took holds how long the real thing took to answer, for each of the leg's stubs, by their key in a plan.
	Took map[string][]time.Duration
	// Precautions lists those that may be declined, whether or not they were. Replaced says what stands for each secret.
	Precautions []Precaution
	Replaced    []string
}

// Sample is a file, a folder or a link beneath the leg's folder of samples.
type Sample struct {
	Name   string
	Data   []byte // the content, or the target of a link
	Folder bool
	Link   bool
}

// SampleFolder returns the folder for a leg's samples, from the plan's.
func SampleFolder(leg string) string { return filepath.Join("samples", leg) }

// legDraft is a recorded leg that is being written.
type legDraft struct {
	*draft
	Recorded
	leg       Leg
	recording *spec.Recording
	secrets   redact.StandIns
	copies    map[string][]byte // of the private files, with made-up values
	taken     map[string]bool   // the names of samples
}

// IsHealthy reports whether a recorded run gave data and no error. What only got in the way of a program does not count.
func IsHealthy(o Observation) bool {
	sloppy := isSloppyPlugin(o.Result.Stdout.Data)
	o.Leg.Checks = slices.DeleteFunc(slices.Clone(o.Leg.Checks), func(c verdict.Check) bool {
		return c.ID == "sandbox" || c.ID == "writes" || c.ID == "inputs" && c.On == "" ||
			c.ID == "diagnostic" && c.Status == verdict.StatusWarn || c.ID == "format" && c.On == "stdout" && sloppy
	})
	return (&draft{Observation: o}).isHealthy()
}

// isSloppyPlugin reports whether output has a status line and bad performance data. An agent still takes the status.
func isSloppyPlugin(stdout []byte) bool {
	name, document := format.Recognise("", stdout)
	return document == nil && format.Lookup(name).StatusExits != nil
}

func newLegDraft(r Recorded) *legDraft {
	// What a source of data wrote is not written again once that is a stub.
	own := *r.Result
	own.Effects.Writes = slices.DeleteFunc(slices.Clone(own.Effects.Writes), func(w spec.Write) bool {
		return !slices.ContainsFunc(own.Recording.Written, func(path string) bool { return sandbox.Within(w.Path, path) })
	})
	r.Result = &own
	d := &legDraft{
		draft:     &draft{Observation: r.Observation},
		Recorded:  r,
		recording: own.Recording,
		taken:     map[string]bool{},
	}
	d.leg.Outputs, d.leg.Took = map[string][]byte{}, map[string][]time.Duration{}
	return d
}

// WriteLeg returns the leg for a recording.
func WriteLeg(r Recorded) Leg {
	d := newLegDraft(r)
	requests, connections := d.splitConnections()
	d.replaceSecrets(requests, connections)
	if r.NewPlan {
		d.line("# This plan holds what one real run of the script got from outside, and what it gave.")
		d.line("# `gate run SCRIPT` checks any version of the script against that.")
		d.subjectKeys()
		if live := slices.DeleteFunc(d.writtenPaths(), func(p string) bool { return generalise(p) != p }); len(live) > 0 {
			d.list("live", lists.Map(live, d.named), "what production depends on; a run must not change it")
		}
	}
	d.line("\n[[leg]]\nname = %s\nrecorded = true", quote.TOML(r.Name))
	d.line("recorded_from = %q  # the script's sha256", r.Reading.SHA256)
	d.settings()
	d.outputs()
	d.given()
	d.programs()
	d.requests(requests)
	d.sockets(connections)
	if d.recording.Overflow {
		d.note("the script used more than %d paths, or %d programs or connections, and the rest were left out",
			spec.MaxRecordedPaths, spec.MaxRecordedCalls)
	}
	if len(d.leg.Notes)+len(d.leg.Replaced) > 0 {
		d.line("")
	}
	for _, replaced := range d.leg.Replaced {
		d.line("# replaced: %s", replaced)
	}
	for _, note := range d.leg.Notes {
		d.line("# %s", strings.ReplaceAll(note, "\n", "\n# "))
	}
	d.leg.Text = d.text.String()
	return d.leg
}

// note takes its arguments for text from the script, which must stay on one line.
func (d *legDraft) note(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = quote.Clip(string(d.secrets.Answer([]byte(text))))
		}
	}
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.leg.Notes, note) {
		d.leg.Notes = append(d.leg.Notes, note)
	}
}

func (d *legDraft) settings() {
	result := d.draft.Result
	if args := d.secrets.SupplyArguments(d.draft.Plan.Legs[0].Args); len(args) > 0 || !d.NewPlan {
		d.line("args = %s", quote.TOMLList(args))
	}
	var passed []string
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if d.Declined[Precaution{Variable: name}] {
			passed = append(passed, name)
		} else {
			d.line("env.%s = %s", name, quote.TOML(d.secrets.Supply(d.Env[name])))
		}
	}
	if len(passed) > 0 {
		d.list("pass_env", passed, "they are secret, and a made-up value does not do")
		d.note("the replay differs with a made-up value of %s, so it takes the real one from your environment",
			strings.Join(passed, ", "))
	}
	if account := d.draft.Plan.Legs[0].User; account != nil {
		d.line("user = %s  # this needs root; without the line, the leg runs as you", quote.TOML(account.Username))
	}
	if d.draft.Timeout != 0 {
		d.line("timeout = %q", d.draft.Timeout)
	}
	d.line("clock = %q", d.recording.Started.UTC().Format(time.RFC3339))
	if host, _ := os.Hostname(); d.recording.AskedName && quote.Visible(host) == host && !strings.ContainsAny(host, " /") {
		d.line("hostname = %s", quote.TOML(host))
	}
	for _, disk := range d.recording.Disks {
		inodes := ""
		if disk.Inodes > 0 && disk.FreeInodes <= disk.Inodes {
			inodes = fmt.Sprintf(", inodes = %d, free_inodes = %d", disk.Inodes, disk.FreeInodes)
		}
		d.line("disk.%s = { size = %d, used = %d, free = %d%s }", quote.TOML(d.named(disk.Path)), disk.Size, disk.Used,
			min(disk.Free, disk.Size-disk.Used), inodes)
	}
	d.line("exit = %d", result.Exit)
	d.list("writes", slices.Compact(lists.Map(d.writtenPaths(), d.asGlob)), "all that it may write")
	for _, device := range d.recording.Devices {
		d.note("the script itself opened the device %s, which cannot be recorded", device)
	}
}

var extensions = map[string]string{"prometheus": ".prom", "json": ".json", "jsonl": ".jsonl", "csv": ".csv"}

func (d *legDraft) outputs() {
	result := d.draft.Result
	if len(bytes.TrimSpace(result.Stdout.Data)) > 0 {
		d.expect("leg.stdout", "stdout", spec.File{Stream: result.Stdout})
	}
	count := 0
	for _, file := range result.Files {
		write := slices.IndexFunc(result.Effects.Writes, func(w spec.Write) bool { return w.Path == file.Real })
		switch {
		case write < 0,
			filekind.IsLock(file.Real),
			filekind.IsLeftover(result.Effects.Writes[write]),
			filekind.IsJournalOf(file, result):
		case file.Problem != "" || file.Truncated || generalise(file.Real) != file.Real || !utf8.ValidString(file.Real) ||
			count >= maxFileOutputs:
			d.note("nothing checks what it writes to %s", d.named(file.Real))
		// State and logs are the script's own affair, which a rewrite may keep in another way.
		case file.Mode&0o004 == 0 && !format.IsTextfile(file.Real),
			result.Effects.Writes[write].Carried && d.leg.Outputs[""] != nil:
			d.note("nothing checks what it writes to %s, which is taken for its own state", d.named(file.Real))
		default:
			count++
			d.expect("leg.file."+quote.TOML(d.named(file.Real)), filepath.Base(file.Real), file)
		}
	}
}

func (d *legDraft) expect(table, name string, file spec.File) {
	formatName, document := compare.RecogniseFile(file, d.draft.Result)
	data := d.secrets.Answer(file.Data)
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		d.line("\n[%s]  # it was empty", table)
		return
	case document == nil:
		if file.Real == "" && isSloppyPlugin(data) {
			d.note("stdout is not valid %s, so it is compared as text; format = %[1]q shows what is wrong with it",
				formatName)
		}
		formatName = "text"
	case document.Text != nil:
		data, name = document.Text, name+".txt"
	}
	if file.Real == "" {
		name += cmp.Or(extensions[formatName], ".txt")
	}
	d.leg.Outputs[file.Real] = data
	d.line("\n[%s]\nformat = %q\nsame_as = %s", table, formatName, d.sample(name, data))
	moving := d.Moving[file.Real]
	if len(moving.Varies) > 0 {
		d.list("varies", moving.Varies, "they differed from one replay to the next")
	}
	if len(moving.Ignore) > 0 {
		d.list("ignore", moving.Ignore, "these lines differed from one replay to the next")
	}
	if len(moving.Asserts) > 0 {
		d.list("assert", moving.Asserts, "they follow the clock, and must keep their unit")
	}
	if document != nil && document.HasValues() {
		d.judgeSample(cmp.Or(d.named(file.Real), "stdout"), document, moving.Varies)
	}
}

// judgeSample warns if most values are alike, since a wrong column or unit would then change nothing.
func (d *legDraft) judgeSample(name string, document *format.Document, varies []string) {
	counts, total, most := map[float64]int{}, 0, 0.0
	for series, number := range document.Numbers {
		// Such a series is there only for its labels.
		if !strings.HasSuffix(series, "_info") && !slices.Contains(varies, series) && len(counts) < 100_000 {
			counts[number]++
			total++
			if counts[number] > counts[most] {
				most = number
			}
		}
	}
	const advice = "so a wrong column or unit may go unnoticed; add a leg that is recorded on a busier host, or put " +
		"distinct numbers in the samples and run the trusted script with --update"
	switch {
	case total == 0 && len(varies) > 0:
		d.note("every value in %s varies, so only the names are compared", name)
	case total > 0 && counts[0] == total, counts[most] > 1 && 2*counts[most] > total:
		d.note("the samples are too alike to show a mistake: %d of the %d values in %s are %v, "+advice,
			counts[most], total, name, most)
	}
}

// sample adds a file under a name that is safe and not yet taken, and returns its path, quoted for the plan.
func (d *legDraft) sample(name string, data []byte) string {
	name = d.freeName(name)
	d.leg.Samples = append(d.leg.Samples, Sample{Name: name, Data: data})
	return quote.TOML(filepath.Join(SampleFolder(d.Name), name))
}

func (d *legDraft) freeName(name string) string {
	const longest = 80
	name = string(d.secrets.Answer([]byte(name)))
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '_'
	}), "-")
	extension := filepath.Ext(name)
	if len(extension) > len(".jsonl") || len(extension) < 2 {
		extension = ""
	}
	stem := cmp.Or(strings.Trim(strings.TrimSuffix(name, extension), ".-"), "sample")
	stem = stem[:min(len(stem), longest)]
	name = stem + extension
	// Some file systems do not tell letter cases apart.
	for n := 2; d.taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprint(stem, "-", n, extension)
	}
	d.taken[strings.ToLower(name)] = true
	return name
}

// fitsInPlan reports whether a sample reads well inside the plan, and is as private there.
func (d *legDraft) fitsInPlan(data []byte) bool {
	const longest = 160
	if d.SharedPlan {
		return len(data) == 0
	}
	return len(data) <= longest && utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return !unicode.IsPrint(r) && r != '\n' && r != '\r' && r != '\t'
	})
}

// textOrFile writes one of two keys that say the same thing.
func (d *legDraft) textOrFile(key, name string, data []byte) {
	if d.fitsInPlan(data) {
		d.line("%s = %s", key, quote.TOML(string(data)))
	} else {
		d.line("%s_file = %s", key, d.sample(name, data))
	}
}
