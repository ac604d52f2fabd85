package trace

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/unix"
)

// This file works out which paths a call names, and what it does with them.

// target is one path of a call.
type target struct {
	operand
	asked  string // as the call has it
	named  string // the same, made absolute
	path   string // as the command knows it
	shown  string // the same, before any link in it is followed
	follow bool   // a link at its end is followed
	dotted bool   // it ends in . or .., which path no longer shows
	file   string // what is to be used in its place, if anything
}

// named returns an operand as an absolute path, with links not yet resolved.
// For what has no path, such as a pipe, that is its name under /proc.
func (c *call) named(o operand) (path string, ok bool) {
	if o.path != 0 && (c.args[o.path] != 0 || o.fd == 0) {
		path, ok = c.text(c.args[o.path])
		if !ok {
			return "", false
		}
	}
	return c.lastName.get([2]uint64{c.args[o.path], uint64(c.folderOf(o))}, func() (string, bool) {
		return c.anchor(c.folderOf(o), path)
	})
}

// folderOf returns the descriptor from which an operand's path starts.
func (c *call) folderOf(o operand) int {
	if o.fd == 0 {
		return unix.AT_FDCWD
	}
	return int(int32(c.args[o.fd]))
}

func (c *call) locate(o operand, followLast bool) (string, bool) {
	path, ok := c.named(o)
	if !ok {
		return "", false
	}
	// A descriptor is the file itself, even where that is a link.
	byDescriptor := o.path == 0 || c.args[o.path] == 0
	return c.resolved(path, followLast && !byDescriptor), true
}

func (c *call) descriptor() string {
	return fmt.Sprintf("%s/%d/fd/%d", c.proc, c.tid, int32(c.args[1]))
}

// hasEmptyPath tells an empty path from one that could not be read.
func (c *call) hasEmptyPath() bool {
	_, ok := c.text(c.args[c.file.path])
	return ok
}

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

func (c *call) isOpen() bool {
	return c.action == actOpen || c.action == actOpenHow || c.action == actCreat
}

// openFlags returns O_PATH, with which nothing can be read or written, if the flags cannot be read.
func (c *call) openFlags() uint64 {
	switch c.action {
	case actCreat:
		return unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
	case actOpenHow:
		if how := c.memory(c.args[c.flags], 8); len(how) == 8 {
			return binary.NativeEndian.Uint64(how)
		}
		return unix.O_PATH
	}
	return c.args[c.flags]
}

func (c *call) readsFile() bool {
	return c.isOpen() && c.openFlags()&(unix.O_PATH|writingOpenFlags) == 0
}

// createsOnlyIfMissing recognises the open of flock(1), which only reads a file that is there.
func (c *call) createsOnlyIfMissing() bool {
	return c.isOpen() && c.openFlags()&(writingOpenFlags|unix.O_EXCL) == unix.O_CREAT
}

// follows reports whether the call follows a link at the end of its path.
func (c *call) follows() bool { return !c.noFollow && c.args[c.flags]&unix.AT_SYMLINK_NOFOLLOW == 0 }

// followsLast reports whether the call follows a link at the end of its first path.
func (c *call) followsLast() bool {
	switch {
	case c.isOpen():
		flags := c.openFlags()
		return flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	case c.action == actLink:
		return c.args[c.flags]&unix.AT_SYMLINK_FOLLOW != 0
	}
	return c.follows()
}

// use is what a call does with a path.
type use int

const (
	reads    use = iota
	enters       // chdir and access, for which a merged folder must still be the host's
	lists        // it opens a folder
	creates      // it fails if anything is there
	writes       // it keeps the content
	replaces     // it drops the content, or makes a new file
	removes
	moves
	takesName // it is the target of a rename
	marks     // it changes the metadata
)

func (c *call) uses() (first, second use) {
	switch c.action {
	case actOpen, actOpenHow, actCreat:
		switch flags := c.openFlags(); {
		case flags&unix.O_PATH != 0:
			return reads, reads
		case flags&unix.O_TMPFILE == unix.O_TMPFILE:
			return writes, reads
		case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
			return creates, reads
		case flags&unix.O_TRUNC != 0:
			return replaces, reads
		case flags&writingOpenFlags != 0:
			return writes, reads
		}
		return lists, reads
	case actMakeFolder, actMakeNode:
		return creates, reads
	case actRemove:
		return removes, reads
	case actTruncate:
		return writes, reads
	case actMetadata:
		return marks, reads
	case actLink:
		return marks, creates
	case actRename:
		if c.args[c.flags]&unix.RENAME_EXCHANGE != 0 {
			return moves, moves
		}
		return moves, takesName
	case actChangeFolder:
		return enters, reads
	}
	if c.rights != 0 {
		return enters, reads
	}
	return reads, reads
}
