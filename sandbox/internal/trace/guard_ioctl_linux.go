package trace

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file decides which ioctls may reach the host. A descriptor that is open only for reading is enough for many that
// write, so those that are allowed are listed.

// ioctlGuard refuses the ioctls that could change the host.
type ioctlGuard struct {
	*environment
	writes     *writeHandler
	interfaces *interfaceHandler
	terminals  []string
}

// newIoctlGuard returns one that lets the command control the given terminals, which are its own.
func newIoctlGuard(e *environment, writes *writeHandler, interfaces *interfaceHandler, terminals []string) *ioctlGuard {
	return &ioctlGuard{environment: e, writes: writes, interfaces: interfaces, terminals: terminals}
}

// The numbers here are the same on amd64 and arm64.
const (
	terminalIoctls = 'T'
	socketIoctls   = 0x89
)

var (
	// everydayIoctls only ask about a terminal, or change the caller's own descriptor.
	everydayIoctls = []uint32{
		unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.TIOCGPGRP, unix.TIOCINQ,
		0x5421, 0x5450, 0x5451, // FIONBIO, FIONCLEX, FIOCLEX
	}
	// flagIoctls change a file's flags, which counts as a change of its metadata.
	flagIoctls = []uint32{unix.FS_IOC_SETFLAGS, 0x401c5820} // FS_IOC_FSSETXATTR
	// readingIoctls only read from a file, a file system or a device.
	readingIoctls = []uint32{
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

func (h *ioctlGuard) onIoctl(c *call) {
	request := uint32(c.args[2])
	if slices.Contains(flagIoctls, request) {
		h.writes.onChange(c)
		return
	}
	path, ok := c.named(c.file)
	name, kind := fmt.Sprintf("ioctl %#x", request), byte(request>>8)
	switch {
	case !h.guards():
	case !ok:
		h.unreadable(c)
	case h.spec.Record && (h.unnamed(path) || isDevice(path)):
	case h.unnamed(path):
		// Those from SIOCADDRT up are about interfaces and routes, and not about the socket itself.
		if request>>8 == socketIoctls && request >= unix.SIOCADDRT {
			h.interfaces.onInterfaceIoctl(c, request)
		}
	case h.space.Isolated(path):
		c.atExit = func(c *call) {
			var disk unix.Statfs_t
			// cp tries FICLONE, and copies if that fails.
			if c.Errno() != 0 && request != unix.FICLONE && h.space.HostDisk(path, &disk) &&
				slices.Contains(ownIoctls[uint32(disk.Type)], kind) {
				h.hinder(model.ObstacleOtherAnswer, name, h.space.Outside(path))
			}
		}
	case slices.Contains(readingIoctls, request):
		h.watchPrivilege(c, name, h.space.Outside(path))
	case kind == terminalIoctls && (path == "/dev/tty" || slices.Contains(h.terminals, path) ||
		!mayBeTerminal(path)):
	default:
		c.refuse(unix.EPERM)
		h.hinder(model.ObstacleBlockedCall, name, h.space.Outside(path))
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
