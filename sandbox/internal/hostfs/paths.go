// Package hostfs has the small operations on paths and files that every part of a sandbox needs.
package hostfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies beneath it. Both must be clean.
func Within(path, dir string) bool {
	_, ok := Relative(path, dir)
	return ok
}

// WithinAny reports whether path is Within any of the folders.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// AtOrAbove reports whether a test holds for a path, or for a folder above it other than the root.
func AtOrAbove(path string, test func(string) bool) bool {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if test(path) {
			return true
		}
	}
	return false
}

// Relative returns the part of path that follows dir, which is empty for dir itself, and whether path is Within dir.
func Relative(path, dir string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, dir)
	if !ok || dir == "" || rest != "" && rest[0] != '/' && dir != "/" {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

// NearestExisting returns the path if it exists, and otherwise its nearest ancestor that does.
func NearestExisting(path string) string {
	for path != "/" {
		if _, err := os.Stat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}

// NearestFolder returns the path if it is a folder, and otherwise its nearest ancestor that is one.
func NearestFolder(path string) string {
	path = NearestExisting(path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return filepath.Dir(path)
	}
	return path
}

// Resolve follows the links in an absolute path as far as it exists, a
// dangling last link included. Effects hold their paths in this form.
func Resolve(path string) string {
	return ResolveWith(path, true, func(path string) (string, bool) {
		target, err := os.Readlink(path)
		return target, err == nil
	})
}

// ResolveParent resolves the links in the folders of a path, and leaves the last name as it is.
func ResolveParent(path string) string {
	return filepath.Join(Resolve(filepath.Dir(path)), filepath.Base(path))
}

// ResolveWith walks a path as the kernel does, with ".." applied after links. It asks readLink about each name.
func ResolveWith(path string, followLast bool, readLink func(string) (string, bool)) string {
	const maxLinks = 40
	done, links := "", 0
	for path != "" {
		name, rest, more := strings.Cut(path, "/")
		path = rest
		switch name {
		case "", ".":
			continue
		case "..":
			done = done[:max(strings.LastIndexByte(done, '/'), 0)]
			continue
		}
		next := done + "/" + name
		if (more || followLast) && links < maxLinks {
			if target, ok := readLink(next); ok {
				links++
				if strings.HasPrefix(target, "/") {
					done = ""
				}
				path = target
				if more {
					path += "/" + rest
				}
				continue
			}
		}
		done = next
	}
	if done == "" {
		return "/"
	}
	return done
}

// Resolver is for many paths in few folders, each of which it resolves once. The zero value is ready to use.
type Resolver struct{ folders map[string]string }

// ResolveParent is the function of that name.
func (r *Resolver) ResolveParent(path string) string {
	dir := filepath.Dir(path)
	if r.folders == nil {
		r.folders = map[string]string{}
	}
	if r.folders[dir] == "" {
		r.folders[dir] = Resolve(dir)
	}
	return filepath.Join(r.folders[dir], filepath.Base(path))
}
