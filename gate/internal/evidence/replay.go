package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// StaleError says why a record holds no evidence for a leg as it now stands.
type StaleError struct {
	Reason StaleReason
	Name   string // the run, module or file that it is about
}

// StaleReason is a kind of StaleError.
type StaleReason int

// The reasons why a record cannot be used for a leg.
const (
	SubjectChanged StaleReason = iota
	InputsChanged
	ModuleChanged
	NoSuchLeg
	NoSuchRun
	FileNotKept
	Damaged
)

func (e *StaleError) Error() string {
	switch e.Reason {
	case SubjectChanged:
		return "the subject has changed since it was recorded"
	case InputsChanged:
		return "its inputs have changed since it was recorded"
	case ModuleChanged:
		return "the module " + e.Name + " has changed since it was recorded"
	case NoSuchLeg:
		return "the record has no leg of this name"
	case NoSuchRun:
		return "the record lacks the " + e.Name + " run that this leg now needs"
	case FileNotKept:
		return "the record had no room for " + e.Name
	}
	return "the record's " + e.Name + " is missing or altered"
}

// OfFault restates the error for a run of a fault whose healthy run the record does hold. The plan's inputs are then
// the same, so a run that does not match is one that the gate which made the record did not try in this way.
func (e *StaleError) OfFault() *StaleError {
	if e.Reason == InputsChanged || e.Reason == NoSuchLeg {
		return &StaleError{NoSuchRun, "fault"}
	}
	return e
}

// record is the source that reads kept evidence, and runs nothing.
type record struct {
	storedRecord
	dir     string
	subject string                    // the digest of the subject that is being judged now
	entries map[[2]string]storedEntry // by leg and role
	log     Logger
}

// Replay opens the record in dir as a source of evidence for the subject with the given SHA-256.
func Replay(dir, subjectDigest string, log Logger) (Source, error) {
	index, err := readIndex(dir)
	if err != nil {
		return nil, err
	}
	rec := &record{index, dir, subjectDigest, map[[2]string]storedEntry{}, log}
	for _, entry := range rec.Runs {
		rec.entries[[2]string{entry.Leg, entry.Role}] = entry
	}
	return rec, nil
}

func readIndex(dir string) (index storedRecord, err error) {
	path := filepath.Join(dir, recordIndex)
	text, schema, err := files.ReadSaved(path)
	if err != nil {
		return index, fmt.Errorf("%w; `gate run --keep DIR` makes a record", err)
	}
	if schema != recordSchema {
		return index, fmt.Errorf("%s has the schema %q, and this gate reads %q; record it again with --keep",
			path, schema, recordSchema)
	}
	if err := json.Unmarshal(text, &index); err != nil {
		return index, files.JSONError(path, text, err)
	}
	switch {
	case index.Revision > currentRevision:
		return index, fmt.Errorf("%s was written by a later gate; use that one, or record it again with --keep", path)
	case !slices.Contains([]spec.Level{spec.Full, spec.User, spec.Landlock, spec.None}, index.Isolation):
		return index, fmt.Errorf("%s names no level of isolation; record it again with --keep", path)
	}
	return index, nil
}

func (rec *record) Level() spec.Level { return rec.Isolation }
func (*record) Recorded() bool        { return true }
func (rec *record) Close() Summary    { return Summary{Isolation: rec.Isolation, Live: rec.Live} }

func (rec *record) Result(_ context.Context, request Request) (*spec.Result, error) {
	entry, err := rec.find(request)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(rec.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	get := func(name string) ([]byte, error) { return readRegular(root, filepath.Join(entry.Folder, name)) }
	var stored storedRun
	if text, err := get(runFile); err != nil || json.Unmarshal(text, &stored) != nil || stored.Run < 1 {
		return nil, &StaleError{Damaged, filepath.Join(entry.Folder, runFile)}
	}
	if rec.Revision == 0 {
		stored.upgrade()
	}
	for _, module := range stored.Modules {
		if _, digest, _ := subject.Digest(fromStored(request.Spec.Dir).Path(module.Path)); digest != module.SHA256 {
			return nil, &StaleError{ModuleChanged, module.Path}
		}
	}
	result, err := stored.restore(request.Spec.Dir, get)
	if damage, ok := errors.AsType[*StaleError](err); ok {
		return nil, &StaleError{Damaged, filepath.Join(entry.Folder, damage.Name)}
	}
	rec.log.Printf("leg %q, %s run: evidence from the record, in %s",
		request.Leg, request.Role, filepath.Join(rec.dir, entry.Folder))
	return result, findOutputs(result, request.Spec.Collect)
}

// find returns the entry for a request, if it was made with the same inputs.
func (rec *record) find(request Request) (storedEntry, error) {
	entry, found := rec.entries[[2]string{request.Leg, request.Role.String()}]
	earlier := beforeAgents(request)
	digests := []string{inputsDigest(rec.Salt, request), inputsDigest(rec.Salt, earlier)}
	if rec.Revision == 0 {
		digests = []string{releasedDigest(rec.Salt, earlier, false), releasedDigest(rec.Salt, earlier, true)}
	}
	switch {
	case rec.Subject != rec.subject:
		return entry, &StaleError{Reason: SubjectChanged}
	case !found && request.Role.Kind == Own:
		return entry, &StaleError{Reason: NoSuchLeg}
	case !found:
		return entry, &StaleError{NoSuchRun, request.Role.String()}
	case !slices.Contains(digests, entry.Inputs):
		return entry, &StaleError{Reason: InputsChanged}
	}
	return entry, nil
}

func readRegular(root *os.Root, name string) ([]byte, error) {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return root.ReadFile(name)
}

// findOutputs adds to a result the file outputs that the plan names now, from among the files that the leg wrote.
func findOutputs(result *spec.Result, paths []string) error {
	for _, path := range paths {
		real := sandbox.Resolve(path)
		file := spec.File{Real: real}
		if i := slices.IndexFunc(result.Files, func(f spec.File) bool { return f.Real == real }); i >= 0 {
			file = result.Files[i]
		} else if slices.ContainsFunc(result.Effects.Writes, func(w spec.Write) bool {
			// A database is also written through its log.
			return (w.Path == real || w.Path == real+"-wal") && !w.Folder && !w.Undone &&
				(w.Op == spec.OpCreate || w.Op == spec.OpModify)
		}) {
			return &StaleError{FileNotKept, path}
		}
		file.Path = path
		result.Files = append(result.Files, file)
	}
	return nil
}
