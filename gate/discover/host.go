package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/accounts"
)

// This file reads a host's files for the readers, and collects what they find.

type host struct {
	Result
	root     string
	rootID   uint32 // the owner of the root folder, who stands for root
	accounts *accounts.Table
	// hasDirectory is true if accounts may also come from a service such as LDAP.
	hasDirectory bool
	agent        string // the one that is being read
	units        *unitIndex
	programs     map[string]program
	problemsIn   map[string]int // by file
}

func newHost(root string) *host {
	h := &host{
		root: strings.TrimSuffix(root, "/"), accounts: accounts.Load(root), programs: map[string]program{},
		problemsIn: map[string]int{},
	}
	if info := h.stat("/"); info != nil {
		h.rootID = ownerOf(info)
	}
	for _, line := range h.quietly("/etc/nsswitch.conf").lines() {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "passwd:" {
			h.hasDirectory = slices.ContainsFunc(words[1:], func(source string) bool {
				return !slices.Contains([]string{"files", "compat", "systemd"}, source)
			})
		}
	}
	h.units = indexUnits(h)
	return h
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// lacksAccount reports whether it is certain that there is no such account.
func (h *host) lacksAccount(name string) bool {
	_, found := h.accounts.User(name)
	return !found && !h.hasDirectory
}

// resolve follows links as the host itself would, and so never out of the root folder.
func (h *host) resolve(path string) string {
	const maxLinks = 40
	done, links := "/", 0
	for rest := path; rest != "" && links <= maxLinks; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, name)
		target, err := os.Readlink(h.root + next)
		if err != nil || name == "" {
			done = next
			continue
		}
		links, rest = links+1, target+"/"+rest
		if filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done
}

// real returns the name by which this process reaches a path of the host's.
func (h *host) real(path string) string {
	if h.root == "" {
		return filepath.Join("/", path)
	}
	return h.root + h.resolve(path)
}

// stat returns nil if there is no file to be seen.
func (h *host) stat(path string) fs.FileInfo {
	info, _ := os.Stat(h.real(path))
	return info
}

func (h *host) lstat(path string) fs.FileInfo {
	info, _ := os.Lstat(filepath.Join(h.real(filepath.Dir(path)), filepath.Base(path)))
	return info
}

func (h *host) isFolder(path string) bool {
	info := h.stat(path)
	return info != nil && info.IsDir()
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// isMissing is false for a path that this account may not look for.
func (h *host) isMissing(path string) bool {
	_, err := os.Stat(h.real(path))
	return isAbsent(err)
}

// problem lists only the first few of a file, which may be a log that an agent includes by mistake.
func (h *host) problem(kind ProblemKind, at Source, format string, args ...any) {
	const maxForFile = 20
	p := Problem{h.agent, at, kind, fmt.Sprintf(format, args...)}
	if at.Line > 0 && h.problemsIn[at.File] >= maxForFile {
		p.Source.Line, p.Message = 0, "it has more such lines than are listed"
	}
	if !slices.Contains(h.Problems, p) {
		h.Problems = append(h.Problems, p)
		h.problemsIn[at.File]++
	}
}

// skip reports a whole file that the agent passes over.
func (h *host) skip(path, format string, args ...any) {
	h.problem(Skipped, Source{File: path}, format, args...)
}

func (h *host) cannotRead(path string, err error) {
	advice := ""
	if errors.Is(err, fs.ErrPermission) {
		advice = "; scan as root"
	}
	h.problem(Unreadable, Source{File: path}, "cannot read it: %v%s", files.Cause(err), advice)
}

// list returns the paths in a folder, in order. A folder that is not there is empty.
func (h *host) list(dir string) (paths []string) {
	entries, err := os.ReadDir(h.real(dir))
	if err != nil && !isAbsent(err) {
		h.cannotRead(dir, err)
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// glob returns the paths that match a pattern, in order.
func (h *host) glob(pattern string) (paths []string) {
	if !strings.ContainsAny(pattern, "*?[") {
		if h.lstat(pattern) == nil {
			return nil
		}
		return []string{pattern}
	}
	for _, dir := range h.glob(filepath.Dir(pattern)) {
		for _, path := range h.list(dir) {
			if matches, _ := filepath.Match(filepath.Base(pattern), filepath.Base(path)); matches {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// file is a file of configuration.
type file struct {
	path, text string
	info       fs.FileInfo
}

const bom = "\ufeff"

func (h *host) load(path string) (*file, error) {
	const maxMiB = 16
	data, info, err := files.ReadRegular(h.real(path), 0, maxMiB)
	if err != nil {
		return nil, err
	}
	return &file{path, string(data), info}, nil
}

// open returns nil if the file is not there, or else reports why it cannot be read.
func (h *host) open(path string) *file {
	f, err := h.load(path)
	if err != nil && !isAbsent(err) {
		h.cannotRead(path, err)
	}
	return f
}

// quietly is open for a file that seldom matters.
func (h *host) quietly(path string) *file {
	f, _ := h.load(path)
	return f
}

// lines yields each line without its line feed. A nil file has none.
func (f *file) lines() iter.Seq2[Source, string] {
	return func(yield func(Source, string) bool) {
		if f == nil {
			return
		}
		number := 0
		for line := range strings.Lines(f.text) {
			number++
			if !yield(Source{f.path, number}, strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}

// settings yields the lines that are neither blank nor comments, without the white space at their ends.
func (f *file) settings() iter.Seq2[Source, string] {
	return func(yield func(Source, string) bool) {
		for at, line := range f.lines() {
			if line = strings.Trim(line, whiteSpace); line != "" && line[0] != '#' && !yield(at, line) {
				return
			}
		}
	}
}

const whiteSpace = " \t\r\n\v\f"

// isPrivate reports whether some accounts cannot read the file.
func (f *file) isPrivate() bool { return f.info.Mode()&0o004 == 0 }

// because names what an editor has put in a line unseen, if that may be why the line is not understood.
func because(line string) string {
	switch {
	case strings.HasPrefix(line, bom):
		return ", since the file starts with a byte order mark (BOM)"
	case strings.HasPrefix(line, "\xff\xfe"), strings.HasPrefix(line, "\xfe\xff"):
		return ", since the file is in UTF-16"
	case strings.HasSuffix(line, "\r"):
		return ", since the line ends with a carriage return (CRLF)"
	}
	return ""
}

// cutWord returns the first word of a line, and the rest without the blanks before it.
func cutWord(line string) (word, rest string) {
	line = strings.TrimLeft(line, " \t")
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], strings.TrimLeft(line[end:], " \t")
	}
	return line, ""
}

// visited keeps a file that includes itself from being read for ever.
type visited map[string]bool

func (v visited) first(h *host, path string) bool {
	real := h.resolve(path)
	seen := v[real]
	v[real] = true
	return !seen
}
