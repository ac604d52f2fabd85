package seccomp

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// CallSite is the address from which this program makes its system calls, or zero if that is not known.
type CallSite uint64

// OwnCallSite finds that address in the kernel's account of the very call that reads it.
func OwnCallSite(proc string) CallSite {
	text, _ := os.ReadFile(proc + "/thread-self/syscall")
	address, _ := strconv.ParseUint(strings.TrimSpace(string(text[bytes.LastIndexByte(text, ' ')+1:])), 0, 64)
	return CallSite(address)
}

// UnlessOwn allows a call from this program, and gives any other a verdict. The tracer's own thread is under the
// filter too, and a traced call fails if there is no tracer, as the first execve would. If the address is not known,
// the part of the address space where no C library is mapped is allowed, so the reads of static programs are not seen.
func (s CallSite) UnlessOwn(verdict Program) Program {
	own, high := Return(unix.SECCOMP_RET_ALLOW), uint32(s>>32)
	if s == 0 {
		high = uint32(uint64(reflect.ValueOf(Install).Pointer()) >> 32)
	} else {
		own = slices.Concat(Load(CallerLowOffset), When(bpf.JumpEqual, uint32(s), own))
	}
	return slices.Concat(Load(CallerHighOffset), When(bpf.JumpEqual, high, own), verdict)
}
