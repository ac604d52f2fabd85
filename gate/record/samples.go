package record

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides what goes into a sample, and names it.

type sampleStore struct {
	folder     string // from the plan's
	sharedPlan bool   // other users can read the plan
	standIns   *redact.StandIns
	taken      map[string]int // the names, each with the last number that was tried after it
}

func newSampleStore(folder string, sharedPlan bool, secrets *redact.StandIns) *sampleStore {
	return &sampleStore{folder: folder, sharedPlan: sharedPlan, standIns: secrets, taken: map[string]int{}}
}

// sample returns a file with a name that is safe and not yet taken.
func (s *sampleStore) sample(name string, data []byte) plan.Sample {
	return plan.Sample{Path: filepath.Join(s.folder, s.freeName(name)), Data: data}
}

// content puts data in the plan if it fits there, and else in a sample.
func (s *sampleStore) content(name string, data []byte) *plan.Content {
	if s.fitsInPlan(data) {
		return plan.Text(string(data))
	}
	return &plan.Content{Sample: s.sample(name, data)}
}

// answer is content for what a program or a service gave. It replaces the secrets, and is nil if there is no data.
func (s *sampleStore) answer(name string, data []byte) *plan.Content {
	if len(data) == 0 {
		return nil
	}
	return s.content(name, s.standIns.Data(data))
}

func (s *sampleStore) freeName(name string) string {
	const longest = 80
	name = string(s.standIns.Data([]byte(name)))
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
	for first := strings.ToLower(name); s.taken[strings.ToLower(name)] > 0; {
		s.taken[first]++
		name = fmt.Sprint(stem, "-", s.taken[first], extension)
	}
	s.taken[strings.ToLower(name)] = 1
	return name
}

// fitsInPlan reports whether a sample reads well inside the plan, and is as private there.
func (s *sampleStore) fitsInPlan(data []byte) bool {
	const longest = 160
	if s.sharedPlan {
		return len(data) == 0
	}
	return len(data) <= longest && utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return !unicode.IsPrint(r) && r != '\n' && r != '\r' && r != '\t'
	})
}

func (s *sampleStore) stubFile(name string, file spec.StubFile) plan.GivenDraft {
	if s.fitsInPlan(file.Data) {
		return plan.GivenDraft{Path: file.Path, Text: new(string(file.Data))}
	}
	return plan.GivenDraft{Path: file.Path, From: s.sample(name, file.Data)}
}
