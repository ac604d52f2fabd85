package compare

import (
	"bytes"
	"cmp"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
)

// Compare reports how an output differs from what is wanted of it, and returns how many values it compared.
func (v *Output) Compare(want *Output, report func(format.Difference)) (compared int, err error) {
	ours, ourErr := v.Parse()
	theirs, theirErr := want.Parse()
	if err := cmp.Or(ourErr, theirErr); err != nil {
		return 0, err
	}
	c := format.Comparison{Varies: v.Varies, Report: report, RewritesKeys: v.IgnoresKeys, Endless: v.Exact && v.endless}
	bounded := 0
	if v.Exact && want.saved {
		c.Allows = v.bounds(&bounded)
	}
	if c.Endless && (theirs == nil || !theirs.Metrics || !theirs.HasValues()) {
		if shortened, wanted := v.withSameRounds(want); shortened != v {
			return shortened.Compare(wanted, report)
		}
	}
	named, kept := 0, 0
	if len(v.Ignore) > 0 {
		c.Rewrite = func(name string) (string, error) {
			masked, err := v.Mask([]byte(name))
			named++
			if string(masked) == IgnoredMark {
				return "", err // It is left out.
			}
			kept++
			return string(masked), err
		}
	}
	byValue := ours != nil && theirs != nil && (ours.HasValues() || theirs.HasValues())
	if byValue || ours != nil && theirs != nil && v.IsDatabase() {
		err = c.Documents(theirs, ours)
	}
	if byValue && theirs.Metrics && named > 0 && kept == 0 {
		return 0, ErrAllMasked
	}
	if byValue || err != nil {
		return c.Compared + bounded, err
	}
	wanted, wantErr := v.Mask(want.Data)
	got, err := v.Comparable()
	if err = cmp.Or(err, wantErr); err != nil {
		return 0, err
	}
	wanted, got = SortFields(wanted, v.Shuffled), SortFields(got, v.Shuffled)
	c.Lines(string(wanted), string(got))
	if v.keepsOrder() && !bytes.Equal(wanted, got) {
		v.compareOrder(wanted, got, report)
	}
	if v.Exact && !IsBlank(wanted) && IsBlank(bytes.ReplaceAll(wanted, []byte(IgnoredMark), nil)) {
		return 0, nil
	}
	return c.Compared, nil
}

// SavedAs returns the output of a file that holds an earlier output. An editor may have changed its line endings, or added
// a byte order mark.
func (v *Output) SavedAs(content []byte) *Output {
	saved := &Output{Output: v.Output, Data: bytes.TrimPrefix(content, []byte("\ufeff")), saved: true}
	if v.IsDatabase() {
		saved.Format = "" // The file holds its rows as text.
	} else if !bytes.Contains(v.Data, []byte("\r\n")) {
		saved.Data = bytes.ReplaceAll(saved.Data, []byte("\r\n"), []byte("\n"))
	}
	if _, err := saved.Parse(); err != nil {
		saved = &Output{Output: saved.Output, Data: append(bytes.Clone(bytes.TrimSpace(saved.Data)), '\n'), saved: true}
	}
	return saved
}

// Rewrites reports whether one of the plan's files, with its old content, must change to stand for this output.
func (v *Output) Rewrites(path string, old []byte) (differs bool) {
	if path == v.SameAs {
		_, err := v.Compare(v.SavedAs(old), func(format.Difference) { differs = true })
		return differs || err != nil
	}
	was, oldErr := v.Mask(old)
	now, nowErr := v.Mask(v.Data)
	return oldErr != nil || nowErr != nil || !bytes.Equal(was, now)
}

// ChangesSeries reports whether another text of the output differs in the series that it holds, and not only in values.
func (v *Output) ChangesSeries(other []byte) (differs bool) {
	twin := &Output{Output: plan.Output{Format: v.Format}, Data: other}
	if document, _ := v.Parse(); document != nil && document.Metrics {
		twin.Compare(v, func(d format.Difference) { differs = differs || d.Kind == format.Lost || d.Kind == format.Gained })
	}
	return differs
}
