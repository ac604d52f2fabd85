package mask

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"
)

// A program is a pattern's compiled instructions, which package regexp does not expose.
type program struct {
	*syntax.Prog
	pattern *regexp.Regexp
	// shifted matches any one character and then the pattern, as its first group. That lets package regexp search
	// from the middle of the input and still see what ^ and \b need to see.
	shifted func() (*regexp.Regexp, error)

	// branchNumber numbers the instructions that choose between two paths, and branches counts them.
	branchNumber []int
	branches     int
	// ascii holds, for each instruction that reads a character, the ASCII characters that it accepts.
	ascii []asciiSet
	// Every match begins with prefix, and none begins at an ASCII character outside first.
	prefix []byte
	first  asciiSet
}

type asciiSet [2]uint64

func (s *asciiSet) has(c byte) bool { return s[c>>6&1]&(1<<(c&63)) != 0 }

// programs is keyed by the pattern's source, so it grows only with the number of distinct patterns.
var programs sync.Map

func programOf(pattern *regexp.Regexp) (*program, error) {
	if known, ok := programs.Load(pattern.String()); ok {
		return known.(*program), nil
	}
	p := &program{pattern: pattern}
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err == nil {
		p.Prog, err = syntax.Compile(tree.Simplify())
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %q is not in Go's syntax; compile it with regexp.Compile: %w", pattern, err)
	}
	p.shifted = sync.OnceValues(func() (*regexp.Regexp, error) {
		return regexp.Compile("(?s:.)(" + tree.String() + ")")
	})
	prefix, _ := p.Prefix()
	p.prefix = []byte(prefix)
	p.indexInstructions()
	p.findFirst(uint32(p.Start), make([]bool, len(p.Inst)))
	programs.Store(pattern.String(), p)
	return p, nil
}

func (p *program) indexInstructions() {
	p.branchNumber, p.ascii = make([]int, len(p.Inst)), make([]asciiSet, len(p.Inst))
	for pc := range p.Inst {
		switch inst := &p.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			p.branchNumber[pc] = p.branches
			p.branches++
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			for c := range rune(utf8.RuneSelf) {
				if inst.MatchRune(c) {
					p.ascii[pc][c>>6] |= 1 << (c & 63)
				}
			}
		}
	}
}

// findFirst follows every path from pc up to the first character that it reads.
func (p *program) findFirst(pc uint32, seen []bool) {
	if seen[pc] {
		return
	}
	seen[pc] = true
	switch inst := &p.Inst[pc]; inst.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		p.findFirst(inst.Out, seen)
		p.findFirst(inst.Arg, seen)
	case syntax.InstCapture, syntax.InstNop, syntax.InstEmptyWidth:
		p.findFirst(inst.Out, seen)
	case syntax.InstMatch:
		p.first = asciiSet{^uint64(0), ^uint64(0)}
	default:
		p.first[0] |= p.ascii[pc][0]
		p.first[1] |= p.ascii[pc][1]
	}
}
