package perl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
)

// This file splits a source into tokens. Only Perl can do that for certain, and it would have to run some of the script.
// So what is found here may guide a search, and never changes a script or decides whether it starts.

type kind int

const (
	operator kind = iota
	word
	number
	variable
	text         // a string whose variables stay as they are
	interpolated // any other string
	wordList
	pattern
	opaque // a prototype, a format, a handle, or a transliteration
)

type token struct {
	kind        kind
	text        string // of a string or a pattern, what is within the quotes
	first, last int    // its lines; the last of a here-document is that of its end
}

func (t token) is(texts ...string) bool { return t.kind <= word && slices.Contains(texts, t.text) }

type lexer struct {
	rest     string
	line     int
	tokens   []token
	heredocs []heredoc // those whose bodies start on the next line
}

type heredoc struct {
	token    int
	end      string
	indented bool
}

var (
	wordStart     = content.Pattern(`^(?:::)?[A-Za-z_\x{80}-\x{10ffff}][\w\x{80}-\x{10ffff}]*(?:::\w*)*`)
	numberStart   = content.Pattern(`^(?:0[xXbB][[:xdigit:]_]+|\d[\d_]*(?:(?:\.\d[\d_]*)+|\.\B)?(?:[eE][-+]?\d+)?|\.\d+)`)
	variableStart = content.Pattern(`^(?:\$#|[$@%&*])\$*(?:(?:::)?\w+(?:::\w*)*|\^\w|\{\^?\w+\}|\{[^\w\s]\})`)
	operatorStart = content.Pattern(`^(?:<=>|\*\*=?|<<=?|>>=?|//=?|&&=?|\|\|=?|\.\.\.?|=>|->|[=!]~|[=!<>]=|\+\+|--|(?s:.))`)
	heredocStart  = content.Pattern(`^<<(~?)(?:\\?([A-Za-z_]\w*)| *"([^"\n]*)"| *'([^'\n]*)')`)
	handleStart   = content.Pattern(`^(?:<<>>|<[^\s<>=][^<>\n;]*>|<>)`)
	prototype     = content.Pattern(`^\([\s$@%&*;\\\[\]+_]*\)`)
	formatStart   = content.Pattern(`^format(?:[ \t]+[\w:]+)?[ \t]*=[ \t]*\r?\n`)
	formatEnd     = content.Pattern(`(?m)^\.[ \t]*\r?$`)
	podEnd        = content.Pattern(`(?m)^=cut\b.*`)
	// afterName matches what shows that a word such as y or s is only a name.
	afterName = content.Pattern(`^\s*(?:=>|\})`)
)

func lex(source []byte) []token {
	l := &lexer{rest: strings.TrimPrefix(string(source), "\ufeff"), line: 1}
	for startsLine := true; l.rest != ""; {
		b := l.rest[0]
		switch {
		case b == '\n':
			l.skip(1)
			l.readHeredocs()
			startsLine = true
			continue
		case startsLine && b == '=' && len(l.rest) > 1 && isLetter(l.rest[1]):
			l.skipPast(podEnd())
		case b == '#':
			l.skip(lineLength(l.rest))
		case b <= ' ':
			l.skip(1)
		default:
			l.next()
		}
		startsLine = false
	}
	return l.tokens
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

func lineLength(text string) int {
	line, _, _ := strings.Cut(text, "\n")
	return len(line)
}

func (l *lexer) skip(size int) (skipped string) {
	skipped, l.rest = l.rest[:size], l.rest[size:]
	l.line += strings.Count(skipped, "\n")
	return skipped
}

func (l *lexer) skipPast(end *regexp.Regexp) {
	if at := end.FindStringIndex(l.rest); at != nil {
		l.skip(at[1])
	} else {
		l.skip(len(l.rest))
	}
}

// start returns what a pattern matches at the start of the rest. No token but a string is long.
func (l *lexer) start(p *regexp.Regexp) string { return p.FindString(l.rest[:min(len(l.rest), 200)]) }

func (l *lexer) previous(back int) token {
	if back > len(l.tokens) {
		return token{text: ";"}
	}
	return l.tokens[len(l.tokens)-back]
}

// takesOperand lists the words after which a slash starts a pattern. After any other, it is taken to divide.
var takesOperand = strings.Fields(`and cmp elsif eq ge grep gt if join le lt map ne not or print push return say split
	unless unshift until when while x xor`)

func (l *lexer) expectsOperand() bool {
	switch before := l.previous(1); before.kind {
	case word:
		return before.is(takesOperand...) && !l.previous(2).is("->")
	case operator:
		// A brace at the end of a line mostly ends a block.
		return !before.is(")", "]", "}", "++", "--") ||
			before.is("}") && before.last < l.line && !strings.HasPrefix(l.rest, "/ ")
	}
	return false
}

func (l *lexer) next() {
	t, b, expectsOperand := token{first: l.line}, l.rest[0], l.expectsOperand()
	take := func(k kind, p func() *regexp.Regexp) bool {
		t.kind, t.text = k, l.skip(len(l.start(p())))
		return t.text != ""
	}
	switch {
	case b == '\'':
		t.kind, t.text = text, l.quoted()
	case b == '"' || b == '`':
		t.kind, t.text = interpolated, l.quoted()
	case b == '/' && expectsOperand:
		t.kind, t.text = pattern, l.quoted()
		l.skipFlags()
	case b == '<' && l.heredoc(&t), b == '<' && expectsOperand && take(opaque, handleStart):
	case b == '(' && (l.previous(1).is("sub") || l.previous(2).is("sub")) && take(opaque, prototype):
	case (b == '$' || b == '@' || expectsOperand && strings.IndexByte("%&*", b) >= 0) && take(variable, variableStart):
	case b == '$' && len(l.rest) > 1 && l.rest[1] != '{': // It is one such as $' or $#.
		t.kind, t.text = variable, l.skip(2)
	case ('0' <= b && b <= '9' || b == '.' && expectsOperand) && take(number, numberStart):
	case b == 'f' && l.previous(1).is(";", "}", "{") && take(opaque, formatStart):
		l.skipPast(formatEnd())
		t = token{text: ";", first: l.line}
	case (isLetter(b) || b == '_' || b == ':' || b >= 0x80) && take(word, wordStart):
		if t.is("__END__", "__DATA__") {
			l.rest = ""
			return
		}
		l.quoteLike(&t)
	default:
		take(operator, operatorStart)
	}
	t.last = l.line
	l.tokens = append(l.tokens, t)
}

var quoteKinds = map[string]kind{
	"q": text, "qq": interpolated, "qx": interpolated, "qw": wordList, "m": pattern, "qr": pattern, "s": pattern,
	"tr": opaque, "y": opaque,
}

// quoteLike reads the rest of an operator such as qw or s, if a word is one.
func (l *lexer) quoteLike(t *token) {
	name, before := t.text, l.previous(1)
	k, is := quoteKinds[name]
	isFileTest := name == "s" && before.is("-") && !strings.HasPrefix(l.rest, "/")
	if !is || before.is("->", "sub") || isFileTest || l.start(afterName()) != "" {
		return
	}
	l.skipToQuote()
	isPaired := l.rest != "" && strings.IndexByte(opening, l.rest[0]) >= 0
	mark := l.rest[:min(1, len(l.rest))]
	t.kind, t.text = k, l.quoted()
	if name == "s" || k == opaque {
		if isPaired {
			l.skipToQuote()
			l.quoted()
		} else if mark != "" {
			l.until(mark[0], mark[0])
		}
	}
	if k == pattern || k == opaque {
		l.skipFlags()
	}
}

// skipToQuote passes over blanks. Only after one does # start a comment.
func (l *lexer) skipToQuote() {
	for l.rest != "" && l.rest[0] <= ' ' {
		l.skip(1)
		if strings.HasPrefix(l.rest, "#") {
			l.skip(lineLength(l.rest))
		}
	}
}

func (l *lexer) skipFlags() {
	for l.rest != "" && isLetter(l.rest[0]) {
		l.skip(1)
	}
}

const opening, closing = "([{<", ")]}>"

// quoted reads from the mark with which the rest starts to the one that ends it.
func (l *lexer) quoted() string {
	if l.rest == "" {
		return ""
	}
	open := l.skip(1)[0]
	if i := strings.IndexByte(opening, open); i >= 0 {
		return l.until(open, closing[i])
	}
	return l.until(open, open)
}

func (l *lexer) until(open, end byte) string {
	for i, depth := 0, 0; i < len(l.rest); i++ {
		switch b := l.rest[i]; {
		case b == '\\':
			i++
		case b == end && depth == 0:
			return l.skip(i + 1)[:i]
		case b == end:
			depth--
		case b == open:
			depth++
		}
	}
	return l.skip(len(l.rest))
}

// heredoc reads the start of a here-document, if the rest starts with one.
func (l *lexer) heredoc(t *token) bool {
	parts := heredocStart().FindStringSubmatch(l.rest[:min(len(l.rest), 200)])
	if parts == nil || l.previous(1).kind == number {
		return false
	}
	t.kind = interpolated
	if strings.HasSuffix(l.skip(len(parts[0])), "'") {
		t.kind = text
	}
	l.heredocs = append(l.heredocs, heredoc{len(l.tokens), parts[2] + parts[3] + parts[4], parts[1] != ""})
	return true
}

func (l *lexer) readHeredocs() {
	for _, h := range l.heredocs {
		t, all := &l.tokens[h.token], l.rest
		for l.rest != "" {
			t.text, t.last = all[:len(all)-len(l.rest)], l.line
			line := strings.TrimRight(l.skip(min(lineLength(l.rest)+1, len(l.rest))), "\r\n")
			if line == h.end || h.indented && strings.TrimLeft(line, " \t") == h.end {
				break
			}
		}
	}
	l.heredocs = nil
}
