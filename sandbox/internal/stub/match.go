package stub

import (
	"math"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file is the one mechanism that matches, counts and explains the calls of every kind of stub.

// rule is a stub, as a pattern for each field of a call. The first field says what is called.
type rule struct {
	patterns []string
	times    int
	first    bool // it answers only in the first run of a sequence
}

func (r rule) matches(fields []string) bool { return slices.EqualFunc(r.patterns, fields, matchStars) }

// table holds the rules of one kind, and how many calls each has answered.
type table struct {
	rules []rule
	used  []uint32
}

func newTable[S any](stubs []S, ruleOf func(S) rule) *table {
	t := &table{used: make([]uint32, len(stubs))}
	for _, stub := range stubs {
		t.rules = append(t.rules, ruleOf(stub))
	}
	return t
}

// retired is the count of a rule that answers no more.
const retired = math.MaxUint32

func (t *table) usedUp(i int) bool {
	return t.used[i] == retired || t.rules[i].times > 0 && int(t.used[i]) >= t.rules[i].times
}

// rewind prepares for a run of a sequence after its first.
func (t *table) rewind() {
	for i, r := range t.rules {
		if t.used[i] = 0; r.first {
			t.used[i] = retired
		}
	}
}

// take counts a call against the first rule that is not used up and that passes a test. It returns its index, or -1.
func (t *table) take(test func(i int, r rule) bool) int {
	for i, r := range t.rules {
		if !t.usedUp(i) && test(i, r) {
			t.used[i]++
			return i
		}
	}
	return -1
}

func programRule(s model.Stub) rule { return rule{[]string{s.Program, s.When}, s.Times, s.First} }

func programFields(c model.Call) []string { return []string{c.Program, strings.Join(c.Args, " ")} }

func httpRule(s model.HTTPStub) rule {
	socket := ""
	if s.At.Network == "unix" {
		socket = s.At.Host
	}
	return rule{[]string{socket, s.URL, s.Method, s.When}, s.Times, s.First}
}

func httpFields(r model.Request) []string { return []string{r.Socket, r.URL, r.Method, r.Body} }

func socketRule(s model.SocketStub) rule {
	return rule{[]string{s.At.String(), s.When}, s.Times, s.First}
}

// Miss says why no stub answered a call.
type Miss struct {
	Stub int // the index of the nearest, or -1 if there is none
	// UsedUp is true if it matches, and has already answered as many calls as it may.
	UsedUp bool
	// Otherwise Key names the field in which they first differ, as a plan does, and the others hold what is left of the
	// stub's pattern and of the call from there on.
	Key, Wanted, Got string
	Same             string // what comes before that in the call
}

// ExplainCall finds the stub that came nearest to answering a call.
func ExplainCall(stubs []model.Stub, c model.Call) Miss {
	return newTable(stubs, programRule).explain([]string{"program", "when"}, programFields(c))
}

// ExplainRequest is ExplainCall for HTTP.
func ExplainRequest(stubs []model.HTTPStub, r model.Request) Miss {
	return newTable(stubs, httpRule).explain([]string{"socket", "url", "method", "when"}, httpFields(r))
}

// ExplainExchange is ExplainCall for a socket.
func ExplainExchange(stubs []model.SocketStub, x model.Exchange) Miss {
	return newTable(stubs, socketRule).explain([]string{"address", "when"}, []string{x.Address, x.Sent})
}

// explain prefers the rule that matches the most fields in a row, and then the most of the next one.
func (t *table) explain(keys, fields []string) Miss {
	nearest, best := Miss{Stub: -1}, [2]int{-1}
	for i, r := range t.rules {
		field := 0
		for field < len(fields) && matchStars(r.patterns[field], fields[field]) {
			field++
		}
		if field == len(fields) {
			return Miss{Stub: i, UsedUp: true}
		}
		inPattern, inText := agreement(r.patterns[field], fields[field])
		if score := [2]int{field, inText}; slices.Compare(score[:], best[:]) > 0 {
			best, nearest = score, Miss{
				Stub: i, Key: keys[field], Wanted: r.patterns[field][inPattern:], Got: fields[field][inText:],
				Same: fields[field][:inText],
			}
		}
	}
	return nearest
}

// agreement returns how far a pattern and a text that it does not match go together.
func agreement(pattern, text string) (inPattern, inText int) {
	for inPattern < len(pattern) {
		if pattern[inPattern] == '*' {
			part, _, more := strings.Cut(pattern[inPattern+1:], "*")
			at := strings.Index(text[inText:], part)
			if at < 0 || !more {
				break
			}
			inPattern, inText = inPattern+1+len(part), inText+at+len(part)
		} else if inText < len(text) && text[inText] == pattern[inPattern] {
			inPattern, inText = inPattern+1, inText+1
		} else {
			break
		}
	}
	return inPattern, inText
}

// matchStars matches a pattern in which * stands for any text, slashes too.
func matchStars(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// matchStart returns the length of the shortest start of a text that a pattern matches, or -1. A pattern that ends in *
// takes all of the text.
func matchStart(pattern, text string) int {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(text, parts[0])
	for i := 1; ok && i < len(parts); i++ {
		if _, rest, ok = strings.Cut(rest, parts[i]); parts[i] == "" && i == len(parts)-1 {
			rest = ""
		}
	}
	if !ok {
		return -1
	}
	return len(text) - len(rest)
}

// mayYetMatch reports whether more could be added to a text so that a pattern matches it.
func mayYetMatch(pattern, text string) bool {
	first, _, hasStar := strings.Cut(pattern, "*")
	return strings.HasPrefix(first, text) || hasStar && strings.HasPrefix(text, first)
}
