package evidence

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file defines the stored form of evidence, which --keep writes and --replay reads. A result is stored in its
// own shape, with its paths as a verdict shows them, so that a record can be replayed in another checkout.

const (
	recordSchema = "gate.evidence/1"
	recordIndex  = "record.json"
	runFile      = "effects.json"
)

type storedRecord struct {
	Schema    string     `json:"schema"`
	Subject   string     `json:"subject_sha256"`
	Isolation spec.Level `json:"isolation"`
	// Salt goes into the digests of the inputs, which cover the values of variables.
	Salt string `json:"salt"`
	// Revision is 0 in a record of the first release, which has another digest and fewer fields. See released.go.
	Revision int             `json:"revision"`
	Live     []verdict.Check `json:"live"` // the checks on the census that did not pass
	Runs     []storedEntry   `json:"runs"`
}

// currentRevision is the Revision of the records that this gate writes.
const currentRevision = 1

type storedEntry struct {
	Leg    string `json:"leg"`
	Role   string `json:"role"`
	Folder string `json:"folder"`
	Inputs string `json:"inputs_sha256"`
}

// storedRun is a result, with its raw output in files beside it.
type storedRun struct {
	spec.Result
	spec.Effects
	Stdout  storedBytes    `json:"stdout"`
	Stderr  storedBytes    `json:"stderr"`
	Files   []storedFile   `json:"files"`
	Modules []storedModule `json:"modules"`
	Earlier []storedRun    `json:"earlier,omitempty"`
}

type storedBytes struct {
	Name      string `json:"file"`
	SHA256    string `json:"sha256"`
	Truncated bool   `json:"truncated"`
}

type storedFile struct {
	spec.File
	storedBytes
}

type storedModule struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// toStored rewrites strings for storage, and fromStored reverses it.
func toStored(dir string) spec.Rewriter {
	show := func(path string) string { return quote.Path(dir, path) }
	return spec.Rewriter{Path: show, Text: census.EscapePath, Program: func(program string) string {
		// A program in the plan's folder must not be taken for a bare name on PATH.
		if shown := show(program); filepath.IsAbs(program) && !filepath.IsAbs(shown) {
			return "./" + shown
		}
		return show(program)
	}}
}

func fromStored(dir string) spec.Rewriter {
	path := func(shown string) string {
		if raw := unescaped(shown); !filepath.IsAbs(raw) {
			return filepath.Join(dir, raw)
		}
		return unescaped(shown)
	}
	return spec.Rewriter{Path: path, Text: unescaped, Program: func(shown string) string {
		if strings.Contains(shown, "/") {
			return path(shown)
		}
		return unescaped(shown)
	}}
}

func unescaped(text string) string {
	if raw, err := census.UnescapePath(text); err == nil {
		return raw
	}
	return text
}

// rewrite returns a copy of the result with every string rewritten.
func rewrite(result spec.Result, r spec.Rewriter) spec.Result {
	result.Effects, result.Open = result.Effects.Rewrite(r), lists.Map(result.Open, r.Text)
	result.Scratch, result.Mirror = r.Text(result.Scratch), r.Text(result.Mirror)
	result.Files = lists.Map(result.Files, func(f spec.File) spec.File {
		f.Path, f.Real, f.Problem = r.Path(f.Path), r.Path(f.Real), r.Text(f.Problem)
		return f
	})
	return result
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// store gives the stored form of a result. It hands each piece of raw output to put, with its name in the run's folder.
func store(dir string, result *spec.Result, put func(name string, data []byte)) storedRun {
	return storeIn("", dir, result, put)
}

func storeIn(folder, dir string, result *spec.Result, put func(name string, data []byte)) storedRun {
	keep := func(name string, stream spec.Stream) storedBytes {
		name = filepath.Join(folder, name)
		put(name, stream.Data)
		return storedBytes{census.EscapePath(name), hash(stream.Data), stream.Truncated}
	}
	shown := rewrite(*result, toStored(dir))
	stored := storedRun{
		Result: shown, Effects: shown.Effects, Files: []storedFile{},
		Stdout: keep("stdout", result.Stdout), Stderr: keep("stderr", result.Stderr),
	}
	for i, file := range result.Files {
		if !file.Exists {
			continue
		}
		name := filepath.Join("host-files", file.Real)
		if inside, ok := sandbox.Relative(file.Real, dir); ok {
			name = filepath.Join("files", cmp.Or(inside, "_"))
		}
		stored.Files = append(stored.Files, storedFile{shown.Files[i], keep(name, file.Stream)})
	}
	for i := range result.Earlier {
		stored.Earlier = append(stored.Earlier, storeIn(fmt.Sprint("earlier-", i+1), dir, &result.Earlier[i], put))
	}
	return stored
}

// restore reverses store. It gets each piece of raw output from get, and fails if one is missing or altered,
// so that a missing output is never read as an empty one.
func (s storedRun) restore(dir string, get func(name string) ([]byte, error)) (*spec.Result, error) {
	s.Result.Effects = s.Effects
	s.Result.Files = lists.Map(s.Files, func(f storedFile) spec.File { return f.File })
	result := rewrite(s.Result, fromStored(dir))
	pieces := []storedBytes{s.Stdout, s.Stderr}
	for _, file := range s.Files {
		pieces = append(pieces, file.storedBytes)
	}
	for i, stream := range result.Streams() {
		data, err := get(unescaped(pieces[i].Name))
		if err != nil || hash(data) != pieces[i].SHA256 {
			return nil, &StaleError{Damaged, pieces[i].Name}
		}
		*stream = spec.Stream{Data: data, Truncated: pieces[i].Truncated}
	}
	for _, earlier := range s.Earlier {
		run, err := earlier.restore(dir, get)
		if err != nil {
			return nil, err
		}
		result.Earlier = append(result.Earlier, *run)
	}
	return &result, nil
}
