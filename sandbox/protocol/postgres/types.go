package postgres

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/sql"
)

// This file converts between cells and the two formats of a value, text and binary.

// Types knows the built-in ones. It is not safe for concurrent use, and its zero value is ready.
type Types struct{ known *pgtype.Map }

func (t *Types) all() *pgtype.Map {
	if t.known == nil {
		t.known = pgtype.NewMap()
	}
	return t.known
}

// OID takes the name of a type, or the number of one that is not built in.
func (t *Types) OID(name string) (oid uint32, found bool) {
	name, isArray := strings.CutSuffix(strings.TrimSuffix(name, rows.NotNull), "[]")
	if number, err := strconv.ParseUint(name, 10, 32); err == nil {
		return uint32(number), !isArray
	}
	name = cmp.Or(map[string]string{
		"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "real": "float4", "float": "float8",
		"double precision": "float8", "decimal": "numeric", "boolean": "bool",
	}[name], name)
	if isArray {
		name = "_" + name
	}
	if known, found := t.all().TypeForName(name); found {
		return known.OID, true
	}
	return pgtype.TextOID, false
}

func (t *Types) name(oid uint32) string {
	known, found := t.all().TypeForOID(oid)
	if !found {
		return fmt.Sprint(oid)
	}
	if element, isArray := strings.CutPrefix(known.Name, "_"); isArray {
		return element + "[]"
	}
	return known.Name
}

// isText reports whether both formats of a type are its text. That holds for an enum, the usual type of a user's own.
func isText(oid uint32) bool {
	const firstOfUsers = 16384
	switch oid {
	case 0, pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.QCharOID, pgtype.UnknownOID,
		pgtype.JSONOID, pgtype.XMLOID, voidOID:
		return true
	}
	return oid >= firstOfUsers
}

const voidOID = 2278

// isSafe bounds the work of a conversion. The library would believe the sizes in an array, and the exponent of a
// number.
func isSafe(known *pgtype.Type, format int16, value []byte) bool {
	switch known.Codec.(type) {
	case *pgtype.ArrayCodec:
		if known.OID == pgtype.NumericArrayOID && len(value) > 1<<10 || strings.Contains(known.Name, "range") {
			return false
		}
		if format == pgtype.TextFormatCode || len(value) < 20 {
			return !bytes.HasPrefix(bytes.TrimSpace(value), []byte("[")) &&
				(format == pgtype.TextFormatCode || bytes.HasPrefix(value, make([]byte, 4)))
		}
		return binary.BigEndian.Uint32(value) == 1 && binary.BigEndian.Uint32(value[12:]) < uint32(len(value))
	case pgtype.BoolCodec, pgtype.Int2Codec, pgtype.Int4Codec, pgtype.Int8Codec, pgtype.Uint32Codec, pgtype.Uint64Codec,
		pgtype.Float4Codec, pgtype.Float8Codec, pgtype.NumericCodec, pgtype.DateCodec, pgtype.TimeCodec,
		*pgtype.TimestampCodec,
		*pgtype.TimestamptzCodec, pgtype.IntervalCodec, pgtype.UUIDCodec, pgtype.InetCodec, pgtype.MacaddrCodec:
		return len(value) < 1<<10
	}
	return false
}

// convert returns a value in the other format.
func (t *Types) convert(oid uint32, from int16, value []byte) (other []byte, err error) {
	err = fmt.Errorf("a value of the type %s cannot be converted between text and binary", t.name(oid))
	known, found := t.all().TypeForOID(oid)
	switch {
	case isText(oid):
		return value, nil
	case oid == pgtype.JSONBOID && from == pgtype.TextFormatCode:
		return append([]byte{1}, value...), nil // its version
	case oid == pgtype.JSONBOID && len(value) > 0:
		return value[1:], nil
	case !found || !isSafe(known, from, value):
		return nil, err
	}
	defer func() { recover() }() // The library trusts a server.
	decoded, wrong := known.Codec.DecodeValue(t.all(), oid, from, value)
	if wrong == nil {
		converted, wrong := t.all().Encode(oid, 1-from, decoded, nil)
		if wrong == nil && converted != nil {
			return converted, nil
		}
	}
	return nil, err
}

// cell keeps in hex a binary value that has no text from which it could be made again.
func (t *Types) cell(oid uint32, format int16, value []byte) string {
	switch {
	case value == nil:
	case format == pgtype.TextFormatCode && oid == pgtype.ByteaOID:
		if digits, isHex := bytes.CutPrefix(value, []byte(`\x`)); isHex {
			value, _ = hex.AppendDecode([]byte{}, digits)
		}
	case format != pgtype.TextFormatCode && oid != pgtype.ByteaOID:
		text, err := t.convert(oid, pgtype.BinaryFormatCode, value)
		if err == nil {
			_, err = t.convert(oid, pgtype.TextFormatCode, text)
		}
		if err != nil {
			return rows.Hex(value)
		}
		value = text
	}
	return rows.Spell(value)
}

// value is the reverse of cell.
func (t *Types) value(oid uint32, format int16, cell string) ([]byte, error) {
	value, isHex := rows.Value(cell), strings.HasPrefix(cell, `\x`) && !isText(oid)
	switch {
	case value == nil:
	case format == pgtype.TextFormatCode && oid == pgtype.ByteaOID:
		return []byte(rows.Hex(value)), nil
	case format == pgtype.TextFormatCode && isHex:
		return nil, errors.New("a value of the type " + t.name(oid) + " was recorded in binary, and is asked for as text")
	case format != pgtype.TextFormatCode && oid != pgtype.ByteaOID && !isHex:
		return t.convert(oid, pgtype.TextFormatCode, value)
	}
	return value, nil
}

// literal writes a parameter as psycopg2 would have put it in the statement.
func (t *Types) literal(oid uint32, format int16, value []byte) string {
	if value == nil {
		return "NULL"
	}
	cell := t.cell(oid, format, value)
	text, isNumber := string(rows.Value(cell)), rows.IsNumber(cell)
	switch oid {
	case pgtype.BoolOID:
		if truth, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(truth)
		}
	case pgtype.Float4OID, pgtype.Float8OID:
		if isNumber && format != pgtype.TextFormatCode && !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		fallthrough
	case 0, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.XIDOID, pgtype.NumericOID:
		if isNumber {
			return text
		}
	case pgtype.ByteaOID:
		cell = rows.Hex([]byte(text))
	}
	if strings.HasPrefix(cell, `\x`) {
		text = cell
	}
	if _, isBuiltIn := t.all().TypeForOID(oid); isText(oid) || !isBuiltIn {
		return dialect.Quote(text)
	}
	return dialect.Quote(text) + "::" + t.name(oid)
}

const dialect = sql.Dialect("postgres")

// formatOf reads a list that has no format, one for all values, or one for each.
func formatOf(formats []int16, i int) int16 {
	if len(formats) == 0 || formats[min(i, len(formats)-1)] == pgtype.TextFormatCode {
		return pgtype.TextFormatCode
	}
	return pgtype.BinaryFormatCode
}
