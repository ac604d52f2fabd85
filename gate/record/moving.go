package record

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
)

// This file works out what a plan must allow to move among named values, from the real run and its replays.

const (
	// maxSingleSeries is how many series of one name are listed one by one, if all of them move.
	maxSingleSeries = 20
	// maxClockRanges bounds the values that get a narrow range of their own.
	maxClockRanges = 100
)

// replays holds one output of the replays of a recording.
type replays struct {
	first, slower *compare.Output
	more          []*compare.Output // other runs
	muchLater     *compare.Output   // nil if there is none
	// With a rewrite: what that gave in its replay, and what the baseline gave in a real run after the rewrite's.
	rewritten, drifted *compare.Output
	took               time.Duration // the longest run
}

// movement is what one value was in several runs.
type movement struct {
	key, name string
	numbers   []float64
	step      float64 // from the first replay to the slower one
	leap      float64 // and to the one that is much later
}

func (m *movement) add(values ...any) {
	for _, value := range values {
		if number, is := format.Number(value); is && !math.IsNaN(number) && !math.IsInf(number, 0) {
			m.numbers = append(m.numbers, number)
		}
	}
}

// allowMoving amends the draft of an output with what differs between its replays.
func (e expectedOutputs) allowMoving(output *plan.OutputDraft, r replays) {
	real := r.first.SavedAs(output.SameAs.Data)
	drift := findDrift(real, r)
	if len(drift) > 0 {
		e.note("%s changed on the host between the real runs, so it may vary; once --update has made the rewrite the "+
			"baseline, take it out of the plan and use --refresh",
			quote.Some(lists.Map(drift, func(d format.Difference) string { return d.Key })))
	}
	if !real.HasValues() {
		if len(drift) > 0 {
			r.more = append(r.more, r.drifted)
		}
		allowMovingText(output, r)
		return
	}
	moves := findMovements(real, r, drift)
	nameMovements(moves, real.Document)
	var names []string
	byName := map[string][]*movement{}
	for _, m := range moves {
		if byName[m.key] == nil {
			names = append(names, m.key)
		}
		byName[m.key] = append(byName[m.key], m)
	}
	if len(names) > 0 {
		// The leg's key replaces the one that it inherits.
		output.Varies = slices.Concat(r.first.Varies, names)
	}
	byRange, narrow := map[[2]float64]int{}, 0
	for _, name := range names {
		low, high, needed := rangeOfAll(byName[name], r.took)
		if low > 0 || high < 0 {
			narrow++
			needed = needed && narrow <= maxClockRanges
		}
		if !needed {
			continue
		}
		i, known := byRange[[2]float64{low, high}]
		if !known {
			i, byRange[[2]float64{low, high}] = len(output.Within), len(output.Within)
			output.Within = append(output.Within, plan.RangeDraft{Min: &low, Max: &high})
		}
		output.Within[i].Names = append(output.Within[i].Names, name)
	}
	e.judgeSample(output, real.Document, moves)
}

// findDrift returns what changed from the baseline's first real run to its second, where the rewrite, which ran between
// them, does not agree with the first.
func findDrift(real *compare.Output, r replays) (drift []format.Difference) {
	if r.rewritten == nil || r.drifted == nil {
		return nil
	}
	disputed := map[string]bool{}
	r.rewritten.Compare(real, func(d format.Difference) { disputed[d.Key] = true })
	r.drifted.Compare(real, func(d format.Difference) {
		if disputed[d.Key] && (d.Kind == format.Changed || d.Part == format.Line) {
			drift = append(drift, d)
		}
	})
	return drift
}

// findMovements takes no value to move only because the real run gave another, since that shows a missing input.
func findMovements(real *compare.Output, r replays, drift []format.Difference) (moves []*movement) {
	byKey := map[string]*movement{}
	for _, d := range drift {
		m := &movement{key: d.Key, name: d.Name}
		m.add(d.Want, d.Got)
		byKey[d.Key], moves = m, append(moves, m)
	}
	for _, other := range append([]*compare.Output{r.slower}, r.more...) {
		moving := compare.Moving{Each: func(d format.Difference) {
			m := byKey[d.Key]
			if m == nil {
				m = &movement{key: d.Key, name: d.Name}
				byKey[d.Key], moves = m, append(moves, m)
			}
			m.add(d.Want, d.Got)
			if n := len(m.numbers); other == r.slower && n >= 2 {
				m.step = math.Abs(m.numbers[n-1] - m.numbers[n-2])
			}
		}}
		moving.Add(r.first, other)
	}
	if len(moves) > 0 {
		r.first.Compare(real, func(d format.Difference) {
			if m := byKey[d.Key]; m != nil {
				m.add(d.Want)
			}
		})
	}
	if r.muchLater != nil {
		r.muchLater.Compare(r.first, func(d format.Difference) {
			before, _ := format.Number(d.Want)
			if after, isNumber := format.Number(d.Got); isNumber && byKey[d.Key] != nil {
				byKey[d.Key].leap = math.Abs(after - before)
			}
		})
	}
	return moves
}

// nameMovements changes each key into what `varies` is to hold. That is the one series or position, where it can be.
func nameMovements(moves []*movement, document *format.Document) {
	moved, still := map[string]int{}, map[string]int{}
	for _, m := range moves {
		moved[m.name]++
	}
	for name := range document.Numbers {
		still[name]++
	}
	unnamed := map[string]bool{}
	for _, key := range document.Missing(lists.Map(moves, func(m *movement) string { return m.key })) {
		unnamed[key] = true
	}
	for _, m := range moves {
		// Numbers gives a value of JSON by the last key of its path.
		last := m.name
		if !document.Metrics {
			last = strings.TrimRight(m.name[strings.LastIndexByte(m.name, '.')+1:], "[]")
		}
		allMove := moved[m.name] > maxSingleSeries && moved[m.name] >= still[last]
		if m.name != "" && (allMove || unnamed[m.key] || document.HasRows()) {
			m.key = m.name
		}
	}
}

// rangeOfAll returns a range that suits all the values that one name covers.
func rangeOfAll(moves []*movement, took time.Duration) (low, high float64, needed bool) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, m := range moves {
		if len(m.numbers) > 0 {
			least, most, own := m.allowance(took)
			low, high = min(low, least), max(high, most)
			needed = needed || own && (len(moves) == 1 || least <= 0 && most >= 0)
		}
	}
	return low, high, needed
}

// allowance returns the range to which a value can be held on any host. If that is only its sign and its order of
// magnitude, it needs no range of its own.
func (m *movement) allowance(took time.Duration) (low, high float64, own bool) {
	const (
		steady         = 0.05    // of its size
		slack, tooNear = 600, 10 // seconds
		slowest        = 5       // seconds, for what took next to none
	)
	least, most := slices.Min(m.numbers), slices.Max(m.numbers)
	size, seconds := max(-least, most), took.Seconds()
	// A duration is no longer than the run, which tells its unit.
	unit := 1.0
	for unit < 1e9 && size > seconds*unit {
		unit *= 1e3
	}
	// A time or an age moves in step with the clock, whatever its unit.
	if rate := m.leap / muchLater.Seconds(); m.step > rate/2 && m.step < rate*(later.Seconds()+1+seconds) {
		margin := min(slack*rate, min(math.Abs(least), math.Abs(most))/2)
		if least*most > 0 && margin >= tooNear*rate && most-least < margin {
			return roundTo(least-margin, margin), roundTo(most+margin, margin), true
		}
		unit = rate * tooNear
	}
	if least*most > 0 && most-least <= steady*size {
		return min(least/10, least*10), max(most/10, most*10), false
	}
	// It may be a duration, or be random. A busy host makes the first far larger, and a quick one makes it 0.
	high = 10 * size
	if size <= seconds*unit {
		high = max(high, slowest*unit)
	}
	high = roundUp(max(high, slowest))
	if least < 0 {
		low = -high
	}
	return low, high, true
}

// roundTo drops the digits of a number that are far smaller than a margin.
func roundTo(number, margin float64) float64 {
	digits := int(math.Floor(math.Log10(margin))) - 1
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.0fe%d", number/math.Pow10(digits), digits), 64)
	return rounded
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on, so that another recording is likely to give the same.
func roundUp(number float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(number))))
	for _, first := range []float64{1, 2, 5} {
		if number <= first*power {
			return first * power
		}
	}
	return 10 * power
}
