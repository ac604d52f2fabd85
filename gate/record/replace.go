package record

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate"

	"github.com/otiai10/copy"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// This file puts the samples and the plan of a leg that was recorded again in the place of the old ones.

// beforeSuffix ends the name of the folder that holds what --refresh last replaced.
const beforeSuffix = ".before-refresh"

// saveAgain is given the new text of the plan, and the verdict on that.
func (r *recorder) saveAgain(
	ctx context.Context, s *gate.Session, saved *Recording, text string, judged *verdict.Verdict,
) (*Recording, *verdict.Verdict) {
	text, err := r.carryOver(text)
	// The times stay or move on together, since a script may compare them. The old leg must still pass with its own.
	if err == nil && r.isOnlyLater(text) {
		var old *verdict.Verdict
		old, err = r.judge(ctx, s, r.old)
		if err == nil && old.Verdict == verdict.Pass {
			saved.Notes = append(saved.Notes, "nothing has changed but the time, so the leg is left as it was")
			return saved, old
		}
	}
	if err == nil {
		err = r.replaceSamples(saved, text)
	}
	if err != nil {
		return nil, verdict.Failure(err)
	}
	return saved, judged
}

func (r *recorder) oldSamplesFolder() string { return filepath.Join(r.dir, r.refreshed.samples) }

// carryOver adds to the new samples the old ones that stay. It returns the plan as it will name them once they are in
// place.
func (r *recorder) carryOver(text string) (_ string, err error) {
	fresh, dir := r.samplesFolder(), r.oldSamplesFolder()
	quoted := func(folder string) string { return strings.TrimSuffix(quote.TOML(folder+"/"), `"`) }
	text = strings.ReplaceAll(text, quoted(r.samples), quoted(r.refreshed.samples))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// What the plan still names stays, as the baseline does, and so does what it never named.
		mention := regexp.MustCompile(regexp.QuoteMeta(strings.ToValidUTF8(filepath.Join(r.refreshed.samples,
			entry.Name()), "")) + `["'/]`)
		if _, missing := os.Lstat(filepath.Join(fresh, entry.Name())); missing != nil &&
			(mention.MatchString(text) || !mention.MatchString(r.oldText)) {
			err = errors.Join(err, copy.Copy(filepath.Join(dir, entry.Name()), filepath.Join(fresh, entry.Name())))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot carry the samples over, so nothing was changed: %w", err)
	}
	return text, nil
}

// timeOfRecording matches what differs between two recordings of a source that has not changed: the leg's clock, and
// the header Date of a reply.
var timeOfRecording = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^clock *= *\S+|(?:^|["'])(?i:date): *\w{3}, \d\d \w{3} \d{4} [\d:]{8} \w+`)
})

// isOnlyLater reports whether a new plan and its samples differ from the old ones in nothing but those times.
func (r *recorder) isOnlyLater(text string) bool {
	same := func(a, b string) bool {
		return timeOfRecording().ReplaceAllString(a, "") == timeOfRecording().ReplaceAllString(b, "")
	}
	return same(r.oldText, text) &&
		maps.EqualFunc(readSamples(r.oldSamplesFolder()), readSamples(r.samplesFolder()), func(a, b string) bool {
			return a == b || strings.HasPrefix(a, "HTTP/") && same(a, b)
		})
}

// replaceSamples puts the new samples and the new plan in place. The old ones are kept, out of git's sight.
func (r *recorder) replaceSamples(saved *Recording, text string) error {
	fresh, dir := r.samplesFolder(), r.oldSamplesFolder()
	if text != r.oldText {
		saved.Changes = []string{quote.LongDiff(r.old.Show(r.path), r.old.Show(r.path), []byte(r.oldText),
			[]byte(text))}
	}
	saved.Changes = append(saved.Changes, changedSamples(r.refreshed.samples, dir, fresh)...)
	before := dir + beforeSuffix
	if _, err := os.Lstat(filepath.Join(before, ".gitignore")); err == nil {
		os.RemoveAll(before)
	}
	if err := os.Mkdir(before, 0o700); err != nil {
		return fmt.Errorf("cannot keep the old leg in %s, so nothing was changed: %w", before, files.Cause(err))
	}
	// The copy of the plan has another extension, so that `gate test` does not take it for one.
	err := errors.Join(
		os.WriteFile(filepath.Join(before, ".gitignore"), []byte("*\n"), 0o600),
		os.WriteFile(filepath.Join(before, filepath.Base(r.path)+".old"), []byte(r.oldText), 0o600),
	)
	if err == nil {
		err = files.SwapStaged(fresh, dir, filepath.Join(before, "samples"),
			func() error { return rewritePlan(r.old, text, "") })
	}
	saved.Samples, saved.Before = dir, before
	return err
}

// readSamples returns the content of each file in a folder, and the target of each link. It leaves out the
// hidden files that the gate keeps there for git and for itself, but for the list of included paths.
func readSamples(dir string) map[string]string {
	all := map[string]string{}
	fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && (name[0] != '.' || name == includedList) {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			all[name] = string(data)
		} else if err == nil && entry.Type() == fs.ModeSymlink {
			all[name], _ = os.Readlink(filepath.Join(dir, name))
		}
		return nil
	})
	return all
}

// changedSamples shows how the files of two folders differ.
func changedSamples(shown, oldDir, newDir string) (changes []string) {
	const maxDiffs = 10
	old, fresh := readSamples(oldDir), readSamples(newDir)
	names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(old)),
		maps.Keys(fresh)))))
	// The expected output matters most.
	slices.SortStableFunc(names, func(a, b string) int {
		return strings.Count(b, "stdout.") - strings.Count(a, "stdout.")
	})
	var others []string
	for _, name := range names {
		was, existed := old[name]
		is, exists := fresh[name]
		switch path := quote.Clip(filepath.Join(shown, name)); {
		case was == is && existed == exists:
		case len(changes) >= maxDiffs:
			others = append(others, path)
		case !exists:
			changes = append(changes, "removed "+path)
		case !existed:
			changes = append(changes, "added "+path)
		default:
			changes = append(changes, quote.Diff(path, path, []byte(was), []byte(is)))
		}
	}
	if len(others) > 0 {
		changes = append(changes, "also changed: "+quote.Some(others))
	}
	return changes
}
