package sample

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// This file reads tables, key and value lines, and logs.

var (
	// word matches what lies between the usual separators. A colon between digits is part of a time or an address.
	word = pattern(`(?:\d:\d|[^\s,;:=|()\[\]{}<>"'])+`)
	// pair matches a line that starts with a key and a separator or a row of dots, or that is one word and a number.
	pair = pattern(`^\s*\pL[\pL\d_.()/ -]*(?:[:=]|\.{4})|^\s*\pL\S*\s+[-+]?[\d.]+\s*$`)
)

// Words splits a text at the separators at which the fields of a line end. It returns at most n words.
func Words(text string, n int) []string { return word().FindAllString(text, n) }

// line is one line that has fields.
type line struct {
	span
	number int
	text   string
	fields []Field // only those that are dates have a kind yet
}

func readText(s *Sample) {
	lines := splitLines(string(s.data))
	s.Format = formatOfLines(lines)
	var headings []Field
	firstItem := firstOfList(lines)
	for i, l := range lines {
		if s.Format != Log && isHeading(lines, i) {
			headings = l.fields
			for _, f := range headings {
				f.Kind = Heading
				s.add(f)
			}
			continue
		}
		for column := range l.fields {
			s.add(l.typed(column, headings))
		}
		s.addRow(row{span: l.span, separator: "\n", isItem: s.Format == Log || i >= firstItem}, 0)
	}
	if s.Format != Log {
		s.headingsEnd = endOfHeadings(lines)
	}
}

func splitLines(text string) (lines []line) {
	offset, number, room := 0, 0, MaxFields
	for raw := range strings.Lines(text) {
		number++
		l := line{number: number, text: strings.TrimSuffix(raw, "\n")}
		l.span = span{offset, offset + len(l.text)}
		l.split(room)
		if len(l.fields) > 0 {
			lines = append(lines, l)
		}
		offset, room = offset+len(raw), room-len(l.fields)
		if room <= 0 {
			break
		}
	}
	return lines
}

// split finds the fields of a line. A date is one field, although it may hold separators.
func (l *line) split(room int) {
	add := func(kind Kind, start, end int) {
		l.fields = append(l.fields, Field{
			Kind: kind, Text: l.text[start:end], Column: len(l.fields) + 1, Group: l.number,
			span: span{l.start + start, l.start + end},
		})
	}
	from := 0
	addWords := func(end int) {
		for _, at := range word().FindAllStringIndex(l.text[from:end], max(room-len(l.fields), 0)) {
			add(Name, from+at[0], from+at[1])
		}
	}
	// The search for dates is slow, so in a very long line it ends with the words that there is room for.
	end := len(l.text)
	if end > room {
		if words := word().FindAllStringIndex(l.text, room+1); len(words) > room {
			end = words[room][0]
		}
	}
	for _, at := range dates().FindAllStringIndex(l.text[:end], room) {
		if !isPartOfWord(l.text, at[0], at[1]) {
			addWords(at[0])
			add(Date, at[0], at[1])
			from = at[1]
		}
	}
	addWords(end)
}

// isPartOfWord reports whether what looks like a date is within a name or an address, as in 00:11:22:33:44:55.
func isPartOfWord(text string, start, end int) bool {
	continues := func(separator, next int) bool {
		return next >= 0 && next < len(text) && text[separator] == ':' &&
			unicode.Is(unicode.ASCII_Hex_Digit, rune(text[next]))
	}
	isClock := strings.IndexByte(text[start:end], ':') == len("12")
	return start > 0 && strings.ContainsRune("-/.", rune(text[start-1])) ||
		isClock && (continues(start-1, start-2) || continues(end, end+1))
}

func formatOfLines(lines []line) Format {
	const nearStart = 5 // An access log has three fields before its time.
	stamped, pairs := 0, 0
	for _, l := range lines {
		if l.isPair() {
			pairs++
		} else if slices.ContainsFunc(l.fields[:min(len(l.fields), nearStart)], isTimestamp) {
			stamped++
		}
	}
	switch {
	case 2*pairs > len(lines):
		return Pairs
	case len(lines) > 0 && isHeading(lines, 0):
		return Table
	case 2*stamped > len(lines):
		return Log
	}
	return Table
}

// isPair does not take the colon in a time of day for the end of a key.
func (l line) isPair() bool {
	key := pair().FindString(l.text)
	return key != "" &&
		!slices.ContainsFunc(l.fields, func(f Field) bool { return f.Kind == Date && f.start < l.start+len(key) })
}

func isTimestamp(f Field) bool { return f.Kind == Date && timeOfDay().MatchString(f.Text) }

func (l line) hasNumber() bool {
	return slices.ContainsFunc(l.fields, func(f Field) bool { return f.Kind == Date || quantity().MatchString(f.Text) })
}

// isRule reports whether a line only underlines headings.
func (l line) isRule() bool { return strings.Trim(l.text, " \t\r-=+|") == "" }

// isHeading reports whether a line is several words above numbers, or is a first line in capitals.
func isHeading(lines []line, i int) bool {
	l, below := lines[i], lines[i+1:]
	if len(l.fields) < 2 || l.hasNumber() || l.isRule() || l.isPair() {
		return false
	}
	if len(below) > 0 && below[0].isRule() {
		below = below[1:]
	}
	return len(below) > 0 && (below[0].hasNumber() || i == 0 && l.text == strings.ToUpper(l.text))
}

// typed gives a field its key, which is the heading of its column or else the word before it, and then its kind.
func (l line) typed(column int, headings []Field) Field {
	f := l.fields[column]
	match := quantity().FindStringSubmatch(f.Text)
	separator := ""
	if column > 0 {
		before := l.fields[column-1]
		separator = l.text[before.end-l.start : f.start-l.start]
		isWord := before.Kind != Date && !quantity().MatchString(before.Text)
		if isWord && (match != nil || strings.ContainsAny(separator, ":=")) {
			f.Key = before.Text
		}
		// In "5 sent, 4 received" the word before a number belongs to another one.
		if next := column + 1; f.Key != "" && separator == ", " && next < len(l.fields) && l.fields[next].start == f.end+1 &&
			l.text[f.end-l.start] == ' ' && !quantity().MatchString(l.fields[next].Text) {
			f.Key = l.fields[next].Text
		}
	}
	name := f.Key
	// A row may have one more field than the headings, which is its name, or one fewer, as under "Mounted on".
	extra := len(l.fields) - len(headings)
	if at := column - max(extra, 0); len(headings) > 0 && extra >= -1 && extra <= 1 && at >= 0 {
		f.Key, name = headings[at].Text, headings[at].Text
		if first := l.fields[0]; column > 0 && first.Kind != Date && !quantity().MatchString(first.Text) {
			name = first.Text + " " + name
		}
		if extra == 1 {
			f.Key = name
		}
	}
	f.Label = fmt.Sprintf("field %d of line %d", f.Column, l.number)
	if name != "" {
		f.Label = fmt.Sprintf("%s (%s)", name, f.Label)
	}
	switch {
	case f.Kind == Date:
	case match == nil:
		f = f.asWord()
	default:
		rest := l.text[f.end-l.start:]
		if strings.HasPrefix(rest, " %") {
			match[2] = " %"
		}
		f = f.asNumber(match[1], match[2])
		// These are a process id, as in sshd[412], and the priority that starts a line of syslog.
		if separator == "[" && strings.HasPrefix(rest, "]") || column == 0 && strings.HasPrefix(rest, ">") {
			f.Kind = ID
		}
	}
	return f
}

// endOfHeadings returns where the rows of a table start. It returns 0 unless the table lists any number of things.
func endOfHeadings(lines []line) int {
	first := slices.IndexFunc(lines, line.hasNumber)
	if first < 1 || len(lines)-first < 2 {
		return 0
	}
	width := len(strings.Fields(lines[first].text))
	for _, l := range lines[first:] {
		cells := strings.Fields(l.text)
		if len(cells) == 0 || len(cells) != width || strings.HasSuffix(cells[0], ":") || quantity().MatchString(cells[0]) {
			return 0 // Its rows are fixed parts of one answer.
		}
	}
	return lines[first].start
}

// firstOfList returns the first of the last lines, if those are rows of which a source could give any number. They have
// the same fields and no key, and either there are several or they stand under headings. Otherwise it is len(lines).
func firstOfList(lines []line) int {
	first := len(lines)
	for first > 0 {
		l := lines[first-1]
		if len(l.fields) != len(lines[len(lines)-1].fields) || l.isPair() && !isHeading(lines, 0) || l.isRule() || isHeading(lines, first-1) {
			break
		}
		first--
	}
	if len(lines)-first == 1 && (first == 0 || !isHeading(lines, first-1)) {
		return len(lines)
	}
	return first
}
