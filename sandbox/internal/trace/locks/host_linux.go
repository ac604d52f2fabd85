package locks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file makes the locks of a recording real. What it sends is sent, so it must stop at a lock that production
// holds, and production must stop at one that it holds.

func (h *Handler) lockOnHost(c *tracee.Call, path string) {
	locks := h.Space.HostLocks()
	env.Unconfined(locks.Settle)
	host, hasOriginal := h.originalOf(path)
	lock, valid := requestedLock(c)
	switch {
	case !valid || h.IsUnnamed(path):
		return
	case lock.Type == unix.F_UNLCK:
		c.Later(func(*tracee.Call) { env.Unconfined(locks.Settle) })
		return
	case !h.Space.Isolated(path):
		// The descriptor is open to the host's own file.
		c.Later(func(c *tracee.Call) { h.recordAgain(c, h.Logical(path)) })
		return
	case !hasOriginal:
		return
	case AsksAboutLock(c):
		h.showHostLock(c, host, lock)
		return
	}
	var first bool
	var err error
	env.Unconfined(func() { first, err = locks.Take(c.TID, host, c.Descriptor(), lock) })
	switch {
	case err == unix.EAGAIN:
		h.onLockInUse(c)
	case err != nil:
		// To go on without the lock could do what the lock is there to prevent.
		c.Refuse(unix.ENOLCK)
		h.NoteObstacle(spec.ObstacleOtherAnswer, "a lock", host)
	default:
		descriptor := c.Descriptor()
		c.Later(func(c *tracee.Call) {
			if first && c.Errno() == 0 {
				env.Unconfined(func() { h.refreshCopy(path, host, descriptor) })
				h.recordAgain(c, host)
			}
			locks.EndCall(c.TID)
		})
	}
}

// CatchUp is given the last path of each call. A folder or a pid file that serves as a lock comes and goes on the host
// while the command runs.
func (h *Handler) CatchUp(c *tracee.Call, to tracee.Target) {
	if !h.Spec.Record || h.Level.UsesCopy() || !h.ScriptStarted || to.Asked == "" {
		return
	}
	path := c.Resolve(to.Path, to.Follow)
	if hostfs.Within(path, h.At.Scratch) || h.Given.Holds(path) || h.Given.Above[path] ||
		h.Seen.TouchedAtOrAbove(path) {
		return
	}
	env.Unconfined(func() { h.Space.CatchUp(path) })
}

// originalOf returns the path at which production has the file that the command has at an inside path.
func (h *Handler) originalOf(path string) (host string, exists bool) {
	if touch := h.Seen.Touched(path); touch != nil && touch.Replaced {
		return "", false
	}
	if rest, temporary := hostfs.Relative(path, h.At.Scratch+"/tmp"); temporary {
		return filepath.Join(hostfs.Resolve("/tmp"), rest), true
	}
	// SQLite's -shm file is memory that the users of a database share, and a lock on it says that its holder keeps that
	// memory up to date. The command shares none of its copy, so such a lock would mislead both sides.
	host = h.Logical(path)
	return host, !hostfs.Within(path, h.At.Scratch) && !rootfs.KernelPath(host) && !strings.HasSuffix(host, "-shm")
}

// requestedLock reads a call's lock. It is not valid if the kernel is going to refuse the call.
func requestedLock(c *tracee.Call) (lock rootfs.Lock, valid bool) {
	file := tracee.ReadOpenFile(c.Descriptor())
	if file.Flags&unix.O_PATH != 0 {
		return lock, false
	}
	if c.Action == syscalls.Flock {
		types := map[int]int16{unix.LOCK_SH: unix.F_RDLCK, unix.LOCK_EX: unix.F_WRLCK, unix.LOCK_UN: unix.F_UNLCK}
		operation, valid := flockOperation(c)
		return rootfs.Lock{Flock: true, Type: types[operation]}, valid
	}
	var asked unix.Flock_t
	raw := bytesOf(&asked)
	if copy(raw, c.Memory(c.Args[3], len(raw))) < len(raw) {
		return lock, false
	}
	var stat unix.Stat_t
	unix.Stat(c.Descriptor(), &stat)
	origin, valid := map[int16]int64{io.SeekStart: 0, io.SeekCurrent: file.Position,
		io.SeekEnd: stat.Size}[asked.Whence]
	lock = rootfs.Lock{Type: asked.Type, Range: rootfs.Range{Start: origin + asked.Start, End: rootfs.WholeFile.End}}
	switch {
	case asked.Len < 0:
		lock.Start, lock.End = lock.Start+asked.Len, lock.Start
	case asked.Len > 0 && asked.Len < lock.End-lock.Start:
		lock.End = lock.Start + asked.Len
	}
	forbidden, isLock := map[int16]uint64{unix.F_RDLCK: unix.O_WRONLY, unix.F_WRLCK: unix.O_RDONLY}[lock.Type]
	allowed := isLock && (AsksAboutLock(c) || file.Flags&unix.O_ACCMODE != forbidden)
	return lock, valid && lock.Start >= 0 && (allowed || lock.Type == unix.F_UNLCK)
}

func bytesOf(lock *unix.Flock_t) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(lock)), unsafe.Sizeof(*lock))
}

// showHostLock has F_GETLK report a lock of the host's, if none of the command's own is in the way.
func (h *Handler) showHostLock(c *tracee.Call, host string, lock rootfs.Lock) {
	buffer := c.Args[3]
	c.Later(func(c *tracee.Call) {
		var answer unix.Flock_t
		copy(bytesOf(&answer), c.Memory(buffer, len(bytesOf(&answer))))
		if c.Errno() != 0 || answer.Type != unix.F_UNLCK {
			return
		}
		var found *unix.Flock_t
		var inode uint64
		env.Unconfined(func() { found, inode = h.Space.HostLocks().Obstacle(host, lock) })
		if found == nil {
			return
		}
		if found.Pid == 0 {
			found.Pid = h.lockHolder(inode, found.Start)
		}
		c.Store(buffer, bytesOf(found))
	})
}

// lockHolder finds the process that has a lock of fcntl, whose id the kernel keeps from another pid namespace.
// If there is none, it returns -1, as the kernel does for a lock with no one process.
func (h *Handler) lockHolder(inode uint64, start int64) int32 {
	table, _ := os.ReadFile(h.At.HostProc + "/locks")
	for line := range strings.Lines(string(table)) {
		// The fields are: number, class, mode, type, process, major:minor:inode, start and end.
		if fields := strings.Fields(line); len(fields) == 8 && fields[1] == "POSIX" &&
			strings.HasSuffix(fields[5], fmt.Sprint(":", inode)) && fields[6] == fmt.Sprint(start) {
			pid, _ := strconv.Atoi(fields[4])
			return int32(pid)
		}
	}
	return -1
}

// refreshCopy is called when a lock has been taken. The copy was made as the file was opened, and the last holder of
// the lock may have written since. The command must see that, or it could do again what that holder has done.
func (h *Handler) refreshCopy(path, host, descriptor string) {
	touch := h.Seen.Touched(path)
	copied, err := os.Stat(descriptor)
	if err != nil || touch == nil || touch.Before == nil || touch.InPlace || !copied.Mode().IsRegular() ||
		!sameVersion(copied, touch.Before) {
		return
	}
	fd, err := h.Space.HostLocks().Open(host)
	if err != nil {
		return
	}
	source := os.NewFile(uintptr(fd), host)
	defer source.Close()
	original, err := source.Stat()
	if err != nil || sameVersion(original, copied) {
		return
	}
	dest, err := os.OpenFile(descriptor, os.O_WRONLY, 0)
	if err == nil {
		size, failed := io.Copy(dest, source)
		err = errors.Join(failed, dest.Truncate(size), dest.Close())
		os.Chtimes(descriptor, time.Time{}, original.ModTime())
	}
	refreshed, failed := os.Stat(descriptor)
	if err != nil || failed != nil {
		h.NoteObstacle(spec.ObstacleOtherAnswer, "a read under a lock", host)
		return
	}
	touch.Before = refreshed
	if h.Shadow != nil && hostfs.Within(path, h.At.Mirror) {
		h.Shadow.NoteRefresh(path, refreshed)
	}
}

func sameVersion(a, b os.FileInfo) bool {
	return a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// recordAgain is called when a lock's call returns. If the file has changed since it was recorded, and not by the
// command's doing, it is the new content that the command reads under its lock.
func (h *Handler) recordAgain(c *tracee.Call, host string) {
	input, inside := h.Seen.Captured().InputsByPath[host], h.Space.Inside(host)
	if c.Errno() != 0 || input == nil || input.Kind != spec.InputRead || rootfs.KernelPath(host) {
		return
	}
	info, err := os.Stat(inside)
	if err != nil || info.ModTime().Equal(input.Modified) && info.Size() == input.Size {
		return
	}
	if touch := h.Seen.Touched(inside); touch != nil && (touch.Before == nil || !sameVersion(info, touch.Before)) {
		return
	}
	env.Unconfined(func() {
		if data, cut, ok := h.inputs.ReadInput(inside, info.Size()); ok {
			input.Data, input.Cut, input.Size, input.Modified = data, cut, info.Size(), info.ModTime()
		}
	})
}
