package record

import (
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds what the stubs of HTTP and of sockets have in common.

// splitConnections returns the requests of the connections that are HTTP, and the other connections as they are.
func (d *drafter) splitConnections() (requests []request, others []spec.Connection) {
	// A stub for any of such a server's other exchanges would keep `connect` from letting these through.
	needsConnect := map[spec.Address]bool{}
	for _, connection := range d.recording.Connections {
		if connection.ClientCertificate || isHandshakeOnly(connection) && !d.HandshakeOnly {
			needsConnect[connection.Service()] = true
		}
	}
	var decodable []spec.Connection
	for _, connection := range d.recording.Connections {
		if needsConnect[connection.Service()] {
			connection.Refused = connection.Refused || !isHandshakeOnly(connection)
			others = append(others, connection)
		} else {
			decodable = append(decodable, connection)
		}
	}
	transcript := sandbox.Decode(decodable)
	used := map[spec.Address]bool{}
	for _, call := range transcript.HTTP {
		requests = append(requests, request{call, d.urlOf(call)})
		used[call.Connection.At], used[call.Connection.Service()] = true, true
	}
	for _, connection := range transcript.Raw {
		isIdle := len(connection.RoundTrips) == 0 && !connection.Refused && !connection.Cut
		switch {
		case isHandshakeOnly(connection):
			at := d.addressOf(connection)
			d.note("the script only looked at the certificate of %s; it saw the gate's, with the real one's expiry",
				at.String())
			if !used[connection.Service()] {
				look := spec.HTTPCall{Connection: connection, Beyond: connection.Tunnel, Safe: true}
				requests = append(requests, request{look, spec.URLOf("https", at, "/")})
			}
		case isIdle && used[connection.Service()]: // The stubs of its requests keep the port open.
		default:
			others = append(others, connection)
		}
	}
	return requests, others
}

// isHandshakeOnly reports whether a TLS connection carried nothing. A script that only looks at the certificate does that,
// and so does one that pins it, and has rejected the sandbox's.
func isHandshakeOnly(connection spec.Connection) bool {
	return connection.TLS && !connection.Refused && !connection.ClientCertificate && len(connection.RoundTrips) == 0
}

// addressOf returns the address of a connection's server as the plan names it.
func (d *drafter) addressOf(connection spec.Connection) spec.Address {
	if connection.Service() != connection.At {
		return connection.Service()
	}
	return d.firstHop(connection)
}

// firstHop returns the address that the script connected to, as the plan names it. It may be that of a proxy.
func (d *drafter) firstHop(connection spec.Connection) spec.Address {
	at := connection.At
	if at.Network == "unix" {
		at.Host = d.named(at.Host)
	} else {
		at.Host = d.hostOf(connection, "")
	}
	return at
}

// exactPattern is pattern for a stub with the key exact, in which a star of the text's own is escaped.
func (d *drafter) exactPattern(text string) string {
	const star = "\ue000"
	marked := d.pattern(text)
	if strings.Contains(text, "*") && !strings.Contains(text, star) {
		// A secret with a star in it is found only as it is.
		if own := d.pattern(strings.ReplaceAll(text, "*", star)); strings.ReplaceAll(own, star, "*") == marked {
			marked = own
		}
	}
	// A gap takes in the backslashes before it, which would make a star of it.
	for strings.Contains(marked, `\*`) {
		marked = strings.ReplaceAll(marked, `\*`, "*")
	}
	if strings.Contains(text, star) {
		return marked
	}
	return strings.ReplaceAll(marked, star, `\*`)
}
