package adopt

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file asks whether each account that can run the script could also use the files that go with it.

// checkAccess stops at a file that is closed, or is in a folder that is closed, to accounts that can read the script.
func (r *review) checkAccess(path string, isRun bool) {
	if r.dest == nil {
		return
	}
	wanted := fs.FileMode(0o4)
	if isRun {
		wanted = 0o1
	}
	for at := path; !sandbox.Within(r.folder(), at); at, wanted = filepath.Dir(at), 0o1 {
		info, err := os.Stat(at)
		if err != nil || !r.keepsOut(info, wanted) || r.isInUse(path) {
			continue
		}
		const message = "%s has mode %04o, so not every account that can run the script could use it; open it with " +
			"`chmod a+%s %s`, or if it is to stay private, close the script to those accounts too"
		letters := "rx"
		if wanted == 0o4 {
			letters = "r"
		}
		if r.isGivenAway(info) {
			r.warn(message, at, chmodBits(info), letters, quote.Shell(at))
		} else {
			r.stop(ModuleMode, message, at, chmodBits(info), letters, quote.Shell(at))
		}
	}
}

// keepsOut reports whether a file withholds a right from a class of accounts that can read the script.
func (r *review) keepsOut(info fs.FileInfo, right fs.FileMode) bool {
	return r.mode&0o004 != 0 && info.Mode()&right == 0 || r.mode&0o040 != 0 && info.Mode()&(right<<3|right) == 0
}

// isGivenAway reports whether a file has another owner than the script, or is open to another group. That is how a
// secret is handed to the one account that runs a collector.
func (r *review) isGivenAway(info fs.FileInfo) bool {
	user, group := uint32(os.Geteuid()), uint32(os.Getegid())
	if old := r.replaced(); old != nil {
		user, group = unixStat(old.info).Uid, unixStat(old.info).Gid
	}
	owner := unixStat(info)
	return owner.Uid != user && owner.Uid != 0 || owner.Gid != group && info.Mode()&0o050 != 0
}

// isInUse reports whether the script that is at the destination now uses a file too.
func (r *review) isInUse(path string) bool {
	old := r.replaced()
	if old == nil {
		return false
	}
	if subject.Names(old.data, filepath.Base(path)) {
		return true
	}
	among := []string{path}
	for module := range r.placed.Modules {
		among = append(among, module)
	}
	if slices.Contains(reachedFrom(r.dest.path, among, r.language), path) {
		return true
	}
	last := r.lastVerdict()
	if last == nil {
		return false
	}
	_, used := r.dest.filesOf(last, old.data)[path]
	return used
}

// filesOf maps the modules of an installed script, and the files that it used beside itself, to their digests. A digest
// is empty if the verdict has none.
func (d *destination) filesOf(v *verdict.Verdict, source []byte) map[string]string {
	used := map[string]string{}
	for _, module := range v.Subject.Imports {
		if place, err := locateModule(v, module, d.path, source); err == nil {
			used[place.path] = module.SHA256
		}
	}
	for _, need := range v.Subject.Needs {
		name, _ := census.UnescapePath(need.Path)
		if _, isFixed := originalOf(v, name, source); need.Kind == verdict.NeedBeside && !isFixed {
			used[d.fromFolder(need.Path)] = need.SHA256
		}
	}
	return used
}
