package sample

import (
	"bytes"
	"encoding/xml"
	"io"
	"strings"
)

// attributeValue matches each value in a start tag, with its quotes.
var attributeValue = pattern(`"[^"]*"|'[^']*'`)

// readXML reports whether the sample is well-formed XML. Its fields are the attributes and the texts of its elements.
func readXML(s *Sample) bool {
	if !bytes.HasPrefix(bytes.TrimSpace(s.data), []byte("<")) {
		return false
	}
	s.Format = XML
	decoder := xml.NewDecoder(bytes.NewReader(s.data))
	// The data is known to be valid UTF-8, whatever it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var names []string
	var starts []int
	hasElement := false
	for len(names) <= maxDepth {
		start := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return err == io.EOF && hasElement
		}
		at := span{start, int(decoder.InputOffset())}
		switch token := token.(type) {
		case xml.StartElement:
			names, starts, hasElement = append(names, token.Name.Local), append(starts, start), true
			s.addAttributes(token, strings.Join(names, "/"), at)
		case xml.EndElement:
			depth := len(names) - 1
			if depth > 0 {
				s.addRow(row{span: span{starts[depth], at.end}}, depth)
			}
			names, starts = names[:depth], starts[:depth]
		case xml.CharData:
			if len(names) > 0 {
				s.addXML(Field{
					Text: string(token), Key: names[len(names)-1], Label: strings.Join(names, "/"), span: at,
					Group: starts[max(len(starts)-2, 0)],
				})
			} else if len(bytes.TrimSpace(token)) > 0 {
				return false
			}
		}
	}
	return false
}

func (s *Sample) addAttributes(element xml.StartElement, path string, tag span) {
	for i, value := range attributeValue().FindAllIndex(s.data[tag.start:tag.end], len(element.Attr)) {
		attribute := element.Attr[i]
		if name := attribute.Name; name.Space != "xmlns" && name.Local != "xmlns" {
			s.addXML(Field{
				Text: attribute.Value, Key: name.Local, Label: path + "/@" + name.Local, Group: tag.start,
				span: span{tag.start + value[0] + 1, tag.start + value[1] - 1},
			})
		}
	}
}

// addXML adds a field without the blanks around it, if it has anything else.
func (s *Sample) addXML(f Field) {
	const blanks = " \t\r\n"
	raw := s.data[f.start:f.end]
	f.Text = strings.Trim(f.Text, blanks)
	if f.Text == "" || s.isFull() {
		return
	}
	f.start = f.end - len(bytes.TrimLeft(raw, blanks))
	f.end = f.start + len(bytes.Trim(raw, blanks))
	if match := quantity().FindStringSubmatch(f.Text); match != nil && len(f.Text) == f.end-f.start {
		s.add(f.asNumber(match[1], match[2]))
	} else {
		s.add(f.asWord())
	}
}

func escapeXML(text string) string {
	var out strings.Builder
	xml.EscapeText(&out, []byte(text)) // A Builder never fails.
	return out.String()
}
