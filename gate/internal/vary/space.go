package vary

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds all that can be varied in a leg.

// Hints are what the two scripts, their modules, their arguments and their variables say about the inputs that matter.
type Hints struct {
	// Numbers and Words are their constants. Changed holds whatever only one of the scripts has.
	Numbers []float64
	Words   []string
	// Patterns are their regular expressions, and Examples the texts that those match. Marks holds the punctuation
	// that only one script allows in a name.
	Patterns, Examples, Marks []string
	Changed                   map[string]bool
	// Code is that of the scripts and their modules, and Settings holds the arguments and the variables.
	Code, Settings string
}

// Space holds the ways in which the inputs of one leg can be varied.
type Space struct {
	// Split is true if each script reads an input that the other does not.
	Split bool

	healthy *Healthy
	hints   Hints
	sources []*source
	silent  []*source // the programs and the files that gave nothing
	// mentioned holds the words of the code, and printed those of the healthy outputs.
	mentioned, printed map[string]bool
	// alike holds the fields that are one value in several inputs, by its text.
	alike  map[string][]field
	states []field
}

// source is one answer of an input. An input that is asked again may give others.
type source struct {
	*input
	data       []byte
	read       *sample.Sample
	readers    Readers
	prev, next *source
	gauges     map[int]*gauge  // by each of their fields
	bounds     map[int]float64 // the total that a field cannot exceed
}

// field is a place in a source.
type field struct {
	in *source
	at int
}

func (f field) get() sample.Field { return f.in.read.Fields[f.at] }

// NewSpace takes a healthy run of the baseline, and one of the subject. Both were made with experiment.WatchUses.
func NewSpace(baseline *Healthy, subject *spec.Result, hints Hints) *Space {
	both, merged := *baseline, *baseline.Result
	ours, theirs := baseline.Result.Effects, subject.Effects
	merged.Effects.Calls, merged.Effects.Requests = slices.Concat(ours.Calls, theirs.Calls), slices.Concat(ours.Requests, theirs.Requests)
	merged.Effects.Exchanges = slices.Concat(ours.Exchanges, theirs.Exchanges)
	merged.Effects.Uses = slices.Concat(ours.Uses, theirs.Uses)
	slices.SortStableFunc(merged.Effects.Uses, func(a, b spec.Use) int { return strings.Compare(a.Path, b.Path) })
	merged.Effects.Uses = slices.CompactFunc(merged.Effects.Uses, func(a, b spec.Use) bool { return a.Path == b.Path })
	both.Result, both.Source, both.withProcesses = &merged, []byte(hints.Code), true

	s := &Space{healthy: &both, hints: hints, mentioned: wordsOf(hints.Code + hints.Settings)}
	var printed strings.Builder
	for _, stream := range baseline.Result.Streams() {
		printed.Write(stream.Data[:min(len(stream.Data), maxSampleBytes)])
		printed.WriteByte('\n')
	}
	s.printed = wordsOf(printed.String())
	only := map[Readers]bool{}
	for _, in := range s.fewProcesses(both.inputs()) {
		if in.isSilent() && in.isUsedIn(ours) && in.isUsedIn(theirs) {
			s.silent = append(s.silent, &source{input: in, data: in.data, read: in.sample(), readers: ByBaseline | BySubject})
		}
		if in.Class == ownState || len(in.fields()) == 0 {
			continue
		}
		var readers Readers
		if in.isUsedIn(ours) {
			readers |= ByBaseline
		}
		if in.isUsedIn(theirs) {
			readers |= BySubject
		}
		only[readers] = true
		s.addSources(in, readers)
	}
	s.Split = only[ByBaseline] && only[BySubject]
	s.findAlike()
	s.states = s.findStates()
	return s
}

// HasData reports whether the leg supplies anything that can be varied, other than the clock.
func (s *Space) HasData() bool { return len(s.sources)+len(s.silent) > 0 || len(s.machineDials()) > 1 }

// wordsOf returns the runs of letters, digits, dots and underscores in a text, and their parts between the dots.
func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	}) {
		words[word] = true
		for part := range strings.SplitSeq(word, ".") {
			words[part] = true
		}
	}
	return words
}

// mentions reports whether the code has every word of a text.
func (s *Space) mentions(text string) bool {
	words := wordsOf(text)
	for word := range words {
		if !s.mentioned[word] {
			return false
		}
	}
	return len(words) > 0
}

func (in *input) isUsedIn(effects spec.Effects) bool {
	own := in.Input
	own.Shared = false
	return experiment.Reached([]experiment.Edit{experiment.Answer{Input: own}}, &spec.Result{Effects: effects})
}

// addSources adds an input's first answer, and the later ones that have the same fields.
func (s *Space) addSources(in *input, readers Readers) {
	answers := append([][]byte{in.data}, in.File.Then...)
	for _, stub := range in.Stubs {
		switch in.Class {
		case experiment.Program:
			answers = append(answers, in.Spec.Stubs[stub].Data())
		case experiment.HTTP:
			answers = append(answers, in.Spec.HTTP[stub].Body)
		case experiment.Socket:
			answers = append(answers, in.Spec.Sockets[stub].Out)
		}
	}
	var last *source
	for _, data := range answers {
		if last != nil && (bytes.Equal(data, last.data) || bytes.Equal(data, in.data)) {
			continue
		}
		next := &source{input: in, data: data, read: sample.Read(data), readers: readers, prev: last}
		if last != nil && len(next.read.Fields) != len(last.read.Fields) {
			return
		} else if last != nil {
			last.next = next
		}
		next.findRelations()
		s.sources, last = append(s.sources, next), next
	}
}

// fields yields those of the first answer of each input.
func (s *Space) fields(yield func(field, sample.Field) bool) {
	for _, in := range s.sources {
		for at, f := range in.read.Fields {
			if in.prev == nil && !s.maybeSecret(in, f) && !yield(field{in, at}, f) {
				return
			}
		}
	}
}

// maybeSecret reports whether a field must be left alone, since a report would repeat it.
func (s *Space) maybeSecret(in *source, f sample.Field) bool {
	return f.Key != "" && redact.IsNamedSecret(f.Key, f.Text) || !f.Numeric && (redact.IsOpaque(f.Text) && f.Kind != sample.Name ||
		in.Class == experiment.File && slices.Contains(s.healthy.Result.Effects.Private, in.File.Path))
}

// findAlike links the numbers that are unlikely to be equal by chance. If the scripts read different inputs, any number
// that stands once on each side is taken for the same.
func (s *Space) findAlike() {
	const distinctive = 3 // digits, not counting zeros at the ends
	s.alike = map[string][]field{}
	for at, f := range s.fields {
		if f.Numeric && f.Value() != 0 {
			s.alike[f.Text] = append(s.alike[f.Text], at)
		}
	}
	for text, all := range s.alike {
		inOne := !slices.ContainsFunc(all, func(f field) bool { return f.in != all[0].in })
		across := s.Split && len(all) == 2 && all[0].in.readers^all[1].in.readers == ByBaseline|BySubject
		if inOne || !across && len(strings.Trim(strings.ReplaceAll(text, ".", ""), "-0")) < distinctive {
			delete(s.alike, text)
		}
	}
}

// set returns the splices that give a number another text, wherever it stands. In later answers it moves by as much.
func (s *Space) set(f field, text string) (splices []splice) {
	all := s.alike[f.get().Text]
	if !slices.Contains(all, f) {
		all = []field{f}
	}
	value, _ := strconv.ParseFloat(text, 64)
	for _, f := range all {
		splices = append(splices, splice{f.in, f.in.read.Set(f.at, text)})
		for later := f.in.next; later != nil; later = later.next {
			if old := later.read.Fields[f.at]; old.Numeric {
				moved := spell(old.Value()+value-f.get().Value(), decimalsOf(old.Text))
				splices = append(splices, splice{later, later.read.Set(f.at, moved)})
			}
		}
	}
	return splices
}

func decimalsOf(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	if strings.ContainsAny(text, "eE") {
		return 9
	}
	return len(fraction)
}

func spell(value float64, decimals int) string { return strconv.FormatFloat(value, 'f', decimals, 64) }

// says returns the step in which a field has another text.
func (f field) says(before, after string, splices ...splice) Step {
	verb := "says"
	if f.in.prev != nil {
		verb = "later says"
	}
	what := fmt.Sprintf("%s %s %s in place of %s", f.in.name, verb, quote.Clip(after), quote.Clip(before))
	if label := f.get().Label; len(f.in.read.Fields) > 1 && label != "" && !f.isOnlyPercent() {
		what += " for " + quote.Clip(label)
	}
	return Step{Input: f.in.name, Before: quote.Clip(before), After: quote.Clip(after), What: what, splices: splices}
}

func (f field) isOnlyPercent() bool {
	isPercent := func(other sample.Field) bool { return other.Unit == "%" }
	fields := f.in.read.Fields
	return isPercent(f.get()) && !slices.ContainsFunc(fields[:f.at], isPercent) && !slices.ContainsFunc(fields[f.at+1:], isPercent)
}
