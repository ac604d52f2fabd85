package trace

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file lets an interpreter start without a stop at each stat of its own library, which no check needs. A filter
// cannot be taken away, but one can be added. So the first filter leaves those calls out, and the interpreter is made to
// add a second before it opens the script, or does anything else that is not a part of starting.

// defersLooks reports whether a command starts without the second filter. The levels that use a copy must redirect
// every call, and the sequences of Watch.Loading include stat.
func defersLooks(level model.Level, spec *model.Spec) bool {
	return !level.UsesCopy() && !spec.Record && spec.Script != "" && len(spec.Watch.Except) > 0 && spec.Watch.Loading == 0
}

// isLook reports whether the second filter covers a call.
func (s callShape) isLook() bool { return s.action == actLook && s.status != 0 || s.action == actList }

// followStartUp is called first for every call. It settles the call if the task has to add the second filter.
func (t *tracer) followStartUp(c *call) {
	if t.lineage[c.tid]&starting == 0 || c.action == actGetFolder || c.action == actTime || c.action == actWait {
		return
	}
	path, _ := t.named(c, c.file)
	if path = filepath.Clean(path); t.isStartUp(c, path) {
		var stat unix.Stat_t
		if c.isOpen() && strings.Contains(filepath.Base(path), ".so") && unix.Stat(path, &stat) == nil {
			t.firstLibraries[rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}] = true
		}
		return
	}
	if t.seen.isCache(path) {
		c.looked = path // The look at its source came too early to be seen.
	}
	t.addLookFilter(c)
}

// isStartUp reports whether a call only reads a file of the host's that the spec says nothing of.
func (t *tracer) isStartUp(c *call, path string) bool {
	switch {
	case c.action != actLook && c.action != actReadLink && !c.readsFile(), t.given.holds(path), rootfs.KernelPath(path):
		return false
	case !c.isOpen():
		return true
	case c.openFlags()&unix.O_DIRECTORY != 0:
		return slices.ContainsFunc(t.spec.Watch.Except, func(dir string) bool { return hostfs.Within(path, dir) })
	}
	return !t.isScript(path) && t.watched(path) == ""
}

// addLookFilter has the task install the second filter on all its threads, and then make its call again.
func (t *tracer) addLookFilter(c *call) {
	const headerBytes = 16 // struct sock_fprog: the number of instructions, and their address
	if !t.needBuffer(c) {
		return
	}
	order, instructions := binary.NativeEndian, assemble(lookFilter(t.command.Site))
	header := order.AppendUint64(order.AppendUint64(nil, uint64(len(instructions))), c.buffer+headerBytes)
	code, _ := binary.Append(header, order, instructions)
	c.store(c.buffer, code)
	before := c.registers
	c.settled = true
	c.setCall(c.tid, unix.SYS_SECCOMP, [7]uint64{
		1: unix.SECCOMP_SET_MODE_FILTER, 2: unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, 3: c.buffer,
	})
	c.atExit = func(c *call) {
		if c.result() != 0 {
			t.hinder(model.ObstacleOtherAnswer, "stat, which the tracer could not follow,", "")
		}
		if t.lineage[c.tid] &^= starting; t.lineage[c.tid] == 0 {
			delete(t.lineage, c.tid)
		}
		before.repeat(c.tid)
	}
}

// isLoadersLook reports whether the dynamic loader is asking about a library that it loaded before the second filter.
// It knows each by its device and inode, and would load a second copy if it were now given other numbers.
func (t *tracer) isLoadersLook(c *call, file rootfs.Identity) bool {
	if !t.firstLibraries[file] || c.programName != "" {
		return false
	}
	mappings, _ := os.ReadFile(fmt.Sprintf("%s/%d/maps", t.at.Proc, c.tid))
	for line := range strings.Lines(string(mappings)) {
		var start, end uint64
		if fmt.Sscanf(line, "%x-%x", &start, &end); start <= c.callSite() && c.callSite() < end {
			return strings.HasPrefix(filepath.Base(line), "ld-")
		}
	}
	return false
}
