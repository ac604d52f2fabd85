package record

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// safeMethods are those that RFC 9110 defines as read-only. A handshake with no request has the empty one.
var safeMethods = []string{"", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}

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
		if slices.Contains(safeMethods, r.method) {
			continue
		}
		name := r.method + " " + d.maskURL(r.url)
		if r.connection.At.Network == "unix" {
			name += " on " + r.connection.At.Host
		}
		add(quote.Clip(name))
	}
	for _, connection := range d.connections {
		if slices.ContainsFunc(connection.RoundTrips, func(trip spec.RoundTrip) bool { return len(trip.Sent) > 0 }) {
			add("messages to " + quote.Clip(connection.At.String()))
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] += fmt.Sprintf(" (%d times)", counts[name])
		}
	}
	return names
}
