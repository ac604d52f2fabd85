package adopt

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/accounts"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// This file asks whether the accounts that run the script in production could read it and start it. A leg cannot show
// that, since it is given its own copy.

const mayRead, mayRun = 0o4, 0o1

// rights is what decides who may use a file.
type rights struct {
	uid, gid, mode uint32
	acl            []byte
}

func rightsAt(path string) (r rights, found bool) {
	info, err := os.Stat(path)
	if err != nil {
		return r, false
	}
	acl := make([]byte, 4096)
	size, _ := unix.Getxattr(path, "system.posix_acl_access", acl)
	return rights{unixStat(info).Uid, unixStat(info).Gid, chmodBits(info), acl[:max(size, 0)]}, true
}

// allow follows the access check algorithm of acl(5).
func (r rights) allow(uid uint32, groups []uint32, wanted uint32) bool {
	const header, entrySize, namedUser, ownGroup, namedGroup = 4, 8, 2, 4, 8
	if uid == r.uid {
		return r.mode>>6&wanted == wanted
	}
	// With an ACL, the mode's bits for the group are its mask.
	mask, inGroup, allowed := r.mode>>3&7, false, false
	if len(r.acl) <= header && slices.Contains(groups, r.gid) {
		return mask&wanted == wanted
	}
	for entry := range slices.Chunk(r.acl[min(header, len(r.acl)):], entrySize) {
		tag, id := binary.LittleEndian.Uint16(entry), binary.LittleEndian.Uint32(entry[4:])
		grants := uint32(entry[2])&mask&wanted == wanted
		if tag == namedUser && id == uid {
			return grants
		} else if tag == ownGroup && slices.Contains(groups, r.gid) || tag == namedGroup &&
			slices.Contains(groups, id) {
			inGroup, allowed = true, allowed || grants
		}
	}
	return allowed || !inGroup && r.mode&wanted == wanted
}

// ClosedTo returns the file or the folder that keeps an account from reading a script, or "".
func ClosedTo(uid uint32, groups []uint32, script string) string {
	wanted := uint32(mayRead)
	for path := sandbox.Resolve(script); uid != 0 && path != "/"; path, wanted = filepath.Dir(path), mayRun {
		if r, found := rightsAt(path); found && !r.allow(uid, groups, wanted) {
			return path
		}
	}
	return ""
}

func checkAccounts(c *candidate, f *findings) {
	for _, job := range c.verdict.Subject.Accounts {
		if job.Executes && c.mode&0o111 == 0 {
			f.stop(CannotStart, "%s starts %s by its path, and it would not be executable; use `chmod +x` on it, or "+
				"on the "+
				"script if there is no such file yet", job.Agent, c.dest.path)
			continue
		}
		user, found := accounts.Host().User(job.User)
		if !found {
			f.warn("the job runs as %s, who is not in /etc/passwd here, so nothing shows that it can start the script",
				job.User)
		} else if user.UID != 0 {
			checkAccount(c, f, job, user.UID, accounts.Host().GroupIDs(user, job.Groups))
		}
	}
}

func checkAccount(c *candidate, f *findings, job verdict.Account, uid uint32, groups []uint32) {
	modes := map[string]uint32{c.dest.path: c.mode}
	for _, change := range c.install.fileChanges() {
		modes[change.path] = change.describe().Mode
	}
	require := func(path string, wanted uint32) {
		r, found := rightsAt(path)
		if mode, isInstalled := modes[path]; isInstalled && !found {
			r, found = rights{uid: uint32(os.Geteuid()), gid: uint32(os.Getegid()), mode: mode}, true
		}
		if found && !r.allow(uid, groups, wanted) {
			letters := map[uint32]string{mayRead: "r", mayRun: "x", mayRead | mayRun: "rx"}[wanted]
			f.stop(CannotStart, "the job runs as %s, who could not use %s, with its mode %04o; open it to that "+
				"account, as "+
				"with `chmod a+%s %s`", job.User, path, r.mode, letters, quote.Shell(path))
		}
	}
	reach := func(path string, wanted uint32) {
		path = sandbox.Resolve(path)
		require(path, wanted)
		for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
			require(dir, mayRun)
		}
	}
	if !job.Executes {
		reach(c.dest.path, mayRead)
	} else {
		reach(c.dest.path, mayRead|mayRun)
		line, _, _ := strings.Cut(string(c.placed.Source), "\n")
		if words := strings.Fields(strings.TrimPrefix(line, "#!")); strings.HasPrefix(line, "#!") && len(words) > 0 {
			reach(words[0], mayRun)
		}
	}
	for _, module := range c.modules {
		reach(module.path, mayRead)
	}
}
