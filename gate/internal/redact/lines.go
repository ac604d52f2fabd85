package redact

import (
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/excerpt"
	"github.com/gate/gate/gate/verdict"
)

// This file masks the lines that a verdict repeats from a script or from an input. Nobody chose to print those, and
// nothing is pasted from them, so it masks much more readily than a quote is masked.

var (
	quoted = lazyPattern(`"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'`)
	// named matches a name with the value that it is given, in a shell, Python, Perl, JSON, YAML or XML.
	named = lazyPattern(`([\w.-]+)["'\]}]{0,2}\s*(?:=>|:-|:=|[=:>])\s*(?:"([^"]*)|'([^']*)|([^\s"'<>=,;&|)}]+))`)
	// takesLogin matches the name of a call whose arguments may hold a password that has no name.
	takesLogin = lazyPattern(`(?i)(?:auth|authenticate|login|connect|connection)$`)
	privateKey = lazyPattern(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|$)`)
)

// namesSecret leaves out the bare word "key", which in code and in data is nearly always that of a table.
func namesSecret(name string) bool {
	name = strings.TrimLeft(name[strings.LastIndexByte(name, '.')+1:], "-")
	return !strings.EqualFold(name, "key") && (IsSecretName(name) || secretOption().MatchString("-"+name))
}

// isReference tells a value that only says where a secret is, such as $1 or a call.
func isReference(value string) bool {
	return value == "" || strings.ContainsAny(value[:1], "$`") && !IsOpaque(value) || strings.ContainsAny(value, "([")
}

// valueSpans finds the values in a line that have a secret's name, or that a program takes as its password.
func valueSpans(line string) (spans [][2]int) {
	for from := 0; ; {
		at := named().FindStringSubmatchIndex(line[from:])
		if at == nil {
			break
		}
		start, end := from+max(at[4], at[6], at[8]), from+max(at[5], at[7], at[9])
		isBare, value := at[8] >= 0, line[start:end]
		isVariable := at[4] >= 0 && strings.HasPrefix(value, "$") && !IsOpaque(value)
		// A shell's variable may have a default, as in ${1:-x}.
		if _, fallback, has := strings.Cut(value, ":-"); has {
			start, value, isVariable = end-len(fallback), fallback, false
		}
		if namesSecret(line[from+at[2]:from+at[3]]) && value != "" && !isVariable && !(isBare && isReference(value)) {
			spans = append(spans, [2]int{start, end})
		}
		from += at[3] // The value may hold another name, as in a connection string.
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\"'`,()[];|", r) })
	for program := range words {
		const mostArguments = 24
		args := words[program:min(program+mostArguments, len(words))]
		for i := range args {
			secret := programSecret(args, i)
			if secret == "" && i == 1 {
				secret = secretArgument(args, i)
			}
			if !isReference(secret) {
				spans = append(spans, placesOf(line, secret, args[i])...)
			}
		}
	}
	return spans
}

// placesOf finds a part of a word, wherever the word stands.
func placesOf(line, part, word string) (spans [][2]int) {
	for from := 0; strings.Contains(line[from:], word); {
		from += strings.Index(line[from:], word)
		start := from + strings.LastIndex(word, part)
		spans = append(spans, [2]int{start, start + len(part)})
		from += len(word)
	}
	return spans
}

// literalSpans finds the strings that follow the name of a secret or of a login in a line of code, as a default does.
func literalSpans(line string) (spans [][2]int) {
	for word, rest := range Words(line) {
		isCall := strings.HasPrefix(strings.TrimLeft(rest, " ="), "(")
		if !namesSecret(word) && !(isCall && takesLogin().MatchString(word)) {
			continue
		}
		return slices.DeleteFunc(groupSpans(quoted(), line), func(span [2]int) bool {
			return span[0] < len(line)-len(rest) || span[0] == span[1]
		})
	}
	return nil
}

// InLines adds to a leg's inputs the secrets that some texts hold, so that each is masked wherever it is repeated. A
// value that mixes letters and digits is taken for one, unless it is published.
func (in Inputs) InLines(texts ...string) Inputs {
	in.Values, in.Likely = slices.Clip(in.Values), slices.Clip(in.Likely)
	for _, text := range texts {
		for _, match := range privateKey().FindAllStringSubmatch(text, -1) {
			for part := range strings.FieldsFuncSeq(match[1],
				func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'", r) }) {
				in.Values = append(in.Values, Secret{Value: part})
			}
		}
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			in.Likely = append(in.Likely, RandomWords(line)...)
			// Only a line with such a name can have such a value, and the search for one is slow.
			lower := strings.ToLower(line)
			hasName := slices.ContainsFunc(nameParts, func(part string) bool { return strings.Contains(lower, part) })
			if !hasName || len(line) > MaxSettings {
				continue
			}
			for _, value := range textOf(line, valueSpans(line)) {
				if !namesSecret(value) {
					in.Likely = append(in.Likely, value)
				}
			}
		}
	}
	return in
}

// ReplacedIn adds the secrets that a recording took out of its copy of a script, and that a later script still holds.
// Each is known by the text that stands around the made-up value.
func (in Inputs) ReplacedIn(kept, later string) Inputs {
	const lead = 8 // bytes
	in.Values = slices.Clip(in.Values)
	for _, at := range madeUpValue().FindAllStringIndex(kept, maxSecrets) {
		before := kept[max(at[0]-lead, 0):at[0]]
		ends := " \t\r\n" + kept[at[1]:min(at[1]+1, len(kept))]
		for _, rest := range strings.Split(later, before)[1:] {
			if end := strings.IndexAny(rest+"\n", ends); before != "" && IsDistinct(rest[:end]) {
				in.Values = append(in.Values, Secret{Value: rest[:end]})
			}
		}
	}
	return in
}

// Lines masks the lines of scripts and of inputs.
type Lines struct {
	*Redactor
	published []string
}

// Lines returns a masker that knows the secrets of every leg, and those of some more inputs.
func (s *PlanSecrets) Lines(known ...Inputs) Lines {
	l := Lines{Redactor: s.ForAll(known...)}
	for _, inputs := range known {
		l.published = append(l.published, inputs.Published...)
	}
	return l
}

// Verdict masks the lines that a verdict holds, in place, and cuts the long ones.
func (l Lines) Verdict(v *verdict.Verdict) {
	if v.Change != nil {
		v.Change.Name = l.Name(v.Change.Name)
		excerpt.Finish(v.Change, l.Code)
	}
	if v.Variations == nil {
		return
	}
	for _, d := range slices.Concat(v.Variations.Differences, v.Variations.Better, v.Variations.Reworded) {
		for i := range d.Inputs {
			d.Inputs[i].Name = l.part(d.Inputs[i].Name, inQuotes)
			excerpt.Finish(&d.Inputs[i], l.Data)
		}
	}
}

// Data masks a line of an input.
func (l Lines) Data(line string) string {
	line = l.Quote(line)
	return hide(line, append(valueSpans(line), l.opaqueSpans(line, false)...))
}

// Code masks a line of a script.
func (l Lines) Code(line string) string {
	line = l.Quote(line)
	return hide(line, slices.Concat(valueSpans(line), literalSpans(line), l.opaqueSpans(line, true)))
}

// opaqueSpans finds the words that mix letters and digits, and that no leg publishes.
func (l Lines) opaqueSpans(line string, isCode bool) (spans [][2]int) {
	const separators = " \t\"'`=:,;()[]{}<>|/\\"
	for start := 0; start < len(line); {
		end := start + strings.IndexAny(line[start:]+" ", separators)
		word := line[start:end]
		isPublished := func(text string) bool { return strings.Contains(text, word) }
		if IsRandom(word) || IsOpaque(word) && !isSyntax(line[:start], word, line[end:], isCode) &&
			!slices.ContainsFunc(l.published, isPublished) {
			spans = append(spans, [2]int{start, end})
		}
		start = end + 1
	}
	return spans
}

var (
	// codeName matches a variable, a long option, or a name with a dot or an underscore in it.
	codeName   = lazyPattern(`^(?:[$@%&]\w+\W*|--[\w-]+|\w*[._][\w.]*)$`)
	arithmetic = lazyPattern(`^(?:\$\w+-[$\w]+|[*+%^-]*[$\w.]+(?:[*+%^]+[$\w.]*)+)$`)
	// unit matches a heading such as 1024-blocks.
	unit = lazyPattern(`^\d+[KMG]?-[a-z]+$`)
)

// isSyntax reports whether a word, by its form and its neighbours, is a name or a sum and not a value.
func isSyntax(before, word, after string, isCode bool) bool {
	follows := func(signs string) bool { return before != "" && strings.Contains(signs, before[len(before)-1:]) }
	switch {
	case unit().MatchString(word):
		return true
	case !isCode:
		return strings.HasPrefix(after, ": ") || strings.HasPrefix(after, `":`)
	case follows(`"'`):
		return false
	case follows("=:"):
		return arithmetic().MatchString(word)
	}
	isAssigned := strings.TrimSpace(before) == "" && strings.HasPrefix(strings.TrimSpace(after), "=")
	return isAssigned || arithmetic().MatchString(word) || codeName().MatchString(word)
}

// hide puts one mask in the place of each run of spans, which may overlap.
func hide(line string, spans [][2]int) string {
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var out strings.Builder
	from := 0
	for i, span := range spans {
		if i == 0 || span[0] > from {
			out.WriteString(line[from:span[0]] + hidden)
		}
		from = max(from, span[1])
	}
	return out.String() + line[from:]
}
