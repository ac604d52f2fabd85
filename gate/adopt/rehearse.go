package adopt

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/files"
)

// This file lets a dry run fail where the real command would. It writes each file with no name, so that the kernel
// judges the rights, the owner, the attributes and the space, and nothing is left once they are closed.

type rehearsal struct{ open []*os.File }

// rehearse returns the error that making these changes, with these records, would meet.
func (d *destination) rehearse(changes []fileChange, history *adoptionHistory, records map[string][]byte) error {
	var r rehearsal
	defer func() {
		for _, file := range r.open {
			file.Close()
		}
	}()
	text, err := files.EncodeJSON(history)
	if err != nil {
		return err
	}
	for _, data := range append(slices.Collect(maps.Values(records)), text) {
		if err := r.write(&destination{path: d.state.path(pendingFile)}, &heldFile{data: data}); err != nil {
			return d.cannotPrepare(err)
		}
	}
	for _, c := range changes {
		member := &destination{path: c.path, old: c.old, state: d.state}
		if _, isDue := d.due[c.path]; isDue {
			// What it replaces is not there yet, but the file that is there has the same owner and attributes.
			member.old, _ = holdFile(c.path, unix.O_NOFOLLOW)
		}
		if err := r.change(member, c.next); err != nil {
			return member.cannotChange(err)
		}
	}
	return nil
}

func (r *rehearsal) change(member *destination, next *heldFile) error {
	opened := len(r.open)
	if err := r.write(member, next); err != nil {
		return err
	}
	// A first install needs a staging folder only where there are no nameless files.
	if next != nil && (member.old != nil || len(r.open) == opened) && member.isStageTaken() {
		return errStageTaken
	}
	if member.old == nil {
		return nil
	}
	folder, err := os.Stat(filepath.Dir(member.path))
	if err != nil {
		return err
	}
	me := uint32(os.Geteuid())
	if folder.Mode()&os.ModeSticky != 0 && me != 0 && unixStat(folder).Uid != me && unixStat(member.old.info).Uid != me {
		return unix.EPERM
	}
	return whyIrremovable(member.path)
}

// isStageTaken reports whether something that removeStages would leave is where put would make its staging folder.
func (d *destination) isStageTaken() bool {
	folder, state := filepath.Dir(d.path), nearestFolder(d.state.dir)
	if info, err := os.Stat(state); err != nil || d.old == nil || unixStat(info).Dev != unixStat(d.old.info).Dev {
		return holdsStage(folder)
	}
	return holdsStage(d.state.dir) || !sameMount(state, folder) && holdsStage(folder)
}

func holdsStage(parent string) bool {
	stage := filepath.Join(parent, stageName)
	if info, err := os.Lstat(stage); err != nil || !info.IsDir() {
		return err == nil
	}
	entries, err := os.ReadDir(stage)
	return err != nil || len(entries) > 1 || len(entries) == 1 &&
		(entries[0].Name() != stagedName || entries[0].IsDir() || unix.Access(stage, unix.W_OK) != nil)
}

// write fills a nameless file in the nearest folder above the member that exists. If next is nil it only asks for the
// right to write there.
func (r *rehearsal) write(member *destination, next *heldFile) error {
	dir := nearestFolder(filepath.Dir(member.path))
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil || next == nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	file := openNameless(int(folder.Fd()), 0o600)
	if file == nil {
		return predictWrite(dir, member.old, len(next.data))
	}
	r.open = append(r.open, file)
	return member.fill(file, next)
}

// predictWrite stands in for a nameless file, where the file system has none.
func predictWrite(dir string, old *heldFile, size int) error {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) == nil {
		free := disk.Bavail
		if os.Geteuid() == 0 {
			free = disk.Bfree
		}
		if disk.Blocks > 0 && free*uint64(disk.Bsize) < uint64(size) || disk.Files > 0 && disk.Ffree == 0 {
			return unix.ENOSPC
		}
	}
	if old == nil || os.Geteuid() == 0 {
		return nil
	}
	owner := unixStat(old.info)
	groups, _ := os.Getgroups()
	if folder, err := os.Stat(dir); err == nil && folder.Mode()&os.ModeSetgid != 0 {
		groups = append(groups, int(unixStat(folder).Gid))
	}
	if int(owner.Uid) != os.Geteuid() || !slices.Contains(append(groups, os.Getegid()), int(owner.Gid)) {
		return cannotKeepOwner(owner.Uid, owner.Gid)
	}
	return nil
}
