package expr

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/format"
)

// maxShown is how many bytes of a value a message shows.
const maxShown = 120

// repr is Python's, exactly.
func (m *machine) repr(value any) string {
	w := reprWriter{m: m}
	w.value(value)
	return string(w.out)
}

// show is repr for a message: short, and possible for every value.
func show(value any) string {
	var w reprWriter
	w.value(value)
	if !w.full() {
		return string(w.out)
	}
	shown := shorten(string(w.out), maxShown)
	if text, ok := value.(string); ok {
		return fmt.Sprintf("%s (%d characters)", shown, charCount(text))
	}
	if n, _ := size(value); n > 1 {
		return fmt.Sprintf("%s (%d items)", shown, n)
	}
	return shown
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "..."
}

// A reprWriter with a machine is exact and pays its way. One without stops once it is full.
type reprWriter struct {
	m   *machine
	out []byte
}

func (w *reprWriter) full() bool { return w.m == nil && len(w.out) > maxShown }

func (w *reprWriter) write(text string) {
	if w.m != nil {
		w.m.reserve(len(text), 2)
	}
	w.out = append(w.out, text...)
}

// approximate writes text into a message. An exact repr has to refuse.
func (w *reprWriter) approximate(text string, why refusal) {
	if w.m != nil {
		panic(why)
	}
	w.write(text)
}

func (w *reprWriter) value(value any) {
	switch v := value.(type) {
	case nil:
		w.write("None")
	case bool:
		if v {
			w.write("True")
		} else {
			w.write("False")
		}
	case int64:
		w.write(strconv.FormatInt(v, 10))
	case *big.Int:
		w.bigInt(v)
	case float64:
		w.spend(4)
		w.write(reprFloat(v))
	case string:
		w.text(v)
	case class:
		w.write("<class '" + string(v) + "'>")
	case *iterator:
		w.approximate("<"+string(v.kind)+">", "an iterator has no stable text; make it a list")
	case span:
		w.write(fmt.Sprintf("range(%d, %d", v.start, v.stop))
		if v.step != 1 {
			w.write(fmt.Sprintf(", %d", v.step))
		}
		w.write(")")
	default:
		w.container(value)
	}
}

func (w *reprWriter) spend(steps int) {
	if w.m != nil {
		w.m.spend(steps)
	}
}

func (w *reprWriter) bigInt(n *big.Int) {
	if n.BitLen() > maxDecimalBits {
		w.approximate(fmt.Sprintf("<an integer of %d bits>", n.BitLen()), errManyDigits)
		return
	}
	w.spend(n.BitLen() / 4)
	w.write(n.String())
}

func (w *reprWriter) text(text string) {
	if w.m == nil && len(text) > 2*maxShown {
		text = shorten(text, 2*maxShown)
	}
	w.spend(len(text) / 4)
	w.write(quoteText(text, '\''))
}

func (w *reprWriter) container(value any) {
	n, _ := size(value)
	list := func(opening, closing string, item func(int)) {
		if w.m != nil {
			w.m.descend()
			defer w.m.ascend()
		}
		w.write(opening)
		for i := 0; i < n && !w.full(); i++ {
			if i > 0 {
				w.write(", ")
			}
			item(i)
		}
		w.write(closing)
	}
	switch v := value.(type) {
	case []any:
		list("[", "]", func(i int) { w.value(v[i]) })
	case *format.List:
		list("[", "]", func(i int) { w.value(v.At(i)) })
	case tuple:
		closing := ")"
		if n == 1 {
			closing = ",)"
		}
		list("(", closing, func(i int) { w.value(v[i]) })
	case view:
		list(string(v.kind)+"([", "])", func(i int) { w.value(v.at(i)) })
	case *set:
		if n == 0 {
			w.write("set()")
			return
		}
		if n > 1 {
			w.approximate("", errSetOrder)
		}
		list("{", "}", func(i int) { w.value(v.keys[i]) })
	default:
		d, ok := asMapping(value)
		if !ok {
			w.approximate(fmt.Sprintf("<%T>", value), "a value is not one of Python's")
			return
		}
		list("{", "}", func(i int) {
			key, item := d.entry(i)
			w.value(key)
			w.write(": ")
			w.value(item)
		})
	}
}

func reprFloat(f float64) string {
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case magnitude >= 1e16 || f != 0 && magnitude < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case isWhole(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// quoteText uses the preferred quotation mark, unless the other one saves escaping.
func quoteText(text string, quote byte) string {
	if other := '"' + '\'' - quote; strings.IndexByte(text, quote) >= 0 && strings.IndexByte(text, other) < 0 {
		quote = other
	}
	out := append(make([]byte, 0, len(text)+2), quote)
	for r := range chars(text) {
		switch {
		case r == rune(quote) || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return string(append(out, quote))
}
