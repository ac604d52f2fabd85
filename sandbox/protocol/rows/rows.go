// Package rows holds the data of a query's result: as cells, as the CSV that a person edits, and as the JSON that an
// experiment does.
package rows

import (
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/sandbox/spec"
)

// Null is the cell that has no value. Any other is its text, or \x and its bytes in hex. A text that starts with a
// backslash gets another.
const Null = `\N`

// NotNull ends the type of a column that always has a value.
const NotNull = " not null"

// Spell returns the cell for a value, which is nil for NULL.
func Spell(value []byte) string {
	switch {
	case value == nil:
		return Null
	case !utf8.Valid(value) || bytes.ContainsFunc(value,
		func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return Hex(value)
	case bytes.HasPrefix(value, []byte(`\`)):
		return `\` + string(value)
	}
	return string(value)
}

// Hex returns the cell for some bytes that are no text.
func Hex(value []byte) string { return `\x` + hex.EncodeToString(value) }

// Value is the reverse of Spell.
func Value(cell string) []byte {
	if cell == Null {
		return nil
	}
	if digits, isHex := strings.CutPrefix(cell, `\x`); isHex {
		if value, err := hex.AppendDecode([]byte{}, []byte(digits)); err == nil {
			return value
		}
	}
	if strings.HasPrefix(cell, `\\`) {
		cell = cell[1:]
	}
	return append([]byte{}, cell...)
}

// BaseType returns a type without "unsigned" and "not null".
func BaseType(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, NotNull), " unsigned")
}

// bitsOf returns the size of a type of whole numbers, or 0.
func bitsOf(name string) (bits int, signed bool) {
	signed = !strings.Contains(name, " unsigned")
	switch BaseType(name) {
	case "tinyint":
		return 8, signed
	case "int2", "smallint":
		return 16, signed
	case "mediumint":
		return 24, signed
	case "int4", "int", "integer", "INTEGER":
		return 32, signed
	case "int8", "bigint":
		return 64, signed
	case "oid", "xid", "Counter32", "Gauge32", "Timeticks", "UInteger32":
		return 32, false
	case "Counter64":
		return 64, false
	}
	return 0, false
}

// Range returns the least and the most that a type can hold.
func Range(name string) (least, most float64) {
	switch bits, signed := bitsOf(name); {
	case bits == 0:
		return math.Inf(-1), math.Inf(1)
	case signed:
		return -math.Ldexp(1, bits-1), math.Ldexp(1, bits-1) - 1
	default:
		return 0, math.Ldexp(1, bits) - 1
	}
}

func isNumeric(name string) bool {
	bits, _ := bitsOf(name)
	return bits > 0 || slices.Contains([]string{
		"float4", "float8", "numeric", "real", "double precision", "float", "double", "decimal", "Opaque: Float",
		"Opaque: Double",
	}, BaseType(name))
}

// Check returns an error if a column could not hold a cell. It knows only NULL and the types of numbers.
func Check(column spec.Column, cell string) (err error) {
	switch bits, signed := bitsOf(column.Type); {
	case cell == Null:
		if strings.HasSuffix(column.Type, NotNull) {
			err = strconv.ErrRange
		}
	case strings.HasPrefix(cell, `\x`):
	case bits > 0 && signed:
		_, err = strconv.ParseInt(cell, 10, bits)
	case bits > 0:
		_, err = strconv.ParseUint(cell, 10, bits)
	case isNumeric(column.Type):
		if _, wrong := strconv.ParseFloat(cell, 64); errors.Is(wrong, strconv.ErrSyntax) {
			err = wrong
		}
	}
	if err != nil {
		return fmt.Errorf("%q has the type %s, which cannot hold %.40q", column.Name, column.Type, cell)
	}
	return nil
}

// IsNumber reports whether a cell is a number as JSON writes one.
func IsNumber(cell string) bool {
	return cell != "" && (cell[0] == '-' || isDigit(cell[0])) && isDigit(cell[len(cell)-1]) && json.Valid([]byte(cell))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// AppendString appends a text to some JSON.
func AppendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, b := range []byte(text) {
		switch {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}

// AppendCell appends a cell to some JSON, as a number, a truth value or a string, according to its type.
func AppendCell(out []byte, cell, typeName string) []byte {
	switch {
	case cell == Null:
		return append(out, "null"...)
	case strings.HasPrefix(typeName, "bool") && (cell == "t" || cell == "f"):
		return strconv.AppendBool(out, cell == "t")
	case isNumeric(typeName) && IsNumber(cell):
		return append(out, cell...)
	}
	return AppendString(out, cell)
}

// CellOf is the reverse of AppendCell, for a token of a decoder that keeps numbers as they are.
func CellOf(token any) string {
	switch token := token.(type) {
	case nil:
		return Null
	case bool:
		return strconv.FormatBool(token)[:1]
	}
	return fmt.Sprint(token)
}

// Key returns what a cell is called. In a table of names and values, that is the name beside it.
func Key(columns []spec.Column, row []string, i int) string {
	if i == 1 && len(row) == 2 && row[0] != "" && unicode.IsLetter(rune(row[0][0])) && len(row[0]) > 1 {
		return row[0]
	}
	return columns[i].Name
}

// JSON returns a list with an object for each row or, if alone is true, only the object for the one row. The keys are
// labels, and the order of the members decides their columns.
func JSON(columns []spec.Column, rows [][]string, alone bool) (out []byte) {
	for n, row := range rows {
		if n > 0 {
			out = append(out, ",\n"...)
		}
		out = append(out, '{')
		for i, cell := range row {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendCell(append(AppendString(out, Key(columns, row, i)), ':'), cell, columns[i].Type)
		}
		out = append(out, '}')
	}
	if alone {
		return out
	}
	return slices.Concat([]byte("["), out, []byte("]"))
}

// FromJSON is the reverse of JSON. It fails if an edit has left what the columns could not hold.
func FromJSON(columns []spec.Column, data []byte) (rows [][]string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var row []string
	for isKey := true; ; {
		token, err := decoder.Token()
		_, isDelimiter := token.(json.Delim)
		switch {
		case err == io.EOF:
			return rows, nil
		case err == nil && token == json.Delim('}') && len(row) == len(columns):
			rows, row = append(rows, row), make([]string, 0, len(columns))
		case err != nil, token == json.Delim('}'), len(row) == len(columns) && !isDelimiter:
			return nil, errors.New("a row does not have one value for each column")
		case isDelimiter:
		case isKey:
			isKey = false
		default:
			row, isKey = append(row, CellOf(token)), true
			if err := Check(columns[len(row)-1], row[len(row)-1]); err != nil {
				return nil, err
			}
		}
	}
}

// CSV returns some rows under their headings.
func CSV(headings []string, rows [][]string) []byte {
	var out bytes.Buffer
	writer := csv.NewWriter(&out)
	for _, row := range append([][]string{headings}, rows...) {
		if len(row) == 1 && row[0] == "" { // A reader skips an empty line.
			writer.Flush()
			out.WriteString("\"\"\n")
		} else {
			writer.Write(row)
		}
	}
	writer.Flush()
	return out.Bytes()
}
