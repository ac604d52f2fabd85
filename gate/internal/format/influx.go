package format

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

var influxFormat = Format{Name: "influx", parse: parseInflux, possible: always}

// maxNameBytes bounds the series names of one output, each of which repeats its measurement.
const maxNameBytes = 128 << 20

func parseInflux(text string, _ Options) (*Document, error) {
	reader := influxReader{series: newSeriesList(), fields: map[[2]string]influxField{}}
	if err := eachLine(text, reader.line); err != nil {
		return nil, err
	}
	return reader.series.document(), nil
}

type influxReader struct {
	series    *seriesList
	fields    map[[2]string]influxField // by measurement and key
	nameBytes int
}

type influxField struct {
	name, dottedName string
	kind             string
}

func (r *influxReader) line(line string) error {
	if line = trimBlanks(line); line == "" || line[0] == '#' {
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
	for rest = strings.TrimLeft(rest, " "); ; rest = rest[1:] {
		if rest, err = r.field(measurement, tags, rest); err != nil {
			return err
		}
		if !strings.HasPrefix(rest, ",") {
			break
		}
	}
	r.series.answerTo(measurement, tags)
	if timestamp := strings.Trim(rest, " "); timestamp != "" {
		if _, err := strconv.ParseInt(timestamp, 10, 64); err != nil || timestamp[0] == '+' {
			return fmt.Errorf("the timestamp %s is not a 64-bit integer; fields are joined by commas, without spaces", excerpt(timestamp))
		}
	}
	return nil
}

func (r *influxReader) tags(text string) (tags *Object, rest string, err error) {
	var keys []string
	var values []any
	for rest = text; strings.HasPrefix(rest, ","); {
		var key, value string
		if key, rest, err = cutInfluxKey(rest[1:], "tag"); err != nil {
			return nil, "", err
		}
		value, rest = cutEscaped(rest, ",= ", ",= ")
		if value == "" {
			return nil, "", fmt.Errorf("the tag %s has no value; leave it out", excerpt(key))
		}
		if strings.HasPrefix(rest, "=") {
			return nil, "", fmt.Errorf(`the value of the tag %s holds "="; escape it with a backslash`, excerpt(key))
		}
		keys, values = append(keys, key), append(values, value)
	}
	tags, repeat := r.series.objects.object(keys, values)
	if tags == nil {
		return nil, "", fmt.Errorf("the tag %s is repeated", excerpt(keys[repeat]))
	}
	return tags, rest, nil
}

func (r *influxReader) field(measurement string, tags *Object, text string) (rest string, err error) {
	key, rest, err := cutInfluxKey(text, "field")
	if err != nil {
		return "", err
	}
	value, kind, rest, err := cutFieldValue(rest)
	if err != nil {
		return "", fmt.Errorf("field %s: %w", excerpt(key), err)
	}
	if r.nameBytes += len(measurement); r.nameBytes > maxNameBytes {
		return "", fmt.Errorf("the names of the series add up to more than %d MiB", maxNameBytes>>20)
	}
	field, known := r.fields[[2]string{measurement, key}]
	if !known {
		field = influxField{measurement + "_" + key, measurement + "." + key, kind}
		r.fields[[2]string{measurement, key}] = field
	}
	if field.kind != kind {
		return "", fmt.Errorf("field %s is %s here but %s earlier, which InfluxDB rejects as a type conflict", excerpt(key), kind, field.kind)
	}
	r.series.add(field.name, tags, value)
	r.series.answerTo(field.dottedName, tags)
	return rest, nil
}

func cutInfluxKey(text, role string) (key, rest string, err error) {
	key, rest = cutEscaped(text, ",= ", ",= ")
	rest, paired := strings.CutPrefix(rest, "=")
	if key == "" || !paired {
		return "", "", fmt.Errorf("expected a %s as key=value, found %s; a space or comma in a name needs a backslash", role, excerpt(text))
	}
	if key == "time" {
		return "", "", fmt.Errorf(`a %s cannot be named "time"`, role)
	}
	return key, rest, nil
}

func cutFieldValue(text string) (value any, kind, rest string, err error) {
	if body, quoted := strings.CutPrefix(text, `"`); quoted {
		value, rest = cutEscaped(body, `"`, `"\`)
		if rest == "" {
			return nil, "", "", errors.New("the string is not closed on this line")
		}
		if rest = rest[1:]; rest != "" && rest[0] != ',' && rest[0] != ' ' {
			return nil, "", "", errors.New("a quote in a string needs a backslash")
		}
		return value, "a string", rest, nil
	}
	word, rest := cutEscaped(text, ", ", "")
	switch word {
	case "t", "T", "true", "True", "TRUE":
		return true, "a boolean", rest, nil
	case "f", "F", "false", "False", "FALSE":
		return false, "a boolean", rest, nil
	}
	length := decimalLength(word)
	if length > 0 && word[0] != '+' {
		switch digits := word[:length]; word[length:] {
		case "":
			kind = "a float"
			value, err = strconv.ParseFloat(digits, 64)
		case "i":
			kind = "an integer"
			value, err = strconv.ParseInt(digits, 10, 64)
		case "u":
			kind = "an unsigned integer"
			value, err = parseUnsigned(digits)
		}
	}
	if kind == "" {
		return nil, "", "", fmt.Errorf("%s is not a number, a boolean or a string in double quotes", excerpt(word))
	}
	if err != nil {
		return nil, "", "", fmt.Errorf("%s is not %s of 64 bits", excerpt(word), kind)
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
