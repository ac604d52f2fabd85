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
	// challenged holds the requests that were asked for credentials, and have not come again with them.
	challenged []spec.Request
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

// AddChallenged logs a request that counts as unanswered, unless the client makes it again with credentials.
func (l *Log) AddChallenged(r spec.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Body = r.Body[:min(len(r.Body), maxSentBytes)]
	if len(l.challenged) < maxUnanswered {
		l.challenged = append(l.challenged, r)
	}
}

// Authenticated withdraws the requests that AddChallenged has logged for a call.
func (l *Log) Authenticated(method, url string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.challenged = slices.DeleteFunc(l.challenged, func(r spec.Request) bool { return r.Method == method && r.URL == url })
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

// AddUnanswered logs bytes that no stub answered. The proxy is "" if they came through none.
func (l *Log) AddUnanswered(at spec.Address, proxy string, sent []byte, overTLS bool) {
	x := spec.Exchange{
		Address: at.String(), Sent: string(sent[:min(len(sent), maxSentBytes)]), Stub: -1, TLS: overTLS, Proxy: proxy,
	}
	if StartsTLS(sent) {
		x.Sent, x.TLS = "", true // A handshake is different every time.
	}
	l.AddExchange(x)
}

// Entries returns what has been logged, and whether anything was left out.
func (l *Log) Entries() (requests []spec.Request, exchanges []spec.Exchange, overflow bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append(l.requests, l.challenged...), l.exchanges, l.overflow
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
