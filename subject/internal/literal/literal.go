// Package literal gathers the numbers and words of a source. What it finds only guides a search, so it reads any text,
// and never fails.
package literal

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

// Gap stands in a string for what is worked out at run time.
const Gap = "\x00"

const (
	// maxWord is the length of the longest string that is taken for a word.
	maxWord = 100
	// maxText is that of the longest in which numbers are looked for. A longer one is help, or a template.
	maxText = 200
	// maxDepth bounds the programs within strings within programs.
	maxDepth = 3
)

// Set holds each constant once, in the order that they were found. Its zero value is ready.
type Set struct {
	lang.Constants

	seen  map[any]bool
	depth int
}

func (s *Set) isNew(value any) bool {
	if s.seen == nil {
		s.seen = map[any]bool{}
	}
	known := s.seen[value]
	s.seen[value] = true
	return !known
}

func (s *Set) number(n float64) {
	if !math.IsNaN(n) && !math.IsInf(n, 0) && s.isNew(n) {
		s.Numbers = append(s.Numbers, n+0) // The sum has no negative zero.
	}
}

func (s *Set) word(text string) {
	text = strings.TrimSpace(text)
	if len(text) <= maxWord && strings.ContainsFunc(text, unicode.IsLetter) &&
		!strings.ContainsFunc(text, unicode.IsControl) && s.isNew(text) {
		s.Words = append(s.Words, text)
	}
}

var (
	// notText matches what stands in a string for something else: a colour, an escape, a format or a field.
	notText = content.Pattern(`(?:\\(?:e|033|x1[bB])|\x1b)\[[\d;]*[a-zA-Z]|` +
		`\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|\d+|[a-z])|` +
		`%(?:\(\w+\))?[-+#0]*[\d*]*(?:\.[\d*]+)?l*[sdifgeuxXr]|\{[\w.]*(?:![rs])?(?::[^{}\s"]*)?\}|\$\d+|\n`)
	// inText matches a number with any sign and unit, and also what only looks like one, such as an address or sda1.
	inText    = content.Pattern(`-?[\w.]*\d[\w.]*`)
	withUnit  = content.Pattern(`^(-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE]\d+)?)[a-zA-Z]{0,3}\.?$`)
	awkLike   = content.Pattern(`(?s)\bawk\s.*['"]|\{.*(?:\bprintf?\b|\$\d+\s*[<>=!~]).*\}|^\s*\$\d+\s*[<>=!~]`)
	sumLike   = content.Pattern(`^(?:scale=\d+;)?[\d\s.()*/^+<>=\x00-]*[*^][\d\s.()*/^+<>=\x00-]*$`)
	regexLike = content.Pattern(`\w\|\w|\\[dswbS.|(]|^\^|\.[*+]|\(\?|\[\^|\w-\w\]|\w\)?\$$`)
)

// Text reads the content of a string whose use is not known.
func (s *Set) Text(text string) {
	switch {
	case awkLike().MatchString(text), sumLike().MatchString(text):
		s.Program(text, Awk)
	case len(text) > maxText:
	case regexLike().MatchString(text):
		s.Regexp(text)
	default:
		for part := range strings.SplitSeq(notText().ReplaceAllString(text, Gap), Gap) {
			s.plain(part)
		}
	}
}

// Option reads an argument that starts with a dash.
func (s *Set) Option(text string) {
	if _, value, found := strings.Cut(text, "="); found {
		s.Text(value)
	} else if len(text) > 2 && unicode.IsLetter(rune(text[1])) {
		s.numbersIn(text[2:])
	} else {
		s.numbersIn(text)
	}
}

func (s *Set) plain(text string) {
	if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || !strings.ContainsAny(text, "0123456789") {
		s.word(text)
	}
	s.numbersIn(text)
}

func (s *Set) numbersIn(text string) {
	for _, at := range inText().FindAllStringIndex(text, -1) {
		found := text[at[0]:at[1]]
		if at[0] > 0 && isWordByte(text[at[0]-1]) { // It is the end of a range, or a part of a name such as utf-8.
			if !isDigit(text[at[0]-1]) {
				continue
			}
			found = found[1:]
		} else if len(found) > 2 && found[0] == '-' && unicode.IsLetter(rune(found[1])) { // It is joined to an option.
			found = found[2:]
		}
		if parts := withUnit().FindStringSubmatch(found); parts != nil {
			n, _ := strconv.ParseFloat(parts[1], 64)
			s.number(n)
		}
	}
}

var (
	// notPlain matches the parts of a regular expression that stand for no one text.
	notPlain = content.Pattern(`\\[pPk]\{\w+\}|\\x[[:xdigit:]]{2}|\\[\w|(){}<>+?]|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|` +
		`\(\?(?:P?<\w+>|<?[=!]|[a-z^-]*:|[a-z]+\))|\{[\d,]+\\?\}|[.^$|()*+?\x00\n]`)
	wildcard    = content.Pattern(`\[[^\]]*\]|[*?|()\x00]`)
	eitherCase  = content.Pattern(`\[([a-zA-Z])([a-zA-Z])\]`)
	substitutes = content.Pattern(`^s?/(.*?)/(?:.*/)?[gipdI]*$`)
)

// Regexp reads each stretch of plain text in a regular expression, and so each of its alternatives.
func (s *Set) Regexp(text string) {
	if parts := substitutes().FindStringSubmatch(text); parts != nil {
		text = parts[1]
	}
	if expression := strings.ReplaceAll(text, Gap, `\S+`); len(text) <= maxText && s.isNew([1]string{expression}) {
		s.Patterns = append(s.Patterns, expression)
	}
	text = notPlain().ReplaceAllStringFunc(oneCase(text), func(found string) string {
		switch {
		case found == "?":
			return ""
		case len(found) == 2 && found[0] == '\\' && !isWordByte(found[1]) && !strings.Contains("|(){}<>+?", found[1:]):
			return found[1:]
		}
		return Gap
	})
	for part := range strings.SplitSeq(text, Gap) {
		s.plain(part)
	}
}

var basicOperator = content.Pattern(`\\.|[|(){}+?]`)

// BasicRegexp is Regexp for grep and sed without -E, whose operators need the backslash that elsewhere disarms them.
func (s *Set) BasicRegexp(text string) {
	s.Regexp(basicOperator().ReplaceAllStringFunc(text, func(found string) string {
		if len(found) == 1 {
			return `\` + found
		} else if strings.Contains("|(){}+?", found[1:]) {
			return found[1:]
		}
		return found
	}))
}

// Glob reads the plain text in a pattern of the shell's.
func (s *Set) Glob(text string) {
	if start, found := strings.CutSuffix(text, "*"); found && !wildcard().MatchString(start) {
		s.lineStart(strings.ReplaceAll(start, `\`, ""))
	}
	for _, part := range wildcard().Split(oneCase(text), -1) {
		s.plain(strings.ReplaceAll(part, `\`, ""))
	}
}

// lineStart reads a text for which a script tests the start of a line. A mark such as # is no word, and is kept as a
// pattern.
func (s *Set) lineStart(text string) {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPunct(r) && !unicode.IsSymbol(r) }) {
		s.Regexp("^" + regexp.QuoteMeta(text))
	}
}

// oneCase turns [Oo][Kk] into OK.
func oneCase(pattern string) string {
	return eitherCase().ReplaceAllStringFunc(pattern, func(pair string) string {
		if strings.EqualFold(pair[1:2], pair[2:3]) {
			return pair[1:2]
		}
		return pair
	})
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isWordByte(b byte) bool {
	return isDigit(b) || b == '_' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
