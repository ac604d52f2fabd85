package report

import (
	"testing"
	"time"
)

func TestProgressSaysHowMuchTimeIsLeft(t *testing.T) {
	start := time.Unix(0, 0)
	line := progressLine{drawnAt: start}
	for _, step := range []struct {
		milliseconds int
		work         string
		done, total  int
		want         string
	}{
		{100, "legs", 1, 100, ""},
		{500, "legs", 5, 100, "5 of 100 legs"},
		{2100, "legs", 21, 100, "21 of 100 legs, about 8 s left"},
		{2200, "legs", 22, 100, ""},
		{9000, "legs", 100, 100, "100 of 100 legs"},
		{20_000, "mutants", 1, 200, "1 of 200 mutants"},
		{30_000, "mutants", 11, 200, "11 of 200 mutants, about 3 min left"},
		{40_000, "files", 7, 0, "7 files"},
	} {
		now := start.Add(time.Duration(step.milliseconds) * time.Millisecond)
		if got := line.text(now, step.work, step.done, step.total); got != step.want {
			t.Errorf("after %d ms: got %q, want %q", step.milliseconds, got, step.want)
		}
	}
}
