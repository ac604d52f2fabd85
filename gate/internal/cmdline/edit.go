package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
)

// Edit returns a command line with some words replaced, and with no comment. The function is given the words of each
// simple command, without their quotes, and returns as many. An assignment is a command of one word, NAME=VALUE, and a
// here-string is an argument of the command "<<<", as a loop's words are of "for". A line that cannot be read is taken
// for words with blanks between.
func Edit(line string, change func(words []string) []string) string {
	file, err := parse(strings.ReplaceAll(line, "\r", " "))
	if err != nil {
		return strings.Join(change(strings.Fields(line)), " ")
	}
	type edit struct {
		from, to uint
		text     string
	}
	var edits []edit
	var r reader
	// A part that is not known is shown as it is written.
	text := func(word *syntax.Word) string {
		if plain := r.text(word); !strings.Contains(plain, Unknown) {
			return plain
		}
		return strings.Trim(line[word.Pos().Offset():word.End().Offset()], `"`)
	}
	apply := func(first []string, prefix string, words ...*syntax.Word) {
		before := lists.Map(words, func(word *syntax.Word) string { return prefix + text(word) })
		for i, after := range change(slices.Concat(first, before))[len(first):] {
			if after != before[i] {
				edits = append(edits,
					edit{words[i].Pos().Offset(), words[i].End().Offset(), requote(strings.TrimPrefix(after, prefix))})
			}
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Comment:
			edits = append(edits, edit{node.Pos().Offset(), node.End().Offset(), ""})
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				apply(nil, node.Name.Value+"=", node.Value)
			}
		case *syntax.Redirect:
			if node.Op == syntax.WordHdoc {
				apply([]string{"<<<"}, "", node.Word)
			}
		case *syntax.WordIter:
			apply([]string{"for"}, "", node.Items...)
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				apply(nil, "", node.Args...)
			}
		}
		return true
	})
	slices.SortStableFunc(edits, func(a, b edit) int { return int(a.from) - int(b.from) })
	var out strings.Builder
	done := uint(0)
	for _, e := range edits {
		if e.from >= done { // A word that is replaced takes the commands within it along.
			out.WriteString(line[done:e.from] + e.text)
			done = e.to
		}
	}
	return strings.TrimRight(out.String()+line[done:], " \t")
}

// Hidden stands for a secret. It needs no quotes, since a line that holds it is only shown.
const Hidden = "***"

func requote(word string) string {
	if bare := strings.ReplaceAll(word, Hidden, "x"); quote.Shell(bare) == bare {
		return word
	}
	return quote.Shell(word)
}

// Commands returns the words of each simple command of a line, as Edit gives them. Those in a word that could itself
// be a command line come too.
func Commands(line string) (all [][]string) {
	Edit(line, func(words []string) []string {
		all = append(all, words)
		for _, word := range words {
			if len(word) < len(line) && strings.Contains(word, " ") {
				all = append(all, Commands(word)...)
			}
		}
		return words
	})
	return all
}

// Split returns the words of a line with their quotes removed, and with nothing expanded.
func Split(line string) (words []string, err error) {
	var word []byte
	inWord, quoted := false, byte(0)
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case b == '\\' && quoted != '\'' && i+1 < len(line) &&
			(quoted == 0 || strings.IndexByte("$`\"\\", line[i+1]) >= 0):
			i++
			word, inWord = append(word, line[i]), true
		case b == quoted:
			quoted = 0
		case quoted == 0 && (b == '"' || b == '\''):
			quoted, inWord = b, true
		case quoted != 0 || b != ' ' && b != '\t' && b != '\n':
			word, inWord = append(word, b), true
		case inWord:
			words, word, inWord = append(words, string(word)), nil, false
		}
	}
	if quoted != 0 {
		return nil, ErrSyntax
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}
