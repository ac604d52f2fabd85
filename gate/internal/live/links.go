package live

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
)

// Links finds the live files that a write reaches under another name. It is safe for concurrent use, and does its work
// only when it is first needed. A nil Links knows of none.
type Links struct {
	// targets maps what each live symbolic link leads to, at each step, to that link.
	targets func() map[string]string
	// names lists the live names of each file that has several hard links.
	names func() map[fileID][]string
}

type fileID struct{ device, inode uint64 }

// sharedID identifies a regular file, if it has more than one name.
func sharedID(path string) (id fileID, shared bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return id, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino}, stat.Nlink > 1
}

// Links returns the links of the paths in the snapshot.
func (s Snapshot) Links() *Links {
	records := []*census.Record{s.named, s.own}
	targets := sync.OnceValue(func() map[string]string {
		targets := map[string]string{}
		for _, record := range records {
			for link := range record.Symlinks() {
				for _, step := range files.LinkChain(link)[1:] {
					targets[step] = cmp.Or(targets[step], link)
				}
			}
		}
		return targets
	})
	return &Links{targets, sync.OnceValue(func() map[fileID][]string {
		names := map[fileID][]string{}
		add := func(path string) {
			if id, shared := sharedID(path); shared {
				names[id] = append(names[id], path)
			}
		}
		for _, record := range records {
			for path := range record.RegularFiles() {
				add(path)
			}
		}
		for _, link := range slices.Sorted(maps.Values(targets())) {
			add(link)
		}
		return names
	})}
}

// BySymlink returns the live name that leads to a path, or to something beneath a folder that is taken away.
// It returns "" if there is none.
func (l *Links) BySymlink(path string, takesAwayFolder bool) string {
	if l == nil {
		return ""
	}
	targets := l.targets()
	for dir := path; len(targets) > 0 && dir != "/"; dir = filepath.Dir(dir) {
		if link := targets[dir]; link != "" {
			return link + path[len(dir):]
		}
	}
	var first string
	if takesAwayFolder {
		for target, link := range targets {
			if sandbox.Within(target, path) && (first == "" || link < first) {
				first = link
			}
		}
	}
	return first
}

// ByHardLink returns the other live names of the file at path.
func (l *Links) ByHardLink(path string) []string {
	id, shared := sharedID(path)
	if !shared || l == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.names()[id]), func(name string) bool { return sandbox.Resolve(name) == path })
}
