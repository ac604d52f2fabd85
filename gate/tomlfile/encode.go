package tomlfile

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/quote"
)

// This file writes TOML for people to read and edit. The library's encoder cannot place comments that depend on the
// data.

// Comments may be embedded in a struct that is written as a table.
type Comments struct {
	Above    []string          // before the table
	Beside   map[string]string // at the end of a key's line, by the key; "" is the header
	Below    []string          // after the keys
	End      []string          // paragraphs after the tables that it holds
	Disabled bool              // the table is only a suggestion, and is written as comments
}

// Explain puts a comment beside a key.
func (c *Comments) Explain(key, comment string) {
	if c.Beside == nil {
		c.Beside = map[string]string{}
	}
	c.Beside[key] = comment
}

// Entry is a value that chooses how it is written.
type Entry interface {
	Entry(key string) (newKey string, value any)
}

// Encode writes the fields of a struct that have the tag `toml`, in their order, and then its tables. A zero value is
// left out, so a key that can be 0 or "" is a pointer, and only a nil list is zero. After the key, the tag may say:
//
//	table    a struct is a [table], and a list of structs is [[tables]], or [key."name"] if they have names
//	section  a list of structs with names is one [table], with a line for each; at the top level it is dotted, so that
//	         a line of that form can be added there
//	dotted   a map, or a list of structs with names, has a line `key.name = value` for each
//	name     the field is the name of its struct
//
// Any other struct or map is an inline table. The tag `comment` goes beside the key, unless Comments has another.
func Encode(document any) string {
	var e encoder
	e.table("", "", reflect.ValueOf(document))
	return e.String()
}

const lineWidth = 100

type encoder struct {
	strings.Builder
	prefix string // of each line
}

// field is a key with a value that is not zero.
type field struct {
	key, style, comment string
	value               reflect.Value
}

// fieldsOf lists the keys of a struct or a map, or the names of a list.
func fieldsOf(v reflect.Value) (fields []field) {
	v = reflect.Indirect(v)
	switch v.Kind() {
	case reflect.Map:
		for key, value := range v.Seq2() {
			fields = append(fields, field{key: bare(key.String()), value: value})
		}
		slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.key, b.key) })
	case reflect.Slice:
		for _, item := range v.Seq2() {
			fields = append(fields, field{key: nameOf(item), comment: commentsOf(item).Beside[""], value: item})
		}
	default:
		for _, f := range reflect.VisibleFields(v.Type()) {
			key, style, _ := strings.Cut(f.Tag.Get("toml"), ",")
			if value := v.FieldByIndex(f.Index); key != "" && !value.IsZero() {
				fields = append(fields, field{key, style, f.Tag.Get("comment"), value})
			}
		}
	}
	for i, f := range fields {
		if entry, is := f.value.Interface().(Entry); is {
			key, value := entry.Entry(f.key)
			fields[i].key, fields[i].value = key, reflect.ValueOf(value)
		}
	}
	return fields
}

var bareKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })

func bare(key string) string {
	if bareKey().MatchString(key) {
		return key
	}
	return quote.TOML(key)
}

// nameOf returns the quoted name of a struct, or "" if its type has none.
func nameOf(v reflect.Value) string {
	v = reflect.Indirect(v)
	for i := range v.NumField() {
		if v.Type().Field(i).Tag.Get("toml") == ",name" {
			return quote.TOML(v.Field(i).String())
		}
	}
	return ""
}

func commentsOf(v reflect.Value) Comments {
	v = reflect.Indirect(v)
	if v.Kind() == reflect.Struct {
		if comments := v.FieldByName("Comments"); comments.IsValid() {
			return comments.Interface().(Comments)
		}
	}
	return Comments{}
}

func (e *encoder) line(text, comment string) {
	if comment != "" {
		text += "  # " + quote.Visible(comment)
	}
	e.WriteString(e.prefix + text + "\n")
}

func (e *encoder) comments(paragraphs ...string) {
	for _, paragraph := range paragraphs {
		for line := range strings.SplitSeq(paragraph, "\n") {
			e.WriteString("# " + quote.Visible(line) + "\n")
		}
	}
}

// table writes a table. The path is what the headers of the tables in it start with.
func (e *encoder) table(header, path string, v reflect.Value) {
	comments, fields := commentsOf(v), fieldsOf(v)
	for i, f := range fields {
		if f.style == "section" && path == "" {
			fields[i].style = "dotted"
		}
	}
	if header != "" {
		e.WriteString("\n")
	}
	e.comments(comments.Above...)
	if comments.Disabled {
		e.prefix = "# "
		defer func() { e.prefix = "" }()
	}
	if header != "" {
		e.line(header, comments.Beside[""])
	}
	for _, f := range fields {
		if comment, has := comments.Beside[f.key]; has {
			f.comment = comment
		}
		switch f.style {
		case "":
			e.key(f.key, f.value, f.comment)
		case "dotted":
			for _, inner := range fieldsOf(f.value) {
				e.key(f.key+"."+inner.key, inner.value, cmp.Or(inner.comment, f.comment))
			}
		}
	}
	e.comments(comments.Below...)
	for _, f := range fields {
		if f.style == "table" || f.style == "section" {
			e.tables(path+f.key, f)
		}
	}
	for _, paragraph := range comments.End {
		e.WriteString("\n")
		e.comments(paragraph)
	}
}

func (e *encoder) tables(path string, f field) {
	if f.style == "section" || f.value.Kind() != reflect.Slice {
		e.table("["+path+"]", path+".", f.value)
		return
	}
	for _, item := range fieldsOf(f.value) {
		if item.key == "" {
			e.table("[["+path+"]]", path+".", item.value)
		} else {
			e.table("["+path+"."+item.key+"]", path+"."+item.key+".", item.value)
		}
	}
}

// key writes a long list over several lines.
func (e *encoder) key(key string, v reflect.Value, comment string) {
	line := key + " = " + inline(v)
	if v.Kind() != reflect.Slice || len(line) <= lineWidth {
		e.line(line, comment)
		return
	}
	e.line(key+" = [", comment)
	row := " "
	for _, item := range v.Seq2() {
		text := " " + inline(item) + ","
		if len(row)+len(text) > lineWidth && row != " " {
			e.line(row, "")
			row = " "
		}
		row += text
	}
	e.line(row, "")
	e.line("]", "")
}

// Inline returns a value as it stands after a key.
func Inline(value any) string { return inline(reflect.ValueOf(value)) }

func inline(v reflect.Value) string {
	v = reflect.Indirect(v)
	switch value := v.Interface().(type) {
	case Entry:
		_, plain := value.Entry("")
		return Inline(plain)
	case time.Duration:
		return quote.TOML(value.String())
	case time.Time:
		return quote.TOML(value.UTC().Format(time.RFC3339))
	case float64:
		if math.Abs(value) < 1e15 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
	case fs.FileMode:
		return fmt.Sprintf(`"%04o"`, uint32(value))
	}
	var parts []string
	switch v.Kind() {
	case reflect.String:
		return quote.TOML(v.String())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct, reflect.Map:
		for _, f := range fieldsOf(v) {
			parts = append(parts, f.key+" = "+inline(f.value))
		}
		if len(parts) == 0 {
			return "{}"
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return fmt.Sprint(v.Interface())
}
