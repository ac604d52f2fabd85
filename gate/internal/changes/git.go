package changes

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
)

// git takes no optional lock, since that would have it rewrite the index.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...).Output()
	if failure, is := errors.AsType[*exec.ExitError](err); is && len(failure.Stderr) > 0 {
		first, _, _ := strings.Cut(string(failure.Stderr), "\n")
		err = errors.New(quote.Clip(first))
	}
	return string(out), err
}

// TopOf returns the top of the checkout that holds a folder, or "/" if there is none. A submodule belongs to the
// checkout around it, whose commit the operator names, unless the operator is working inside the submodule.
func TopOf(dir, here string) string {
	top := "/"
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
			continue
		}
		if sandbox.Within(here, dir) {
			return dir
		}
		top = dir
		// A submodule's .git is a file.
		if info, err := os.Stat(filepath.Join(dir, ".git")); err == nil && info.IsDir() {
			break
		}
	}
	return top
}

// Since asks git what has changed in a checkout since a commit, whether or not that is committed.
func Since(ctx context.Context, top, commit string) (*Set, error) {
	if _, err := git(ctx, top, "rev-parse", "--show-toplevel"); err != nil {
		return nil, err
	}
	id, err := git(ctx, top, "rev-parse", "--verify", "--end-of-options", commit+"^{commit}")
	if err != nil {
		return nil, errors.New("git knows no commit " + quote.Text(commit) + ", as in a shallow clone")
	}
	id = strings.TrimSpace(id)
	list := func(args ...string) []string {
		out, failed := git(ctx, top, args...)
		err = errors.Join(err, failed)
		return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	}
	// A rename must count under both of its names. A submodule counts whole, whatever its settings say.
	names := list("diff", "-z", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", id, "--")
	names = append(names, list("ls-files", "-z", "--others", "--exclude-standard")...)
	old := map[string]bool{top: true}
	for _, name := range list("ls-tree", "-z", "-r", "-t", "--name-only", "--full-tree", id) {
		old[filepath.Join(top, name)] = true
	}
	s := newSet()
	for _, name := range names {
		path := filepath.Join(top, name)
		s.add(path)
		// The folders above it may have come or gone with it.
		for ; path != top; path = filepath.Dir(path) {
			if _, missing := os.Lstat(path); old[path] == (missing == nil) {
				break
			}
			s.changed[path], s.relisted[filepath.Dir(path)] = true, true
		}
	}
	// git cannot say whether these have changed: the files that it ignores, and those that it was told not to look at.
	for _, name := range list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") {
		s.add(filepath.Join(top, name))
	}
	for _, entry := range list("ls-files", "-z", "-v") {
		if tag, name, _ := strings.Cut(entry, " "); tag != "H" {
			s.add(filepath.Join(top, name))
		}
	}
	return s, err
}
