package format

import (
	"bytes"
	"fmt"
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
	r := csvReader{csvScanner: csvScanner{rest: text, line: 1}, store: newStore(text), empty: true}
	if err := r.readHeader(o.Columns); err != nil {
		return nil, err
	}
	for r.nextRecord() {
		if err := r.readRow(); err != nil {
			return nil, err
		}
	}
	// A lone column may have such a character in its name, but then not in every one of its values too.
	rows := r.store.rows.length
	if r.rowsWithSeparator > 0 && r.rowsWithSeparator == rows {
		return nil, atLine(r.headerLine, separatorError(r.separator))
	}
	if r.rowsWithSeparator > 0 || r.separator != "" && rows == 0 {
		r.warnAt(r.headerLine, "is read as one column; if %s separate its fields, use commas",
			separatorName(r.separator))
	}
	if header, rest, _ := strings.Cut(text, "\n"); r.headerLine == 1 && strings.Contains(header, ",") {
		if at := strings.Index("\n"+rest, "\n"+header+"\n"); at >= 0 {
			r.warnAt(1+lineOf(rest, at), "repeats the header; write that only if the file is new")
		}
	}
	r.store.finish()
	return &Document{
		Data: r.store.rowList(r.header), Empty: r.empty, Warnings: r.warnings,
		catalog: csvCatalog{r.store.object(r.header)},
	}, nil
}

type csvReader struct {
	csvScanner
	store *store
	empty bool

	header ref
	// headerLine is 0 if the plan names the columns.
	headerLine int
	// separator is set if the header is one unquoted field that holds another dialect's separator.
	separator         string
	rowsWithSeparator int
}

func (r *csvReader) readHeader(columns []string) error {
	header := r.store.open()
	for _, name := range columns {
		if !header.addKey(name) {
			return fmt.Errorf("`columns` names %s twice", excerpt(name))
		}
		header.add(nullRef)
	}
	if len(columns) == 0 && r.nextRecord() {
		r.headerLine = r.line
		quoted := r.rest[0] == '"'
		err := r.readRecord(func(name string) error {
			if !header.addKey(name) {
				return fmt.Errorf("the column %s is repeated; if this line is not a header, set `columns`",
					excerpt(name))
			}
			header.add(nullRef)
			return nil
		})
		if err != nil {
			return atLine(r.headerLine, err)
		}
		if header.members() == 2 && !quoted {
			r.separator = foreignSeparator(header.keyAt(0))
		}
	}
	r.header = header.closeObject()
	return nil
}

func (r *csvReader) readRow() error {
	line, start := r.line, r.rest
	width, count := r.store.object(r.header).Len(), 0
	err := r.readRecord(func(field string) error {
		count++
		if count <= width {
			r.store.rows.add(r.store.putString(field))
			r.empty = r.empty && blank(field)
		}
		return nil
	})
	record := start[:len(start)-len(r.rest)]
	switch {
	case r.separator != "" && strings.Contains(record, r.separator):
		r.rowsWithSeparator++
		// Decimal commas and quoted fields break such a row, but the separator is the cause.
		if err != nil || count != width {
			return atLine(r.headerLine, separatorError(r.separator))
		}
	case err == nil && count != width:
		err = r.widthError(record, count, width)
	}
	if err != nil {
		return atLine(line, err)
	}
	return nil
}

func (r *csvReader) widthError(record string, count, width int) error {
	if separator := foreignSeparator(record); separator != "" && strings.Count(record, separator) == width-1 {
		return separatorError(separator)
	}
	namedBy := "the header"
	if r.headerLine == 0 {
		namedBy = "`columns`"
	}
	return fmt.Errorf("the number of fields is %d, but %s names %d", count, namedBy, width)
}

type csvCatalog struct{ header *Object }

func (c csvCatalog) missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return c.header.find(name) >= 0 })
}

func (c csvCatalog) required(add func(string)) {
	for i := range c.header.Len() {
		add(c.header.keyAt(i))
	}
}
