package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file offers the stubs for the connections that the sandbox blocked.

// explored lists what the leg sent when it was run again with every connection accepted.
func (a Calls) explored() []Unanswered {
	if a.Explored == nil {
		return nil
	}
	own := a.UnansweredIn(a.Result.Effects)
	sent := spec.Effects{Requests: a.Explored.Effects.Requests, Exchanges: a.Explored.Effects.Exchanges}
	return slices.DeleteFunc(a.UnansweredIn(sent), func(u Unanswered) bool {
		return slices.ContainsFunc(own, func(old Unanswered) bool { return old.What == u.What })
	})
}

// offerStubs returns the first stubs that would answer the leg's connections, or "" if none is known.
func (a Calls) offerStubs() string {
	var stubs []string
	for _, u := range a.explored() {
		if len(stubs) < maxCauses {
			stubs = append(stubs, u.Stub)
		}
	}
	return strings.Join(stubs, "\n")
}

// OnBlocked says how to stub a blocked connection, or to let it through.
func (a Calls) OnBlocked() string {
	address := a.BlockedAddress()
	real := fmt.Sprintf("to reach a real test server, add at the top of the plan\nconnect = [%s]", quote.TOML(address))
	if a.ReachesOut {
		real = fmt.Sprintf("to reach a real test server, add %s to this leg's `connect`", quote.TOML(address))
	}
	switch stubs := a.offerStubs(); {
	case address == "":
		return `stub it with [[http]] or [[socket]], or state network = "host" to let it through for real; ` +
			`a further leg with network = "none" can test it cut off`
	case stubs == "":
		return "stub it with [[http]] or [[socket]]; or, " + real
	default:
		return "add to the plan:\n" + stubs + "\nor, " + real
	}
}

// BlockedAddress returns the first address that was blocked, by its name if that is known. It is "" if `connect` could
// not open it.
func (a Calls) BlockedAddress() string {
	if a.Explored != nil {
		for _, x := range a.Explored.Effects.Exchanges {
			if x.Stub < 0 && !strings.HasPrefix(x.Address, "unix:@") {
				return quote.Address(a.Dir, x.Address)
			}
		}
		for _, r := range a.Explored.Effects.Requests {
			if _, at, err := spec.ParseURL(r.URL); r.Stub < 0 && r.Socket != "" {
				return "unix:" + a.show(r.Socket)
			} else if r.Stub < 0 && err == nil {
				return at.String()
			}
		}
	}
	for _, c := range a.Result.Effects.Connects {
		// A name server only stands in the way of the address that the script wants.
		if kind := c.Endpoint.Kind; c.Blocked && !strings.HasSuffix(c.Address, ":53") &&
			(kind == spec.EndpointInternet || kind == spec.EndpointUnix) {
			return quote.Address(a.Dir, c.Address)
		}
	}
	return ""
}

// MissingSockets advises on a daemon's socket that this host lacks.
func (a Calls) MissingSockets() []string {
	i := slices.IndexFunc(a.Result.Effects.Connects, func(c spec.Connect) bool {
		return c.Endpoint.Kind == spec.EndpointUnix && !c.Blocked && !c.Failed &&
			c.Endpoint.Name != "/dev/log"
	})
	if stubs := a.offerStubs(); i >= 0 && stubs != "" {
		return []string{fmt.Sprintf("this host lacks the socket %s: start its daemon, or add to the plan:\n%s",
			quote.Clip(a.show(a.Result.Effects.Connects[i].Endpoint.Name)), stubs)}
	}
	return nil
}
