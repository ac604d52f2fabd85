package helper

import (
	"errors"
	"os"
	"slices"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/trace"
)

func (h *helper) collectAll(writes []model.Write) []model.File {
	var files []model.File
	for _, path := range h.Spec.Collect {
		file := h.collect(hostfs.Resolve(h.space.Inside(hostfs.Resolve(path))), h.Spec.Limits.Output)
		file.Path = path
		files = append(files, file)
	}
	named, remaining := files, h.Spec.CollectWritten
	for _, write := range writes {
		if h.Spec.CollectWritten == 0 || len(files) >= trace.MaxListed {
			break
		}
		if write.Folder || slices.ContainsFunc(named, func(f model.File) bool { return f.Real == write.Path }) {
			continue
		}
		path := write.Path
		if !write.Host && h.Level.UsesCopy() {
			path = h.space.Places().Mirror + path
		}
		if file := h.collect(path, min(remaining, h.Spec.Limits.Output)); file.Exists {
			files, remaining = append(files, file), remaining-int64(len(file.Data))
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
