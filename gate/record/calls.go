package record

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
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

// pattern returns what a stub must match: a text without what the next run will not repeat.
func (d *drafter) pattern(text string) string {
	text = temporaryPath().ReplaceAllString(d.secrets.Request(text), "*")
	if dir := d.Plan.Dir; dir != "/" {
		text = strings.ReplaceAll(text, dir+"/", "*/") // The plan may be moved.
	}
	return quote.WithoutTimes(text)
}

// hostOf prefers a name to an address, if the script is likely to have used it.
func (d *drafter) hostOf(connection spec.Connection, asked string) string {
	words := slices.Concat(d.Plan.Legs[0].Args, slices.Collect(maps.Values(d.Env)))
	given := strings.Join(words, " ")
	if asked == "" && holdsHost(given, connection.At.Host) {
		return connection.At.Host
	}
	for _, name := range connection.Names {
		if name == asked || asked == "" && name != "localhost" && holdsHost(string(d.Source)+" "+given, name) {
			return name
		}
	}
	if connection.LookedUp && asked != connection.At.Host {
		return connection.Names[0]
	}
	return connection.At.Host
}

// holdsHost reports whether text holds a name as a whole, since a short one is a part of many words.
func holdsHost(text, name string) bool {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(name,
		"")) + `($|[^\w.-])`).MatchString(text)
}
