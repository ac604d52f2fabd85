package check

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds what stable, baseline and faults share, which each compare a leg with another run.

// counterpart is the same output of another run, read in the same format.
func (j *judge) counterpart(v *view, other *spec.Result) *view {
	twin := j.viewsOf(other)[slices.Index(j.views, v)]
	if v.Format != "" {
		twin.Format = v.Format
	}
	return twin
}

// cannotCompare adds the check for a comparison that `ignore`, or the size of the output, rules out.
func (j *judge) cannotCompare(id string, v *view, why error) {
	c := j.add(id, v.Name, Unknown, "it was not compared, since %v", why)
	if errors.Is(why, errAllMasked) {
		c.Hint = "make each pattern match only the part that varies"
	}
}

// errNoDocument means that an output is missing, is cut short or does not parse.
var errNoDocument = errors.New("it holds no valid data")

// identities are what an output holds, without the values. Text has only its lines. A name that `ignore` matches
// as a whole is left out.
func identities(v *view) (*format.KeySet, error) {
	document, err := v.parse()
	switch {
	case isTooLarge(err):
		return nil, err
	case document == nil || !v.present() || v.truncated:
		return nil, errNoDocument
	case format.Lookup(v.Format).Unstructured:
		return lineIdentities(v)
	case len(v.Ignore) == 0:
		return document.KeySet(nil)
	}
	return document.KeySet(func(key string) (string, error) {
		masked, err := v.mask([]byte(key))
		if string(masked) == ignoredMark {
			return "", err
		}
		return key, err
	})
}

// lineIdentities numbers the lines that masking makes alike, so that they stay apart.
func lineIdentities(v *view) (*format.KeySet, error) {
	masked, err := v.mask(v.data)
	if err != nil {
		return nil, err
	}
	alike := tally{}
	return format.LineSet(string(bytes.TrimSpace(masked)), func(line string) (string, error) {
		if line == ignoredMark {
			return "", nil
		} else if !strings.Contains(line, ignoredMark) {
			return line, nil
		}
		if count := alike.add([]byte(line), 1); count > 1 {
			line = fmt.Sprintf("%s (%d)", line, count)
		}
		return line, nil
	})
}

// tally counts texts by their hashes, since it may have to count millions.
type tally map[uint64]int32

var tallySeed = maphash.MakeSeed()

func (t tally) add(text []byte, change int32) int32 {
	key := maphash.Bytes(tallySeed, text)
	t[key] += change
	return t[key]
}

// keyList is the start of a list of identities, and the length of all of it.
type keyList struct {
	first []string
	total int
}

func (l keyList) String() string { return quote.SomeOf(l.first, l.total) }

// unmatched lists the identities that others lacks. One that differs from another only in what `ignore` masks is
// paired with it, one to one, so that masking never lets one series stand for several.
func (o Output) unmatched(keys, others *format.KeySet) (list keyList) {
	if len(o.Ignore) == 0 || format.Lookup(o.Format).Unstructured {
		list.first, list.total = keys.Without(others, quote.MaxNamed)
		return list
	}
	masked := func(key string) []byte {
		text, _ := o.mask([]byte(key)) // identities has already masked each key once.
		return text
	}
	spare := tally{}
	for key := range others.NotIn(keys) {
		spare.add(masked(key), 1)
	}
	for key := range keys.NotIn(others) {
		if spare.add(masked(key), -1) >= 0 {
			continue
		}
		list.total++
		if len(list.first) < quote.MaxNamed {
			list.first = append(list.first, key)
		}
	}
	slices.Sort(list.first)
	return list
}

// changesSeries reports whether two texts of an output differ in the series that they hold, and not only in values.
func (v *view) changesSeries(other []byte) bool {
	twin := &view{Output: Output{Format: v.Format, Columns: v.Columns}, data: other}
	ours, _ := v.parse()
	theirs, _ := twin.parse()
	if ours == nil || theirs == nil || !ours.Metrics {
		return false
	}
	a, errA := ours.KeySet(nil)
	b, errB := theirs.KeySet(nil)
	_, onlyOurs := a.Without(b, 1)
	_, onlyTheirs := b.Without(a, 1)
	return errA == nil && errB == nil && onlyOurs+onlyTheirs > 0
}

const changingLabelAdvice = "a name or a label changes, and each new one makes a new series; report it as a value, " +
	"or leave it out"
