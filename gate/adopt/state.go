package adopt

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// This file keeps the history of one destination. A change first writes the history that it will lead to as
// pendingFile. The destination's own bytes then show whether the change happened, so the two agree even if the gate is
// killed at any point.
const (
	stateSchema    = "gate.state/1"
	setSchema      = "gate.state/2" // a history with modules in it, which an earlier gate would roll back only in part
	historyFile    = "history.json"
	pendingFile    = "pending.json"
	pendingReceipt = "pending.receipt"

	// These suffixes follow an adoption's number in a file's name.
	receiptSuffix   = "receipt.json"
	verdictSuffix   = "verdict.json"
	replacedSuffix  = "replaced"
	withdrawnSuffix = "withdrawn" // what its rollback took out
	confirmedSuffix = "confirmed" // the digest of a later edit, which passed as it stood

	adoptStep    = "adopt"
	rollbackStep = "rollback"
)

type adoptionHistory struct {
	Schema    string          `json:"schema"`
	Dest      string          `json:"dest"`
	Last      historyStep     `json:"last"`
	Adoptions []adoptionEntry `json:"adoptions"` // those not rolled back, oldest first
}

// digests lists what the adoptions that stand have installed and replaced.
func (h *adoptionHistory) digests() (digests []string) {
	for _, entry := range h.Adoptions {
		digests = append(digests, entry.Old.digest(), entry.New.SHA256)
	}
	return digests
}

type historyStep struct {
	Command string `json:"command"`
	adoptionEntry
}

type adoptionEntry struct {
	Number int      `json:"number"`
	At     string   `json:"at"`
	Old    *Content `json:"old"`
	New    Content  `json:"new"`

	// An adoption that changed modules lists them and then the script, and the folders that it made for them.
	Files   []fileEntry `json:"files,omitempty"`
	Folders []string    `json:"folders,omitempty"`
}

func (e adoptionEntry) file(suffix string) string { return fmt.Sprintf("%04d.%s", e.Number, suffix) }

// tookEffect reports whether an interrupted step changed the file. If the file has been edited since, that cannot be
// known, so it gives the answer that keeps the adoption in the history.
func (s historyStep) tookEffect(now *Content) bool {
	return (now.digest() == s.Old.digest()) == (s.Command == rollbackStep)
}

type stateFolder struct {
	root, dir  string
	history    *adoptionHistory
	landed     *adoptionHistory // the pending history, if it took effect
	unfinished *adoptionHistory // the pending history of a set, which is to be completed
	doubtful   bool             // it is not known whether it took effect, so it gets no receipt
	resumed    bool             // a rollback had taken effect, and was cut short
}

// stateRoot returns the folder that is named, or else the usual one.
func stateRoot(root string) (string, error) {
	if root == "" {
		root = os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(root) {
			root = filepath.Join(files.Home(), ".local/state")
		}
		root = filepath.Join(root, "gate")
	}
	return files.FollowLinks(root)
}

// openStateFolder reads a destination's history. It writes nothing.
func openStateFolder(root, dest string, now *Content) (*stateFolder, error) {
	root, err := stateRoot(root)
	if err != nil {
		return nil, err
	}
	if root == filepath.Dir(dest) || sandbox.Within(root, dest) {
		return nil, fmt.Errorf(
			"the state cannot be kept in %s, where the script stands; name another folder with --state", root)
	}
	s := &stateFolder{root: root, dir: filepath.Join(root, stateName(dest))}
	if s.history, err = s.read(historyFile); err != nil {
		return nil, err
	} else if s.history == nil {
		s.history = &adoptionHistory{Schema: stateSchema, Dest: census.EscapePath(dest)}
	}
	pending, err := s.read(pendingFile)
	if pending != nil && len(pending.Last.Files) > 0 {
		s.unfinished, s.resumed = pending, pending.Last.Command == rollbackStep
	} else if pending != nil && pending.Last.tookEffect(now) {
		s.history, s.landed, s.resumed = pending, pending, pending.Last.Command == rollbackStep
		s.doubtful = !s.resumed && now.digest() != pending.Last.New.SHA256
	}
	return s, err
}

// stateName returns the name of a destination's state folder: the file's name, and a digest that makes it unique.
func stateName(dest string) string {
	readable := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, strings.TrimLeft(filepath.Base(dest), "."))
	digest := sha256.Sum256([]byte(dest))
	return fmt.Sprintf("%.64s-%x", readable, digest[:8])
}

func (s *stateFolder) path(name string) string { return filepath.Join(s.dir, name) }

func (s *stateFolder) write(name string, data []byte) error {
	return renameio.WriteFile(s.path(name), data, 0o600, renameio.WithTempDir(s.dir))
}

// lastAdoption returns the latest that has not been rolled back, or nil.
func (s *stateFolder) lastAdoption() *adoptionEntry {
	if count := len(s.history.Adoptions); count > 0 {
		return &s.history.Adoptions[count-1]
	}
	return nil
}

// lastStep returns the latest adoption that stands, or else the one that was rolled back last, or nil.
func (s *stateFolder) lastStep() *adoptionEntry {
	if last := s.lastAdoption(); last != nil || s.history.Last.Command != rollbackStep {
		return last
	}
	return &s.history.Last.adoptionEntry
}

// verdictOf returns nil if there is no such adoption, or its verdict cannot be read.
func (s *stateFolder) verdictOf(entry *adoptionEntry) *verdict.Verdict {
	if entry == nil {
		return nil
	}
	v, err := verdict.Load(s.path(entry.file(verdictSuffix)))
	if err != nil {
		return nil
	}
	return v
}

func (s *stateFolder) lastVerdict() *verdict.Verdict { return s.verdictOf(s.lastAdoption()) }

// accountsFor reports whether a digest is that of what an adoption installed, or of an edit that has passed since.
func (s *stateFolder) accountsFor(entry *adoptionEntry, digest string) bool {
	confirmed, _ := holdFile(s.path(entry.file(confirmedSuffix)), 0)
	return digest == entry.New.SHA256 || digest == string(confirmed.bytes())
}

// read returns nil if there is no such file.
func (s *stateFolder) read(name string) (*adoptionHistory, error) {
	file, err := holdFile(s.path(name), 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; name with --state a folder that this account owns", s.path(name),
			files.Cause(err))
	}
	var history adoptionHistory
	err = json.Unmarshal(file.data, &history)
	switch known := history.Schema == stateSchema || history.Schema == setSchema; {
	case !known && strings.HasPrefix(history.Schema, "gate.state/"):
		return nil, fmt.Errorf("%s is in the format %q, and this gate reads %q; use the gate that wrote it",
			s.path(name), history.Schema, setSchema)
	case err != nil || !known || history.Last.Command != adoptStep && history.Last.Command != rollbackStep:
		return nil, fmt.Errorf(
			"%s is damaged; move it away to start a new history, and find earlier versions beside it as *.%s",
			s.path(name), replacedSuffix)
	}
	return &history, nil
}

// nextNumber returns the number for a new adoption. It skips numbers whose files remain from a history that was moved
// away.
func (s *stateFolder) nextNumber() int {
	highest := s.history.Last.Number
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), ".")
		if number, err := strconv.Atoi(digits); err == nil {
			highest = max(highest, number)
		}
	}
	return highest + 1
}

// after gives the history that a step leads to.
func (s *stateFolder) after(command string, entry adoptionEntry) *adoptionHistory {
	adoptions := slices.Clone(s.history.Adoptions)
	if command == adoptStep {
		adoptions = append(adoptions, entry)
	} else {
		adoptions = adoptions[:len(adoptions)-1]
	}
	schema := stateSchema
	if len(entry.Files) > 0 || slices.ContainsFunc(adoptions, func(e adoptionEntry) bool { return len(e.Files) > 0 }) {
		schema = setSchema
	}
	return &adoptionHistory{schema, s.history.Dest, historyStep{command, entry}, adoptions}
}

// prepare makes the records durable, and then the pending history that relies on them.
func (s *stateFolder) prepare(pending *adoptionHistory, records map[string][]byte) error {
	text, err := files.EncodeJSON(pending)
	if err != nil {
		return err
	}
	if err := makeDurableFolder(s.dir); err != nil {
		return err
	}
	for _, files := range []map[string][]byte{records, {pendingFile: text}} {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if err := s.write(name, files[name]); err != nil {
				return err
			}
		}
		if err := syncFolderAt(s.dir); err != nil {
			return err
		}
	}
	return nil
}

// abandon undoes prepare, after a change that was not made.
func (s *stateFolder) abandon(records map[string][]byte) {
	if err := os.Remove(s.path(pendingFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	for name := range records {
		os.Remove(s.path(name))
	}
	os.Remove(s.dir) // if this was the first, and it is empty
}

// settle makes the pending history the real one if it took effect, and otherwise drops it.
func (s *stateFolder) settle() error {
	if s.landed != nil {
		if last := s.landed.Last; last.Command == adoptStep && !s.doubtful {
			if err := os.Rename(s.path(pendingReceipt), s.path(last.file(receiptSuffix))); err != nil &&
				!errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err := os.Rename(s.path(pendingFile), s.path(historyFile)); err != nil {
			return err
		}
		s.landed, s.doubtful = nil, false
		if err := syncFolderAt(s.dir); err != nil {
			return err
		}
	}
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		// renameio starts its temporary names with a dot.
		if name := entry.Name(); name == pendingFile || name == pendingReceipt ||
			name[0] == '.' && entry.Type().IsRegular() {
			if err := os.Remove(s.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeDurableFolder makes a folder and syncs it. Only its owner can read it, since a script may hold secrets.
func makeDurableFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDurableFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolderAt(filepath.Dir(path))
}

func syncFolderAt(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return syncFolder(folder)
}
