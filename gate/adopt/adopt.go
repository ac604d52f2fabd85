// Package adopt installs exactly the bytes that passed, verifies an installed file, and rolls an adoption back.
package adopt

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

// Site says which file [Adopt] or [Rollback] is to change, and where its history is kept.
type Site struct {
	Dest   string
	State  string // by default gate under XDG_STATE_HOME, else under ~/.local/state
	DryRun bool   // write nothing, and return the error that the real change would meet
	Strict bool   // stop after Preview with an Objection, if there is any warning
	Force  bool   // go past each [Stop]; an adoption lists them in its receipt

	// WithModules makes [Adopt] install the modules that the script loaded, as well as the script.
	WithModules bool

	// Waiting, if not nil, is called once if another process holds Dest's folder.
	Waiting func(folder string)
	// Preview, if not nil, is shown the change before it is made. Its error stops the change.
	Preview func(*Replacement) error
}

// Replacement is a change to a file in production.
type Replacement struct {
	Path     string   // absolute, with links followed
	Old, New *Content // nil where there is no file
	Mode     uint32   // as chmod takes it
	// Added and Removed count lines. They mean nothing if Binary is set.
	Added, Removed int
	Binary         bool
	Warnings       []string
	// Stops end the change with an [Objection] after Preview, unless it is forced.
	Stops []Stop
	// Modules are the script's modules that change with it.
	Modules []*Replacement

	// Kept and Receipt are files in the state folder, set once the change is made.
	Kept, Receipt string
}

// Content identifies the bytes of a file.
type Content struct {
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

// Unchanged reports whether the file and its modules already are as they should be.
func (r *Replacement) Unchanged() bool {
	return r.Old.digest() == r.New.digest() && len(r.Modules) == 0
}

func (c *Content) digest() string {
	if c == nil {
		return ""
	}
	return c.SHA256
}

// Adopt installs the script at path, if the verdict is a whole pass of its bytes and nothing is found that could break
// production or lose someone's work. However it ends, site.Dest is wholly old or wholly new, and [Rollback] can bring
// back the old.
func Adopt(ctx context.Context, v *verdict.Verdict, path string, site Site) (*Replacement, error) {
	if err := requireFullPass(v); err != nil {
		return nil, err
	}
	script, err := holdFile(path, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; name the script that passed, as one file", path, files.Cause(err))
	}
	if err := requireDigest(v, path, script.SHA256); err != nil {
		return nil, err
	}
	dest, err := openDestination(ctx, site)
	if err != nil {
		return nil, err
	}
	defer dest.close()
	c, err := dest.candidateFor(ctx, v, path, script, site.WithModules)
	if err != nil {
		return nil, err
	}
	found, modules, change := review(c), c.install.fileChanges(), dest.describe(script)
	change.addModules(modules)
	change.Warnings, change.Stops = slices.Concat(dest.notes, found.warnings, change.Warnings), found.stops
	if err := site.preview(ctx, change); err != nil {
		return change, err
	}
	if change.Unchanged() {
		return change, dest.confirm(site.DryRun)
	}

	entry := adoptionEntry{
		Number: dest.state.nextNumber(), At: time.Now().UTC().Format(verdict.TimeFormat),
		Old: change.Old, New: script.Content,
	}
	saved, err := files.EncodeJSON(v)
	if err != nil {
		return nil, err
	}
	receipt, err := encodeReceipt(v, saved, dest.path, entry, change.Stops)
	if err != nil {
		return nil, err
	}
	records := map[string][]byte{entry.file(verdictSuffix): saved, pendingReceipt: receipt}
	if dest.old != nil {
		records[entry.file(replacedSuffix)] = dest.old.data
	}
	if len(modules) > 0 {
		dest.enterSet(&entry, append(modules, fileChange{dest.path, dest.old, script}), records)
	}
	history := dest.state.after(adoptStep, entry)
	if site.DryRun {
		return change, dest.rehearse(c.changes, history, records)
	}
	if dest.old != nil {
		change.Kept = dest.state.path(entry.file(replacedSuffix))
	}
	change.Receipt = dest.state.path(entry.file(receiptSuffix))
	if len(modules) > 0 {
		return change, dest.transactSet(ctx, history, records)
	}
	return change, dest.transact(ctx, script, history, records)
}

// preview shows a change, and returns an error if it is not to be made.
func (s Site) preview(ctx context.Context, change *Replacement) error {
	err := ctx.Err()
	if err == nil && s.Preview != nil {
		err = s.Preview(change)
	}
	switch {
	case err != nil:
		return err
	case len(change.Stops) > 0 && !s.Force:
		return objectionf("it could break production or lose someone's work, so %s is unchanged%s\n"+
			"if you have made sure that it is safe, --force goes on", change.Path, listStops(change.Stops))
	case s.Strict && len(change.Warnings) > 0:
		return objectionf("under --strict a warning stops it, and %s is unchanged; do what the warnings say", change.Path)
	}
	return nil
}

// maxHeldMiB limits the size of a subject, and of the file that it replaces.
const maxHeldMiB = 64

// heldFile is a file that was read once, so that what is hashed is what is written.
type heldFile struct {
	Content
	data []byte
	info fs.FileInfo
	mode uint32 // as chmod takes it
}

func holdFile(path string, flags int) (*heldFile, error) {
	data, info, err := files.ReadRegular(path, flags, maxHeldMiB)
	if err != nil {
		return nil, err
	}
	content := Content{fmt.Sprintf("%x", sha256.Sum256(data)), int64(len(data))}
	return &heldFile{content, data, info, chmodBits(info)}, nil
}

func (f *heldFile) content() *Content {
	if f == nil {
		return nil
	}
	return &f.Content
}

func (f *heldFile) bytes() []byte {
	if f == nil {
		return nil
	}
	return f.data
}

func unixStat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func chmodBits(info fs.FileInfo) uint32 { return uint32(unixStat(info).Mode) & 0o7777 }
