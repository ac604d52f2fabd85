package format

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

var graphiteFormat = Format{
	Name: "graphite", parse: parseGraphite, keepsBOM: true,
	possible: startsLike(`^\s*\S+[ \t]+\S+[ \t]+(\d{10}(\.\d+)?|-1)\s`),
	nearly:   `^[\w-]+(\.[\w-]+)+(;\S+)? \S+ \d{10}(\d{3})?\s`,
}

const (
	// maxCarbonLine is the limit of the line reader that Carbon takes from Twisted.
	maxCarbonLine = 16384
	// maxFileName is the limit of Linux file systems. Carbon and Checkmk both name files after what they are sent.
	maxFileName = 255
)

// parseGraphite reads the plaintext protocol as Carbon does.
func parseGraphite(text string, _ Options) (*Document, error) {
	r := graphiteReader{series: newSeriesList(text)}
	if strings.HasPrefix(text, bom) {
		r.warnAt(1, "starts with a byte order mark (BOM), which Carbon makes a part of the first path; "+
			"write utf-8, not utf-8-sig")
	}
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		r.warn("has no newline, so Carbon drops it unless it comes over UDP; end the last line too")
	}
	return r.series.document(r.warnings), nil
}

type graphiteReader struct {
	lineReader
	series *seriesList
	points pointLog
	words  []string
}

func (r *graphiteReader) line(line string) error {
	if len(line) > maxCarbonLine {
		return fmt.Errorf("is longer than %d bytes, so Carbon closes the connection; shorten the path", maxCarbonLine)
	}
	r.words = pythonWords(r.words[:0], line)
	if len(r.words) == 0 {
		r.warn("is blank, which Carbon logs as an invalid line; leave it out")
		return nil
	}
	if len(r.words) != 3 {
		return fmt.Errorf("%s is not the three words PATH VALUE TIMESTAMP, so Carbon drops it; "+
			"print all three, with no space in the path", excerpt(line))
	}
	value, ok := pythonFloat(r.words[1])
	if !ok {
		return fmt.Errorf("the value %s is not a number; print one with no unit, or leave the line out",
			excerpt(r.words[1]))
	}
	time, err := r.timestamp(r.words[2])
	if err != nil {
		return err
	}
	name, tags := r.path(r.words[0])
	row := sample{name: r.series.putString(name), value: r.series.putFloat(value)}
	row.labels, _ = r.series.putLabels(tags)
	if math.IsNaN(value) {
		row.value = nullRef
		r.warn("the value is NaN, which Carbon drops; leave the line out")
	}
	r.series.add(nullRef, row)
	if before, ok := r.points.add(name, tags, sighting{time, int32(r.number)}); ok && before.time == time {
		r.warn("repeats the path and the time of line %d, and Carbon keeps only the last value; "+
			"give each its own path or tags", before.line)
	}
	return nil
}

// timestamp returns whole seconds, which is all that Whisper stores. Carbon takes -1 for the time of arrival.
func (r *graphiteReader) timestamp(text string) (float64, error) {
	time, ok := pythonFloat(text)
	time = math.Trunc(time)
	switch {
	case !ok || math.IsNaN(time) || math.IsInf(time, 0):
		return 0, fmt.Errorf("the timestamp %s is not a number; print seconds since 1970, or -1 for now", excerpt(text))
	case time > math.MaxUint32:
		return 0, fmt.Errorf("the timestamp %s is too large for Whisper to store; print seconds, not milliseconds",
			excerpt(text))
	case time < earliestLikelyTime && time != -1:
		r.warn("the timestamp %s is decades ago, so Whisper drops the value; print the value and then the time, "+
			"in seconds since 1970", excerpt(text))
	}
	return time, nil
}

// path returns the name and the tags under which Carbon stores a path.
func (r *graphiteReader) path(path string) (name string, tags []label) {
	name, tags, ok := cutGraphiteTags(path)
	if !ok {
		r.warn("Carbon cannot read the tags of %s, and stores it with none; write PATH;TAG=VALUE, with no empty part, "+
			"no ! or ^ in a tag, and no ~ at the start of a value", excerpt(path))
		return path, nil
	}
	tags = distinctLabels(tags, func(l label) {
		r.warn("the tag %s has two values, and Carbon keeps the last; print it once", excerpt(l.name))
	})
	if i := slices.IndexFunc(tags, func(l label) bool { return l.name == "name" }); i >= 0 {
		tags = slices.Delete(tags, i, i+1)
		r.warn(`Carbon replaces the tag "name" with the path; rename the tag`)
	}
	if len(tags) == 0 {
		r.checkNodes(name)
	}
	return name, tags
}

// checkNodes applies to a path with no tags, which becomes the name of a file.
func (r *graphiteReader) checkNodes(path string) {
	if strings.Contains(path, "/") {
		r.warn("the path %s holds a slash, which Whisper takes for a dot; replace it with _", excerpt(path))
	}
	for node := range strings.SplitSeq(path+"_wsp", ".") {
		if node == "" || strings.HasSuffix(path, ".") {
			r.warn("the path %s has an empty node; look for a variable that is not set", excerpt(path))
		} else if len(node) > maxFileName {
			r.warn("a node of %s is too long for the name of a Whisper file; shorten it", excerpt(path))
		}
	}
}

// cutGraphiteTags reads name;tag=value or name{tag="value"}, and reports whether Carbon would.
func cutGraphiteTags(path string) (name string, tags []label, ok bool) {
	if strings.HasSuffix(path, `"}`) && strings.Contains(path, "{") {
		var rest string
		name, rest, _ = strings.Cut(path[:len(path)-1], "{")
		if tags, ok = readBracedTags(rest); !ok {
			return "", nil, false
		}
	} else {
		parts := strings.Split(path, ";")
		name = parts[0]
		for _, part := range parts[1:] {
			tag, value, _ := strings.Cut(part, "=")
			tags = append(tags, label{tag, value})
		}
	}
	name = strings.TrimLeft(name, "~")
	return name, tags, name != "" && !slices.ContainsFunc(tags, func(l label) bool {
		return l.name == "" || l.value == "" || l.value[0] == '~' || strings.ContainsAny(l.name, ";!^") ||
			strings.Contains(l.value, ";")
	})
}

func readBracedTags(text string) (tags []label, ok bool) {
	if strings.Contains(text, "{") {
		return nil, false
	}
	for text != "" {
		name, rest, _ := strings.Cut(text, "=")
		value, rest, err := cutQuoted(rest)
		// Carbon knows no escape for a newline.
		if text, ok = strings.CutPrefix(rest, ","); err != nil || !ok && text != "" || strings.Contains(value, "\n") {
			return nil, false
		}
		tags = append(tags, label{name, value})
	}
	return tags, true
}
