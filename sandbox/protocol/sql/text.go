// Package sql holds what the protocols of SQL databases share: the reading of a statement, and the choice of its stub.
package sql

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/spec"
)

// This file splits a statement into tokens, and puts it in a form that does not depend on its spelling.

// Dialect is spec.Postgres or spec.MySQL.
type Dialect string

type kind int

const (
	blank kind = iota // or a comment
	sign
	word
	number
	text
	parameter
)

type token struct {
	kind       kind
	value      string // with no quotes or escapes; a word is in lower case, unless it was quoted
	start, end int
}

// pattern compiles late, since every sandbox starts this program.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

const digits = "0123456789"

// wordSize returns the length of the word that a text starts with.
func wordSize(s string) int {
	return strings.IndexFunc(s+" ", func(r rune) bool {
		return r != '_' && r != '$' && r < 0x80 && (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') ||
			string(r) == protocol.Gap
	})
}

var (
	numberStart = pattern(`^\d+(?:\.\d+)?(?:[eE][-+]?\d+)?`)
	dollarQuote = pattern(`^\$(?:[\pL_][\pL\d_]*)?\$`)
)

// reserved holds the words that PostgreSQL takes for a name only in quotes, as pg_get_keywords() lists them.
const reserved = " all analyse analyze and any array as asc asymmetric authorization binary both case cast check " +
	"collate collation column concurrently constraint create cross current_catalog current_date current_role " +
	"current_schema current_time current_timestamp current_user default deferrable desc distinct do else end except " +
	"false fetch for foreign freeze from full grant group having ilike in initially inner intersect into is isnull " +
	"join lateral leading left like limit localtime localtimestamp natural not notnull null offset on only or order " +
	"outer overlaps placing primary references returning right select session_user similar some symmetric table " +
	"tablesample then to trailing true union unique user using variadic verbose when where window with "

// reservedInMySQL holds those that both MySQL and MariaDB reserve, and that a column or an alias is apt to be called.
const reservedInMySQL = " all change check column condition current_date current_time current_timestamp current_user " +
	"database databases default delete desc false from group in index insert interval key keys limit lines load " +
	"localtime localtimestamp lock match null option order out range read release schema select set show table to " +
	"true unique update usage utc_date utc_time utc_timestamp values write "

func (d Dialect) reserves(name string) bool {
	if d == spec.MySQL {
		return strings.Contains(reservedInMySQL, " "+name+" ")
	}
	return strings.Contains(reserved, " "+name+" ")
}

// keepTableCase gives the table after a FROM or a JOIN its own letter case, which matters to MySQL on Linux.
func keepTableCase(query string, tokens []token) {
	selects := []bool{false} // for each open bracket, since functions such as EXTRACT have a FROM too
	for i, t := range tokens {
		switch depth := len(selects) - 1; {
		case t.is("("):
			selects = append(selects, false)
		case t.is(")") && depth > 0:
			selects = selects[:depth]
		case t.is("select"):
			selects[depth] = true
		case selects[depth] && (t.is("from") || t.is("join")):
			for at := i + 1; at < len(tokens) && tokens[at].kind == word; at += 2 {
				name := &tokens[at]
				if name.is("dual") || name.is("lateral") || name.is("json_table") || name.is("information_schema") {
					break // These are the server's own, in any case.
				}
				if spelled := strings.Trim(query[name.start:name.end], "`"); strings.EqualFold(spelled, name.value) {
					name.value = spelled
				}
				if at+1 == len(tokens) || !tokens[at+1].is(".") {
					break
				}
			}
		}
	}
}

func (d Dialect) tokens(query string) (tokens []token) {
	inCode := false // within a comment of MySQL's that the server runs
	for at := 0; at < len(query); {
		t, size := d.next(query[at:], &inCode)
		t.start, t.end = at, at+size
		// After a dot even a reserved word is a name, and so it is after PostgreSQL's AS.
		last := len(tokens) - 1
		isName := last >= 0 && (tokens[last].is(".") || d == spec.Postgres && tokens[last].is("as"))
		if (query[at] == '"' || query[at] == '`') && t.kind == word && d.reserves(t.value) && !isName {
			t.value = query[t.start:t.end]
		}
		if t.kind != blank {
			tokens = append(tokens, t)
		}
		at += size
	}
	if d == spec.MySQL {
		keepTableCase(query, tokens)
	}
	return tokens
}

// through returns the length of a text up to the end of a mark, or all of it.
func through(s string, from int, mark string) int {
	if at := strings.Index(s[from:], mark); at >= 0 {
		return from + at + len(mark)
	}
	return len(s)
}

func (d Dialect) next(s string, inCode *bool) (t token, size int) {
	const longestWord = 1024
	isMySQL, start := d == spec.MySQL, s[:min(len(s), longestWord)]
	has := func(prefix string) bool { return strings.HasPrefix(s, prefix) }
	unclosed := token{kind: sign, value: s} // A server rejects it, so it must match only itself.
	quoted := func(from int, backslashes bool) (token, int) {
		if value, size := unquote(s[from:], backslashes); size > 0 {
			return token{kind: text, value: value}, from + size
		}
		return unclosed, len(s)
	}
	switch c := s[0]; {
	case c <= ' ':
		return t, 1
	case has("--") && (!isMySQL || len(s) == 2 || s[2] <= ' '), isMySQL && c == '#':
		return t, through(s, 1, "\n")
	case isMySQL && (has("/*!") || has("/*M!")):
		*inCode = true
		return t, len(s) - len(strings.TrimLeft(s[through(s, 2, "!"):], digits))
	case *inCode && has("*/"):
		*inCode = false
		return t, 2
	case has("/*") && !isMySQL && !strings.Contains(s[2:], "*/"):
		return unclosed, len(s)
	case has("/*"):
		return t, through(s, 2, "*/")
	case c == '\'', isMySQL && c == '"':
		return quoted(0, isMySQL)
	case !isMySQL && (has("E'") || has("e'")):
		return quoted(1, true)
	case c == '"', isMySQL && c == '`':
		value, size := unquote(s, false)
		if size == 0 {
			return unclosed, len(s)
		}
		if isMySQL {
			value = strings.ToLower(value)
		}
		if value != strings.ToLower(value) || wordSize(value) < len(value) {
			value = s[:size]
		}
		return token{kind: word, value: value}, size
	case isMySQL && c == '?':
		return token{kind: parameter}, 1
	case !isMySQL && c == '$' && len(s) > 1 && strings.Contains(digits, s[1:2]):
		size = len(s) - len(strings.TrimLeft(s[1:], digits))
		return token{kind: parameter, value: s[1:size]}, size
	case !isMySQL && c == '$' && dollarQuote().MatchString(start):
		mark := dollarQuote().FindString(start)
		if !strings.Contains(s[len(mark):], mark) {
			return unclosed, len(s)
		}
		size = through(s, len(mark), mark)
		return token{kind: text, value: strings.TrimSuffix(s[len(mark):size], mark)}, size
	case has(protocol.Gap):
		return token{kind: sign, value: protocol.Gap}, len(protocol.Gap)
	}
	size = wordSize(start)
	if size == 0 {
		return token{kind: sign, value: s[:1]}, 1
	}
	if '0' <= s[0] && s[0] <= '9' {
		if value := numberStart().FindString(start); len(value) >= size {
			return token{kind: number, value: value}, len(value)
		}
	}
	return token{kind: word, value: strings.ToLower(s[:size])}, size
}

// unquote reads a text that starts with its quote, which stands for itself if it is doubled. The size is 0 if the
// text has no end.
func unquote(s string, backslashes bool) (value string, size int) {
	var out []byte
	for i := 1; i < len(s); i++ {
		c, more := s[i], i+1 < len(s)
		switch {
		case c == '\\' && backslashes && more:
			i++
			c = s[i]
			if at := strings.IndexByte("0bnrtZ", c); at >= 0 {
				c = "\x00\b\n\r\t\x1a"[at]
			} else if c == '%' || c == '_' { // LIKE needs the backslash.
				out = append(out, '\\')
			}
		case c == s[0] && more && s[i+1] == c:
			i++
		case c == s[0]:
			return string(out), i + 1
		}
		out = append(out, c)
	}
	return string(out), 0
}

// Quote returns the literal for a text.
func (d Dialect) Quote(value string) string {
	if d == spec.MySQL {
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}

// join puts a blank only where two tokens would run together. A number is the same in quotes, since drivers differ
// there.
func (d Dialect) join(tokens []token) string {
	var out strings.Builder
	for len(tokens) > 0 && tokens[len(tokens)-1].is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	for i, t := range tokens {
		if i > 0 && t.kind != sign && tokens[i-1].kind != sign && !(t.kind == text && strings.HasPrefix(t.value, "-")) ||
			i > 0 && t.isOperator() && tokens[i-1].isOperator() && tokens[i-1].end < t.start {
			out.WriteByte(' ')
		}
		switch {
		case t.kind == parameter:
			out.WriteString("?" + t.value)
		case t.kind == text && !rows.IsNumber(t.value) && t.value != protocol.Gap:
			out.WriteString(d.Quote(t.value))
		default:
			out.WriteString(t.value)
		}
	}
	return out.String()
}

// isOperator is true of the signs that make another operator if two of them touch.
func (t token) isOperator() bool {
	return t.kind == sign && len(t.value) == 1 && strings.Contains("<>=!|&:", t.value)
}

func (t token) is(value string) bool { return t.value == value && t.kind != text }

// patternTokens takes a text with gaps. A parameter is one more, and the stars of a comment are none.
func (d Dialect) patternTokens(query string) []token {
	if opens := strings.Index(query, "/"+protocol.Gap); opens >= 0 && strings.Contains(query[opens+2:], protocol.Gap+"/") {
		query = strings.NewReplacer("/"+protocol.Gap, "/*", protocol.Gap+"/", "*/").Replace(query)
	}
	return d.tokens(query)
}

// Normal returns the form in which a statement is matched: with no comments, no needless blanks or quotes, and its
// words in lower case. A pattern is a text with gaps, and each of its parameters is one more.
func (d Dialect) Normal(query string, isPattern bool) string {
	if !isPattern {
		return d.join(d.tokens(query))
	}
	tokens := d.patternTokens(query)
	for i, t := range tokens {
		if t.kind == parameter || t.kind == text && t.value == protocol.Gap {
			tokens[i] = token{kind: sign, value: protocol.Gap}
		}
	}
	return d.join(tokens)
}

// value is a literal or a parameter in a statement.
type value struct {
	token
	cast string // the type that follows it
}

// shapeOf returns a statement with its values taken out, so that one that is only prepared can be matched.
func (d Dialect) shapeOf(tokens []token) (shape string, values []value) {
	var kept []token
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.kind < number && !t.is("true") && !t.is("false") && !t.is("null") {
			kept = append(kept, t)
			continue
		}
		v := value{token: t}
		if i+3 < len(tokens) && tokens[i+1].is(":") && tokens[i+2].is(":") {
			v.cast, i = tokens[i+3].value, i+3
			if i+2 < len(tokens) && tokens[i+1].is("[") && tokens[i+2].is("]") {
				v.cast, i = v.cast+"[]", i+2
			}
		}
		for len(kept) > 0 && kept[len(kept)-1].is("-") {
			kept = kept[:len(kept)-1]
		}
		kept, values = append(kept, token{kind: parameter}), append(values, v)
	}
	return d.join(kept), values
}

// Split returns the statements of a query.
func (d Dialect) Split(query string) (statements []string) {
	start, isEmpty := 0, true
	for _, t := range append(d.tokens(query), token{kind: sign, value: ";", start: len(query)}) {
		if !t.is(";") {
			isEmpty = false
			continue
		}
		if !isEmpty {
			statements = append(statements, strings.TrimSpace(query[start:t.start]))
		}
		start, isEmpty = t.end, true
	}
	return statements
}

// maxParameters is the most that either protocol can count.
const maxParameters = 1<<16 - 1

// parametersOf calls a function with each parameter and its index.
func parametersOf(tokens []token, visit func(t token, index int)) {
	count := 0
	for _, t := range tokens {
		if t.kind == parameter {
			count++
			if own, err := strconv.Atoi(t.value); err == nil {
				count = own
			}
			if count > 0 && count <= maxParameters {
				visit(t, count-1)
			}
		}
	}
}

// Parameters returns how many a statement has.
func (d Dialect) Parameters(statement string) (count int) {
	parametersOf(d.tokens(statement), func(_ token, index int) { count = max(count, index+1) })
	return count
}

// Bind puts literals in the places of a statement's parameters, as a driver does that has no prepared statements.
func (d Dialect) Bind(statement string, literals []string) string {
	var out strings.Builder
	from := 0
	parametersOf(d.tokens(statement), func(t token, index int) {
		if index >= len(literals) || out.Len() > protocol.MaxMessageBytes {
			return
		}
		literal := literals[index]
		if cast := strings.LastIndex(literal, "'::"); cast > 0 && !strings.HasSuffix(literal, "'") &&
			strings.HasPrefix(statement[t.end:], "::") {
			literal = literal[:cast+1] // The statement gives the type itself.
		}
		if strings.HasSuffix(statement[:t.start], "-") {
			literal = " " + literal // Two would start a comment.
		}
		out.WriteString(statement[from:t.start] + literal)
		from = t.end
	})
	return out.String() + statement[from:]
}
