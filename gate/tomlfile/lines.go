package tomlfile

import (
	"bytes"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// place is the line of a value, and the places of what it holds.
type place struct {
	line    int
	keys    map[string]*place
	items   []*place
	isApart bool // it is decoded by itself
	// apart holds the lines of a table that are decoded one by one.
	apart []span
}

// span is a part of the text that holds one key and its value.
type span struct{ start, end int }

// maxTogether is how many keys of a table are decoded with the rest of the file. The inline tables after those are
// decoded apart, in linear time, so that a recording may give thousands of files.
const maxTogether = 100

func (p *place) key(name string, line int) *place {
	if p.keys == nil {
		p.keys = map[string]*place{}
	}
	if p.keys[name] == nil {
		p.keys[name] = &place{line: line}
	}
	return p.keys[name]
}

func (p *place) item(index int) *place {
	if index < len(p.items) {
		return p.items[index]
	}
	return &place{line: p.line}
}

// weigh returns the number of keys that the decoder holds at one time, which are those of one item of each list, and
// the last of their lines.
func (p *place) weigh() (keys, line int) {
	line = p.line
	for _, item := range p.items {
		if itemKeys, itemLine := item.weigh(); itemKeys > keys {
			keys, line = itemKeys, itemLine
		}
	}
	for _, inner := range p.keys {
		innerKeys, innerLine := inner.weigh()
		if inner.isApart && innerKeys <= maxTogether {
			continue
		}
		keys, line = keys+1+innerKeys, max(line, innerLine)
	}
	return keys, line
}

// locator finds lines, which the decoder gives only for its own errors.
type locator struct{ lineEnds []int }

// locate finds the line of each key. It stops at a syntax error, which the decoder will report.
func locate(text []byte) *place {
	var l locator
	for offset, b := range text {
		if b == '\n' {
			l.lineEnds = append(l.lineEnds, offset)
		}
	}
	root := &place{line: 1}
	current := root
	var parser unstable.Parser
	var open *span // it ends where the next expression starts
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		keys := node.Key()
		keys.Next()
		start := bytes.LastIndexByte(text[:keys.Node().Raw.Offset], '\n') + 1
		if open != nil {
			open.end, open = start, nil
		}
		switch node.Kind {
		case unstable.KeyValue:
			name := keys.Node().Data
			isNew := current.keys[string(name)] == nil
			l.keyValue(current, node)
			if isNew && keys.IsLast() && len(current.keys) > maxTogether && node.Value().Kind == unstable.InlineTable {
				current.keys[string(name)].isApart, current.apart = true, append(current.apart, span{start, len(text)})
				open = &current.apart[len(current.apart)-1]
			}
		case unstable.Table:
			current, _ = l.descend(root, node)
		case unstable.ArrayTable:
			list, line := l.descend(root, node)
			current = &place{line: line}
			list.items = append(list.items, current)
		}
	}
	return root
}

func (l *locator) line(node *unstable.Node) int {
	index, _ := slices.BinarySearch(l.lineEnds, int(node.Raw.Offset))
	return index + 1
}

func (l *locator) descend(from *place, node *unstable.Node) (to *place, line int) {
	to = from
	// A key of more parts than that is refused, so the rest need no place.
	for keys, depth := node.Key(), 0; keys.Next() && depth <= maxKeys; depth++ {
		if to != from && len(to.items) > 0 {
			to = to.items[len(to.items)-1]
		}
		line = l.line(keys.Node())
		to = to.key(string(keys.Node().Data), line)
	}
	return to, line
}

func (l *locator) keyValue(table *place, node *unstable.Node) {
	at, _ := l.descend(table, node)
	l.value(at, node.Value())
}

func (l *locator) value(at *place, node *unstable.Node) {
	for children := node.Children(); children.Next(); {
		child := children.Node()
		if node.Kind == unstable.InlineTable {
			l.keyValue(at, child)
			continue
		}
		item := &place{line: max(at.line, l.line(child))}
		at.items = append(at.items, item)
		l.value(item, child)
	}
}
