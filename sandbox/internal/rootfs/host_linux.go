package rootfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// This file keeps the parts of the host within the tracer's reach, so that it can show them to the command.

const (
	hostProc = mountedTools + "/host-proc"
	hostDev  = mountedTools + "/host-dev"
	hostRoot = mountedTools + "/host"
)

func (s *rootSpace) pinDisks() error {
	s.disks = map[string]string{}
	for _, path := range s.layout.Disks {
		if name, err := s.pin(hostTree + path); err == nil {
			s.disks[path] = name
		}
	}
	s.locks.mountOf = s.hostMountOf
	return nil
}

func (s *rootSpace) HostLocks() *HostLocks { return &s.locks }

// CatchUp is needed since an overlay remembers each name that it has looked up, or failed to find, and does not notice
// when the host makes or removes it. Reconfiguring the overlay, even with no change, has the kernel drop those names.
func (s *rootSpace) CatchUp(inside string) {
	over := s.layout.layerOver(inside)
	if over == nil {
		return
	}
	ours, _ := os.Lstat(inside)
	theirs, _ := os.Lstat(s.at.HostRoot + inside)
	if (ours == nil) == (theirs == nil) && (ours == nil || ours.IsDir() || ours.ModTime().Equal(theirs.ModTime())) {
		return
	}
	if fd, err := unix.Fspick(unix.AT_FDCWD, over.Root.Path, unix.FSPICK_CLOEXEC); err == nil {
		unix.FsconfigReconfigure(fd)
		unix.Close(fd)
	}
}

// hostMountOf prefers the host's own mount to HostRoot, which is read-only, and so allows no write lock of fcntl.
func (s *rootSpace) hostMountOf(path string) (folder, rest string) {
	mount := s.layout.MountOf(path)
	if name := s.disks[mount]; name != "" {
		return s.at.Proc + name, strings.TrimPrefix(path, mount)
	}
	return s.at.HostRoot, path
}

func (s *rootSpace) HostDisk(inside string, disk *unix.Statfs_t) bool {
	name := s.disks[s.layout.MountOf(s.Outside(inside))]
	return name != "" && unix.Statfs(s.at.Proc+name, disk) == nil
}

// pairDevices lets the command be told the host's device numbers, from which programs such as df and find work out
// where the mounts are.
func (s *rootSpace) pairDevices() error {
	s.devices, s.overlaid = map[uint64]uint64{}, map[uint64]bool{}
	roots := []string{"/dev", "/proc"}
	for _, o := range s.overlays {
		roots = append(roots, o.root)
	}
	for _, root := range roots {
		ours, inside := identityOf(newTree + root)
		if theirs, outside := identityOf(hostTree + root); inside && outside {
			s.devices[ours.Device] = theirs.Device
			s.overlaid[ours.Device] = !KernelPath(root)
		}
	}
	return nil
}

func (s *rootSpace) HostIdentity(inside string) func(Identity) Identity {
	if s.level == spec.User && s.layout.layerOver(inside) == nil && !KernelPath(inside) {
		return nil
	}
	return func(id Identity) Identity {
		if s.spec.Record && s.overlaid[id.Device] {
			id.Inode = hostInode(id.Inode)
		}
		return Identity{cmp.Or(s.devices[id.Device], id.Device), id.Inode}
	}
}

// hostInode gives a file of the host's its own number, which a script may have saved in an earlier run, to tell
// whether a log has been rotated. An overlay with xino has the number of a lower layer in the highest bits, and none
// for the upper one, whose files are marked here so that no two get the same number.
func hostInode(inode uint64) uint64 {
	const ownBits = 1<<60 - 1
	if inode > ownBits {
		return inode & ownBits
	}
	return inode | 1<<60
}

// mountHostViews binds the host's /proc and /dev, read-only and with no devices, where only the tracer looks.
func (s *rootSpace) mountHostViews() (err error) {
	for from, to := range map[string]string{"/proc": hostProc, "/dev": hostDev} {
		err = cmp.Or(err, os.MkdirAll(newTree+to, 0o755), bindReadOnly(hostTree+from, newTree+to, unix.MS_REC))
	}
	s.at.HostProc, s.at.HostDev = hostProc, hostDev
	return err
}

func (s *rootSpace) HideHost() error {
	s.at.HostProc, s.at.HostDev = "", ""
	return errors.Join(unix.Unmount(hostProc, unix.MNT_DETACH), unix.Unmount(hostDev, unix.MNT_DETACH))
}

func (*rootSpace) Outside(path string) string {
	if !strings.HasPrefix(path, mountedTools) {
		return path
	}
	for view, real := range map[string]string{
		hostProc: "/proc", hiddenProc: "/proc", hostDev: "/dev", hostRoot + "/dev": "/dev", GivenTerminals: "/dev/pts",
	} {
		if hostfs.Within(path, view) {
			return real + path[len(view):]
		}
	}
	return path
}

// avoidHostIDs has the command's processes numbered from the middle of the widest gap among the host's, so that an id
// means one process whether it came from getpid, from /proc or from a pid file.
func avoidHostIDs() {
	// Listing a busy host's processes costs more than the mounts do, and a gap changes little in this time.
	const gapLife = 250 * time.Millisecond
	if time.Since(lastGap.found) > gapLife {
		lastGap.middle, lastGap.found = middleOfWidestGap(), time.Now()
	}
	// The setting is that of the writer's own namespace, whichever /proc it is written through.
	if os.Getpid() == 1 {
		os.WriteFile(hostTree+"/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(lastGap.middle)), 0)
	}
}

var lastGap struct {
	middle int
	found  time.Time
}

func middleOfWidestGap() int {
	limit, _ := os.ReadFile(hostTree + "/proc/sys/kernel/pid_max")
	names, _ := hostfs.ListNames(hostTree + "/proc")
	ids := []int{0}
	for _, name := range append(names, strings.TrimSpace(string(limit))) {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	start, widest := 0, 0
	for i, id := range ids[1:] {
		if id-ids[i] > widest {
			start, widest = (ids[i]+id)/2, id-ids[i]
		}
	}
	return start
}

// HostSocket returns where a level that mounts has the host's socket with an index in Spec.Connect.
func HostSocket(index int) string { return fmt.Sprintf("%s/socket-%d", mountedTools, index) }

// bindHostSockets makes those sockets reachable, which they are not through an overlay. The command then connects to
// them itself, so a daemon that asks who is calling gets the right answer.
func (s *rootSpace) bindHostSockets() (err error) {
	for i, address := range s.spec.Connect {
		source, dest := hostTree+s.layout.Sockets[i], newTree+HostSocket(i)
		if info, missing := os.Lstat(source); address.Network == "unix" && missing == nil &&
			info.Mode().Type() == fs.ModeSocket {
			err = errors.Join(err, bindFile(source, dest))
		}
	}
	return err
}

// bindHostRoot puts the host's devices and sockets within the tracer's reach while recording. The mounts are read-only,
// which does not keep a device or a socket from being used.
func (s *rootSpace) bindHostRoot() error {
	if !s.spec.Record {
		return nil
	}
	s.at.HostRoot = hostRoot
	return cmp.Or(
		os.MkdirAll(newTree+hostRoot, 0o755),
		unix.Mount(hostTree, newTree+hostRoot, "", unix.MS_BIND|unix.MS_REC, ""),
		restrict(newTree+hostRoot, true, 0),
	)
}
