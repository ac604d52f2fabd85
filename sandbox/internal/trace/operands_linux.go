package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// This file reads the arguments of a stopped call, and works out which paths they name.

// memory reads as much of the task's memory as there is, up to size.
func (c *call) memory(address uint64, size int) []byte {
	if c.draft != nil {
		rest := c.draft[address-c.args[c.status]:]
		return rest[:min(size, len(rest))]
	}
	buffer := make([]byte, size)
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(size)
	// A transfer is all or nothing for each piece, so the first piece ends with its page.
	first := min(size, 4096-int(address%4096))
	remote := []unix.RemoteIovec{
		{Base: uintptr(address), Len: first},
		{Base: uintptr(address) + uintptr(first), Len: size - first},
	}
	got, _ := unix.ProcessVMReadv(c.tid, local, remote, 0)
	return buffer[:max(got, 0)]
}

// memo holds the last answer to a question that several checks of one call ask, each time at the cost of a system call.
type memo[K comparable] struct {
	key   K
	value string
	known bool
}

func (m *memo[K]) get(key K, find func() (string, bool)) (string, bool) {
	if !m.known || m.key != key {
		m.value, m.known = find()
		m.key = key
	}
	return m.value, m.known
}

func (c *call) text(address uint64) (string, bool) {
	return c.lastText.get(address, func() (string, bool) { return c.readText(address) })
}

func (c *call) readText(address uint64) (string, bool) {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, ended := bytes.Cut(c.memory(address, size), []byte{0}); ended {
			return string(text), true
		}
	}
	return "", false
}

// named returns an operand as an absolute path, with links not yet resolved.
// For what has no path, such as a pipe, that is its name under /proc.
func (t *tracer) named(c *call, o operand) (path string, ok bool) {
	if o.path != 0 && (c.args[o.path] != 0 || o.fd == 0) {
		if path, ok = c.text(c.args[o.path]); !ok {
			return "", false
		}
	}
	return c.lastName.get([2]uint64{c.args[o.path], uint64(c.folderOf(o))}, func() (string, bool) {
		return t.anchor(c.tid, c.folderOf(o), path)
	})
}

// folderOf returns the descriptor from which an operand's path starts.
func (c *call) folderOf(o operand) int {
	if o.fd == 0 {
		return unix.AT_FDCWD
	}
	return int(int32(c.args[o.fd]))
}

func (t *tracer) anchor(tid, fd int, path string) (string, bool) {
	if strings.HasPrefix(path, "/") {
		return path, true
	}
	link := t.folderLink(tid, fd)
	base, err := os.Readlink(link)
	switch {
	case err != nil:
		return "", false
	case !strings.HasPrefix(base, "/") || path == "" && strings.HasSuffix(base, " (deleted)") &&
		unix.Access(base, unix.F_OK) != nil:
		return link + "/unnamed", true
	case path == "":
		return base, true
	}
	return base + "/" + path, true
}

// folderLink returns the link to a task's descriptor, or to its working folder.
func (t *tracer) folderLink(tid, fd int) string {
	if fd == unix.AT_FDCWD {
		return fmt.Sprintf("%s/%d/cwd", t.at.Proc, tid)
	}
	return fmt.Sprintf("%s/%d/fd/%d", t.at.Proc, tid, fd)
}

// resolved follows links as the task would, for which /proc/self is another process.
func (t *tracer) resolved(tid int, path string, followLast bool) string {
	return hostfs.ResolveWith(path, followLast, t.linkReader(tid))
}

func (t *tracer) linkReader(tid int) func(link string) (string, bool) {
	return func(link string) (string, bool) {
		var buffer [unix.PathMax]byte
		if link == t.at.Proc+"/self" || link == t.at.Proc+"/thread-self" {
			return fmt.Sprint(tid), true
		}
		size, err := unix.Readlink(link, buffer[:])
		if err != nil {
			return "", false
		}
		target := string(buffer[:size])
		return target, !t.unnamed(link) ||
			strings.HasPrefix(target, "/") && unix.Access(target, unix.F_OK) != unix.ENOENT
	}
}

// unnamed reports whether a path stands for an open file that has no name: a pipe, a socket, a removed file.
func (t *tracer) unnamed(path string) bool {
	return hostfs.Within(path, t.at.Proc) && strings.Contains(path, "/fd/")
}

func (t *tracer) locate(c *call, o operand, followLast bool) (string, bool) {
	path, ok := t.named(c, o)
	if !ok {
		return "", false
	}
	// A descriptor is the file itself, even where that is a link.
	byDescriptor := o.path == 0 || c.args[o.path] == 0
	return t.resolved(c.tid, path, followLast && !byDescriptor), true
}

// pointerSize is that of every machine that the tracer knows.
const pointerSize = 8

// commandLine returns the first words of an execve's arguments, and the address of each.
func (c *call) commandLine(most int) (words []string, addresses []uint64) {
	// The list follows the path, and its first item is the program's own name.
	list := c.memory(c.args[c.file.path+1], most*pointerSize)
	for ; len(list) >= pointerSize; list = list[pointerSize:] {
		address := binary.NativeEndian.Uint64(list)
		if address == 0 {
			break
		}
		// A word that is too long to read is left empty.
		text, _ := c.text(address)
		words, addresses = append(words, text), append(addresses, address)
	}
	return words, addresses
}
