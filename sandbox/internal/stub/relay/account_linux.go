package relay

import (
	"cmp"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// withAccount runs a function on a thread that has the effective ids of an account, if that is not nil and this process
// is root's. The thread's real and saved ids stay, so it can go back.
func withAccount(as *spec.Account, work func() error) error {
	if as == nil || os.Geteuid() != 0 {
		return work()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The wrappers of these two calls would change every thread.
	setEffective := func(call, id uintptr) error {
		if _, _, errno := unix.RawSyscall(call, ^uintptr(0), id, ^uintptr(0)); errno != 0 {
			return errno
		}
		return nil
	}
	ownGroups, _ := unix.Getgroups()
	var groups []int
	for _, group := range as.Groups {
		groups = append(groups, int(group))
	}
	defer unix.Setgroups(ownGroups)
	defer setEffective(unix.SYS_SETRESGID, uintptr(os.Getegid()))
	defer setEffective(unix.SYS_SETRESUID, 0)
	err := cmp.Or(unix.Setgroups(groups), setEffective(unix.SYS_SETRESGID, uintptr(as.GID)),
		setEffective(unix.SYS_SETRESUID, uintptr(as.UID)))
	if err != nil {
		return err // The server must not take the script for root.
	}
	return work()
}
