package tomlfile

import (
	"bytes"
	"errors"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// decode decodes a text in the parts that locate chose. If any part is wrong, it returns the text for which the error
// holds, in which each line has its old number.
func decode(text []byte, places *place) (data map[string]any, wrong []byte, err error) {
	rest := slices.Clone(text)
	places.blankApart(rest)
	if err := toml.Unmarshal(rest, &data); err != nil {
		return nil, rest, err
	}
	wrong, err = places.addApart(text, data)
	return data, wrong, err
}

func (p *place) blankApart(text []byte) {
	for _, s := range p.apart {
		for i := s.start; i < s.end; i++ {
			if text[i] != '\n' {
				text[i] = ' '
			}
		}
	}
	for _, inner := range p.keys {
		inner.blankApart(text)
	}
	for _, item := range p.items {
		item.blankApart(text)
	}
}

func (p *place) addApart(text []byte, data any) (wrong []byte, err error) {
	table, _ := data.(map[string]any)
	for _, s := range p.apart {
		var one map[string]any
		part := text[s.start:s.end]
		if toml.Unmarshal(part, &one) != nil {
			wrong = append(bytes.Repeat([]byte("\n"), bytes.Count(text[:s.start], []byte("\n"))), part...)
			return wrong, toml.Unmarshal(wrong, new(map[string]any))
		}
		for name, value := range one {
			if _, taken := table[name]; taken || table == nil {
				return text, errors.New("the key " + Quote(name) + " is already defined")
			}
			table[name] = value
		}
	}
	for name, inner := range p.keys {
		if wrong, err := inner.addApart(text, table[name]); err != nil {
			return wrong, err
		}
	}
	list, _ := data.([]any)
	for i, item := range p.items[:min(len(p.items), len(list))] {
		if wrong, err := item.addApart(text, list[i]); err != nil {
			return wrong, err
		}
	}
	return nil, nil
}
