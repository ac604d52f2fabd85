package tomlfile

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// This file splits a file into its statements, so that some can be changed while the rest keep their spelling.

// Statement is a header, or a key with its value.
type Statement struct {
	Above   string // the comments and blank lines before it
	Text    string // its own lines
	Key     []string
	Comment string // the one at its end
}

// Is reports whether the statement has this key.
func (s Statement) Is(key ...string) bool { return slices.Equal(s.Key, key) }

// Value returns the statement's value, as the decoder gives it.
func (s Statement) Value() (value any) {
	var table map[string]any
	toml.Unmarshal([]byte(s.Text), &table)
	value = table
	for _, key := range s.Key {
		table, _ = value.(map[string]any)
		value = table[key]
	}
	return value
}

// Section is a header and the keys under it. The first section of a file has an empty header.
type Section struct {
	Header Statement
	Keys   []Statement
}

// Outline is a file. Its lines end in LF.
type Outline struct {
	Sections []Section
	End      string // the comments after the last statement

	bom, crlf bool
}

// Split returns the outline of a text in UTF-8.
func Split(text string) (*Outline, error) {
	if err := CheckSyntax([]byte(text)); err != nil {
		return nil, err
	}
	o := &Outline{Sections: []Section{{}}, crlf: strings.Contains(text, "\r\n")}
	text, o.bom = strings.CutPrefix(strings.ReplaceAll(text, "\r\n", "\n"), "\ufeff")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	// Each statement ends where the next one starts, but for blank lines.
	from, last := 0, (*Statement)(nil)
	closeAt := func(end int) {
		own := ""
		if last != nil {
			own = text[from : from+len(strings.TrimRight(text[from:end], " \t\n"))]
			own = text[from : from+len(own)+strings.IndexByte(text[from+len(own):], '\n')+1]
			last.Text = own
		}
		o.End, from, last = o.End+text[from+len(own):end], end, nil
	}
	parser := unstable.Parser{KeepComments: true}
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node, start := parser.Expression(), 0
		var s Statement
		if node.Kind == unstable.Comment {
			start = int(node.Raw.Offset)
		} else {
			for keys := node.Key(); keys.Next(); {
				if s.Key == nil {
					start = int(keys.Node().Raw.Offset)
				}
				s.Key = append(s.Key, string(keys.Node().Data))
			}
		}
		closeAt(strings.LastIndexByte(text[:start], '\n') + 1)
		if node.Kind == unstable.Comment {
			continue
		}
		if next := node.Next(); next != nil && next.Kind == unstable.Comment {
			s.Comment = string(next.Data)
		}
		s.Above, o.End = o.End, ""
		if section := &o.Sections[len(o.Sections)-1]; node.Kind == unstable.KeyValue {
			section.Keys = append(section.Keys, s)
			last = &section.Keys[len(section.Keys)-1]
		} else {
			o.Sections = append(o.Sections, Section{Header: s})
			last = &o.Sections[len(o.Sections)-1].Header
		}
	}
	closeAt(len(text))
	return o, parser.Error()
}

// String returns the text, with the line endings that it had.
func (o *Outline) String() string {
	var out strings.Builder
	if o.bom {
		out.WriteString("\ufeff")
	}
	for _, section := range o.Sections {
		for _, s := range append([]Statement{section.Header}, section.Keys...) {
			out.WriteString(s.Above + s.Text)
		}
	}
	out.WriteString(o.End)
	if o.crlf {
		return strings.ReplaceAll(out.String(), "\n", "\r\n")
	}
	return out.String()
}

// Replacing returns a statement that takes the place of an older one, with the comments of that. If the value is the
// same, it is the older one.
func (s Statement) Replacing(old Statement) Statement {
	if reflect.DeepEqual(s.Value(), old.Value()) {
		return old
	}
	s.Above = old.Above
	switch {
	case strings.Contains(s.Text, old.Comment):
	case strings.Count(s.Text, "\n") == 1:
		s.Text = strings.TrimRight(strings.TrimSuffix(s.Text, s.Comment+"\n"), " \n") + "  " + old.Comment + "\n"
	default:
		s.Above += old.Comment + "\n"
	}
	return s
}

// SetKeys returns a text with the top-level keys of another in place of its own, or after them.
func SetKeys(text, keys string) (string, error) {
	o, err := Split(text)
	added, addedErr := Split(keys)
	if err := cmp.Or(err, addedErr); err != nil {
		return "", err
	}
	top := &o.Sections[0]
	for _, s := range added.Sections[0].Keys {
		if i := slices.IndexFunc(top.Keys, func(old Statement) bool { return old.Is(s.Key...) }); i >= 0 {
			top.Keys[i] = s.Replacing(top.Keys[i])
		} else {
			top.Keys = append(top.Keys, s)
		}
	}
	return o.String(), nil
}
