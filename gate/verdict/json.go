package verdict

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
)

// Reproducible returns the verdict without what differs from run to run.
func (v *Verdict) Reproducible() *Verdict {
	bare := *v
	bare.Run = nil
	return &bare
}

// Load reads a saved verdict and recomputes it.
func Load(path string) (*Verdict, error) {
	text, schema, err := files.ReadSaved(path)
	if err != nil {
		return nil, err
	}
	if schema == files.ListSchema {
		return nil, fmt.Errorf("%s is a list, as `gate test` writes; make one verdict with `gate run --json FILE`", path)
	} else if schema != Schema {
		return nil, fmt.Errorf(
			"%s is not a verdict that this gate reads: its schema is %q, not %q; make one with `gate run --json FILE`",
			path, schema, Schema)
	}
	var v Verdict
	if err := json.Unmarshal(text, &v); err != nil {
		return nil, files.JSONError(path, text, err)
	}
	v.Recompute()
	return &v, nil
}

// UnmarshalJSON also recovers the values that the format gate.verdict/1 stores as fixed wording. The schema of that
// format allows no other fields, so this is the one place where those words are read.
func (v *Verdict) UnmarshalJSON(text []byte) error {
	type plain Verdict
	if err := json.Unmarshal(text, (*plain)(v)); err != nil {
		return err
	}
	if v.Interpreter == nil && v.Python != nil { // The first release had no such field.
		v.Interpreter = &Interpreter{Path: v.Python.Path, Version: v.Python.Version, Language: "python"}
	}
	v.Untraced = slices.Contains(v.NotProven, sandbox.Untraced)
	for at, leg := range v.Legs {
		if leg.Effects.Requests == nil { // Nor had it this one.
			v.Legs[at].Effects.Requests = []Request{}
		}
		for i := range leg.Checks {
			leg.Checks[i].recoverValues()
		}
	}
	return nil
}

func (c *Check) recoverValues() {
	for reason := LegStopped; int(reason) < len(reasonDetails); reason++ {
		if c.Status == StatusUnknown && strings.HasPrefix(c.Detail, reason.Detail()) {
			c.NotJudged = reason
		}
	}
	if words := strings.Fields(c.Detail); len(words) > 1 && c.Detail == GuessedDetail(words[1]) {
		c.Guessed = words[1]
	}
}
