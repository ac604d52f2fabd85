package snmp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/spec"
)

// This file converts between values, the lines that snmpwalk prints, and the data of a stub. Between them, a value is
// the name of its type and a cell.

const (
	typeString, typeOID, typeAddress, typeNull = "STRING", "OID", "IpAddress", "NULL"
	typeFloat, typeDouble, typeOpaque          = "Opaque: Float", "Opaque: Double", "OPAQUE"
	typeNoObject                               = "No Such Object available on this agent at this OID"
	typeNoInstance                             = "No Such Instance currently exists at this OID"
)

// The types that the faults look for.
const Counter32, Counter64 = "Counter32", "Counter64"

var typeNames = [...]string{
	tagInteger: "INTEGER", tagString: typeString, tagNull: typeNull, tagOID: typeOID, tagAddress: typeAddress,
	tagCounter32: Counter32, tagGauge32: "Gauge32", tagTicks: "Timeticks", tagOpaque: typeOpaque, tagCounter64: Counter64,
	tagUnsigned: "UInteger32", noSuchObject: typeNoObject, noSuchInstance: typeNoInstance, endOfView: typeNoObject,
}

// Net-SNMP wraps a fraction in an opaque value, after these bytes.
const floatMark, doubleMark = "\x9f\x78\x04", "\x9f\x79\x08"

// spell returns an error for a value that no line could hold.
func (i item) spell() (typeName, cell string, err error) {
	address, isAddress := netip.AddrFromSlice(i.data)
	switch {
	case int(i.tag) >= len(typeNames) || typeNames[i.tag] == "", i.tag == tagOID && readOID(i) == nil:
		return "", "", fmt.Errorf("a value of SNMP is malformed, or has the unknown tag %#x", i.tag)
	case i.tag == tagNull, i.tag >= noSuchObject:
	case i.tag == tagOID:
		cell = readOID(i).String()
	case i.tag == tagAddress && isAddress:
		cell = address.String()
	case i.tag == tagOpaque && len(i.data) == 7 && bytes.HasPrefix(i.data, []byte(floatMark)):
		return typeFloat, strconv.FormatFloat(float64(math.Float32frombits(uint32(unsigned(i.data[3:])))), 'f', -1, 32), nil
	case i.tag == tagOpaque && len(i.data) == 11 && bytes.HasPrefix(i.data, []byte(doubleMark)):
		return typeDouble, strconv.FormatFloat(math.Float64frombits(unsigned(i.data[3:])), 'f', -1, 64), nil
	case i.tag == tagString:
		cell = rows.Spell(i.data)
	case i.tag == tagOpaque, i.tag == tagAddress:
		cell = rows.Hex(i.data)
	case i.tag == tagInteger:
		cell = fmt.Sprint(signed(i.data))
	default:
		cell = fmt.Sprint(unsigned(i.data))
	}
	return typeNames[i.tag], cell, nil
}

// itemOf is the reverse of spell. A counter wraps, and a gauge stops at its most, as RFC 2578 has it.
func itemOf(typeName, cell string) (i item, err error) {
	for tag, name := range typeNames {
		if name == typeName && i.tag == 0 {
			i.tag = byte(tag)
		}
	}
	switch {
	case typeName == typeFloat, typeName == typeDouble:
		value, err := strconv.ParseFloat(cell, 64)
		if typeName == typeFloat {
			return item{tagOpaque, binary.BigEndian.AppendUint32([]byte(floatMark), math.Float32bits(float32(value)))}, err
		}
		return item{tagOpaque, binary.BigEndian.AppendUint64([]byte(doubleMark), math.Float64bits(value))}, err
	case i.tag == 0 || typeName == "":
		return i, errors.New("the type is unknown")
	case i.tag == tagNull, i.tag >= noSuchObject:
	case i.tag == tagString, strings.HasPrefix(cell, `\x`):
		i.data = rows.Value(cell)
	case i.tag == tagOID:
		o, err := parseOID(cell)
		if err != nil {
			return i, err
		}
		return o.item(), nil
	case i.tag == tagAddress:
		address, err := netip.ParseAddr(cell)
		return item{tagAddress, address.AsSlice()}, err
	case i.tag == tagInteger:
		n, err := strconv.ParseInt(cell, 10, 64)
		return number(tagInteger, uint64(n), n < 0), err
	default:
		n, err := strconv.ParseUint(cell, 10, 64)
		if i.tag == tagGauge32 {
			n = min(n, math.MaxUint32)
		} else if i.tag != tagCounter64 {
			n &= math.MaxUint32
		}
		return number(i.tag, n, false), err
	}
	return i, nil
}

// Line writes a row of a recording, which is an OID, a type and a cell, as snmpwalk would.
func Line(row []string) string {
	text, typeName := string(rows.Value(row[2])), row[1]
	switch isHex := strings.HasPrefix(row[2], `\x`); {
	case isHex && typeName == typeString:
		return fmt.Sprintf("%s = Hex-STRING: % X\n", row[0], text)
	case isHex:
		text = fmt.Sprintf("% X", text)
	case typeName == typeString:
		text = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	case typeName == "Timeticks":
		n, _ := strconv.ParseUint(text, 10, 64)
		text = fmt.Sprintf("(%d) %d:%02d:%02d.%02d", n, n/360000, n/6000%60, n/100%60, n%100)
	case text == "":
		return row[0] + " = " + typeName + "\n"
	}
	return row[0] + " = " + typeName + ": " + text + "\n"
}

var (
	// entry matches the start of a variable, and all of its value if that is in quotes, which may hold line breaks.
	entry = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(\S+) = (?:Wrong Type \([^)]*\): )?(?:(?:STRING: )?"((?:[^"\\]|\\(?s:.))*)"[ \r]*$)?`)
	})
	// amount matches a number that has a name, or else one that may have a point and a unit.
	amount = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\w-]*\((-?\d+)\)|^(-?\d+)(?:\.(\d+))?(?:$|\s)`)
	})
	// hardware matches such an address as a MIB has it printed.
	hardware = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[\da-f]{1,2}:){5}[\da-f]{1,2}$`) })
)

// readValue takes what follows the equals sign, for a value that is not in quotes.
func readValue(text string) (typeName, cell string) {
	typeName, cell, _ = strings.Cut(text, ":")
	cell = strings.TrimSpace(cell)
	inHex := func(text string) string { // The names of some bits may follow.
		var data []byte
		for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == ':' }) {
			b, err := hex.DecodeString("0"[:len(word)%2] + word)
			if err != nil {
				break
			}
			data = append(data, b...)
		}
		return rows.Hex(data)
	}
	switch typeName {
	case "Hex-STRING", "BITS":
		return typeString, inHex(cell)
	case typeString:
		if hardware().MatchString(cell) {
			return typeString, inHex(cell)
		}
		return typeString, rows.Spell([]byte(cell))
	case "Opaque":
		kind, value, _ := strings.Cut(cell, ": ")
		return "Opaque: " + kind, value
	case "Network Address", typeOpaque:
		return strings.Replace(typeName, "Network Address", typeAddress, 1), inHex(cell)
	case typeAddress:
		if !strings.ContainsAny(cell, ".:") {
			cell = inHex(cell)
		}
	case typeOID:
	default:
		if match := amount().FindStringSubmatch(cell); match != nil {
			cell = match[1] + match[2] + match[3]
		}
	}
	return strings.Replace(typeName, "Unsigned32", "Gauge32", 1), cell
}

// ReadWalk returns the variables and the data of a stub. The data is an object with the values that an experiment may
// change, so it has no index of a table, nor any value that is neither a number nor a text.
func ReadWalk(walk string) (columns []spec.Column, data []byte, err error) {
	entries := entry().FindAllStringSubmatchIndex(walk, -1)
	fail := func(at int, err error) ([]spec.Column, []byte, error) {
		return nil, nil, fmt.Errorf("line %d: %w", 1+strings.Count(walk[:at], "\n"), err)
	}
	entries = append(entries, []int{len(walk)})
	if text := withoutRemarks(walk[:entries[0][0]]); text != "" {
		return fail(strings.Index(walk, text[:1]),
			errors.New("a line must be like .1.3.6.1.2.1.2.1.0 = INTEGER: 2, as `snmpwalk -On` prints it"))
	}
	var cells []string
	for n, at := range entries[:len(entries)-1] {
		o, err := parseOID(walk[at[2]:at[3]])
		if err != nil {
			return fail(at[0], err)
		}
		rest := withoutRemarks(walk[at[1]:entries[n+1][0]])
		typeName, cell := readValue(rest)
		switch {
		case strings.HasPrefix(rest, "No more variables"):
			continue
		case at[4] >= 0 && rest == "":
			typeName, cell = typeString, rows.Spell([]byte(strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(walk[at[4]:at[5]])))
		case at[4] >= 0, strings.Contains(rest, "\n") && typeName != typeString && typeName != typeOpaque:
			return fail(at[0], errors.New("what follows this value is not a variable"))
		}
		column := spec.Column{Name: o.String(), Type: typeName}
		if _, err := itemOf(typeName, cell); err != nil {
			return fail(at[0], fmt.Errorf("%.60q is not a type of SNMP and a value of that", rest))
		}
		least, _ := rows.Range(typeName)
		isIndex := typeName == "INTEGER" && cell == fmt.Sprint(o[len(o)-1]) && len(o) > 1 && o[len(o)-2] == 1 && cell != "0"
		if isIndex || strings.HasPrefix(cell, `\x`) || math.IsInf(least, 0) && typeName != typeString &&
			!strings.HasPrefix(typeName, "Opaque:") {
			column.Fixed = cmp.Or(cell, rows.Null)
		}
		columns, cells = append(columns, column), append(cells, cell)
	}
	return columns, Data(columns, cells), nil
}

// withoutRemarks removes comments, and what snmpwalk says at the end of a view in version 1.
func withoutRemarks(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "End of MIB") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}

// Keys returns the key of each variable in a stub's data. That is its OID, with a number if it is a later reading.
func Keys(columns []spec.Column) (keys []string) {
	counts := map[string]int{}
	for _, column := range columns {
		counts[column.Name]++
		if count := counts[column.Name]; count > 1 {
			column.Name += fmt.Sprint(" #", count)
		}
		keys = append(keys, column.Name)
	}
	return keys
}

// Data takes a cell for each variable, which is rows.Null for one that the agent lacks.
func Data(columns []spec.Column, cells []string) []byte {
	data := []byte("{")
	for i, key := range Keys(columns) {
		if columns[i].Fixed == "" {
			data = rows.AppendString(append(data, ",\n"[:2*min(len(data)-1, 1)]...), key)
			data = rows.AppendCell(append(data, ':'), cells[i], columns[i].Type)
		}
	}
	return append(data, '}')
}

// Cells is the reverse of Data. It takes data that is not JSON for an empty object.
func Cells(columns []spec.Column, data []byte) (cells []string) {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	decoder.Decode(&values)
	for i, key := range Keys(columns) {
		cells = append(cells, cmp.Or(columns[i].Fixed, rows.CellOf(values[key])))
	}
	return cells
}
