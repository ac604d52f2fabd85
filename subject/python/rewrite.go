package python

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gate/gate/subject/internal/content"
)

// Prologue returns the offset at which a line of ASCII, holding a top-level
// statement, can be inserted to run before the subject's own code: after the BOM,
// shebang, cookie, docstring and __future__ imports. That is the start of a line,
// or the end of a source with no final newline, which the caller must then add.
func Prologue(ctx context.Context, source []byte, p Python) (offset int, err error) {
	e, err := newEditor(ctx, source, p)
	if err != nil {
		return 0, err
	}
	defer e.probe.close()
	return e.offsetAfter(source, e.original.leading)
}

// offsetAfter returns where a line can be added so that it is the next statement after some.
func (e *editor) offsetAfter(source []byte, first firstStatements) (offset int, err error) {
	start := afterBOM(source)
	offset = start
	for range first.end {
		offset = nextLine(source, offset)
	}
	offset = max(offset, afterShebang(source), findCookie(source).lineEnd)

	// Before 3.8 a tree does not say where a statement ends, so try line by line.
	const maxTries = 100
	want := slices.Insert(slices.Clone(e.original.statements), first.count, "Pass()")
	for range maxTries {
		head := source[:offset]
		if offset > start {
			head = endLine(head, "\n")
		}
		got, err := e.outline(slices.Concat(head, []byte("pass\n"), source[offset:]))
		if err == nil && slices.Equal(got.statements, want) {
			return offset, nil
		}
		if e.probe.ended() {
			return 0, err
		}
		if offset == len(source) {
			break
		}
		offset = nextLine(source, offset)
	}
	return 0, errors.New("no line can go before its code: that code shares a line with the docstring " +
		"or a __future__ import, or the encoding is not a superset of ASCII")
}

// Recode returns the same program saved another way. The codec "utf-8-sig" gives
// it a BOM. The codec "latin-1" gives it that cookie and a comment with a byte
// over 0x7f, and turns characters that Latin-1 lacks into escapes. The interpreter
// confirms that it starts the result, and that the syntax tree is the same.
func Recode(ctx context.Context, source []byte, p Python, codec string) ([]byte, error) {
	if codec != "utf-8-sig" && codec != "latin-1" {
		return nil, fmt.Errorf("cannot recode to %q: use utf-8-sig or latin-1", codec)
	}
	e, err := newEditor(ctx, source, p)
	if err != nil {
		return nil, err
	}
	defer e.probe.close()
	text, err := decode(e.probe, source, e.encoding)
	if err != nil {
		return nil, err
	}

	candidates := [][]byte{withBOM([]byte(text))}
	if codec == "latin-1" {
		// Python 2's strings are the file's bytes, so there those must stay.
		candidates = [][]byte{withLatin1Cookie(toLatin1(text)), withLatin1Cookie(source[afterBOM(source):])}
	}
	var why error
	for _, candidate := range candidates {
		err := e.checkSameProgram(candidate)
		if err == nil {
			return candidate, nil
		}
		if e.probe.ended() {
			return nil, err
		}
		if why == nil {
			why = err
		}
	}
	return nil, fmt.Errorf("it cannot be saved as %s, which would change a name or a literal string: %w", codec, why)
}

func withBOM(source []byte) []byte {
	return append([]byte(bom), renameCookie(source, "utf-8")...)
}

func withLatin1Cookie(source []byte) []byte {
	newline := "\n"
	if bytes.HasSuffix(source[:nextLine(source, 0)], []byte("\r\n")) {
		newline = "\r\n"
	}
	if findCookie(source).name == "" {
		at := afterShebang(source)
		source = slices.Concat(endLine(source[:at], newline), []byte("# coding: latin-1"+newline), source[at:])
	}
	return slices.Concat(endLine(renameCookie(source, "latin-1"), newline), []byte("# caf\xe9"+newline))
}

func renameCookie(source []byte, name string) []byte {
	c := findCookie(source)
	if c.name == "" {
		return source
	}
	return slices.Concat(source[:c.nameStart], []byte(name), source[c.nameStart+len(c.name):])
}

// endLine adds newline to a last line that is unfinished.
func endLine(source []byte, newline string) []byte {
	if n := len(source); n == 0 || source[n-1] == '\n' || source[n-1] == '\r' {
		return source
	}
	return slices.Concat(source, []byte(newline))
}

// toLatin1 uses escapes that mean the same in comments and in ordinary strings.
func toLatin1(text string) []byte {
	encoded := make([]byte, 0, utf8.RuneCountInString(text))
	for _, r := range text {
		switch {
		case r <= 0xff:
			encoded = append(encoded, byte(r))
		case r <= 0xffff:
			encoded = fmt.Appendf(encoded, `\u%04x`, r)
		default:
			encoded = fmt.Appendf(encoded, `\U%08x`, r)
		}
	}
	return encoded
}

// An outline is a program's top-level statements.
type outline struct {
	statements []string // their syntax trees, without positions
	// leading holds those that must stay first: the docstring and __future__ imports. imports adds all imports that follow.
	leading, imports firstStatements
}

type firstStatements struct {
	count int
	end   int // a line that they reach at least
}

// An editor compares altered copies of a source with the original.
type editor struct {
	probe    *probe
	encoding string
	original outline
}

func newEditor(ctx context.Context, source []byte, p Python) (*editor, error) {
	// Past any link, since a virtual environment may have come with the subject.
	probe, err := startProbe(ctx, resolve(p.Path), p.Flags, probeEnv(nil), defaultLimits())
	if err != nil {
		return nil, err
	}
	e := &editor{probe: probe}
	if e.encoding, err = e.checkStarts(source); err == nil {
		e.original, err = e.outline(source)
	}
	if err != nil {
		probe.close()
		return nil, fmt.Errorf("it cannot be edited: %w", err)
	}
	return e, nil
}

func (e *editor) checkStarts(source []byte) (encoding string, err error) {
	var reading Reading
	switch err := examine(e.probe, &reading, content.Content{Data: source}, Options{}); {
	case err != nil:
		return "", err
	case reading.Refusal != nil:
		return "", errors.New(reading.Refusal.Reason)
	case reading.Encoding == "":
		return "", errors.New("it is bytecode or a zip archive, not source text")
	}
	return reading.Encoding, nil
}

func (e *editor) checkSameProgram(source []byte) error {
	if _, err := e.checkStarts(source); err != nil {
		return err
	}
	got, err := e.outline(source)
	if err == nil && !slices.Equal(got.statements, e.original.statements) {
		return errors.New("the syntax tree differs")
	}
	return err
}

func (e *editor) outline(source []byte) (outline, error) {
	if err := e.probe.give(source); err != nil {
		return outline{}, err
	}
	answer, err := e.probe.call("outline", "outline")
	if err != nil {
		return outline{}, err
	}
	o := outline{statements: answer[4:]}
	for i, number := range []*int{&o.leading.count, &o.leading.end, &o.imports.count, &o.imports.end} {
		*number, _ = strconv.Atoi(answer[i])
	}
	return o, nil
}
