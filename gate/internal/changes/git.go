package changes

import (
	"context"
	"errors"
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

// checkout is a work tree. Its paths are absolute.
type checkout struct {
	top     string
	ignored []string // the files that git ignores, but for those in a folder that it ignores whole
	files   []string // all that are there, but for those that git ignores
	changed []string // since the commit, whether or not that is committed; a rename is two
}

func openCheckout(ctx context.Context, dir, commit string) (c checkout, err error) {
	top, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return c, err
	}
	top = sandbox.Resolve(strings.TrimSuffix(top, "\n"))
	id, err := git(ctx, top, "rev-parse", "--verify", "--end-of-options", commit+"^{commit}")
	if err != nil {
		return c, errors.New("git knows no commit " + quote.Text(commit) + ", as in a shallow clone")
	}
	list := func(args ...string) (paths []string) {
		out, failed := git(ctx, top, args...)
		err = errors.Join(err, failed)
		for name := range strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }) {
			paths = append(paths, filepath.Join(top, name))
		}
		return paths
	}
	c.top = top
	c.ignored = list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	untracked := list("ls-files", "-z", "--others", "--exclude-standard")
	c.files = append(list("ls-files", "-z"), untracked...)
	c.changed = append(list("diff", "-z", "--name-only", "--no-renames", "--no-relative",
		strings.TrimSpace(id), "--"), untracked...)
	return c, err
}
