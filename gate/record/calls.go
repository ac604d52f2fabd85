package record

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
)

// This file holds what the stubs of programs, HTTP and sockets have in common.

// exchange is one call and what came of it.
type exchange struct {
	call, reply string // each is the same for calls, or replies, that a stub could not tell apart
	took        time.Duration
	addStub     func() *plan.Answer
}

// addStubs adds a stub for each call. Where the replies to one call changed, it adds several, with `times`.
func addStubs(exchanges []exchange) {
	byCall := map[string][]exchange{}
	var calls []string
	for _, e := range exchanges {
		byCall[e.call] = append(byCall[e.call], e)
		if len(byCall[e.call]) == 1 {
			calls = append(calls, e.call)
		}
	}
	for _, call := range calls {
		for rest := byCall[call]; len(rest) > 0; {
			first := rest[0]
			stub := first.addStub()
			stub.Took = first.took
			times := slices.IndexFunc(rest, func(e exchange) bool { return e.reply != first.reply })
			if times < 0 {
				break
			}
			stub.Times, rest = times, rest[times:]
		}
	}
}

// temporaryPath matches a path in a sandbox's TMPDIR, and the prefix of a copy.
var temporaryPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(/tmp/\.gate|/\S*/gate-sandbox-\w+/own)/tmp\S*|/\S*/gate-sandbox-\w+/root`)
})

// callMask turns what a script sent to a service into what a stub matches.
type callMask struct {
	standIns *redact.StandIns
	planDir  string
}

// pattern returns what a stub must match: a text without what the next run will not repeat.
func (m callMask) pattern(text string) string { return quote.WithoutTimes(m.withTimes(text)) }

// withTimes is pattern, but leaves the numbers that look like times.
func (m callMask) withTimes(text string) string {
	text = temporaryPath().ReplaceAllString(m.standIns.Request(text), "*")
	if m.planDir != "/" {
		text = strings.ReplaceAll(text, m.planDir+"/", "*/") // The plan may be moved.
	}
	return text
}

// exactPattern is pattern for a stub with the key exact.
func (m callMask) exactPattern(text string) string { return maskExactly(text, m.pattern) }

func maskExactly(text string, mask func(string) string) string {
	return maskAllExactly([]string{text}, func(texts []string) []string { return lists.Map(texts, mask) })[0]
}

var backslashesBeforeStar = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\+\*`) })

// maskAllExactly applies a mask to some texts, and escapes their own stars, so that only those which it puts in match
// anything. A secret may hold a star too, so the mask has the last word on the texts as they are.
func maskAllExactly(texts []string, mask func([]string) []string) []string {
	const ownStar = "\ue000" // a character for private use
	masked := mask(texts)
	marked := masked
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "*") }) {
		marked = mask(lists.Map(texts, func(text string) string { return strings.ReplaceAll(text, "*", ownStar) }))
	}
	// A gap takes in the backslashes before it, which would make a star of it.
	gaps := func(text string) string { return backslashesBeforeStar().ReplaceAllString(text, "*") }
	for i, text := range marked {
		if strings.ReplaceAll(text, ownStar, "*") == masked[i] {
			masked[i] = strings.ReplaceAll(gaps(text), ownStar, `\*`)
		} else {
			masked[i] = gaps(masked[i])
		}
	}
	return masked
}
