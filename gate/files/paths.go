package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox"
)

// Cause strips the operation and path from a file error, for a message that has its own.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// FromCommandLine makes a path absolute, given the current folder. It resolves the links in its folder, so that
// a path reached through a link is still seen to be in the plan's.
func FromCommandLine(here, path string) string {
	if !filepath.IsAbs(path) {
		path = here + "/" + path
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	return filepath.Join(sandbox.Resolve(dir), name)
}

// FollowLinks gives the absolute path, which need not exist, that a path from the command line leads to.
func FollowLinks(path string) (string, error) {
	if filepath.IsAbs(path) {
		return sandbox.Resolve(FromCommandLine("/", path)), nil
	}
	here, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot find the current folder: %w; give %s as an absolute path", err, path)
	}
	return sandbox.Resolve(FromCommandLine(here, path)), nil
}

// Covers reports whether a path leads to one of some files, or into one of some folders. The roots are absolute.
func Covers(roots []string, path string) bool {
	real, _ := FollowLinks(path)
	return slices.ContainsFunc(roots, func(root string) bool { return sandbox.Within(real, sandbox.Resolve(root)) })
}

// LinkChain lists an absolute path and then each name that its links lead to, with the links in their folders resolved.
func LinkChain(path string) (names []string) {
	const maxLinks = 40
	for len(names) < maxLinks {
		path = FromCommandLine("/", path)
		names = append(names, path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		} else if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + "/" + target
		}
		path = target
	}
	return names
}

// Absolute gives a path that a plan names, which starts at the plan's folder or with ~.
func Absolute(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(Home(), path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Operator returns the account that runs the gate.
var Operator = sync.OnceValue(func() *user.User {
	if account, err := user.Current(); err == nil {
		return account
	}
	return &user.User{Username: fmt.Sprint(os.Getuid()), HomeDir: "/"}
})

// Home returns the operator's home folder.
func Home() string {
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Clean(home)
	}
	return Operator().HomeDir
}
