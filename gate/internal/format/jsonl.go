package format

import (
	"bytes"
	"errors"
)

var jsonLinesFormat = Format{
	Name: "jsonl", parse: parseJSONLines, extensions: []string{".jsonl", ".ndjson"},
	possible: func(raw []byte) bool { return bytes.HasPrefix(raw, []byte("{")) },
}

func parseJSONLines(text string, _ Options) (*Document, error) {
	var reader jsonReader
	records, empty := []any{}, true
	err := eachLine(text, func(line string) error {
		if blank(line) {
			return errors.New("is blank, but every line must be a JSON value")
		}
		record, err := reader.read(line)
		records, empty = append(records, record), empty && hollow(record)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Document{Data: records, Empty: empty, catalog: jsonCatalog(records)}, nil
}
