package format

import "strings"

var textFormat = Format{Name: "text", Unstructured: true, parse: parseText}

func parseText(text string, _ Options) (*Document, error) {
	return &Document{Data: text, Empty: blank(strings.TrimPrefix(text, bom))}, nil
}

// Lines returns the lines of text without their LF or CRLF, which is what an assertion sees as `lines`.
func Lines(text string) *List {
	source, end := &lineSource{text: text}, 0
	source.starts.add(0)
	for line := range strings.Lines(text) {
		end += len(line)
		source.starts.add(end)
	}
	return &List{source: source, length: source.starts.length - 1}
}

type lineSource struct {
	text   string
	starts column[int]
}

func (s *lineSource) item(i int) any {
	line := s.text[*s.starts.at(i):*s.starts.at(i + 1)]
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}
