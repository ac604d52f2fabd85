package seccomp

import (
	"maps"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	NumberOffset     = 0
	ArchOffset       = 4
	CallerLowOffset  = 8
	CallerHighOffset = 12
	ArgumentsOffset  = 16
	X32Bit           = 0x40000000
)

// Program is a seccomp filter, or a part of one.
type Program []bpf.Instruction

// Load loads the word at an offset in struct seccomp_data.
func Load(offset uint32) Program { return Program{bpf.LoadAbsolute{Off: offset, Size: 4}} }

// LoadArgument loads the lower half of an argument, by its position from 1.
func LoadArgument(a int) Program { return Load(ArgumentsOffset + 8*uint32(a-1)) }

// Return ends the filter with a verdict.
func Return(verdict uint32) Program { return Program{bpf.RetConstant{Val: verdict}} }

// When runs the block if the loaded value passes the test, and skips it otherwise.
func When(test bpf.JumpTest, value uint32, block Program) Program {
	return append(Program{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(block))}}, block...)
}

// OnAnyOf gives a verdict if an argument has one of some values, and otherwise goes on.
func OnAnyOf(a int, values []uint32, verdict Program) Program {
	p := LoadArgument(a)
	for _, value := range values {
		p = append(p, When(bpf.JumpEqual, value, verdict)...)
	}
	return p
}

// ByNumber runs the block for the loaded number of a system call. It goes on if that block is nil or missing.
func ByNumber(blocks map[int]Program) (p Program) {
	// Calls with the same block share one copy, since the kernel compiles the filter for every command.
	type group struct {
		numbers []uint32
		block   Program
	}
	var groups []group
	for _, number := range slices.Sorted(maps.Keys(blocks)) {
		block := blocks[number]
		if i := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.block, block) }); i >= 0 {
			groups[i].numbers = append(groups[i].numbers, uint32(number))
		} else if block != nil {
			groups = append(groups, group{[]uint32{uint32(number)}, block})
		}
	}
	for _, g := range groups {
		last := len(g.numbers) - 1
		for i, number := range g.numbers[:last] {
			p = append(p, bpf.JumpIf{Cond: bpf.JumpEqual, Val: number, SkipTrue: uint8(last - i)})
		}
		p = append(p, When(bpf.JumpEqual, g.numbers[last], g.block)...)
	}
	return p
}

// Install returns a listener's descriptor, if the flags ask for one.
func Install(p Program, flags uintptr) (listener int, err error) {
	raw, err := bpf.Assemble(p)
	if err != nil {
		return -1, err
	}
	instructions := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		instructions[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	code := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	// Without this flag, older kernels slow the command with a mitigation that is meant for hostile code.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&code)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
