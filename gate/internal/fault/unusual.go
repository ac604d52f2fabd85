package fault

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the kinds in which an input is valid, and rare.

// giving returns the trial in which each field for which there is a new text has that.
func (in *input) giving(what string, with func(f sample.Field) (text string, changes bool)) Trial {
	edit := replacing(func(_ int, f sample.Field) (string, bool) { return with(f) })
	return in.try(what, answer{valid: true, edit: edit})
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
		trial := in.try(what, answer{valid: true, edit: func(data []byte) []byte {
			switch s := sample.Read(data); {
			case at >= len(s.Fields) || s.Fields[at].Numeric != f.Numeric:
				return data // This is the answer to a later call, and has another shape.
			case text == "null":
				return s.Null(at)
			default:
				return s.Replace(at, text)
			}
		}})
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

// isWhole reports whether a field is a whole number that may grow without limit.
func isWhole(f sample.Field) bool { return f.Kind == sample.Count || f.Kind == sample.Amount }

func zero(in *input) []Trial {
	if in.use.Path == "/proc/stat" || in.use.Path == "/proc/uptime" {
		return nil // The time since the boot is never 0.
	}
	mayBeZero := func(f sample.Field) bool { return mayBeUnset(f) && f.Value() != 0 && !neverZero().MatchString(f.Key) }
	trials := in.inTurn("0", mayBeZero)
	if len(trials) > 1 {
		trials = append(trials,
			in.giving("gave 0 for every number", func(f sample.Field) (string, bool) { return "0", mayBeZero(f) }))
	}
	return trials
}

func huge(in *input) []Trial {
	const large = "9007199254740993" // It fits in 64 bits, and not in a float.
	if !slices.ContainsFunc(in.fields(), isWhole) {
		return nil
	}
	return []Trial{
		in.giving("gave "+large+" for every count", func(f sample.Field) (string, bool) { return large, isWhole(f) }),
	}
}

func null(in *input) []Trial {
	if in.sample().Format != sample.JSON {
		return nil
	}
	return in.inTurn("null", mayBeUnset)
}

func emptyList(in *input) []Trial {
	if in.sample().Format == sample.JSON {
		return in.inTurn("[]", func(f sample.Field) bool { return f.Kind == sample.List })
	}
	if _, isTable := in.sample().WithoutRows(); !isTable || in.class == socket || in.fields() == nil {
		return nil
	}
	return in.only("gave its headings and no rows", answer{valid: true, edit: func(data []byte) []byte {
		headings, _ := sample.Read(data).WithoutRows()
		return headings
	}})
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
		trial := in.giving(fmt.Sprintf("gave the name %s%s", quote.Clip(f.Text), awkward),
			func(other sample.Field) (string, bool) { return f.Text + awkward, other.Text == f.Text })
		apply := trial.Apply
		trial.Apply = func(spec *spec.Spec) {
			apply(spec)
			acceptLongerName(spec, f.Text)
		}
		trials = append(trials, trial)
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

// acceptLongerName lets the stubs answer a script that asks about what it has just been told of.
func acceptLongerName(config *spec.Spec, name string) {
	widen := func(pattern *string) { *pattern = strings.ReplaceAll(*pattern, name, name+"*") }
	config.Stubs = edited(config.Stubs, func(s *spec.Stub) { widen(&s.When) })
	config.HTTP = edited(config.HTTP, func(s *spec.HTTPStub) {
		widen(&s.URL)
		widen(&s.When)
	})
	config.Sockets = edited(config.Sockets, func(s *spec.SocketStub) { widen(&s.When) })
}

var commaAsSeparator = pattern(`\d,\S|\S,\d|=[-+]?[\d.]+,`)

func decimalComma(in *input) []Trial {
	isFraction := func(f sample.Field) bool { return f.Column > 0 && f.Kind.IsQuantity() && strings.Contains(f.Text, ".") }
	switch {
	case in.class != program || !slices.ContainsFunc(in.fields(), isFraction) || commaAsSeparator().Match(in.data):
		return nil
	case !in.localised && in.Named:
		return in.only("was called with a fixed locale, and so kept its decimal point", answer{valid: true})
	case !in.localised:
		return nil
	}
	return []Trial{in.giving("wrote decimal commas, as it may under the host's locale",
		func(f sample.Field) (string, bool) { return strings.Replace(f.Text, ".", ",", 1), isFraction(f) })}
}

// usesCalendar matches the names of the functions and programs that give a script the date.
var usesCalendar = pattern(`(?i)date|localtime|gmtime|strftime|strptime|mktime|calendar`)

// leapDay sets the clock. For an input that holds dates, it also moves those to that day.
func leapDay(in *input) []Trial {
	// At 11:00 it is that day in nearly every zone.
	day := time.Date(2028, time.February, 29, 11, 0, 0, 0, time.UTC)
	setClock := func(s *spec.Spec) { s.Clock.Set, s.Clock.Start = true, day.UnixNano() }
	if in.class == ownState && in.name == "clock" && (in.Named || usesCalendar().Match(in.Source)) {
		return []Trial{{
			What: "the date was 29 February 2028", Apply: setClock, Reached: func(*spec.Result) bool { return true },
		}}
	}
	namesDay := func(f sample.Field) bool {
		_, moves := f.OnDay(day)
		return moves
	}
	if !slices.ContainsFunc(in.fields(), namesDay) {
		return nil
	}
	trial := in.giving("gave 29 February 2028 for every date, and it was that day",
		func(f sample.Field) (string, bool) { return f.OnDay(day) })
	moveDates := trial.Apply
	trial.Apply = func(s *spec.Spec) {
		moveDates(s)
		setClock(s)
	}
	return []Trial{trial}
}
