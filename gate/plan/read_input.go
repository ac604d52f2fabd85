package plan

import (
	"github.com/gate/gate/gate/tomlfile"
)

// This file reads the keys that stub a leg's programs.

func times(t *tomlfile.Table) int { return t.Get("times").Int(1, 1_000_000) }

func (r *reader) place(v tomlfile.Value) Place {
	r.stubs++
	return Place{r.stubs, r.where(v)}
}
