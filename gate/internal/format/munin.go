package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

var muninFormat = Format{
	Name: "munin", parse: parseMunin,
	possible: func(raw []byte) bool {
		return bytes.Contains(raw, []byte(".value ")) || bytes.Contains(raw, []byte("graph_title "))
	},
}

func parseMunin(text string, _ Options) (*Document, error) {
	series := newSeriesList()
	reader := muninReader{series: series, graph: series.noLabels(), seen: map[muninSample]bool{}}
	if err := eachLine(text, reader.line); err != nil {
		return nil, err
	}
	// A config alone has no values, so its fields are all that `require` can mean.
	if len(series.data) == 0 {
		for _, field := range reader.declared {
			series.names.add(field.name)
			series.answerTo(field.name, field.graph)
		}
	}
	return series.document(), nil
}

type muninReader struct {
	series    *seriesList
	graph     *Object // the labels of the current multigraph section
	graphName string
	declared  []muninField
	seen      map[muninSample]bool
}

type muninField struct {
	name  string
	graph *Object
}

type muninSample struct{ graph, field, time string }

func (r *muninReader) line(line string) error {
	key, argument := cutWord(strings.TrimRight(line, " \t\r"))
	if blank(line) || strings.HasPrefix(key, "#") {
		return nil
	}
	if key == "" {
		return errors.New("starts with a space, which Munin takes as part of the name")
	}
	if key == "multigraph" {
		// Only here does the master keep what trails the line.
		if strings.HasSuffix(line, "\r") {
			return errCRLF
		}
		_, name := cutWord(line)
		return r.startGraph(name)
	}
	field, attribute, dotted := strings.Cut(key, ".")
	switch {
	case !dotted && isGraphSetting(key):
		r.setting(key)
	case !dotted || field == "" || attribute == "":
		return fmt.Errorf("%s is neither field.value NUMBER nor a config line", excerpt(line))
	case attribute == "value":
		return r.value(field, argument)
	case attribute == "extinfo":
		// A remark on a value, and no data of its own.
	case strings.Contains(attribute, ".") && strings.HasSuffix(attribute, ".value"):
		return fmt.Errorf("the field name in %s holds a dot; use _ instead", excerpt(key))
	case !isFieldSetting(attribute):
		return fmt.Errorf("%s is not an attribute of a field", excerpt(attribute))
	default:
		r.setting(key)
		r.declared = append(r.declared, muninField{field, r.graph})
	}
	return nil
}

// isGraphSetting is stricter than the master, which stores any two words. Otherwise "cannot
// connect" would be a config line, and count as data.
func isGraphSetting(key string) bool {
	switch key {
	case "graph", "host_name", "update", "update_rate", "contact", "contacts", "notify_alias", "service_description":
		return true
	}
	return strings.HasPrefix(key, "graph_")
}

func isFieldSetting(attribute string) bool {
	switch attribute {
	case "cdef", "colour", "critical", "draw", "filename", "graph", "graph_data_size", "info", "label",
		"line", "max", "min", "negative", "oldname", "predict", "process", "skipdraw", "stack", "sum",
		"trend", "type", "unknown", "unknown_limit", "update_rate", "warn", "warning":
		return true
	}
	return false
}

func (r *muninReader) setting(key string) {
	r.series.answerTo(key, r.graph)
	r.series.settings = append(r.series.settings, key+labelIdentity(r.graph))
}

func (r *muninReader) startGraph(name string) error {
	// It becomes part of a file name.
	valid := name != "multigraph" && len(name) <= 255
	for part := range strings.SplitSeq(name, ".") {
		part = strings.ReplaceAll(part, "-", "_")
		valid = valid && part != "" && bareNameLength(part) == len(part)
	}
	if !valid {
		return fmt.Errorf("%s cannot name a graph; use letters, digits, _ and -, with single dots between parts", excerpt(name))
	}
	r.graphName = name
	r.graph, _ = r.series.objects.object([]string{"graph"}, []any{name})
	return nil
}

func (r *muninReader) value(field, text string) error {
	sample := muninSample{graph: r.graphName, field: storedName(field)}
	if time, rest, ok := strings.Cut(text, ":"); ok && allDigits(time) {
		sample.time, text = time, rest
	}
	var value any
	if text != "U" {
		var err error
		if value, err = parseDecimal(text); err != nil {
			return fmt.Errorf("field %s: %w; print U where there is no value", excerpt(field), err)
		}
	}
	if r.seen[sample] {
		return fmt.Errorf("the field %s has a second value", excerpt(sample.field))
	}
	r.seen[sample] = true
	r.series.add(field, r.graph, value)
	return nil
}

// storedName is the name that the master files a field under, so "a-b" and "a_b" are one field.
func storedName(field string) string {
	name := []byte(field)
	for i, c := range name {
		if !isWordByte(c) || i == 0 && '0' <= c && c <= '9' {
			name[i] = '_'
		}
	}
	return string(name)
}
