package record

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the passwords of a recording's logins. A client that does not send its password sends a proof,
// against which the values that the script had can be tried, so a password is found whatever it is called and looks
// like.

// maxGuesses bounds the values that are tried for one login. A proof of SCRAM is slow on purpose.
const maxGuesses = 3000

// guessable matches what is in quotes, the value of a setting, any word, and any field of one.
var guessable = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`"([^"\n]{1,100})"`), regexp.MustCompile(`'([^'\n]{1,100})'`),
		regexp.MustCompile(`[=:]\s*([^\s"';&@]{1,100})`), regexp.MustCompile(`=([^\s"']{1,100})`),
		regexp.MustCompile(`(\S+)`), regexp.MustCompile(`([^\s:,;|/@=]+)`),
	}
})

// guesses lists the values that could be a password, the likeliest first.
func (s *secretSearch) guesses() (all []string) {
	for _, named := range []bool{true, false} {
		for _, found := range s.suspects {
			if found.named == named {
				all = append(all, found.value)
			}
		}
	}
	given := slices.Concat(s.Plan.Legs[0].Args, slices.Sorted(maps.Values(s.Env)))
	all = slices.Concat(all, given, lists.Map(given, func(arg string) string { return arg[min(len(arg), len("-p")):] }))
	supplied := slices.Concat(given, s.privateCode)
	for _, input := range s.recording.Inputs {
		if input.Kind == spec.InputRead && !isKernels(input.Path) && len(input.Data) < 16<<10 {
			supplied = append(supplied, string(input.Data))
		}
	}
	texts := slices.Concat(supplied, s.answers, s.code)
	for _, text := range texts {
		all = append(all, strings.TrimSpace(text[:min(len(text), 100)]))
	}
	for _, pattern := range guessable() {
		for _, text := range texts {
			for _, match := range pattern.FindAllStringSubmatch(text, maxGuesses) {
				all = append(all, match[1])
			}
		}
	}
	seen := map[string]bool{"": true}
	all = slices.DeleteFunc(all, func(guess string) bool {
		defer func() { seen[guess] = true }()
		return seen[guess]
	})
	return all[:min(len(all), maxGuesses)]
}

func (s *secretSearch) inLogins(logins []spec.Login) {
	const mostMisses = 3 // A script whose password is in none of those places may log in many times.
	guesses, misses := sync.OnceValue(s.guesses), 0
	var found []string
	for _, login := range logins {
		if login.Is != nil && misses < mostMisses && !slices.ContainsFunc(found, login.Is) {
			if i := slices.IndexFunc(guesses(), login.Is); i >= 0 {
				login.Password, found = guesses()[i], append(found, guesses()[i])
			} else {
				misses++
				if misses == 1 {
					s.note("the password for %s is in none of the places where the gate looked; if an input holds it in "+
						"another form, look for that in the samples", login.At.String())
				}
			}
		}
		s.add(suspect{from: "a login to " + login.At.String(), named: true}, login.Password)
	}
}

// refusalOn returns the error with which a database refused a login, or all that it was asked, or "".
func refusalOn(connection spec.Connection) (refusal string) {
	if lastStatus(connection) != "" {
		return "" // It is HTTP.
	}
	queries := sandbox.Decode([]spec.Connection{connection}).Queries
	for _, q := range queries {
		if q.Error == "" && (q.Text != "" || len(queries) == 1) {
			return ""
		}
		refusal, _, _ = strings.Cut(q.Error, "\n")
	}
	return refusal
}
