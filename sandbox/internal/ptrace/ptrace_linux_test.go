package ptrace

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestMemoryIsReadUpToAPageThatCannotBe(t *testing.T) {
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(memory)
	if err := unix.Mprotect(memory[page:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	end := uint64(uintptr(unsafe.Pointer(&memory[0]))) + uint64(page)
	if !WriteMemory(os.Getpid(), end-4, []byte("last")) {
		t.Skip("process_vm_writev is refused here")
	}
	for _, c := range []struct {
		address uint64
		size    int
		want    string
	}{{end - 4, 2, "la"}, {end - 4, 256, "last"}, {end, 8, ""}, {0, 8, ""}} {
		if got := string(ReadMemory(os.Getpid(), c.address, c.size)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if WriteMemory(os.Getpid(), end-2, []byte("over")) {
		t.Error("a write that was cut short counts as whole")
	}
}
