package format

import "strings"

var textFormat = Format{Name: "text", Unstructured: true, parse: parseText}

func parseText(text string, _ Options) (*Document, error) {
	return &Document{Data: text, Empty: blank(strings.TrimPrefix(text, bom))}, nil
}
