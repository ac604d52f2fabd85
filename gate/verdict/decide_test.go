package verdict

import "testing"

func TestRecomputeTrustsOnlyTheEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		alter func(*Verdict)
		want  Outcome
	}{
		"as it was saved":        {func(*Verdict) {}, Pass},
		"a warning":              {func(v *Verdict) { v.Legs[0].Checks[0].Status = StatusWarn }, Pass},
		"a failed check":         {func(v *Verdict) { v.Legs[0].Checks[0].Status = StatusFail }, Fail},
		"an unknown check":       {func(v *Verdict) { v.Checks[0].Status = StatusUnknown }, Inconclusive},
		"a status of no meaning": {func(v *Verdict) { v.Legs[0].Checks[0].Status = "PASS" }, Inconclusive},
		"a leg with no checks":   {func(v *Verdict) { v.Legs[0].Checks = nil }, Inconclusive},
		"no legs":                {func(v *Verdict) { v.Legs = nil }, Inconclusive},
		"no census":              {func(v *Verdict) { v.Checks = nil }, Inconclusive},
		"a live change":          {func(v *Verdict) { v.Live.Changes = []LiveChange{{}} }, Inconclusive},
		"a sandbox left":         {func(v *Verdict) { v.Sandboxes.Left = 1 }, Inconclusive},
		"failed and unknown": {func(v *Verdict) {
			v.Checks[0].Status, v.Legs[0].Checks[0].Status = StatusUnknown,
				StatusFail
		}, Fail},
		"refused and failed": {func(v *Verdict) { v.Refusal, v.Legs[0].Checks[0].Status = &Refusal{}, StatusFail },
			Refused},
		"an error and refused": {func(v *Verdict) { v.Refusal, v.Error = &Refusal{}, &Problem{} }, Error},
	} {
		v, err := Load("../testdata/stored/verdict-1.json")
		if err != nil {
			t.Fatal(err)
		}
		c.alter(v)
		v.Recompute()
		if v.Verdict != c.want || v.Exit != c.want.ExitCode() {
			t.Errorf("%s: got %s (%d), want %s", name, v.Verdict, v.Exit, c.want)
		}
	}
}
