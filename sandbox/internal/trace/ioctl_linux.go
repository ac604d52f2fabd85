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

func (t *tracer) onIoctl(c *call) {
	request := uint32(c.args[2])
	if slices.Contains(flagIoctls, request) {
		t.onChange(c)
		return
	}
	path, ok := t.named(c, c.file)
	name, kind := fmt.Sprintf("ioctl %#x", request), byte(request>>8)
	switch {
	case !t.guards():
	case !ok:
		t.unreadable(c)
	case t.spec.Record && (t.unnamed(path) || isDevice(path)):
	case t.unnamed(path):
		// Those from SIOCADDRT up are about interfaces and routes, and not about the socket itself.
		if request>>8 == socketIoctls && request >= unix.SIOCADDRT {
			t.onInterfaceIoctl(c, request)
		}
	case t.space.Isolated(path):
		c.atExit = func(c *call) {
			var disk unix.Statfs_t
			// cp tries FICLONE, and copies if that fails.
			if c.errno() != 0 && request != unix.FICLONE && t.space.HostDisk(path, &disk) &&
				slices.Contains(ownIoctls[uint32(disk.Type)], kind) {
				t.hinder(model.ObstacleOtherAnswer, name, t.space.Outside(path))
			}
		}
	case slices.Contains(readingIoctls, request):
		t.watchPrivilege(c, name, t.space.Outside(path))
	case kind == terminalIoctls && (path == "/dev/tty" || slices.Contains(t.command.Terminals, path) ||
		!mayBeTerminal(path)):
	default:
		c.refuse(unix.EPERM)
		t.hinder(model.ObstacleBlockedCall, name, t.space.Outside(path))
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
