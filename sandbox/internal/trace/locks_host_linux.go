package trace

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
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file makes the locks of a recording real. What it sends is sent, so it must stop at a lock that production
// holds, and production must stop at one that it holds.

func (h *lockHandler) lockOnHost(c *call, path string) {
	locks := h.space.HostLocks()
	unconfined(locks.Settle)
	host, hasOriginal := h.originalOf(path)
	lock, valid := requestedLock(c)
	switch {
	case !valid || h.unnamed(path):
		return
	case lock.Type == unix.F_UNLCK:
		c.later(func(*call) { unconfined(locks.Settle) })
		return
	case !h.space.Isolated(path):
		// The descriptor is open to the host's own file.
		c.later(func(c *call) { h.recordAgain(c, h.logical(path)) })
		return
	case !hasOriginal:
		return
	case asksAboutLock(c):
		h.showHostsLock(c, host, lock)
		return
	}
	var first bool
	var err error
	unconfined(func() { first, err = locks.Take(c.tid, host, c.descriptor(), lock) })
	switch {
	case err == unix.EAGAIN:
		h.onLockInUse(c)
	case err != nil:
		// To go on without the lock could do what the lock is there to prevent.
		c.refuse(unix.ENOLCK)
		h.hinder(model.ObstacleOtherAnswer, "a lock", host)
	default:
		descriptor := c.descriptor()
		c.later(func(c *call) {
			if first && c.Errno() == 0 {
				unconfined(func() { h.refreshCopy(path, host, descriptor) })
				h.recordAgain(c, host)
			}
			locks.EndCall(c.tid)
		})
	}
}

// catchUp is given the last path of each call. A folder or a pid file that serves as a lock comes and goes on the host
// while the command runs.
func (h *lockHandler) catchUp(c *call, to target) {
	if !h.spec.Record || h.level.UsesCopy() || !h.began || to.asked == "" {
		return
	}
	path := c.resolved(to.path, to.follow)
	if hostfs.Within(path, h.at.Scratch) || h.given.holds(path) || h.given.above[path] {
		return
	}
	for above := path; above != "/"; above = filepath.Dir(above) {
		if h.seen.touched(above) != nil {
			return
		}
	}
	unconfined(func() { h.space.CatchUp(path) })
}

// originalOf returns the path at which production has the file that the command has at an inside path.
func (h *lockHandler) originalOf(path string) (host string, exists bool) {
	if touch := h.seen.touched(path); touch != nil && touch.Replaced {
		return "", false
	}
	if rest, temporary := hostfs.Relative(path, h.at.Scratch+"/tmp"); temporary {
		return filepath.Join(hostfs.Resolve("/tmp"), rest), true
	}
	// SQLite's -shm file is memory that the users of a database share, and a lock on it says that its holder keeps that
	// memory up to date. The command shares none of its copy, so such a lock would mislead both sides.
	host = h.logical(path)
	return host, !hostfs.Within(path, h.at.Scratch) && !rootfs.KernelPath(host) && !strings.HasSuffix(host, "-shm")
}

// requestedLock reads a call's lock. It is not valid if the kernel is going to refuse the call.
func requestedLock(c *call) (lock rootfs.Lock, valid bool) {
	file := readOpenFile(c.descriptor())
	if file.flags&unix.O_PATH != 0 {
		return lock, false
	}
	if c.action == actFlock {
		types := map[int]int16{unix.LOCK_SH: unix.F_RDLCK, unix.LOCK_EX: unix.F_WRLCK, unix.LOCK_UN: unix.F_UNLCK}
		operation, valid := flockOperation(c)
		return rootfs.Lock{Flock: true, Type: types[operation]}, valid
	}
	var asked unix.Flock_t
	raw := bytesOf(&asked)
	if copy(raw, c.memory(c.args[3], len(raw))) < len(raw) {
		return lock, false
	}
	var stat unix.Stat_t
	unix.Stat(c.descriptor(), &stat)
	origin, valid := map[int16]int64{io.SeekStart: 0, io.SeekCurrent: file.position, io.SeekEnd: stat.Size}[asked.Whence]
	lock = rootfs.Lock{Type: asked.Type, Range: rootfs.Range{Start: origin + asked.Start, End: rootfs.WholeFile.End}}
	switch {
	case asked.Len < 0:
		lock.Start, lock.End = lock.Start+asked.Len, lock.Start
	case asked.Len > 0 && asked.Len < lock.End-lock.Start:
		lock.End = lock.Start + asked.Len
	}
	forbidden, isLock := map[int16]uint64{unix.F_RDLCK: unix.O_WRONLY, unix.F_WRLCK: unix.O_RDONLY}[lock.Type]
	allowed := isLock && (asksAboutLock(c) || file.flags&unix.O_ACCMODE != forbidden)
	return lock, valid && lock.Start >= 0 && (allowed || lock.Type == unix.F_UNLCK)
}

func bytesOf(lock *unix.Flock_t) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(lock)), unsafe.Sizeof(*lock))
}

// showHostsLock has F_GETLK report a lock of the host's, if none of the command's own is in the way.
func (h *lockHandler) showHostsLock(c *call, host string, lock rootfs.Lock) {
	buffer := c.args[3]
	c.later(func(c *call) {
		var answer unix.Flock_t
		copy(bytesOf(&answer), c.memory(buffer, len(bytesOf(&answer))))
		if c.Errno() != 0 || answer.Type != unix.F_UNLCK {
			return
		}
		var found *unix.Flock_t
		var inode uint64
		unconfined(func() { found, inode = h.space.HostLocks().Obstacle(host, lock) })
		if found == nil {
			return
		}
		if found.Pid == 0 {
			found.Pid = h.lockHolder(inode, found.Start)
		}
		c.store(buffer, bytesOf(found))
	})
}

// lockHolder finds the process that has a lock of fcntl, whose id the kernel keeps from another pid namespace.
// If there is none, it returns -1, as the kernel does for a lock with no one process.
func (h *lockHandler) lockHolder(inode uint64, start int64) int32 {
	table, _ := os.ReadFile(h.at.HostProc + "/locks")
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
func (h *lockHandler) refreshCopy(path, host, descriptor string) {
	touch := h.seen.touched(path)
	copied, err := os.Stat(descriptor)
	if err != nil || touch == nil || touch.Before == nil || touch.InPlace || !copied.Mode().IsRegular() ||
		!sameVersion(copied, touch.Before) {
		return
	}
	fd, err := h.space.HostLocks().Open(host)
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
		h.hinder(model.ObstacleOtherAnswer, "a read under a lock", host)
		return
	}
	touch.Before = refreshed
	if h.shadow != nil && hostfs.Within(path, h.at.Mirror) {
		h.shadow.NoteRefresh(path, refreshed)
	}
}

func sameVersion(a, b os.FileInfo) bool {
	return a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// recordAgain is called when a lock's call returns. If the file has changed since it was recorded, and not by the
// command's doing, it is the new content that the command reads under its lock.
func (h *lockHandler) recordAgain(c *call, host string) {
	input, inside := h.seen.captured().inputs[host], h.space.Inside(host)
	if c.Errno() != 0 || input == nil || input.Kind != model.InputRead || rootfs.KernelPath(host) {
		return
	}
	info, err := os.Stat(inside)
	if err != nil || info.ModTime().Equal(input.Modified) && info.Size() == input.Size {
		return
	}
	if touch := h.seen.touched(inside); touch != nil && (touch.Before == nil || !sameVersion(info, touch.Before)) {
		return
	}
	unconfined(func() {
		if data, cut, ok := h.inputs.readInput(inside, info.Size()); ok {
			input.Data, input.Cut, input.Size, input.Modified = data, cut, info.Size(), info.ModTime()
		}
	})
}
