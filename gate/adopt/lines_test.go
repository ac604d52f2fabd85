package adopt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestChangedLinesAreThoseOfTheShortestDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func() (list []string) {
		for range random.IntN(14) {
			list = append(list, fmt.Sprintln(random.IntN(5)))
		}
		return list
	}
	for range 5000 {
		a, b := lines(), lines()
		common := make([]int, len(b)+1)
		for _, line := range a {
			above := slices.Clone(common)
			for j := range b {
				common[j+1] = max(common[j], above[j+1])
				if line == b[j] {
					common[j+1] = above[j] + 1
				}
			}
		}
		added, removed := countChangedLines([]byte(strings.Join(a, "")), []byte(strings.Join(b, "")))
		if added != len(b)-common[len(b)] || removed != len(a)-common[len(b)] {
			t.Fatalf("%q to %q: %d added, %d removed, but %d are common", a, b, added, removed, common[len(b)])
		}
	}
}

func TestChangedLinesPastTheLimitStillAddUp(t *testing.T) {
	var lines []string
	for i := range 2 * maxLineEdits {
		lines = append(lines, fmt.Sprintln(i))
	}
	before := strings.Join(lines, "")
	slices.Reverse(lines)
	added, removed := countChangedLines([]byte(before), []byte(strings.Join(lines, "")+"one more"))
	if added != removed+1 || removed < len(lines)-1 || removed > len(lines) {
		t.Errorf("%d added, %d removed", added, removed)
	}
}
