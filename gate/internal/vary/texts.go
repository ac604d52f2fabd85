package vary

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	patterns "github.com/gate/gate/subject/pattern"
)

// This file puts into an input the texts that a script searches for, and that the leg's own day does not have.

// maxSearched bounds the text of an input on which the scripts' patterns are tried.
const maxSearched = 64 << 10

func (in *input) isSilent() bool {
	return (in.Class == experiment.Program && !in.summary && !in.failed || in.Class == experiment.File && in.use.Read) &&
		len(bytes.TrimSpace(in.data)) == 0 && len(in.File.Then) == 0 && in.File.Size == 0
}

// texts returns the sources that are lines of text, and always give the same.
func (s *Space) texts() []*source {
	return slices.DeleteFunc(slices.Clone(s.sources), func(in *source) bool {
		isPrivate := in.Class == experiment.File && slices.Contains(s.healthy.Result.Effects.Private, in.File.Path)
		return in.prev != nil || in.next != nil || in.read.Format == sample.JSON || in.read.Format == sample.XML || isPrivate
	})
}

// OtherMatches returns the steps that lead a line another way through a pattern which matches it.
func (s *Space) OtherMatches(expression string) (steps []Step) {
	for _, in := range s.texts() {
		text := in.read.Text()
		text = text[:min(len(text), maxSearched)]
		for _, swap := range patterns.Swaps(expression, text) {
			// Whole words are easier to find in the input.
			from := strings.LastIndexAny(text[:swap.Start], " \t\n") + 1
			to := swap.End + strings.IndexAny(text[swap.End:]+"\n", " \t\r\n")
			before, after := quote.Clip(text[from:to]), quote.Clip(text[from:swap.Start]+swap.Text+text[swap.End:to])
			step := Step{
				Input: in.name, Before: before, After: after,
				What:    fmt.Sprintf("%s says %s in place of %s on line %d", in.name, after, before, strings.Count(text[:from], "\n")+1),
				splices: []splice{{in, sample.Splice(swap)}},
			}
			if in.read.Format == sample.Pairs && (from == 0 || text[from-1] == '\n') {
				// It is another key, and the source may never be without the first.
				rest, _, _ := strings.Cut(text[swap.End:], "\n")
				line := text[from:swap.Start] + swap.Text + rest
				step = in.addingLine("also has the line", from, "%s\n")(line)
			}
			steps = append(steps, step)
		}
	}
	return steps[:min(len(steps), 2*maxEach)]
}

// WithOptionalMarks returns a step for each input of which a pattern matches a line. It gives that line the brackets or
// the quotes that the pattern allows.
func (s *Space) WithOptionalMarks(expression string) (steps []Step) {
	for _, in := range s.texts() {
		text := in.read.Text()
		swaps := patterns.OptionalMarks(expression, text[:min(len(text), maxSearched)])
		if len(swaps) == 0 {
			continue
		}
		from := strings.LastIndexByte(text[:swaps[0].Start], '\n') + 1
		line, _, _ := strings.Cut(text[from:], "\n")
		step, marked := Step{Input: in.name, Origin: FromScript}, line
		for _, swap := range slices.Backward(swaps) {
			if at := swap.Start - from; 0 <= at && at <= len(line) {
				step.splices = append(step.splices, splice{in, sample.Splice(swap)})
				marked = marked[:at] + swap.Text + marked[at:]
			}
		}
		step.Before, step.After = quote.Text(strings.TrimSpace(line)), quote.Text(strings.TrimSpace(marked))
		step.What = fmt.Sprint(in.name, " says ", step.After, " in place of ", step.Before)
		steps = append(steps, step)
	}
	return steps[:min(len(steps), maxEach)]
}

// EmptyStrings returns the steps that leave nothing between the quotes of a value, as a source does that has none to
// give. It takes a few of each input, among those that a script names or prints.
func (s *Space) EmptyStrings() (steps []Step) {
	labels := map[*source][]string{}
	for at, f := range s.fields {
		isUsed := s.mentions(f.Key) || len(at.in.read.Fields) == 1 || s.printed[f.Text]
		if done := labels[at.in]; isUsed && !f.IsKey && f.Text != "" && at.in.read.IsInQuotes(at.at) &&
			len(done) < maxEach/2 && !slices.Contains(done, f.Label) {
			step := at.says(f.Text, `""`, splice{at.in, at.in.read.Set(at.at, "")})
			step.Origin = FromScript
			labels[at.in], steps = append(done, f.Label), append(steps, step)
		}
	}
	return steps
}

// InPlaceOfNames returns the steps that put each of some words where an input has a name, once for each of a few columns.
func (s *Space) InPlaceOfNames(words []string) (steps []Step) {
	var places []field
	columns := map[string]bool{}
	for at, f := range s.fields {
		column := fmt.Sprint(at.in.name, f.Column, f.Key)
		isKey := f.IsKey || f.Column == 1 && at.in.read.Format == sample.Pairs
		if f.Kind == sample.Name && !isKey && !columns[column] && len(places) < maxEach/2 && !slices.Contains(s.states, at) &&
			at.in.mayBeAnyName(f) {
			columns[column], places = true, append(places, at)
		}
	}
	for _, word := range words {
		for _, at := range places {
			if len(word) <= longestState && !strings.ContainsAny(word, " \t") && !holdsWord(at.in.data, word) {
				step := at.saying(word)
				step.Origin, steps = FromScript, append(steps, step)
			}
		}
	}
	return steps
}

// IsNew reports whether a text is in no input and no output of the leg's own day, and would repeat no key.
func (s *Space) IsNew(text string) bool {
	text = strings.TrimSpace(text)
	if len(text) <= longestUnit {
		return !s.printed[text]
	}
	key := sample.Words(text, 1)
	for _, f := range s.fields {
		if f.Column == 1 && slices.Contains(key, f.Text) {
			return false
		}
	}
	return !slices.ContainsFunc(s.sources, func(in *source) bool { return bytes.Contains(in.data, []byte(text)) }) &&
		!bytes.Contains(s.healthy.Result.Stdout.Data, []byte(text))
}

const longestUnit = len("KiB")

// Opening is a place in an input where a text can be added.
type Opening struct {
	// Control puts a text there that means nothing to either script. Only if they agree on that does a difference on
	// another text show anything about that text.
	Control Step
	// Fits reports whether a text may stand there.
	Fits func(text string) bool
	With func(text string) Step
	// IsWhole is true if the text takes the place of all that the input said. WasAllClear is true if that was only a
	// sentence which a script spells out.
	IsWhole, WasAllClear bool
}

// Nonsense is the line that means nothing to a script.
const Nonsense = "alfa bravo charlie delta echo foxtrot"

// Openings returns those of the inputs that gave nothing, and then those of the other texts.
func (s *Space) Openings() (openings []Opening) {
	isLong := func(text string) bool { return len(strings.TrimSpace(text)) > longestUnit }
	add := func(control string, origin Origin, fits func(string) bool, with func(text string) Step) {
		o := Opening{Control: with(control), Fits: fits, With: with}
		o.Control.Origin = origin
		openings = append(openings, o)
	}
	for _, in := range s.silent[:min(len(s.silent), maxEach)] {
		add(Nonsense, FromNothing, isLong, in.addingLine("gives the line", 0, "%s\n"))
		add(Nonsense, FromNothing, isLong, in.addingLine("gives the line", 0, "alfa %s bravo\n"))
	}
	texts := s.texts()
	for i, in := range texts[:min(len(texts), maxEach)] {
		if s.isAllClear(in) {
			add(Nonsense, AsControl, isLong, in.sayingOnly)
			openings[len(openings)-1].IsWhole, openings[len(openings)-1].WasAllClear = true, true
		} else if in.Class == experiment.Program && i < maxEach/2 {
			// A program that has nothing to list may say so in a sentence.
			add(Nonsense, AsControl, func(text string) bool { return len(strings.Fields(text)) > 2 }, in.sayingOnly)
			openings[len(openings)-1].IsWhole = true
		}
		last := len(strings.TrimRight(in.read.Text(), "\r\n"))
		add(Nonsense, AsControl, isLong, in.addingLine("starts with the line", 0, "%s\n"))
		add(Nonsense, AsControl, isLong, in.addingLine("ends with the line", last, "\n%s"))
		add(Nonsense, AsControl, isLong, in.addingLine("ends with the line", last, "\nalfa %s bravo"))
		add("q", AsControl, func(text string) bool { return !isLong(text) }, in.endingLines)
	}
	// A script that has learnt to expect "not available" for a measurement shows that its source says it.
	isShort := func(text string) bool {
		return len(text) <= longestState && (!strings.ContainsAny(text, "%$/={}\\") || text == "N/A")
	}
	columns := map[string]bool{}
	for at, f := range s.fields {
		column := fmt.Sprint(at.in.name, f.Column, f.Key)
		if !f.Kind.IsQuantity() || f.Column == 0 || at.in.Class == experiment.File || at.in.next != nil || columns[column] ||
			len(columns) == maxEach {
			continue
		}
		columns[column] = true
		add("alfa bravo", AsControl, isShort, func(text string) Step {
			step := at.says(f.Text+f.Unit, text, splice{at.in, at.in.read.SetWhole(at.at, text)})
			step.Origin = FromScript
			return step
		})
	}
	return openings
}

func (s *source) addingLine(verb string, at int, layout string) func(text string) Step {
	return func(text string) Step {
		added := fmt.Sprintf(layout, text)
		shown := quote.Text(strings.TrimSpace(added))
		return Step{
			Input: s.name, After: shown, What: fmt.Sprint(s.name, " ", verb, " ", shown), Origin: FromScript,
			splices: []splice{{s, sample.Splice{Start: at, End: at, Text: added}}},
		}
	}
}

// isAllClear reports whether all that an input says is one sentence which the code spells out, such as "no pools available".
// Like silence, that shows nothing of what the source says on another day.
func (s *Space) isAllClear(in *source) bool {
	text := strings.TrimSpace(in.read.Text())
	return strings.Contains(text, " ") && !strings.Contains(text, "\n") && strings.Contains(s.hints.Code, text)
}

func (s *source) sayingOnly(text string) Step {
	if strings.HasPrefix(text, " ") {
		text = "alfa" + text // A script may strip the blank that its pattern starts with.
	}
	before, after := quote.Text(strings.TrimSpace(s.read.Text())), quote.Text(strings.TrimSpace(text))
	return Step{
		Input: s.name, Before: before, After: after, What: fmt.Sprint(s.name, " says ", after, " in place of ", before),
		Origin: FromNothing, splices: []splice{{s, sample.Splice{End: len(s.read.Text()), Text: text + "\n"}}},
	}
}

// endingLines puts a text, such as a unit, after each number that ends a line.
func (s *source) endingLines(text string) Step {
	step := Step{
		Input: s.name, After: quote.Text(text), Origin: FromScript,
		What: fmt.Sprintf("%s has %s after the numbers that end its lines", s.name, quote.Text(text)),
	}
	for at, f := range s.read.Fields {
		if f.Numeric && f.Unit == "" && (at+1 == len(s.read.Fields) || s.read.Fields[at+1].Group != f.Group) {
			step.splices = append(step.splices, splice{s, s.read.SetWhole(at, f.Text+text)})
		}
	}
	return step
}

// Warnings returns a step for each program, in which it also prints a warning on its standard error.
func (s *Space) Warnings() (steps []Step) {
	for _, in := range slices.Concat(s.sources, s.silent) {
		if in.Class != experiment.Program {
			continue
		}
		edit := experiment.Warn{Program: in.Spec.Stubs[in.Stubs[0]].Program, Text: "warning: " + Nonsense + "\n"}
		step := Step{
			Input: in.source, After: "a warning", IsNoise: true, What: in.source + " prints the usual, and a warning on stderr",
			Origin: FromScript, setting: "the stderr of " + in.source, edits: []experiment.Edit{edit},
		}
		if !slices.ContainsFunc(steps, func(other Step) bool { return other.What == step.What }) {
			steps = append(steps, step)
		}
	}
	return steps
}
