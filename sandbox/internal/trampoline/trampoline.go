// Package trampoline builds a page of machine code with which a traced process answers its own ordinary stat calls,
// and opens the files of its interpreter's library.
//
// A stop for the tracer costs over ten times as much as a stat. So the tracer maps this page into the process, and
// makes the C library jump there just before each such call. The code makes the call with a mark that the seccomp filter
// lets through. If Rules show that the tracer would have done nothing but correct a device number, the code does that
// itself. In every other case it jumps back to the library's own instruction, where the call is made again and traced.
//
// There is code for amd64 only. Elsewhere Serves is always false.
package trampoline

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"unsafe"
)

// Mark is put in the upper half of a call's first argument. That is a descriptor, of which the kernel reads only the
// lower half. Every call sets that register, so a signal handler cannot inherit the mark by accident.
const Mark = 0x67617465

// Rules say which answers the tracer need not see. They apply only to a folder, or a regular file that nobody may
// execute, whose path has no "bin/"; and to any file that is named by its descriptor.
type Rules struct {
	// Devices gives the number to report for each device. The tracer sees the files on any other.
	Devices map[uint64]uint64
	// The tracer sees a path that has one of these endings. Only their last two bytes are compared.
	Endings []string
	// Endings do not count at or beneath these folders. Until EndStartUp, nor does the tracer see what is missing there.
	Library []string
	// Opens says that the tracer need not see a file in the library being opened to be read.
	Opens bool
	// If Recent is set, the tracer sees each file that has a time from that second on.
	Recent int64
}

// PageBytes is the size of the memory that the code needs, which must be readable, writable and executable.
const PageBytes = 4096

const (
	maxDevices, maxEndings, maxEntries = 32, 128, 12
	codeBytes, entryBytes              = 1024, 32
)

// layout is the content of the page. The assembly code has its offsets from go_asm.h.
type layout struct {
	code    [codeBytes]byte
	entries [maxEntries][entryBytes]byte // one for each place that jumps here
	recent  int64
	// Each list ends with a zero.
	devices [maxDevices + 1][2]uint64
	endings [maxEndings + 1]uint16
	library [1792]byte // each folder is followed by a zero

	off, paused, opens, startUp bool
	emptyPath                   byte
}

// Site is a place at which a process has made a system call.
type Site struct {
	Number int
	End    uint64 // the address after the instruction
}

// SiteBytes is how many bytes of the code before a site's end must be given to Fits and Hook.
const SiteBytes = 8

// Write is a change to the memory of the process.
type Write struct {
	Address uint64
	Data    []byte
}

// Page is the code and its rules, in one process.
type Page struct {
	address uint64
	content layout
	entries int
}

// New returns nil if the endings do not fit. Devices and folders that do not fit are left to the tracer.
func New(rules Rules) *Page {
	p := &Page{content: layout{recent: math.MaxInt64, startUp: true, opens: rules.Opens}}
	copy(p.content.code[:], machineCode())
	if rules.Recent != 0 {
		p.content.recent = rules.Recent
	}
	devices := slices.Sorted(maps.Keys(rules.Devices))
	for i, device := range devices[:min(len(devices), maxDevices)] {
		p.content.devices[i] = [2]uint64{device, rules.Devices[device]}
	}
	endings := map[uint16]bool{}
	for _, ending := range rules.Endings {
		if len(ending) < 2 {
			return nil
		}
		endings[binary.NativeEndian.Uint16([]byte(ending[len(ending)-2:]))] = true
	}
	if len(endings) > maxEndings {
		return nil
	}
	copy(p.content.endings[:], slices.Sorted(maps.Keys(endings)))
	library := p.content.library[:0]
	for _, folder := range rules.Library {
		if item := folder + "\x00"; folder != "" && len(library)+len(item) < cap(library) {
			library = append(library, item...)
		}
	}
	return p
}

// Place is told where the process has mapped the page, and returns what to write there.
func (p *Page) Place(address uint64) Write {
	p.address = address
	return Write{address, unsafe.Slice((*byte)(unsafe.Pointer(&p.content)), unsafe.Sizeof(p.content))}
}

// IsIn reports whether a process has the page, which it keeps across a fork and loses at an exec.
func (p *Page) IsIn(memory func(address uint64, size int) []byte) bool {
	return p.address != 0 && bytes.Equal(memory(p.address, codeBytes), p.content.code[:])
}

// EndStartUp returns the write after which the tracer sees every path that is missing.
func (p *Page) EndStartUp() Write {
	p.content.startUp = false
	return Write{p.address + uint64(unsafe.Offsetof(p.content.startUp)), []byte{0}}
}

// Pause returns the write after which the tracer sees every stat and open, or that undoes this.
func (p *Page) Pause(paused bool) Write {
	write := Write{p.address + uint64(unsafe.Offsetof(p.content.paused)), []byte{0}}
	if paused {
		write.Data[0] = 1
	}
	return write
}

// TurnOff returns the write after which the tracer sees every call.
func (p *Page) TurnOff() Write {
	return Write{p.address + uint64(unsafe.Offsetof(p.content.off)), []byte{1}}
}
