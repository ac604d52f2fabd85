package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges the connections that the sandbox blocked, and offers the stubs for them.

func (j *judge) checkNetwork() {
	var blocked []string
	for _, connect := range j.Result.Effects.Connects {
		switch {
		case connect.Failed:
			j.add("network", "", Warn, "nothing answered at %s, which `connect` lists",
				quote.Clip(quote.Address(j.Dir, connect.Address))).Hint =
				`start that server; or, if this leg tests its absence, add severity.network = "off"`
		case !connect.Blocked:
		case (strings.HasSuffix(connect.Address, ":53") || connect.Endpoint.Kind == spec.EndpointName) &&
			j.blockedAddress() != "":
			// The look-up only stood in the way of the address that the script wanted.
			blocked = append(blocked, j.blockedAddress())
		default:
			blocked = append(blocked, connect.Address)
		}
	}
	blocked = slices.Compact(slices.Sorted(slices.Values(blocked)))
	if len(blocked) == 0 {
		return
	}
	text := "the sandbox blocked a connection to " + quote.Some(blocked)
	if j.Network == "none" {
		j.add("network", "", Warn, "%s, as the plan asks",
			text).Hint = `if that is expected, add severity.network = "off"`
		return
	}
	c := j.add("network", "", Unknown, "%s", text)
	c.optional, c.Hint = true, j.adviseOnBlocked()
	if j.Severity["network"] == "" {
		j.obstacles = append(j.obstacles, text)
	}
}

// explored lists what the leg sent when it was run again with every connection accepted.
func (j *judge) explored() []unanswered {
	if j.Explored == nil {
		return nil
	}
	own := j.unansweredIn(j.Result.Effects)
	sent := spec.Effects{Requests: j.Explored.Effects.Requests, Exchanges: j.Explored.Effects.Exchanges}
	return slices.DeleteFunc(j.unansweredIn(sent), func(u unanswered) bool {
		return slices.ContainsFunc(own, func(old unanswered) bool { return old.what == u.what })
	})
}

// offerStubs returns the first stubs that would answer the leg's connections, or "" if none is known.
func (j *judge) offerStubs() string {
	var stubs []string
	for _, u := range j.explored() {
		if len(stubs) < maxCauses {
			stubs = append(stubs, u.stub)
		}
	}
	return strings.Join(stubs, "\n")
}

func (j *judge) adviseOnBlocked() string {
	address := j.blockedAddress()
	real := fmt.Sprintf("to reach a real test server, add at the top of the plan\nconnect = [%s]", quote.TOML(address))
	if j.ReachesOut {
		real = fmt.Sprintf("to reach a real test server, add %s to this leg's `connect`", quote.TOML(address))
	}
	switch stubs := j.offerStubs(); {
	case address == "":
		return `stub it with [[http]] or [[socket]], or state network = "host" to let it through for real; ` +
			`a further leg with network = "none" can test it cut off`
	case stubs == "":
		return "stub it with [[http]] or [[socket]]; or, " + real
	default:
		return "add to the plan:\n" + stubs + "\nor, " + real
	}
}

// blockedAddress returns the first address that was blocked, by its name if that is known. It is "" if `connect` could
// not open it.
func (j *judge) blockedAddress() string {
	if j.Explored != nil {
		for _, x := range j.Explored.Effects.Exchanges {
			if x.Stub < 0 && !strings.HasPrefix(x.Address, "unix:@") {
				return quote.Address(j.Dir, x.Address)
			}
		}
		for _, r := range j.Explored.Effects.Requests {
			if _, at, err := spec.ParseURL(r.URL); r.Stub < 0 && r.Socket != "" {
				return "unix:" + j.show(r.Socket)
			} else if r.Stub < 0 && err == nil {
				return at.String()
			}
		}
	}
	for _, c := range j.Result.Effects.Connects {
		// A name server only stands in the way of the address that the script wants.
		if kind := c.Endpoint.Kind; c.Blocked && !strings.HasSuffix(c.Address, ":53") &&
			(kind == spec.EndpointInternet || kind == spec.EndpointUnix) {
			return quote.Address(j.Dir, c.Address)
		}
	}
	return ""
}

// missingSockets advises on a daemon's socket that this host lacks.
func (j *judge) missingSockets() []string {
	i := slices.IndexFunc(j.Result.Effects.Connects, func(c spec.Connect) bool {
		return c.Endpoint.Kind == spec.EndpointUnix && !c.Blocked && !c.Failed &&
			c.Endpoint.Name != "/dev/log"
	})
	if stubs := j.offerStubs(); i >= 0 && stubs != "" {
		return []string{fmt.Sprintf("this host lacks the socket %s: start its daemon, or add to the plan:\n%s",
			quote.Clip(j.show(j.Result.Effects.Connects[i].Endpoint.Name)), stubs)}
	}
	return nil
}
