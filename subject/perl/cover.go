package perl

import (
	"context"
	"fmt"
	"slices"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
)

// hook has Perl call DB::DB before each statement, as perldebguts describes. In $^P, 2 asks for that, and 4 keeps the
// first statement of a short block from being optimised out of sight. What is loaded after the file is compiled runs
// at full speed. A script and its modules share the function, and each adds its own report to a table. It loads no
// module, keeps no descriptor, and gives the next line its number back.
const hook = `{ my $flags; BEGIN { $DB::gate{+__FILE__} = $DB::gate{+__FILE__} = [pack("H*", "%x")]; ` +
	`defined &DB::DB or *DB::DB = sub { my (undef, $in, $line) = caller; my $seen = $DB::gate{$in} or return; ` +
	`return if !$line || $seen->[$line]++; local ($!, $^E, $^W); ` +
	`open(my $report, ">>:unix", $seen->[0]) or return; syswrite($report, "$line\n"); return }; ` +
	`$flags = $^P; $^P = 6; $DB::trace = $DB::trace = 1 } UNITCHECK { $^P = $flags } }` + "\n#line %d"

// Cover implements subject.Coverer. It leaves the script's own text as it is, so a wrong guess at its syntax can only
// make the list of statements wrong.
func (Language) Cover(_ context.Context, _ *lang.Reading, source []byte, report string) (lang.Covered, error) {
	next := 1
	if shebang.Parse(source).Present {
		next = 2
	}
	o := &outline{tokens: lex(source)}
	for o.at < len(o.tokens) {
		o.block()
	}
	return lang.Covered{
		Source: generic.InsertLines(source, fmt.Sprintf(hook, report, next)), Statements: lang.SortLines(o.statements),
		LinesOf: o.linesOf,
	}, nil
}

// outline finds the statements among some tokens.
type outline struct {
	tokens     []token
	at, depth  int
	statements []lang.Lines
	conditions []condition
	// unended holds the statements with no semicolon, each up to the brace after it, whose line Perl may report.
	unended []lang.Lines
}

// condition is that of an elsif, which Perl does not report.
type condition struct {
	line          int
	head          lang.Lines // the condition of its if
	before, after lang.Lines // the branches before it, and the others
}

func (o *outline) linesOf(marks []int) []int {
	ran := func(lines lang.Lines) bool {
		i, _ := slices.BinarySearch(marks, lines.First)
		return i < len(marks) && marks[i] <= lines.Last
	}
	lines := slices.Clone(marks)
	for _, c := range o.conditions {
		if ran(c.after) || ran(c.head) && !ran(c.before) {
			lines = append(lines, c.line)
		}
	}
	for _, statement := range o.unended {
		if ran(lang.Lines{First: statement.Last, Last: statement.Last}) {
			lines = append(lines, statement.First)
		}
	}
	// For a statement of several lines, Perl may report any of them.
	for _, statement := range o.statements {
		if ran(statement) {
			lines = append(lines, statement.First)
		}
	}
	return lines
}

// peek returns a closing brace beyond the end.
func (o *outline) peek(ahead int) token {
	if i := o.at + ahead; 0 <= i && i < len(o.tokens) {
		return o.tokens[i]
	}
	return token{text: "}"}
}

// linesSince returns those of the tokens from an index to the present one.
func (o *outline) linesSince(start int) (lines lang.Lines) {
	lines.First = o.tokens[start].first
	for _, t := range o.tokens[start:min(o.at, len(o.tokens))] {
		lines.Last = max(lines.Last, t.last)
	}
	return lines
}

// block reads statements, and the brace that closes them.
func (o *outline) block() {
	for !o.peek(0).is("}") {
		o.statement()
	}
	o.at++
}

// braces reads a block, if one starts here.
func (o *outline) braces() {
	const deepest = 200
	if !o.peek(0).is("{") {
		return
	}
	o.at++
	if o.depth < deepest {
		o.depth++
		o.block()
		o.depth--
	}
}

func (o *outline) statement() {
	start, t := o.at, o.peek(0)
	switch {
	case t.is(";"):
		o.at++
	case t.kind == word && o.peek(1).is(":"): // It is a label.
		o.at += 2
	case t.is("{") && !o.peek(2).is("=>", ",") && !o.peek(1).is("%"):
		o.braces()
	case t.is("sub") && o.peek(1).kind == word, t.is("package"),
		t.is("BEGIN", "END", "INIT", "CHECK", "UNITCHECK", "AUTOLOAD", "DESTROY", "continue", "else") &&
			o.peek(1).is("{"):
		o.expression("{")
		o.braces()
	case t.is("if", "unless", "while", "until", "for", "foreach", "given", "when"):
		o.compound()
	default:
		o.expression(";")
		o.at = max(o.at, start+1)
		lines := o.linesSince(start)
		o.statements = append(o.statements, lines)
		// If more follows the brace, its line may be that of a statement around this one.
		if brace := o.peek(0); brace.is("}") && (o.peek(1).kind != operator || o.peek(1).is("}")) {
			o.unended = append(o.unended, lang.Lines{First: lines.First, Last: brace.first})
		}
	}
}

func (o *outline) compound() {
	start := o.at
	var head lang.Lines
	var own []int
	for o.at == start || o.peek(0).is("elsif") {
		from := o.at
		o.expression("{")
		lines := o.linesSince(from)
		o.statements = append(o.statements, lines)
		if from == start {
			head = lines
		} else {
			own = append(own, len(o.conditions))
			o.conditions = append(o.conditions, condition{
				line: lines.First, head: head, before: lang.Lines{First: head.Last + 1, Last: lines.First - 1}, after: lines,
			})
		}
		o.braces()
	}
	if o.peek(0).is("else") {
		o.at++
		o.braces()
	}
	for _, i := range own {
		// The line of the last brace may hold the next statement.
		o.conditions[i].after.Last = max(o.conditions[i].line, o.peek(-2).last)
	}
}

// expression reads up to a token outside all brackets, or to the end of its statement. It outlines the blocks in it.
func (o *outline) expression(end string) {
	for depth := 0; o.at < len(o.tokens); {
		switch t := o.peek(0); {
		case depth == 0 && t.is(end, ";", "}"):
			return
		case t.is("{") && o.startsBlock():
			o.braces()
			continue
		case t.is("(", "[", "{"):
			depth++
		case t.is(")", "]", "}"):
			depth = max(0, depth-1)
		}
		o.at++
	}
}

func (o *outline) startsBlock() bool {
	before := o.peek(-1)
	return before.is("sub", "do", "eval") && !o.peek(-2).is("->") || before.kind == opaque && o.peek(-2).is("sub")
}
