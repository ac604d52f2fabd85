package literal

import (
	"strings"

	"github.com/gate/gate/subject/internal/content"
)

// This file takes apart a program in a language whose strings are in quotes, and whose comments start with #.

// Dialect is such a language.
type Dialect int

const (
	// Plain has nothing more.
	Plain Dialect = iota
	// Awk also has regular expressions between slashes.
	Awk
	// Python also has triple quotes, prefixes, and docstrings.
	Python
)

var (
	prefix  = content.Pattern(`(?i)\b(?:[rbuf]|r[bf]|[bf]r)$`)
	inBrace = content.Pattern(`\{\{|\{([^{}:!]*(?:!=[^{}:!]*)*)(?:[^{}]|\{[^{}]*\})*\}`)
	// parserKeyword matches the start of an argument that describes an option, and is never compared with an input.
	parserKeyword = content.Pattern(`[(,\s](?:help|dest|action|metavar|usage|epilog)=$`)
	quoting       = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`)
)

// Program reads a whole program.
func (s *Set) Program(text string, dialect Dialect) {
	if s.depth >= maxDepth {
		return
	}
	s.depth++
	defer func() { s.depth-- }()
	// The code since the last string, without comments, is kept whole since a product may span lines.
	var code strings.Builder
	brackets, last := 0, byte('\n') // the last that is not a blank
	flush := func() {
		s.Code(code.String())
		code.Reset()
		code.WriteString(Gap)
	}
	for i := 0; i < len(text); {
		b, next := text[i], i+1
		switch {
		case b == '#' && (i == 0 || dialect == Python || !strings.Contains("${", text[i-1:i])):
			for i < len(text) && text[i] != '\n' {
				i++
			}
			continue
		case b == '"' || b == '\'':
			mark, flags := text[i:next], ""
			if dialect == Python {
				flags = strings.ToLower(prefix().FindString(text[max(0, i-3):i]))
				if strings.HasPrefix(text[i:], mark+mark+mark) {
					mark += mark + mark
				}
			}
			var inner string
			inner, next = quoted(text, i+len(mark), mark, dialect == Python && len(mark) == 1)
			if dialect == Python && strings.HasSuffix(code.String(), ".startswith(") {
				s.lineStart(inner)
			}
			isForAParser := dialect == Python && brackets > 0 && parserKeyword().MatchString(text[max(0, i-20):i])
			flush()
			if !isForAParser && (dialect != Python || brackets > 0 || !standsAlone(text, i-len(flags), next)) {
				s.pythonString(inner, flags)
			}
		case b == '/' && dialect == Awk && strings.IndexByte("\n(,~!{};&|'", last) >= 0:
			var inner string
			inner, next = quoted(text, next, "/", true)
			flush()
			s.Regexp(inner)
		case b == '\\' && strings.HasPrefix(text[next:], "\n"):
			i += 2
			continue
		default:
			code.WriteByte(b)
			brackets += strings.Count("([{", text[i:next])
			brackets = max(0, brackets-strings.Count(")]}", text[i:next]))
		}
		if b != ' ' && b != '\t' {
			last = b
		}
		i = next
	}
	flush()
}

// quoted returns the text from an offset up to a mark that is not escaped, and the offset after that.
func quoted(text string, from int, mark string, oneLine bool) (inner string, next int) {
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], mark):
			return text[from:i], i + len(mark)
		case oneLine && text[i] == '\n':
			return text[from:i], i
		}
	}
	return text[from:], len(text)
}

// standsAlone reports whether a string is a statement of its own, as a docstring is.
func standsAlone(text string, start, end int) bool {
	before, after := strings.TrimRight(text[:start], " \t"), strings.TrimLeft(text[end:], " \t\r")
	return (before == "" || before == "\ufeff" || strings.HasSuffix(before, "\n") && !strings.HasSuffix(before, "\\\n")) &&
		(after == "" || after[0] == '\n' || after[0] == '#')
}

// pythonString reads a string with the letters that stood before it, which only Python has.
func (s *Set) pythonString(text, flags string) {
	if !strings.Contains(flags, "r") {
		text = quoting.Replace(text)
	}
	if !strings.Contains(flags, "f") {
		s.Text(text)
		return
	}
	s.Text(inBrace().ReplaceAllString(text, Gap))
	for _, found := range inBrace().FindAllStringSubmatch(text, -1) {
		s.Program("("+found[1]+")", Python)
	}
}
