package fault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
)

// This file holds the kinds in which an input is valid, and rare.

// pieces returns none for an input whose data is not to be changed.
func (in *input) pieces() []piece {
	if in.summary || in.failed && in.class == web || in.class == file && !in.use.Read {
		return nil
	}
	var pieces []piece
	withinFrame(in.sample, func(content []byte) []byte {
		pieces = piecesOf(content)
		return nil
	})
	return pieces
}

// giving returns the trial in which every piece that passes a test has another text.
func (in *input) giving(what string, chosen func(i int, p piece) bool, text func(piece) string) Trial {
	return in.try(what, answer{valid: true, edit: replacing(func(i int, p piece) (string, bool) {
		return text(p), chosen(i, p)
	})})
}

// inTurn returns a trial for each piece that passes a test. One item of a list in JSON stands for all.
func (in *input) inTurn(text string, chosen func(piece) bool) (trials []Trial) {
	const most = 1000
	done := map[string]bool{}
	for at, p := range in.pieces() {
		if !chosen(p) || done[p.label] || len(trials) == most {
			continue
		}
		done[p.label] = true
		what := strings.TrimSuffix("gave "+text+" for "+quote.Clip(p.label), " for ")
		trial := in.giving(what, func(i int, _ piece) bool { return i == at },
			func(piece) string { return text })
		if trial.rank = 2; divisor().MatchString(p.key) {
			trial.rank = 1
		}
		trials = append(trials, trial)
	}
	return trials
}

var (
	divisor = pattern(`(?i)total|size|max|limit|count|capacity|swap`)
	// No running host lacks memory.
	neverZero = pattern(`^(?:MemTotal|Mem|Mem total)$`)
)

func zero(in *input) []Trial {
	if in.use.Path == "/proc/stat" || in.use.Path == "/proc/uptime" {
		return nil // The time since the boot is never 0.
	}
	mayBeZero := func(p piece) bool { return p.isMeasure() && p.value() != 0 && !neverZero().MatchString(p.key) }
	trials := in.inTurn("0", mayBeZero)
	if len(trials) > 1 {
		trials = append(trials, in.giving("gave 0 for every number", func(_ int, p piece) bool { return mayBeZero(p) },
			func(piece) string { return "0" }))
	}
	return trials
}

func huge(in *input) []Trial {
	const large = "9007199254740993" // It fits in 64 bits, and not in a float.
	if !slices.ContainsFunc(in.pieces(), piece.isCount) {
		return nil
	}
	return []Trial{in.giving("gave "+large+" for every count", func(_ int, p piece) bool { return p.isCount() },
		func(piece) string { return large })}
}

func null(in *input) []Trial {
	// What names an item is always there.
	return in.inTurn("null", func(p piece) bool { return p.column == 0 && p.isMeasure() })
}

func emptyList(in *input) []Trial {
	if pieces := in.pieces(); len(pieces) == 0 || pieces[0].column == 0 {
		return in.inTurn("[]", func(p piece) bool { return p.kind == list })
	}
	if in.class == socket || headings(in.sample) == nil {
		return nil
	}
	return in.only("gave its headings and no rows", answer{valid: true, edit: headings})
}

// headings returns the first lines of a table that lists any number of things, or nil for anything else.
func headings(sample []byte) []byte {
	size, rows, width := 0, 0, 0
	for line := range bytes.Lines(sample) {
		fields := bytes.Fields(line)
		hasNumber := slices.ContainsFunc(tablePieces(string(line)), func(p piece) bool { return p.kind == number })
		switch {
		case rows == 0 && !hasNumber:
			size += len(line)
		case len(fields) == 0:
		case size == 0, rows > 0 &&
			len(fields) != width, bytes.HasSuffix(fields[0], []byte(":")), numberStart().Match(fields[0]):
			return nil // Its rows are fixed parts of one answer.
		default:
			rows, width = rows+1, len(fields)
		}
	}
	if rows < 2 {
		return nil
	}
	return sample[:size]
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
	for _, p := range field().FindAll(printed, 10*maxPieces) {
		passedOn[string(p)] = true
	}
	done := map[string]bool{}
	for _, p := range in.pieces() {
		place := fmt.Sprint(p.label, p.column, p.isKey)
		first := field().FindString(p.text)
		if p.kind != word || done[place] || len(trials) == most || !passedOn[first] || !in.mayBeAnyName(p) {
			continue
		}
		done[place] = true
		suffix := awkward
		if p.quoted {
			escaped, _ := json.Marshal(awkward)
			suffix = string(escaped[1 : len(escaped)-1])
		}
		trial := in.giving(fmt.Sprintf("gave the name %s%s", quote.Clip(p.text), awkward),
			func(_ int, other piece) bool { return other.kind == word && other.text == p.text },
			func(other piece) string { return other.text + suffix })
		apply := trial.Apply
		trial.Apply = func(spec *sandbox.Spec) {
			apply(spec)
			acceptLongerName(spec, p.text)
		}
		trials = append(trials, trial)
	}
	return trials
}

// fixedForm matches what no source would put a quote in: addresses, versions, ids in hex, and words for a state.
var fixedForm = pattern(`^[^\pL]*$|^(?:0x)?[0-9A-Fa-f:-]{6,}$|^v?\d|^[\p{Lu}_.]+$|^.$`)

// mayBeAnyName reports whether a word is a name that somebody chose, and not a part of the source's own language.
func (in *input) mayBeAnyName(p piece) bool {
	isGiven := slices.ContainsFunc(in.Result.Effects.Uses, func(u sandbox.Use) bool {
		return slices.Contains(strings.Split(u.Path, "/"), strings.TrimPrefix(p.text, "/dev/"))
	})
	if fixedForm().MatchString(p.text) || isGiven || holdsWord(in.Source, p.text) || bounded().MatchString(p.key) {
		return false
	}
	if p.quoted {
		return true
	}
	// A source that puts names in quotes or in XML escapes them, and the kernel's names for its counters are fixed.
	return !bytes.ContainsAny(in.sample, `"<`) &&
		!slices.Contains([]string{"/proc/meminfo", "/proc/stat", "/proc/vmstat"}, in.use.Path)
}

func holdsWord(text []byte, word string) bool {
	isPart := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])))
	}
	for from := 0; ; from++ {
		at := bytes.Index(text[from:], []byte(word))
		if from += at; at < 0 {
			return false
		} else if !isPart(from-1) && !isPart(from+len(word)) {
			return true
		}
	}
}

// acceptLongerName lets the stubs answer a script that asks about what it has just been told of.
func acceptLongerName(spec *sandbox.Spec, name string) {
	widen := func(pattern *string) { *pattern = strings.ReplaceAll(*pattern, name, name+"*") }
	spec.Stubs = edited(spec.Stubs, func(s *sandbox.Stub) { widen(&s.When) })
	spec.HTTP = edited(spec.HTTP, func(s *sandbox.HTTPStub) {
		widen(&s.URL)
		widen(&s.When)
	})
	spec.Sockets = edited(spec.Sockets, func(s *sandbox.SocketStub) { widen(&s.When) })
}

var commaAsSeparator = pattern(`\d,\S|\S,\d|=[-+]?[\d.]+,`)

func decimalComma(in *input) []Trial {
	isFraction := func(p piece) bool { return p.column > 0 && p.isMeasure() && strings.Contains(p.text, ".") }
	switch {
	case in.class != program || !slices.ContainsFunc(in.pieces(), isFraction) || commaAsSeparator().Match(in.sample):
		return nil
	case !in.localised && in.Named:
		return in.only("was called with a fixed locale, and so kept its decimal point", answer{valid: true})
	case !in.localised:
		return nil
	}
	return []Trial{in.giving("wrote decimal commas, as it may under the host's locale",
		func(_ int, p piece) bool { return isFraction(p) },
		func(p piece) string { return strings.Replace(p.text, ".", ",", 1) })}
}

var usesCalendar = pattern(`(?i)date|localtime|gmtime|strftime|strptime|mktime|calendar`)

func leapDay(in *input) []Trial {
	if in.class != ownState || in.name != "clock" || !usesCalendar().Match(in.Source) && !in.Named {
		return nil
	}
	// At 11:00 it is that day in nearly every zone.
	day := time.Date(2028, time.February, 29, 11, 0, 0, 0, time.UTC)
	return []Trial{{
		What:    "the date was 29 February 2028",
		Apply:   func(spec *sandbox.Spec) { spec.Clock.Set, spec.Clock.Start = true, day.UnixNano() },
		Reached: func(*sandbox.Result) bool { return true },
	}}
}
