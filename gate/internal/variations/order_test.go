package variations

import (
	"strings"
	"sync/atomic"
	"testing"
)

func TestAnOrderCountsUnlessTheBaselinesOwnMoves(t *testing.T) {
	// The two lines come only on a variation, so the healthy runs say nothing of their order.
	listing := func(isSwapped func() bool) program {
		return printing(func(data string) string {
			if data != "degraded\n" {
				return "fine"
			} else if isSwapped() {
				return "sdb; sda"
			}
			return "sda; sdb"
		})
	}
	var runs atomic.Int64
	never, always := func() bool { return false }, func() bool { return true }
	seldom := func() bool { return runs.Add(1)%11 == 0 }
	for want, old := range map[string]program{"gives \"sda\" for line 1": listing(never), "": listing(seldom)} {
		r := rewrite{"text", "clean\n", `x in ("clean", "degraded")`, old, listing(always)}
		result, _ := r.compare(t, 1)
		if len(result.Differences) != min(len(want), 1) ||
			want != "" && !strings.Contains(result.Differences[0].String(), want) {
			t.Errorf("got %v, want %q", result.Differences, want)
		}
	}
}
