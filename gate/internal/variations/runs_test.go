package variations

import (
	"fmt"
	"strings"
	"testing"
)

func TestMoreRowsAreNotTakenForAThreshold(t *testing.T) {
	listing := func(limit int) program {
		return printing(func(data string) (text string) {
			names := strings.Fields(data)
			for _, name := range names {
				text += fmt.Sprintf("up{disk=%q} 1\n", name)
			}
			if len(names) > limit {
				text += "crowded 1\n"
			}
			return text
		})
	}
	r := rewrite{format: "prometheus", sample: "sda\nsdb\n", source: "up disk crowded", old: listing(1000), now: listing(1000)}
	_, source := r.compare(t, 1)
	counts := map[int]bool{}
	for _, data := range source.seen {
		counts[strings.Count(data, "\n")] = true
	}
	if len(counts) > 8 {
		t.Errorf("it tried %d numbers of rows", len(counts))
	}
	r.old, r.now = listing(37), listing(38)
	if result, _ := r.compare(t, 1); len(result.Differences) == 0 || !strings.Contains(result.Differences[0].When, "38 rows") {
		t.Errorf("got %+v", result.Differences)
	}
}

func TestASearchRunsEachInputOnceAndReportsAFullRun(t *testing.T) {
	never := alerting(4, func([]float64) bool { return false })
	result, source := rewrite{format: "nagios", sample: df, source: "90", old: atNinety, now: never}.compare(t, 1)
	for key, count := range source.brief {
		if count > 1 {
			t.Errorf("%x ran %d times", key, count)
		}
	}
	if len(source.brief) < 20 || len(result.Differences) == 0 {
		t.Fatalf("%d brief runs found %+v", len(source.brief), result.Differences)
	}
	for _, quoted := range result.Quoted {
		if !source.full[quoted] {
			t.Errorf("%q is from a brief run", quoted.Stdout.Data)
		}
	}
}

func TestAScriptThatABriefRunChangesIsTracedInFull(t *testing.T) {
	never := alerting(4, func([]float64) bool { return false })
	r := rewrite{format: "nagios", sample: df, source: "90 st_dev", old: atNinety, now: never}
	if result, source := r.compare(t, 1); len(result.Differences) == 0 || len(source.brief) != 2 {
		t.Errorf("%d brief runs found %+v", len(source.brief), result.Differences)
	}
}
