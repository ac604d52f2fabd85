// Package baseline keeps the copy of a trusted script that a plan names as its baseline.
//
// The copy is a folder of its own, with the script, the modules from beneath the script's folder, and a list of
// digests. Only that list makes it a kept copy, which the gate may replace.
package baseline

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// DigestsFile lists the SHA-256 of the script that was copied, and then of those that were the baseline before it.
const DigestsFile = ".digests"

// Folder is the name of a kept copy among a leg's samples.
const Folder = "baseline"

// Kept is a kept copy.
type Kept struct {
	Script  string
	Digests []string // the present one first
	Modules []string // from the script's folder
}

// Open returns nil if the script at a path is no kept copy.
func Open(script string) *Kept {
	dir := filepath.Dir(script)
	list, err := os.ReadFile(filepath.Join(dir, DigestsFile))
	k := &Kept{Script: script, Digests: strings.Fields(string(list))}
	// A link could lead to a file that is in use.
	if info, missing := os.Lstat(script); err != nil || missing != nil || !info.Mode().IsRegular() ||
		len(k.Digests) == 0 {
		return nil
	}
	fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "__pycache__" {
			return fs.SkipDir
		} else if err == nil && entry.Type().IsRegular() && name != DigestsFile && name != filepath.Base(script) {
			k.Modules = append(k.Modules, name)
		}
		return nil
	})
	return k
}

// Equals reports whether a script, and the modules that it would get, are those that were kept, apart from their
// secrets. The function returns the file for a module's name.
func (k *Kept) Equals(digest string, fileOf func(module string) string) bool {
	isSame := digest == digestOf(k.Script) || digest == k.Digests[0] && redact.IsMadeUp(string(subject.Source(k.Script)))
	return isSame && !slices.ContainsFunc(k.Modules, func(name string) bool {
		kept, file := filepath.Join(filepath.Dir(k.Script), name), fileOf(name)
		return digestOf(kept) != digestOf(file) &&
			!redact.StandsFor(string(subject.Source(kept)), string(subject.Source(file)))
	})
}

// Covers reports whether a leg was recorded from this baseline, present or past, or from no known script.
func (k *Kept) Covers(recordedFrom string) bool {
	return recordedFrom == "" || slices.Contains(k.Digests, recordedFrom)
}

// IsExact is false if the script's secrets were replaced, or if the copy was edited.
func (k *Kept) IsExact() bool { return digestOf(k.Script) == k.Digests[0] }

func digestOf(path string) string {
	_, digest, _ := subject.Digest(path)
	return digest
}

// File is one file of a copy.
type File struct {
	Name      string // from the script's folder
	Data      []byte
	Mode      fs.FileMode
	HadSecret bool // Data holds a made-up value in its place
}

// Snapshot is what a kept copy is to hold. The script comes first.
type Snapshot []File

// Take reads a script and its modules, which are paths by their names from its folder. It leaves out a private file of
// settings, and replaces each secret that is known, or that the code spells out. The digest is that of the script that
// ran.
func Take(script, digest string, modules map[string]string, secrets *redact.StandIns) (Snapshot, error) {
	var all Snapshot
	add := func(name, path string) error {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file that can be copied", quote.Clip(path))
		}
		data, err := os.ReadFile(path)
		switch {
		case err != nil:
			return err
		case len(all) == 0 && fmt.Sprintf("%x", sha256.Sum256(data)) != digest:
			return fmt.Errorf("%s has changed since it ran", quote.Clip(path))
		case len(all) > 0 && info.Mode()&0o004 == 0:
			if _, _, isSettings := redact.Settings(string(data)); isSettings {
				return nil
			}
		}
		for _, value := range redact.NamedIn(string(data)) {
			if isLiteral(data, value) {
				secrets.Add(value, false)
			}
		}
		all = append(all, File{Name: name, Data: data, Mode: info.Mode().Perm() | 0o600})
		return nil
	}
	err := add(filepath.Base(sandbox.Resolve(script)), script)
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		if err == nil && filepath.IsLocal(name) && name != all[0].Name && name != DigestsFile {
			err = add(name, modules[name])
		}
	}
	for i, file := range all {
		all[i].Data = secrets.Answer(file.Data)
		all[i].HadSecret = !bytes.Equal(all[i].Data, file.Data)
	}
	return all, err
}

// isLiteral tells a password in a script from the name of a variable that holds one.
func isLiteral(code []byte, value string) bool {
	holds := func(text string) bool { return bytes.Contains(code, []byte(text)) }
	return redact.IsOpaque(value) && !strings.ContainsAny(value, `$%{}()[]<>\`) &&
		(holds(`"`+value+`"`) || holds(`'`+value+`'`) || holds("="+value) || holds(":"+value+"@") ||
			holds(" "+value+`"`))
}

// WithDigests returns all the files of the copy.
func (s Snapshot) WithDigests(present string, past ...string) []File {
	digests := []string{present}
	for _, digest := range past {
		if digest != "" && !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
	}
	return append(slices.Clip(s), File{Name: DigestsFile, Data: []byte(strings.Join(digests, "\n") + "\n"),
		Mode: 0o600})
}

// Replace makes a folder hold some files. What it held, if anything, is moved to another, in place of an earlier copy
// there.
func Replace(dir, before string, all []File) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	next, err := os.MkdirTemp(filepath.Dir(dir), "."+Folder)
	if err != nil {
		return err
	}
	defer os.RemoveAll(next)
	for _, file := range all {
		path := filepath.Join(next, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, file.Data, file.Mode)); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(filepath.Join(before, DigestsFile)); err == nil {
		os.RemoveAll(before)
	}
	if err := os.Rename(dir, before); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(next, dir); err != nil {
		os.Rename(before, dir)
		return err
	}
	return nil
}
