package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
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
		if len(stubs) < maxCauses && u.Stub != "" {
			stubs = append(stubs, verdict.ToPaste(u.Stub))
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
	if i := slices.IndexFunc(a.explored(), func(u Unanswered) bool { return u.Hint != "" }); i >= 0 {
		return "no stub " + a.explored()[i].What + "; " + real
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

// proxyKey returns the line for a stub that is reached through a proxy, or "" for one that is not.
func (a Calls) proxyKey(proxy string) string {
	if proxy == "" {
		return ""
	}
	return "\n" + a.Patterns.address("proxy", quote.TOML(quote.Address(a.Dir, proxy)))
}

// describeHeaders shows no value but the plan's own, since any that the script sent may be a secret.
func (a Calls) describeHeaders(miss spec.HeaderMiss) string {
	var parts []string
	if len(miss.Lacks) > 0 {
		parts = append(parts, "the call lacks "+quote.Some(miss.Lacks))
	}
	for _, name := range miss.Changes[:min(len(miss.Changes), maxCauses)] {
		part := "the call's " + quote.Clip(name) + " is empty, or is another"
		if !redact.IsSecretName(name) && miss.Stub < len(a.Stubs.HTTP) {
			wanted, _ := spec.HeaderValue(a.Stubs.HTTP[miss.Stub].RequestHeaders, name)
			part = "the call's " + quote.Clip(name) + " is not " + quote.Text(wanted)
		}
		parts = append(parts, part)
	}
	if len(miss.Adds) > 0 {
		parts = append(parts, "the call also has "+quote.Some(miss.Adds))
	}
	return strings.Join(parts, "; ")
}

// OnHeaders is the hint for a request that differs only in its headers. A further stub would hide a lost credential.
const OnHeaders = "send the headers that the stub names; if you know that the server gives the same reply without that, " +
	"change the stub's request_headers"
