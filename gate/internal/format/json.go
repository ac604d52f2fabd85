package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

var jsonFormat = Format{Name: "json", parse: parseJSON, extensions: []string{".json"}, certain: looksLikeJSON}

func looksLikeJSON(raw []byte) bool {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 || raw[0] != '{' && raw[0] != '[' {
		return false
	}
	if json.Valid(raw) {
		return true
	}
	raw = bytes.ReplaceAll(raw, []byte("NaN"), []byte("0"))
	return json.Valid(bytes.ReplaceAll(raw, []byte("Infinity"), []byte("0")))
}

// maxDepth is about where Python's json module gives up.
const maxDepth = 1000

func parseJSON(text string, _ Options) (*Document, error) {
	if text == "" {
		return &Document{Empty: true, catalog: jsonCatalog{&List{}}}, nil
	}
	r := jsonReader{store: newStore(text)}
	root, err := r.read(text)
	if err != nil {
		return nil, atLine(lineOf(text, r.at), err)
	}
	r.store.finish()
	value := r.store.value(root)
	roots, _ := AsList([]any{value})
	return &Document{Data: value, Empty: hollow(value), catalog: jsonCatalog{roots}}, nil
}

func hollow(value any) bool {
	switch v := value.(type) {
	case *Object:
		return v.Len() == 0
	case *List:
		return v.Len() == 0
	case []any:
		return len(v) == 0
	case string:
		return blank(v)
	}
	return value == nil
}

// A jsonReader builds values from text whose syntax encoding/json has approved. That package
// cannot build them itself: it loses order, accepts repeated keys and merges distinct strings.
type jsonReader struct {
	store *store
	text  string
	at    int // After an error, this is where it is.
}

func (r *jsonReader) read(text string) (ref, error) {
	r.text, r.at = text, 0
	if raw := []byte(text); !json.Valid(raw) {
		return nullRef, r.explain(json.Unmarshal(raw, new(json.RawMessage)))
	}
	return r.value(0)
}

// explain adds the likely cause to a syntax error, for the mistakes that Python invites.
func (r *jsonReader) explain(err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	r.at = max(0, int(syntax.Offset)-1)
	rest := r.text[r.at:]
	startsWith := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(rest, word) })
	}
	message := err.Error()
	switch {
	case strings.Contains(message, "max depth"):
		return errTooDeep
	case strings.Contains(message, "unexpected end"):
		return errors.New("the JSON is cut short")
	case startsWith("NaN", "Infinity"):
		return errors.New("NaN and Infinity are not JSON; " +
			"write null, and pass allow_nan=False to json.dumps to find them")
	case startsWith("'", "True", "False", "None"):
		return fmt.Errorf("%w; this looks like Python's repr, so use json.dumps", err)
	case startsWith("{", "[") && strings.Contains(message, "top-level"):
		return errors.New(`a second value follows the first; one value on each line is format = "jsonl"`)
	}
	line, _, _ := strings.Cut(rest, "\n")
	return fmt.Errorf("%w, at %s", err, excerpt(line))
}

var errTooDeep = errors.New("values are nested more than 1000 deep")

// peek skips space and punctuation, whose placement is known to be right.
func (r *jsonReader) peek() byte {
	for {
		switch c := r.text[r.at]; c {
		case ' ', '\t', '\r', '\n', ',', ':':
			r.at++
		default:
			return c
		}
	}
}

func (r *jsonReader) value(depth int) (ref, error) {
	switch c := r.peek(); c {
	case '{', '[':
		if depth == maxDepth {
			return nullRef, errTooDeep
		}
		r.at++
		if c == '{' {
			return r.object(depth + 1)
		}
		return r.list(depth + 1)
	case '"':
		text, err := r.string()
		return r.store.putString(text), err
	case 't':
		r.at += len("true")
		return trueRef, nil
	case 'f':
		r.at += len("false")
		return falseRef, nil
	case 'n':
		r.at += len("null")
		return nullRef, nil
	}
	start := r.at
	r.at += decimalLength(r.text[start:])
	number, err := parseDecimal(r.text[start:r.at])
	return r.store.putValue(number), err
}

func (r *jsonReader) list(depth int) (ref, error) {
	list := r.store.open()
	for r.peek() != ']' {
		item, err := r.value(depth)
		if err != nil {
			return nullRef, err
		}
		list.add(item)
	}
	r.at++
	return list.closeList(), nil
}

func (r *jsonReader) object(depth int) (ref, error) {
	object := r.store.open()
	for r.peek() != '}' {
		key, err := r.string()
		if err != nil {
			return nullRef, err
		}
		if !object.addKey(key) {
			return nullRef, fmt.Errorf("the key %s is repeated", excerpt(key))
		}
		value, err := r.value(depth)
		if err != nil {
			return nullRef, err
		}
		object.add(value)
	}
	r.at++
	return object.closeObject(), nil
}

func (r *jsonReader) string() (string, error) {
	start, escaped := r.at+1, false
	for r.at = start; r.text[r.at] != '"'; r.at++ {
		if r.text[r.at] == '\\' {
			escaped = true
			r.at++
		}
	}
	body := r.text[start:r.at]
	r.at++
	if !escaped {
		return body, nil
	}
	text, err := unescapeJSON(body)
	r.store.strayBytes = r.store.strayBytes || !utf8.ValidString(text)
	return text, err
}

// unescapeJSON turns \udc80 to \udcff back into the bytes that Python's surrogateescape made them
// from, since that is how json.dumps writes a file name that is not UTF-8.
func unescapeJSON(body string) (string, error) {
	out := make([]byte, 0, len(body))
	codeAt := func(i int) rune {
		code, _ := strconv.ParseUint(body[i+2:i+6], 16, 16)
		return rune(code)
	}
	var strays []int
	for i := 0; i < len(body); i++ {
		switch {
		case body[i] != '\\':
			out = append(out, body[i])
		case body[i+1] != 'u':
			i++
			out = append(out, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, body[i])])
		default:
			code := codeAt(i)
			i += 5
			if strings.HasPrefix(body[i+1:], `\u`) {
				if pair := utf16.DecodeRune(code, codeAt(i+1)); pair != utf8.RuneError {
					code = pair
					i += 6
				}
			}
			switch {
			case 0xdc80 <= code && code <= 0xdcff:
				strays = append(strays, len(out))
				out = append(out, byte(code))
			case utf16.IsSurrogate(code):
				return "", fmt.Errorf(`\u%04x is half of a surrogate pair, and no character`, code)
			default:
				out = utf8.AppendRune(out, code)
			}
		}
	}
	for _, at := range strays {
		if r, size := utf8.DecodeRune(out[at:]); size > 1 {
			return "", fmt.Errorf("%q is written as lone surrogates, so UTF-8 was decoded as ASCII", r)
		}
	}
	return string(out), nil
}
