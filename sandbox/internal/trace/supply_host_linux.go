package trace

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file gives a command what its spec states of the host: its name, its disks, its daemons' sockets and the
// CA certificates that it trusts.

// supplier answers from the spec in place of the host.
type supplier struct {
	*environment
	inputs   *inputFinder
	network  *stub.Network         // nil unless the spec needs one
	reopened map[string]*reopening // the given files that have later contents, once they have been opened
}

// newSupplier accepts nil for the network.
func newSupplier(e *environment, finder *inputFinder, network *stub.Network) *supplier {
	return &supplier{environment: e, inputs: finder, network: network, reopened: map[string]*reopening{}}
}

// showSupplied may choose the file for a call that only reads.
func (h *supplier) showSupplied(c *call, to *target) {
	if to.asked == "" || c.action != actLook && !c.readsFile() {
		return
	}
	path := filepath.Clean(to.path)
	if c.isOpen() {
		to.file = h.laterContent(path)
	}
	if h.network == nil {
		return
	}
	switch {
	case h.spec.Hostname != "" && (path == "/etc/hostname" || path == "/proc/sys/kernel/hostname"):
		if !slices.ContainsFunc(h.spec.Given, func(g model.Given) bool { return hostfs.Within(path, g.Path) }) {
			to.file = filepath.Join(h.at.Scratch, HostnameFile)
		}
	case h.network.MayBeBundle(path):
		if content := h.space.Inside(path); c.action != actLook || unix.Access(content, unix.F_OK) != nil {
			var copied string
			unconfined(func() { copied = h.network.Bundle(path, content) })
			if copied == "" {
				return
			}
			if h.spec.Record && unix.Access(content, unix.F_OK) == nil {
				h.inputs.noteInput(c, to) // A replay needs the file that the copy is made from.
			}
			to.file = copied
		}
	case c.action == actLook && h.network.MayBeSocket(path):
		// A script often asks whether a daemon's socket is there before it connects.
		socket := stub.Destination{Network: "unix", Path: h.space.Outside(h.space.Inside(hostfs.Resolve(path)))}
		if route, _ := h.network.RouteOf(socket); route == stub.Stubbed {
			unconfined(func() {
				local, _ := h.network.Open(socket, false)
				to.file = local.Path
			})
		}
	}
}

func (h *supplier) onSystemName(c *call) {
	const fieldBytes = 65 // of each field in struct utsname; the host's name is the second
	buffer := c.args[1]
	if h.spec.Record && !h.tasks.isBeneathSource(c.tid) {
		h.seen.captured().AskedName = true
	}
	if h.spec.Hostname == "" {
		return
	}
	c.atExit = func(c *call) {
		if c.Errno() == 0 {
			c.store(buffer+fieldBytes, append([]byte(h.spec.Hostname), 0))
		}
	}
}

// supplyDisk changes the answer of statfs if the spec states the disk that holds a path. It reports whether it did.
func (h *supplier) supplyDisk(path string, answer *unix.Statfs_t) bool {
	const blockBytes = 4096
	path = h.space.Outside(path)
	if hostfs.Within(path, h.at.Scratch) {
		path = "/tmp"
	}
	var found *model.Disk
	longest := -1
	disks := h.spec.Disks
	if h.spec.Record { // A second look must get the answer that was recorded.
		disks = slices.DeleteFunc(slices.Clone(h.seen.captured().Disks), func(d model.Disk) bool { return d.Path != path })
	}
	for i, disk := range disks {
		root := hostfs.Resolve(disk.Path)
		if hostfs.Within(path, root) && hostfs.Within(root, h.layout.MountOf(path)) && len(root) > longest {
			found, longest = &disks[i], len(root)
		}
	}
	if found == nil {
		return false
	}
	h.seen.disks.add(found.Path)
	// The largest block that divides each size keeps them exact.
	block := int64(blockBytes)
	for (found.Size|found.Used|found.Free)%block != 0 {
		block /= 2
	}
	setField(&answer.Bsize, block)
	setField(&answer.Frsize, block)
	answer.Blocks, answer.Bavail = uint64(found.Size/block), uint64(found.Free/block)
	answer.Bfree = uint64((found.Size - found.Used) / block)
	if found.Inodes > 0 {
		answer.Files, answer.Ffree = uint64(found.Inodes), uint64(found.FreeInodes)
	}
	return true
}

// setField sets a field whose type depends on the machine.
func setField[T ~int32 | ~uint32 | ~int64](field *T, value int64) { *field = T(value) }

const loadFile = "/proc/loadavg"

// onSystemInfo has sysinfo, from which getloadavg takes the load, agree with the /proc/loadavg that is given or recorded.
func (h *supplier) onSystemInfo(c *call) {
	const loadsOffset, one = 8, 1 << 16 // in struct sysinfo
	file, buffer := "", c.args[1]
	if !h.spec.Record {
		file = h.space.Inside(loadFile)
	} else if h.inputs.isOwnLogic(c) && (c.programName == "" || h.spec.Watch.Inputs.IsInterpreter(c.programName)) {
		unconfined(func() {
			file = h.inputs.captureKernelFile(loadFile, h.at.HostProc+"/loadavg", model.Input{Mode: 0o444})
		})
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

// onDisk replaces the answer of statfs with the host's.
func (h *supplier) onDisk(c *call) {
	path, ok := c.locate(c.file, true)
	if hostfs.Within(path, h.processList()) {
		path = h.at.Proc
	}
	buffer := c.args[2]
	if !ok || h.unnamed(path) {
		return
	}
	c.atExit = func(c *call) {
		var disk unix.Statfs_t
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&disk)), unsafe.Sizeof(disk))
		if c.Errno() != 0 {
			return
		}
		replaced := h.space.HostDisk(path, &disk) || path == h.at.Proc && unix.Statfs(path, &disk) == nil
		if !replaced && (len(h.spec.Disks) > 0 || h.spec.Record) {
			copy(raw, c.memory(buffer, len(raw)))
		}
		if h.spec.Record {
			h.inputs.captureDisk(c, path, &disk)
			replaced = true
		}
		if h.supplyDisk(path, &disk) || replaced {
			c.store(buffer, raw)
		}
	}
}
