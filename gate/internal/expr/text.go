package expr

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A textMethod is a method of str.
type textMethod func(m *machine, text string, a arguments) any

type side bool

const fromLeft, fromRight side = false, true

func asText(a arguments, value any) string {
	text, ok := value.(string)
	if !ok {
		panic(typeError("%s() argument must be str, not %s", a.name, classOf(value)))
	}
	return text
}

// search pays only for the text up to the first match.
func (m *machine) search(text, needle string) int {
	i := strings.Index(text, needle)
	if i >= 0 {
		text = text[:i+len(needle)]
	}
	m.scan(text)
	return i
}

func (m *machine) searchFrom(from side, text, needle string) int {
	if from == fromLeft {
		return m.search(text, needle)
	}
	i := strings.LastIndex(text, needle)
	m.scan(text[max(i, 0):])
	return i
}

// window applies the optional start and end arguments. Where they cross, not even "" is found.
func (m *machine) window(text string, a arguments) (part string, start int, ok bool) {
	if len(a.positional) == 1 {
		return text, 0, true
	}
	length := m.length(text)
	start, end := bound(a.at(1), 0, length, 0, farthest), bound(a.at(2), length, length, 0, length)
	if start > end {
		return "", 0, false
	}
	return substring(text, length, start, end), start, true
}

func hasAffix(test func(text, affix string) bool) textMethod {
	return func(m *machine, text string, a arguments) any {
		part, _, ok := m.window(text, a)
		affixes, several := a.at(0).(tuple)
		if !several {
			affixes = a.positional[:1]
		}
		return slices.ContainsFunc(affixes, func(value any) bool {
			affix := asText(a, value)
			m.scan(affix)
			return ok && test(part, affix)
		})
	}
}

func removeAffix(trim func(text, affix string) string) textMethod {
	return func(m *machine, text string, a arguments) any {
		affix := asText(a, a.at(0))
		m.scan(affix)
		return trim(text, affix)
	}
}

func findText(from side) textMethod {
	return func(m *machine, text string, a arguments) any {
		part, start, ok := m.window(text, a)
		if i := m.searchFrom(from, part, asText(a, a.at(0))); ok && i >= 0 {
			return int64(start + m.length(part[:i]))
		}
		return int64(-1)
	}
}

func mustFind(find textMethod) textMethod {
	return func(m *machine, text string, a arguments) any {
		position := find(m, text, a)
		if position == int64(-1) {
			panic(valueError("substring not found"))
		}
		return position
	}
}

func (m *machine) occurrences(text, needle string) int {
	if needle == "" {
		return m.length(text) + 1
	}
	m.scan(text)
	count := strings.Count(text, needle)
	m.spend(count / 2)
	return count
}

func countText(m *machine, text string, a arguments) any {
	part, _, ok := m.window(text, a)
	if needle := asText(a, a.at(0)); ok {
		return int64(m.occurrences(part, needle))
	}
	return int64(0)
}

func replaceText(m *machine, text string, a arguments) any {
	old, replacement := asText(a, a.at(0)), asText(a, a.at(1))
	count := m.occurrences(text, old)
	if limit := m.smallInt(a.get(2, "", int64(-1))); limit >= 0 {
		count = min(count, limit)
	}
	m.reserve(len(text), 1)
	m.reserve(count, len(replacement))
	if old != "" {
		return strings.Replace(text, old, replacement, count)
	}
	// strings.Replace would split a surrogate into its bytes.
	m.spend(count)
	var out strings.Builder
	for range count {
		n := charLength(text)
		out.WriteString(replacement)
		out.WriteString(text[:n])
		text = text[n:]
	}
	out.WriteString(text)
	return out.String()
}

func joinText(m *machine, separator string, a arguments) any {
	items := m.items(a.at(0))
	pieces := make([]string, len(items))
	for i, item := range items {
		piece, ok := item.(string)
		if !ok {
			panic(typeError("sequence item %d: expected str instance, %s found", i, classOf(item)))
		}
		m.reserve(len(piece)+len(separator), 1)
		pieces[i] = piece
	}
	return strings.Join(pieces, separator)
}

func stripText(sides ...side) textMethod {
	return func(m *machine, text string, a arguments) any {
		unwanted := func(char string) bool {
			m.spend(1)
			return isSpace(decodeChar(char))
		}
		if a.at(0) != nil {
			set := asText(a, a.at(0))
			unwanted = func(char string) bool { return m.search(set, char) >= 0 }
		}
		for _, from := range sides {
			for from == fromLeft && text != "" && unwanted(text[:charLength(text)]) {
				text = text[charLength(text):]
			}
			for from == fromRight && text != "" && unwanted(text[lastCharStart(text):]) {
				text = text[:lastCharStart(text)]
			}
		}
		return text
	}
}

func separatorOf(a arguments, value any) string {
	separator := asText(a, value)
	if separator == "" {
		panic(valueError("empty separator"))
	}
	return separator
}

func partitionText(from side) textMethod {
	return func(m *machine, text string, a arguments) any {
		separator := separatorOf(a, a.at(0))
		m.reserve(3, slotBytes)
		if i := m.searchFrom(from, text, separator); i >= 0 {
			return tuple{text[:i], separator, text[i+len(separator):]}
		}
		if from == fromRight {
			return tuple{"", "", text}
		}
		return tuple{text, "", ""}
	}
}

func splitText(from side) textMethod {
	return func(m *machine, text string, a arguments) any {
		given, limit := a.get(0, "sep", nil), m.smallInt(a.get(1, "maxsplit", int64(-1)))
		var separator string
		if given != nil {
			separator = separatorOf(a, given)
		}
		trim, findSpace := strings.TrimLeftFunc, strings.IndexFunc
		if from == fromRight {
			trim, findSpace = strings.TrimRightFunc, strings.LastIndexFunc
		}
		m.spend(len(text) / 8)
		pieces := []any{}
		for {
			at, width := -1, len(separator)
			if separator != "" {
				at = m.searchFrom(from, text, separator)
			} else {
				text = trim(text, isSpace)
				if text == "" {
					break
				}
				at = findSpace(text, isSpace)
				if at >= 0 {
					width = charLength(text[at:])
				}
			}
			if at < 0 || len(pieces) == limit {
				pieces = m.push(pieces, text)
				break
			}
			piece, rest := text[:at], text[at+width:]
			if from == fromRight {
				piece, rest = rest, piece
			}
			pieces, text = m.push(pieces, piece), rest
		}
		if from == fromRight {
			slices.Reverse(pieces)
		}
		return pieces
	}
}

func isLineBreak(r rune) bool {
	return '\n' <= r && r <= '\r' || 0x1c <= r && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

func splitLines(m *machine, text string, a arguments) any {
	keepEnds := m.flag(a.get(0, "keepends", false))
	m.spend(len(text) / 8)
	lines := []any{}
	for text != "" {
		end := strings.IndexFunc(text, isLineBreak)
		if end < 0 {
			end = len(text)
		}
		_, width := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			width = 2
		}
		if keepEnds {
			end, width = end+width, 0
		}
		lines, text = m.push(lines, text[:end]), text[end+width:]
	}
	return lines
}
