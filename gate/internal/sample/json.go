package sample

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// readJSON reports whether the sample is one or more objects or lists.
func readJSON(s *Sample) bool {
	trimmed := bytes.TrimSpace(s.data)
	if len(trimmed) == 0 || trimmed[0] != '{' && trimmed[0] != '[' {
		return false
	}
	s.Format = JSON
	r := newJSONReader(s, s.data, 0)
	var documents []span
	for r.More() {
		document, err := r.value("", "", 0, 0)
		if err != nil {
			return false
		}
		documents = append(documents, document)
	}
	if len(documents) > 1 {
		for _, document := range documents {
			s.addRow(row{span: document, separator: "\n", isItem: true}, 0)
		}
	}
	_, err := r.Token()
	return err == io.EOF
}

type jsonReader struct {
	*json.Decoder
	s    *Sample
	data []byte
	base int // where the data starts in the sample; it is 0 unless that is within a string
}

func newJSONReader(s *Sample, data []byte, base int) jsonReader {
	r := jsonReader{json.NewDecoder(bytes.NewReader(data)), s, data, base}
	r.UseNumber()
	return r
}

// inString returns a reader for an object or a list that stands within a string, as JMX gives them. It takes none whose
// own strings have escapes.
func (r jsonReader) inString(f Field) (inner jsonReader, found bool) {
	if r.base > 0 || !strings.HasPrefix(f.Text, "{") && !strings.HasPrefix(f.Text, "[") || strings.Contains(f.Text, `\`) {
		return r, false
	}
	// Each backslash becomes a blank outside its quote, so that all else keeps its place.
	var data []byte
	for i, part := range bytes.Split(r.data[f.start:f.end], []byte(`\"`)) {
		if i > 0 {
			data = append(data, []string{`" `, ` "`}[i%2]...)
		}
		data = append(data, part...)
	}
	return newJSONReader(r.s, data, f.start), bytes.IndexByte(data, '\\') < 0 && json.Valid(data)
}

// next returns a token, and a field for it that has no kind yet.
func (r jsonReader) next(label, key string) (json.Token, Field, error) {
	from := int(r.InputOffset())
	token, err := r.Token()
	end := int(r.InputOffset())
	raw := bytes.TrimLeft(r.data[from:end], " \t\r\n,:")
	end += r.base
	f := Field{Label: label, Key: key, Text: string(raw), outer: span{end - len(raw), end}, inString: r.base > 0}
	f.span = f.outer
	if text, isString := token.(string); isString {
		f.Text, f.Quoted, f.span = text, true, span{f.start + 1, f.end - 1}
		if f.inString {
			f.outer = span{f.outer.start - 1, f.outer.end + 1}
		}
	}
	return token, f, err
}

// value adds the fields of the next value, and returns the span of all of it.
func (r jsonReader) value(label, key string, group, depth int) (span, error) {
	token, f, err := r.next(label, key)
	if err != nil || depth > maxDepth {
		return span{}, io.ErrUnexpectedEOF
	}
	f.Group = group
	if _, opens := token.(json.Delim); !opens && r.s.isFull() {
		return f.outer, nil
	}
	switch token := token.(type) {
	case bool:
		f.Kind = State
		r.s.add(f)
	case json.Number:
		r.s.add(f.asNumber(f.Text, ""))
	case string:
		if inner, found := r.inString(f); found {
			_, err = inner.value(label, key, group, depth+1)
			return f.outer, err
		}
		// A string such as "10G" is as likely to be a name as a quantity.
		match := quantity().FindStringSubmatch(token)
		if match != nil && (match[2] == "" || match[2] == "%") && len(token) == f.end-f.start {
			r.s.add(f.asNumber(match[1], match[2]))
		} else {
			r.s.add(f.asWord())
		}
	case json.Delim:
		return r.container(f, token == '[', depth)
	}
	return f.outer, nil
}

// container reads the rest of the list or the object that a field opens.
func (r jsonReader) container(f Field, isList bool, depth int) (span, error) {
	isEmpty, read := !r.More(), r.member
	if isList {
		read = r.item
	}
	for r.More() {
		if err := read(f, depth+1); err != nil {
			return span{}, err
		}
	}
	if _, err := r.Token(); err != nil {
		return span{}, io.ErrUnexpectedEOF
	}
	f.end = r.base + int(r.InputOffset())
	if isList && !isEmpty {
		f.Kind, f.Text, f.outer = List, "", f.span
		r.s.add(f)
	}
	return f.span, nil
}

func (r jsonReader) item(list Field, depth int) error {
	item, err := r.value(list.Label+"[]", list.Key, list.start, depth)
	r.s.addRow(row{span: item, separator: ",", list: list.start + 1, isItem: true}, depth)
	return err
}

func (r jsonReader) member(object Field, depth int) error {
	_, name, err := r.next(object.Label, object.Key)
	if err != nil {
		return err
	}
	name.IsKey = true
	if !r.s.isFull() {
		r.s.add(name.asWord())
	}
	value, err := r.value(strings.TrimPrefix(object.Label+"."+name.Text, "."), name.Text, object.start, depth)
	if err == nil && r.s.data[value.start] == '{' {
		// An object of objects may list things by their names.
		r.s.addRow(row{span: span{name.outer.start, value.end}, separator: ",", list: object.start + 1}, depth)
	}
	if err == nil && len(r.s.members) < MaxFields {
		r.s.members = append(r.s.members, member{span{name.outer.start, value.end}, name.Text, value, object.start + 1})
	}
	return err
}

// escapeJSON returns a text as it stands between the quotes of a string.
func escapeJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.Encode(text) // No string fails.
	return out.String()[1 : out.Len()-len("\"\n")]
}
