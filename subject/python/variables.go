package python

import (
	"bytes"
	"slices"

	"github.com/gate/gate/subject/internal/content"
)

const maxVariables = 64

// variableRead matches getenv("A"), environ.get("A") and environ["A"], but not a call with a default or an assignment.
var variableRead = content.Pattern(
	`^(?:env\(|environ\.get\(|environ\[)\s*["']([A-Za-z_]\w*)["']\s*(?:\)|\]\s*(?:==|[^=\s]|$|\n))`)

// VariablesRead lists the variables that a source appears to read. It serves only for hints, so the text is enough.
func (Language) VariablesRead(source []byte) (names []string) {
	for len(names) < maxVariables {
		at := bytes.Index(source, []byte("env"))
		if at < 0 {
			break
		}
		match := variableRead().FindSubmatch(source[at:min(len(source), at+200)])
		if match != nil && !slices.Contains(names, string(match[1])) {
			names = append(names, string(match[1]))
		}
		source = source[at+1:]
	}
	return names
}
