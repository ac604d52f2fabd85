package variations

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// This file compares what a status plugin says besides its values: its text, and the limits in its performance data.
//
// A subject may word its text anew. But a word that stands on no changed line comes from the input, or from another way
// through the script.

// message holds no order, since a script may list things in that of a hash.
type message struct {
	text           string
	words, numbers map[string]int
	limits         map[string][]string // by label
	quantities     map[string]int      // each number with the word after it
}

var (
	messageToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\B-)?\d+(?:\.\d+)?|\pL+`) })
	perfItem     = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:'([^'\n]+)'|([^\s'=|]+))=[-+.\dU][^\s;]*(?:;(\S*))?`)
	})
	limitNames = []string{"warning threshold", "critical threshold", "minimum", "maximum"}
)

// messageOf returns nil unless the run gave a status. The text of an error is the script's own affair. Plain text counts
// as a status only in a subject that keeps most of the baseline's lines, since its exit code may stand for either.
func (j *judge) messageOf(s *side, run *spec.Result) *message {
	outputs := s.outputsOf(run)
	if len(outputs) == 0 || outputs[0].IsFile() || !slices.Contains(format.Lookup("nagios").StatusExits, run.Exit) {
		return nil
	}
	isPlainAlert := run.Exit != 0 && !j.subject.Code.rewritten && !outputs[0].HasValues() && len(run.Stderr.Data) == 0
	if !outputs[0].ReportsStatus() && !isPlainAlert || s.namesItself(string(outputs[0].Data)) {
		return nil
	}
	return parseMessage(outputs[0].Timeless())
}

func parseMessage(output []byte) *message {
	m := &message{words: map[string]int{}, numbers: map[string]int{}, limits: map[string][]string{}}
	text, rest, _ := strings.Cut(string(output), "|")
	for _, item := range perfItem().FindAllStringSubmatch(rest, -1) {
		m.limits[item[1]+item[2]] = strings.Split(item[3], ";")
	}
	m.text = strings.Join(strings.Fields(text+" "+strings.ReplaceAll(perfItem().ReplaceAllString(rest, ""), "|", "")), " ")
	m.quantities = map[string]int{}
	tokens := messageToken().FindAllString(m.text, -1)
	for i, word := range tokens {
		if isNumber(word) {
			m.numbers[plainNumber(word)]++
			if i+1 < len(tokens) {
				m.quantities[plainNumber(word)+" "+tokens[i+1]]++
			}
		} else {
			m.words[word]++
		}
	}
	return m
}

// namesItself reports whether a text has the script's path, as an interpreter's complaint does. Its line numbers move with
// any edit.
func (s *side) namesItself(text string) bool {
	return s.Expected.Script != "" && strings.Contains(text, "/"+s.Expected.Script)
}

// plainNumber spells 14.0 as 14, and -0 as 0.
func plainNumber(text string) string {
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(cmp.Or(value, 0), 'f', -1, 64)
	}
	return text
}

// surplus returns what one count has more of than another.
func surplus(a, b map[string]int) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(word string) bool { return a[word] <= b[word] })
}

// plainLimit spells a range as Nagios reads it.
func plainLimit(text string) string {
	inside := strings.HasPrefix(text, "@")
	low, high, isRange := strings.Cut(strings.TrimPrefix(text, "@"), ":")
	if !isRange {
		low, high = "0", low
	}
	return fmt.Sprint(inside, plainNumber(cmp.Or(low, "0")), ":", plainNumber(high))
}

// wording is how the subject's text stands to the baseline's.
type wording struct {
	// edited holds the words on the lines of code that only one script has.
	edited map[string]bool
	// reworded is true if the text has other words on the leg's own day, so that no word is compared.
	reworded bool
	// steady is true if nothing in the baseline's output moves by itself, so that its numbers can be compared.
	steady bool
	// usual counts the words of the baseline's text on the leg's own day. It is nil for a script that is written anew.
	usual map[string]int
}

func (j *judge) findWording() wording {
	healthy := j.baseline.healthy
	outputs, later := j.baseline.outputsOf(healthy.Result), j.baseline.outputsOf(healthy.Again)
	if len(outputs) == 0 {
		return wording{}
	}
	w := wording{
		edited: editedWords(j.baseline, j.subject),
		steady: len(outputs[0].Varies) == 0 && bytes.Equal(outputs[0].Timeless(), later[0].Timeless()),
	}
	if !j.subject.Code.rewritten {
		w.usual = parseMessage(outputs[0].Timeless()).words
	}
	if theirs := j.messageOf(j.baseline, healthy.Result); theirs != nil {
		again, ours := j.messageOf(j.baseline, healthy.Again), j.messageOf(j.subject, j.subject.healthy.Result)
		w.reworded = again == nil || ours == nil || !maps.Equal(theirs.words, again.words) ||
			slices.ContainsFunc(theirs.otherWords(ours), func(word string) bool { return w.edited[word] })
	}
	return w
}

func editedWords(sides ...*side) map[string]bool {
	owners, words := map[string]int{}, map[string]bool{}
	for i, s := range sides {
		for _, source := range append([][]byte{s.Code.Source}, s.modules...) {
			for line := range bytes.Lines(source) {
				owners[string(bytes.TrimSpace(line))] |= 1 << i
			}
		}
	}
	for line, owner := range owners {
		if owner == 0b11 {
			continue
		}
		// The letter of an escape, or of a format such as %s, may stand before a word.
		for _, word := range messageToken().FindAllString(line, -1) {
			words[word], words[word[1:]] = true, true
		}
	}
	return words
}

func (m *message) otherWords(other *message) []string {
	return slices.Concat(surplus(m.words, other.words), surplus(other.words, m.words))
}

// hasOtherUnit reports whether a number stays and its unit does not, which makes it another value.
func (m *message) hasOtherUnit(other *message) bool {
	lost, gained := surplus(m.quantities, other.quantities), surplus(other.quantities, m.quantities)
	return slices.ContainsFunc(lost, func(old string) bool {
		number, unit, _ := strings.Cut(old, " ")
		return slices.ContainsFunc(gained, func(now string) bool {
			own, isSame := strings.CutPrefix(now, number+" ")
			return isSame && vary.AreOtherScales(unit, own)
		})
	})
}

// compare reports a limit that is lost or changed, a number that differs among the same words or goes with some of them,
// and a word that no rewording explains. It returns the two texts if a rewording explains their difference.
func (w wording) compare(theirs, ours *message, report func(format.Difference)) (reworded *format.Difference) {
	for _, label := range slices.Sorted(maps.Keys(theirs.limits)) {
		own, isThere := ours.limits[label]
		own = append(own, make([]string, len(limitNames))...)
		for i, limit := range theirs.limits[label] {
			if isThere && i < len(limitNames) && limit != "" && plainLimit(limit) != plainLimit(own[i]) {
				d := format.Difference{Kind: format.Changed, Name: limitNames[i], Want: limit, Got: own[i]}
				d.Key = "the " + d.Name + " of " + label
				if own[i] == "" {
					d.Kind = format.Lost
				}
				report(d)
			}
		}
	}
	d, others := format.Difference{Kind: format.Changed, Key: "its text"}, theirs.otherWords(ours)
	d.Want, d.Got = fromFirstDifference(theirs.text, ours.text)
	switch {
	case w.steady && len(surplus(ours.words, theirs.words)) == 0 && len(surplus(theirs.numbers, ours.numbers)) > 0:
		d.Name = "numbers"
	case theirs.hasOtherUnit(ours):
		d.Name = "units"
	case !w.reworded && slices.ContainsFunc(others, func(word string) bool { return !w.edited[word] }):
		d.Name = "words"
	case w.dropsNews(theirs, ours):
		d.Name = "words"
	case len(others) > 0 && w.steady, slices.ContainsFunc(others, func(word string) bool { return w.edited[word] }):
		return &d
	default:
		return nil
	}
	report(d)
	return nil
}

// dropsNews reports whether an edit leaves out, with nothing in its place, a sentence that the baseline says only on
// another day than the leg's. That is no rewording, since it may be all that tells of the trouble.
func (w wording) dropsNews(theirs, ours *message) bool {
	const sentence = 4 // words
	news := slices.DeleteFunc(surplus(theirs.words, ours.words), func(word string) bool { return w.usual[word] > 0 })
	return w.usual != nil && !w.reworded && len(news) >= sentence && len(surplus(ours.words, theirs.words)) == 0
}

// fromFirstDifference drops the start that two long texts share.
func fromFirstDifference(a, b string) (string, string) {
	const context = 30
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if from := strings.LastIndexByte(a[:max(same-context, 0)], ' '); from > 0 {
		return "..." + a[from:], "..." + b[from:]
	}
	return a, b
}

// compareMessages reports nothing if another run of the baseline differs from the first in the same ways.
func (j *judge) compareMessages(
	old, now *spec.Result, others []*spec.Result, report func(format.Difference),
) (reworded *format.Difference) {
	theirs, ours := j.messageOf(j.baseline, old), j.messageOf(j.subject, now)
	if theirs == nil || ours == nil {
		return nil
	}
	moves := map[string]bool{}
	for _, again := range others {
		second := j.messageOf(j.baseline, again)
		if second == nil {
			return nil
		}
		j.wording.compare(theirs, second, func(d format.Difference) { moves[d.Key] = true })
	}
	return j.wording.compare(theirs, ours, func(d format.Difference) {
		if !moves[d.Key] {
			report(d)
		}
	})
}

// compareNumbers is for a message whose words are free to change. A line with the same words is not.
func (j *judge) compareNumbers(before, after *compare.Output, report func(format.Difference)) {
	lost := map[string]format.Difference{}
	after.Compare(before, func(d format.Difference) {
		shape := string(compare.Shape([]byte(d.Key)))
		if d.Kind == format.Lost && !j.baseline.namesItself(d.Key) {
			lost[shape] = d
		} else if old, same := lost[shape]; same && d.Kind == format.Gained {
			report(old)
			report(d)
		}
	})
}
