// Package content reads and hashes a subject's bytes, whatever its language.
package content

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
)

// MaxBytes is the size of the largest subject that is read.
const MaxBytes = 64 << 20

var (
	errTooLarge = errors.New("larger than the limit of 64 MiB")
	errSpecial  = errors.New("not a regular file or a folder")
)

// Content is a subject as it was at one moment. The interpreter is given these
// very bytes, so the digest is that of what was judged.
type Content struct {
	Data   []byte // nil for a folder
	Folder bool
	Size   int64
	SHA256 string
}

// Of describes bytes that are already in memory.
func Of(data []byte) (Content, error) {
	if len(data) > MaxBytes {
		return Content{Size: int64(len(data))}, errTooLarge
	}
	sum := sha256.Sum256(data)
	return Content{Data: data, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}, nil
}

// LoadOr is Of for a source that is not nil, and otherwise Load.
func LoadOr(path string, source []byte) (Content, error) {
	if source != nil {
		return Of(source)
	}
	return Load(path)
}

// Load reads a file, or hashes a folder.
func Load(path string) (Content, error) {
	file, info, err := Open(path)
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	if info.IsDir() {
		size, sum, err := digestFolder(path, MaxBytes)
		return Content{Folder: true, Size: size, SHA256: sum}, err
	}
	if info.Size() > MaxBytes {
		return Content{Size: info.Size()}, errTooLarge
	}
	// The size is only a guess: the file may be growing, or in /proc.
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, MaxBytes+1)); err != nil {
		return Content{}, err
	}
	return Of(data.Bytes())
}

// Head returns the start of a file, or nothing if it cannot be read.
func Head(path string, size int64) []byte {
	file, _, err := Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, size))
	return head
}

// Open opens a regular file or a folder and nothing else, since merely opening
// a FIFO or a device has effects.
func Open(path string) (*os.File, fs.FileInfo, error) {
	special := &fs.PathError{Op: "open", Path: path, Err: errSpecial}
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() && !info.IsDir() {
		return nil, nil, special
	}
	// This does not block, in case a FIFO has taken its place since.
	file, err := sandbox.OpenQuietly(path)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		err = special
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Digest returns the size and SHA-256 that Read gives for path, whatever its size.
//
// For a folder, they are the total size of its files and the SHA-256 of a
// listing: "file SHA256 NAME\x00" for each file and "link TARGET\x00NAME\x00" for
// each symbolic link, depth first in byte order, with names relative to the
// folder. Folders named __pycache__ are left out.
func Digest(path string) (bytes int64, sha256 string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return digestFolder(path, math.MaxInt64)
	}
	return digestFile(path, math.MaxInt64)
}

func digestFile(path string, limit int64) (int64, string, error) {
	file, info, err := Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	if info.Size() > limit {
		return info.Size(), "", errTooLarge
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return 0, "", err
	}
	return size, hex.EncodeToString(hash.Sum(nil)), nil
}

func digestFolder(root string, limit int64) (int64, string, error) {
	l := listing{root: root + "/", limit: limit}
	if err := l.addFolder(""); err != nil {
		return l.size, "", err
	}
	sum := sha256.Sum256(l.text)
	return l.size, hex.EncodeToString(sum[:]), nil
}

type listing struct {
	root        string
	size, limit int64
	text        []byte
}

func (l *listing) addFolder(prefix string) error {
	folder, _, err := Open(l.root + prefix)
	if err != nil {
		return err
	}
	entries, err := folder.ReadDir(-1)
	folder.Close()
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		if err := l.add(prefix+entry.Name(), entry); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) add(name string, entry fs.DirEntry) error {
	switch {
	case entry.IsDir() && entry.Name() != "__pycache__":
		return l.addFolder(name + "/")
	case entry.Type().IsRegular():
		size, sum, err := digestFile(l.root+name, l.limit-l.size)
		l.size += size
		l.text = fmt.Appendf(l.text, "file %s %s\x00", sum, name)
		return err
	case entry.Type() == fs.ModeSymlink:
		target, err := os.Readlink(l.root + name)
		l.text = fmt.Appendf(l.text, "link %s\x00%s\x00", target, name)
		return err
	}
	return nil
}
