package vary

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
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

// keyStem matches what the keys of one family have in common, as ups. does in ups.load.
var keyStem = pattern(`^\w[\w.-]+[._-]`)

// FurtherKeys returns a step for each of some words that is missing from a family of keys in an input. It adds a line
// in the form of a relative's, with the number of a relative if any has one.
func (s *Space) FurtherKeys(words []string) (steps []Step) {
	for _, in := range s.texts() {
		if in.read.Format != sample.Pairs {
			continue
		}
		values, fields := map[string]string{}, in.read.Fields
		for i, f := range fields {
			stem := keyStem().FindString(f.Text)
			if f.Column != 1 || stem == "" || i+1 == len(fields) {
				continue
			} else if next := fields[i+1]; next.Numeric && !s.maybeSecret(in, next) {
				values[stem] = next.Text + next.Unit
			} else if values[stem] == "" {
				values[stem] = "alfa"
			}
		}
		text := in.read.Text()
		for _, word := range words {
			stem := keyStem().FindString(word)
			if values[stem] == "" || strings.Contains(text, word) || strings.ContainsAny(word, " \t:=") || s.printed[word] {
				continue
			}
			if at := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(stem) + `[^\s:=]*([ \t:=]+)`).FindStringSubmatchIndex(text); at != nil {
				steps = append(steps, in.addingLine("also has the line", at[0], "%s\n")(word+text[at[2]:at[3]]+values[stem]))
			}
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

// Answering returns the step in which a program answers a call that the plan does not hold, with a meaningless line or
// with a failure.
func Answering(call spec.Call, fails bool) Step {
	name := "a further call of " + shortened(call.Program) // Its arguments may hold a secret.
	edit := experiment.AnswerOthers{Program: call.Program, Out: Nonsense + "\n"}
	step := Step{Input: name, After: quote.Text(Nonsense), Origin: FromNothing, setting: "the other calls of " + call.Program}
	step.What = name + " gives the line " + step.After
	if fails {
		edit.Out, edit.Status = "", 1
		step.After, step.What = "a failure", name+" fails"
	}
	step.edits = []experiment.Edit{edit}
	return step
}
