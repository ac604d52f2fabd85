// Package cmdline finds the programs that a shell's command line would start. It runs nothing, and opens no file.
package cmdline

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
)

// Call is a program, behind whatever starts it.
type Call struct {
	// Program is a path, or a name that is searched for. A relative path starts at Dir, if the line changes its folder.
	Program, Dir string
	Args         []string
	Interpreter  string   // the word before it, if it is started as an interpreter's script
	Wrappers     []string // the programs through which it is started
	Sudo         bool     // one of those changes the account
}

// Line is a command line that has been read.
type Line struct {
	Calls []Call
	// Plain is true if the line is only a program and fixed arguments, so that a shell adds nothing to it.
	Plain bool
}

// Unknown stands in a word for a part that only a run would show, such as the output of a command.
const Unknown = "\x00"

// ErrSyntax is the error of Parse. It does not quote the line, which may hold a secret.
var ErrSyntax = errors.New("the shell could not read the command, as when a quote is not closed")

func parse(line string) (*syntax.File, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(line), "")
	if err != nil {
		// What bash has added to the language may be an ordinary word to sh.
		file, err = syntax.NewParser(syntax.KeepComments(true), syntax.Variant(syntax.LangPOSIX)).
			Parse(strings.NewReader(line), "")
	}
	if err != nil {
		return nil, ErrSyntax
	}
	return file, nil
}

// Parse reads a command line, which starts with some variables.
func Parse(line string, env map[string]string) (Line, error) {
	r := reader{env: map[string]string{}}
	maps.Copy(r.env, env)
	plain, err := r.read(line, Call{})
	return Line{r.calls, plain}, err
}

// Join quotes some words for a shell.
func Join(words []string) string {
	return strings.Join(lists.Map(words, func(word string) string {
		if strings.Contains(word, "=") && word == words[0] {
			return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" // It is no assignment.
		}
		return quote.Shell(word)
	}), " ")
}

// Path returns where a call's program is, if the line starts in a folder. It is "" if the program is searched for.
func (c Call) Path(start string) string {
	switch {
	case filepath.IsAbs(c.Program):
		return filepath.Clean(c.Program)
	case !strings.Contains(c.Program, "/") && c.Interpreter == "":
		return ""
	case filepath.IsAbs(c.Dir):
		return filepath.Join(c.Dir, c.Program)
	}
	return filepath.Join(start, c.Dir, c.Program)
}

// Find returns the call of a script: by its whole path or else, since links may lead there, by its name.
func (l Line) Find(script string) (Call, bool) {
	for _, matches := range []func(Call) bool{
		func(c Call) bool { return c.Path("/") == script },
		func(c Call) bool { return filepath.Base(c.Program) == filepath.Base(script) },
	} {
		if i := slices.IndexFunc(l.Calls, matches); i >= 0 {
			return l.Calls[i], true
		}
	}
	return Call{}, false
}

type reader struct {
	env   map[string]string
	calls []Call
}

// maxWrappers bounds the nesting of command lines.
const maxWrappers = 32

// read adds the calls of a line. The outer call says through what the line itself is started.
func (r *reader) read(line string, outer Call) (plain bool, err error) {
	// The parser takes a carriage return for a blank, and a shell for a part of the word.
	file, err := parse(strings.ReplaceAll(line, "\r", carriageReturn))
	if err != nil || len(outer.Wrappers) > maxWrappers {
		return false, err
	}
	before := len(r.calls)
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			r.assign(node.Args)
		case *syntax.CallExpr:
			words := lists.Map(node.Args, r.text)
			switch {
			case len(words) == 0:
				r.assign(node.Assigns)
			case words[0] == "cd" && len(words) > 1 && filepath.IsAbs(words[len(words)-1]):
				outer.Dir = words[len(words)-1]
			case words[0] == "cd" && len(words) > 1:
				outer.Dir = filepath.Join(outer.Dir, words[len(words)-1])
			default:
				r.follow(words, outer)
			}
		}
		return true
	})
	return isPlain(file) && len(r.calls) == before+1 && r.calls[before].Interpreter == "" &&
		len(r.calls[before].Wrappers) == 0, nil
}

// carriageReturn is from Unicode's private use area.
const carriageReturn = "\uf80d"

func (r *reader) assign(all []*syntax.Assign) {
	for _, a := range all {
		if a.Name != nil && a.Value != nil {
			r.env[a.Name.Value] = r.text(a.Value)
		}
	}
}

func isPlain(file *syntax.File) bool {
	if len(file.Stmts) != 1 {
		return false
	}
	stmt := file.Stmts[0]
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || stmt.Negated || stmt.Background || len(stmt.Redirs)+len(call.Assigns) > 0 {
		return false
	}
	return !slices.ContainsFunc(call.Args, func(word *syntax.Word) bool {
		return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
			switch part := part.(type) {
			case *syntax.Lit:
				return strings.ContainsAny(part.Value, "*?[~{")
			case *syntax.SglQuoted:
				return part.Dollar
			case *syntax.DblQuoted:
				return slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
					_, isText := inner.(*syntax.Lit)
					return !isText
				})
			}
			return true
		})
	})
}

// text removes the quotes from a word, and expands the variables that are known.
func (r *reader) text(word *syntax.Word) string {
	text := strings.ReplaceAll(r.expand(word.Parts, false), carriageReturn, "\r")
	if first, isText := word.Parts[0].(*syntax.Lit); isText && strings.HasPrefix(first.Value, "~/") &&
		r.env["HOME"] != "" {
		return r.env["HOME"] + text[1:]
	}
	return text
}

func (r *reader) expand(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value, quoted))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(r.expand(part.Parts, true))
		case *syntax.ParamExp:
			value, known := "", false
			if part.Param != nil && !part.Length && part.Exp == nil && part.Repl == nil && part.Slice == nil {
				value, known = r.env[part.Param.Value]
			}
			if !known {
				value = Unknown
			}
			text.WriteString(value)
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}

func unescape(text string, quoted bool) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}
