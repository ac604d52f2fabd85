package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSavedBytes = 512 << 20

// EncodeJSON gives a result as the gate saves it: indented UTF-8, with LF.
func EncodeJSON(result any) ([]byte, error) { return encodeJSON(result, "  ") }

// EncodeJSONLine is EncodeJSON on one line.
func EncodeJSONLine(result any) ([]byte, error) { return encodeJSON(result, "") }

func encodeJSON(result any, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(result)
	return escapeControls(text.Bytes()), err
}

// escapeControls covers DEL and the 8-bit controls, which JSON allows and a terminal obeys.
func escapeControls(text []byte) []byte {
	var escaped []byte
	for {
		i := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && r <= 0x9f })
		if i < 0 {
			return append(escaped, text...)
		}
		control, size := utf8.DecodeRune(text[i:])
		escaped, text = fmt.Appendf(append(escaped, text[:i]...), `\u%04x`, control), text[i+size:]
	}
}

// ListSchema is what ReadSaved gives for a list, whose items each name their own schema.
const ListSchema = "a list"

// ReadSaved reads a saved result as UTF-8, however it was saved, and returns
// it with the name of its schema.
func ReadSaved(path string) (text []byte, schema string, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(
			io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSavedBytes+1))
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, Cause(err))
	}
	if len(text) > maxSavedBytes {
		return nil, "", fmt.Errorf("%s is over the limit of %d MiB for a saved result", path, maxSavedBytes>>20)
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) && json.Valid(text) {
		return text, ListSchema, nil
	}
	var header struct{ Schema string }
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, "", JSONError(path, text, err)
	}
	return text, header.Schema, nil
}

// JSONError adds the file and the line to an error from decoding a saved result.
func JSONError(path string, text []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	}
	line := bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) + 1
	return fmt.Errorf("%s:%d: %w; it must be a whole file that --json wrote", path, line, err)
}
