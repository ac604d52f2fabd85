package trampoline

//lint:file-ignore U1000 Some constants are used only by the assembly code, which the linter does not read.

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are for the assembly code.
const (
	sysStat, sysLstat, sysFstat, sysFstatat = unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT
	sysGetdents, sysOpenat                  = unix.SYS_GETDENTS64, unix.SYS_OPENAT
	writing                                 = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	atCwd, atNoFollow, atEmptyPath          = unix.AT_FDCWD, unix.AT_SYMLINK_NOFOLLOW, unix.AT_EMPTY_PATH
	notFound                                = -int64(unix.ENOENT)
	typeMask, typeFolder, typeFile          = unix.S_IFMT, unix.S_IFDIR, unix.S_IFREG

	statDevice, statMode       = unsafe.Offsetof(unix.Stat_t{}.Dev), unsafe.Offsetof(unix.Stat_t{}.Mode)
	statAccessed, statModified = unsafe.Offsetof(unix.Stat_t{}.Atim), unsafe.Offsetof(unix.Stat_t{}.Mtim)
	statChanged, statBytes     = unsafe.Offsetof(unix.Stat_t{}.Ctim), unsafe.Sizeof(unix.Stat_t{})
)

// codeAddress returns where this program has the assembly code, which it never runs itself.
func codeAddress() *[codeBytes]byte

func machineCode() []byte { return codeAddress()[:] }

// Serves reports whether the code can answer a system call.
func Serves(number int) bool {
	return slices.Contains([]int{sysStat, sysLstat, sysFstat, sysFstatat, sysGetdents, sysOpenat}, number)
}

// IsMarked reports whether the code makes a system call itself, with the Mark.
func IsMarked(number int) bool {
	return slices.Contains([]int{sysFstatat, sysGetdents, sysOpenat}, number)
}

const moveBytes, callBytes = 5, 2

// Fits reports whether the call directly follows an instruction that loads its number, or AT_FDCWD as its folder, as it
// does in the usual C libraries. Each is as long as a jump, and works the same at any address.
func (s Site) Fits(code []byte) bool {
	const (
		prefixForR8 = 0x41                   // After this byte, the same ones load another register.
		loadFolder  = "\xbf\x9c\xff\xff\xff" // mov $AT_FDCWD, %edi
		call        = "\x0f\x05"             // syscall
	)
	loadNumber := string(binary.LittleEndian.AppendUint32([]byte{0xb8}, uint32(s.Number))) // mov $number, %eax
	return len(code) == SiteBytes && code[0] != prefixForR8 &&
		(string(code[1:]) == loadNumber+call || string(code[1:]) == loadFolder+call)
}

// Hook returns the writes that lead a site to the page: the first is to the page, and the second replaces the site's
// code. It returns false if the page is full, or too far away for a jump.
func (p *Page) Hook(s Site, code []byte) (entry, jump Write, ok bool) {
	call := s.End - callBytes
	if distance := int64(call - p.address); p.entries == maxEntries || max(distance, -distance) > 1<<31-PageBytes {
		return Write{}, Write{}, false
	}
	const start = SiteBytes - callBytes - moveBytes
	entry.Address = p.address + uint64(unsafe.Offsetof(p.content.entries)) + uint64(p.entries*entryBytes)
	entry.Data = slices.Clone(code[start : start+moveBytes])
	p.entries++
	// A system call destroys these two registers, so they are free.
	entry.addRelative(call, 0x48, 0x8d, 0x0d)      // lea call(%rip), %rcx
	entry.addRelative(p.address, 0x4c, 0x8d, 0x1d) // lea page(%rip), %r11
	entry.addRelative(p.address, 0xe9)             // jmp page

	jump = Write{s.End - SiteBytes, slices.Clone(code[:start])}
	jump.addRelative(entry.Address, 0xe9)
	jump.Data = append(jump.Data, code[start+moveBytes:]...)
	return entry, jump, true
}

// addRelative adds an instruction whose last four bytes are the distance from its own end to a target.
func (w *Write) addRelative(target uint64, opcode ...byte) {
	w.Data = append(w.Data, opcode...)
	w.Data = binary.LittleEndian.AppendUint32(w.Data, uint32(target-w.Address-uint64(len(w.Data))-4))
}
