package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

// This file makes a copy of a script that reports its lines. Before each command, on the same line, it puts a probe: a
// call of a function that gives back the status that it found. A probe is never the last of an and-or list, so neither
// `set -e` nor a trap on ERR sees it fail. It starts no process, and keeps no descriptor.

// probeFunction is given the last status, the probe's number, and a word if it has reported already. Under `set -a` it
// does not remember that, since the variable would be exported. The names end in a tag for the report, since a script and
// a file that it sources each have their own.
const probeFunction = `_gate_ran_%[1]s() { case $3 in "") command echo "$2" 2>&- >>%[2]s; ` +
	`case $- in *a*) ;; *) eval "_gate_${2}_%[1]s=1";; esac;; esac; return "$1"; }; `

var (
	// fragile matches the variables that any command changes, and that a probe cannot put back.
	fragile        = content.Pattern(`PIPESTATUS|\$_\b|\$\{_\W`)
	traces         = content.Pattern(`\bset\s+(-\w+\s+)*-[a-z]*x|\bxtrace\b`)
	printsFunction = content.Pattern(`\b(declare|typeset)\s+-f\s+[^>\n]*(\)|\||\x60)`)
	sharesFunction = content.Pattern(`\b(export|declare|typeset)\s+-\w*f|\bset\s+(-\w+\s+)*-[a-z]*a|\ballexport\b`)
)

// parse takes bash's syntax first, since BusyBox has some of it too.
func parse(source []byte) (file *syntax.File, err error) {
	// The parser wants UTF-8, and a shell does not.
	plain := bytes.Clone(source)
	for i, b := range plain {
		if b >= 0x80 {
			plain[i] = '?'
		}
	}
	for _, variant := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX} {
		file, err = syntax.NewParser(syntax.Variant(variant)).Parse(bytes.NewReader(plain), "")
		if err == nil {
			break
		}
	}
	return file, err
}

// Cover implements subject.Coverer.
func (Language) Cover(_ context.Context, r *lang.Reading, source []byte, report string) (lang.Covered, error) {
	file, err := parse(source)
	if err != nil {
		return lang.Covered{}, fmt.Errorf("the gate cannot find its commands: %w", err)
	}
	if printsFunction().Match(source) {
		return lang.Covered{}, errors.New("it passes the text of a function on, which would then hold the gate's probes")
	}
	c := &coverer{source: source}
	for i, b := range source {
		if b == '\n' {
			c.lineEnds = append(c.lineEnds, i)
		}
	}
	c.findFragileFunctions(file)
	c.sequence(file.Stmts, nil)
	probes := slices.DeleteFunc(c.probes, func(p *probe) bool { return len(p.lines) == 0 })
	slices.SortStableFunc(probes, func(a, b *probe) int { return a.offset - b.offset })

	tag := fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(report)))
	setUp := fmt.Sprintf(probeFunction, tag, quoted(report))
	if isBash(r) && sharesFunction().Match(source) {
		setUp += "export -f _gate_ran_" + tag + "; "
	}
	isTraced := traces().Match(source) || slices.ContainsFunc(r.Interpreter.Flags, func(flag string) bool {
		return strings.HasPrefix(flag, "-") && strings.Contains(flag, "x")
	})
	var out bytes.Buffer
	from := 0
	if len(file.Stmts) > 0 {
		from = int(file.Stmts[0].Pos().Offset())
		out.WriteString(string(source[:from]) + setUp)
	}
	for i, p := range probes {
		out.Write(source[from:p.offset])
		out.WriteString(p.code(i+1, tag, isTraced))
		from = p.offset
	}
	out.Write(source[from:])
	if _, err := parse(out.Bytes()); err != nil {
		return lang.Covered{}, fmt.Errorf("the gate cannot put its probes between its commands: %w", err)
	}
	linesOf := func(marks []int) (lines []int) {
		for _, mark := range marks {
			if mark <= len(probes) {
				lines = append(lines, probes[mark-1].lines...)
			}
		}
		return lines
	}
	return lang.Covered{Source: out.Bytes(), Statements: lang.SortLines(c.statements), LinesOf: linesOf}, nil
}

// probe is a place for one. It is used only if it gets some lines.
type probe struct {
	offset   int
	operator string // && or ||, if it follows that; the same then follows it, so that the list goes on as it would have
	lines    []int  // the first of each statement that runs if it does
}

func (p *probe) code(number int, tag string, isTraced bool) string {
	call := fmt.Sprintf(`_gate_ran_%[1]s "$?" %[2]d "${_gate_%[2]d_%[1]s-}"`, tag, number)
	if p.operator == "" {
		call += " && :"
	}
	if isTraced {
		call = "{ " + call + "; } 2>/dev/null"
	}
	if p.operator == "" {
		return " " + call + "; "
	}
	return " " + call + " " + p.operator + " "
}

// coverer chooses the places of the probes.
type coverer struct {
	source     []byte
	lineEnds   []int
	probes     []*probe
	statements []lang.Lines
	// fragileFunctions holds the names of those that start by reading a fragile variable.
	fragileFunctions map[string]bool
}

func (c *coverer) lineAt(offset uint) int {
	before, _ := slices.BinarySearch(c.lineEnds, int(offset))
	return before + 1
}

func (c *coverer) findFragileFunctions(file *syntax.File) {
	c.fragileFunctions = map[string]bool{}
	if !fragile().Match(c.source) {
		return
	}
	for node := range syntax.Preorder(file) {
		if f, is := node.(*syntax.FuncDecl); is && f.Name != nil && c.isFragile(f.Body) {
			c.fragileFunctions[f.Name.Value] = true
		}
	}
}

// isFragile reports whether the first thing that a statement does may be to read a fragile variable.
func (c *coverer) isFragile(s *syntax.Stmt) bool {
	var first []*syntax.Stmt
	switch command := s.Cmd.(type) {
	case *syntax.FuncDecl:
	case *syntax.BinaryCmd:
		return c.isFragile(command.X) || !isAndOr(command) && c.isFragile(command.Y)
	case *syntax.Block:
		first = command.Stmts
	case *syntax.Subshell:
		first = command.Stmts
	case *syntax.IfClause:
		first = command.Cond
	case *syntax.WhileClause:
		first = command.Cond
	default:
		if call, is := command.(*syntax.CallExpr); is && len(call.Args) > 0 && c.fragileFunctions[call.Args[0].Lit()] {
			return true
		}
		start := min(int(s.Pos().Offset()), len(c.source))
		return fragile().Match(c.source[start:max(start, min(int(s.End().Offset()), len(c.source)))])
	}
	return len(first) > 0 && c.isFragile(first[0])
}

func isAndOr(b *syntax.BinaryCmd) bool { return b.Op == syntax.AndStmt || b.Op == syntax.OrStmt }

// probeBefore returns nil if there can be none.
func (c *coverer) probeBefore(s *syntax.Stmt, operator string) *probe {
	if c.isFragile(s) {
		return nil
	}
	p := &probe{offset: int(s.Pos().Offset()), operator: operator}
	c.probes = append(c.probes, p)
	return p
}

// add lists a statement that runs if a probe does. One with no probe is left out, since nothing would show that it ran.
func (c *coverer) add(p *probe, start, end syntax.Pos) {
	if p != nil {
		first := c.lineAt(start.Offset())
		p.lines = append(p.lines, first)
		c.statements = append(c.statements, lang.Lines{First: first, Last: max(first, c.lineAt(max(end.Offset(), 1)-1))})
	}
}

// sequence covers a list of statements, and returns the probe of the first. One that can have no probe of its own counts
// as having run with the one before it, which for the first is given.
func (c *coverer) sequence(list []*syntax.Stmt, before *probe) (first *probe) {
	for i, s := range list {
		if own := c.probeBefore(s, ""); own != nil {
			before = own
		}
		if i == 0 {
			first = before
		}
		c.statement(s, before)
	}
	return first
}

// statement covers one that runs if a probe does.
func (c *coverer) statement(s *syntax.Stmt, p *probe) {
	end, isSimple := s.End(), false
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		c.statement(command.X, p)
		// On the same line, a probe could tell no more.
		if isAndOr(command) && c.lineAt(command.Y.Pos().Offset()) > c.lineAt(lastByte(command.X)) {
			p = c.probeBefore(command.Y, command.Op.String())
		}
		c.statement(command.Y, p)
	case *syntax.FuncDecl:
		c.statement(command.Body, nil)
	case *syntax.Block:
		c.sequence(command.Stmts, p)
	case *syntax.Subshell:
		c.sequence(command.Stmts, p)
	case *syntax.IfClause:
		for clause := command; clause != nil; clause = clause.Else {
			c.sequence(clause.Cond, p)
			c.sequence(clause.Then, nil)
		}
	case *syntax.WhileClause:
		c.sequence(command.Cond, p)
		c.sequence(command.Do, nil)
	case *syntax.ForClause:
		c.add(p, command.Pos(), command.Loop.End())
		c.sequence(command.Do, nil)
	case *syntax.CaseClause:
		c.add(p, command.Pos(), command.Word.End())
		for _, item := range command.Items {
			c.add(c.sequence(item.Stmts, nil), item.Pos(), item.Patterns[len(item.Patterns)-1].End())
		}
	case *syntax.TimeClause:
		if command.Stmt != nil {
			c.statement(command.Stmt, p)
		}
	default:
		isSimple = true
	}
	for _, redirect := range s.Redirs {
		if !isSimple {
			c.add(p, redirect.Pos(), redirect.End())
		} else if redirect.End().After(end) {
			end = redirect.End()
		}
	}
	if isSimple {
		c.add(p, s.Pos(), end)
		c.substitutions(s.Cmd, p)
	}
}

// lastByte returns the offset of a statement's end, before any here-document.
func lastByte(s *syntax.Stmt) (offset uint) {
	if b, is := s.Cmd.(*syntax.BinaryCmd); is {
		return lastByte(b.Y)
	} else if s.Cmd != nil {
		offset = s.Cmd.End().Offset()
	}
	for _, redirect := range s.Redirs {
		offset = max(offset, redirect.Word.End().Offset())
	}
	return max(offset, 1) - 1
}

// substitutions covers the lists of several lines within a simple command. Backquotes have escapes of their own, and are
// left whole.
func (c *coverer) substitutions(command syntax.Command, p *probe) {
	if command == nil {
		return
	}
	syntax.Walk(command, func(node syntax.Node) bool {
		var list []*syntax.Stmt
		switch node := node.(type) {
		case *syntax.CmdSubst:
			if !node.Backquotes {
				list = node.Stmts
			}
		case *syntax.ProcSubst:
			list = node.Stmts
		case *syntax.ParamExp: // What is in it may not be expanded.
		default:
			return true
		}
		// A redirection alone, as in $(<file), has a meaning only if nothing else is there.
		if len(list) > 0 && list[0].Cmd != nil && c.lineAt(node.End().Offset()-1) > c.lineAt(node.Pos().Offset()) {
			c.sequence(list, p)
		}
		return false
	})
}
