// Package pattern works out what a script's regular expressions say about its input. Whoever wrote an alternative into
// one expects that the source can give it.
package pattern

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// maxExamples bounds those of each part of an expression.
const maxExamples = 12

// Examples returns texts that an expression matches, with each of its choices made at least once. It returns none if
// Go's syntax cannot read the expression, or if that gives only a form.
func Examples(expression string) []string {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	} else if !hasLetter(tree) {
		return markedLine(regexp.MustCompile(expression))
	}
	return slices.DeleteFunc(examples(tree), func(text string) bool { return strings.TrimSpace(text) == "" })
}

// markedLine returns a line that an expression picks out by the mark at its start, as ^# does a comment.
func markedLine(re *regexp.Regexp) []string {
	const words = "alfa bravo"
	for _, mark := range []string{"#", ";", "//", "--", "*", "!", "%", "+", "=", ">", "|"} {
		if line := mark + " " + words; re.MatchString(line) && !re.MatchString(words+" "+line) {
			return []string{line}
		}
	}
	return nil
}

// examples puts the plainest first. It returns at least one.
func examples(re *syntax.Regexp) (all []string) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return []string{strings.ToLower(string(re.Rune))}
		}
		return []string{string(re.Rune)}
	case syntax.OpCharClass:
		all = lettersOf(re)
		if all == nil {
			all = []string{memberOf(re)}
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		all = []string{"x"}
	case syntax.OpCapture, syntax.OpPlus:
		all = examples(re.Sub[0])
		if re.Op == syntax.OpCapture && isAnyText(re.Sub[0]) {
			all = append(all, "1234") // A script often takes what it captures for a number.
		}
	case syntax.OpRepeat:
		for _, text := range examples(re.Sub[0]) {
			all = append(all, strings.Repeat(text, re.Min))
		}
	case syntax.OpQuest, syntax.OpStar:
		all = []string{""}
		if hasLetter(re) {
			all = append(all, examples(re.Sub[0])...)
		} else if joint := jointOfList(re.Sub[0]); joint != "" {
			all = append(all, joint+"alfa")
		}
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			all = append(all, examples(branch)...)
		}
	case syntax.OpConcat:
		all = joined(re.Sub)
	default:
		all = []string{""}
	}
	return all[:min(len(all), maxExamples)]
}

// isAnyText reports whether an expression is .* or .+.
func isAnyText(re *syntax.Regexp) bool {
	return (re.Op == syntax.OpStar || re.Op == syntax.OpPlus) &&
		(re.Sub[0].Op == syntax.OpAnyChar || re.Sub[0].Op == syntax.OpAnyCharNotNL)
}

// jointOfList returns the comma of an expression such as (,.*), which lets more follow a word. Otherwise it returns "".
func jointOfList(re *syntax.Regexp) string {
	if re.Op == syntax.OpCapture {
		re = re.Sub[0]
	}
	if re.Op != syntax.OpConcat || len(re.Sub) != 2 || re.Sub[0].Op != syntax.OpLiteral || re.Sub[0].Rune[0] != ',' ||
		!isAnyText(re.Sub[1]) {
		return ""
	}
	return string(re.Sub[0].Rune)
}

// joined varies one part at a time.
func joined(parts []*syntax.Regexp) []string {
	all := []string{""}
	for _, part := range parts {
		start, own := all[0], examples(part)
		for i := range all {
			all[i] += own[0]
		}
		for _, text := range own[1:] {
			all = append(all, start+text)
		}
		all = all[:min(len(all), maxExamples)]
	}
	return all
}

// lettersOf returns the letters of a class that lists a few, such as [NLJM], and nil for one that gives a range.
func lettersOf(class *syntax.Regexp) (letters []string) {
	const few = 8
	members := 0
	for i := 0; i < len(class.Rune); i += 2 {
		for r := class.Rune[i]; r <= class.Rune[i+1]; r++ {
			members++
			if members > few {
				return nil
			}
			if unicode.IsLetter(r) && !slices.Contains(letters, string(unicode.ToUpper(r))) {
				letters = append(letters, string(r))
			}
		}
	}
	return letters
}

func holds(class *syntax.Regexp, r rune) bool {
	at, isEnd := slices.BinarySearch(class.Rune, r)
	return isEnd || at%2 == 1
}

func memberOf(class *syntax.Regexp) string {
	for _, r := range "1x X-.,:" {
		if holds(class, r) {
			return string(r)
		}
	}
	return string(class.Rune[:min(len(class.Rune), 1)])
}

func hasLetter(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && slices.ContainsFunc(re.Rune, unicode.IsLetter) ||
		re.Op == syntax.OpCharClass && lettersOf(re) != nil || slices.ContainsFunc(re.Sub, hasLetter)
}

// Marks returns the punctuation that an expression allows within a word, as [\w#-] does.
func Marks(expression string) (marks []string) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	var visit func(*syntax.Regexp)
	visit = func(re *syntax.Regexp) {
		if re.Op == syntax.OpCharClass && holds(re, 'q') && !holds(re, 'é') {
			for _, r := range "#$%&'()*+,-./:;=@[]~" {
				if holds(re, r) {
					marks = append(marks, string(r))
				}
			}
		}
		for _, part := range re.Sub {
			visit(part)
		}
	}
	visit(tree)
	return marks
}

// Swap is another text for some bytes of an input.
type Swap struct {
	Start, End int
	Text       string
}

// Swaps takes an input of which the expression matches a line. For each choice in the expression, it returns the changes
// that make that line take another way, if no line takes that way yet.
func Swaps(expression, input string) (swaps []Swap) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	choices := withoutGroups(tree, func(re *syntax.Regexp) bool { return waysOf(re) != nil })
	if start, _ := firstMatch(tree, input); start < 0 {
		return nil
	}
	for _, choice := range choices {
		whole := *choice
		whole.Sub = slices.Clone(whole.Sub) // A short list lies within its node.
		group := func(inner *syntax.Regexp) {
			*choice = syntax.Regexp{Op: syntax.OpCapture, Cap: 1, Sub: []*syntax.Regexp{inner}}
		}
		group(&whole)
		start, end := firstMatch(tree, input)
		for _, way := range waysOf(&whole) {
			group(way)
			if taken, _ := firstMatch(tree, input); start >= 0 && taken < 0 {
				swaps = append(swaps, Swap{start, end, examples(way)[0]})
			}
		}
		*choice = whole
	}
	return swaps
}

// OptionalMarks takes an input of which the expression matches a line. It returns the changes that, together, give that
// line all the punctuation that the expression allows and the line lacks, such as the brackets of \(?(\w+)\)?.
func OptionalMarks(expression, input string) (swaps []Swap) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	isOptionalMark := func(re *syntax.Regexp) bool {
		return re.Op == syntax.OpQuest && re.Sub[0].Op == syntax.OpLiteral && strings.ContainsRune(`()[]<>"'`, re.Sub[0].Rune[0])
	}
	for _, choice := range withoutGroups(tree, isOptionalMark) {
		whole := *choice
		whole.Sub = slices.Clone(whole.Sub)
		*choice = syntax.Regexp{Op: syntax.OpCapture, Cap: 1, Sub: []*syntax.Regexp{&whole}}
		if start, end := firstMatch(tree, input); start >= 0 && start == end {
			swaps = append(swaps, Swap{start, end, string(whole.Sub[0].Rune)})
		}
		*choice = whole
	}
	return swaps
}

// withoutGroups takes the capturing groups out of a tree, and returns its choices.
func withoutGroups(re *syntax.Regexp, isChoice func(*syntax.Regexp) bool) (choices []*syntax.Regexp) {
	for re.Op == syntax.OpCapture {
		*re = *re.Sub[0]
	}
	if isChoice(re) {
		choices = append(choices, re)
	}
	for _, part := range re.Sub {
		choices = append(choices, withoutGroups(part, isChoice)...)
	}
	return choices
}

// waysOf leaves out what an author allows out of habit, such as any blank or an optional fraction.
func waysOf(re *syntax.Regexp) (ways []*syntax.Regexp) {
	switch re.Op {
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			if hasLetter(branch) || branch.Op == syntax.OpLiteral && !unicode.IsSpace(branch.Rune[0]) {
				ways = append(ways, branch)
			}
		}
	case syntax.OpCharClass:
		for _, letter := range lettersOf(re) {
			ways = append(ways, &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune(letter)})
		}
		if len(ways) < 2 {
			return nil // It is one letter in either case, or a separator.
		}
	case syntax.OpQuest:
		if hasLetter(re) {
			ways = re.Sub
		}
	}
	return ways
}

// firstMatch returns the place of the tree's one group, or else of its match, in the first line of which it matches whole
// words. Any pattern of numbers matches some, so those do not show that it is meant for this input. It returns -1 if there is none.
func firstMatch(tree *syntax.Regexp, input string) (start, end int) {
	re, err := regexp.Compile(tree.String())
	if err != nil {
		return -1, -1
	}
	offset := 0
	for line := range strings.Lines(input) {
		at := re.FindStringSubmatchIndex(strings.TrimRight(line, "\r\n"))
		if at != nil && !splitsWord(line, at[0]) && !splitsWord(line, at[1]) && strings.ContainsFunc(line[at[0]:at[1]], unicode.IsLetter) {
			if last := at[len(at)-2:]; last[0] >= 0 {
				return offset + last[0], offset + last[1]
			}
		}
		offset += len(line)
	}
	return -1, -1
}

// splitsWord takes a number and its unit for two words.
func splitsWord(line string, at int) bool {
	if at == 0 || at == len(line) {
		return false
	}
	before, after := rune(line[at-1]), rune(line[at])
	return syntax.IsWordChar(before) && syntax.IsWordChar(after) && !(unicode.IsDigit(before) && unicode.IsLetter(after))
}
