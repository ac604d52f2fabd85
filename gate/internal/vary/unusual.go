package vary

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the kinds in which an input is valid, and rare.

// giving returns the trial in which a rule changes the fields.
func (in *input) giving(what string, rule fieldRule, more ...experiment.Edit) Trial {
	return in.try(what, experiment.Reply{Valid: true, Change: everyField{rule}}, more...)
}

// changedBy reports whether a rule changes any field.
func (in *input) changedBy(rule fieldRule) bool {
	return slices.ContainsFunc(in.fields(), func(f sample.Field) bool {
		_, changes := rule.text(f)
		return changes
	})
}

// inTurn returns a trial for each field that passes a test. One item of a list stands for all.
func (in *input) inTurn(text string, chosen func(sample.Field) bool) (trials []Trial) {
	const most = 1000
	done := map[string]bool{}
	for at, f := range in.fields() {
		if !chosen(f) || done[f.Label] || len(trials) == most {
			continue
		}
		done[f.Label] = true
		what := strings.TrimSuffix("gave "+text+" for "+quote.Clip(f.Label), " for ")
		trial := in.try(what, experiment.Reply{Valid: true, Change: oneField{at, f.Numeric, text}})
		trial.rank = 2
		if divisor().MatchString(f.Key) {
			trial.rank = 1
		}
		trials = append(trials, trial)
	}
	return trials
}

var (
	// divisor only says which trials come first.
	divisor = pattern(`(?i)total|size|max|limit|count|capacity|swap`)
	// No running host lacks memory.
	neverZero = pattern(`^(?:MemTotal|Mem|Mem total)$`)
)

// mayBeUnset reports whether a source could give 0 or null for a field. A Unix time is 0 for what has never happened.
func mayBeUnset(f sample.Field) bool {
	return f.Numeric &&
		(f.Kind.IsQuantity() || f.Kind == sample.State || f.Kind == sample.Date && sample.IsTime(f.Value()))
}

func mayBeZero(f sample.Field) bool {
	return mayBeUnset(f) && f.Value() != 0 && !neverZero().MatchString(f.Key)
}

// isWhole reports whether a field is a whole number that may grow without limit.
func isWhole(f sample.Field) bool { return f.Kind == sample.Count || f.Kind == sample.Amount }

func zero(in *input) []Trial {
	if in.use.Path == "/proc/stat" || in.use.Path == "/proc/uptime" {
		return nil // The time since the boot is never 0.
	}
	trials := in.inTurn("0", mayBeZero)
	if len(trials) > 1 {
		trials = append(trials, in.giving("gave 0 for every number", zeros{}))
	}
	return trials
}

func huge(in *input) []Trial {
	const large = "9007199254740993" // It fits in 64 bits, and not in a float.
	if !slices.ContainsFunc(in.fields(), isWhole) {
		return nil
	}
	return []Trial{in.giving("gave "+large+" for every count", counts{large})}
}

func null(in *input) []Trial {
	if in.sample().Format != sample.JSON {
		return nil
	}
	trials, done := in.inTurn("null", mayBeUnset), map[string]bool{}
	for _, part := range in.sample().Parts() {
		if part.IsObject && !done[part.Name] && len(done) < maxEach && holdsWord(in.Source, part.Name) && in.fields() != nil {
			done[part.Name] = true
			trials = append(trials, in.spliced("gave null for the object "+quote.Clip(part.Name), part.Null))
		}
	}
	return trials
}

func emptyList(in *input) []Trial {
	if in.sample().Format == sample.JSON {
		return in.inTurn("[]", func(f sample.Field) bool { return f.Kind == sample.List })
	}
	if _, isTable := in.sample().WithoutRows(); !isTable || in.Class == experiment.Socket || in.fields() == nil {
		return nil
	}
	return in.only("gave its headings and no rows", experiment.Reply{Valid: true, Change: noRows{}})
}

// awkward is put after a name. Each of its characters needs care in some format.
const awkward = `"é\x`

// quotes changes the names that the script passes on to its output.
func quotes(in *input) (trials []Trial) {
	const most = 8
	var printed []byte
	for _, stream := range in.Result.Streams() {
		printed = append(printed, stream.Data[:min(len(stream.Data), maxSampleBytes)]...)
	}
	passedOn := map[string]bool{}
	for _, word := range sample.Words(string(printed), 10*sample.MaxFields) {
		passedOn[word] = true
	}
	done := map[string]bool{}
	for _, f := range in.fields() {
		place := fmt.Sprint(f.Label, f.IsKey)
		if f.Column > 0 {
			place = fmt.Sprint(f.Column)
		}
		first := strings.Join(sample.Words(f.Text, 1), "")
		if f.Kind != sample.Name || done[place] || len(trials) == most || !passedOn[first] || !in.mayBeAnyName(f) {
			continue
		}
		done[place] = true
		trials = append(trials, in.giving(fmt.Sprintf("gave the name %s%s", quote.Clip(f.Text), awkward),
			renamed{f.Text, f.Text + awkward}, experiment.LongerName{Name: f.Text}))
	}
	return trials
}

// mayBeAnyName reports whether a name is one that somebody chose, and not a part of the source's own language.
func (in *input) mayBeAnyName(f sample.Field) bool {
	isGiven := slices.ContainsFunc(in.Result.Effects.Uses, func(u spec.Use) bool {
		return slices.Contains(strings.Split(u.Path, "/"), strings.TrimPrefix(f.Text, "/dev/"))
	})
	if isGiven || holdsWord(in.Source, f.Text) {
		return false
	}
	if f.Column == 0 {
		return true // The sample escapes it.
	}
	// A source that puts names in quotes or in markup escapes them, and the kernel's names for its counters are fixed.
	return !bytes.ContainsAny(in.data, `"<`) &&
		!slices.Contains([]string{"/proc/meminfo", "/proc/stat", "/proc/vmstat"}, in.use.Path)
}

func holdsWord(text []byte, word string) bool {
	if word == "" {
		return false
	}
	isPart := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])))
	}
	for from := 0; ; from++ {
		at := bytes.Index(text[from:], []byte(word))
		from += at
		if at < 0 {
			return false
		} else if !isPart(from-1) && !isPart(from+len(word)) {
			return true
		}
	}
}

var commaAsSeparator = pattern(`\d,\S|\S,\d|=[-+]?[\d.]+,`)

func decimalComma(in *input) []Trial {
	switch {
	case in.Class == ownState && in.name == "locale" && !in.StatesLocale && commaLocale() != "":
		locale := experiment.Variables{Changes: []string{"LANG=" + commaLocale()}}
		return []Trial{{What: "the locale was " + commaLocale(), Edits: []experiment.Edit{locale}}}
	case in.Class != experiment.Program || !in.changedBy(decimalCommas{}) || commaAsSeparator().Match(in.data):
		return nil
	case !in.localised && in.Named:
		return in.only("was called with a fixed locale, and so kept its decimal point", experiment.Reply{Valid: true})
	case !in.localised:
		return nil
	}
	return []Trial{in.giving("wrote decimal commas, as it may under the host's locale", decimalCommas{})}
}

// usesCalendar matches the names of the functions and programs that give a script the date.
var usesCalendar = pattern(`(?i)date|localtime|gmtime|strftime|strptime|mktime|calendar`)

// leapDay sets the clock. For an input that holds dates, it also moves those to that day.
func leapDay(in *input) []Trial {
	// At 11:00 it is that day in nearly every zone.
	day := time.Date(2028, time.February, 29, 11, 0, 0, 0, time.UTC)
	setClock := experiment.SetClock{At: day}
	switch {
	case in.Class == ownState && in.name == "clock" && (in.Named || usesCalendar().Match(in.Source)):
		return []Trial{{What: "the date was 29 February 2028", Edits: []experiment.Edit{setClock}}}
	case in.changedBy(onDay{day}):
		return []Trial{in.giving("gave 29 February 2028 for every date, and it was that day", onDay{day}, setClock)}
	}
	return nil
}
