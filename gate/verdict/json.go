package verdict

import (
	"encoding/json"
	"fmt"

	"github.com/gate/gate/gate/files"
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
