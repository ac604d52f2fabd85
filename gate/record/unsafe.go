package record

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// unsafeRequests names what a real run sent that could have changed something, each once and with its secrets starred.
// That includes every message in a protocol whose meaning the gate does not know.
func unsafeRequests(run realRun) (names []string) {
	run.Declined = map[precaution]bool{{Exact: true}: true}
	d := newDrafter(run)
	counts := map[string]int{}
	add := func(name string) {
		if counts[name] == 0 {
			names = append(names, name)
		}
		counts[name]++
	}
	for _, r := range d.requests {
		if r.Safe {
			continue
		}
		name := r.Method + " " + d.maskURL(r.url)
		if r.Connection.At.Network == "unix" {
			name += " on " + r.Connection.At.Host
		}
		add(quote.Clip(name))
	}
	for _, connection := range d.connections {
		if slices.ContainsFunc(connection.RoundTrips, func(trip spec.RoundTrip) bool { return len(trip.Sent) > 0 }) {
			add("messages to " + quote.Clip(connection.Service().String()))
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] += fmt.Sprintf(" (%d times)", counts[name])
		}
	}
	return names
}
