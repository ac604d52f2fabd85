package redact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// This file redacts the fields of a verdict. Digests, statuses, the names that the plan
// gives, and the paths that an adoption needs are left as they are.

// Leg redacts a leg, whose lists it changes in place.
func (r *Redactor) Leg(leg *verdict.Leg) {
	args := slices.Clone(leg.Args)
	for i, arg := range args {
		if secret := secretArgument(args, i); secret != "" {
			arg = strings.TrimSuffix(arg, secret) + hidden
		}
		leg.Args[i] = r.path(arg)
	}
	leg.LastError = quote.Valid(r.Quote(leg.LastError))
	r.Checks(leg.Checks)
	effects := &leg.Effects
	for i := range effects.Writes {
		effects.Writes[i].Path = r.path(effects.Writes[i].Path)
	}
	for i := range effects.Denied {
		effects.Denied[i].Path = r.path(effects.Denied[i].Path)
	}
	for i := range effects.Connects {
		effects.Connects[i].Address = r.Quote(effects.Connects[i].Address)
	}
	for i := range effects.Requests {
		request := &effects.Requests[i]
		request.Method, request.URL = r.path(request.Method), r.path(request.URL)
	}
	effects.Programs, effects.Missing = lists.Map(effects.Programs, r.path), lists.Map(effects.Missing, r.path)
}

func (r *Redactor) path(text string) string { return r.mask(text, everywhere) }

// Checks redacts checks in place.
func (r *Redactor) Checks(checks []verdict.Check) {
	for i := range checks {
		detail, hint := inQuotes, inHints
		switch checks[i].ID {
		case "writes", "atomic", "live":
			// These hold only paths, which their advice must give whole.
			detail, hint = everywhere, everywhere
		}
		c := &checks[i]
		c.On = r.path(c.On)
		r.detail(c, detail)
		lines := strings.Split(c.Hint, "\n")
		for at, line := range lines {
			lines[at] = r.mask(line, hint)
			if key := strings.TrimPrefix(line, verdict.PasteMark); r.patterns[key] != 0 {
				lines[at] = strings.TrimSuffix(line, key) + r.Stub(key)
			}
		}
		c.Hint = quote.Valid(r.withoutFolder(strings.Join(lines, "\n")))
	}
}

// detail redacts what a check found, in words and as data.
func (r *Redactor) detail(c *verdict.Check, least secrecy) {
	part := func(text string) string { return r.part(text, least) }
	c.Detail = quote.Valid(r.withoutFolder(r.mask(c.Detail, least)))
	for i := range c.Differences {
		d := &c.Differences[i]
		d.Key, d.Want, d.Got, d.Others = part(d.Key), part(d.Want), part(d.Got), lists.Map(d.Others, part)
	}
}

// part masks a text as it is in its sentence, which always has a colon. A text with no such sign is not searched.
func (r *Redactor) part(text string, least secrecy) string {
	return quote.Valid(strings.TrimPrefix(r.withoutFolder(r.mask(": "+text, least)), ": "))
}

// Variation redacts a difference between the two scripts in place.
func (r *Redactor) Variation(d *verdict.VariationDifference) {
	for _, text := range []*string{
		&d.Input, &d.Before, &d.After, &d.When, &d.On, &d.Paste,
		&d.Baseline.Stdout, &d.Baseline.Stderr, &d.Baseline.Problem, &d.Subject.Stdout, &d.Subject.Stderr, &d.Subject.Problem,
	} {
		*text = r.part(*text, inQuotes)
	}
	r.detail(&verdict.Check{Differences: d.Values}, inQuotes)
}

// Pattern is a line of a stub in whose value * matches anything.
type Pattern int

// A pattern is of an address or a URL, or else of what is sent there.
const (
	Address Pattern = iota + 1
	Message
)

// WithPatterns returns a Redactor that knows some lines of hints to be patterns.
func (r *Redactor) WithPatterns(lines map[string]Pattern) *Redactor {
	knowing := *r
	knowing.patterns = lines
	return &knowing
}

// Stub masks the lines of a stub with stars, so that it still matches the call that it was made for.
// An address or a URL that is merely in a variable stays, since the stub would be of no use without it.
func (r *Redactor) Stub(text string) string {
	if first, rest, several := strings.Cut(text, "\n"); several {
		return r.Stub(first) + "\n" + r.Stub(rest)
	}
	starred := *r
	starred.stars = true
	least := everywhere
	if r.patterns[text] == Message {
		least = inQuotes
	}
	return starred.mask(text, least)
}

// Run redacts what is about a run as a whole. Each leg must already have been redacted, with its own inputs.
func (r *Redactor) Run(v *verdict.Verdict) {
	for i := range v.Checks {
		c := &v.Checks[i]
		r.detail(c, everywhere)
		c.Hint = quote.Valid(r.withoutFolder(r.path(c.Hint)))
	}
	if v.Error != nil {
		v.Error.Message = r.path(v.Error.Message)
	}
	if v.Refusal != nil {
		v.Refusal.Message, v.Refusal.Hint = r.path(v.Refusal.Message), r.path(v.Refusal.Hint)
	}
	for i, sentence := range v.NotProven {
		v.NotProven[i] = r.path(sentence)
	}
	changes := [][]verdict.LiveChange{v.Live.Changes}
	if v.Run != nil {
		changes = append(changes, v.Run.Busy)
	}
	for _, list := range changes {
		for i := range list {
			list[i].Path = r.path(list[i].Path)
		}
	}
}

// Command returns a command for a shell, given its own words, and arguments as Leg has masked them. The shell asks for a
// variable in place of each argument that holds a secret or a made-up value, so the command never runs with a wrong one.
func Command(words, args, masked []string) string {
	line, secrets := lists.Map(words, quote.Shell), 0
	if len(args) > 0 {
		line = append(line, "--")
	}
	for i, arg := range args {
		if masked[i] == quote.Valid(arg) && !IsMadeUp(arg) {
			line = append(line, quote.Shell(arg))
			continue
		}
		option := ""
		if name, _, joined := strings.Cut(masked[i], "="); joined && strings.HasPrefix(arg, name+"=") &&
			optionOrName().MatchString(name) && !IsMadeUp(name) {
			option = name + "="
		}
		secrets++
		line = append(line, fmt.Sprintf(`%s"${SECRET_%d:?set it to the real value}"`, option, secrets))
	}
	return strings.Join(line, " ")
}
