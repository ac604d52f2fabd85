package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/gate/gate/gate/tomlfile"
)

// This file reads the keys that break a leg's inputs.

func (r *reader) readFaults(t *tomlfile.Table, leg *Leg) {
	v := t.Get("faults")
	switch raw := v.Raw().(type) {
	case nil:
	case bool:
		leg.FaultKinds = []string{}
		if raw {
			leg.FaultKinds = r.words.BasicFaultKinds
		}
	default:
		leg.FaultKinds = tomlfile.Each(v, oneOf(append([]string{"all"}, r.words.FaultKinds...)...))
		if slices.Contains(leg.FaultKinds, "all") {
			leg.FaultKinds = r.words.FaultKinds
		} else if len(leg.FaultKinds) == 0 {
			v.Fail("faults needs at least one kind; false turns it off")
		}
	}
	leg.Accept = slices.Concat(leg.Accept, tomlfile.Each(t.Get("accept"), r.faultName))
}

func (r *reader) faultName(v tomlfile.Value) string {
	words := strings.Fields(v.Text())
	if len(words) < 2 {
		v.Fail(`%s needs an input and a kind, as in "systemctl silent"`, v.Key())
		return ""
	}
	kind := &words[len(words)-1]
	*kind = strings.ToLower(*kind)
	if !slices.Contains(r.words.FaultKinds, *kind) {
		v.Fail("%q is not a kind of fault; %s", *kind, tomlfile.Suggest(*kind, r.words.FaultKinds))
	}
	return strings.Join(words, " ")
}

// readNamedFault reads `fault`. Such a leg is a regression test, so a finding fails it.
func (r *reader) readNamedFault(t *tomlfile.Table, leg *Leg) {
	v := t.Get("fault")
	set(&leg.Fault, v, r.faultName)
	if !v.Present() {
		return
	}
	if leg.Admission || t.Get("faults").Present() || t.Get("under").Present() {
		v.Fail("a leg with `fault` is that one fault, so it cannot have admission, faults or under")
	}
	severity := map[string]string{"faults": "fail", "secrets": "fail"}
	maps.Copy(severity, leg.Severity)
	leg.Severity, leg.Under = severity, nil
}
