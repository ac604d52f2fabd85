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
	reader := jsonReader{store: newStore(text)}
	records, empty := reader.store.open(), true
	err := new(lineReader).each(text, func(line string) error {
		if blank(line) {
			return errors.New("is blank, but every line must be a JSON value")
		}
		record, err := reader.read(line)
		records.add(record)
		empty = empty && hollow(reader.store.value(record))
		return err
	})
	if err != nil {
		return nil, err
	}
	data := reader.store.value(records.closeList())
	reader.store.finish()
	roots, _ := AsList(data)
	return &Document{Data: data, Empty: empty, catalog: jsonCatalog{roots}}, nil
}
