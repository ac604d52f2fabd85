package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/subject"
)

// This file makes room for a record in a folder that holds an earlier one. Only what that record wrote is removed.

// earlierFiles lists the record in a folder, in an order in which it can be removed. It fails if the folder is not empty
// and has no record, or if any folder in it has a file that somebody has added or changed.
func earlierFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("--keep %s: %w", dir, files.Cause(err))
	}
	index, err := readIndex(dir)
	if err != nil {
		return nil, fmt.Errorf("--keep %s holds something other than kept evidence; name a new or empty folder", dir)
	}
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type().IsRegular(): // No run is saved there, so it stays.
		case entry.IsDir() && slices.ContainsFunc(index.Runs, func(run storedEntry) bool { return run.Folder == entry.Name() }):
			own, err := filesOfRun(folder)
			if err != nil {
				return nil, err
			}
			paths = append(paths, own...)
		default:
			return nil, notEvidence(folder)
		}
	}
	return paths, nil
}

func notEvidence(path string) error {
	return fmt.Errorf("--keep: %s is not as an earlier --keep left it, so nothing is replaced; move it away, or name "+
		"another folder", path)
}

// filesOfRun lists the folder of one run: its raw output, then its description, and last the folder itself.
func filesOfRun(folder string) (paths []string, err error) {
	description, digests := filepath.Join(folder, runFile), map[string]string{}
	var run storedPieces
	text, _ := os.ReadFile(description)
	if json.Unmarshal(text, &run) == nil {
		run.addDigests(folder, digests)
	}
	last := []string{folder}
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("--keep: %w", err)
		case path == folder:
			return nil
		case path == description && len(digests) > 0:
			last = []string{description, folder}
			return nil
		case !entry.IsDir() && (!entry.Type().IsRegular() || !hasDigest(path, digests[path])):
			return notEvidence(path)
		}
		paths = append(paths, path)
		return nil
	})
	slices.Reverse(paths)
	return append(paths, last...), err
}

func hasDigest(path, want string) bool {
	_, digest, _ := subject.Digest(path)
	return want != "" && digest == want
}

// storedPieces is the part of a stored run that names its files. It is the same in every revision.
type storedPieces struct {
	Stdout, Stderr storedBytes
	Files          []storedBytes
	Earlier        []storedPieces
}

func (s storedPieces) addDigests(folder string, digests map[string]string) {
	for _, piece := range append(s.Files, s.Stdout, s.Stderr) {
		digests[filepath.Join(folder, unescaped(piece.Name))] = piece.SHA256
	}
	for _, earlier := range s.Earlier {
		earlier.addDigests(folder, digests)
	}
}

func removeEarlier(dir string) error {
	paths, err := earlierFiles(dir)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil {
			return fmt.Errorf("--keep: %w", err)
		}
	}
	return nil
}
