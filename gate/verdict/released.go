package verdict

import (
	"encoding/json"
	"slices"
	"strings"
)

// This file fills in the fields that the verdicts of earlier releases lack. Those stored a few values only as fixed
// words, which are repeated here so that today's wording is free to change.

const releasedUntraced = "ptrace was not available: denied writes, programs, connections and imports were not seen"

var releasedReasons = map[string]Reason{
	"not judged, since the leg was stopped":       LegStopped,
	"not judged, since the leg left no such file": NoSuchFile,
	"not judged, since it is over max_output":     OverMaxOutput,
	"not judged, since the output does not parse": DoesNotParse,
}

// UnmarshalJSON reads a verdict of any release.
func (v *Verdict) UnmarshalJSON(text []byte) error {
	type plain Verdict
	if err := json.Unmarshal(text, (*plain)(v)); err != nil {
		return err
	}
	if v.Interpreter == nil && v.Python != nil {
		v.Interpreter = &Interpreter{Path: v.Python.Path, Version: v.Python.Version, Language: "python"}
	}
	v.Untraced = v.Untraced || slices.Contains(v.NotProven, releasedUntraced)
	for at, leg := range v.Legs {
		if leg.Effects.Requests == nil {
			v.Legs[at].Effects.Requests = []Request{}
		}
		for i := range leg.Checks {
			leg.Checks[i].migrate()
		}
	}
	return nil
}

func (c *Check) migrate() {
	for words, reason := range releasedReasons {
		if c.NotJudged == "" && c.Status == StatusUnknown && strings.HasPrefix(c.Detail, words) {
			c.NotJudged = reason
		}
	}
	if words := strings.Fields(c.Detail); len(words) == 3 && words[0] == "valid" && words[2] == "(guessed)" {
		c.Guessed = words[1]
	}
}
