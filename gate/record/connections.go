package record

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds what the stubs of HTTP and of sockets have in common.

// decodeConnections sorts those of a recording by protocol. A look at a certificate becomes a request with no method.
func decodeConnections(w *workspace) spec.Transcript {
	// A stub for any of such a server's other exchanges would keep `connect` from letting these through.
	needsConnect := map[spec.Address]bool{}
	for _, connection := range w.recording.Connections {
		if connection.ClientCertificate || isHandshakeOnly(connection) && !w.HandshakeOnly {
			needsConnect[connection.Service()] = true
		}
	}
	var decodable, others []spec.Connection
	for _, connection := range w.recording.Connections {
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
		used[call.Connection.At], used[call.Connection.Service()] = true, true
	}
	spoken := map[spec.Address]string{}
	for _, q := range transcript.Queries {
		used[q.Connection.Service()], spoken[q.Connection.Service()] = true, q.Protocol
	}
	for _, connection := range transcript.Raw {
		if name := spoken[connection.Service()]; name != "" && len(connection.RoundTrips) > 0 {
			connection.Unreplayable = cmp.Or(connection.Unreplayable, "only some of its connections speak "+name)
		}
		isIdle := len(connection.RoundTrips) == 0 && !connection.Refused && !connection.Cut && connection.Unreplayable == ""
		switch {
		case isHandshakeOnly(connection):
			w.note("the script only looked at the certificate of %s; it saw the gate's, with the real one's expiry",
				w.addressOf(connection).String())
			if !used[connection.Service()] {
				look := spec.HTTPCall{Connection: connection, Beyond: connection.Tunnel, Safe: true}
				transcript.HTTP = append(transcript.HTTP, look)
			}
		case isIdle && used[connection.Service()]: // The stubs of its requests keep the port open.
		default:
			others = append(others, connection)
		}
	}
	transcript.Raw = others
	return transcript
}

// isHandshakeOnly reports whether a TLS connection carried nothing. A script that only looks at the certificate does that,
// and so does one that pins it, and has rejected the sandbox's.
func isHandshakeOnly(connection spec.Connection) bool {
	return connection.TLS && !connection.Refused && !connection.ClientCertificate && len(connection.RoundTrips) == 0 &&
		connection.Unreplayable == ""
}

// addressBook names the servers of a run as the script did.
type addressBook struct {
	script, given string // its text; its arguments and variables
	namedPath     func(string) string
}

func newAddressBook(run *realRun) addressBook {
	words := slices.AppendSeq(slices.Clone(run.Plan.Legs[0].Args), maps.Values(run.Env))
	return addressBook{string(run.Source), strings.Join(words, " "), run.named}
}

// addressOf returns the address of a connection's server as the plan names it.
func (b addressBook) addressOf(connection spec.Connection) spec.Address {
	if connection.Service() != connection.At {
		return connection.Service()
	}
	return b.firstHop(connection)
}

// firstHop returns the address that the script connected to, as the plan names it. It may be that of a proxy.
func (b addressBook) firstHop(connection spec.Connection) spec.Address {
	at := connection.At
	if at.Network == "unix" {
		at.Host = b.namedPath(at.Host)
	} else {
		at.Host = b.hostOf(connection, "")
	}
	return at
}

// hostOf prefers a name to an address, if the script is likely to have used it.
func (b addressBook) hostOf(connection spec.Connection, asked string) string {
	if asked == "" && holdsHost(b.given, connection.At.Host) {
		return connection.At.Host
	}
	for _, name := range connection.Names {
		if name == asked || asked == "" && name != "localhost" && holdsHost(b.script+" "+b.given, name) {
			return name
		}
	}
	if connection.LookedUp && asked != connection.At.Host {
		return connection.Names[0]
	}
	return connection.At.Host
}

// holdsHost reports whether text holds a name as a whole, since a short one is a part of many words.
func holdsHost(text, name string) bool {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(name,
		"")) + `($|[^\w.-])`).MatchString(text)
}
