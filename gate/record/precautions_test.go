package record

import (
	"fmt"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

func offering(each ...precaution) *drafter {
	return &drafter{workspace: &workspace{precautions: &precautionList{offered: each}}}
}

func TestOnlyThePrecautionsThatSpoilAReplayAreDeclined(t *testing.T) {
	password, mask := precaution{Value: "password"}, precaution{Value: "mask"}
	offered := []precaution{mask}
	for i := range 100 {
		offered = append(offered, precaution{Value: fmt.Sprint("id", i), Random: true})
	}
	offered = append(offered, password)
	attempts := 0
	var last map[precaution]bool
	best, err := takePrecautions(func(declined map[precaution]bool) (attempt, error) {
		attempts++
		a := attempt{drafter: offering(offered...), verdict: &verdict.Verdict{Verdict: verdict.Fail}}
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

func TestNoSecretIsTriedWhereADetailOfAFileIsEnough(t *testing.T) {
	password, needed := precaution{Value: "password"}, precaution{Detail: identities}
	var last map[precaution]bool
	takePrecautions(func(declined map[precaution]bool) (attempt, error) {
		a := attempt{drafter: offering(password, precaution{Detail: fractions}, needed)}
		a.verdict = &verdict.Verdict{Verdict: verdict.Fail}
		if declined[password] {
			t.Error("the password was saved")
		} else if declined[needed] {
			a.verdict.Verdict, last = verdict.Pass, declined
		}
		return a, nil
	})
	if len(last) != 1 {
		t.Errorf("it declined %v", last)
	}
}

func TestEveryPrecautionStaysIfNoneIsTheCause(t *testing.T) {
	best, _ := takePrecautions(func(declined map[precaution]bool) (attempt, error) {
		a := attempt{offering(precaution{Value: "password"}), &verdict.Verdict{Verdict: verdict.Fail}}
		a.Declined = declined
		return a, nil
	})
	if len(best.Declined) > 0 {
		t.Errorf("it declined %v", best.Declined)
	}
}

func TestAWordIsGivenUpBeforeTheVariableThatHoldsIt(t *testing.T) {
	word, variable := precaution{Word: "mango"}, precaution{Variable: "PASSWORD"}
	_, declined, _ := declineUntilPass([]precaution{variable, word}, func(declined map[precaution]bool) (attempt, error) {
		return attempt{verdict: &verdict.Verdict{Verdict: verdict.Pass}}, nil
	})
	if !declined[word] || declined[variable] {
		t.Errorf("it declined %v", declined)
	}
}
