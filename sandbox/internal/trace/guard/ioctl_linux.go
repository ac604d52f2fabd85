package guard

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/files"
	"github.com/gate/gate/sandbox/internal/trace/network"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides which ioctls may reach the host. A descriptor that is open only for reading is enough for many that
// write, so those that are allowed are listed.

// Ioctls refuses the ioctls that could change the host.
type Ioctls struct {
	*env.Env
	writes     *files.Writes
	interfaces *network.Interfaces
	terminals  []string
}

// NewIoctls returns one that lets the command control the given terminals, which are its own.
func NewIoctls(e *env.Env, writes *files.Writes, interfaces *network.Interfaces, terminals []string) *Ioctls {
	return &Ioctls{Env: e, writes: writes, interfaces: interfaces, terminals: terminals}
}

// The numbers here are the same on amd64 and arm64.
const (
	TerminalIoctls = 'T'
	socketIoctls   = 0x89
)

var (
	// EverydayIoctls only ask about a terminal, or change the caller's own descriptor.
	EverydayIoctls = []uint32{
		unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.TIOCGPGRP, unix.TIOCINQ,
		0x5421, 0x5450, 0x5451, // FIONBIO, FIONCLEX, FIOCLEX
	}
	// FlagIoctls change a file's flags, which counts as a change of its metadata.
	FlagIoctls = []uint32{unix.FS_IOC_SETFLAGS, 0x401c5820} // FS_IOC_FSSETXATTR
	// ReadingIoctls only read from a file, a file system or a device.
	ReadingIoctls = []uint32{
		unix.FS_IOC_GETFLAGS, unix.BLKROGET, unix.BLKGETSIZE, unix.BLKGETSIZE64, unix.BLKRAGET, unix.BLKSSZGET,
		unix.BLKBSZGET, unix.BLKPBSZGET, unix.BLKIOMIN, unix.BLKIOOPT, unix.BLKALIGNOFF, unix.BLKROTATIONAL,
		unix.HDIO_GETGEO, unix.RNDGETENTCNT, unix.RTC_RD_TIME,
		0x2, 0x80087601, 0x801c581f, // FIGETBSZ, FS_IOC_GETVERSION, FS_IOC_FSGETXATTR
		0xc020660b, 0x81009431, // FS_IOC_FIEMAP, FS_IOC_GETFSLABEL
		0x8400941f, 0xd000941e, // BTRFS_IOC_FS_INFO, BTRFS_IOC_DEV_INFO
		0xc0109414, 0xc4089434, // BTRFS_IOC_SPACE_INFO, BTRFS_IOC_GET_DEV_STATS, whose reset needs CAP_SYS_ADMIN
	}
	// ownIoctls gives, for some file systems, the type of the ioctls that only they answer.
	ownIoctls = map[uint32][]byte{
		unix.BTRFS_SUPER_MAGIC: {0x94}, unix.XFS_SUPER_MAGIC: {'X'}, unix.EXT4_SUPER_MAGIC: {'f', 'v'},
	}
)

// OnIoctl lets through an ioctl that is known to be harmless, or that is on a file of the sandbox's own.
func (h *Ioctls) OnIoctl(c *tracee.Call) {
	request := uint32(c.Args[2])
	if slices.Contains(FlagIoctls, request) {
		h.writes.OnChange(c)
		return
	}
	path, ok := c.Named(c.File)
	name, kind := fmt.Sprintf("ioctl %#x", request), byte(request>>8)
	switch {
	case !h.Guards():
	case !ok:
		h.OnUnreadable(c)
	case h.Spec.Record && (h.IsUnnamed(path) || isDevice(path)):
	case h.IsUnnamed(path):
		// Those from SIOCADDRT up are about interfaces and routes, and not about the socket itself.
		if request>>8 == socketIoctls && request >= unix.SIOCADDRT {
			h.interfaces.OnInterfaceIoctl(c, request)
		}
	case h.Space.Isolated(path):
		c.AtExit = func(c *tracee.Call) {
			var disk unix.Statfs_t
			// cp tries FICLONE, and copies if that fails.
			if c.Errno() != 0 && request != unix.FICLONE && h.Space.HostDisk(path, &disk) &&
				slices.Contains(ownIoctls[uint32(disk.Type)], kind) {
				h.NoteObstacle(spec.ObstacleOtherAnswer, name, h.Space.Outside(path))
			}
		}
	case slices.Contains(ReadingIoctls, request):
		h.WatchPrivilege(c, name, h.Space.Outside(path))
	case kind == TerminalIoctls && (path == "/dev/tty" || slices.Contains(h.terminals, path) ||
		!mayBeTerminal(path)):
	default:
		c.Refuse(unix.EPERM)
		h.NoteObstacle(spec.ObstacleBlockedCall, name, h.Space.Outside(path))
	}
}

func isDevice(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeDevice != 0
}

func mayBeTerminal(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode()&fs.ModeCharDevice != 0 && path != os.DevNull
}
