package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

var muninFormat = Format{
	Name: "munin", parse: parseMunin, ConfigArgument: "config", nearly: `^\S+\.value `,
	possible: func(raw []byte) bool {
		return bytes.Contains(raw, []byte(".value ")) || bytes.Contains(raw, []byte("graph_title "))
	},
}

func parseMunin(text string, _ Options) (*Document, error) {
	r := muninReader{series: newSeriesList(text), outline: &Outline{}, faults: map[fieldSetting]Problem{}}
	r.outline.graphs.add("")
	r.graphs.add(muninGraph{labels: emptyObjectRef})
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	if err := r.finish(); err != nil {
		return nil, err
	}
	document := r.series.document(r.warnings)
	document.Outline = r.outline
	return document, nil
}

type muninReader struct {
	lineReader
	series  *seriesList
	outline *Outline
	// graphs follows the outline's graphs, and graph is the position of the current one.
	graphs column[muninGraph]
	graph  int
	// timed holds the times of the values that have one, scoped by field.
	timed stringSet
	// limits follows the outline's fields, as far as the last one that has a min or max.
	limits column[fieldLimits]
	// faults holds the bad settings that no later line has replaced.
	faults map[fieldSetting]Problem
	// reopened is the fault of opening a section again after it has values, which matters only in a fetch.
	reopened error
	// fetchOnly is the fault of a value line that the master reads in a fetch, and not in a config.
	fetchOnly error
}

type muninGraph struct {
	labels    ref
	hasValues bool
}

// finish makes the checks that need the whole output.
func (r *muninReader) finish() error {
	// A fetch may hold stray settings, which the master skips, so only a title or a label makes it a config too.
	o := r.outline
	o.config = o.config || r.series.count() == 0 && r.series.settings.length > 0
	if !o.config {
		return r.reopened
	}
	if r.fetchOnly != nil {
		return r.fetchOnly
	}
	if err := r.checkSettings(); err != nil {
		return err
	}
	for problem := range o.problems(o) {
		if !problem.Warning {
			return problem
		}
		r.warnAt(problem.Line, "%s", problem.Text)
	}
	return nil
}

func (r *muninReader) line(line string) error {
	if strings.Contains(line, "# timeout") {
		return errors.New(`holds "# timeout", which the master takes for the node's own report of a timeout, ` +
			"and ends the fetch; reword it")
	}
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
		r.setting(key, argument)
		r.outline.config = r.outline.config || key == "graph_title"
	case !dotted && hasSpacedField(line):
		field, argument, _ = strings.Cut(line, ".value")
		r.onlyInFetch(fmt.Errorf("the field name %s holds a space; use _ instead", excerpt(field)))
		r.warn("the master files the field %s as %s; print that name", excerpt(field), excerpt(storedName(field)))
		return r.value(field, strings.TrimSpace(argument))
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
		r.setting(key, argument)
		r.declare(field, attribute, argument)
	}
	return nil
}

// hasSpacedField reports whether the first dot of a line starts ".value ".
func hasSpacedField(line string) bool {
	_, rest, _ := strings.Cut(line, ".")
	attribute, argument := cutWord(rest)
	return attribute == "value" && argument != ""
}

func (r *muninReader) onlyInFetch(err error) {
	if r.fetchOnly == nil {
		r.fetchOnly = atLine(r.number, err)
	}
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

func (r *muninReader) setting(key, value string) {
	r.series.settings.add(setting{r.series.putString(key), r.graphs.at(r.graph).labels,
		r.series.putString(value)})
}

func (r *muninReader) startGraph(name string) error {
	// It becomes part of a file name.
	valid := name != "multigraph" && len(name) <= 255
	for part := range strings.SplitSeq(name, ".") {
		part = strings.ReplaceAll(part, "-", "_")
		valid = valid && part != "" && bareNameLength(part) == len(part)
	}
	if !valid {
		return fmt.Errorf("%s cannot name a graph; use letters, digits, _ and -, with single dots between parts",
			excerpt(name))
	}
	var added bool
	r.graph, added = r.outline.graphs.add(name)
	if added {
		labels, _ := r.series.putLabels([]label{{"graph", name}})
		r.graphs.add(muninGraph{labels: labels})
	} else if r.graphs.at(r.graph).hasValues && r.reopened == nil {
		r.reopened = atLine(r.number, fmt.Errorf("opens the section %s again, so the master drops its earlier values; "+
			"print a graph's values together", excerpt(name)))
	}
	return nil
}

func (r *muninReader) value(name, text string) error {
	text, trailing := cutWord(text)
	time, rest, timed := strings.Cut(text, ":")
	timed = timed && allDigits(time)
	if timed {
		text = rest
	}
	value, err := r.readValue(text)
	if err != nil {
		return fmt.Errorf("field %s: %w; print U where there is no value", excerpt(name), err)
	}
	if trailing != "" {
		r.onlyInFetch(fmt.Errorf("field %s: in a config the master keeps %s after the value, and RRDtool rejects that; "+
			"print the number alone", excerpt(name), excerpt(trailing)))
		r.warn("the master stores %s, and ignores %s after it; print the number alone", excerpt(text), excerpt(trailing))
	}
	position, field := r.outline.field(r.graph, name)
	first := !field.hasUntimedValue
	if timed {
		_, first = r.timed.add(scoped(position, time))
	} else {
		field.hasUntimedValue = true
	}
	if !first {
		return fmt.Errorf("the field %s has a second value", excerpt(storedName(name)))
	}
	field.noteValue(r.number, text)
	graph := r.graphs.at(r.graph)
	graph.hasValues = true
	r.series.add(nullRef, sample{r.series.putString(name), graph.labels, r.series.putValue(value)})
	return nil
}

// readValue reads a value as RRDtool does, and returns nil for one that it stores as unknown.
func (r *muninReader) readValue(text string) (any, error) {
	switch word := strings.ToLower(text[skipSign(text, 0):]); {
	case text == "U":
		return nil, nil
	case strings.HasPrefix(text, "U") || word == "nan":
		r.warn("RRDtool stores %s as unknown; print U where there is no value", excerpt(text))
		return nil, nil
	case word == "inf" || word == "infinity":
		r.warn("RRDtool stores %s, which spoils every average that holds it; print U where there is no value",
			excerpt(text))
		infinity, _ := parseLimit(text)
		return infinity, nil
	}
	return parseDecimal(text)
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
