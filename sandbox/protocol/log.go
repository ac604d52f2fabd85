package protocol

import (
	"slices"
	"sync"

	"github.com/gate/gate/sandbox/spec"
)

const (
	// maxLogged bounds each list of the log, but for the first call of each stub.
	maxLogged = 10_000
	// maxUnanswered is how far beyond that the calls that no stub answered may go.
	maxUnanswered = 100
	// maxSentBytes is how much of an unanswered message is reported.
	maxSentBytes = 64 << 10
)

// Log lists what clients have asked. Its zero value is ready, and it is safe for concurrent use.
type Log struct {
	mu        sync.Mutex
	requests  []spec.Request
	exchanges []spec.Exchange
	overflow  bool
}

// AddRequest logs a request of HTTP.
func (l *Log) AddRequest(r spec.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Body = r.Body[:min(len(r.Body), maxSentBytes)]
	if hasRoom(l.requests, r, func(r spec.Request) int { return r.Stub }) {
		l.requests = append(l.requests, r)
	} else {
		l.overflow = true
	}
}

// AddExchange logs a message to a socket, unless the same is already listed.
func (l *Log) AddExchange(x spec.Exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case slices.Contains(l.exchanges, x):
	case hasRoom(l.exchanges, x, func(x spec.Exchange) int { return x.Stub }):
		l.exchanges = append(l.exchanges, x)
	default:
		l.overflow = true
	}
}

// AddUnanswered logs bytes that no stub answered.
func (l *Log) AddUnanswered(at spec.Address, sent []byte, overTLS bool) {
	x := spec.Exchange{Address: at.String(), Sent: string(sent[:min(len(sent), maxSentBytes)]), Stub: -1, TLS: overTLS}
	if StartsTLS(sent) {
		x.Sent, x.TLS = "", true // A handshake is different every time.
	}
	l.AddExchange(x)
}

// Entries returns what has been logged, and whether anything was left out.
func (l *Log) Entries() (requests []spec.Request, exchanges []spec.Exchange, overflow bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests, l.exchanges, l.overflow
}

func hasRoom[T any](list []T, entry T, stubOf func(T) int) bool {
	switch stub := stubOf(entry); {
	case len(list) < maxLogged:
		return true
	case stub < 0:
		return len(list) < maxLogged+maxUnanswered
	default:
		return !slices.ContainsFunc(list, func(old T) bool { return stubOf(old) == stub })
	}
}
