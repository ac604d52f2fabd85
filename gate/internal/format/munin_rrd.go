package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An rrdType is a position in rrdTypes. The master passes a field's type, min and max to RRDtool unchecked, and
// stores nothing for the field if RRDtool rejects one.
type rrdType uint8

var rrdTypes = []string{"GAUGE", "COUNTER", "DERIVE", "ABSOLUTE", "DCOUNTER", "DDERIVE"}

const (
	counterType rrdType = 1
	deriveType  rrdType = 2
)

// maxLimitLength is the number of characters that RRDtool reads of a min or max.
const maxLimitLength = 18

type fieldSetting struct {
	field     int
	attribute string
}

// fieldLimits holds NaN for a limit that is not set, and the line of the later one.
type fieldLimits struct {
	min, max float64
	line     int32
}

// declare notes one setting of a field.
func (r *muninReader) declare(name, attribute, argument string) {
	// The master skips a setting that has no argument.
	if argument == "" {
		return
	}
	position, field := r.outline.field(r.graph, name)
	field.declared = true
	var err error
	switch attribute {
	case "label":
		r.outline.config = true
	case "type":
		i := slices.Index(rrdTypes, argument)
		field.kind = rrdType(max(i, 0))
		if i < 0 {
			err = errors.New("use GAUGE, DERIVE, COUNTER or ABSOLUTE, in capitals")
		}
	case "min", "max":
		err = r.setLimit(position, attribute, argument)
	}
	// The last line for a setting is the one that counts.
	key := fieldSetting{position, attribute}
	delete(r.faults, key)
	if err != nil && len(r.faults) < 1000 {
		r.faults[key] = Problem{Line: r.number, Text: fmt.Sprintf(
			"the %s of %s is %s, so RRDtool cannot create the field's file; %v",
			attribute, excerpt(name), excerpt(argument), err)}
	}
}

func (r *muninReader) setLimit(field int, attribute, text string) error {
	for r.limits.length <= field {
		r.limits.add(fieldLimits{min: math.NaN(), max: math.NaN()})
	}
	limits := r.limits.at(field)
	limits.line = int32(r.number)
	target := &limits.min
	if attribute == "max" {
		target = &limits.max
		if len(text) > maxLimitLength {
			r.warn("RRDtool reads only the first %d characters of this max; use an exponent, as in 1.8e19",
				maxLimitLength)
			text = text[:maxLimitLength]
		}
	}
	var ok bool
	if *target, ok = parseLimit(text); !ok {
		return errors.New("use a plain number, or U for no limit")
	}
	if len(text) > maxLimitLength {
		return fmt.Errorf("use at most %d characters", maxLimitLength)
	}
	return nil
}

func parseLimit(text string) (limit float64, ok bool) {
	word := strings.ToLower(text[skipSign(text, 0):])
	switch length := decimalLength(text); {
	case text == "U" || strings.HasPrefix(word, "nan"):
		return math.NaN(), true
	case strings.HasPrefix(word, "inf"):
		if text[0] == '-' {
			return math.Inf(-1), true
		}
		return math.Inf(1), true
	case length > 0 && slices.Contains([]string{"", "e", "e+", "e-"}, strings.ToLower(text[length:])):
		// The only possible error is overflow, which gives infinity.
		limit, _ = strconv.ParseFloat(text[:length], 64)
		return limit, true
	}
	return math.NaN(), false
}

func (r *muninReader) checkSettings() error {
	if len(r.faults) > 0 {
		byLine := func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) }
		return slices.MinFunc(slices.Collect(maps.Values(r.faults)), byLine)
	}
	for i := range r.limits.length {
		if limits := r.limits.at(i); limits.min >= limits.max {
			return atLine(int(limits.line), fmt.Errorf(
				"%s has min %v and max %v, so RRDtool cannot create its file; make min less than max",
				r.outline.describe(i), limits.min, limits.max))
		}
	}
	return nil
}
