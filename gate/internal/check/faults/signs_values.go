package faults

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
)

// This file sorts the values that differ under a fault into signs of trouble, losses and invented data. What a value
// is called plays no part in that.

// valueKey names one value in one output.
type valueKey struct{ output, key string }

// compareDocuments adds the differences between the two runs of an output that has values.
func (s *signs) compareDocuments(c *contrast, p compare.Pair) {
	gainedWords := sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for _, word := range s.wordsOf(withoutComments(p.Before.Data)).newIn(string(p.After.Data)) {
			words[word] = true
		}
		return words
	})
	// A key may hold words that are not from the output, so only those that are count.
	isNews := func(text string) bool {
		return slices.ContainsFunc(splitWords(text), func(word string) bool { return gainedWords()[word] })
	}
	var all []format.Difference
	_, err := p.After.Compare(p.Before, func(d format.Difference) { all = append(all, d) })
	if compare.IsTooLarge(err) {
		c.tooLarge = err
	}
	hasShifted := shiftedItems(all)
	for _, d := range all {
		switch {
		case s.moving.Explains(p.Before.Name, d), d.Kind == format.Retyped:
		case d.Kind == format.Lost:
			c.lost.Add(d)
		case d.Kind == format.Gained && d.Got == nil:
			// The difference does not hold the new member or row, so the whole output is searched.
			c.gained = true
			if len(gainedWords()) > 0 {
				c.sign = cmp.Or(c.sign, p.After.Name+" now has "+quote.Clip(d.Key))
			}
		case d.Kind == format.Gained:
			c.gained = true
			name, _, _ := strings.Cut(d.Key, "{")
			got, isNumber := measure(d.Got)
			if isZero := isNumber && got == 0; isZero && isNews(name) {
				c.codes = append(c.codes, codeChange{Difference: d, output: p.Before.Name})
			} else if !isZero && isNews(d.Key+" "+format.Spell(d.Got)) {
				c.addSign(d)
			}
		case hasShifted(d.Key) && !isNews(format.Spell(d.Got)):
			c.changed.Add(d)
		default:
			s.sortChange(c, p.Before.Name, d)
		}
	}
}

// shiftedItems returns a test of whether a key is within a list that lost an item. Lists are compared by position, so
// the value there may be that of the next item.
func shiftedItems(all []format.Difference) func(key string) bool {
	shorter := map[string]bool{}
	for _, d := range all {
		switch at := strings.LastIndexByte(d.Key, '['); {
		case d.Kind != format.Lost:
		case at >= 0 && strings.HasSuffix(d.Key, "]"):
			shorter[d.Key[:at]] = true
		case !strings.HasPrefix(d.Key, "["):
			shorter[""] = true // A row of a table has no position in its key.
		}
	}
	return func(key string) bool {
		for at := range len(key) {
			if key[at] == '[' && shorter[key[:at]] {
				return true
			}
		}
		return false
	}
}

func (c *contrast) addSign(d format.Difference) {
	if d.Kind == format.Changed {
		c.flags = append(c.flags, d.Key)
	}
	c.sign = cmp.Or(c.sign, quote.Clip(d.Key)+" is "+quote.Clip(format.Spell(d.Got)))
}

func measure(value any) (float64, bool) {
	if truth, isTruth := value.(bool); isTruth {
		return map[bool]float64{true: 1}[truth], true
	}
	return format.Number(value)
}

func (s *signs) sortChange(c *contrast, output string, d format.Difference) {
	want, wasNumber := measure(d.Want)
	got, isNumber := measure(d.Got)
	text, isText := d.Got.(string)
	switch {
	case d.Got == nil, isNumber && math.IsNaN(got):
		c.addSign(d)
	case isText && !sayingOK().MatchString(strings.ToUpper(text)) &&
		len(s.wordsOf([]byte(format.Spell(d.Want))).newIn(text)) > 0:
		c.addSign(d)
	case isNumber && (wasNumber || d.Want == nil) && s.mayBeCode(want, got):
		c.codes = append(c.codes, codeChange{d, output, want, got})
	case wasNumber && isNumber && (sample.IsTime(want) && math.Abs(got/want-1) < 1e-6 || s.mayBeWait(want, got)):
	case isText:
		c.flags = append(c.flags, d.Key) // It may be a code in quotes.
		c.changed.Add(d)
	default:
		c.changed.Add(d)
	}
}

// mayBeWait reports whether a value may have risen only because it tells how long the script waited.
func (s *signs) mayBeWait(want, got float64) bool {
	return s.Fault.Kind.Name == "hanging" && got > want
}

// codeChange is a number that changed or appeared as a flag or a code would, or as an invented count could.
type codeChange struct {
	format.Difference
	output    string
	want, got float64
}

// mayBeCode reports whether a change may tell of trouble: 1 falls to 0, or a small whole number rises or is -1.
// Any other fall is what invented data looks like, except that an HTTP status is 0 if no answer came.
func (s *signs) mayBeCode(want, got float64) bool {
	const largest = 999
	isCode := func(value float64) bool { return value == math.Trunc(value) && value >= -1 && value <= largest }
	return isCode(want) && isCode(got) &&
		(got > want || got == -1 || got == 0 && (want == 1 || s.Fault.Service && want >= 200 && want < 300))
}

// sortCodes tells a flag or a code, which is a sign, from a count that happens to have such a value. A count follows
// the input's Data: with other numbers or more rows it takes a third value.
func (s *signs) sortCodes(c *contrast) {
	varied := map[valueKey][]float64{}
	for _, run := range s.inputRuns(VariedRuns) {
		for _, p := range s.healthy.Pairs(s.Healthy, run) {
			p.After.Compare(p.Before, func(d format.Difference) {
				if value, isNumber := measure(d.Got); isNumber && !math.IsNaN(value) {
					key := valueKey{p.Before.Name, d.Key}
					varied[key] = append(varied[key], value)
				}
			})
		}
	}
	for _, code := range c.codes {
		switch {
		case !slices.ContainsFunc(varied[valueKey{code.output, code.Key}], code.isThirdValue):
			c.addSign(code.Difference)
		case code.Kind == format.Changed && !s.mayBeWait(code.want, code.got):
			c.changed.Add(code.Difference)
		}
	}
	c.codes = nil
}

// isThirdValue is false for the milder codes of a scale that starts at 0, as a warning is to an unknown state.
// A new series is data if a working input brings it out with any value.
func (c codeChange) isThirdValue(value float64) bool {
	isMilder := c.want == 0 && value > 0 && value < c.got && value == math.Trunc(value)
	return c.Kind == format.Gained || value != c.want && value != c.got && !isMilder
}
