package supply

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
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file gives a command what its spec states of the host: its name, its disks, its daemons' sockets and the
// CA certificates that it trusts.

// Supplier answers from the spec in place of the host.
type Supplier struct {
	*env.Env
	inputs   *inputs.Finder
	network  *stub.Network         // nil unless the spec needs one
	reopened map[string]*reopening // the given files that have later contents, once they have been opened
	changing map[string]int        // the place in Spec.Given of each that has later contents, or a first one
	listings map[descriptor]*listing
}

// New accepts nil for the network.
func New(e *env.Env, finder *inputs.Finder, network *stub.Network) *Supplier {
	h := &Supplier{
		Env: e, inputs: finder, network: network, reopened: map[string]*reopening{}, changing: map[string]int{},
		listings: map[descriptor]*listing{},
	}
	for i, g := range e.Spec.Given {
		if len(g.Then)+len(g.First) > 0 {
			h.changing[g.Path] = i
		}
	}
	return h
}

// ShowSupplied may choose the file for a call that only reads.
func (h *Supplier) ShowSupplied(c *tracee.Call, to *tracee.Target) {
	if to.Asked == "" || c.Action != syscalls.Look && !c.ReadsFile() {
		return
	}
	path := filepath.Clean(to.Path)
	if c.IsOpen() {
		to.File = h.laterContent(path)
	}
	if h.network == nil {
		return
	}
	switch {
	case h.Spec.Hostname != "" && (path == "/etc/hostname" || path == "/proc/sys/kernel/hostname"):
		if !h.Given.Holds(path) {
			to.File = filepath.Join(h.At.Scratch, HostnameFile)
		}
	case h.network.MayBeBundle(path):
		if content := h.Space.Inside(path); c.Action != syscalls.Look || unix.Access(content, unix.F_OK) != nil {
			var copied string
			env.Unconfined(func() { copied = h.network.Bundle(path, content) })
			if copied == "" {
				return
			}
			if h.Spec.Record && unix.Access(content, unix.F_OK) == nil {
				h.inputs.NoteInput(c, to) // A replay needs the file that the copy is made from.
			}
			to.File = copied
		}
	case c.Action == syscalls.Look && h.network.MayBeSocket(path):
		// A script often asks whether a daemon's socket is there before it connects.
		socket := stub.Destination{Network: "unix", Path: h.Space.Outside(h.Space.Inside(hostfs.Resolve(path)))}
		if route, _ := h.network.RouteOf(socket); route == stub.Stubbed {
			env.Unconfined(func() {
				local, _ := h.network.Open(socket, false, nil)
				to.File = local.Path
			})
		}
	}
}

// OnSystemName has uname give the host's name that the spec states.
func (h *Supplier) OnSystemName(c *tracee.Call) {
	const fieldBytes = 65 // of each field in struct utsname; the host's name is the second
	buffer := c.Args[1]
	if h.Spec.Record && !h.Tasks.IsBeneathSource(c.TID) {
		h.Seen.Captured().AskedName = true
	}
	if h.Spec.Hostname == "" {
		return
	}
	c.AtExit = func(c *tracee.Call) {
		if c.Errno() == 0 {
			c.Store(buffer+fieldBytes, append([]byte(h.Spec.Hostname), 0))
		}
	}
}

// supplyDisk changes the answer of statfs if the spec states the disk that holds a path. It reports whether it did.
func (h *Supplier) supplyDisk(path string, answer *unix.Statfs_t) bool {
	const blockBytes = 4096
	path = h.Space.Outside(path)
	if hostfs.Within(path, h.At.Scratch) {
		path = "/tmp"
	}
	var found *spec.Disk
	longest := -1
	disks := h.Spec.Disks
	if h.Spec.Record { // A second look must get the answer that was recorded.
		disks = slices.DeleteFunc(slices.Clone(h.Seen.Captured().Disks),
			func(d spec.Disk) bool { return d.Path != path })
	}
	for i, disk := range disks {
		root := hostfs.Resolve(disk.Path)
		if hostfs.Within(path, root) && hostfs.Within(root, h.Layout.MountOf(path)) && len(root) > longest {
			found, longest = &disks[i], len(root)
		}
	}
	if found == nil {
		return false
	}
	h.Seen.Disks.Add(found.Path)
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

// LoadFile holds the load that sysinfo must agree with.
const LoadFile = "/proc/loadavg"

// OnSystemInfo has sysinfo, from which getloadavg takes the load, agree with the /proc/loadavg that is given or
// recorded.
func (h *Supplier) OnSystemInfo(c *tracee.Call) {
	const loadsOffset, one = 8, 1 << 16 // in struct sysinfo
	file, buffer := "", c.Args[1]
	if !h.Spec.Record {
		file = h.Space.Inside(LoadFile)
	} else if h.inputs.IsOwnLogic(c) && (c.ProgramName == "" || h.Spec.Watch.Inputs.IsInterpreter(c.ProgramName)) {
		env.Unconfined(func() {
			// The C library also makes this call to learn the size of the memory, as for qsort.
			file = h.inputs.CaptureKernelFile(LoadFile, h.At.HostProc+"/loadavg", spec.Input{Mode: 0o444, Incidental: true})
		})
	}
	text, _ := os.ReadFile(file)
	var loads [3]float64
	if count, _ := fmt.Sscan(string(text), &loads[0], &loads[1], &loads[2]); count < len(loads) {
		return
	}
	c.AtExit = func(c *tracee.Call) {
		for i, load := range loads {
			c.Store(buffer+loadsOffset+8*uint64(i), binary.NativeEndian.AppendUint64(nil, uint64(math.Round(load*one))))
		}
	}
}

// OnDisk replaces the answer of statfs with the host's.
func (h *Supplier) OnDisk(c *tracee.Call) {
	path, ok := c.Locate(c.File, true)
	if hostfs.Within(path, h.ProcessList()) {
		path = h.At.Proc
	}
	buffer := c.Args[2]
	if !ok || h.IsUnnamed(path) {
		return
	}
	c.AtExit = func(c *tracee.Call) {
		var disk unix.Statfs_t
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&disk)), unsafe.Sizeof(disk))
		if c.Errno() != 0 {
			return
		}
		replaced := h.Space.HostDisk(path, &disk) || path == h.At.Proc && unix.Statfs(path, &disk) == nil
		if !replaced && (len(h.Spec.Disks) > 0 || h.Spec.Record) {
			copy(raw, c.Memory(buffer, len(raw)))
		}
		if h.Spec.Record {
			h.inputs.CaptureDisk(c, path, &disk)
			replaced = true
		}
		if h.supplyDisk(path, &disk) || replaced {
			c.Store(buffer, raw)
		}
	}
}
