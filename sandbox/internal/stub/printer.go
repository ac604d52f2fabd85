package stub

import (
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// This file makes the printer: a program of about 400 bytes that prints an answer which the tracer has put into its memory.
// It starts far sooner than the gate's own binary, which it becomes if there is no tracer.

const (
	// Printer is the name of that program in the folder of tools.
	Printer = "print"
	// PrinterEntry is the address of its first instruction, by which the tracer knows it.
	PrinterEntry = printerAddress + printerHeaderBytes
	// AnswerAddress is where it finds its answer. That starts with four words of four bytes: the exit code plus 1, the sizes
	// of stdout and stderr, and 0. A struct timespec for the delay follows, and then the two streams.
	AnswerAddress = 0x1000_0000

	printerAddress     = 0x20_0000
	printerHeaderBytes = 64 + 3*56
	maxPrinted         = 16 << 20
)

// hasPrinter reports whether there is a printer for this machine.
func hasPrinter() bool { return runtime.GOOS == "linux" && printerCode[runtime.GOARCH] != nil }

// PrinterFile returns the printer, given the sandbox's folder of tools.
func PrinterFile(tools string) spec.Given {
	return spec.Given{Data: printerFor(runtime.GOARCH, filepath.Join(tools, Executable)), Mode: new(fs.FileMode(0o755))}
}

// printerFor lays the file out as elf(5) describes. Package debug/elf is not used, since its init would run in every helper.
func printerFor(arch, fallback string) []byte {
	type segment struct {
		Type, Flags                                               uint32
		Offset, Address, Physical, FileSize, MemorySize, Aligning uint64
	}
	type header struct {
		Ident                                         [16]byte
		Type, Machine                                 uint16
		Version                                       uint32
		Entry, SegmentsAt, SectionsAt                 uint64
		Flags                                         uint32
		Size, SegmentSize, SegmentCount               uint16
		SectionSize, SectionCount, SectionNamesNumber uint16
		Segments                                      [3]segment
	}
	const (
		executable, loaded, stack = 2, 1, 0x6474e551
		read, write, execute      = 4, 2, 1
		largestPage               = 64 << 10
	)
	body := slices.Concat(printerCode[arch], []byte(fallback), []byte{0})
	size := uint64(printerHeaderBytes + len(body))
	file, _ := binary.Append(nil, binary.LittleEndian, header{ // cannot fail on this type
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, // 64 bits, little-endian, version 1
		Type:  executable, Machine: map[string]uint16{"amd64": 62, "arm64": 183}[arch], Version: 1,
		Entry: PrinterEntry, SegmentsAt: 64, Size: 64, SegmentSize: 56, SegmentCount: 3,
		Segments: [3]segment{
			{Type: loaded, Flags: read | execute, Address: printerAddress, FileSize: size, MemorySize: size, Aligning: largestPage},
			{Type: loaded, Flags: read | write, Address: AnswerAddress, MemorySize: maxPrinted + largestPage, Aligning: largestPage},
			{Type: stack, Flags: read | write},
		},
	})
	return append(file, body...)
}

// packAnswer returns what the printer expects at AnswerAddress. The streams may hold maxPrinted bytes together.
func packAnswer(status int, delay time.Duration, stdout, stderr []byte) []byte {
	var head []byte
	for _, word := range []int{int(uint8(status)) + 1, len(stdout), len(stderr), 0} {
		head = binary.LittleEndian.AppendUint32(head, uint32(word))
	}
	for _, part := range []time.Duration{delay / time.Second, delay % time.Second} {
		head = binary.LittleEndian.AppendUint64(head, uint64(part))
	}
	return slices.Concat(head, stdout, stderr)
}
