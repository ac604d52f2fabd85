package format

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var openTSDBFormat = Format{
	Name: "opentsdb", parse: parseOpenTSDB,
	possible: startsLike(`^\s*(put )?\S+[ \t]+\d{10}(\.?\d{3})?[ \t]`),
	nearly:   `^put \S+ \d{10}|^[\w./-]+ \d{10}(\d{3})? \S+ [\w./-]+=`,
}

const (
	// maxTSDBLine is the longest line that the server reads. tcollector allows one byte less.
	maxTSDBLine = 1024
	// defaultMaxTags is the default of tsd.storage.max_tags.
	defaultMaxTags = 8
	// maxTSDBTime is the largest timestamp. One that fits in 32 bits is in seconds, and any other in milliseconds.
	maxTSDBTime = 9_999_999_999_999
)

// parseOpenTSDB reads the put lines of the server's telnet interface, or the lines that tcollector turns into those.
func parseOpenTSDB(text string, _ Options) (*Document, error) {
	r := openTSDBReader{series: newSeriesList(text)}
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	if !blank(text[strings.LastIndexByte(text, '\n')+1:]) {
		return nil, atLine(r.number, errors.New("has no newline, so it is never read; end the last line too"))
	}
	return r.series.document(r.warnings), nil
}

type openTSDBReader struct {
	lineReader
	series *seriesList
	points pointLog
	words  []string
	// telnet is true if the lines begin with put. The first line decides.
	telnet bool
}

func (r *openTSDBReader) line(line string) error {
	if blank(line) {
		return nil
	}
	words, err := r.split(strings.TrimSuffix(line, "\r"))
	if err != nil {
		return err
	}
	if err := r.checkName("metric", words[0]); err != nil {
		return err
	}
	time, err := r.timestamp(words[1])
	if err != nil {
		return err
	}
	value, err := r.value(words[2])
	if err != nil {
		return err
	}
	tags, err := r.tags(words[3:])
	if err != nil {
		return err
	}
	labels, _ := r.series.putLabels(tags)
	r.series.add(nullRef, sample{r.series.putString(words[0]), labels, r.series.putValue(value)})
	switch before, repeated := r.points.add(words[0], tags, sighting{time, int32(r.number)}); {
	case repeated && before.time == time:
		r.warn("repeats the series and the time of line %d, so a value is dropped or queries fail; "+
			"tell them apart with a tag", before.line)
	case repeated && before.time > time && !r.telnet:
		r.warn("is earlier than line %d of the same series, so tcollector drops it; print in order of time",
			before.line)
	}
	return nil
}

// split returns the metric, the timestamp, the value and then the tags.
func (r *openTSDBReader) split(line string) ([]string, error) {
	r.words = pythonWords(r.words[:0], line)
	words, length := r.words, len(line)
	put := len(words) > 0 && words[0] == "put"
	if r.series.count() == 0 {
		r.telnet = put
	}
	switch {
	case put && !r.telnet:
		return nil, errors.New("begins with put, unlike the first line; tcollector adds put itself, so leave it out")
	case !put && r.telnet:
		return nil, fmt.Errorf("%s does not begin with put, as the first line does; print only put lines",
			excerpt(line))
	case put:
		// The server splits at each space, and skips an empty word only among the tags.
		words = strings.Split(line, " ")
		if words[0] != "put" || slices.Contains(words[:min(4, len(words))], "") {
			return nil, errors.New("has a tab or a further space, which OpenTSDB does not skip; use single spaces")
		}
		words = slices.DeleteFunc(words[1:], func(word string) bool { return word == "" })
	default:
		length = len(strings.Join(words, " ")) + 1
	}
	if len(words) < 3 {
		return nil, fmt.Errorf("%s is not METRIC TIMESTAMP VALUE TAG=VALUE; print all of those", excerpt(line))
	}
	if length > maxTSDBLine {
		return nil, fmt.Errorf("is too long for OpenTSDB, which reads %d bytes; shorten its tags", maxTSDBLine)
	}
	return words, nil
}

func (r *openTSDBReader) checkName(what, name string) error {
	for _, c := range name {
		switch {
		case c < utf8.RuneSelf && (isWordByte(byte(c)) || strings.ContainsRune("-./", c)):
		case r.telnet && unicode.IsLetter(c):
			r.warn("%s holds a letter that is not ASCII, which may not reach OpenTSDB intact; replace it",
				excerpt(name))
		default:
			return fmt.Errorf("the %s %s holds %q; use only ASCII letters, digits and - _ . /", what, excerpt(name), c)
		}
	}
	return nil
}

// timestamp returns seconds. The server removes a decimal point before it reads the number.
func (r *openTSDBReader) timestamp(text string) (float64, error) {
	number, err := strconv.ParseInt(strings.ReplaceAll(text, ".", ""), 10, 64)
	whole, fraction, pointed := strings.Cut(text, ".")
	passesTcollector := len(text) > 1 && allDigits(whole) && (!pointed || allDigits(fraction))
	if err != nil || number <= 0 || number > maxTSDBTime || !r.telnet && !passesTcollector {
		return 0, fmt.Errorf("the timestamp %s is not whole seconds or milliseconds since 1970; "+
			"print one of those, before the value", excerpt(text))
	}
	seconds := float64(number)
	if number > math.MaxUint32 {
		seconds /= 1000
	}
	if seconds < earliestLikelyTime {
		r.warn("OpenTSDB reads the timestamp %s as decades ago; print whole seconds or milliseconds since 1970, "+
			"before the value", excerpt(text))
	}
	return seconds, nil
}

// value returns an int64 or a float64, as the server tells them apart.
func (r *openTSDBReader) value(text string) (any, error) {
	if !strings.ContainsAny(text, ".eE") {
		number, err := strconv.ParseInt(text, 10, 64)
		if errors.Is(err, strconv.ErrRange) {
			return nil, fmt.Errorf("the value %s does not fit in 64 bits; print it as a float", excerpt(text))
		} else if err == nil {
			return number, nil
		}
	} else {
		digits := text
		if last := len(text) - 1; r.telnet && strings.Contains("fFdD", text[last:]) {
			digits = text[:last] // Java allows the suffix of a literal.
		}
		if number, err := strconv.ParseFloat(digits, 64); err == nil && decimalLength(digits) == len(digits) {
			return number, nil
		}
	}
	return nil, fmt.Errorf("the value %s is not a finite number; print one with no unit, or leave the line out",
		excerpt(text))
}

func (r *openTSDBReader) tags(words []string) (tags []label, err error) {
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		if name == "" || value == "" {
			return nil, fmt.Errorf("%s is not TAG=VALUE; leave out a tag that is empty, and replace spaces with _",
				excerpt(word))
		}
		if err := cmp.Or(r.checkName("tag", name), r.checkName("tag value", value)); err != nil {
			return nil, err
		}
		tags = append(tags, label{name, value})
	}
	tags = distinctLabels(tags, func(l label) {
		err = fmt.Errorf("the tag %s has two values; print it once", excerpt(l.name))
	})
	count := len(tags)
	if !r.telnet && !slices.ContainsFunc(tags, func(l label) bool { return l.name == "host" }) {
		count++ // tcollector adds the tag host.
	}
	if count == 0 {
		return nil, errors.New("has no tag, and OpenTSDB needs one; add one, such as host=NAME")
	}
	if count > defaultMaxTags {
		r.warn("reaches OpenTSDB with %d tags, and it takes %d unless tsd.storage.max_tags is raised; print fewer",
			count, defaultMaxTags)
	}
	return tags, err
}
