package check

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges the data files that a leg wrote, by the format that their names imply.

// checkWrittenFiles covers the files for which the plan states no format.
func (j *judge) checkWrittenFiles() {
	if j.Result.Stopped != "" {
		return
	}
	var textfiles []*view
	for _, v := range j.views {
		if v.isTextfile() && v.document != nil {
			textfiles = append(textfiles, v)
		}
	}
	collected := map[string]spec.File{}
	for _, file := range j.Result.Files {
		collected[file.Real] = file
	}
	start := len(j.checks)
	for _, write := range j.Result.Effects.Writes {
		name, file := format.OfFile(write.Path), collected[write.Path]
		named := slices.IndexFunc(j.views, func(v *view) bool { return v.isFile() && v.file.Real == write.Path })
		if name == "" || write.Folder || !changesContent(write) || write.Op == spec.OpRemove ||
			write.Op == spec.OpRename || file.Exists && !file.Mode.IsRegular() || named >= 0 &&
			j.views[named].Format != "" {
			continue
		}
		v := &view{
			Output: Output{Kind: File, Name: j.show(write.Path), Path: write.Path, Format: name},
			data:   file.Data, file: file, written: true,
		}
		if !file.Exists || file.Truncated || file.Problem != "" {
			j.notRead(v)
			continue
		}
		j.checkWrittenFile(v)
		if named < 0 {
			j.checkMode(v)
		}
		if v.isTextfile() && v.document != nil {
			textfiles = append(textfiles, v)
		}
	}
	// A script may write thousands of files, so the passes are dropped and the rest are bounded.
	found := slices.DeleteFunc(slices.Clone(j.checks[start:]), func(c Check) bool { return c.Status == Pass })
	j.checks = append(j.checks[:start], worstFew(found)...)
	j.checkConflicts(textfiles)
}

func (j *judge) notRead(v *view) {
	if !v.isTextfile() {
		j.notProven = append(j.notProven, "a data file that the plan does not name as an output could not be read whole, "+
			"and was not parsed")
		return
	}
	j.add("format", v.Name, Unknown, "it could not be read whole, and was not parsed").Hint =
		"name it as an output, and raise max_output if it is larger than that"
}

// checkWrittenFile only warns, since a name proves little, unless the name makes node_exporter read the file.
func (j *judge) checkWrittenFile(v *view) {
	start := len(j.checks)
	j.checkFormat(v)
	for i := start; i < len(j.checks) && !v.isTextfile(); i++ {
		if c := &j.checks[i]; c.Status == Fail || c.Status == Unknown {
			c.Status, c.Hint = Warn, "fix what the script writes there; if the file's name misleads, "+
				"state "+v.key("format")
		}
	}
	j.written[v.Path] = v.document == nil || !v.document.Empty
}

// checkConflicts reads together the textfiles that one node_exporter would read.
func (j *judge) checkConflicts(ours []*view) {
	byFolder := map[string][]format.Textfile{}
	var streams []format.Textfile
	for _, v := range ours {
		if file := (format.Textfile{Name: v.Name, Document: v.document}); v.isFile() {
			byFolder[filepath.Dir(v.file.Real)] = append(byFolder[filepath.Dir(v.file.Real)], file)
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
		for _, path := range slices.Sorted(maps.Keys(j.Neighbours)) {
			if filepath.Dir(path) == dir {
				document, _ := format.Parse(format.TextfileFormat, j.Neighbours[path], format.Options{Textfile: true})
				files = append(files, format.Textfile{Name: j.show(path), Document: document})
			}
		}
		for _, conflict := range format.Conflicts(files) {
			if isOurs[conflict.Second] {
				j.add("format", conflict.Second, Fail, "%s", quote.Visible(conflict.Error()))
			} else if isOurs[conflict.First] {
				// The other file may be one that the adoption will retire.
				j.add("format", conflict.First, Warn, "%s", quote.Visible(conflict.Error()))
			}
		}
	}
}
