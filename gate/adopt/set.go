package adopt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
)

// This file changes a script and its modules as one set. The kernel cannot rename several files at once, so the state
// folder gets both versions of each, and then the pending history. From then on the change is due: if the gate is
// killed, the next command completes it, and if it cannot be completed, it is undone.

// fileEntry is one file of a set.
type fileEntry struct {
	Index int      `json:"index"` // names its copies in the state folder
	Path  string   `json:"path"`  // from the script's folder, escaped
	Old   *Content `json:"old"`
	New   Content  `json:"new"`
	Mode  uint32   `json:"mode"` // for when it has to be made
}

// version returns what the file holds with the adoption or without it, and the name of the copy of that.
func (e adoptionEntry) version(f fileEntry, adopted bool) (*Content, string) {
	if adopted {
		return &f.New, e.file(fmt.Sprintf("%d.adopted", f.Index))
	}
	return f.Old, e.file(fmt.Sprintf("%d.%s", f.Index, replacedSuffix))
}

// fromFolder gives the absolute form of a path in the history.
func (d *destination) fromFolder(stored string) string {
	path, _ := census.UnescapePath(stored)
	return filepath.Join(filepath.Dir(d.path), path)
}

func (d *destination) storedPath(path string) string {
	relative, _ := filepath.Rel(filepath.Dir(d.path), path)
	return census.EscapePath(relative)
}

// transactSet is [destination.transact] for a step that has files.
func (d *destination) transactSet(ctx context.Context, history *adoptionHistory, records map[string][]byte) error {
	if err := d.prepare(history, records); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		d.state.abandon(records)
		return err
	}
	return d.completeSet(history, records)
}

// completeSet takes the step of a pending history, from wherever it had got to.
func (d *destination) completeSet(history *adoptionHistory, records map[string][]byte) error {
	step := history.Last
	if err := d.moveSet(step.adoptionEntry, step.Command == adoptStep); err != nil {
		if d.moveSet(step.adoptionEntry, step.Command != adoptStep) != nil {
			return fmt.Errorf("%w\n%s and its modules may be part old and part new, until that command is run again",
				err, d.path)
		}
		d.state.abandon(records)
		return fmt.Errorf("%w\nthe gate left the script and its modules as they were", err)
	}
	d.state.history = history
	return d.land(history)
}

// moveSet gives every file its version with the adoption, or without it. A script is adopted after its modules and
// withdrawn before them, so that a run in between finds none missing.
func (d *destination) moveSet(entry adoptionEntry, adopted bool) error {
	members := slices.Clone(entry.Files)
	if !adopted {
		slices.Reverse(members)
	}
	for _, folder := range entry.Folders {
		if path := d.fromFolder(folder); adopted {
			if err := makeModuleFolder(path); err != nil {
				return fmt.Errorf("cannot make the folder %s: %w; %s", path, files.Cause(err), writeAdvice(err))
			}
		}
	}
	for _, f := range members {
		if err := d.moveFile(entry, f, adopted); err != nil {
			return err
		}
	}
	for _, folder := range slices.Backward(entry.Folders) {
		if !adopted {
			unix.Rmdir(d.fromFolder(folder)) // It stays if something else has been put in it.
		}
	}
	return nil
}

// makeModuleFolder ignores the umask, since the account that runs the script is seldom the one that adopts it.
func makeModuleFolder(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm()&0o755 != 0o755 {
		err = os.Chmod(path, info.Mode()|0o755)
	}
	if err != nil {
		return err
	}
	return syncFolderAt(filepath.Dir(path))
}

func (d *destination) moveFile(entry adoptionEntry, f fileEntry, adopted bool) (err error) {
	want, _ := entry.version(f, adopted)
	member := &destination{path: d.fromFolder(f.Path), folder: d.folder, state: d.state}
	if dir := filepath.Dir(member.path); dir != filepath.Dir(d.path) {
		if member.folder, err = os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0); want == nil && isMissing(err) {
			return nil
		} else if err != nil {
			return member.cannotChange(err)
		}
		defer member.close()
		// An interrupt does not stop a set half-way.
		if err := member.lock(context.Background(), nil); err != nil {
			return err
		}
	}
	member.removeStages()
	defer member.removeStages()
	if member.old, err = holdFile(member.path, unix.O_NOFOLLOW); err != nil && !isMissing(err) {
		return member.cannotChange(err)
	}
	if member.old.content().digest() != want.digest() {
		next, err := d.dueVersion(entry, f, adopted, member.old)
		if err != nil {
			return err
		}
		if err := member.put(next); err != nil && !member.holds(next) {
			return member.cannotChange(err)
		}
	}
	if err := syncFolder(member.folder); err != nil {
		return member.cannotChange(err)
	}
	return nil
}

// dueVersion returns what is to replace a file of a set, which must now hold its other version.
func (d *destination) dueVersion(entry adoptionEntry, f fileEntry, adopted bool, now *heldFile) (*heldFile, error) {
	if other, _ := entry.version(f, !adopted); now.content().digest() != other.digest() {
		_, adoptedCopy := entry.version(f, true)
		return nil, fmt.Errorf("another process changed %s meanwhile; keep what you need of it, copy %s over it, and "+
			"try again", d.fromFolder(f.Path), d.state.path(adoptedCopy))
	}
	want, name := entry.version(f, adopted)
	next, err := d.state.keptCopy(name, want)
	if next != nil {
		next.mode = f.Mode
	}
	return next, err
}

// dueFiles holds, in a dry run, what finishing an interrupted set would put at each path. Nil stands for no file.
type dueFiles map[string]*heldFile

// hold reads a file as it would be by then. Its path must have no link in it.
func (due dueFiles) hold(path string) (*heldFile, error) {
	file, isDue := due[path]
	if !isDue {
		return holdFile(path, unix.O_NOFOLLOW)
	} else if file == nil {
		return nil, unix.ENOENT
	}
	return file, nil
}

// assumeSet is [destination.completeSet] for a dry run.
func (d *destination) assumeSet(history *adoptionHistory) error {
	step, adopted := history.Last, history.Last.Command == adoptStep
	d.due = dueFiles{}
	for _, f := range step.Files {
		path := d.fromFolder(f.Path)
		file, err := holdFile(path, unix.O_NOFOLLOW)
		if err != nil && !isMissing(err) {
			return (&destination{path: path}).cannotChange(err)
		}
		if want, _ := step.version(f, adopted); file.content().digest() == want.digest() {
			continue
		}
		if d.due[path], err = d.dueVersion(step.adoptionEntry, f, adopted, file); err != nil {
			return err
		}
	}
	d.state.history = history
	return nil
}
