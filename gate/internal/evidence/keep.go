package evidence

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// maxKeptBytes bounds the written files that one run hands back.
const maxKeptBytes = 64 << 20

// Keeper saves evidence for --keep. Nothing may be written until the verdict is decided, so the evidence waits in
// a file with no name, which cannot be left behind even if the gate is killed.
type Keeper struct {
	dir  string
	salt string

	mu    sync.Mutex
	spool *os.File
	size  int64
	runs  []keptRun
}

type keptRun struct {
	storedEntry
	role   Role
	pieces []piece
}

type piece struct {
	name         string
	offset, size int64
}

// NewKeeper returns a Keeper for a folder that is new, is empty, or holds an earlier record.
func NewKeeper(dir string) (*Keeper, error) {
	if _, err := earlierFiles(dir); err != nil {
		return nil, err
	}
	return &Keeper{dir: dir, salt: rand.Text()}, nil
}

// Wrap returns a source that keeps every result of another.
func (k *Keeper) Wrap(source Source) Source { return keeping{source, k} }

type keeping struct {
	Source
	keeper *Keeper
}

func (s keeping) Result(ctx context.Context, request Request) (*spec.Result, error) {
	request.Spec.CollectWritten = maxKeptBytes
	result, err := s.Source.Result(ctx, request)
	if err != nil {
		return nil, err
	}
	return result, s.keeper.add(request, result)
}

func (k *Keeper) add(request Request, result *spec.Result) (err error) {
	kept := keptRun{role: request.Role, storedEntry: storedEntry{
		Leg: request.Leg, Role: request.Role.String(), Inputs: inputsDigest(k.salt, request),
	}}
	modules := []storedModule{}
	for _, module := range request.Script.Language.Modules(request.Script.Reading, result.Effects) {
		// A given module is covered by the digest of the inputs.
		if !IsGiven(request.Spec.Given, module.Path) {
			modules = append(modules, storedModule{quote.Path(request.Spec.Dir, module.Path), module.SHA256})
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.spool == nil {
		if k.spool, err = os.CreateTemp("", "gate-keep-"); err != nil {
			return fmt.Errorf("--keep needs a temporary file: %w", err)
		}
		os.Remove(k.spool.Name())
	}
	put := func(name string, data []byte) {
		_, failed := k.spool.WriteAt(data, k.size)
		kept.pieces = append(kept.pieces, piece{name, k.size, int64(len(data))})
		k.size, err = k.size+int64(len(data)), cmp.Or(err, failed)
	}
	stored := store(request.Spec.Dir, result, put)
	stored.Modules = modules
	description, failed := files.EncodeJSON(stored)
	put(runFile, description)
	// It is saved first, so that the other files of a folder that was left half done are known for the record's.
	slices.Reverse(kept.pieces)
	k.runs = append(k.runs, kept)
	if err = cmp.Or(err, failed); err != nil {
		return fmt.Errorf("--keep cannot hold the evidence: %w; set TMPDIR to a folder with free space",
			files.Cause(err))
	}
	return nil
}

// Close drops whatever was not saved.
func (k *Keeper) Close() {
	if k.spool != nil {
		k.spool.Close()
	}
}

// Save writes the record of the run that ended in this verdict. The names of the legs give the order of its folders.
func (k *Keeper) Save(v *verdict.Verdict, legs []string) error {
	if len(k.runs) == 0 {
		return nil
	}
	// Raw output may hold secrets.
	if err := os.MkdirAll(k.dir, 0o700); err != nil {
		return fmt.Errorf("--keep: %w", err)
	}
	if err := removeEarlier(k.dir); err != nil {
		return err
	}
	record := storedRecord{
		Schema: recordSchema, Revision: currentRevision, Subject: v.Subject.SHA256,
		Isolation: spec.Level(v.Isolation), Salt: k.salt,
	}
	record.Live = slices.DeleteFunc(slices.Clone(v.Checks), func(c verdict.Check) bool {
		return c.ID != "live" || c.Status == verdict.StatusPass
	})
	order := map[string]int{}
	for i, name := range legs {
		order[name] = i + 1
	}
	slices.SortFunc(k.runs,
		func(a, b keptRun) int { return cmp.Or(order[a.Leg]-order[b.Leg], strings.Compare(a.Role, b.Role)) })
	for i := range k.runs {
		kept := &k.runs[i]
		kept.Folder = fmt.Sprintf("%d-%s", order[kept.Leg], slug(kept.Leg))
		if kept.role.Kind != Own {
			kept.Folder += "." + slug(kept.Role)
		}
		record.Runs = append(record.Runs, kept.storedEntry)
	}
	// The index goes first, so that a folder left half done is still known for a record.
	index, err := files.EncodeJSON(record)
	if err != nil {
		return err
	}
	if err := files.Save(filepath.Join(k.dir, recordIndex), index); err != nil {
		return err
	}
	for _, kept := range k.runs {
		for _, p := range kept.pieces {
			path, data := filepath.Join(k.dir, kept.Folder, p.name), make([]byte, p.size)
			_, err := k.spool.ReadAt(data, p.offset)
			if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
				return fmt.Errorf("--keep: %w", err)
			}
			// Two outputs may be one file, through a link.
			if err := files.Create(path, string(data), 0o666); err != nil && !errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("--keep: cannot write %s: %w", path, files.Cause(err))
			}
		}
	}
	return nil
}

func slug(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !(r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z')
	})
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), 60)]
}
