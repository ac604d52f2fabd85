package spec

import (
	"slices"
	"strings"
	"time"
)

// This file holds what a spec supplies in place of the host: programs, services, the clock and disks.

// HTTPStub answers a request. The first stub that matches does. In URL, Method and When, * matches anything.
type HTTPStub struct {
	URL     string  // as ParseURL returns it
	At      Address // where a client connects for it
	Method  string
	When    string // the request's body
	Status  int
	Headers []Header
	Body    []byte
	Delay   time.Duration
	Times   int
	Expires int64 // when the certificate for HTTPS does, as a Unix time; zero is never
	First   bool
	Refused bool // no connection to At is accepted

	// RequestHeaders must all be in the request. In a value, * matches any text but an empty one.
	RequestHeaders []Header
	// Exact has the stub answer only a request that is the same but for its spelling. The request has no other header that
	// could change the answer, and comes through no proxy unless there is a Proxy. In a pattern, \* is a star, and *
	// stands for one value.
	Exact bool
	Proxy Address // one that a client may go through
	// StatusLine is the first line of the reply, and is used if it holds Status. With it, no header is ever added.
	StatusLine string
	// Compress is one of Compressions, or empty. The body is sent in that form to a client that accepts it.
	Compress string
}

// The forms of a compressed body. Some servers send deflate with no zlib wrapper, under the same name.
const (
	Gzip       = "gzip"
	Deflate    = "deflate"
	RawDeflate = "raw-deflate"
	Brotli     = "br"
	Zstandard  = "zstd"
)

// Compressions lists those forms.
var Compressions = []string{Gzip, Deflate, RawDeflate, Brotli, Zstandard}

// IsChallengeOf reports whether the stub only asks for the credentials with which another answers the same request.
func (s HTTPStub) IsChallengeOf(other HTTPStub) bool {
	if s.Status != 401 || s.URL != other.URL || s.Method != other.Method {
		return false
	}
	_, hasLogin := HeaderValue(other.RequestHeaders, "Authorization")
	return hasLogin
}

// SocketStub answers what a client sends. The first stub that matches does.
type SocketStub struct {
	At Address
	// When is what the client has sent since the last reply, with * matching anything. If it is empty, the stub speaks as
	// soon as a client connects.
	When    string
	Out     []byte
	Close   bool // hang up after the reply
	TLS     bool // the connection starts with a handshake
	Delay   time.Duration
	Times   int
	First   bool
	Refused bool
	// Exact has \* in When stand for a star, and * for a part of one line. Nothing may be sent ahead of a reply
	// that closes.
	Exact bool
	Proxy Address // one through which a client may open a tunnel

	// Protocol, if it is set, has the stub answer by meaning. When is then a query or a command, in which \* is a star, or
	// is empty for the login. Close hangs up in place of the reply. Exact says that it was recorded, and so for
	// SNMP that the walk is only a part.
	Protocol string
	Database string // * matches anything, and so does an empty name
	Reply
}

// Clock sets the wall clock. The zero value leaves it alone.
type Clock struct {
	Set   bool
	Start int64 // in nanoseconds since 1970, if Set
	// Interval is the time from the start of one run to that of the next.
	Interval time.Duration
	// MaxWait, if it is set, skips the time that the command spends waiting, once it has reached a stub with a longer
	// delay than this. Its timeouts then end at once, in their order. When this much has been skipped, it is stopped.
	MaxWait time.Duration `digest:"Patience"`
}

// Moved reports whether the command's clock is not the host's.
func (c Clock) Moved() bool { return c.Set || c.Interval > 0 || c.MaxWait > 0 }

// Disk is what statfs says of a path, and of all that is beneath it on the same mount. The sizes are in bytes.
type Disk struct {
	Path               string
	Size, Used, Free   int64
	Inodes, FreeInodes int64 // the host's, if Inodes is zero
}

// Request is an HTTP request to a stubbed service.
type Request struct {
	Method string `json:"method"` // empty if the client only asked for the certificate
	URL    string `json:"url"`
	Socket string `json:"socket,omitempty"` // the Unix socket that it went to, if any
	Body   string `json:"body,omitempty"`   // its start, if no stub answered
	Status int    `json:"status"`
	Stub   int    `json:"stub"` // the index of the stub that answered, or -1
	// These are set only if no stub answered.
	Proxy   string      `json:"proxy,omitempty"`   // the one that it came through
	Headers *HeaderMiss `json:"headers,omitempty"` // if its headers were all that kept a stub from answering
}

// Exchange is a message to a stubbed socket.
type Exchange struct {
	Address string `json:"address"`
	Sent    string `json:"sent"` // its start; empty if the client waited to be spoken to
	Stub    int    `json:"stub"` // the index of the stub that answered, or -1
	TLS     bool   `json:"tls,omitempty"`
	Proxy   string `json:"proxy,omitempty"` // the one that it came through, if no stub answered
	// These are set only if no stub answered, and the message is in a protocol that the sandbox knows. Sent is then the
	// query, the command or the OID.
	Protocol string `json:"protocol,omitempty"`
	Database string `json:"database,omitempty"`
	Problem  string `json:"problem,omitempty"` // why no stub could have, in words for people
}

// UsesTLS reports whether a client may be shown a certificate of the sandbox's.
func (s *Spec) UsesTLS() bool {
	offersTLS := func(stub SocketStub) bool { return stub.TLS || stub.Protocol != "" && stub.Protocol != SNMP }
	return s.Explore || s.Record || slices.ContainsFunc(s.Sockets, offersTLS) ||
		slices.ContainsFunc(s.HTTP, func(stub HTTPStub) bool { return !strings.HasPrefix(stub.URL, "http://") })
}

// HasTools reports whether the sandbox needs a folder of programs of its own.
func (s *Spec) HasTools() bool { return len(s.Stubs) > 0 || s.Record }

// Serves reports whether the sandbox must answer for a part of the network.
func (s *Spec) Serves() bool {
	return len(s.HTTP)+len(s.Sockets)+len(s.Connect) > 0 || s.Explore || s.Record || s.Hostname != ""
}

// NeedsTracer reports whether the spec supplies something that only the tracer can.
func (s *Spec) NeedsTracer() bool {
	return s.Serves() || s.Clock.Moved() || len(s.Disks) > 0 || s.HideProcesses || s.Sequence.Injected != 0 ||
		slices.ContainsFunc(s.Stubs, func(stub Stub) bool { return stub.Missing }) ||
		slices.ContainsFunc(s.Given, func(g Given) bool {
			return len(g.Then)+len(g.Order) > 0 || g.Denied || g.Owner.Set || g.Stat != Stat{}
		})
}

// ReachesOut reports whether what the command sends may be real, so that it must not be run again unasked.
func (s *Spec) ReachesOut() bool { return s.HostNetwork || len(s.Connect) > 0 }

// Miss says why no stub answered a call.
type Miss struct {
	Stub int `json:"stub"` // the index of the nearest, or -1 if there is none
	// UsedUp is true if it matches, and has already answered as many calls as it may.
	UsedUp bool `json:"used_up,omitempty"`
	// Otherwise Key names the field in which they first differ, as a plan does, and the others hold what is left of the
	// stub's pattern and of the call from there on.
	Key    string   `json:"key,omitempty"`
	Wanted string   `json:"wanted,omitempty"`
	Got    string   `json:"got,omitempty"`
	Same   string   `json:"same,omitempty"` // what comes before that in the call
	How    Mismatch `json:"how,omitempty"`
}

// Mismatch is the way in which a call differs from a stub.
type Mismatch int

// The kinds of mismatch.
const (
	OtherText  Mismatch = iota // the texts of the Miss show it
	OtherValue                 // a value that is not to be shown
	CallLacks
	StubLacks
)
