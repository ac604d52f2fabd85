package check

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// This file holds the checks that compare an output by value: with a file, and with the baseline.

// compareValues reports how a view differs from what is wanted of it, and returns how many values it compared.
func (v *view) compareValues(want *view, report func(format.Difference)) (compared int, err error) {
	c := format.Comparison{Varies: v.Varies, Report: report}
	ours, ourErr := v.parse()
	theirs, theirErr := want.parse()
	if err := cmp.Or(ourErr, theirErr); err != nil {
		return 0, err
	}
	if ours == nil || theirs == nil || !ours.HasValues() && !theirs.HasValues() {
		wanted, wantErr := v.mask(want.data)
		got, err := v.comparable()
		if err = cmp.Or(err, wantErr); err == nil {
			c.Lines(string(wanted), string(got))
		}
		return c.Compared, err
	}
	if len(v.Ignore) > 0 {
		c.Rewrite = func(key string) (string, error) {
			masked, err := v.mask([]byte(key))
			if string(masked) == ignoredMark {
				return "", err
			}
			return string(masked), err
		}
	}
	err = c.Documents(theirs, ours)
	return c.Compared, err
}

// savedAs returns a view of a file that holds an earlier output. An editor may have changed its line endings, or added
// a byte order mark.
func (v *view) savedAs(content []byte) *view {
	saved := &view{Output: v.Output, data: bytes.TrimPrefix(content, []byte("\ufeff"))}
	if v.isDatabase() {
		saved.Format = "" // The file holds its rows as text.
	} else if !bytes.Contains(v.data, []byte("\r\n")) {
		saved.data = bytes.ReplaceAll(saved.data, []byte("\r\n"), []byte("\n"))
	}
	if _, err := saved.parse(); err != nil {
		saved = &view{Output: saved.Output, data: append(bytes.Clone(bytes.TrimSpace(saved.data)), '\n')}
	}
	return saved
}

func (j *judge) checkSameAs(v *view) {
	if v.SameAs == "" {
		return
	}
	content, found := j.Goldens[v.SameAs]
	name, saved := j.show(v.SameAs), v.savedAs(content)
	_, ownErr := v.parse()
	_, savedErr := saved.parse()
	var ds differences
	switch {
	case ownErr != nil:
		j.notJudged("same_as", v.Name, verdict.DoesNotParse)
	case j.Update && isBlank(v.data) && !v.Empty && v.Kind != Stderr:
		j.add("same_as", v.Name, Fail, "it is empty, so %s is not rewritten", name).Hint = findSwallowedError
	case j.Update && !found:
		j.pass("same_as", v.Name, "%s is written, if nothing else in this leg fails", name)
	case j.Update:
		j.acceptValues(v, saved, name)
	case !found:
		j.add("same_as", v.Name, Fail, "%s cannot be read", name).Hint = "running this script again with `--update` writes it"
	case savedErr != nil:
		j.add("same_as", v.Name, Fail, "%s is not valid %s: %s", name, v.Format, quote.Clip(savedErr.Error())).Hint =
			"fix that file, or running this script again with `--update` rewrites it"
	default:
		compared, err := v.compareValues(saved, ds.add)
		if err != nil {
			j.cannotCompare("same_as", v, err)
		} else if ds.total > 0 {
			j.add("same_as", v.Name, Fail, "differs from %s\n%s", name, &ds).Hint =
				"fix the script; or, if the change is right, running this script again with `--update` rewrites that file"
		} else if j.pass("same_as", v.Name, "the same as %s, in %d values", name, compared); compared == 0 && !isBlank(v.data) {
			j.notProven = append(j.notProven, "every value of "+v.Name+" may vary, so only its names were compared")
		}
	}
}

// acceptValues lists the differences one by one, since each is about to become the standard.
func (j *judge) acceptValues(v, saved *view, name string) {
	var lines []string
	total := 0
	_, err := v.compareValues(saved, func(d format.Difference) {
		if total < quote.MaxLongLines {
			lines = append(lines, (&group{Difference: d, pattern: patternOf(d)}).String())
		}
		total++
	})
	if total > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", total-len(lines)))
	}
	switch {
	case err != nil:
		j.accept("same_as", v, name, quote.LongDiff(name, v.Name, saved.data, v.data))
	case total > 0:
		j.accept("same_as", v, name, strings.Join(lines, "\n"))
	default:
		j.pass("same_as", v.Name, "the same as %s", name)
	}
}

// DiffersInValue reports whether a file for `same_as` needs rewriting to stand for this content.
func (c Content) DiffersInValue(old []byte) (differs bool) {
	v := c.view()
	_, err := v.compareValues(v.savedAs(old), func(format.Difference) { differs = true })
	return differs || err != nil
}

func (c Content) view() *view {
	v := &view{Output: c.Output, data: c.Data}
	if v.isDatabase() {
		v.Format = ""
	}
	return v
}

// Differences reports how the content of another run of the same output differs from this.
func (c Content) Differences(other Content, report func(format.Difference)) error {
	_, err := other.view().compareValues(c.view(), report)
	return err
}

// compareValuesWithBaseline fails a type, a unit or a value that is not the baseline's.
func (j *judge) compareValuesWithBaseline(v, old *view) {
	ours := *v
	ours.Format = old.Format
	before, _ := old.parse()
	if now, _ := ours.parse(); before == nil || now == nil || !before.HasValues() || !now.HasValues() {
		return
	}
	// What differs between the baseline's own two runs moves by itself.
	moving, agreed := tally{}, j.Baseline.After != nil && j.Baseline.After.Stopped == ""
	if agreed {
		after := j.counterpart(v, j.Baseline.After)
		after.Format = old.Format
		_, err := after.compareValues(old, func(d format.Difference) { moving.add([]byte(d.Key), 1) })
		agreed = err == nil
	}
	var retyped, changed differences
	compared, err := ours.compareValues(old, func(d format.Difference) {
		switch {
		case d.Kind == format.Retyped && d.Want != nil:
			retyped.add(d)
		case d.Kind == format.Changed && moving.add([]byte(d.Key), 0) == 0:
			changed.add(d)
		}
	})
	if retyped.total > 0 {
		j.add("baseline", v.Name, Fail, "a type or a unit is not that of %s\n%s", j.Baseline.Name, &retyped).Hint =
			"what is stored under the old one would be misread; keep it, or give the series a new name"
	}
	switch {
	case err != nil, changed.total > 0 && !agreed:
		j.notProven = append(j.notProven, "the values of "+v.Name+" could not be compared with the baseline's")
	case changed.total > 0:
		j.add("values", v.Name, Fail, "differs from %s, which gave the same before and after\n%s", j.Baseline.Name,
			&changed).Hint = "fix the script; name in " + v.key("varies") + " any value that is meant to differ"
	case compared > len(moving):
		j.pass("values", v.Name, "the same as %s, where its own two runs agree", j.Baseline.Name)
	}
}
