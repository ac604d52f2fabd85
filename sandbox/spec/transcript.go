package spec

import "time"

// Transcript is the connections of a recording, each decoded by the protocol that knows it.
type Transcript struct {
	HTTP    []HTTPCall
	Queries []Query
	Logins  []Login
	Raw     []Connection // those that no protocol knows, and those that are Unreplayable
}

// AddUnreplayable adds a connection of a known protocol without its bytes, which hold a login.
func (t *Transcript) AddUnreplayable(connection Connection, why error) {
	connection.RoundTrips, connection.Unreplayable = nil, why.Error()
	t.Raw = append(t.Raw, connection)
}

// AddQueries adds those of one connection, and shares its time out among them.
func (t *Transcript) AddQueries(connection Connection, protocol string, queries []Query) {
	for _, q := range queries {
		q.Connection, q.Protocol, q.Took = connection, protocol, connection.Took/time.Duration(len(queries))
		t.Queries = append(t.Queries, q)
	}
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
