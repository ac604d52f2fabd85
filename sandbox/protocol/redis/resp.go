package redis

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
)

// This file converts between RESP, in its versions 2 and 3, and the JSON that a stub holds.

// value is a reply, or a part of one. Its kind is the byte that starts it in version 3.
type value struct {
	kind  byte
	text  []byte
	items []value // those of a map are its keys and values in turn
}

const maxDepth = 32

var errMalformed = errors.New("a value has an unknown type or a wrong length, or is nested too deeply")

func readLine(r *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull && len(line) <= protocol.MaxMessageBytes; {
		var part []byte
		part, err = r.ReadSlice('\n')
		line = append(line, part...)
	}
	if err == bufio.ErrBufferFull {
		return nil, errMalformed
	} else if err != nil {
		return nil, io.EOF
	}
	return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
}

// readValue takes no more memory than the bytes that do come.
func readValue(r *bufio.Reader, depth int) (v value, err error) {
	line, err := readLine(r)
	if err != nil {
		return v, err
	} else if len(line) == 0 || depth > maxDepth {
		return v, errMalformed
	}
	v = value{kind: line[0], text: line[1:]}
	size, wrong := strconv.Atoi(string(v.text))
	switch {
	case strings.ContainsRune("+-_#,", rune(v.kind)), strings.ContainsRune(":(", rune(v.kind)) &&
		rows.IsNumber(string(v.text)):
		return v, nil
	case wrong != nil, size < -1, size > protocol.MaxMessageBytes, !strings.ContainsRune("$=!*~%>", rune(v.kind)):
		return v, errMalformed
	case size == -1:
		return value{kind: '_'}, nil
	case v.kind == '$', v.kind == '=', v.kind == '!':
		var data bytes.Buffer
		if _, err := io.CopyN(&data, r, int64(size)+2); err != nil {
			return v, io.EOF
		} else if !bytes.HasSuffix(data.Bytes(), []byte("\r\n")) {
			return v, errMalformed
		}
		v.text = data.Bytes()[:size]
		if v.kind == '=' {
			v.text = v.text[min(size, len("txt:")):]
		}
		v.kind = map[byte]byte{'$': '$', '=': '$', '!': '-'}[v.kind]
		return v, nil
	case v.kind == '%':
		size *= 2
	}
	for len(v.items) < size && err == nil {
		var item value
		item, err = readValue(r, depth+1)
		v.items = append(v.items, item)
	}
	return v, err
}

// appendJSON spells each string as a cell is.
func (v value) appendJSON(out []byte) []byte {
	switch v.kind {
	case '_':
		return append(out, "null"...)
	case '#':
		return strconv.AppendBool(out, string(v.text) == "t")
	case ':', '(':
		return append(out, v.text...)
	case ',':
		if rows.IsNumber(string(v.text)) && !bytes.ContainsAny(v.text, ".eE") {
			return append(append(out, v.text...), ".0"...)
		}
		return rows.AppendCell(out, rows.Spell(v.text), "double")
	case '*', '~', '>':
		out = append(out, '[')
		for i, item := range v.items {
			out = item.appendJSON(append(out, ", "[:2*min(i, 1)]...))
		}
		return append(out, ']')
	case '%':
		out = append(out, '{')
		for i := 0; i+1 < len(v.items); i += 2 {
			out = rows.AppendString(append(out, ",\n "[:3*min(i, 1)]...), rows.Spell(append([]byte{}, v.items[i].text...)))
			out = v.items[i+1].appendJSON(append(out, ": "...))
		}
		return append(out, '}')
	}
	return rows.AppendString(out, rows.Spell(v.text))
}

// fromJSON keeps the order of an object's members.
func fromJSON(decoder *json.Decoder, depth int) (v value, err error) {
	token, err := decoder.Token()
	if err != nil || depth > maxDepth {
		return v, errors.New("its reply is not JSON, or is nested too deeply")
	}
	switch token := token.(type) {
	case nil:
		return value{kind: '_'}, nil
	case bool:
		return value{kind: '#', text: []byte(rows.CellOf(token))}, nil
	case json.Number:
		if strings.ContainsAny(token.String(), ".eE") {
			return value{kind: ',', text: []byte(strings.TrimSuffix(token.String(), ".0"))}, nil
		}
		return value{kind: ':', text: []byte(token)}, nil
	case string:
		return value{kind: '$', text: rows.Value(token)}, nil
	}
	v.kind = '*'
	if token == json.Delim('{') {
		v.kind = '%'
	}
	for decoder.More() {
		item, err := fromJSON(decoder, depth+1)
		if err != nil {
			return v, err
		}
		v.items = append(v.items, item)
	}
	_, err = decoder.Token()
	return v, err
}

// appendTo writes a value as a server does in one version of the protocol.
func (v value) appendTo(out []byte, version int) []byte {
	kind, count := v.kind, len(v.items)
	if older, differs := map[byte]byte{'#': ':', ',': '$', '~': '*', '%': '*'}[kind]; differs && version == 2 {
		kind = older
	}
	switch {
	case kind == '_' && version == 2:
		return append(out, "$-1\r\n"...)
	case kind == ':' && v.kind == '#':
		return fmt.Appendf(out, ":%d\r\n", bytes.Count(v.text, []byte("t")))
	case kind == '$':
		return fmt.Appendf(out, "$%d\r\n%s\r\n", len(v.text), v.text)
	case kind == '%':
		count /= 2
	case kind != '*' && kind != '~':
		return fmt.Appendf(out, "%c%s\r\n", kind, strings.NewReplacer("\r", " ", "\n", " ").Replace(string(v.text)))
	}
	out = fmt.Appendf(out, "%c%d\r\n", kind, count)
	for _, item := range v.items {
		out = item.appendTo(out, version)
	}
	return out
}
