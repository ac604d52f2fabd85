package vary

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the inputs that are numbers on a scale, on which a script may have thresholds.

// Dial is one such number.
type Dial struct {
	// Value is what it has in the leg. Its source could give any from Low to High, in steps of Resolution.
	Value, Low, High, Resolution float64
	// Input names the input in whose data it stands, if there is one.
	Input string
	// Likely is true if the code names it, the output shows it, or it is the first in one of the first columns.
	Likely bool
	// IsTime is true of an age or a clock, which moves during a run and so is never exactly at a constant.
	IsTime            bool
	IsPercent, IsRows bool
	// Codes lists the other values of a number that is likely to stand for a state, and so has no thresholds.
	Codes []float64
	// Whole is the number of which it is a part, or 0.
	Whole float64
	// At returns the step that gives it a value.
	At func(value float64) Step

	origin float64 // from which a script would measure it
}

// Round returns the nearest value that the source could give.
func (d *Dial) Round(value float64) float64 {
	if d.Resolution < 1 {
		return math.Round(value/d.Resolution) / math.Round(1/d.Resolution)
	}
	return math.Round(value/d.Resolution) * d.Resolution
}

// scales are those between the units of an input and of a threshold.
var scales = []float64{1 << 10, 1 << 20, 1 << 30, 1e3, 1e6, 1e9, 60, 3600, 86400, 100, 1e-2, 1e-3, 1. / 1024}

// Near returns, sorted, the values at, above and below some constants, and those percentages of the whole. If scaled is
// true it takes the constants to be in other units.
func (d *Dial) Near(constants []float64, scaled bool) (values []float64) {
	add := func(exact float64) {
		for _, off := range []float64{-1, 0, 1} {
			if v := d.Round(d.origin + exact + off*d.Resolution); v >= d.Low && v <= d.High && (off != 0 || !d.IsTime) {
				values = append(values, v)
			}
		}
	}
	for _, c := range constants {
		if !scaled {
			add(c)
			if d.Low < 0 {
				add(-c)
			}
			if d.Whole > 0 && c > 0 && c < 100 {
				share := c / 100
				if c < 1 {
					share = c
				}
				add(d.Whole * share)
				add(d.Whole * (1 - share))
			}
			continue
		}
		for _, scale := range scales {
			add(c * scale)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// manyDigits is exact as a float, and is more than a 32-bit number or awk's %.6g can hold.
const manyDigits = 98_765_432_109_876

// Dials returns those of the data, and then those of the machine.
func (s *Space) Dials() (dials []*Dial) {
	type column struct {
		in     *source
		number int
		key    string
	}
	seen := map[column]int{}
	for _, in := range s.sources {
		for at, f := range in.read.Fields {
			d := s.dialOf(field{in, at})
			if d == nil || s.maybeSecret(in, f) {
				continue
			}
			f.Key = s.columnOf(in, f)
			key := column{in, f.Column, f.Key}
			if in.read.Format == sample.Pairs {
				key.key = ""
			}
			seen[key]++
			isNamed := f.Key != "" && s.mentions(f.Key) || f.Column > 1 && s.mentions(in.read.Fields[at-f.Column+1].Text)
			isShown := f.Value() != 0 && s.printed[f.Text]
			const few = 8
			d.Input = in.name
			d.Likely = seen[key] == 1 && (f.Column > 0 && f.Column <= 3*few || len(in.read.Fields) <= 2*few) ||
				seen[key] <= 2 && (isNamed || isShown) || isNamed && in.read.Format == sample.Pairs
			dials = append(dials, d)
		}
	}
	for _, in := range s.sources {
		dials = append(dials, s.rowsDials(in)...)
	}
	return append(dials, s.machineDials()...)
}

// dialOf returns nil for a field that is no number on a scale.
func (s *Space) dialOf(at field) *Dial {
	f, in := at.get(), at.in
	if f.Kind == sample.Date && f.Numeric && sample.IsTime(f.Value()) && in.prev == nil {
		return s.ageDial(at)
	}
	// A code that is more than a flag may be a level, such as a stratum, and so have a threshold.
	isLevel := f.Kind == sample.State && f.Numeric && f.Value() > 1 && in.prev == nil
	if !f.Numeric || !f.Kind.IsQuantity() && !isLevel || math.Abs(f.Value()) > manyDigits {
		return nil
	}
	decimals, g := decimalsOf(f.Text), in.gauges[at.at]
	d := &Dial{Value: f.Value(), High: manyDigits, Resolution: math.Pow10(-decimals)}
	bound, isBounded := in.bounds[at.at]
	switch {
	case in.prev != nil:
		// Only a counter's rise is varied here. All else goes with the first answer.
		d.origin = in.prev.value(at.at)
		d.Low, d.High = d.origin, d.origin+1e12
		if f.Kind != sample.Count || d.Value < d.origin {
			return nil
		}
		g = nil
	case isLevel:
		d.High, g = highestCode(d.Value), nil
	case f.Kind == sample.Percent:
		d.High, d.IsPercent = max(100, d.Value), true
	case g != nil && at.at == g.total:
		d.Low, d.High = d.Round(min(d.Value, max(d.Value/1000, 1000))), min(d.Value*1e6, manyDigits)
	case g != nil:
		d.High, d.Whole = g.capacity, g.capacity
	case isBounded:
		d.High, d.Whole = bound, bound
	case sample.IsBoundKey(f.Key):
		d.Low = in.largestPartOf(d.Value)
	case f.Kind == sample.Measure || f.Unit != "":
		d.High = max(99_999, 100*d.Value)
	}
	if f.Text[0] == '-' || f.Text[0] == '+' || sample.IsSignedKey(f.Key) ||
		f.Kind == sample.Measure && !in.isKernels() && s.mentioned["abs"] {
		d.Low = min(-min(d.High, 99_999), d.Value)
	}
	if neverZero().MatchString(f.Key) || in.use.Path == "/proc/uptime" {
		d.Low = max(d.Low, 1)
	}
	in.keepWithinType(d, f)
	d.At = func(value float64) Step {
		values := map[int]float64{at.at: value}
		if g != nil {
			values = g.with(in, at.at, value)
		}
		text := spell(value, decimals)
		step := at.says(f.Text+f.Unit, text+f.Unit)
		if g != nil && g.percent >= 0 && at.at != g.percent && at.at != g.total {
			step.What += ", which makes it " + spell(values[g.percent], decimalsOf(in.read.Fields[g.percent].Text)) + "%"
		}
		for _, i := range slices.Sorted(maps.Keys(values)) {
			step.splices = append(step.splices, s.set(field{in, i}, spell(values[i], decimalsOf(in.read.Fields[i].Text)))...)
		}
		return step
	}
	return d
}

// highestCode returns the end of the scale that a code is likely to be on.
func highestCode(code float64) float64 {
	for _, end := range []float64{15, 100, 599} {
		if code <= end {
			return end
		}
	}
	return code
}

// largestPartOf returns the least that a total can be.
func (s *source) largestPartOf(total float64) (largest float64) {
	for at, bound := range s.bounds {
		if bound == total {
			largest = max(largest, s.value(at))
		}
	}
	return largest
}

// Other returns a value of the same sort that differs from the dial's own, and for each n from the others.
func (d *Dial) Other(n int) float64 {
	if room := d.High - d.Low; d.Whole > 0 || room <= 100 {
		return d.Round(d.Low + math.Mod(d.Value-d.Low+room*(0.13+0.0617*float64(n%1000)), 0.97*room+d.Resolution/2))
	}
	return min(d.Round(d.Value+0.37*math.Abs(d.Value-d.origin)+float64(7+4*n)), d.High)
}

const (
	day = 86400
	// timeResolution is far more than a run takes to start, so that no threshold lies between two runs.
	timeResolution = 20
)

// start returns when the leg's runs start.
func (s *Space) start() time.Time {
	if clock := s.healthy.Spec.Clock; clock.Set {
		return time.Unix(0, clock.Start)
	}
	return time.Now()
}

func seconds(count float64) time.Duration { return time.Duration(count) * time.Second }

// spellTime gives a length of time in its largest whole units.
func spellTime(count float64) string {
	if days := math.Trunc(count / day); days >= 2 {
		return strings.TrimSuffix(fmt.Sprintf("%.0f days %v", days, seconds(count-days*day)), " 0s")
	}
	return seconds(count).String()
}

func timeDial(value float64, at func(float64) Step) *Dial {
	return &Dial{Value: value, High: max(800*day, value), Resolution: timeResolution, Likely: true, At: at, IsTime: true}
}

// ageDial moves a Unix time, by how long ago it is or how far ahead.
func (s *Space) ageDial(at field) *Dial {
	f, unit := at.get(), 1.0
	for !sample.IsTime(f.Value()/unit) || f.Value()/unit > 1e10 {
		unit *= 1000
	}
	now, sign := float64(s.start().Unix()), 1.0
	if f.Value()/unit <= now+day {
		sign = -1
	}
	return timeDial(max(sign*(f.Value()/unit-now), 0), func(distance float64) Step {
		// Half a step keeps it from being a whole number of minutes or days.
		text := spell((now+sign*(distance+timeResolution/2))*unit, decimalsOf(f.Text))
		step := at.says(f.Text, text, s.set(at, text)...)
		step.What += ", which is " + spellTime(distance) + map[bool]string{true: " ago", false: " ahead"}[sign < 0]
		return step
	})
}

// machineDials returns those of the disks, of the given files' ages and sizes, and of the clock.
func (s *Space) machineDials() (dials []*Dial) {
	h := s.healthy
	setting := func(name, before, after, what string, edits ...experiment.Edit) Step {
		return Step{Input: name, Before: before, After: after, What: what, setting: name, edits: edits}
	}
	for _, disk := range h.Spec.Disks {
		name, capacity := "the disk "+h.Show(disk.Path), float64(disk.Used+disk.Free)
		const block = 4096
		free := func(free float64) Step {
			changed := disk
			changed.Free, changed.Used = int64(free), int64(capacity-free)
			share := func(d spec.Disk) string { return fmt.Sprintf("%.4g%% used", 100*float64(d.Used)/capacity) }
			return setting(name, share(disk), share(changed), fmt.Sprintf("%s is %s, with %d bytes free, in place of %s", name,
				share(changed), changed.Free, share(disk)), experiment.SetDisk{Disk: changed})
		}
		dials = append(dials, &Dial{
			Value: float64(disk.Free), High: math.Floor(capacity/block) * block, Whole: capacity, Resolution: block, Likely: true, At: free,
		})
		if inodes := float64(disk.Inodes); inodes > 0 {
			dials = append(dials, &Dial{
				Value: float64(disk.FreeInodes), High: inodes, Whole: inodes, Resolution: 1, Likely: true,
				At: func(free float64) Step {
					changed := disk
					changed.FreeInodes = int64(free)
					return setting(name, fmt.Sprint(disk.FreeInodes), spell(free, 0), fmt.Sprintf(
						"%s has %.0f free inodes in place of %d", name, free, disk.FreeInodes), experiment.SetDisk{Disk: changed})
				},
			})
		}
	}
	used, files := map[string]bool{}, 0
	for _, use := range h.Result.Effects.Uses {
		used[use.Path] = true
	}
	for _, given := range h.Given {
		if !used[given.Path] || given.Absent || given.Link != "" || given.Age == 0 && given.Size == 0 {
			continue
		}
		const few = 4
		name, first := h.Show(given.Path), len(dials)
		dials = append(dials, timeDial(math.Round(given.Age.Seconds()), func(age float64) Step {
			before, after := spellTime(math.Round(given.Age.Seconds())), spellTime(age)
			return setting("the age of "+name, before, after, fmt.Sprintf("%s is %s old in place of %s", name, after, before),
				experiment.SetAge{Path: given.Path, Age: seconds(age + timeResolution/2)})
		}))
		if given.Size > 0 {
			// The file is a hole, but it is copied where there are no mounts.
			dials = append(dials, &Dial{Value: float64(given.Size), High: max(64<<20, float64(given.Size)), Resolution: 1,
				At: func(size float64) Step {
					return setting("the size of "+name, fmt.Sprint(given.Size), spell(size, 0), fmt.Sprintf(
						"%s has %.0f bytes in place of %d", name, size, given.Size), experiment.SetSize{Path: given.Path, Size: int64(size)})
				}})
		}
		files++
		for _, d := range dials[first:] {
			d.Likely = files <= few
		}
	}
	start := s.start()
	return append(dials, timeDial(0, func(later float64) Step {
		return setting("the clock", "", spellTime(later)+" later", "the clock is "+spellTime(later)+" later",
			experiment.SetClock{At: start.Add(seconds(later))}, experiment.OlderFiles{By: seconds(later)})
	}))
}
