package check

import (
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
)

func (j *judge) checkAtomic() {
	var exposed []string
	for _, write := range j.Result.Effects.Writes {
		// The textfile collector reads a .prom file from the moment that it is there.
		if write.InPlace && (write.Op == sandbox.OpModify || format.IsTextfile(write.Path)) &&
			!strings.HasSuffix(write.Path, ".lock") && !strings.HasSuffix(write.Path, ".pid") {
			exposed = append(exposed, j.show(write.Path))
		}
	}
	if len(exposed) > 0 {
		j.add("atomic", "", Warn, "%s was overwritten in place, so a reader could see half of it",
			quote.Some(exposed)).Hint =
			"write a temporary file in the same folder, then " + j.Language.Phrases().Rename
	} else if j.Result.Traced && len(j.Result.Effects.Writes) > 0 && j.Result.Stopped == "" {
		j.pass("atomic", "", "nothing was overwritten in place")
	}
}
