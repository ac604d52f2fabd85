package sample

import (
	"regexp"
	"strings"
)

// This file decides what a field is. Its form comes first. A bare number has no form to go by, so its key decides.

// Kind says what a field means, and so which other values its source could give.
type Kind int

// The kinds of field.
const (
	Name    Kind = iota // a word that somebody may have chosen, or any other text
	Count               // a whole number that may grow without limit
	Amount              // the same, but it also falls as a matter of course, as free space does
	Measure             // a number with a fraction, a sign or natural bounds, such as a load or a temperature
	Percent
	ID      // it tells one thing from another: a process id, a port, an address, a version
	Date    // a date, a part of one, a time of day or a Unix time
	State   // one of a few words or codes that the source defines
	Heading // of a column
	List    // a list in JSON that is not empty
)

// IsQuantity reports whether a field of this kind is a number that says how much there is of something.
func (k Kind) IsQuantity() bool { return k == Count || k == Amount || k == Measure || k == Percent }

// keyWith returns the pattern for a key that has one of some words in it, as in "pid", "user_id" and "userId".
func keyWith(words string) func(key string) bool {
	whole, hump := pattern(`(?:^|[^a-zA-Z])(?i:`+words+`)(?:$|[^a-z])`), pattern(`([a-z])([A-Z])`)
	return func(key string) bool { return key != "" && whole().MatchString(hump().ReplaceAllString(key, "$1 $2")) }
}

var (
	isIDKey      = keyWith(`id|pid|ppid|uid|gid|port|version|index|serial|slot`)
	isDateKey    = keyWith(`year|month|day`)
	isStateKey   = keyWith(`status|state|health|code|type|level|stratum`)
	isPercentKey = keyWith(`percent|percentage|pct`)
	isMeasureKey = keyWith(`temp|temperature|time|timestamp|date`)
	isAmountKey  = keyWith(`depth|length|free|used|available|active|current|curr|pending|waiting|queued|size`)

	// IsBoundKey reports whether a key is that of a total or a limit, which the numbers beside it do not exceed.
	IsBoundKey = keyWith(`total|size|max|maximum|limit|capacity|blocks`)
	// IsSignedKey reports whether a key is that of a number which may be negative.
	IsSignedKey = keyWith(`offset|drift|skew|delta|diff|temp|temperature|freq|frequency|days|remaining`)

	// quantity matches a number and its unit. A number with a leading zero is an id or a part of a date.
	quantity = pattern(`^([-+]?(?:0|[1-9]\d*)(?:\.\d+)?)( ?%| ?°?[A-Za-z]{0,3}(?:/s)?)$`)
	// idForm matches addresses, versions and ids in hex.
	idForm = pattern(`^[^\pL]*$|^(?:0x)?[0-9A-Fa-f:-]{6,}$|^v?\d`)
	// stateForm matches capitals, a single letter, and the usual spellings of a truth value.
	stateForm = pattern(`^[\p{Lu}_.]+$|^.$|^(?i:true|false|yes|no|on|off|up|down)$`)
)

// IsTime reports whether a number is likely to be a Unix time of our days, in seconds or a smaller unit.
func IsTime(value float64) bool {
	for _, unit := range []float64{1, 1e3, 1e6, 1e9} {
		if value > 1.4e9*unit && value < 2.1e9*unit {
			return true
		}
	}
	return false
}

// asNumber narrows a field to the number that it starts with. The unit follows that number in the sample.
func (f Field) asNumber(number, unit string) Field {
	f.Text, f.Numeric, f.end = number, true, f.start+len(number)
	if !strings.HasPrefix(unit, " ") {
		f.Unit = unit
	}
	unit = strings.TrimSpace(unit)
	switch {
	case unit == "%" || strings.Contains(f.Key, "%") || isPercentKey(f.Key):
		f.Kind = Percent
	case isIDKey(f.Key):
		f.Kind = ID
	case isDateKey(f.Key) || unit == "" && IsTime(f.Value()):
		f.Kind = Date
	case isStateKey(f.Key):
		f.Kind = State
	case strings.ContainsAny(number, ".eE-+") || strings.HasPrefix(unit, "°") || isMeasureKey(f.Key):
		f.Kind = Measure
	case isAmountKey(f.Key):
		f.Kind = Amount
	default:
		f.Kind = Count
	}
	return f
}

// asWord gives a kind to a field that is not a number.
func (f Field) asWord() Field {
	switch {
	case matchesAll(dates(), f.Text):
		f.Kind = Date
	case idForm().MatchString(f.Text):
		f.Kind = ID
	case stateForm().MatchString(f.Text) || isStateKey(f.Key):
		f.Kind = State
	default:
		f.Kind = Name
	}
	return f
}

func matchesAll(p *regexp.Regexp, text string) bool {
	const longest = 50
	return text != "" && len(text) <= longest && p.FindString(text) == text
}
