package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-python/gpython/ast"
	"github.com/go-python/gpython/parser"
	"github.com/go-python/gpython/py"
)

const maxSourceBytes = 64 << 10

// A rejection is why an expression does not compile.
type rejection string

func (r rejection) Error() string { return string(r) }

func reject(format string, args ...any) { panic(rejection(fmt.Sprintf(format, args...))) }

// parse returns the tree, and the quotation mark that the author prefers.
func parse(source string) (tree ast.Expr, quote byte) {
	switch {
	case len(source) > maxSourceBytes:
		reject("the expression is longer than %d KiB; split it into several", maxSourceBytes>>10)
	case !utf8.ValidString(source) || strings.Contains(source, "\x00"):
		reject("the expression is not UTF-8 text")
	case strings.TrimSpace(source) == "":
		reject("the expression is empty")
	}
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.Trim(source, " \t\r\n"))
	s := screen{brackets: []bracket{{}}, quote: '"'}
	module, err := parser.ParseString(tokenPattern().ReplaceAllStringFunc(source, s.token), py.EvalMode)
	if err != nil {
		reject("%s%s", syntaxMessage(err), s.hint)
	}
	return module.(*ast.Expression).Body, s.quote
}

func syntaxMessage(err error) string {
	failure, ok := errors.AsType[*py.Exception](err)
	if !ok {
		return "invalid syntax"
	}
	line, _ := failure.Dict["line"].(py.String)
	offset, _ := failure.Dict["offset"].(py.Int)
	read := []rune(strings.TrimSpace(string(line[:max(0, min(int(offset), len(line)))])))
	message := "invalid syntax"
	if args, _ := failure.Args.(py.Tuple); len(args) == 1 {
		// gpython says "unexpected EOF" of any mistake on the last line.
		if text, _ := args[0].(py.String); text != "" && !strings.Contains(string(text), "unexpected EOF") {
			message = string(text)
		}
	}
	if len(read) == 0 {
		return message
	}
	return fmt.Sprintf("%s, at the end of %#q", message, string(read[max(0, len(read)-40):]))
}

var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)#[^\n]*` +
		`|(?i:[rubf]{0,2})(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')` +
		`|0[xX](?:_?[0-9a-fA-F])+|0[oObB](?:_?\d)+|\d+(?:_\d+)*(?:[eE]\d+(?:_\d+)*)?` +
		`|\w+|:=|&&|\|\||[=!<>]=|.`)
})

// A screen looks at the tokens before gpython does. gpython's grammar is Python 3.4's, with slips:
// this rejects what it would misread or wrongly accept, and explains what it would not know.
type screen struct {
	brackets []bracket
	previous string
	quote    byte
	quoted   bool
	hint     string // for the case that parsing fails
}

// A bracket records what has been seen directly inside one pair.
type bracket struct{ comma, loop, inTargets bool }

func (s *screen) token(token string) string {
	inside := &s.brackets[len(s.brackets)-1]
	switch first, last := token[0], token[len(token)-1]; {
	case first == '#' || first == ' ' || first == '\t':
		return token
	case len(token) > 1 && (last == '"' || last == '\''):
		checkLiteral(token)
		if !s.quoted {
			s.quote, s.quoted = last, true
		}
	case '0' <= first && first <= '9':
		token = strings.ReplaceAll(token, "_", "")
	case first >= utf8.RuneSelf || first < ' ' && first != '\n':
		reject("the character %+q may stand only inside a string", token)
	}
	switch token {
	case "(", "[", "{":
		s.brackets = append(s.brackets, bracket{})
	case ")", "]", "}":
		s.brackets = s.brackets[:max(1, len(s.brackets)-1)]
	case "for":
		inside.loop, inside.inTargets = true, true
	case "in":
		inside.inTargets = false
	case ",":
		inside.comma = inside.comma || !inside.inTargets
	case ":=":
		reject(`:= is not supported; name a value with "for x in [value]"`)
	case "async", "await":
		reject("%s is not supported", token)
	case "&&", "||", "!":
		s.hint = `; Python's operators are "and", "or" and "not"`
	case "=":
		if len(s.brackets) == 1 {
			s.hint = "; compare with =="
		}
	case "assert":
		s.hint = `; leave out the word "assert"`
	case "\n":
		if len(s.brackets) == 1 {
			s.hint = "; put parentheses around an expression of several lines"
		}
	case "*":
		if s.previous == "{" || s.previous == "," {
			s.hint = "; unpacking with * is not supported, so join with + or |"
		}
	}
	if inside.comma && inside.loop {
		reject("invalid syntax: a comma beside a comprehension; put parentheses around the generator or the tuple")
	}
	s.previous = token
	return token
}

func checkLiteral(token string) {
	start := strings.IndexAny(token, `"'`)
	prefix := strings.ToLower(token[:start])
	switch {
	case strings.Contains(prefix, "f"):
		reject("f-strings are not supported; join str(...) values with +")
	case strings.Contains(prefix, "b"):
		reject("bytes are not supported; text is a str, so drop the b")
	}
	for i := start; i < len(token); i++ {
		if token[i] != '\\' {
			continue
		}
		i++
		if prefix == "r" {
			if token[i] == '\n' {
				reject("a raw string may not continue on the next line")
			}
			continue
		}
		if token[i] == 'N' {
			reject(`\N{...} is not supported; write the character itself or \uXXXX`)
		}
		if kind := strings.IndexByte("xuU", token[i]); kind >= 0 {
			end := min(len(token), i+1+2<<kind)
			point, err := strconv.ParseUint(token[i+1:end], 16, 31)
			if err != nil || point > utf8.MaxRune {
				reject("invalid escape %#q", token[i-1:end])
			}
			if !utf8.ValidRune(rune(point)) {
				reject("a surrogate in a string is not supported; write chr(0x%x)", point)
			}
		}
	}
}
