package helper

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/trace"
)

// maxSelectedBytes bounds the files that Spec.CollectSuffixes selects, taken together.
const maxSelectedBytes = 64 << 20

// inside returns the file that a host path leads to in the sandbox.
func (h *helper) inside(path string) string {
	return hostfs.Resolve(h.space.Inside(hostfs.Resolve(path)))
}

// collectAll returns the files that the spec asks for. It is given their ctimes from before the last of several runs.
func (h *helper) collectAll(writes []model.Write, changed map[string]int64) []model.File {
	var files []model.File
	for _, path := range h.Spec.Collect {
		inside := h.inside(path)
		file := h.collect(inside, h.Spec.Limits.Output)
		file.Path = path
		if info, err := os.Lstat(inside); err == nil && (changed[inside] != 0 || h.Spec.Sequence.Mishap != 0) {
			file.Stale = changed[inside] == hostfs.ChangeTime(info) || h.seen.LeftAlone(inside)
		}
		files = append(files, file)
	}
	named, forSelected, forOthers := files, max(maxSelectedBytes, h.Spec.Limits.Output), h.Spec.CollectWritten
	for _, write := range writes {
		name, remaining := strings.ToLower(write.Path), &forOthers
		if slices.ContainsFunc(h.Spec.CollectSuffixes, func(end string) bool { return strings.HasSuffix(name, end) }) {
			remaining = &forSelected
		} else if h.Spec.CollectWritten == 0 {
			continue
		}
		if write.Folder || len(files) >= trace.MaxListed ||
			slices.ContainsFunc(named, func(f model.File) bool { return f.Real == write.Path }) {
			continue
		}
		path := write.Path
		if !write.Host && h.Level.UsesCopy() {
			path = h.space.Places().Mirror + path
		}
		if file := h.collect(path, min(*remaining, h.Spec.Limits.Output)); file.Exists {
			file.Stale = h.seen.LeftAlone(path)
			files, *remaining = append(files, file), *remaining-int64(len(file.Data))
		}
	}
	return files
}

// collect returns a file as the command left it. Every process must have ended, so that the file cannot change.
func (h *helper) collect(path string, limit int64) model.File {
	file := model.File{Path: h.space.Outside(path), Real: h.space.Outside(path)}
	info, err := os.Lstat(path)
	if err != nil {
		return file
	}
	file.Exists, file.Mode = true, info.Mode()
	if !info.Mode().IsRegular() {
		file.Problem = "it is not a regular file"
		return file
	}
	source, err := hostfs.OpenQuietly(path)
	if err != nil {
		file.Problem = errors.Unwrap(err).Error()
		return file
	}
	defer source.Close()
	file.Stream = readBounded(source, limit)
	return file
}
