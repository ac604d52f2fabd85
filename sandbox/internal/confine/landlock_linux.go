package confine

import (
	"errors"
	"io/fs"
	"path/filepath"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// LandlockVersion returns the version of the kernel's Landlock ABI.
func LandlockVersion() (int, error) { return ll.LandlockGetABIVersion() }

// Openings are the exceptions that a spec makes to the closed network.
type Openings struct {
	HostNetwork      bool
	Devices          bool     // the host's devices and Unix sockets may be used
	TCPPort, UDPPort uint16   // those of the sandbox's own server, if it has one
	Sockets          []string // the host's Unix sockets that may be connected to; an empty path is skipped
}

// WithLandlock lets the calling thread write beneath home, and nowhere
// else. It uses the library's lower layer, as the upper one restricts every
// thread, and in its best-effort mode can succeed while restricting nothing.
func WithLandlock(home string, terminals []string, open Openings, traced bool) error {
	version, err := LandlockVersion()
	if err != nil {
		return err
	}
	since := func(needed int, rights uint64) uint64 {
		if version < needed {
			return 0
		}
		return rights
	}
	onFiles := ll.AccessFSWriteFile | since(3, ll.AccessFSTruncate)
	if !traced {
		// The tracer can tell the ioctls that only read from the others, and Landlock cannot.
		onFiles |= since(5, ll.AccessFSIoctlDev)
	}
	inFolders := ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeChar | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeBlock | ll.AccessFSMakeSym |
		since(2, ll.AccessFSRefer) | since(9, ll.AccessFSResolveUnix)
	handled := ll.RulesetAttr{HandledAccessFS: onFiles | inFolders, Scoped: since(6, ll.ScopeSignal)}
	if open.Devices {
		handled.HandledAccessFS &^= ll.AccessFSResolveUnix
		inFolders &^= ll.AccessFSResolveUnix
	}
	binding := since(4, ll.AccessNetBindTCP) | since(10, ll.AccessNetBindUDP)
	if !open.HostNetwork {
		handled.HandledAccessNet = binding | since(4, ll.AccessNetConnectTCP) | since(10, ll.AccessNetConnectSendUDP)
		handled.Scoped |= since(6, ll.ScopeAbstractUnixSocket)
	}
	ruleset, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)

	allow := func(path string, rights uint64) error {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
	}
	err = allow(home, onFiles|inFolders)
	// In a session of its own, /dev/tty is the command's terminal or nothing.
	for _, device := range append([]string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty"}, terminals...) {
		if failed := allow(device, onFiles); failed != unix.ENOENT {
			err = errors.Join(err, failed)
		}
	}
	if open.Devices {
		// A rule for all of /dev would also cover the files in /dev/shm.
		filepath.WalkDir("/dev", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type()&fs.ModeDevice != 0 {
				allow(path, onFiles)
			}
			return nil
		})
	}
	if handled.HandledAccessNet != 0 {
		// Port 0 takes no port from a daemon, and libraries bind it to ask whether IPv6 works.
		err = errors.Join(err, ll.LandlockAddNetPortRule(ruleset, &ll.NetPortAttr{AllowedAccess: binding}, 0))
	}
	for _, rule := range []ll.NetPortAttr{
		{AllowedAccess: since(4, ll.AccessNetConnectTCP), Port: uint64(open.TCPPort)},
		{AllowedAccess: since(10, ll.AccessNetConnectSendUDP), Port: uint64(open.UDPPort)},
	} {
		if rule.Port != 0 && rule.AllowedAccess&handled.HandledAccessNet != 0 {
			err = errors.Join(err, ll.LandlockAddNetPortRule(ruleset, &rule, 0))
		}
	}
	for _, socket := range open.Sockets {
		if right := since(9, ll.AccessFSResolveUnix); right != 0 && socket != "" && !open.Devices {
			allow(socket, right) // If it is missing, the command finds that out for itself.
		}
	}
	if err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}
