package quote

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/gate/gate/gate/internal/lists"
)

// TOML quotes a text for a line of a plan.
func TOML(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

var unixTime = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[12]\d{9}(\d{3}|\d{9}|\.\d+)?\b`) })

// WithoutTimes puts a star in the place of each number that looks like a Unix time, which the next call will not repeat.
func WithoutTimes(pattern string) string { return unixTime().ReplaceAllString(pattern, "*") }

// TOMLList quotes a list for a line of a plan.
func TOMLList(texts []string) string { return "[" + strings.Join(lists.Map(texts, TOML), ", ") + "]" }
