package experiment

import (
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file runs a script as if it were at the plan's `dest`.

// placeOf returns nil if the script runs where its file is. With no isolation, only the plan's folder is a copy.
func (l *Lab) placeOf(e Experiment) *evidence.Place {
	place := e.Script.Place
	if place != nil && l.Source != nil && l.Source.Level() == spec.None && !sandbox.Within(place.Folder(), l.Plan.Dir) {
		return nil
	}
	return place
}

// putInPlace gives the script and its files at their places. What the leg itself gives beside the script stays.
func putInPlace(s *spec.Spec, place *evidence.Place, source []byte) {
	script := sandbox.Resolve(place.Dest)
	s.Given = slices.DeleteFunc(slices.Clone(s.Given), func(g spec.Given) bool { return g.Path == script })
	given := map[string]bool{}
	for _, g := range s.Given {
		given[g.Path] = true
	}
	for _, path := range slices.Sorted(maps.Keys(place.Files())) {
		file := spec.Given{Path: path, From: place.Files()[path]}
		if info, err := os.Stat(file.From); err == nil && path == script && source != nil {
			file.From, file.Data, file.Mode = "", source, new(info.Mode().Perm())
		}
		if !given[path] {
			s.Given = append(s.Given, file)
		}
	}
}

// ReplaceModule gives the script another text for one of its modules, wherever that is put.
type ReplaceModule struct {
	Path string // its own
	Data []byte
	Mode fs.FileMode
}

// Apply implements Edit.
func (e ReplaceModule) Apply(s *spec.Spec) {
	module := spec.Given{Path: e.Path, Data: e.Data, Mode: &e.Mode}
	if i := slices.IndexFunc(s.Given, func(g spec.Given) bool { return g.From == e.Path }); i >= 0 {
		module.Path = s.Given[i].Path
	}
	replaceGiven(s, module)
}

// nameOwnFiles has a result name each file that was put in place by its own path, which is where the checks find it.
func nameOwnFiles(result *spec.Result, place *evidence.Place, leg *plan.Leg) *spec.Result {
	own := func(path string) string {
		file := place.Own(path)
		if file != path && slices.ContainsFunc(leg.Given, func(g spec.Given) bool { return g.Path == path }) {
			return path
		}
		return file
	}
	renamed := *result // Kept evidence holds the result as it was.
	effects := &renamed.Effects
	for _, paths := range []*[]string{&effects.Opened, &effects.Nearby, &effects.Programs} {
		*paths = edited(*paths, func(path *string) { *path = own(*path) })
	}
	effects.Loaded = edited(effects.Loaded, func(load *spec.Load) { load.Path = own(load.Path) })
	effects.Visits = edited(effects.Visits, func(visit *spec.Visit) { visit.Path = own(visit.Path) })
	// They are code, and so no input to be recorded, varied or broken.
	effects.Uses = slices.DeleteFunc(slices.Clone(effects.Uses),
		func(use spec.Use) bool { return own(use.Path) != use.Path })
	if result.Recording != nil {
		recording := *result.Recording
		recording.Inputs = slices.DeleteFunc(slices.Clone(recording.Inputs), func(input spec.Input) bool {
			return own(input.Path) != input.Path
		})
		renamed.Recording = &recording
	}
	return &renamed
}
