package tomlfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/quote"
)

// Value is what a key holds, or would hold if it were there.
type Value struct {
	file *File
	key  string
	data any
	at   *place
}

// Present reports whether the key is in the file.
func (v Value) Present() bool { return v.data != nil }

// Key is the name of the value's key.
func (v Value) Key() string { return v.key }

// Line is where the value stands, or else where its table does.
func (v Value) Line() int { return v.at.line }

// Raw is the value as decoded, for a key that takes more than one type.
func (v Value) Raw() any { return v.data }

// Fail records an error at the value's line.
func (v Value) Fail(format string, args ...any) { v.file.fail(v.at.line, format, args...) }

func as[T any](v Value, wanted string) T {
	typed, ok := v.data.(T)
	if !ok && v.Present() {
		v.Fail("%s must be %s, not %s", v.key, wanted, describe(v.data))
	}
	return typed
}

func describe(data any) string {
	switch data := data.(type) {
	case string:
		return fmt.Sprintf("the text %.40q", data)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return fmt.Sprint(data)
}

// Text reads a string.
func (v Value) Text() string { return as[string](v, `text in "quotes"`) }

// Word reads a string that can be a path, a name or an argument.
func (v Value) Word() string {
	text := v.Text()
	if strings.Contains(text, "\x00") {
		v.Fail("%s cannot hold a NUL", v.key)
	}
	return text
}

// Name reads a Word that must not be empty.
func (v Value) Name() string {
	text := v.Word()
	if v.data == "" {
		v.Fail("%s cannot be empty", v.key)
	}
	return text
}

// Digest reads a SHA-256, in either letter case.
func (v Value) Digest() string {
	digest := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(v.Text())), "sha256:")
	if v.Present() && (len(digest) != 64 || strings.Trim(digest, "0123456789abcdef") != "") {
		v.Fail("%s must be the 64 hex digits that sha256sum prints", v.key)
	}
	return digest
}

// Bool reads true or false.
func (v Value) Bool() bool { return as[bool](v, "true or false") }

// Int reads a whole number within bounds.
func (v Value) Int(least, most int) int {
	number := as[int64](v, "a whole number")
	if _, whole := v.data.(int64); whole && (number < int64(least) || number > int64(most)) {
		v.Fail("%s must be from %d to %d, not %d", v.key, least, most, number)
		return least
	}
	return int(number)
}

// Choice reads one of some lower-case words, typed in any letter case.
func (v Value) Choice(words ...string) string {
	text := strings.ToLower(v.Text())
	if _, isText := v.data.(string); isText && !slices.Contains(words, text) {
		v.Fail("unknown %s %q; %s", v.key, v.data, Suggest(text, words))
		return ""
	}
	return text
}

// List reads a list. A single value serves for a list of one.
func (v Value) List() []Value {
	items, ok := v.data.([]any)
	if !ok && v.Present() {
		return []Value{v}
	}
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = Value{v.file, v.key, item, v.at.item(i)}
	}
	return values
}

// Each reads a list with one of Value's methods, such as Value.Text.
func Each[T any](v Value, read func(Value) T) []T {
	list := []T{}
	for _, item := range v.List() {
		list = append(list, read(item))
	}
	return list
}

// Table reads a table, which is empty if the key is not there.
func (v Value) Table() *Table {
	table := &Table{Value: v, entries: as[map[string]any](v, "a table")}
	if len(table.entries) > 0 {
		v.file.tables = append(v.file.tables, table)
	}
	return table
}

// Duration reads a text such as "1m30s", or a bare number of seconds.
func (v Value) Duration() time.Duration {
	if !v.Present() {
		return 0
	}
	duration, err := ParseDuration(fmt.Sprint(v.data))
	if err != nil {
		v.Fail("%s %v", v.key, err)
	}
	return duration
}

// ParseDuration takes Go's units, "d" for days, and a bare number for seconds.
func ParseDuration(text string) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	clean := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	duration, err := time.ParseDuration(clean)
	if err != nil {
		number, days := strings.CutSuffix(clean, "d")
		var seconds float64
		if seconds, err = strconv.ParseFloat(number, 64); days {
			seconds *= 24 * 60 * 60
		}
		duration = time.Duration(seconds * float64(time.Second))
		if !(math.Abs(seconds) <= longest.Seconds()) {
			err = errors.New("out of range")
		}
	}
	if err != nil || duration < 0 || duration > longest {
		return 0, fmt.Errorf(`must be a time such as "500ms", "10s", "5m", "2h" or "1d", not %.40q`, text)
	}
	return duration, nil
}

// Size reads a text such as "16MiB", or a bare number of bytes.
func (v Value) Size() int64 {
	text := strings.ToLower(strings.ReplaceAll(fmt.Sprint(v.data), " ", ""))
	number := strings.TrimRight(text, "kmgtib")
	unit, known := map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}[text[len(number):]]
	count, err := strconv.ParseFloat(number, 64)
	if size := count * unit; known && err == nil && size >= 1 && size <= 1<<50 {
		return int64(size)
	}
	v.Fail(`%s must be a size such as "64KiB", "16MiB" or "4GiB", not %s`, v.key, describe(v.data))
	return 0
}

// Quote writes a text as a value, for a line that is offered to be pasted.
func Quote(text string) string { return quote.TOML(text) }
