package helper

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// maxSelectedBytes bounds the files that Spec.CollectSuffixes selects, taken together.
	maxSelectedBytes = 64 << 20
	// fileClockTick is the longest that a file's times can stand still, on a kernel with the slowest timer.
	fileClockTick = 10 * time.Millisecond
)

// collector reads the files that a command has left.
type collector struct {
	spec  *spec.Spec
	space rootfs.Workspace
	// leftAlone reports whether only earlier runs are known to have written a path.
	leftAlone func(path string) bool
}

// collectAll returns the files that the spec asks for. It is given their ctimes from before the last of several runs.
func (c *collector) collectAll(writes []spec.Write, changed map[string]int64) []spec.File {
	var files []spec.File
	for _, path := range c.spec.Collect {
		inside := insidePath(c.space, path)
		file := c.collect(inside, c.spec.Limits.Output)
		file.Path = path
		if info, err := os.Lstat(inside); err == nil && (changed[inside] != 0 || c.spec.Sequence.Injected != 0) {
			file.Stale = changed[inside] == hostfs.ChangeTime(info) || c.leftAlone(inside)
		}
		files = append(files, file)
	}
	named, forSelected, forOthers := files, max(maxSelectedBytes, c.spec.Limits.Output), c.spec.CollectWritten
	for _, write := range writes {
		name, remaining := strings.ToLower(write.Path), &forOthers
		if slices.ContainsFunc(c.spec.CollectSuffixes, func(end string) bool { return strings.HasSuffix(name, end) }) {
			remaining = &forSelected
		} else if c.spec.CollectWritten == 0 {
			continue
		}
		if write.Folder || len(files) >= effects.MaxListed ||
			slices.ContainsFunc(named, func(f spec.File) bool { return f.Real == write.Path }) {
			continue
		}
		path := write.Path
		if !write.Host {
			path = c.space.Places().Mirror + path
		}
		if file := c.collect(path, min(*remaining, c.spec.Limits.Output)); file.Exists {
			file.Stale = c.leftAlone(path)
			files, *remaining = append(files, file), *remaining-int64(len(file.Data))
		}
	}
	return files
}

// collect returns a file as the command left it. Every process must have ended, so that the file cannot change.
func (c *collector) collect(path string, limit int64) spec.File {
	file := spec.File{Path: c.space.Outside(path), Real: c.space.Outside(path)}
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

// changeTimes returns only when any later write would give a file another ctime.
func (c *collector) changeTimes() map[string]int64 {
	times := map[string]int64{}
	for _, path := range c.spec.Collect {
		if info, err := os.Lstat(insidePath(c.space, path)); err == nil {
			times[insidePath(c.space, path)] = hostfs.ChangeTime(info)
		}
	}
	if len(times) > 0 {
		time.Sleep(fileClockTick)
	}
	return times
}
