package expr

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/go-python/gpython/ast"
)

// numeral prepares a string for int() or float().
func (m *machine) numeral(text string) string {
	m.spend(4 + len(text))
	// Unlike strip(), these leave the ASCII separators 0x1c to 0x1f alone.
	text = strings.TrimFunc(text, unicode.IsSpace)
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsDigit(r) }) {
		panic(refuse("%s holds digits that are not ASCII, which are not supported", show(text)))
	}
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return unicode.ToLower(r)
	}, text)
}

func builtinInt(m *machine, a arguments) any {
	value, base := a.get(0, "", unbound{}), a.get(1, "base", unbound{})
	text, isText := value.(string)
	if base != (unbound{}) {
		if value == (unbound{}) {
			panic(typeError("int() missing string argument"))
		}
		radix := m.smallInt(base)
		if radix < 0 || radix == 1 || radix > 36 {
			panic(valueError("int() base must be >= 2 and <= 36, or 0"))
		}
		if !isText {
			panic(typeError("int() can't convert non-string with explicit base"))
		}
		return m.parseInt(text, radix)
	}
	switch v := asInt(value).(type) {
	case unbound:
		return int64(0)
	case int64, *big.Int:
		return v
	case float64:
		return floatToInt(v)
	case string:
		return m.parseInt(v, 10)
	}
	panic(typeError("int() argument must be a string or a real number, not '%s'", classOf(value)))
}

func (m *machine) parseInt(text string, base int) any {
	digits, sign := m.numeral(text), ""
	if strings.HasPrefix(digits, "-") || strings.HasPrefix(digits, "+") {
		sign, digits = digits[:1], digits[1:]
	}
	radix, valid := base, true
	if len(digits) > 1 && digits[0] == '0' {
		if i := strings.IndexByte("box", digits[1]); i >= 0 && (base == 0 || base == [...]int{2, 8, 16}[i]) {
			radix, digits = [...]int{2, 8, 16}[i], strings.TrimPrefix(digits[2:], "_")
		} else if base == 0 {
			valid = strings.Trim(digits, "0_") == ""
		}
	}
	if radix == 0 {
		radix = 10
	}
	if len(digits) > 4300 {
		panic(errManyDigits)
	}
	valid = valid && !strings.ContainsAny(digits, "+-") && !strings.Contains("_"+digits+"_", "__")
	m.reserve(len(digits), 1)
	if n, ok := new(big.Int).SetString(sign+strings.ReplaceAll(digits, "_", ""), radix); ok && valid {
		return shrink(n)
	}
	panic(valueError("invalid literal for int() with base %d: %s", base, show(text)))
}

var floatPattern = sync.OnceValue(func() *regexp.Regexp {
	const digits = `\d(_?\d)*`
	return regexp.MustCompile(
		`^[+-]?(inf|infinity|nan|(` + digits + `(\.(` + digits + `)?)?|\.` + digits + `)(e[+-]?` + digits + `)?)$`)
})

func builtinFloat(m *machine, a arguments) any {
	value := a.get(0, "", 0.0)
	if isNumber(value) {
		return toFloat(value)
	}
	text, ok := value.(string)
	if !ok {
		panic(typeError("float() argument must be a string or a real number, not '%s'", classOf(value)))
	}
	numeral := m.numeral(text)
	if !floatPattern().MatchString(numeral) {
		panic(valueError("could not convert string to float: %s", show(text)))
	}
	if strings.HasSuffix(numeral, "nan") {
		return math.NaN()
	}
	// The only error left is overflow, where infinity is Python's answer too.
	f, _ := strconv.ParseFloat(strings.ReplaceAll(numeral, "_", ""), 64)
	return f
}

func builtinRound(m *machine, a arguments) any {
	number, digits := asInt(a.at(0)), a.get(1, "ndigits", nil)
	if !isNumber(number) {
		panic(typeError("type %s doesn't define __round__ method", classOf(number)))
	}
	f, isFloat := number.(float64)
	if digits == nil {
		if isFloat {
			return floatToInt(math.RoundToEven(f))
		}
		return number
	}
	places := m.smallInt(digits)
	switch {
	case !isFloat && places >= 0, isFloat && (!isFinite(f) || places > 323):
		return number
	case !isFloat:
		return shrink(m.roundToPower(new(big.Rat).SetInt(widen(number)), -places))
	case places >= 0:
		// strconv rounds the exact binary value, half to even, as CPython does.
		text := strconv.FormatFloat(f, 'f', places, 64)
		m.spend(8 + 4*len(text))
		f, _ = strconv.ParseFloat(text, 64)
		return f
	}
	return math.Copysign(toFloat(m.roundToPower(new(big.Rat).SetFloat64(f), min(-places, 309))), f)
}

// roundToPower rounds x to a multiple of 10**exponent, half to even.
func (m *machine) roundToPower(x *big.Rat, exponent int) *big.Int {
	unit := widen(m.integerOperator(ast.Pow, int64(10), int64(exponent)))
	divisor := new(big.Int).Mul(unit, x.Denom())
	m.spend(16 + len(x.Num().Bits())*len(divisor.Bits())/4)
	m.reserve(4+len(x.Num().Bits()), 8)
	quotient, remainder := new(big.Int).DivMod(x.Num(), divisor, new(big.Int))
	if half := remainder.Lsh(remainder, 1).Cmp(divisor); half > 0 || half == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient.Mul(quotient, unit)
}
