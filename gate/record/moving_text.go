package record

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
)

// This file works out what a plan must allow to move in a text: the order of its parts, and some of its words.

const (
	// maxLiteralPatterns is how many lines get a pattern that spells out the words which stay. Each costs a pass.
	maxLiteralPatterns = 20
	// maxLinesBefore bounds the lines that a pattern counts, to tell one line from others like it.
	maxLinesBefore = 200
)

// shuffles lists the values of `shuffled`, each giving up more than those before it.
var shuffles = [][]string{
	nil, {plan.Lines}, {plan.Fields}, {plan.Lines, plan.Fields}, {plan.Words}, {plan.Lines, plan.Words},
}

func allowMovingText(output *plan.OutputDraft, r replays) {
	// The real run comes last, since it shows only the order and the size of what moves among the replays.
	var texts []string
	for _, run := range slices.Concat([]*compare.Output{r.first, r.slower}, r.more,
		[]*compare.Output{{Data: output.SameAs.Data}}) {
		text, _ := r.first.Mask(run.Data)
		texts = append(texts, string(text))
	}
	moving := movingWords(texts)
	still := lists.Map(texts, func(text string) string { return withoutWords(text, moving) })
	var shuffled []string
	if i := slices.IndexFunc(shuffles, func(s []string) bool { return agree(still, s) }); i >= 0 {
		shuffled = shuffles[i]
	}
	if !r.first.IsDatabase() {
		output.Shuffled = shuffled
	}
	runs := make([][]string, len(texts))
	for i, text := range texts {
		runs[i] = inStep(text, moving, shuffled)
	}
	patterns := linePatterns(runs, shuffled, r.took, true)
	if len(patterns) > maxLiteralPatterns {
		patterns = linePatterns(runs, shuffled, r.took, false)
	}
	if len(patterns) > 0 {
		// The leg's key replaces the one that it inherits.
		inherited := lists.Map(r.first.Ignore, func(p *regexp.Regexp) string {
			return strings.TrimPrefix(p.String(),
				plan.Multiline)
		})
		output.Ignore = append(inherited, patterns[:min(len(patterns), maxRequired)]...)
	}
}

// movingWords returns the words that some texts do not hold equally often.
func movingWords(texts []string) map[string]bool {
	moving := map[string]bool{}
	for _, other := range texts[1:] {
		counts := map[string]int{}
		for word := range strings.FieldsFuncSeq(texts[0], compare.EndsWord) {
			counts[word]++
		}
		for word := range strings.FieldsFuncSeq(other, compare.EndsWord) {
			counts[word]--
		}
		for word, count := range counts {
			if count != 0 {
				moving[word] = true
			}
		}
	}
	return moving
}

// pieces splits a text into its words and what is between them.
func pieces(text string) (all []string) {
	for text != "" {
		first, _ := utf8.DecodeRuneInString(text)
		end := strings.IndexFunc(text, func(r rune) bool { return compare.EndsWord(r) != compare.EndsWord(first) })
		if end < 0 {
			end = len(text)
		}
		all, text = append(all, text[:end]), text[end:]
	}
	return all
}

func withoutWords(text string, words map[string]bool) string {
	return strings.Join(lists.Map(pieces(text), func(piece string) string {
		if words[piece] {
			return "?"
		}
		return piece
	}), "")
}

// agree reports whether some texts are the same but for what is shuffled, and for the blanks that align their columns.
func agree(texts []string, shuffled []string) bool {
	return len(slices.Compact(lists.Map(texts, func(text string) string {
		lines := lists.Map(strings.Split(string(compare.SortFields([]byte(text), shuffled)), "\n"),
			func(line string) string {
				return strings.Join(strings.Fields(line), " ")
			})
		if slices.Contains(shuffled, plan.Lines) {
			slices.Sort(lines)
		}
		return strings.Join(lines, "\n")
	}))) == 1
}

func shufflesWithinLines(shuffled []string) bool {
	return slices.Contains(shuffled, plan.Words) || slices.Contains(shuffled, plan.Fields)
}

// inStep returns the lines of a text, in an order that is the same in every run. If the lines have no fixed form, it
// returns the words that move.
func inStep(text string, moving map[string]bool, shuffled []string) []string {
	parts := strings.Split(text, "\n")
	if shufflesWithinLines(shuffled) {
		parts = slices.DeleteFunc(strings.FieldsFunc(text, compare.EndsWord),
			func(word string) bool { return !moving[word] })
	}
	if shuffled != nil {
		keys := map[string]string{}
		for _, part := range parts {
			keys[part] = withoutWords(part, moving) + "\x00" + string(compare.Shape([]byte(part))) + "\x00" + part
		}
		slices.SortFunc(parts, func(a, b string) int { return strings.Compare(keys[a], keys[b]) })
	}
	return parts
}

// differs reports whether the replays, which are all the runs but the last, disagree.
func differs(runs []string) bool {
	return slices.ContainsFunc(runs[1:len(runs)-1], func(other string) bool { return other != runs[0] })
}

// column returns one part of each run.
func column(runs [][]string, i int) []string {
	return lists.Map(runs, func(run []string) string { return run[i] })
}

func shortest(runs [][]string) int {
	return slices.Min(lists.Map(runs, func(run []string) int { return len(run) }))
}

func sameLength(runs [][]string) bool {
	return !slices.ContainsFunc(runs, func(run []string) bool { return len(run) != len(runs[0]) })
}

// linePatterns returns a pattern for each line that differs among the replays. It masks only the parts that do.
func linePatterns(runs [][]string, shuffled []string, took time.Duration, literal bool) (patterns []string) {
	var fixed []string
	for i := range shortest(runs) {
		if !differs(column(runs, i)) {
			fixed = append(fixed, runs[0][i])
		}
	}
	for i := 0; i < shortest(runs) && len(patterns) <= maxRequired &&
		(!literal || len(patterns) <= maxLiteralPatterns); i++ {
		lines := column(runs, i)
		if !differs(lines) {
			continue
		}
		pattern := linePattern(lines, took, literal)
		if shufflesWithinLines(shuffled) {
			pattern = `(?:^|[\s,;|(\[{])` + pattern
		} else {
			pattern = `^` + pattern + `\r?$`
		}
		if !strings.Contains(pattern, compare.MaskedGroup+">") || slices.Contains(patterns, pattern) {
			continue
		}
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			continue
		}
		// An output with a bare value on each line would otherwise lose them all.
		if literal && shuffled == nil && i <= maxLinesBefore && slices.ContainsFunc(fixed, compiled.MatchString) {
			pattern = fmt.Sprintf(`\A(?:.*\n){%d}`, i) + pattern[1:]
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func masked(pattern string) string { return "(?P<" + compare.MaskedGroup + ">" + pattern + ")" }

func literally(text string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "\x00")), "\x00", ".+?")
}

// linePattern returns "" for lines that do not have the same form.
func linePattern(lines []string, took time.Duration, literal bool) (pattern string) {
	// A blank is put first, since a column of numbers may or may not start with one.
	runs := lists.Map(lines, func(line string) []string { return pieces(" " + strings.TrimSuffix(line, "\r")) })
	if !sameLength(runs) {
		return ""
	}
	for i := range runs[0] {
		parts := column(runs, i)
		isGap, real := i%2 == 0, parts[len(parts)-1]
		if i == 0 {
			real = real[1:]
		}
		switch {
		case isGap && slices.ContainsFunc(parts, func(part string) bool { return part != parts[0] }):
			pattern += masked(`[ \t,;|()\[\]{}]*`)
		case isGap, literal && !differs(parts):
			pattern += literally(real)
		case !differs(parts):
			pattern += `[^\s,;|()\[\]{}]+`
		default:
			pattern += wordPattern(parts, took, literal)
		}
	}
	return pattern
}

// numeral matches a time of day or a number.
var numeral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d\d?(?::\d\d)+(?:\.\d+)?|-?\d+(?:\.\d+)?`) })

// wordPattern masks the numbers that move in a word, or else all that follows the name at its start.
func wordPattern(words []string, took time.Duration, literal bool) (pattern string) {
	around := lists.Map(words, func(word string) []string { return numeral().Split(word, -1) })
	if slices.ContainsFunc(around, func(other []string) bool { return !slices.Equal(other, around[0]) }) {
		name := words[0][:strings.LastIndexAny(words[0], "=:/")+1]
		if slices.ContainsFunc(words, func(word string) bool { return !strings.HasPrefix(word, name) }) {
			name = ""
		}
		return literally(name) + masked(`[^\s,;|()\[\]{}]+`)
	}
	numerals := lists.Map(words, func(word string) []string { return numeral().FindAllString(word, -1) })
	for i, text := range around[0] {
		pattern += literally(text)
		switch {
		case i >= shortest(numerals):
		case differs(column(numerals, i)):
			pattern += masked(numberPattern(column(numerals, i), took))
		case literal:
			pattern += literally(numerals[0][i])
		default:
			pattern += `-?[\d:.]+`
		}
	}
	return pattern
}

// numberPattern holds a number to its sign, and to about its number of digits.
func numberPattern(numerals []string, took time.Duration) string {
	var m movement
	for _, text := range numerals {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || len(text) > 1 && text[0] == '0' && text[1] != '.' {
			return `[\d:.]+`
		}
		m.numbers = append(m.numbers, number)
	}
	m.step = math.Abs(m.numbers[1] - m.numbers[0])
	low, high, _ := m.allowance(took)
	digits := func(number float64) int { return len(strconv.FormatFloat(math.Floor(math.Abs(number)), 'f', 0, 64)) }
	sign, fewest := "", min(digits(low), digits(high))
	if high < 0 {
		sign = "-"
	} else if low < 0 {
		sign, fewest = "-?", 1
	}
	// Some languages print a very small number with an exponent.
	return fmt.Sprintf(`%s\d{%d,%d}(?:\.\d+)?(?:e-\d+)?`, sign, fewest, max(digits(low), digits(high)))
}
