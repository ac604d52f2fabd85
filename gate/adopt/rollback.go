package adopt

import (
	"context"
	"fmt"

	"github.com/gate/gate/gate/internal/files"
)

// Rollback puts back what the last adoption of site.Dest replaced, or removes
// the file if that adoption made it, and likewise the modules that it installed. Each call goes one adoption further back.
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
		_, err := site.preview(ctx, change)
		return change, err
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
	change := dest.describe(previous)
	isSet := len(last.Files) > 0
	if isSet {
		loaded := state.otherUsers()
		modules, err := dest.withdrawModules(&last, loaded)
		if err != nil {
			return nil, err
		}
		change.addModules(modules, loaded)
	}
	// A set that is already as it was must still leave the history.
	if proceed, err := site.preview(ctx, change); !proceed && (!isSet || site.DryRun || err != nil) {
		return change, err
	}
	withdrawn := last.file(withdrawnSuffix)
	change.Kept = state.path(withdrawn)
	history, records := state.after(rollbackStep, last), map[string][]byte{withdrawn: dest.old.data}
	if isSet {
		return change, dest.transactSet(ctx, history, records)
	}
	return change, dest.transact(ctx, previous, history, records)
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
		advice = "to go back all the same, copy " + d.state.path(last.file(replacedSuffix)) + " over it"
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
