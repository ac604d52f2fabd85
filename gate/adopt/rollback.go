package adopt

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// Rollback puts back what the last adoption of site.Dest replaced, or removes
// the file if that adoption made it, and likewise the modules that it installed.
// Each call goes one adoption further back.
func Rollback(ctx context.Context, site Site) (*Replacement, error) {
	dest, err := openDestination(ctx, site)
	if err != nil {
		return nil, err
	}
	defer dest.close()
	state := dest.state
	if state.resumed {
		// The last rollback was interrupted. Repeating the command finishes it, and must not undo another adoption.
		change := dest.describe(dest.old)
		change.Warnings = []string{
			"the last rollback was cut short after it had done its work; run this again only to go further back"}
		return change, site.preview(ctx, change)
	}
	adoptions := state.history.Adoptions
	if len(adoptions) == 0 && state.history.Last.Command == rollbackStep {
		return nil, fmt.Errorf(
			"every adoption of %s is already rolled back; the versions that were taken out are in %s", dest.path,
			state.dir)
	} else if len(adoptions) == 0 {
		return nil, fmt.Errorf("%s holds no adoption of %s; use the account and the --state that adopted it",
			state.root, dest.path)
	}
	last := adoptions[len(adoptions)-1]
	if err := dest.stillHolds(last); err != nil {
		return nil, err
	}
	previous, err := state.keptCopy(last.file(replacedSuffix), last.Old)
	if err != nil {
		return nil, err
	}
	isSet, others := len(last.Files) > 0, state.neighbours()
	if last.Old.digest() != last.New.SHA256 {
		if err := others.requireUnused(dest.path, last.New.SHA256); err != nil {
			return nil, err
		}
	}
	modules, err := dest.withdrawModules(&last, others)
	if err != nil {
		return nil, err
	}
	change := dest.describe(previous)
	change.addModules(modules)
	found := dest.checkEarlierFiles(previous, modules)
	change.Warnings, change.Stops = slices.Concat(dest.notes, change.Warnings, found.warnings), found.stops
	// A set that is already as it was must still leave the history.
	if err := site.preview(ctx, change); err != nil || change.Unchanged() && !isSet {
		return change, err
	}
	withdrawn := last.file(withdrawnSuffix)
	history, records := state.after(rollbackStep, last), map[string][]byte{withdrawn: dest.old.data}
	if site.DryRun {
		return change, dest.rehearse(withoutVoid(modules, fileChange{dest.path, dest.old, previous}), history, records)
	}
	change.Kept = state.path(withdrawn)
	if isSet {
		return change, dest.transactSet(ctx, history, records)
	}
	return change, dest.transact(ctx, previous, history, records)
}

// withdrawModules returns the changes that undo an adoption's modules. A module that the adoption made, and that
// another script has come to load, is dropped from the entry and stays.
func (d *destination) withdrawModules(entry *adoptionEntry, n neighbours) (changes []fileChange, err error) {
	later := d.laterUsers(entry, n)
	entry.Files = slices.DeleteFunc(slices.Clone(entry.Files), func(f fileEntry) bool {
		path := d.fromFolder(f.Path)
		return path != d.path && f.Old == nil && len(n.users[path])+len(later[path]) > 0
	})
	for _, f := range entry.Files {
		c := fileChange{path: d.fromFolder(f.Path)}
		if c.old, err = d.due.hold(c.path); err != nil && !isMissing(err) {
			return nil, cannotReadModule(c.path, err)
		}
		if now := c.old.content().digest(); c.path == d.path || now == f.Old.digest() {
			continue
		} else if _, name := entry.version(f, true); now != f.New.SHA256 {
			return nil, objectionf("the module %s was changed since its adoption at %s;\nroll back the script that "+
				"changed it first, or to go back all the same, keep what you need of it, copy %s over it and try again",
				c.path, entry.At, d.state.path(name))
		}
		if err := n.requireUnused(c.path, f.New.SHA256); err != nil {
			return nil, err
		}
		old, name := entry.version(f, false)
		if scripts := later[c.path]; len(scripts) > 0 {
			return nil, objectionf("%s loads the module %s, and is newer than this version of it, so it may not work with "+
				"the one before;\nto go back all the same, copy %s over the module and try again", scripts[0], c.path,
				d.state.path(name))
		}
		if c.next, err = d.state.keptCopy(name, old); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// requireUnused objects to taking back a version of a file with which another script was adopted.
func (n neighbours) requireUnused(path, digest string) error {
	for _, script := range slices.Sorted(maps.Keys(n.users[path])) {
		if n.users[path][script] == digest {
			return objectionf("%s was adopted with this version of the module %s, and has not passed with the "+
				"one before;\nroll that script back first", script, path)
		}
	}
	return nil
}

// laterUsers maps the modules of an adoption to the scripts that load them, and were written since without the gate.
// An older script ran with what a rollback brings back.
func (d *destination) laterUsers(entry *adoptionEntry, n neighbours) map[string][]string {
	v := d.state.verdictOf(entry)
	saved, unseen := os.Stat(d.state.path(entry.file(verdictSuffix)))
	if v == nil || unseen != nil || len(entry.Files) == 0 {
		return nil
	}
	var changed, modules []string
	for _, f := range entry.Files {
		changed = append(changed, d.fromFolder(f.Path))
	}
	for _, module := range v.Subject.Imports {
		modules = append(modules, d.fromFolder(module.Beside))
	}
	users := d.unadoptedUsers(n, changed, modules, subject.Named(v.Language()))
	for path, scripts := range users {
		users[path] = slices.DeleteFunc(scripts, func(script string) bool {
			// Unlike the time of the last write, this one is not carried over by a copy or a package.
			var stat unix.Stat_t
			return unix.Stat(script, &stat) != nil || time.Unix(stat.Ctim.Unix()).Before(saved.ModTime())
		})
	}
	return users
}

// checkEarlierFiles finds each file that the restored script passed with, and that the rollback cannot bring back.
func (d *destination) checkEarlierFiles(previous *heldFile, changes []fileChange) (found findings) {
	adoptions := d.state.history.Adoptions
	if len(adoptions) < 2 {
		return found
	}
	v := d.state.verdictOf(&adoptions[len(adoptions)-2])
	if v == nil || v.Subject.SHA256 != previous.content().digest() {
		return found
	}
	var later map[string]string
	if last := d.state.lastVerdict(); last != nil {
		later = d.filesOf(last, d.old.data)
	}
	earlier := d.filesOf(v, previous.data)
	for _, path := range slices.Sorted(maps.Keys(earlier)) {
		digest := earlier[path]
		restored := func(c fileChange) bool { return c.path == sandbox.Resolve(path) }
		if digest == "" || slices.ContainsFunc(changes, restored) || digestOf(path) == digest {
			continue
		}
		const message = "the earlier script passed with another version of %s, which the gate did not replace; put back " +
			"the one with sha256 %.16s"
		if later[path] == digest {
			// Both scripts passed with the same, so the rollback makes nothing worse.
			found.warn(message, path, digest)
		} else {
			found.stop(MissingModule, message, path, digest)
		}
	}
	return found
}

func (d *destination) stillHolds(last adoptionEntry) error {
	if d.old.content().digest() == last.New.SHA256 {
		return nil
	}
	found := "it is gone"
	if d.old != nil {
		found = fmt.Sprintf("its sha256 is %.16s, not %.16s", d.old.SHA256, last.New.SHA256)
	}
	advice := "that adoption made the file, so to undo it, remove the file yourself"
	if last.Old != nil {
		advice = "to go back all the same, keep what you need of it, and copy " +
			d.state.path(last.file(replacedSuffix)) + " over it"
	}
	return objectionf("%s was changed since its adoption at %s: %s;\n%s", d.path, last.At, found, advice)
}

// keptCopy returns the copy of a file's content, or nil if there was no file.
func (s *stateFolder) keptCopy(name string, content *Content) (*heldFile, error) {
	if content == nil {
		return nil, nil
	}
	path := s.path(name)
	advice := "put there, from a backup, the file with sha256 " + content.SHA256
	kept, err := holdFile(path, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot read the kept copy %s: %w; %s", path, files.Cause(err), advice)
	}
	if kept.Content != *content {
		return nil, fmt.Errorf("the kept copy %s is damaged; %s", path, advice)
	}
	return kept, nil
}
