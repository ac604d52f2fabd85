package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/literal"
	"github.com/gate/gate/subject/lang"
)

// Constants implements subject.ConstantReader.
func (Language) Constants(source []byte) lang.Constants {
	c := &constants{source: string(source)}
	if file, err := parse(source); err == nil {
		c.walk(file)
	} else {
		c.Program(c.source, literal.Plain)
	}
	return c.Constants
}

type constants struct {
	literal.Set
	source string
}

// textOf reads the source itself, since the parser was not given its bytes beyond ASCII.
func (c *constants) textOf(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(c.source))
	return c.source[min(int(node.Pos().Offset()), end):end]
}

// original returns the value of a literal with those bytes put back.
func (c *constants) original(node syntax.Node, value string, quotes int) string {
	if text := c.textOf(node); len(text) == len(value)+2*quotes {
		return text[quotes : len(text)-quotes]
	}
	return value
}

// flatten returns a word with no quotes, and with literal.Gap for each expansion.
func (c *constants) flatten(parts []syntax.WordPart, inQuotes bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value := c.original(part, part.Value, 0)
			if inQuotes {
				value = unescapeQuoted.Replace(value)
			}
			text.WriteString(value)
		case *syntax.SglQuoted:
			text.WriteString(c.original(part, part.Value, 1))
		case *syntax.DblQuoted:
			text.WriteString(c.flatten(part.Parts, true))
		case *syntax.ExtGlob:
			text.WriteString("(" + part.Pattern.Value + ")")
		default:
			text.WriteString(literal.Gap)
		}
	}
	return text.String()
}

var unescapeQuoted = strings.NewReplacer(`\"`, `"`, `\$`, `$`, `\\`, `\`)

// word reads a word in one way, and then the expansions in it.
func (c *constants) word(w *syntax.Word, read func(string)) {
	if w == nil {
		return
	}
	read(c.flatten(w.Parts, false))
	for _, part := range w.Parts {
		c.walk(part)
	}
}

func (c *constants) program(text string) { c.Program(text, literal.Awk) }

var extendedOption = content.Pattern(`^-[a-zA-Z]*[EPr]|^--(?:extended|perl|regexp-extended)`)

// reader returns how the arguments and the here-documents of a command are read.
func (c *constants) reader(call *syntax.CallExpr) func(string) {
	switch name := path.Base(c.flatten(call.Args[0].Parts, false)); {
	case strings.HasSuffix(name, "awk"), strings.HasPrefix(name, "python"), name == "perl", name == "jq", name == "bc",
		name == "let":
		return c.program
	case strings.HasSuffix(name, "grep"), name == "sed":
		isExtended := func(arg *syntax.Word) bool { return extendedOption().MatchString(arg.Lit()) }
		if name == "egrep" || slices.ContainsFunc(call.Args, isExtended) {
			return c.Regexp
		}
		return c.BasicRegexp
	}
	return c.Text
}

func (c *constants) call(call *syntax.CallExpr) {
	for _, assign := range call.Assigns {
		c.walk(assign)
	}
	if len(call.Args) == 0 {
		return
	}
	c.word(call.Args[0], func(string) {})
	if call.Args[0].Lit() == "expr" {
		c.Code(strings.NewReplacer(`\*`, "*", `'*'`, "*", `"*"`, "*").Replace(c.textOf(call)))
	}
	read := c.reader(call)
	for _, arg := range call.Args[1:] {
		// Of an option or a path, only a number matters, as in -w80 or --limit=80.
		if bare := arg.Lit(); strings.HasPrefix(bare, "-") {
			c.Option(bare)
		} else if !strings.HasPrefix(bare, "/") {
			c.word(arg, read)
		}
	}
}

func (c *constants) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			read := c.Text
			if call, is := node.Cmd.(*syntax.CallExpr); is && len(call.Args) > 0 {
				read = c.reader(call)
				if call.Args[0].Lit() == ":" { // Its here-document is a comment.
					read = func(string) {}
				}
			}
			if node.Cmd != nil {
				c.walk(node.Cmd)
			}
			for _, redirect := range node.Redirs {
				c.word(redirect.Hdoc, read)
				if redirect.Op == syntax.WordHdoc {
					c.word(redirect.Word, read)
				} else {
					c.word(redirect.Word, func(string) {})
				}
			}
		case *syntax.CallExpr:
			c.call(node)
		case *syntax.CaseItem:
			for _, pattern := range node.Patterns {
				c.word(pattern, c.Glob)
			}
			for _, s := range node.Stmts {
				c.walk(s)
			}
		case *syntax.BinaryTest:
			right, isWord := node.Y.(*syntax.Word)
			if !isWord || node.Op == syntax.AndTest || node.Op == syntax.OrTest {
				return true
			}
			c.walk(node.X)
			if node.Op == syntax.TsReMatch {
				c.word(right, c.Regexp)
			} else {
				c.word(right, c.Glob)
			}
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause:
			c.arithmetic(node)
		case *syntax.Word:
			c.word(node, c.Text)
		default:
			return true
		}
		return false
	})
}

// arithmetic reads the text around each expansion as code.
func (c *constants) arithmetic(root syntax.Node) {
	text, start := c.textOf(root), int(root.Pos().Offset())
	from := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ParamExp:
			if at := int(node.Pos().Offset()) - start; from <= at && at <= len(text) {
				c.Code(text[from:at] + "x")
				from = min(at+len(c.textOf(node)), len(text))
			}
			c.walk(node)
			return false
		}
		return true
	})
	if from > 0 {
		c.Code("x" + text[from:])
	} else {
		c.Code(text)
	}
}
