package inputs

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// accessAsCommand is access(2) for the command's account, which is not the tracer's if the spec names one.
func (h *Finder) accessAsCommand(path string, mode uint32) error {
	account := h.Spec.User
	if account == nil {
		return unix.Access(path, mode)
	}
	// These calls change only the calling thread, and faccessat2 with AT_EACCESS goes by the ids that they set.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ownGroups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	groups := make([]int, len(account.Groups))
	for i, group := range account.Groups {
		groups[i] = int(group)
	}
	unix.Setgroups(groups)
	defer unix.Setgroups(ownGroups)
	ownGID, _ := unix.SetfsgidRetGid(int(account.GID))
	defer unix.Setfsgid(ownGID)
	ownUID, _ := unix.SetfsuidRetUid(int(account.UID))
	defer unix.Setfsuid(ownUID)
	return unix.Faccessat2(unix.AT_FDCWD, path, mode, unix.AT_EACCESS)
}
