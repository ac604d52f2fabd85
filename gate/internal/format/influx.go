package format

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

var influxFormat = Format{Name: "influx", parse: parseInflux, possible: always,
	nearly: `^[\w.-]+(?:,[\w.-]+=[^,\n]*)+ [\w.-]+=`}

const (
	// maxNameBytes bounds the series names of one output, each of which repeats its measurement.
	maxNameBytes = 128 << 20
	// maxSeriesKey is InfluxDB's limit on a measurement, its tags and one field key, with a separator of four bytes.
	maxSeriesKey = 65535
)

func parseInflux(text string, _ Options) (*Document, error) {
	r := influxReader{series: newSeriesList(text), maxDistinctBytes: max(32<<20, 2*len(text))}
	r.series.dotted, r.measurements.texts = true, &r.series.arena
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	return r.series.document(r.warnings), nil
}

type influxReader struct {
	lineReader
	series       *seriesList
	measurements stringSet
	// fieldKeys is scoped by measurement, and gives positions in fields.
	fieldKeys stringSet
	fields    column[influxField]

	nameBytes, distinctBytes, maxDistinctBytes int
}

type influxField struct {
	name ref
	kind fieldKind
}

type fieldKind uint8

const (
	noField fieldKind = iota
	stringField
	booleanField
	floatField
	integerField
	unsignedField
)

func (k fieldKind) String() string {
	return [...]string{"nothing", "a string", "a boolean", "a float", "an integer", "an unsigned integer"}[k]
}

// A point is what the fields of one line share.
type point struct {
	measurement int
	tags        ref
	// keyLength is the length of the measurement and tags as they are written.
	keyLength int
}

func (r *influxReader) line(line string) error {
	line = trimBlanks(line)
	if line == "" || line[0] == '#' {
		return nil
	}
	if strings.HasSuffix(line, "\r") {
		return errCRLF
	}
	measurement, rest := cutEscaped(line, ", ", ", ")
	if measurement == "" {
		return errors.New("the measurement is missing")
	}
	tags, rest, err := r.tags(rest)
	if err != nil {
		return err
	}
	p := point{tags: tags, keyLength: len(line) - len(rest)}
	if err := r.checkControls(line[:p.keyLength]); err != nil {
		return err
	}
	p.measurement, _ = r.measurements.add(measurement)
	for rest = strings.TrimLeft(rest, " "); ; rest = rest[1:] {
		if rest, err = r.field(p, rest); err != nil {
			return err
		}
		if !strings.HasPrefix(rest, ",") {
			return r.checkTimestamp(strings.Trim(rest, " "))
		}
	}
}

// checkControls looks for control characters in names and tags, where no escape makes them safe.
func (r *influxReader) checkControls(names string) error {
	for i := range len(names) {
		switch c := names[i]; {
		case c == '\t' || c == '\r' || c == '\f':
			return fmt.Errorf("a name or tag in %s holds %q, so Telegraf rejects the line; strip or replace it",
				excerpt(names), c)
		case c < ' ' || c == 0x7f:
			r.warn("a name or tag holds %q, which InfluxData's newer parser rejects; strip or replace it", c)
		}
	}
	return nil
}

func (r *influxReader) checkTimestamp(text string) error {
	if text == "" {
		return nil
	}
	timestamp, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil || text[0] == '+':
		return fmt.Errorf("the timestamp %s is not a 64-bit integer; fields are joined by commas, without spaces",
			excerpt(text))
	case timestamp < math.MinInt64+2 || timestamp == math.MaxInt64:
		return fmt.Errorf("the timestamp %d is outside InfluxDB's range; print the time in nanoseconds", timestamp)
	case 0 <= timestamp && timestamp < 1e16:
		// This covers seconds, milliseconds and microseconds, each of which is right if the consumer is told so.
		r.warn("the timestamp %d falls in 1970 unless the consumer's precision is set; "+
			"print nanoseconds, as time.time_ns() gives", timestamp)
	}
	return nil
}

func (r *influxReader) tags(text string) (tags ref, rest string, err error) {
	object := r.series.open()
	for rest = text; strings.HasPrefix(rest, ","); {
		var key, value string
		if key, rest, err = cutInfluxKey(rest[1:], "tag"); err != nil {
			return nullRef, "", err
		}
		value, rest = cutEscaped(rest, ",= ", ",= ")
		switch {
		case value == "":
			err = fmt.Errorf("the tag %s has no value; leave it out", excerpt(key))
		case strings.HasPrefix(rest, "="):
			err = fmt.Errorf(`the value of the tag %s holds "="; escape it with a backslash`, excerpt(key))
		case !object.addKey(key):
			err = fmt.Errorf("the tag %s is repeated", excerpt(key))
		}
		if err != nil {
			return nullRef, "", err
		}
		object.add(r.series.putString(value))
	}
	return object.closeObject(), rest, nil
}

func (r *influxReader) field(p point, text string) (rest string, err error) {
	key, rest, err := cutInfluxKey(text, "field")
	if err != nil {
		return "", err
	}
	written := text[:len(text)-len(rest)-len("=")]
	if size := p.keyLength + 4 + len(written); size > maxSeriesKey {
		return "", fmt.Errorf("the measurement, tags and field key take %d bytes, but InfluxDB allows %d; "+
			"move long text from a tag to a string field", size, maxSeriesKey)
	}
	if err := r.checkControls(written); err != nil {
		return "", err
	}
	value, kind, rest, err := cutFieldValue(rest)
	if err != nil {
		return "", fmt.Errorf("field %s: %w", excerpt(key), err)
	}
	field, err := r.lookUp(p.measurement, key, kind)
	if err != nil {
		return "", err
	}
	if field.kind != kind {
		return "", fmt.Errorf("field %s is %s here but %s earlier, which InfluxDB rejects as a type conflict",
			excerpt(key), kind, field.kind)
	}
	r.series.add(r.measurements.ref(p.measurement), sample{field.name, p.tags, r.series.putValue(value)})
	return rest, nil
}

// lookUp returns a field, which it creates with this kind if it is new.
func (r *influxReader) lookUp(measurement int, key string, kind fieldKind) (*influxField, error) {
	prefix := r.measurements.at(measurement)
	r.nameBytes += len(prefix)
	if r.nameBytes > maxNameBytes {
		return nil, &TooLargeError{What: "the names of the series", Limit: maxNameBytes}
	}
	i, added := r.fieldKeys.add(scoped(measurement, key))
	if added {
		name := prefix + "_" + key
		r.distinctBytes += len(name)
		if r.distinctBytes > r.maxDistinctBytes {
			return nil, &TooLargeError{What: "the distinct names of the series", Limit: r.maxDistinctBytes}
		}
		r.fields.add(influxField{r.series.putString(name), kind})
	}
	return r.fields.at(i), nil
}

func cutInfluxKey(text, role string) (key, rest string, err error) {
	key, rest = cutEscaped(text, ",= ", ",= ")
	rest, paired := strings.CutPrefix(rest, "=")
	if key == "" || !paired {
		return "", "", fmt.Errorf("expected a %s as key=value, found %s; "+
			"a space or comma in a name needs a backslash", role, excerpt(text))
	}
	if key == "time" {
		return "", "", fmt.Errorf(`a %s cannot be named "time"`, role)
	}
	return key, rest, nil
}

func cutFieldValue(text string) (value any, kind fieldKind, rest string, err error) {
	if body, quoted := strings.CutPrefix(text, `"`); quoted {
		value, rest = cutEscaped(body, `"`, `"\`)
		if rest == "" {
			return nil, noField, "", errors.New("the string is not closed on this line")
		}
		rest = rest[1:]
		if rest != "" && rest[0] != ',' && rest[0] != ' ' {
			return nil, noField, "", errors.New("a quote in a string needs a backslash")
		}
		return value, stringField, rest, nil
	}
	word, rest := cutEscaped(text, ", ", "")
	switch word {
	case "t", "T", "true", "True", "TRUE":
		return true, booleanField, rest, nil
	case "f", "F", "false", "False", "FALSE":
		return false, booleanField, rest, nil
	}
	length := decimalLength(word)
	if length > 0 && word[0] != '+' {
		switch digits := word[:length]; word[length:] {
		case "":
			kind = floatField
			value, err = strconv.ParseFloat(digits, 64)
		case "i":
			kind = integerField
			value, err = strconv.ParseInt(digits, 10, 64)
		case "u":
			kind = unsignedField
			value, err = parseUnsigned(digits)
		}
	}
	if kind == noField {
		return nil, noField, "", fmt.Errorf("%s is not a number, a boolean or a string in double quotes", excerpt(word))
	}
	if err != nil {
		return nil, noField, "", fmt.Errorf("%s is not %s of 64 bits", excerpt(word), kind)
	}
	return value, kind, rest, nil
}

func parseUnsigned(digits string) (any, error) {
	n, err := strconv.ParseUint(digits, 10, 64)
	if int64(n) < 0 {
		return new(big.Int).SetUint64(n), err
	}
	return int64(n), err
}

// cutEscaped reads up to the first of stops that is not escaped. A backslash before any byte that
// is not escapable stands for itself.
func cutEscaped(text, stops, escapable string) (token, rest string) {
	var unescaped []byte
	start, end := 0, 0
	for ; end < len(text) && strings.IndexByte(stops, text[end]) < 0; end++ {
		if text[end] == '\\' && end+1 < len(text) && strings.IndexByte(escapable, text[end+1]) >= 0 {
			unescaped = append(unescaped, text[start:end]...)
			end++
			start = end
		}
	}
	return string(unescaped) + text[start:end], text[end:]
}
