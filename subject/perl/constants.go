package perl

import (
	"strings"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/literal"
	"github.com/gate/gate/subject/lang"
)

var (
	// inString matches an escaped character, or else a variable with its subscripts.
	inString     = content.Pattern(`\\[^\w]|[$@](?:\{\w+\}|\$*\w+(?:::\w+)*)(?:(?:->)?(?:\{[^{}]*\}|\[-?[$\w]+\]))*`)
	regexComment = content.Pattern(`(?m)\s#.*$`)
)

// Constants implements subject.ConstantReader.
func (Language) Constants(source []byte) lang.Constants {
	var found literal.Set
	var code strings.Builder
	tokens, loads := lex(source), false
	for i, t := range tokens {
		// The version and the imports of a module are no data.
		loads = t.is("use", "no", "require") && i+1 < len(tokens) && !tokens[i+1].is("constant") || loads && !t.is(";", "}")
		switch {
		case loads:
			continue
		case t.kind == word && i+1 < len(tokens) && tokens[i+1].is("=>"): // The arrow quotes it.
			t.kind = text
		case t.kind == variable || t.kind == opaque:
			t.kind, t.text = word, "x"
		}
		if t.kind <= number {
			code.WriteString(t.text + " ")
			continue
		}
		found.Code(code.String())
		code.Reset()
		code.WriteString("x ")
		addQuoted(&found, t)
	}
	found.Code(code.String())
	return found.Constants
}

func addQuoted(found *literal.Set, t token) {
	if t.kind == interpolated || t.kind == pattern {
		t.text = inString().ReplaceAllStringFunc(t.text, func(part string) string {
			switch {
			case part[0] != '\\':
				return literal.Gap
			case t.kind == interpolated:
				return part[1:]
			}
			return part
		})
	}
	switch t.kind {
	case wordList:
		for item := range strings.FieldsSeq(t.text) {
			found.Text(item)
		}
	case pattern:
		if strings.Contains(t.text, "\n") { // It is laid out, with the flag x.
			t.text = regexComment().ReplaceAllString(t.text, "")
		}
		found.Regexp(t.text)
	default:
		found.Text(t.text)
	}
}
