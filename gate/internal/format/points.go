package format

// A pointLog remembers the last point of each series, for the formats in which a series may come again with
// another timestamp.
type pointLog struct {
	identities stringSet
	last       column[sighting]
}

// A sighting is where a series was printed, and with which timestamp.
type sighting struct {
	time float64
	line int32
}

// add records a point, and returns the one that its series had before. It sorts the labels.
func (p *pointLog) add(name string, labels []label, now sighting) (before sighting, repeated bool) {
	i, added := p.identities.add(name + labelIdentity(labels))
	if added {
		p.last.add(now)
		return sighting{}, false
	}
	before, *p.last.at(i) = *p.last.at(i), now
	return before, true
}

// earliestLikelyTime is a moment in 2001, in seconds. A smaller timestamp is more likely a value in the wrong place.
const earliestLikelyTime = 1e9

// distinctLabels keeps the last value of each name, at the place of its first. It passes replaced each label whose
// value gave way to another.
func distinctLabels(labels []label, replaced func(label)) []label {
	var names *index
	kept := labels[:0]
	nameAt := func(i int) string { return kept[i].name }
	for _, l := range labels {
		if i := findKey(l.name, len(kept), names, nameAt); i >= 0 {
			if kept[i].value != l.value {
				replaced(kept[i])
			}
			kept[i] = l
			continue
		}
		kept = append(kept, l)
		if len(kept) > maxUnindexed {
			if names == nil {
				names = &index{}
			}
			names.extend(len(kept), nameAt)
		}
	}
	return kept
}
