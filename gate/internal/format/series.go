package format

import (
	"iter"
	"slices"
	"strings"
)

// A seriesList collects what the metric formats have in common, and is their catalog. Its store has a row
// for each sample.
type seriesList struct {
	*store
	// groups gives the family or measurement of the samples, with one entry for each run of samples.
	groups column[group]
	// dotted is true if `require` may write a dot between a group and the rest of a name.
	dotted bool
	// settings are identities that are not series: the lines of a Munin config.
	settings column[setting]
	units    column[unit]
}

// A sample is one row. Its value is nullRef for a U, which was not measured and so meets no requirement.
type sample struct{ name, labels, value ref }

const sampleWidth = 3

// A group's name is nullRef for samples that belong to none.
type group struct {
	name  ref
	first int32
}

type setting struct{ key, labels, value ref }

// A unit is what follows the number in a Nagios value.
type unit struct{ name, text ref }

func newSeriesList(text string) *seriesList { return &seriesList{store: newStore(text)} }

func (s *seriesList) count() int { return s.rows.length / sampleWidth }

func (s *seriesList) add(groupName ref, row sample) {
	if n := s.groups.length; n == 0 || s.groups.at(n-1).name != groupName {
		s.groups.add(group{groupName, int32(s.count())})
	}
	s.rows.add(row.name, row.labels, row.value)
}

// samples yields each sample after the name of its group, which is "" if it has none.
func (s *seriesList) samples() iter.Seq2[string, sample] {
	return func(yield func(string, sample) bool) {
		groupName, next := "", 0
		for i := range s.count() {
			if next < s.groups.length && int(s.groups.at(next).first) == i {
				groupName, _ = s.value(s.groups.at(next).name).(string)
				next++
			}
			at := i * sampleWidth
			if !yield(groupName, sample{*s.rows.at(at), *s.rows.at(at + 1), *s.rows.at(at + 2)}) {
				return
			}
		}
	}
}

// putLabels returns the labels as an object, or else the position of a name that repeats.
func (s *seriesList) putLabels(labels []label) (r ref, repeat int) {
	object := s.open()
	for i, l := range labels {
		if !object.addKey(l.name) {
			return nullRef, i
		}
		object.add(s.putString(l.value))
	}
	return object.closeObject(), -1
}

func (s *seriesList) labelsOf(r ref) []label {
	object := s.object(r)
	labels := make([]label, object.Len())
	for i := range labels {
		labels[i] = label{object.keyAt(i), s.string(object.refAt(i))}
	}
	return labels
}

func (s *seriesList) document(warnings []string) *Document {
	header, _ := s.putLabels([]label{{name: "name"}, {name: "labels"}, {name: "value"}})
	s.finish()
	empty := s.settings.length == 0
	for _, row := range s.samples() {
		empty = empty && row.value == nullRef
		if !empty {
			break
		}
	}
	return &Document{Data: s.rowList(header), Empty: empty, Metrics: true, Warnings: warnings, catalog: s}
}

func (s *seriesList) missing(names []string) (lacking []string) {
	index, found := indexSelectors(names), make([]bool, len(names))
	mark := func(name string, labels ref) {
		for matched := range index.matching(name, s.object(labels)) {
			for _, i := range matched {
				found[i] = true
			}
		}
	}
	for groupName, row := range s.samples() {
		for _, name := range s.namesOf(groupName, row) {
			if row.value != nullRef {
				mark(name, row.labels)
			}
		}
	}
	for i := range s.settings.length {
		line := s.settings.at(i)
		mark(s.string(line.key), line.labels)
		if field, declares := s.declaredField(s.string(line.key)); declares {
			mark(field, line.labels)
		}
	}
	for i, name := range names {
		if !found[i] {
			lacking = append(lacking, name)
		}
	}
	return lacking
}

// namesOf lists the names by which a plan may call a sample: its own, its group's, and the two joined by a dot.
func (s *seriesList) namesOf(groupName string, row sample) []string {
	name := s.string(row.name)
	switch {
	case groupName == "" || groupName == name:
		return []string{name}
	case s.dotted && len(name) > len(groupName):
		return []string{name, groupName, groupName + "." + name[len(groupName)+1:]}
	}
	return []string{name, groupName}
}

// declaredField returns the field that a config line stands for. That holds only in a config with no values,
// where its fields are all that `require` can mean.
func (s *seriesList) declaredField(key string) (field string, ok bool) {
	field, _, dotted := strings.Cut(key, ".")
	return field, dotted && s.count() == 0
}

func (s *seriesList) required(add func(string)) {
	last := nullRef
	for _, row := range s.samples() {
		// The lines of a Checkmk section share its name, however long that is.
		if row.value != nullRef && row.name != last {
			last = row.name
			add(s.string(row.name))
		}
	}
	for i := range s.settings.length {
		if field, ok := s.declaredField(s.string(s.settings.at(i).key)); ok {
			add(field)
		}
	}
}

// labelIdentity writes labels in sorted order, and sorts its argument. As in Prometheus, an empty label is no label.
func labelIdentity(labels []label) string {
	slices.SortFunc(labels, func(a, b label) int { return strings.Compare(a.name, b.name) })
	out := make([]byte, 0, 128)
	for _, l := range labels {
		if l.value == "" {
			continue
		}
		out = append(out, ',')
		if bareNameLength(l.name) == len(l.name) {
			out = append(out, l.name...)
		} else {
			out = appendQuoted(out, l.name)
		}
		out = appendQuoted(append(out, '='), l.value)
	}
	if len(out) == 0 {
		return ""
	}
	out[0] = '{'
	return string(append(out, '}'))
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
