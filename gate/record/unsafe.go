package record

import (
	"fmt"
)

// unsafeRequests names what a real run sent that could have changed something, each once and with its secrets starred.
func unsafeRequests(run realRun) (names []string) {
	counts := map[string]int{}
	for _, part := range partsThatAre[sender](run.starred().parts) {
		for _, name := range part.unsafeCalls() {
			if counts[name] == 0 {
				names = append(names, name)
			}
			counts[name]++
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] += fmt.Sprintf(" (%d times)", counts[name])
		}
	}
	return names
}

// starred returns a drafter that puts a star, and no made-up value, for each secret in a call.
func (run realRun) starred() *drafter {
	run.Declined = map[precaution]bool{{Exact: true}: true}
	return newDrafter(run)
}
