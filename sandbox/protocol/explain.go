package protocol

import (
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// Field is one part of a call, beside a stub's pattern for it. The protocol decides whether they match.
type Field struct {
	Key, Wanted, Got string
	Matches          bool
}

// Explain finds the stub that came nearest to answering a call. The fields have the same keys and calls for every stub.
func Explain[S any](stubs []S, compare func(S) []Field) spec.Miss {
	// This ends a pattern that does not match, whatever its stars would allow.
	const never = "\xfe\x00\xfd"
	var keys, call []string
	table := match.NewTable(stubs, func(stub S) (rule match.Rule) {
		keys, call = nil, nil
		for _, field := range compare(stub) {
			pattern := "*"
			if !field.Matches {
				pattern = strings.ReplaceAll(field.Wanted, `\*`, "*") + never
			}
			keys, call, rule.Patterns = append(keys, field.Key), append(call, field.Got), append(rule.Patterns, pattern)
		}
		return rule
	})
	miss := table.Explain(keys, call)
	miss.Wanted = strings.TrimSuffix(miss.Wanted, never)
	return miss
}
