package trace

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file fills Effects.Uses and Effects.Exposed.

// useOf returns the entry for a path. Past the limit it returns one that is not kept.
func (t *tracer) useOf(path string) *pathUse {
	path = filepath.Clean(path)
	rest, inScratch := hostfs.Relative(path, t.at.Scratch)
	if inScratch {
		path = filepath.Join(model.ScratchPath, rest)
	}
	u := t.seen.uses[path]
	if u == nil {
		u = &pathUse{Use: model.Use{Path: path}, given: t.given.holds(path)}
		if len(t.seen.uses) < 5*MaxListed && (!inScratch || hostfs.Within(rest, "tmp")) && !t.seen.isCache(path) &&
			(!hostfs.Within(path, "/dev") || hostfs.Within(path, "/dev/shm") || u.given) {
			t.seen.uses[path] = u
		}
	}
	return u
}

func (t *tracer) noteUse(c *call, targets []target) {
	t.noteVisits(c, targets)
	last := targets[len(targets)-1]
	if !t.spec.Watch.Uses || last.asked == "" {
		return
	}
	u := t.useOf(last.path)
	switch c.action {
	case actOpen, actOpenHow, actCreat:
		flags := c.openFlags()
		u.Wrote = u.Wrote || flags&writingOpenFlags != 0
		switch {
		case flags&unix.O_DIRECTORY != 0:
			u.Listed = true
		case flags&unix.O_EXCL != 0:
			u.Locked = true
		case flags&(unix.O_PATH|unix.O_TRUNC|unix.O_WRONLY) == 0:
			u.Read = true
		}
	case actLook:
		u.Looked = u.Looked || !u.Wrote
	case actRename:
		u.Wrote = true
	case actMakeFolder, actMakeNode, actLink:
		// mkdir -p tries every folder on the way, so only a success counts.
		c.later(func(c *call) {
			if c.errno() == 0 {
				u.Wrote, u.Locked = true, true
			}
		})
	}
}

func (t *tracer) noteLock(c *call) {
	if !t.spec.Watch.Uses {
		return
	}
	if path, ok := t.named(c, c.file); ok && !t.unnamed(path) {
		t.useOf(t.logical(path)).Locked = true
	}
}

// noteSecrets is called when a task has begun to run a program.
func (t *tracer) noteSecrets(task *task, path string) {
	if len(t.spec.Watch.Secrets) == 0 {
		return
	}
	line, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", t.at.Proc, task.tid))
	for i, secret := range t.spec.Watch.Secrets {
		if bytes.Contains(line, []byte(secret)) {
			t.seen.exposed.add(model.Exposure{Program: filepath.Base(path), Secret: i})
		}
	}
}
