package record

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/quote"
)

// This file chooses the variables of the real run, and those that the leg keeps.

// legsOwn are the variables that a leg gets from the gate, or that only describe the operator's session.
var legsOwn = strings.Fields(
	`HOME USER LOGNAME LANG LANGUAGE LC_ALL PATH PWD OLDPWD SHELL SHLVL TERM TMPDIR TZ COLUMNS LINES
	HOSTNAME IFS MAIL DISPLAY EDITOR PAGER CI _`,
)

// chooseVariables passes on those of the operator's that the script mentions, as a run by hand would have them.
func (r *recorder) chooseVariables() {
	r.env = environment.AgentVariables(r.source)
	words := map[string]bool{}
	for word := range bytes.FieldsFuncSeq(r.source, func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_'
	}) {
		words[string(word)] = true
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if (words[name] || name == "PERL5LIB" || name == "PYTHONPATH") && !slices.Contains(legsOwn, name) &&
			utf8.ValidString(value) {
			r.env[name], r.passed = value, append(r.passed, name)
		}
	}
	slices.Sort(r.passed)
	r.env["TZ"] = cmp.Or(os.Getenv("TZ"), hostZone())
}

// hostZone returns the host's time zone as a rule that needs no tzdata. RFC 8536 puts that on the last line of the file.
func hostZone() string {
	text, _ := os.ReadFile("/etc/localtime")
	text = bytes.TrimSuffix(text, []byte("\n"))
	if rule := text[bytes.LastIndexByte(text, '\n')+1:]; len(rule) > 0 && quote.Visible(string(rule)) == string(rule) {
		return string(rule)
	}
	return "UTC0"
}

func (d *drafter) variables() {
	d.leg.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if d.Declined[precaution{Variable: name}] {
			d.leg.PassEnv = append(d.leg.PassEnv, name)
		} else {
			d.leg.Env[name] = d.secrets.Supply(d.Env[name])
		}
	}
	if len(d.leg.PassEnv) > 0 {
		d.note("the replay differs with a made-up value of %s, so it takes the real one from your environment",
			strings.Join(d.leg.PassEnv, ", "))
	}
}
