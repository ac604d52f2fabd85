package web

import (
	"bufio"
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// This file decodes the HTTP of a recording. It reads each reply itself, since net/http would change its headers.

// safeMethods are those that RFC 9110 defines as read-only, and the one that only opens a tunnel.
var safeMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodConnect}

// Decode implements protocol.Decoder.
func (s *Server) Decode(connection spec.Connection, into *spec.Transcript) bool {
	if connection.At.Network == "udp" {
		return false
	}
	var sent, received bytes.Buffer
	for _, trip := range connection.RoundTrips {
		sent.Write(trip.Sent)
		received.Write(trip.Reply)
	}
	var calls []spec.HTTPCall
	to, client, server := serviceOf(connection), bufio.NewReader(&sent), bufio.NewReader(&received)
	for {
		r, _ := readRequest(client, io.Discard, to, connection.TLS)
		if r == nil {
			break
		}
		reply, end := readReply(server, r.Method)
		if reply.Status == http.StatusSwitchingProtocols {
			return false
		} else if end == absent {
			break
		}
		// If the client hung up first, it did not wait for all of the body, which then need be no longer.
		calls = append(calls, callOf(connection, r, reply, end == cutShort && connection.Closed))
	}
	for i := range calls {
		calls[i].Took = connection.Took / time.Duration(len(calls))
	}
	into.HTTP = append(withoutProxyChallenges(into.HTTP, to, calls), withoutProxyChallenges(calls, to, calls)...)
	return len(calls) > 0
}

func serviceOf(connection spec.Connection) protocol.Service {
	to := protocol.Service{Names: []spec.Address{connection.At}}
	if connection.At.Network == "unix" {
		to.Path = connection.At.Host
	}
	for _, name := range connection.Names {
		to.Names = append(to.Names, spec.Address{Network: connection.At.Network, Host: name, Port: connection.At.Port})
	}
	if opening, size := tunnelRequest(connection.Opening); size > 0 {
		return to.Beyond(connection.Tunnel, opening.to.ProxyLogin)
	}
	return to
}

// withoutProxyChallenges leaves out a proxy's requests for credentials, if the client gave those in a tunnel or in some
// later calls. The server asks for them by itself.
func withoutProxyChallenges(calls []spec.HTTPCall, tunnel protocol.Service, later []spec.HTTPCall) []spec.HTTPCall {
	isChallenge := func(call spec.HTTPCall) bool { return call.Reply.Status == http.StatusProxyAuthRequired }
	if !slices.ContainsFunc(calls, isChallenge) {
		return calls
	}
	return slices.DeleteFunc(slices.Clone(calls), func(call spec.HTTPCall) bool {
		return isChallenge(call) && (tunnel.Through() != "" && tunnel.Names[0] == call.Beyond ||
			slices.ContainsFunc(later, func(other spec.HTTPCall) bool {
				return other.Beyond == call.Beyond && !isChallenge(other)
			}))
	})
}

func callOf(connection spec.Connection, r *request, reply spec.HTTPStub, cutByServer bool) spec.HTTPCall {
	call := spec.HTTPCall{
		Connection: connection, Method: r.Method, Scheme: r.scheme, Path: r.path, Named: r.named().Host,
		Headers: r.chosen(), Body: []byte(r.body), Safe: slices.Contains(safeMethods, r.Method),
	}
	if r.to.Through() != "" {
		call.Beyond = r.to.Names[0]
	}
	if kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); strings.HasPrefix(kind, "multipart/") {
		call.Boundary = parameters["boundary"]
	}
	for i, header := range reply.Headers {
		// The body may be edited, and a secret in it replaced.
		if header.Is("Content-Length") && hasBody(r.Method, reply.Status) && !cutByServer {
			reply.Headers[i] = header.With(spec.BodyLength)
		}
	}
	codings, transfer := codingsOf(reply.Headers, "Content-Encoding"), codingsOf(reply.Headers, "Transfer-Encoding")
	plain, layers, isPlain := decompress(codings, reply.Body)
	switch {
	case len(reply.Body) == 0:
	case !slices.Contains([]string{"", "chunked", "identity"}, codingOf(transfer)):
		call.Opaque = transfer
	case !isPlain:
		call.Opaque = codings
	case len(layers) == 0:
	case len(layers) == 1 && accepts(r.Header, codings):
		reply.Compress = layers[0]
	case strings.Contains(codings, ",") || layers[0] != spec.Gzip && layers[0] != spec.Deflate:
		// Only for a lone gzip or deflate does the header suffice.
		call.Encode = layers.Pack
	}
	reply.Body = plain
	call.Reply = reply
	return call
}

// ending says how much of a reply there is.
type ending int

const (
	absent   ending = iota // not even its headers
	cutShort               // less than it promised
	unframed               // all that came, since only the end of the connection ends it
	complete
)

// readReply passes over the interim replies, such as 100 Continue.
func readReply(reader *bufio.Reader, method string) (reply spec.HTTPStub, end ending) {
	for reply.Status < http.StatusOK && reply.Status != http.StatusSwitchingProtocols {
		var head strings.Builder
		for line := ""; line != "\r\n" && line != "\n"; head.WriteString(line) {
			var err error
			line, err = reader.ReadString('\n')
			if err != nil {
				return spec.HTTPStub{}, absent
			}
		}
		reply.StatusLine, reply.Headers = spec.ParseHead(head.String())
		reply.Status = spec.StatusOf(reply.StatusLine)
		if reply.Status == 0 {
			return spec.HTTPStub{}, absent
		}
	}
	stated, _ := spec.HeaderValue(reply.Headers, "Content-Length")
	length, err := strconv.ParseInt(stated, 10, 64)
	switch {
	case !hasBody(method, reply.Status):
		return reply, complete
	case isChunked(reply.Headers):
		reply.Body, err = io.ReadAll(httputil.NewChunkedReader(reader))
		for trailer := "?"; err == nil && strings.TrimSpace(trailer) != ""; {
			trailer, err = reader.ReadString('\n')
		}
	case err == nil:
		var body bytes.Buffer
		_, err = io.CopyN(&body, reader, length)
		reply.Body = body.Bytes()
	default:
		reply.Body, _ = io.ReadAll(reader)
		return reply, unframed
	}
	if err != nil {
		return reply, cutShort
	}
	return reply, complete
}
