package record

import (
	"cmp"
	"fmt"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/compression"
)

// This file holds the rule that what cannot be searched for secrets is not saved.

const sendItPlain = "have the script send it uncompressed"

func (w *workspace) refuseUnsearchable(what, why, remedy string) {
	what = quote.Clip(string(w.secrets.Data([]byte(what))))
	w.refusal = cmp.Or(w.refusal, fmt.Errorf("%s cannot be searched for secrets, since %s, so nothing was saved; "+
		"%s, or write the leg by hand, with samples that you have read", what, why, remedy))
}

// requireSearchable refuses data that is compressed in a way that the gate cannot undo.
func (w *workspace) requireSearchable(what string, data []byte) {
	if _, _, err := compression.Open(data); err != nil {
		w.refuseUnsearchable(what, err.Error(),
			"record again once the script gets and gives it plain, or whole in gzip or zstd")
	}
}
