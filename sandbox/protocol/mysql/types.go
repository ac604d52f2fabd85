package mysql

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the types of columns, and the binary form in which a prepared statement has its values.

const dialect = sql.Dialect(spec.MySQL)

// fieldType is how a value is sent.
type fieldType struct {
	name     string
	code     byte
	isText   bool // it has a character set
	size     int  // of a whole number
	unsigned bool
}

var fieldTypes = []fieldType{
	{name: "tinyint", code: 1, size: 1}, {name: "smallint", code: 2, size: 2}, {name: "int", code: 3, size: 4},
	{name: "integer", code: 3, size: 4}, {name: "float", code: 4}, {name: "double", code: 5}, {name: "null", code: 6},
	{name: "timestamp", code: 7}, {name: "bigint", code: 8, size: 8}, {name: "mediumint", code: 9, size: 4},
	{name: "date", code: 10}, {name: "time", code: 11}, {name: "datetime", code: 12}, {name: "year", code: 13, size: 2},
	{name: "bit", code: 16}, {name: "json", code: 245}, {name: "decimal", code: 246}, {name: "decimal", code: 0},
	{name: "text", code: 252, isText: true}, {name: "blob", code: 252}, {name: "varchar", code: 253, isText: true},
	{name: "varbinary", code: 253}, {name: "char", code: 254, isText: true}, {name: "binary", code: 254},
	{name: "geometry", code: 255},
}

// The flags of a column, and two character sets.
const (
	notNullFlag, blobFlag, unsignedFlag, binaryFlag = 0x01, 0x10, 0x20, 0x80
	utf8mb4, binarySet                              = 45, 63
)

// IsType reports whether a column can have a type.
func IsType(name string) bool { return typeNamed(name).name != "" }

func typeNamed(name string) (t fieldType) {
	if i := slices.IndexFunc(fieldTypes, func(t fieldType) bool { return t.name == rows.BaseType(name) }); i >= 0 {
		t = fieldTypes[i]
	}
	t.unsigned = strings.Contains(name, " unsigned")
	return t
}

// typeOf takes any code that it does not know for that of a string.
func typeOf(code byte, isText, unsigned bool) fieldType {
	const tinyBlob, blob, varchar = 249, 252, 253
	if code >= tinyBlob && code < blob {
		code = blob
	}
	i := slices.IndexFunc(fieldTypes, func(t fieldType) bool { return t.code == code && (isText || !t.isText) })
	if i < 0 {
		return typeOf(varchar, isText, false)
	}
	t := fieldTypes[i]
	t.unsigned = unsigned && t.size > 0
	return t
}

// readColumn reads a definition.
func readColumn(payload []byte, capabilities uint64) (spec.Column, error) {
	f := fields{rest: payload}
	for range 4 { // the catalogue, the database, and two names of the table
		f.counted()
	}
	name := f.counted()
	f.counted()
	if capabilities&extendedColumns != 0 {
		f.counted()
	}
	f.count()
	set, _, code, flags := f.number(2), f.number(4), f.number(1), f.number(2)
	t := typeOf(byte(code), set != binarySet, flags&unsignedFlag != 0)
	if t.unsigned {
		t.name += " unsigned"
	}
	if flags&notNullFlag != 0 {
		t.name += rows.NotNull
	}
	return spec.Column{Name: string(name), Type: t.name}, f.err()
}

// definition describes the column i of some rows. A client may size its buffers by that, and write a time by it.
func definition(column spec.Column, cells [][]string, i int) []byte {
	const anyDecimals = 31
	t, set, flags, size, decimals := typeNamed(column.Type), uint64(utf8mb4), uint64(0), 20, 0
	for _, row := range cells {
		_, fraction, _ := strings.Cut(row[i], ".")
		size, decimals = max(size, len(row[i])+len("-.")), max(decimals, min(len(fraction), anyDecimals))
	}
	if t.isText {
		size *= utf8.UTFMax
	}
	if t.name == "float" || t.name == "double" {
		decimals = anyDecimals
	}
	for flag, is := range map[uint64]bool{
		notNullFlag: strings.HasSuffix(column.Type, rows.NotNull), blobFlag: t.name == "text" || t.name == "blob",
		unsignedFlag: t.unsigned, binaryFlag: !t.isText,
	} {
		if is {
			flags |= flag
		}
	}
	if !t.isText {
		set = binarySet
	}
	out := appendCounted(appendCounted([]byte("\x03def\x00\x00\x00"), []byte(column.Name)), []byte(column.Name))
	out = appendNumber(appendNumber(append(out, 12), set, 2), uint64(size), 4)
	return append(appendNumber(append(out, t.code), flags, 2), byte(decimals), 0, 0)
}

// readBinary returns a value as text.
func (t fieldType) readBinary(f *fields) []byte {
	switch {
	case t.size > 0 && t.unsigned:
		return strconv.AppendUint(nil, f.number(uint64(t.size)), 10)
	case t.size > 0:
		spare := 64 - 8*t.size
		return strconv.AppendInt(nil, int64(f.number(uint64(t.size)))<<spare>>spare, 10)
	case t.name == "float":
		return spellFloat(float64(math.Float32frombits(uint32(f.number(4)))), 32)
	case t.name == "double":
		return spellFloat(math.Float64frombits(f.number(8)), 64)
	case t.name == "null":
		return nil
	}
	value := f.counted()
	parts := fields{rest: value} // Those at the end are left out if they are 0.
	var text []byte
	switch t.name {
	case "date", "datetime", "timestamp":
		text = fmt.Appendf(nil, "%04d-%02d-%02d", parts.number(2), parts.number(1), parts.number(1))
		if t.name == "date" {
			return text
		}
		text = fmt.Appendf(text, " %02d", parts.number(1))
	case "time":
		text = fmt.Appendf(nil, "%s%02d", "-"[:min(parts.number(1), 1)], 24*parts.number(4)+parts.number(1))
	default:
		return value
	}
	text = fmt.Appendf(text, ":%02d:%02d", parts.number(1), parts.number(1))
	if micro := parts.number(4); micro > 0 {
		text = fmt.Appendf(text, ".%06d", micro)
	}
	return text
}

func spellFloat(value float64, bits int) []byte {
	if size := math.Abs(value); size != 0 && (size < 1e-15 || size >= 1e15) {
		return strconv.AppendFloat(nil, value, 'e', -1, bits)
	}
	return strconv.AppendFloat(nil, value, 'f', -1, bits)
}

// appendBinary is the reverse of readBinary.
func (t fieldType) appendBinary(out, value []byte) []byte {
	text := string(value)
	switch float, _ := strconv.ParseFloat(text, 64); {
	case t.size > 0:
		digits, negative := strings.CutPrefix(text, "-")
		number, _ := strconv.ParseUint(digits, 10, 64)
		if negative {
			number = -number
		}
		return appendNumber(out, number, t.size)
	case t.name == "float":
		return appendNumber(out, uint64(math.Float32bits(float32(float))), 4)
	case t.name == "double":
		return appendNumber(out, math.Float64bits(float), 8)
	case !slices.Contains([]string{"date", "datetime", "timestamp", "time"}, t.name):
		return appendCounted(out, value)
	}
	text, fraction, _ := strings.Cut(text, ".")
	var n [6]uint64
	for i, part := range strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) {
		n[min(i, len(n)-1)], _ = strconv.ParseUint(part, 10, 32)
	}
	parts := append(appendNumber(nil, n[0], 2), byte(n[1]), byte(n[2]), byte(n[3]), byte(n[4]), byte(n[5]))
	if t.name == "time" {
		parts = append(appendNumber([]byte{byte(strings.Count(text, "-"))}, n[0]/24, 4), byte(n[0]%24), byte(n[1]),
			byte(n[2]))
	} else if t.name == "date" {
		parts = parts[:4]
	}
	if micro, _ := strconv.ParseUint((fraction + "000000")[:6], 10, 32); micro > 0 {
		parts = appendNumber(parts, micro, 4)
	}
	return appendCounted(out, parts)
}

// statement is a prepared one.
type statement struct {
	text    string
	count   int         // of its parameters
	types   []fieldType // of those, as they were last sent
	long    map[int][]byte
	columns []spec.Column
}

func newStatement(text []byte) *statement {
	return &statement{text: string(text), count: dialect.Parameters(string(text)), long: map[int][]byte{}}
}

// addLongData reads a part of a parameter that is sent ahead.
func (s *statement) addLongData(f *fields) {
	i := int(f.number(2))
	s.long[i] = append(s.long[i], f.rest...)
}

// bind reads a command to execute the statement, after its id. It returns the text with the parameters in their places.
func (s *statement) bind(f *fields, capabilities uint64) (string, error) {
	const hasCount = 8
	flags, _, count := f.number(1), f.number(4), uint64(s.count)
	isNamed := capabilities&queryAttributes != 0
	if isNamed && (count > 0 || flags&hasCount != 0) {
		count = f.count()
	}
	text := dialect.Bind(s.text, s.literals(f, count, isNamed))
	clear(s.long)
	return text, f.err()
}

// literals reads some parameters, and writes each as a driver would that has no prepared statements.
func (s *statement) literals(f *fields, count uint64, isNamed bool) (literals []string) {
	if count == 0 {
		return nil
	}
	nulls := f.take(count/8 + min(count%8, 1))
	if f.number(1) != 0 {
		for s.types = nil; uint64(len(s.types)) < count && !f.bad; {
			s.types = append(s.types, typeOf(byte(f.number(1)), true, f.number(1) != 0))
			if isNamed {
				f.counted()
			}
		}
	}
	f.bad = f.bad || uint64(len(s.types)) != count
	for i := 0; i < len(s.types) && !f.bad; i++ {
		t := s.types[i]
		value, isLong := s.long[i]
		if !isLong && nulls[i/8]>>(i%8)&1 == 0 {
			value = t.readBinary(f)
		}
		switch {
		case value == nil:
			literals = append(literals, "NULL")
		case !t.isText && rows.IsNumber(string(value)):
			literals = append(literals, string(value))
		case !utf8.Valid(value):
			literals = append(literals, fmt.Sprintf("X'%x'", value))
		default:
			literals = append(literals, dialect.Quote(string(value)))
		}
	}
	return literals
}

// useStatement returns the query that does what the command to choose a database does.
func useStatement(name []byte) string {
	return "USE `" + strings.ReplaceAll(string(name), "`", "``") + "`"
}

// errorPacket takes a code such as "1045 (28000)", of which the second part may be left out.
func errorPacket(reply spec.Reply, usualCode string) []byte {
	digits, state, _ := strings.Cut(cmp.Or(reply.Code, usualCode), " ")
	number, _ := strconv.ParseUint(digits, 10, 16)
	return fmt.Appendf(appendNumber([]byte{errorMark}, number, 2), "#%-5.5s%s", cmp.Or(strings.Trim(state, "()"), "HY000"),
		reply.Error)
}

// readError is the reverse of errorPacket.
func readError(payload []byte) spec.Reply {
	f := fields{rest: payload[1:]}
	code := fmt.Sprint(f.number(2))
	if len(f.rest) > 5 && f.rest[0] == '#' {
		code += " (" + string(f.take(6)[1:]) + ")"
	}
	return spec.Reply{Code: code, Error: cmp.Or(string(f.rest), "error")}
}
