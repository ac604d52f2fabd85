package gate

import (
	"fmt"
	"testing"

	"github.com/gate/gate/gate/internal/starter"
	"github.com/gate/gate/gate/verdict"
)

func TestOnlyThePrecautionsThatSpoilAReplayAreDeclined(t *testing.T) {
	password, mask := starter.Precaution{Value: "password"}, starter.Precaution{Value: "mask"}
	offered := []starter.Precaution{mask}
	for i := range 100 {
		offered = append(offered, starter.Precaution{Value: fmt.Sprint("id", i), Random: true})
	}
	offered = append(offered, password)
	attempts := 0
	var last map[starter.Precaution]bool
	best, err := takePrecautions(func(declined map[starter.Precaution]bool) (attempt, error) {
		attempts++
		a := attempt{leg: starter.Leg{Precautions: offered}, verdict: &verdict.Verdict{Verdict: verdict.Fail}}
		// The replay needs every value but the password.
		if len(declined) == len(offered) || len(declined) == len(offered)-1 && !declined[password] {
			a.verdict.Verdict, last = verdict.Pass, declined
		}
		return a, nil
	})
	if err != nil || best.verdict.Verdict != verdict.Pass || last[password] || !last[mask] || attempts > 16 {
		t.Errorf("after %d attempts: %v, %v, with the password saved: %t", attempts, best.verdict.Verdict, err, last[password])
	}
}
