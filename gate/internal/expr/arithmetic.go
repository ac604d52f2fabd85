package expr

import (
	"math"
	"math/big"

	"github.com/go-python/gpython/ast"
)

// arithmetic applies op to two numbers. It is not ok for a bitwise operator on a float.
func (m *machine) arithmetic(op ast.OperatorNumber, a, b any) (result any, ok bool) {
	bitwise := op == ast.BitAnd || op == ast.BitOr || op == ast.BitXor
	if isInteger(a) && isInteger(b) {
		result = m.integerOperator(op, asInt(a), asInt(b))
		if bitwise && classOf(a) == "bool" && classOf(b) == "bool" {
			return truth(result), true
		}
		return result, true
	}
	if bitwise || op == ast.LShift || op == ast.RShift {
		return nil, false
	}
	return m.floatOperator(op, toFloat(a), toFloat(b)), true
}

func (m *machine) integerOperator(op ast.OperatorNumber, a, b any) any {
	if b == int64(0) && (op == ast.Div || op == ast.FloorDiv || op == ast.Modulo) {
		panic(raise("ZeroDivisionError", "division by zero"))
	}
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			if result, ok := smallOperator(op, x, y); ok {
				return result
			}
		}
	}
	x, y := widen(a), widen(b)
	m.spend(4 + len(x.Bits())*len(y.Bits())/8)
	switch {
	case op == ast.Div:
		return m.trueDivide(x, y)
	case op == ast.Pow && y.Sign() < 0:
		return m.floatOperator(op, toFloat(a), toFloat(b))
	}
	z := m.bigOperator(op, x, y)
	if z.BitLen() > maxIntBits {
		panic(errHugeInteger)
	}
	m.spend((len(x.Bits()) + len(y.Bits())) / 8)
	if !z.IsInt64() {
		m.reserve(4+cap(z.Bits()), 8)
	}
	return shrink(z)
}

// smallOperator is not ok where the result might overflow.
func smallOperator(op ast.OperatorNumber, x, y int64) (result any, ok bool) {
	within := func(limit int64) bool { return -limit < x && x < limit && -limit < y && y < limit }
	switch op {
	case ast.Add:
		return x + y, within(1 << 62)
	case ast.Sub:
		return x - y, within(1 << 62)
	case ast.Mult:
		return x * y, within(1 << 31)
	case ast.Div:
		return float64(x) / float64(y), within(1 << 53)
	case ast.FloorDiv:
		if x >= 0 && y > 0 {
			return x / y, true
		}
	case ast.Modulo:
		if x >= 0 && y > 0 {
			return x % y, true
		}
	}
	return nil, false
}

func (m *machine) bigOperator(op ast.OperatorNumber, x, y *big.Int) *big.Int {
	z := new(big.Int)
	switch op {
	case ast.Add:
		return z.Add(x, y)
	case ast.Sub:
		return z.Sub(x, y)
	case ast.Mult:
		return z.Mul(x, y)
	case ast.BitAnd:
		return z.And(x, y)
	case ast.BitOr:
		return z.Or(x, y)
	case ast.BitXor:
		return z.Xor(x, y)
	case ast.FloorDiv, ast.Modulo:
		// Go rounds toward zero, and Python down.
		quotient, remainder := z.QuoRem(x, y, new(big.Int))
		if remainder.Sign() == -y.Sign() {
			quotient.Sub(quotient, big.NewInt(1))
			remainder.Add(remainder, y)
		}
		if op == ast.Modulo {
			return remainder
		}
		return quotient
	}
	count := clampedInt(shrink(y))
	switch {
	case count < 0:
		panic(valueError("negative shift count"))
	case op == ast.RShift:
		return z.Rsh(x, uint(min(count, x.BitLen())))
	case op == ast.LShift && x.Sign() == 0:
		return z
	case op == ast.Pow && x.BitLen() <= 1:
		// For 0, 1 and -1, only the parity of a large exponent matters.
		return z.Exp(x, big.NewInt(min(int64(count), 2+int64(y.Bit(0)))), nil)
	case count > maxIntBits, op == ast.Pow && count*(x.BitLen()-1) > maxIntBits:
		panic(errHugeInteger)
	case op == ast.LShift:
		return z.Lsh(x, uint(count))
	}
	words := 1 + count*x.BitLen()/64
	m.spend(8 + words*words/16)
	return z.Exp(x, y, nil)
}

// trueDivide rounds once, where converting each side to a float first would round three times.
func (m *machine) trueDivide(x, y *big.Int) float64 {
	m.spend(32 + len(x.Bits())*len(y.Bits()) + len(x.Bits()) + len(y.Bits()))
	f, _ := new(big.Rat).SetFrac(x, y).Float64()
	if math.IsInf(f, 0) {
		panic(raise("OverflowError", "integer division result too large for a float"))
	}
	if (x.Sign() < 0) != (y.Sign() < 0) {
		return math.Copysign(f, -1)
	}
	return f
}

func (m *machine) floatOperator(op ast.OperatorNumber, x, y float64) float64 {
	switch op {
	case ast.Add:
		return x + y
	case ast.Sub:
		return x - y
	case ast.Mult:
		return x * y
	case ast.Pow:
		return m.floatPower(x, y)
	}
	if y == 0 {
		panic(raise("ZeroDivisionError", "float division by zero"))
	}
	if op == ast.Div {
		return x / y
	}
	// math.Mod loops once for each bit by which the magnitudes differ.
	_, high := math.Frexp(x)
	_, low := math.Frexp(y)
	m.spend(max(0, high-low) / 2)
	remainder := math.Mod(x, y)
	quotient := (x - remainder) / y
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if (y < 0) != (remainder < 0) {
		remainder, quotient = remainder+y, quotient-1
	}
	if op == ast.Modulo {
		return remainder
	}
	if quotient == 0 {
		return math.Copysign(0, x/y)
	}
	// The quotient is whole but for rounding error.
	floor := math.Floor(quotient)
	if quotient-floor > 0.5 {
		floor++
	}
	return floor
}

// floatPower gives the correctly rounded power. math.Pow can be several bits off what C's pow gives.
func (m *machine) floatPower(x, y float64) float64 {
	switch {
	case x == 0 && y < 0 && isFinite(y):
		panic(raise("ZeroDivisionError", "0.0 cannot be raised to a negative power"))
	case !isFinite(x) || !isFinite(y) || x == 0 || x == 1 || y == 0:
		return math.Pow(x, y)
	case x < 0 && !isWhole(y):
		panic(refusal("a fractional power of a negative number is complex, which is not supported"))
	case y == 0.5:
		return math.Sqrt(x)
	case !isWhole(y) || math.Abs(y) > 1<<16:
		panic(refusal(
			"the exponent of a float must be 0.5, or whole and at most 65536; raise both sides to a whole power"))
	}
	const precision = 256
	power := big.NewFloat(1).SetPrec(precision)
	square := big.NewFloat(x).SetPrec(precision)
	for n := int(math.Abs(y)); n > 0; n >>= 1 {
		m.spend(8)
		if n&1 == 1 {
			power.Mul(power, square)
		}
		square.Mul(square, square)
	}
	if y < 0 {
		power.Quo(big.NewFloat(1), power)
	}
	f, _ := power.Float64()
	if math.IsInf(f, 0) {
		panic(raise("OverflowError", "numerical result out of range"))
	}
	return f
}
