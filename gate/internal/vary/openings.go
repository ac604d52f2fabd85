package vary

import (
	"fmt"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
)

// This file finds the places in the inputs at which a made-up text can stand.

// Opening is a place in an input where a text can be added.
type Opening struct {
	// Control puts a text there that means nothing to either script. Only if they agree on that does a difference on
	// another text show anything about that text.
	Control Step
	// Fits reports whether a text may stand there.
	Fits func(text string) bool
	With func(text string) Step
	// Joint is what can stand between several texts, so that they are tried at once. It is "" if nothing can.
	Joint string
	// AddsLine is true if all else stays, and Replaces if the text takes the place of a line or more. MayBeBlank is true
	// if a blank line is also worth trying.
	AddsLine, Replaces, MayBeBlank bool
	// MarksRows is true if the text is one more word on each line, which a script may count before it reads them.
	MarksRows bool
	// IsWhole is true if the text takes the place of all that the input said. WasAllClear is true if that was only a
	// sentence which a script spells out.
	IsWhole, WasAllClear bool
}

// Nonsense is the line that means nothing to a script.
const Nonsense = "alfa bravo charlie delta echo foxtrot"

// Openings returns those of the inputs that gave nothing, and then those of the other texts.
func (s *Space) Openings() (openings []Opening) {
	isLong := func(text string) bool { return len(strings.TrimSpace(text)) > longestUnit }
	add := func(control string, origin Origin, o Opening) {
		o.Control = o.With(control)
		o.Control.Origin = origin
		openings = append(openings, o)
	}
	for _, in := range s.silent[:min(len(s.silent), maxEach)] {
		add(Nonsense, FromNothing, Opening{Fits: isLong, With: in.addingLine("gives the line", 0, "%s\n")})
		add(Nonsense, FromNothing, Opening{Fits: isLong, With: in.addingLine("gives the line", 0, "alfa %s bravo\n")})
	}
	texts := s.texts()
	for i, in := range texts[:min(len(texts), maxEach)] {
		isProgram := in.Class == experiment.Program && i < maxEach/2
		if s.isAllClear(in) {
			with := in.sayingOnly(quote.Text(strings.TrimSpace(in.read.Text())))
			add(Nonsense, AsControl, Opening{Fits: isLong, With: with, Replaces: true, IsWhole: true, WasAllClear: true})
		} else if isProgram {
			// A program that has nothing to list may say so in a sentence.
			isSentence := func(text string) bool { return len(strings.Fields(text)) > 2 }
			add(Nonsense, AsControl, Opening{Fits: isSentence, With: in.sayingOnly("all the usual"), Replaces: true, IsWhole: true})
		}
		line := func(verb string, at int, layout, joint string, mayBeBlank bool) {
			with := in.addingLine(verb, at, layout)
			add(Nonsense, AsControl, Opening{Fits: isLong, With: with, Joint: joint, AddsLine: true, MayBeBlank: mayBeBlank})
		}
		written := strings.TrimRight(in.read.Text(), "\r\n")
		line("starts with the line", 0, "%s\n", "\n", false)
		line("ends with the line", len(written), "\n%s", "\n", isProgram)
		line("ends with the line", len(written), "\nalfa %s bravo", " ", false)
		if from := strings.LastIndexByte(written, '\n') + 1; from > 0 && isProgram {
			// The last line often sums up, and so is another on a bad day.
			with := func(text string) Step {
				if stateWord().MatchString(text) && !strings.Contains(text, " ") {
					text += " 2" // One word is likelier to start such a line than to be all of it.
				}
				return in.replacing("its last line", sample.Splice{Start: from, End: len(written), Text: text})
			}
			add(Nonsense, AsControl, Opening{Fits: isLong, With: with, Replaces: true, MayBeBlank: true})
		}
		if in.read.Format != sample.Pairs {
			isMark := func(text string) bool { return isLong(text) && optionalWord().MatchString(text) }
			add("alfa", AsControl, Opening{Fits: isMark, With: in.markingRows, Joint: " ", MarksRows: true})
		}
		add("q", AsControl, Opening{Fits: func(text string) bool { return !isLong(text) }, With: in.endingLines})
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
		add("alfa bravo", AsControl, Opening{Fits: isShort, Joint: " ", With: func(text string) Step {
			step := at.says(f.Text+f.Unit, text, splice{at.in, at.in.read.SetWhole(at.at, text)})
			step.Origin = FromScript
			return step
		}})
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

// replacing puts a text in the place of some lines. It is told what to call those, since they may hold a secret.
func (s *source) replacing(before string, change sample.Splice) Step {
	after := quote.Text(strings.TrimSpace(change.Text))
	return Step{
		Input: s.name, Before: before, After: after, What: fmt.Sprint(s.name, " says ", after, " in place of ", before),
		Origin: FromScript, splices: []splice{{s, change}},
	}
}

// isAllClear reports whether all that an input says is one sentence which the code spells out, such as "no pools available".
// Like silence, that shows nothing of what the source says on another day.
func (s *Space) isAllClear(in *source) bool {
	text := strings.TrimSpace(in.read.Text())
	return strings.Contains(text, " ") && !strings.Contains(text, "\n") && strings.Contains(s.hints.Code, text)
}

func (s *source) sayingOnly(before string) func(text string) Step {
	return func(text string) Step {
		if strings.HasPrefix(text, " ") {
			text = "alfa" + text // A script may strip the blank that its pattern starts with.
		}
		step := s.replacing(before, sample.Splice{End: len(s.read.Text()), Text: text + "\n"})
		step.Origin = FromNothing
		return step
	}
}

// markingRows puts a word, such as (deleted), after each line.
func (s *source) markingRows(text string) Step {
	step := Step{
		Input: s.name, After: quote.Text(text), Origin: FromScript,
		What: fmt.Sprintf("%s has %s at the end of its lines", s.name, quote.Text(text)),
	}
	offset := 0
	for line := range strings.Lines(s.read.Text()) {
		if end := offset + len(strings.TrimRight(line, " \t\r\n")); end > offset {
			step.splices = append(step.splices, splice{s, sample.Splice{Start: end, End: end, Text: " " + text}})
		}
		offset += len(line)
	}
	return step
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
