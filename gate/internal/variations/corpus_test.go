package variations

import (
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/subject"
)

func TestAMutantIsComparedOnTheCorpusAndOnItsOwnConstants(t *testing.T) {
	const source = "if state == 'failed': limit = 90"
	plugin := func(word string, limit float64) program {
		return func(data string, status int) (string, int) {
			if strings.Contains(data, " "+word+"\n") {
				return "CRITICAL", 2
			}
			return alerting(1, func(n []float64) bool { return n[0] >= limit })(data, status)
		}
	}
	setup, sandboxes := rewrite{"nagios", "used 14%\nstate clean\n", source, plugin("failed", 90), nil}.setUp(1)
	corpus, err := Explore(t.Context(), setup)
	if err != nil {
		t.Fatal(err)
	}
	for mutant, c := range map[string]struct {
		program
		want string
	}{
		source + "0": {plugin("failed", 900), "%"},
		source + " if 'idle' else 0": {func(data string, status int) (string, int) {
			return plugin("failed", 90)(strings.Replace(data, "idle", "failed", 1), status)
		}, "idle"},
		source + " if 'idle' else 1": {plugin("failed", 90), ""},
	} {
		sandboxes.programs[mutant] = c.program
		found, err := corpus.FirstDifference(t.Context(), []byte(mutant), subject.Lines{First: 1, Last: 1}, time.Second)
		if err != nil || (found == nil) != (c.want == "") || found != nil && !strings.Contains(found.When, c.want) {
			t.Errorf("%s: got %v and %v, want %q", mutant, found, err, c.want)
		}
	}
}
