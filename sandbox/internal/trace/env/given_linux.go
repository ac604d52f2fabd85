package env

import (
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Given indexes those by path, since a recording may give thousands of files.
type Given struct {
	paths, Denied map[string]bool
	Above         map[string]bool // the folders on the way to a given path
	// ByPath has each under its own path, and under that with the links in its folders resolved.
	ByPath map[string]*spec.Given
	// Described holds the last names of those for which stat is to be corrected.
	Described map[string]bool
}

func indexGiven(given []spec.Given) Given {
	index := Given{
		paths: map[string]bool{}, Denied: map[string]bool{}, Above: map[string]bool{}, ByPath: map[string]*spec.Given{},
		Described: map[string]bool{},
	}
	var folders hostfs.Resolver
	for i, g := range given {
		for dir := filepath.Dir(g.Path); !index.Above[dir]; dir = filepath.Dir(dir) {
			index.Above[dir] = true
		}
		place := folders.ResolveParent(g.Path)
		index.paths[g.Path] = true
		index.ByPath[g.Path], index.ByPath[place] = &given[i], &given[i]
		if g.Denied {
			index.Denied[g.Path], index.Denied[place] = true, true
		}
		if g.Owner.Set || g.Stat != (spec.Stat{}) {
			index.Described[filepath.Base(g.Path)] = true
		}
	}
	return index
}

// Holds reports whether a path is given, or is in a given folder.
func (g Given) Holds(path string) bool {
	return hostfs.AtOrAbove(path, func(path string) bool { return g.paths[path] })
}

// IsGiven reports whether the spec decides what is at a path.
func (e *Env) IsGiven(path string) bool {
	if path == "/proc" && e.Spec.HideProcesses || e.Given.Holds(path) {
		return true
	}
	return hostfs.AtOrAbove(hostfs.ResolveParent(path), func(path string) bool { return e.Given.ByPath[path] != nil })
}

// ProcessFolder returns the folder of the process to which a clean path belongs, as in /proc/1, or else "".
func ProcessFolder(path string) string {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	id, _, _ := strings.Cut(rest, "/")
	if _, err := strconv.Atoi(id); !inProc || err != nil {
		return ""
	}
	return "/proc/" + id
}

// TypeBits holds what st_mode has for each of spec.SpecialTypes, and for a regular file.
var TypeBits = map[fs.FileMode]uint32{
	0: unix.S_IFREG, fs.ModeSocket: unix.S_IFSOCK, fs.ModeNamedPipe: unix.S_IFIFO, fs.ModeDevice: unix.S_IFBLK,
	fs.ModeDevice | fs.ModeCharDevice: unix.S_IFCHR,
}

// CorrectStat changes the answer of a call of the stat family. With retype, a Type of zero stands for a regular file.
func CorrectStat(c *tracee.Call, owner spec.Stated, stated spec.Stat, retype bool) {
	if c.Status == 0 {
		return
	}
	buffer, isStatx := c.Args[c.Status], c.Number() == unix.SYS_STATX
	c.Later(func(c *tracee.Call) {
		if c.Errno() != 0 {
			return
		}
		var old unix.Stat_t
		var extended unix.Statx_t
		// Both machines that the tracer knows are little-endian, so a narrower field takes the first bytes.
		store := func(number spec.Stated, offset, size, statxOffset, statxSize uintptr) {
			if isStatx {
				offset, size = statxOffset, statxSize
			}
			if number.Set {
				c.Store(buffer+uint64(offset), binary.LittleEndian.AppendUint64(nil, uint64(number.Value))[:size])
			}
		}
		store(owner, unsafe.Offsetof(old.Uid), 4, unsafe.Offsetof(extended.Uid), 4)
		store(stated.Group, unsafe.Offsetof(old.Gid), 4, unsafe.Offsetof(extended.Gid), 4)
		store(stated.Size, unsafe.Offsetof(old.Size), 8, unsafe.Offsetof(extended.Size), 8)
		store(stated.Blocks, unsafe.Offsetof(old.Blocks), 8, unsafe.Offsetof(extended.Blocks), 8)
		store(stated.Inode, unsafe.Offsetof(old.Ino), 8, unsafe.Offsetof(extended.Ino), 8)
		store(stated.Links, unsafe.Offsetof(old.Nlink), unsafe.Sizeof(old.Nlink), unsafe.Offsetof(extended.Nlink), 4)
		device := stated.Device
		if number := uint64(device.Value); isStatx {
			device.Value = int64(unix.Minor(number))<<32 | int64(unix.Major(number))
		}
		store(device, unsafe.Offsetof(old.Dev), 8, unsafe.Offsetof(extended.Dev_major), 8)
		if stated.Type == 0 && !retype {
			return
		}
		at := unsafe.Offsetof(old.Mode)
		if isStatx {
			at = unsafe.Offsetof(extended.Mode)
		}
		if mode := c.Memory(buffer+uint64(at), 2); len(mode) == 2 {
			store(spec.State(uint32(binary.LittleEndian.Uint16(mode))&^unix.S_IFMT|TypeBits[stated.Type]), at, 2, at, 2)
		}
	})
}
