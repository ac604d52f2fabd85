package stub

import (
	"cmp"
	"sync/atomic"

	"github.com/gate/gate/sandbox/spec"
)

// This file finds out whether a client rejected the sandbox's certificate, which would not be the script's fault.

// tlsOutcome says what became of the TLS connections to one destination. It is safe for concurrent use.
type tlsOutcome struct {
	used atomic.Bool // one carried a message
	// givenUp is true if one carried none, where one was expected. The client may have wanted only the certificate.
	givenUp atomic.Bool
	// rejected is true if that client most likely pins the certificate: it had offered to speak HTTP, or a stub awaited its message.
	rejected atomic.Bool
	// noHandshake is true if the relay could not complete its own handshake with the real server.
	noHandshake atomic.Bool
}

func (o *tlsOutcome) noteGivenUp(rejected bool) {
	o.givenUp.Store(true)
	if rejected {
		o.rejected.Store(true)
	}
}

// addTo names an address in the log if its certificate was rejected or may have been, unless another is named there.
func (o *tlsOutcome) addTo(log *Log, at spec.Address) {
	if o.noHandshake.Load() {
		log.NoHandshake = cmp.Or(log.NoHandshake, at.String())
	}
	// A pool may leave a connection unused, and a script may look at the certificate on one and send on another.
	switch used, rejected := o.used.Load(), o.rejected.Load(); {
	case rejected && !used:
		log.Distrusted = cmp.Or(log.Distrusted, at.String())
	case rejected, o.givenUp.Load() && !used:
		log.GivenUp = cmp.Or(log.GivenUp, at.String())
	}
}
