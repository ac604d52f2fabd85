package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

// This file says where a verdict's script is and where it goes, and what has become of earlier adoptions.

// Places returns the script of a verdict, and the `dest` of its plan.
func Places(v *verdict.Verdict) (script, dest string, err error) {
	script, _ = census.UnescapePath(v.Subject.Path)
	// The checkout may have moved, or be on another host. The path then starts at the current folder.
	if there := absolutePath(v, v.Subject.Path); digestOf(there) == v.Subject.SHA256 || digestOf(script) == "" {
		script = there
	}
	if v.Subject.Dest == "" {
		return script, "", errors.New("the verdict's plan has no `dest`, so name the script and its place, as in " +
			"`gate adopt verdict.json new.py /usr/local/bin/collector`")
	}
	return script, absolutePath(v, v.Subject.Dest), nil
}

// Standing is the last adoption at one destination, beside what is there now.
type Standing struct {
	Dest, At string
	// Missing and Edited list the script, and those of its modules, that are no longer as they were adopted.
	Missing, Edited []string
	Err             error // why that cannot be told
}

// Standings lists the adoptions in a state folder that have not been rolled back. It writes nothing.
func Standings(state string) (all []Standing, err error) {
	root, err := stateRoot(state)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil && (state != "" || !isMissing(err)) {
		return nil, fmt.Errorf("cannot read %s: %w; name with --state the folder that `gate adopt` used", root,
			files.Cause(err))
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		folder := &stateFolder{dir: filepath.Join(root, entry.Name())}
		history, err := folder.read(historyFile)
		pending, _ := folder.read(pendingFile)
		if history = cmp.Or(history, pending); err != nil {
			all = append(all, Standing{Dest: folder.dir, Err: err})
		} else if history != nil {
			dest, _ := census.UnescapePath(history.Dest)
			if standing, stands := standingAt(root, dest); stands {
				all = append(all, standing)
			}
		}
	}
	return all, nil
}

func standingAt(root, dest string) (s Standing, stands bool) {
	s.Dest = dest
	compare := func(path string, isAdopted func(digest string) bool) {
		switch file, err := holdFile(path, 0); {
		case isMissing(err):
			s.Missing = append(s.Missing, path)
		case err != nil:
			s.Err = fmt.Errorf("cannot read %s: %w", path, files.Cause(err))
		case !isAdopted(file.SHA256):
			s.Edited = append(s.Edited, path)
		}
	}
	script, _ := holdFile(dest, 0)
	state, err := openStateFolder(root, dest, script.content())
	if err != nil {
		s.Err = err
		return s, true
	}
	last := state.lastAdoption()
	if state.unfinished != nil {
		s.Err = fmt.Errorf("its last %s was cut short; run that again", state.unfinished.Last.Command)
		return s, true
	} else if last == nil {
		return s, false
	}
	s.At = last.At
	compare(dest, func(digest string) bool { return state.accountsFor(last, digest) })
	// The verdict that was kept says nothing of an edit that has passed since.
	if v := state.lastVerdict(); v != nil && script.content().digest() == last.New.SHA256 {
		for _, module := range v.Subject.Imports {
			if place, err := locateModule(v, module, dest, script.data); err == nil {
				compare(place.path, func(digest string) bool { return digest == module.SHA256 })
			}
		}
	}
	return s, true
}
