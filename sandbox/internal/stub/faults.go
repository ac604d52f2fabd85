package stub

import (
	"slices"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file holds what the server does for a spec that breaks a service on purpose.

// refuses reports whether a stub stands for a service that is down. The attempt then counts as a call of that stub.
func (n *Network) refuses(names []model.Address) bool {
	web := slices.IndexFunc(n.spec.HTTP, func(s model.HTTPStub) bool { return s.Refused && n.covers(s.At, names) })
	socket := slices.IndexFunc(n.spec.Sockets, func(s model.SocketStub) bool { return s.Refused && n.covers(s.At, names) })
	n.mu.Lock()
	defer n.mu.Unlock()
	if web >= 0 {
		n.noteRequest(model.Request{URL: n.spec.HTTP[web].URL, Stub: web})
	} else if socket >= 0 {
		n.noteExchange(model.Exchange{Address: n.spec.Sockets[socket].At.String(), Stub: socket})
	}
	return web >= 0 || socket >= 0
}

// Hangs reports whether the command has reached a service whose delay is longer than the clock's patience.
func (n *Network) Hangs() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	patience := n.spec.Clock.Patience
	return slices.ContainsFunc(n.log.Requests, func(r model.Request) bool {
		return r.Stub >= 0 && n.spec.HTTP[r.Stub].Delay > patience
	}) || slices.ContainsFunc(n.log.Exchanges, func(x model.Exchange) bool {
		return x.Stub >= 0 && n.spec.Sockets[x.Stub].Delay > patience
	})
}

// Rewind prepares the stubs for a run of a sequence after its first.
func (n *Network) Rewind() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.http.Rewind()
	n.sockets.Rewind()
}
