package trace

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file gives a command what its spec states of the host: its name, its disks, its daemons' sockets and the
// authorities that it trusts.

// showSupplied may choose the file for a call that only reads.
func (t *tracer) showSupplied(c *call, to *target) {
	if to.asked == "" || c.action != actLook && !c.readsFile() {
		return
	}
	path := filepath.Clean(to.path)
	if c.isOpen() {
		to.file = t.laterContent(path)
	}
	if t.network == nil {
		return
	}
	switch {
	case t.spec.Hostname != "" && (path == "/etc/hostname" || path == "/proc/sys/kernel/hostname"):
		if !slices.ContainsFunc(t.spec.Given, func(g model.Given) bool { return hostfs.Within(path, g.Path) }) {
			to.file = filepath.Join(t.at.Scratch, HostnameFile)
		}
	case t.network.MayBeBundle(path):
		if content := t.space.Inside(path); c.action != actLook || unix.Access(content, unix.F_OK) != nil {
			var copied string
			if unconfined(func() { copied = t.network.Bundle(path, content) }); copied == "" {
				return
			}
			if t.spec.Record && unix.Access(content, unix.F_OK) == nil {
				t.noteInput(c, to) // A replay needs the file that the copy is made from.
			}
			to.file = copied
		}
	case c.action == actLook && t.network.MayBeSocket(path):
		// A script often asks whether a daemon's socket is there before it connects.
		socket := stub.Destination{Network: "unix", Path: t.space.Outside(t.space.Inside(hostfs.Resolve(path)))}
		if route, _ := t.network.RouteOf(socket); route == stub.Stubbed {
			unconfined(func() {
				local, _ := t.network.Open(socket, false)
				to.file = local.Path
			})
		}
	}
}

func (t *tracer) onSystemName(c *call) {
	const fieldBytes = 65 // of each field in struct utsname; the host's name is the second
	buffer := c.args[1]
	if t.spec.Record && t.lineage[c.tid]&beneathSource == 0 {
		t.seen.captured().AskedName = true
	}
	if t.spec.Hostname == "" {
		return
	}
	c.atExit = func(c *call) {
		if c.errno() == 0 {
			c.store(buffer+fieldBytes, append([]byte(t.spec.Hostname), 0))
		}
	}
}

// supplyDisk changes the answer of statfs if the spec states the disk that holds a path. It reports whether it did.
func (t *tracer) supplyDisk(path string, answer *unix.Statfs_t) bool {
	const blockBytes = 4096
	if path = t.space.Outside(path); hostfs.Within(path, t.at.Scratch) {
		path = "/tmp"
	}
	var found *model.Disk
	longest := -1
	disks := t.spec.Disks
	if t.spec.Record { // A second look must get the answer that was recorded.
		disks = slices.DeleteFunc(slices.Clone(t.seen.captured().Disks), func(d model.Disk) bool { return d.Path != path })
	}
	for i, disk := range disks {
		root := hostfs.Resolve(disk.Path)
		if hostfs.Within(path, root) && hostfs.Within(root, t.layout.MountOf(path)) && len(root) > longest {
			found, longest = &disks[i], len(root)
		}
	}
	if found == nil {
		return false
	}
	t.seen.disks.add(found.Path)
	// The largest block that divides each size keeps them exact.
	block := int64(blockBytes)
	for (found.Size|found.Used|found.Free)%block != 0 {
		block /= 2
	}
	setField(&answer.Bsize, block)
	setField(&answer.Frsize, block)
	answer.Blocks, answer.Bavail = uint64(found.Size/block), uint64(found.Free/block)
	if answer.Bfree = uint64((found.Size - found.Used) / block); found.Inodes > 0 {
		answer.Files, answer.Ffree = uint64(found.Inodes), uint64(found.FreeInodes)
	}
	return true
}

// setField sets a field whose type depends on the machine.
func setField[T ~int32 | ~uint32 | ~int64](field *T, value int64) { *field = T(value) }

const loadFile = "/proc/loadavg"

// onSystemInfo has sysinfo, from which getloadavg takes the load, agree with the /proc/loadavg that is given or recorded.
func (t *tracer) onSystemInfo(c *call) {
	const loadsOffset, one = 8, 1 << 16 // in struct sysinfo
	file, buffer := "", c.args[1]
	if !t.spec.Record {
		file = t.space.Inside(loadFile)
	} else if t.isOwnLogic(c) && (c.programName == "" || t.spec.Watch.Inputs.IsInterpreter(c.programName)) {
		unconfined(func() { file = t.captureKernelFile(loadFile, t.at.HostProc+"/loadavg", model.Input{Mode: 0o444}) })
	}
	text, _ := os.ReadFile(file)
	var loads [3]float64
	if count, _ := fmt.Sscan(string(text), &loads[0], &loads[1], &loads[2]); count < len(loads) {
		return
	}
	c.atExit = func(c *call) {
		for i, load := range loads {
			c.store(buffer+loadsOffset+8*uint64(i), binary.NativeEndian.AppendUint64(nil, uint64(math.Round(load*one))))
		}
	}
}
