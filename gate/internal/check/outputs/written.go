package outputs

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges the data files that a leg wrote, by the format that their names imply.

// WrittenFiles covers the files for which the plan states no format.
func WrittenFiles(s *check.Sheet) {
	if s.Result.Stopped != "" {
		return
	}
	var textfiles []*compare.Output
	for _, v := range s.All {
		if v.IsTextfile() && v.Document != nil {
			textfiles = append(textfiles, v)
		}
	}
	collected := map[string]spec.File{}
	for _, file := range s.Result.Files {
		collected[file.Real] = file
	}
	start := len(s.Checks)
	for _, write := range s.Result.Effects.Writes {
		name, file := format.OfFile(write.Path), collected[write.Path]
		named := slices.IndexFunc(s.All, func(v *compare.Output) bool { return v.IsFile() && v.File.Real == write.Path })
		if name == "" || write.Folder || !compare.ChangesContent(write) || write.Op == spec.OpRemove ||
			write.Op == spec.OpRename || file.Exists && !file.Mode.IsRegular() || named >= 0 &&
			s.All[named].Format != "" {
			continue
		}
		v := &compare.Output{
			Output: plan.Output{Kind: plan.File, Name: s.Show(write.Path), Path: write.Path, Format: name},
			Data:   file.Data, File: file, Written: true,
		}
		if !file.Exists || file.Truncated || file.Problem != "" {
			notRead(s, v)
			continue
		}
		checkWrittenFile(s, v)
		if named < 0 {
			Mode(s, v)
		}
		if v.IsTextfile() && v.Document != nil {
			textfiles = append(textfiles, v)
		}
	}
	// A script may write thousands of files, so the passes are dropped and the rest are bounded.
	found := slices.DeleteFunc(slices.Clone(s.Checks[start:]), func(c check.Check) bool { return c.Status == check.Pass })
	s.Checks = append(s.Checks[:start], check.WorstFew(found)...)
	checkConflicts(s, textfiles)
}

func notRead(s *check.Sheet, v *compare.Output) {
	if !v.IsTextfile() {
		s.NotProven = append(s.NotProven, "a data file that the plan does not name as an output could not be read whole, "+
			"and was not parsed")
		return
	}
	s.Add("format", v.Name, check.Unknown, "it could not be read whole, and was not parsed").Hint =
		"name it as an output, and raise max_output if it is larger than that"
}

// checkWrittenFile only warns, since a name proves little, unless the name makes node_exporter read the file.
func checkWrittenFile(s *check.Sheet, v *compare.Output) {
	start := len(s.Checks)
	Format(s, v)
	for i := start; i < len(s.Checks) && !v.IsTextfile(); i++ {
		if c := &s.Checks[i]; c.Status == check.Fail || c.Status == check.Unknown {
			c.Status, c.Hint = check.Warn, "fix what the script writes there; if the file's name misleads, "+
				"state "+v.Key("format")
		}
	}
	s.HoldsData[v.Path] = v.Document == nil || !v.Document.Empty
}

// checkConflicts reads together the textfiles that one node_exporter would read.
func checkConflicts(s *check.Sheet, ours []*compare.Output) {
	byFolder := map[string][]format.Textfile{}
	var streams []format.Textfile
	for _, v := range ours {
		if file := (format.Textfile{Name: v.Name, Document: v.Document}); v.IsFile() {
			byFolder[filepath.Dir(v.File.Real)] = append(byFolder[filepath.Dir(v.File.Real)], file)
		} else {
			streams = append(streams, file)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byFolder)) {
		files := slices.Concat(streams, byFolder[dir])
		isOurs := map[string]bool{}
		for _, file := range files {
			isOurs[file.Name] = true
		}
		for _, path := range slices.Sorted(maps.Keys(s.Neighbours)) {
			if filepath.Dir(path) == dir {
				document, _ := format.Parse(format.TextfileFormat, s.Neighbours[path], format.Options{Textfile: true})
				files = append(files, format.Textfile{Name: s.Show(path), Document: document})
			}
		}
		for _, conflict := range format.Conflicts(files) {
			if isOurs[conflict.Second] {
				s.Add("format", conflict.Second, check.Fail, "%s", quote.Visible(conflict.Error()))
			} else if isOurs[conflict.First] {
				// The other file may be one that the adoption will retire.
				s.Add("format", conflict.First, check.Warn, "%s", quote.Visible(conflict.Error()))
			}
		}
	}
}
