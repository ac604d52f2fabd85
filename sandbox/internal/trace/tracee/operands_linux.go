package tracee

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/syscalls"
)

// This file works out which paths a call names, and what it does with them.

// Target is one path of a call.
type Target struct {
	syscalls.Operand
	Asked  string // as the call has it
	Named  string // the same, made absolute
	Path   string // as the command knows it
	Shown  string // the same, before any link in it is followed
	Follow bool   // a link at its end is followed
	Dotted bool   // it ends in . or .., which Path no longer shows
	File   string // what is to be used in its place, if anything
}

// Named returns an operand as an absolute path, with links not yet resolved.
// For what has no path, such as a pipe, that is its name under /proc.
func (c *Call) Named(o syscalls.Operand) (path string, ok bool) {
	if o.Path != 0 && (c.Args[o.Path] != 0 || o.FD == 0) {
		path, ok = c.Text(c.Args[o.Path])
		if !ok {
			return "", false
		}
	}
	return c.lastName.get([2]uint64{c.Args[o.Path], uint64(c.FolderOf(o))}, func() (string, bool) {
		return c.Absolute(c.FolderOf(o), path)
	})
}

// FolderOf returns the descriptor from which an operand's path starts.
func (c *Call) FolderOf(o syscalls.Operand) int {
	if o.FD == 0 {
		return unix.AT_FDCWD
	}
	return int(int32(c.Args[o.FD]))
}

// Locate is Named, with links resolved.
func (c *Call) Locate(o syscalls.Operand, followLast bool) (string, bool) {
	path, ok := c.Named(o)
	if !ok {
		return "", false
	}
	// A descriptor is the file itself, even where that is a link.
	byDescriptor := o.Path == 0 || c.Args[o.Path] == 0
	return c.Resolve(path, followLast && !byDescriptor), true
}

// Descriptor returns the link in /proc to the descriptor that is the call's first argument.
func (c *Call) Descriptor() string {
	return fmt.Sprintf("%s/%d/fd/%d", c.Proc, c.TID, int32(c.Args[1]))
}

// HasEmptyPath tells an empty path from one that could not be read.
func (c *Call) HasEmptyPath() bool {
	_, ok := c.Text(c.Args[c.File.Path])
	return ok
}

// CommandLine returns the first words of an execve's arguments, and the address of each.
func (c *Call) CommandLine(most int) (words []string, addresses []uint64) {
	// The list follows the path, and its first item is the program's own name.
	list := c.Memory(c.Args[c.File.Path+1], most*PointerSize)
	for ; len(list) >= PointerSize; list = list[PointerSize:] {
		address := binary.NativeEndian.Uint64(list)
		if address == 0 {
			break
		}
		// A word that is too long to read is left empty.
		text, _ := c.Text(address)
		words, addresses = append(words, text), append(addresses, address)
	}
	return words, addresses
}

// WholeList reads the arguments or the variables of an execve, however long they are. It returns none past the most
// that the kernel takes.
func (c *Call) WholeList(list syscalls.Argument) (texts []string) {
	const first, longest, most = 256, 128 << 10, 6 << 20
	for at, total := c.Args[list], 0; total <= most; at += PointerSize {
		pointer := c.Memory(at, PointerSize)
		if len(pointer) < PointerSize || binary.NativeEndian.Uint64(pointer) == 0 {
			return texts
		}
		text, _, ended := bytes.Cut(c.Memory(binary.NativeEndian.Uint64(pointer), first), []byte{0})
		if !ended {
			text, _, _ = bytes.Cut(c.Memory(binary.NativeEndian.Uint64(pointer), longest), []byte{0})
		}
		texts, total = append(texts, string(text)), total+len(text)+PointerSize
	}
	return nil
}

// IsOpen reports whether a call is any kind of open.
func (c *Call) IsOpen() bool {
	return c.Action == syscalls.Open || c.Action == syscalls.OpenHow || c.Action == syscalls.Creat
}

// OpenFlags returns O_PATH, with which nothing can be read or written, if the flags cannot be read.
func (c *Call) OpenFlags() uint64 {
	switch c.Action {
	case syscalls.Creat:
		return unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
	case syscalls.OpenHow:
		if how := c.Memory(c.Args[c.Flags], 8); len(how) == 8 {
			return binary.NativeEndian.Uint64(how)
		}
		return unix.O_PATH
	}
	return c.Args[c.Flags]
}

// ReadsFile reports whether a call opens a file only to read it.
func (c *Call) ReadsFile() bool {
	return c.IsOpen() && c.OpenFlags()&(unix.O_PATH|syscalls.WritingOpenFlags) == 0
}

// CreatesOnlyIfMissing recognises the open of flock(1), which only reads a file that is there.
func (c *Call) CreatesOnlyIfMissing() bool {
	return c.IsOpen() && c.OpenFlags()&(syscalls.WritingOpenFlags|unix.O_EXCL) == unix.O_CREAT
}

// Follows reports whether the call follows a link at the end of its path.
func (c *Call) Follows() bool { return !c.NoFollow && c.Args[c.Flags]&unix.AT_SYMLINK_NOFOLLOW == 0 }

// FollowsLast reports whether the call follows a link at the end of its first path.
func (c *Call) FollowsLast() bool {
	switch {
	case c.IsOpen():
		flags := c.OpenFlags()
		return flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	case c.Action == syscalls.Link:
		return c.Args[c.Flags]&unix.AT_SYMLINK_FOLLOW != 0
	}
	return c.Follows()
}

// Use is what a call does with a path.
type Use int

const (
	Reads    Use = iota
	Enters       // chdir and access, for which a merged folder must still be the host's
	Lists        // it opens a folder
	Creates      // it fails if anything is there
	Writes       // it keeps the content
	Replaces     // it drops the content, or makes a new file
	Removes
	Moves
	TakesName // it is the target of a rename
	Marks     // it changes the metadata
)

// Uses returns what a call does with each of its paths.
func (c *Call) Uses() (first, second Use) {
	switch c.Action {
	case syscalls.Open, syscalls.OpenHow, syscalls.Creat:
		switch flags := c.OpenFlags(); {
		case flags&unix.O_PATH != 0:
			return Reads, Reads
		case flags&unix.O_TMPFILE == unix.O_TMPFILE:
			return Writes, Reads
		case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
			return Creates, Reads
		case flags&unix.O_TRUNC != 0:
			return Replaces, Reads
		case flags&syscalls.WritingOpenFlags != 0:
			return Writes, Reads
		}
		return Lists, Reads
	case syscalls.MakeFolder, syscalls.MakeNode:
		return Creates, Reads
	case syscalls.Remove:
		return Removes, Reads
	case syscalls.Truncate:
		return Writes, Reads
	case syscalls.Metadata:
		return Marks, Reads
	case syscalls.Link:
		return Marks, Creates
	case syscalls.Rename:
		if c.Args[c.Flags]&unix.RENAME_EXCHANGE != 0 {
			return Moves, Moves
		}
		return Moves, TakesName
	case syscalls.ChangeFolder:
		return Enters, Reads
	}
	if c.Rights != 0 {
		return Enters, Reads
	}
	return Reads, Reads
}

// StartedWith returns the arguments and the variables of a program that has yet to run its first instruction. Its stack
// then holds their number, the addresses in each list with a zero after them, and further up the texts.
func (c *Call) StartedWith() (words, variables []string) {
	const page = 4096
	bottom := c.StackPointer()
	stack := c.Memory(bottom, int(page-bottom%page))
	for more := stack; len(more) > 0; stack = append(stack, more...) {
		more = c.Memory(bottom+uint64(len(stack)), page)
	}
	var lists [2][]string
	for at, list := PointerSize, 0; list < len(lists) && at+PointerSize <= len(stack); at += PointerSize {
		if address := binary.NativeEndian.Uint64(stack[at:]); address == 0 {
			list++
		} else if address-bottom < uint64(len(stack)) {
			text, _, _ := bytes.Cut(stack[address-bottom:], []byte{0})
			lists[list] = append(lists[list], string(text))
		}
	}
	return lists[0], lists[1]
}
