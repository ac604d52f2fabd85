package format

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"
)

// A tableReader copies the rows of a database into a store, and writes them as text.
type tableReader struct {
	db    *sqlite3.Conn
	store *store
	text  []byte
	// limit bounds the text and so the work, since defaults and long names let a small file stand for much more.
	limit, nameBytes int
}

func readTables(db *sqlite3.Conn, size int) (*Document, error) {
	r := tableReader{db: db, store: newStore(""), limit: max(64<<20, 16*size)}
	r.store.plain = size <= maxPlainBytes
	tables, catalog := r.store.open(), &tableCatalog{}
	// A view or a virtual table has no page: it stores nothing itself, and reading it could run without end.
	const query = `SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0
		AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`
	err := eachRow(db, query, func(row *sqlite3.Stmt) error {
		name := row.ColumnText(0)
		if !tables.addKey(r.noteBytes(name)) {
			return sqlite3.CORRUPT
		}
		columns, rows, err := r.readTable(name)
		tables.add(r.store.putValue(rows))
		catalog.tables = append(catalog.tables, tableShape{name, columns})
		return err
	})
	if err != nil {
		return nil, err
	}
	data := r.store.value(tables.closeObject())
	r.store.finish()
	return &Document{Data: data, Empty: r.store.rows.length == 0, Text: r.text, catalog: catalog}, nil
}

// noteBytes returns text, after telling the store if it is not UTF-8. SQLite keeps whatever bytes it is given.
func (r *tableReader) noteBytes(text string) string {
	r.store.strayBytes = r.store.strayBytes || !utf8.ValidString(text)
	return text
}

func quoteIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (r *tableReader) readTable(table string) (columns *Object, rows any, err error) {
	header := r.store.open()
	var selected, prefixes []string
	err = eachRow(r.db, "PRAGMA table_xinfo("+quoteIdentifier(table)+")", func(row *sqlite3.Stmt) error {
		// A virtual column is computed when it is read, perhaps by a function that only the script has.
		const nameField, hiddenField, virtual = 1, 6, 2
		name := r.noteBytes(row.ColumnText(nameField))
		if row.ColumnInt(hiddenField) != virtual && header.addKey(name) {
			header.add(nullRef)
			selected, prefixes = append(selected, quoteIdentifier(name)), append(prefixes, " "+asWord(name)+"=")
		}
		return nil
	})
	keys, first, word := header.closeObject(), r.store.rows.length, asWord(table)
	if err != nil {
		return nil, nil, err
	}
	// The catalog repeats the name of a table for each of its columns.
	r.nameBytes += len(table) * len(selected)
	if r.nameBytes > r.limit {
		return nil, nil, &TooLargeError{What: "the names of its columns", Limit: r.limit, Advice: "shorten them"}
	}
	// Without NOT INDEXED, an index that holds every column would decide the order of the rows.
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + quoteIdentifier(table) + " NOT INDEXED"
	err = eachRow(r.db, query, func(row *sqlite3.Stmt) error {
		r.text = append(r.text, word...)
		for i, prefix := range prefixes {
			r.text = append(r.text, prefix...)
			r.store.rows.add(r.cell(row, i))
			if len(r.text) > r.limit {
				return &TooLargeError{What: "its rows, as text,", Limit: r.limit, Advice: storeLess}
			}
		}
		r.text = append(r.text, '\n')
		return nil
	})
	return r.store.object(keys), r.store.rowsFrom(first, keys), err
}

// asWord quotes a name if it could otherwise be mistaken for another part of a line.
func asWord(name string) string {
	if name == "" || bareNameLength(name) < len(name) {
		return strconv.Quote(name)
	}
	return name
}

// cell stores one value, and adds it to the text so that its type shows.
func (r *tableReader) cell(row *sqlite3.Stmt, i int) ref {
	switch row.ColumnType(i) {
	case sqlite3.INTEGER:
		value := row.ColumnInt64(i)
		r.text = strconv.AppendInt(r.text, value, 10)
		return r.store.putValue(value)
	case sqlite3.FLOAT:
		value := row.ColumnFloat(i)
		notation := byte('g')
		if 1 <= math.Abs(value) && math.Abs(value) < 1e16 {
			notation = 'f' // A timestamp should not gain an exponent.
		}
		digits := strconv.FormatFloat(value, notation, -1, 64)
		r.text = append(r.text, digits...)
		if allDigits(strings.TrimPrefix(digits, "-")) {
			r.text = append(r.text, ".0"...)
		}
		return r.store.putFloat(value)
	case sqlite3.TEXT:
		value := r.noteBytes(row.ColumnText(i))
		r.text = strconv.AppendQuote(r.text, value)
		return r.store.putString(value)
	case sqlite3.BLOB:
		// An assertion has no type for bytes.
		digits := hex.EncodeToString(row.ColumnRawBlob(i))
		r.text = append(append(append(r.text, "x'"...), digits...), '\'')
		return r.store.putString(digits)
	}
	r.text = append(r.text, "NULL"...)
	return nullRef
}

// A tableCatalog knows each table by its name, and each column as TABLE.COLUMN.
type tableCatalog struct{ tables []tableShape }

type tableShape struct {
	name    string
	columns *Object
}

func (c *tableCatalog) has(name string) bool {
	return slices.ContainsFunc(c.tables, func(t tableShape) bool {
		rest, ok := strings.CutPrefix(name, t.name)
		return ok && (rest == "" || rest[0] == '.' && t.columns.find(rest[1:]) >= 0)
	})
}

func (c *tableCatalog) missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), c.has)
}

func (c *tableCatalog) required(add func(string)) {
	for _, t := range c.tables {
		add(t.name)
		for i := range t.columns.Len() {
			add(t.name + "." + t.columns.keyAt(i))
		}
	}
}
