package fault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// This file takes a sample apart, so that a piece of it can be changed while the rest keeps its shape.

type pieceKind int

const (
	number pieceKind = iota
	word             // a string of JSON, or a field of a table
	boolean
	list
)

// piece is a stretch of a sample.
type piece struct {
	kind       pieceKind
	start, end int
	text       string
	// label names it for people, and is the same for the same field of each item of a list in JSON. key is the last name
	// in that.
	label, key string
	column     int  // in a table, from 1
	quoted     bool // it is within the quotes of a string of JSON
	isKey      bool // that string is the key of an object
}

// maxPieces bounds the work on one sample.
const maxPieces = 20_000

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	// field matches what lies between the usual separators. A colon between digits is part of a time or an address.
	field       = pattern(`(?:\d:\d|[^\s,;:=|()\[\]{}<>"'])+`)
	numberStart = pattern(`^([-+]?(?:0|[1-9]\d*)(?:\.\d+)?)(?:%|°?[A-Za-z]{0,3}(?:/s)?)$`)
	// framed matches the replies that state their own length, but for one string from Redis.
	framed     = pattern(`^(?:HTTP/1|\*\d+\r\n|VALUE )`)
	bulkString = pattern(`(?s)^\$\d+\r\n(.*)\r\n$`)
)

func isJSON(sample []byte) bool { return jsonPieces(sample) != nil }

// withinFrame edits a reply from Redis, and keeps its length right.
func withinFrame(reply []byte, edit func([]byte) []byte) []byte {
	if match := bulkString().FindSubmatch(reply); match != nil {
		content := edit(match[1])
		return fmt.Appendf(nil, "$%d\r\n%s\r\n", len(content), content)
	}
	return edit(reply)
}

// piecesOf returns none for a sample that cannot safely be changed.
func piecesOf(sample []byte) []piece {
	if !utf8.Valid(sample) || bytes.IndexByte(sample, 0) >= 0 || framed().Match(sample) {
		return nil
	}
	if pieces := jsonPieces(sample); pieces != nil {
		return pieces
	}
	return tablePieces(string(sample))
}

// jsonPieces returns nil unless the sample is one or more objects or lists.
func jsonPieces(sample []byte) []piece {
	if trimmed := bytes.TrimSpace(sample); len(trimmed) == 0 || trimmed[0] != '{' && trimmed[0] != '[' {
		return nil
	}
	w := jsonWalker{Decoder: json.NewDecoder(bytes.NewReader(sample)), sample: sample, pieces: []piece{}}
	for w.UseNumber(); w.More(); {
		if w.value("", "", 0) != nil {
			return nil
		}
	}
	if _, err := w.Token(); err != io.EOF {
		return nil
	}
	slices.SortStableFunc(w.pieces, func(a, b piece) int { return a.start - b.start })
	return w.pieces
}

type jsonWalker struct {
	*json.Decoder
	sample []byte
	pieces []piece
}

// next returns a token, and the stretch that it takes.
func (w *jsonWalker) next(label, key string) (json.Token, piece, error) {
	from := int(w.InputOffset())
	token, err := w.Token()
	p := piece{end: int(w.InputOffset()), label: label, key: key}
	p.start = p.end - len(bytes.TrimLeft(w.sample[from:p.end], " \t\r\n,:"))
	if _, p.quoted = token.(string); p.quoted {
		p.kind, p.start, p.end = word, p.start+1, p.end-1
	}
	p.text = string(w.sample[p.start:p.end])
	return token, p, err
}

func (w *jsonWalker) add(p piece) {
	if len(w.pieces) < maxPieces {
		w.pieces = append(w.pieces, p)
	}
}

func (w *jsonWalker) value(label, key string, depth int) error {
	const deepest = 100
	token, p, err := w.next(label, key)
	if err != nil || depth > deepest {
		return io.ErrUnexpectedEOF
	}
	switch token := token.(type) {
	case nil:
		return nil
	case bool:
		p.kind = boolean
	case string:
		if _, err := json.Number(token).Float64(); err == nil && numberStart().MatchString(token) {
			p.kind = number
		}
	case json.Delim:
		items := 0
		for ; w.More() && err == nil; items++ {
			if token == '[' {
				err = w.value(label+"[]", key, depth+1)
				continue
			}
			var name piece
			if _, name, err = w.next(label, key); err == nil {
				name.isKey = true
				w.add(name)
				err = w.value(strings.TrimPrefix(label+"."+name.text, "."), name.text, depth+1)
			}
		}
		if _, closing := w.Token(); err != nil || closing != nil {
			return io.ErrUnexpectedEOF
		} else if token == '{' || items == 0 {
			return nil
		}
		p.kind, p.end, p.text = list, int(w.InputOffset()), ""
	}
	w.add(p)
	return nil
}

// tablePieces names each number by the word before it, or else by the heading of its column.
func tablePieces(text string) (pieces []piece) {
	var headings []string
	offset, lineNumber := 0, 0
	for line := range strings.Lines(text) {
		lineNumber++
		spans := field().FindAllStringIndex(line, maxPieces-len(pieces))
		var words []string
		before := ""
		for i, span := range spans {
			p := piece{kind: word, start: offset + span[0], end: offset + span[1], text: line[span[0]:span[1]],
				column: i + 1}
			match := numberStart().FindStringSubmatch(p.text)
			if match == nil {
				before, words, pieces = p.text, append(words, p.text), append(pieces, p)
				continue
			}
			p.kind, p.text, p.end, p.key = number, match[1], p.start+len(match[1]), before
			// A row may have one more field than the headings, which is its name.
			if at := i - (len(spans) - len(headings)); len(headings) > 1 && at >= 0 && i-at <= 1 && i-at >= -1 {
				p.key = strings.TrimSpace(strings.Join(words[:min(len(words), 1)], "") + " " + headings[at])
			}
			if p.label = fmt.Sprintf("field %d of line %d", i+1, lineNumber); p.key != "" {
				p.label = fmt.Sprintf("%s (%s)", p.key, p.label)
			}
			if strings.HasSuffix(match[0], "%") {
				p.key += " percent"
			}
			before, pieces = "", append(pieces, p)
		}
		if offset += len(line); len(words) == len(spans) && len(words) > 1 {
			headings = words
		}
	}
	return pieces
}

// replacing returns an edit that puts a new text in the place of each piece for which there is one.
func replacing(with func(i int, p piece) (text string, changes bool)) func([]byte) []byte {
	return func(sample []byte) (out []byte) {
		from := 0
		for i, p := range piecesOf(sample) {
			text, changes := with(i, p)
			if !changes || p.start < from {
				continue
			}
			if p.quoted && text == "null" {
				p.start, p.end = p.start-1, p.end+1
			}
			// A table may be read by the places of its columns.
			if p.column > 0 && p.kind == number && bytes.HasSuffix(sample[:p.start], []byte("  ")) {
				text = fmt.Sprintf("%*s", len(p.text), text)
			}
			out, from = append(append(out, sample[from:p.start]...), text...), p.end
		}
		return append(out, sample[from:]...)
	}
}

func (p piece) value() float64 {
	value, _ := strconv.ParseFloat(p.text, 64)
	return value
}

func (p piece) isWhole() bool { return p.kind == number && !strings.ContainsAny(p.text, ".eE-+") }

// names returns the pattern for a key that has one of some words in it.
func names(words string) func() *regexp.Regexp {
	return pattern(`(?:^|[^a-zA-Z])(?i:` + words + `)(?:$|[^a-z])`)
}

var identifying = names(`id|pid|uid|port|version|index|serial|slot|year|month|day`)

// IsTime reports whether a number is likely to be a Unix time of our days, in seconds or a smaller unit.
func IsTime(value float64) bool {
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(unit float64) bool {
		return value > 1.4e9*unit && value < 2.1e9*unit
	})
}

// isMeasure reports whether a piece is a number that may rise and fall.
func (p piece) isMeasure() bool { return p.kind == number && !identifying().MatchString(p.key) }

var bounded = names(`status|state|code|type|level|stratum|percent|pct|temp|temperature|time|timestamp|date`)

// isCount reports whether a piece is a whole number that may grow without limit.
func (p piece) isCount() bool {
	return p.isMeasure() && p.isWhole() && !bounded().MatchString(p.key) && !IsTime(p.value())
}

// otherValues changes the numbers of a sample, and every value of JSON.
var otherValues = replacing(func(_ int, p piece) (string, bool) {
	switch p.kind {
	case number:
		return strconv.FormatFloat(3*p.value()+7, 'f', -1, 64), true
	case boolean:
		return strconv.FormatBool(p.text == "false"), true
	}
	return "failed", p.kind == word && p.quoted && !p.isKey
})

// withBadNews adds a line with the words that a script may search a sample for.
func withBadNews(sample []byte) []byte {
	return slices.Concat(sample,
		[]byte("failed Failed FAILED degraded Degraded DEGRADED error Error ERROR CRITICAL down offline\n"))
}
