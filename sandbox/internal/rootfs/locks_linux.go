package rootfs

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// HostLocks repeats on the host's files the locks that a command takes on their copies. A lock on an overlay, or on a
// file in a mirror, would otherwise neither meet the host's locks nor keep a process of the host's out.
//
// The kernel keeps the command's own locks, with all its rules for dup, fork, close and exit. So a lock on the host
// is taken just before the command's, and is given up once a look at the copy shows that the command's has gone.
//
// It is safe for concurrent use. Only EndCall may be called on a thread that is confined.
type HostLocks struct {
	// mountOf returns a folder that is the host's own, and a path from there. If it is nil, the host's tree is the root.
	mountOf func(path string) (folder, rest string)

	mu      sync.Mutex
	held    map[lockedName]*lockedFile
	calling map[int]*lockedFile // by task, while the command's own call has not returned
	polling bool
}

// Lock is a request for a lock.
type Lock struct {
	Flock bool  // it is one of flock, which the kernel keeps apart from those of fcntl
	Type  int16 // F_RDLCK or F_WRLCK
	Range       // for fcntl
}

// Range is the bytes from Start to just before End.
type Range struct{ Start, End int64 }

// WholeFile includes the bytes that the file does not have yet.
var WholeFile = Range{0, math.MaxInt64}

func (r Range) request(kind int16) *unix.Flock_t {
	if r.End == WholeFile.End {
		return &unix.Flock_t{Type: kind, Start: r.Start}
	}
	return &unix.Flock_t{Type: kind, Start: r.Start, Len: r.End - r.Start}
}

type lockedName struct {
	path  string
	flock bool
}

// lockedFile is a file of the host's and its copy, as descriptors.
type lockedFile struct {
	lockedName
	host, copy int
	writable   bool  // host is open for writing
	flockType  int16 // of the flock on host
}

// errNoFile means that the host has nothing to lock at a path.
var errNoFile = errors.New("the host has no such file")

// Take takes the lock on the host's file at a path, for a task that is about to take it on a copy. It never waits:
// the error is EAGAIN if another process is in the way. It reports whether the host's file was not locked before.
// Unless there is an error, EndCall must follow.
func (h *HostLocks) Take(tid int, path, copied string, lock Lock) (first bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := lockedName{path, lock.Flock}
	file := h.held[name]
	first = file == nil
	if first {
		file, err = h.track(name, copied)
		if errors.Is(err, errNoFile) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	err = file.take(lock)
	// A write lock of fcntl needs a file that is open for writing, and so does an exclusive flock over NFS.
	if err == unix.EBADF && !file.writable {
		if err = h.makeWritable(file); err == nil {
			err = file.take(lock)
		}
	}
	if err != nil {
		h.settle()
		return false, err
	}
	h.calling[tid] = file
	return first, nil
}

// EndCall says that a task's call has returned, or that the task has ended.
func (h *HostLocks) EndCall(tid int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.calling, tid)
}

// Settle gives up whatever the command no longer holds.
func (h *HostLocks) Settle() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.settle()
}

// Obstacle returns the lock of another process's that is in the way of one of fcntl on the host's file, or nil.
func (h *HostLocks) Obstacle(path string, lock Lock) (found *unix.Flock_t, inode uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var host int
	if file := h.held[lockedName{path: path}]; file != nil {
		host = file.host
	} else {
		var err error
		if host, err = h.open(path, unix.O_RDONLY); err != nil {
			return nil, 0
		}
		defer unix.Close(host)
	}
	var stat unix.Stat_t
	found = lock.request(lock.Type)
	if unix.FcntlFlock(uintptr(host), unix.F_OFD_GETLK, found) != nil || found.Type == unix.F_UNLCK ||
		unix.Fstat(host, &stat) != nil {
		return nil, 0
	}
	return found, stat.Ino
}

// Open opens the host's file at a path, to be read.
func (h *HostLocks) Open(path string) (fd int, err error) { return h.open(path, unix.O_RDONLY) }

// open opens only a regular file or a folder, and follows no link, since the path is one in the sandbox's tree.
func (h *HostLocks) open(path string, access int) (fd int, err error) {
	folder, rest := "/", path
	if h.mountOf != nil {
		folder, rest = h.mountOf(path)
	}
	start, err := unix.Open(folder, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(start)
	found, err := unix.Openat2(start, "./"+rest,
		&unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == unix.ENOENT || err == unix.ENOTDIR || err == unix.ELOOP {
		return -1, errNoFile
	} else if err != nil {
		return -1, err
	}
	defer unix.Close(found)
	var stat unix.Stat_t
	if err := unix.Fstat(found, &stat); err != nil {
		return -1, err
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return -1, errNoFile
	}
	return reopen(fmt.Sprintf("/proc/self/fd/%d", found), access)
}

// reopen opens the file that a link in /proc leads to. One that cannot be read is opened to be written.
func reopen(link string, access int) (fd int, err error) {
	const flags = unix.O_CLOEXEC | unix.O_NONBLOCK
	if fd, err = unix.Open(link, access|flags, 0); err == unix.EACCES {
		return unix.Open(link, unix.O_WRONLY|flags, 0)
	}
	return fd, err
}

func (h *HostLocks) track(name lockedName, copied string) (file *lockedFile, err error) {
	file = &lockedFile{lockedName: name, flockType: unix.F_UNLCK}
	if file.host, err = h.open(name.path, unix.O_RDONLY); err != nil {
		return nil, err
	}
	if file.copy, err = reopen(copied, unix.O_RDONLY); err != nil {
		unix.Close(file.host)
		return nil, err
	}
	if h.held == nil {
		h.held, h.calling = map[lockedName]*lockedFile{}, map[int]*lockedFile{}
	}
	h.held[name] = file
	if !h.polling {
		h.polling = true
		go h.poll()
	}
	return file, nil
}

// poll notices the locks that go with a close or an exit, neither of which stops for the tracer.
func (h *HostLocks) poll() {
	const period = 10 * time.Millisecond
	for goesOn := true; goesOn; {
		time.Sleep(period)
		h.mu.Lock()
		h.settle()
		h.polling = len(h.held) > 0
		goesOn = h.polling
		h.mu.Unlock()
	}
}

// makeWritable moves the locks to a descriptor that is open for writing. Until now they can only have been shared ones,
// so both descriptors can hold them for a moment.
func (h *HostLocks) makeWritable(file *lockedFile) error {
	host, err := h.open(file.path, unix.O_RDWR)
	if err != nil {
		return err
	}
	defer unix.Close(file.host)
	file.host, file.writable, file.flockType = host, true, unix.F_UNLCK
	file.follow()
	return nil
}

func (h *HostLocks) settle() {
	busy := slices.Collect(maps.Values(h.calling))
	for name, file := range h.held {
		if !slices.Contains(busy, file) && !file.follow() {
			unix.Close(file.host)
			unix.Close(file.copy)
			delete(h.held, name)
		}
	}
}

// take never weakens what is held, since another of the command's processes may be the holder.
func (f *lockedFile) take(lock Lock) (err error) {
	switch {
	case f.flock && f.flockType == unix.F_WRLCK:
	case f.flock:
		err = f.setFlock(lock.Type)
	case lock.Type == unix.F_WRLCK:
		err = f.setRange(lock.Range, lock.Type)
	default:
		f.eachRange(lock.Range, func(part Range, kind int16) {
			if kind != unix.F_WRLCK && err == nil {
				err = f.setRange(part, lock.Type)
			}
		})
	}
	return err
}

// follow makes the locks on the host's file the same as those on the copy, and reports whether there are any.
func (f *lockedFile) follow() (locked bool) {
	if f.flock {
		kind := f.flockOnCopy()
		f.setFlock(kind)
		return kind != unix.F_UNLCK
	}
	f.eachRange(WholeFile, func(part Range, kind int16) {
		f.setRange(part, kind)
		locked = locked || kind != unix.F_UNLCK
	})
	return locked
}

// flockOnCopy finds out by trying, as flock has no way to ask. None of the command's calls can be under way meanwhile.
func (f *lockedFile) flockOnCopy() int16 {
	defer unix.Flock(f.copy, unix.LOCK_UN)
	switch {
	case unix.Flock(f.copy, unix.LOCK_EX|unix.LOCK_NB) == nil:
		return unix.F_UNLCK
	case unix.Flock(f.copy, unix.LOCK_SH|unix.LOCK_NB) == nil:
		return unix.F_RDLCK
	}
	return unix.F_WRLCK
}

func (f *lockedFile) setFlock(kind int16) error {
	operations := map[int16]int{unix.F_UNLCK: unix.LOCK_UN, unix.F_RDLCK: unix.LOCK_SH, unix.F_WRLCK: unix.LOCK_EX}
	err := unix.Flock(f.host, operations[kind]|unix.LOCK_NB)
	if err == nil {
		f.flockType = kind
	} else if f.flockType == unix.F_RDLCK {
		// The kernel drops a shared lock before it tries for an exclusive one.
		unix.Flock(f.host, unix.LOCK_SH|unix.LOCK_NB)
	}
	return err
}

func (f *lockedFile) setRange(part Range, kind int16) error {
	return unix.FcntlFlock(uintptr(f.host), unix.F_OFD_SETLK, part.request(kind))
}

// eachRange divides a range of the copy by the command's locks, and visits every part, the unlocked ones too.
func (f *lockedFile) eachRange(whole Range, visit func(part Range, kind int16)) {
	if whole.Start >= whole.End {
		return
	}
	found := whole.request(unix.F_WRLCK)
	if unix.FcntlFlock(uintptr(f.copy), unix.F_OFD_GETLK, found) != nil || found.Type == unix.F_UNLCK {
		visit(whole, unix.F_UNLCK)
		return
	}
	part := Range{max(whole.Start, found.Start), whole.End}
	if found.Len > 0 {
		part.End = min(whole.End, found.Start+found.Len)
	}
	f.eachRange(Range{whole.Start, part.Start}, visit)
	visit(part, found.Type)
	f.eachRange(Range{part.End, whole.End}, visit)
}
