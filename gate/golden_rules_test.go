package gate

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// updatingGolden returns a run whose legs each give a text for one golden file.
func updatingGolden(dir, golden string, texts ...string) *run {
	output := plan.Output{Name: "stdout", Golden: golden}
	r := &run{
		plan:    &plan.Plan{Dir: dir, Legs: []plan.Leg{{Outputs: []plan.Output{output}}}},
		options: Options{Update: true}, verdict: &verdict.Verdict{Run: &verdict.RunDetails{}},
	}
	for i, text := range texts {
		r.goldens = append(r.goldens,
			goldenUpdates(fmt.Sprint(i), []*compare.Output{{Output: output, Data: []byte(text)}})...)
	}
	return r
}

func TestAnUpdateKeepsWhatItReplaces(t *testing.T) {
	dir := t.TempDir()
	golden := filepath.Join(dir, "new/g")
	// Each row starts with the files that the one before it left.
	for i, c := range []struct {
		texts   []string
		refused bool
		want    string // the file, its copy, what the verdict lists of each, and whether there was an error
	}{
		{[]string{"a", "a"}, false, "a  [new/g] [] false"},
		{[]string{"b"}, false, "b a [new/g] [new/g.before-update] false"},
		{[]string{"b"}, false, "b a [] [] false"},
		{[]string{"c", "c", "d"}, false, "b a [] [] true"},
		{[]string{"c"}, true, "b a [] [] false"},
		{[]string{"c"}, false, "c b [new/g] [new/g.before-update] false"},
	} {
		r := updatingGolden(dir, golden, c.texts...)
		if c.refused {
			r.verdict.Refusal = &verdict.Refusal{}
		}
		err := r.writeGoldens()
		now, _ := os.ReadFile(golden)
		kept, _ := os.ReadFile(golden + ".before-update")
		if got := fmt.Sprintf("%s %s %v %v %t", now, kept, r.verdict.Run.Updated, r.verdict.Run.Kept,
			err != nil); got != c.want {
			t.Errorf("row %d: got %q, want %q; %v", i, got, c.want, err)
		}
		if err := os.Chmod(golden, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if info, err := os.Stat(golden + ".before-update"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the copy of a private file is %v, %v", info, err)
	}
}

func TestPlansThatShareAGoldenFileMustAgree(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(".", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for want, others := range map[string][2]*run{
		"[false false false]": {updatingGolden(dir, dir+"/g", "a"), updatingGolden(dir, dir+"/h", "b")},
		"[true true true]":    {updatingGolden(dir, dir+"/g", "a"), updatingGolden(dir, dir+"/link/g", "b")},
		"[true true false]":   {updatingGolden(dir, dir+"/g", "b"), updatingGolden(dir, dir+"/h", "a", "b")},
	} {
		runs := []*run{updatingGolden(dir, dir+"/g", "a"), others[0], others[1]}
		requireAgreement(runs)
		if got := fmt.Sprint([]bool{runs[0].err != nil, runs[1].err != nil, runs[2].err != nil}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnUpdateLeavesAloneWhatAnotherPlanNeeds(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		other        plan.Plan
		update, want bool
	}{
		{plan.Plan{Live: []string{dir + "/d/g"}}, true, true},
		{plan.Plan{Live: []string{dir}}, true, true},
		{plan.Plan{Baseline: dir + "/d/g"}, true, true},
		{plan.Plan{Live: []string{dir + "/d/g2"}}, true, false},
		{plan.Plan{Live: []string{dir}}, false, false},
	} {
		r, other := updatingGolden(dir, dir+"/d/g"), &run{plan: &c.other, options: Options{Update: !c.update}}
		r.options.Update = c.update
		guardOtherPlans([]*run{r, other})
		if (r.err != nil) != c.want || other.err != nil {
			t.Errorf("%q and %q: got %v, and %v", c.other.Live, c.other.Baseline, r.err, other.err)
		}
	}
}
