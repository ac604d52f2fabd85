package spec

import "time"

// Transcript is the connections of a recording, each decoded by the protocol that knows it.
type Transcript struct {
	HTTP []HTTPCall
	Raw  []Connection // those that no protocol knows
}

// HTTPCall is one recorded request, and its reply.
type HTTPCall struct {
	Connection           Connection
	Method, Scheme, Path string // the path includes the query
	// Beyond is the server that a proxy was asked for. It is zero if the connection was to the server itself, and Named
	// is then the host that the request names.
	Beyond Address
	Named  string
	// Headers holds those that the script chose, as opposed to its client's own, in the form in which a stub matches them.
	Headers []Header
	Body    []byte // not compressed
	// Boundary parts a body of several parts. A client makes up a new one for each request.
	Boundary string
	Safe     bool          // its method only reads
	Took     time.Duration // its share of the time that the connection took
	// Reply has the status, the headers and the body as a stub gives them.
	Reply HTTPStub
	// Encode, if it is not nil, must be applied to the reply's body, which a stub could not encode in the same way.
	Encode func(body []byte) []byte
	// Opaque names the encoding of a reply's body that could not be decoded, if it has one.
	Opaque string
}
