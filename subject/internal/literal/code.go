package literal

import (
	"math"
	"strconv"
	"strings"

	"github.com/gate/gate/subject/internal/content"
)

// This file finds the numbers in code that holds no string or comment, and works out their products.

var codeToken = content.Pattern(`0[xXoObB][[:xdigit:]_]+|(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?\w*|` +
	`[$@]?\w+(?:\.\w+)*|\.\.|\*\*|<<|\S`)

// Code reads code that holds no string or comment.
func (s *Set) Code(text string) {
	if !strings.ContainsAny(text, "0123456789") {
		return
	}
	p := &products{Set: s, tokens: codeToken().FindAllString(text, -1)}
	for p.at < len(p.tokens) {
		start := p.at
		if _, ok := p.product(0); !ok {
			p.at = max(p.at, start+1)
		}
	}
}

// products reads expressions of literals alone. Each of its methods adds the literals that it passes.
type products struct {
	*Set
	tokens []string
	at     int
}

func (p *products) token(i int) string {
	if i < 0 || i >= len(p.tokens) {
		return ""
	}
	return p.tokens[i]
}

func (p *products) product(depth int) (value float64, ok bool) {
	// In x / 1024 / 1024 it is the whole divisor that matters.
	divides := p.token(p.at-1) == "/"
	value, ok = p.power(depth)
	for ok {
		operator := p.token(p.at)
		if operator != "*" && operator != "/" && operator != "<<" || divides && operator != "/" {
			break
		}
		p.at++
		next, isLiteral := p.power(depth)
		switch {
		case !isLiteral:
			p.number(value)
			return value, false
		case operator == "<<":
			value *= math.Pow(2, next)
		case operator == "*" || divides:
			value *= next
		default:
			value /= next
		}
	}
	if ok {
		p.number(value)
	}
	return value, ok
}

func (p *products) power(depth int) (value float64, ok bool) {
	value, ok = p.operand(depth)
	if operator := p.token(p.at); ok && (operator == "**" || operator == "^") {
		p.at++
		exponent, isLiteral := p.operand(depth)
		return math.Pow(value, exponent), isLiteral
	}
	return value, ok
}

func (p *products) operand(depth int) (value float64, ok bool) {
	const deepest = 8
	sign, before := 1.0, p.token(p.at-1)
	if _, isNumber := parseNumber(p.token(p.at + 1)); p.token(p.at) == "-" && isNumber && !endsOperand(before) {
		sign = -1
		p.at++
	}
	if value, ok = parseNumber(p.token(p.at)); ok {
		p.at++
		p.number(sign * value)
		return sign * value, true
	}
	if p.token(p.at) != "(" || depth >= deepest {
		return 0, false
	}
	p.at++
	value, ok = p.product(depth + 1)
	if !ok || p.token(p.at) != ")" {
		return 0, false
	}
	p.at++
	return value, true
}

// endsOperand reports whether a minus after a token would subtract.
func endsOperand(token string) bool {
	switch token {
	case "", "return", "if", "else", "and", "or", "in", "print", "exit":
		return false
	}
	last := token[len(token)-1]
	return isWordByte(last) || strings.IndexByte(")]}"+Gap, last) >= 0
}

func parseNumber(token string) (float64, bool) {
	if token == "" || !isDigit(token[0]) && token[0] != '.' {
		return 0, false
	}
	token = strings.TrimSuffix(token, "L")
	if whole, err := strconv.ParseUint(token, 0, 64); err == nil {
		return float64(whole), true
	}
	value, err := strconv.ParseFloat(strings.ReplaceAll(token, "_", ""), 64)
	return value, err == nil
}
