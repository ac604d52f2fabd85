package census

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotCensus = errors.New("not a census record")

// ReadJSON reads what [Record.WriteJSON] wrote, also after it was saved with a
// BOM, as UTF-16 or with CRLF, or was reformatted. It refuses a record that is
// cut short, out of order, or at odds with its own totals.
func ReadJSON(r io.Reader) (*Record, error) {
	// Without the validator, encoding/json would turn bad bytes into U+FFFD and
	// so quietly rename a path.
	text := transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	in := reader{json: json.NewDecoder(text), seen: map[string]bool{}}
	in.json.DisallowUnknownFields()
	if err := in.readObject(); err != nil {
		return nil, in.explain(err)
	}
	if err := in.checkWhole(); err != nil {
		return nil, in.explain(err)
	}
	return &in.record, nil
}

type reader struct {
	json        *json.Decoder
	record      Record
	seen        map[string]bool
	unknownKey  error // kept for later: what matters more is whether this is a census at all
	statedFiles int
	statedBytes int64
}

func (in *reader) explain(err error) error {
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the census record is cut short")
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return errors.New("the census record is not UTF-8 (nor UTF-16 with a BOM), or is cut short inside a character")
	case badSyntax && len(in.seen) == 0:
		return fmt.Errorf("%w: not JSON: %w", errNotCensus, err)
	case badSyntax:
		return fmt.Errorf("the census record is not valid JSON: %w", err)
	}
	return err
}

func (in *reader) readObject() error {
	switch first, err := in.json.Token(); {
	case err == io.EOF:
		return fmt.Errorf("%w: it is empty", errNotCensus)
	case err != nil:
		return err
	case first != json.Delim('{'):
		return fmt.Errorf("%w: it is not a JSON object", errNotCensus)
	}
	for in.json.More() {
		token, err := in.json.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if in.seen[key] {
			return fmt.Errorf("the key %.40q is repeated", key)
		}
		in.seen[key] = true
		if err := in.readValue(key); err != nil {
			return err
		}
	}
	_, err := in.json.Token()
	return err
}

func (in *reader) readValue(key string) (err error) {
	switch key {
	case "schema":
		return in.readSchema()
	case "metadata_only":
		err = in.decode(&in.record.metadataOnly)
	case "files":
		err = in.decode(&in.statedFiles)
	case "bytes":
		err = in.decode(&in.statedBytes)
	case "roots":
		in.record.roots, err = readList(in, parsePath, strings.Compare)
	case "gaps":
		in.record.gaps, err = readList(in, storedGap.parse, byPathAndKind)
	case "entries":
		in.record.entries, err = readList(in, storedEntry.parse, byPath)
	default:
		if in.unknownKey == nil {
			in.unknownKey = fmt.Errorf("unknown key %.40q", key)
		}
		return in.decode(new(json.RawMessage))
	}
	if err != nil && !in.seen["schema"] {
		return fmt.Errorf("%w, or a damaged one: %q: %w", errNotCensus, key, err)
	}
	if err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	return nil
}

func (in *reader) readSchema() error {
	var value any
	if err := in.decode(&value); err != nil {
		return err
	}
	switch schema, _ := value.(string); {
	case schema == schemaName:
		return nil
	case strings.HasPrefix(schema, schemaFamily):
		return fmt.Errorf("the census record is of version %.40q, and this gate reads %q; "+
			"use the gate that wrote it, or take a new census",
			schema, schemaName)
	default:
		return fmt.Errorf("%w: its schema is %.40q, not %q", errNotCensus, schema, schemaName)
	}
}

// decode keeps the names of Go types out of its errors.
func (in *reader) decode(into any) error {
	err := in.json.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field != "" {
			return fmt.Errorf("unexpected %.40s in %q", wrong.Value, wrong.Field)
		}
		return fmt.Errorf("unexpected %.40s", wrong.Value)
	}
	return err
}

// readList decodes one item at a time, so the text is never held whole.
func readList[Stored, Item any](in *reader, parse func(Stored) (Item, error),
	order func(a, b Item) int) ([]Item, error) {
	if first, err := in.json.Token(); err != nil {
		return nil, err
	} else if first != json.Delim('[') {
		return nil, errors.New("not a list")
	}
	var items []Item
	for in.json.More() {
		var stored Stored
		var item Item
		err := in.decode(&stored)
		if err == nil {
			item, err = parse(stored)
		}
		if err == nil && len(items) > 0 && order(items[len(items)-1], item) >= 0 {
			err = errors.New("out of order or repeated; was the record edited?")
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", len(items)+1, err)
		}
		items = append(items, item)
	}
	_, err := in.json.Token()
	return items, err
}

func (in *reader) checkWhole() error {
	if !in.seen["schema"] {
		return fmt.Errorf(`%w: it has no "schema"`, errNotCensus)
	}
	if in.unknownKey != nil {
		return in.unknownKey
	}
	for _, key := range [...]string{"metadata_only", "files", "bytes", "roots", "gaps", "entries"} {
		if !in.seen[key] {
			return fmt.Errorf("the census record has no %q", key)
		}
	}
	if _, err := in.json.Token(); err == nil {
		return errors.New("more follows the census record; was a second one appended?")
	} else if err != io.EOF {
		return err
	}
	r := &in.record
	r.countEntries()
	if r.files != in.statedFiles || r.bytes != in.statedBytes {
		return fmt.Errorf("the census record states %d files of %d bytes, but lists %d of %d; was it edited?",
			in.statedFiles, in.statedBytes, r.files, r.bytes)
	}
	return r.checkDigests()
}

// checkDigests refuses a file that has neither a digest nor a gap, because its
// contents would go uncompared with no word said.
func (r *Record) checkDigests() error {
	excused := make(map[string]bool, len(r.gaps))
	for _, gap := range r.gaps {
		excused[gap.Path] = true
	}
	for _, e := range r.entries {
		if e.typ == typeFile && !e.hashed && !r.metadataOnly && !excused[e.path] {
			return fmt.Errorf(`%.200q has no "sha256", and no gap says why; was the record edited?`, e.path)
		}
	}
	return nil
}
