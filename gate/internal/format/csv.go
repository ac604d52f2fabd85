package format

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var csvFormat = Format{
	Name: "csv", TakesColumns: true, parse: parseCSV, allowsBOM: true, extensions: []string{".csv"},
	possible: startsWithHeader,
}

// startsWithHeader looks for names with commas between them. Prose would have a space after each comma.
func startsWithHeader(raw []byte) bool {
	header, _, _ := bytes.Cut(raw, []byte("\n"))
	return bytes.Contains(header, []byte(",")) && !bytes.Contains(header, []byte(", ")) &&
		!bytes.ContainsAny(header, "0123456789")
}

func parseCSV(text string, o Options) (*Document, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1 // counted below, for a message with both numbers
	reader.ReuseRecord = true

	var header *shape
	namedBy := "the header"
	if len(o.Columns) > 0 {
		var repeat int
		if header, repeat = newShape(o.Columns); header == nil {
			return nil, fmt.Errorf("`columns` names %s twice", excerpt(o.Columns[repeat]))
		}
		namedBy = "`columns`"
	}
	document := &Document{Empty: true, catalog: csvCatalog{&shape{}}}
	rows := []any{}
	for {
		fields, err := reader.Read()
		if err == io.EOF {
			document.Data = rows
			return document, nil
		}
		if err != nil {
			return nil, explainCSV(err)
		}
		line, _ := reader.FieldPos(0)
		switch {
		case header == nil:
			var repeat int
			if header, repeat = newShape(fields); header == nil {
				return nil, atLine(line, fmt.Errorf("the column %s is repeated; if this line is not a header, set `columns`", excerpt(fields[repeat])))
			}
		case len(fields) != len(header.keys):
			return nil, atLine(line, fmt.Errorf("the number of fields is %d, but %s names %d", len(fields), namedBy, len(header.keys)))
		default:
			values := make([]any, len(fields))
			for i, field := range fields {
				values[i] = field
				document.Empty = document.Empty && blank(field)
			}
			rows = append(rows, &Object{header, values})
		}
		document.catalog = csvCatalog{header}
	}
}

func explainCSV(err error) error {
	syntax, ok := errors.AsType[*csv.ParseError](err)
	if !ok {
		return err
	}
	// The record's first line, since an unclosed quote is only noticed at the end of the output.
	return atLine(syntax.StartLine, fmt.Errorf("%w; quote the whole field and double the quotes in it, as csv.writer does", syntax.Err))
}

type csvCatalog struct{ header *shape }

func (c csvCatalog) has(name string) bool { return c.header.find(name) >= 0 }
func (c csvCatalog) required() []string   { return slices.Clone(c.header.keys) }
func (c csvCatalog) keys() []string       { return slices.Sorted(slices.Values(c.header.keys)) }
