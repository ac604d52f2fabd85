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
func checkAccess(c *candidate, f *findings, path string, isRun bool) {
	if c.dest == nil {
		return
	}
	wanted := fs.FileMode(0o4)
	if isRun {
		wanted = 0o1
	}
	for at := path; !sandbox.Within(c.folder(), at); at, wanted = filepath.Dir(at), 0o1 {
		info, err := os.Stat(at)
		if err != nil || !keepsOut(c.mode, info.Mode(), wanted) || isInUse(c, path) {
			continue
		}
		const message = "%s has mode %04o, so not every account that can run the script could use it; open it with " +
			"`chmod a+%s %s`, or if it is to stay private, close the script to those accounts too"
		letters := "rx"
		if wanted == 0o4 {
			letters = "r"
		}
		if isGivenAway(info, c.dest.old) {
			f.warn(message, at, chmodBits(info), letters, quote.Shell(at))
		} else {
			f.stop(ModuleMode, message, at, chmodBits(info), letters, quote.Shell(at))
		}
	}
}

// keepsOut reports whether a file withholds a right from a class of accounts that can read the script.
func keepsOut(scriptMode uint32, mode, right fs.FileMode) bool {
	return scriptMode&0o004 != 0 && mode&right == 0 || scriptMode&0o040 != 0 && mode&(right<<3|right) == 0
}

// isGivenAway reports whether a file has another owner than the script, or is open to another group. That is how a
// secret is handed to the one account that runs a collector.
func isGivenAway(info fs.FileInfo, script *heldFile) bool {
	user, group := uint32(os.Geteuid()), uint32(os.Getegid())
	if script != nil {
		user, group = unixStat(script.info).Uid, unixStat(script.info).Gid
	}
	owner := unixStat(info)
	return owner.Uid != user && owner.Uid != 0 || owner.Gid != group && info.Mode()&0o050 != 0
}

// isInUse reports whether the script that is at the destination now uses a file too.
func isInUse(c *candidate, path string) bool {
	old := c.replaced()
	if old == nil {
		return false
	}
	if subject.Names(old.data, filepath.Base(path)) {
		return true
	}
	among := []string{path}
	for module := range c.placed.Modules {
		among = append(among, module)
	}
	if slices.Contains(reachedFrom(c.dest.path, among, c.language), path) {
		return true
	}
	last := c.dest.state.lastVerdict()
	if last == nil {
		return false
	}
	_, used := c.dest.filesOf(last, old.data)[path]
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
