package stub

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file answers for the stubs of HTTP. It writes each reply itself, since net/http would add and change headers.

// unansweredStatus is that of the reply to a request that no stub matches. Clients do not try it again.
const unansweredStatus = http.StatusNotImplemented

var requestStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z-]+ \S+ HTTP/1\.[01]\r?\n`) })

// httpProgress reports whether some bytes start an HTTP request, and whether they hold all of it.
func httpProgress(data []byte) (isHTTP, whole bool) {
	if !requestStart().Match(data) {
		return false, false
	}
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(data)))
	if err == nil {
		_, err = io.Copy(io.Discard, request.Body)
	}
	return true, err == nil
}

// replayed is a connection whose first bytes have been looked at.
type replayed struct {
	net.Conn
	data io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.data.Read(p) }

// CloseWrite keeps that ability of the connection within reach.
func (r replayed) CloseWrite() error {
	if half, ok := r.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// unread returns the connection as if nothing had been read from it.
func (c *conversation) unread() net.Conn {
	c.SetReadDeadline(time.Time{})
	return replayed{c.Conn, io.MultiReader(bytes.NewReader(c.pending), c.Conn)}
}

// opening waits for the first line that a client sends, or for as much of it as comes at once. It returns that, and
// the connection with nothing read.
func opening(conn net.Conn, patience time.Duration) ([]byte, net.Conn) {
	c := &conversation{Conn: conn}
	for c.hear(patience) && 'A' <= c.pending[0] && c.pending[0] <= 'Z' && !bytes.Contains(c.pending, []byte("\n")) {
		patience = 10 * settleTime
	}
	return c.pending, c.unread()
}

// startsTLS recognises the record of a handshake.
func startsTLS(data []byte) bool { return bytes.HasPrefix(data, []byte{22, 3}) }

// serveWeb speaks HTTP or HTTPS, as the client does. It also serves the addresses that are only being explored.
func (n *Network) serveWeb(d *destination, conn net.Conn) {
	var patience time.Duration
	if !n.hasHTTP(d.names) {
		patience = 500 * time.Millisecond // The client may be waiting for a greeting.
	}
	start, conn := opening(conn, patience)
	scheme := "http"
	if startsTLS(start) {
		secured, forHTTP := n.handshake(d, conn)
		if secured == nil {
			return
		}
		defer secured.Close()
		scheme = "https"
		start, conn = opening(secured, patience)
		n.noteOpening(d, len(start) > 0, forHTTP)
	}
	switch {
	case requestStart().Match(start):
		for reader := bufio.NewReader(conn); n.serveRequest(d, scheme, reader, conn); {
		}
		// To close a socket with data unread would reset it, and lose the reply.
		conn.SetReadDeadline(time.Now().Add(time.Millisecond))
		io.Copy(io.Discard, conn)
	case len(start) > 0, patience > 0 && scheme == "http":
		n.noteUnanswered(d, start, scheme == "https")
	default:
		// The client only wanted the certificate, or to see that the port is open.
		n.mu.Lock()
		defer n.mu.Unlock()
		i := slices.IndexFunc(n.spec.HTTP, func(s model.HTTPStub) bool { return n.covers(s.At, d.names) })
		n.noteRequest(model.Request{URL: model.URLOf(scheme, d.names[0], "/"), Stub: i})
	}
}

func (n *Network) noteRequest(r model.Request) {
	n.log.Requests = logged(&n.log, n.log.Requests, r, r.Stub, func(r model.Request) int { return r.Stub })
}

// readRequest returns the next request on a connection, with its body.
func readRequest(reader *bufio.Reader, conn net.Conn) (*http.Request, []byte, error) {
	request, err := http.ReadRequest(reader)
	if err != nil {
		return nil, nil, err
	}
	if strings.EqualFold(request.Header.Get("Expect"), "100-continue") {
		io.WriteString(conn, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, request.Body, maxMessageBytes))
	return request, body, err
}

// Unzipped returns a body as it was before gzip, if its headers say that it has been through that.
func Unzipped(header http.Header, body []byte) (plain []byte, was bool) {
	if !strings.EqualFold(header.Get("Content-Encoding"), "gzip") {
		return body, false
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		plain, err = io.ReadAll(http.MaxBytesReader(nil, reader, maxMessageBytes))
	}
	if err != nil {
		return body, false
	}
	return plain, true
}

// urlsOf lists the URLs by which a stub may name a request. The first is the one to report.
func urlsOf(d *destination, scheme string, request *http.Request) (urls []string) {
	target := request.RequestURI
	if !strings.HasPrefix(target, "/") { // It is meant for a proxy.
		return []string{target}
	}
	paths := []string{target}
	if decoded, err := url.PathUnescape(target); err == nil {
		paths = append(paths, decoded)
	}
	_, named, err := model.ParseURL(scheme + "://" + request.Host + "/")
	places := append(slices.Clone(d.names), named)
	switch {
	case d.Path != "" && err != nil:
		places = []model.Address{{Host: "localhost", Port: 80}}
	case d.Path != "":
		places = []model.Address{named, {Host: "localhost", Port: 80}}
	case slices.Contains(d.names, named):
		places = slices.Insert(places, 0, named)
	}
	for _, path := range paths {
		for _, place := range places {
			urls = append(urls, model.URLOf(scheme, place, path))
		}
	}
	return urls
}

// serveRequest reports whether the connection goes on.
func (n *Network) serveRequest(d *destination, scheme string, reader *bufio.Reader, conn net.Conn) bool {
	request, body, err := readRequest(reader, conn)
	if request == nil {
		return false
	}
	body, _ = Unzipped(request.Header, body)
	urls := urlsOf(d, scheme, request)
	seen := model.Request{Method: request.Method, URL: urls[0], Socket: d.Path, Body: string(body)}
	n.mu.Lock()
	seen.Stub = n.http.Take(func(i int, r match.Rule) bool {
		if at := n.spec.HTTP[i].At; err != nil || (at.Network == "unix" || d.Path != "") && !n.covers(at, d.names) {
			return false
		}
		return slices.ContainsFunc(urls, func(url string) bool {
			return r.Matches(
				httpFields(model.Request{Socket: r.Patterns[0], URL: url, Method: seen.Method, Body: seen.Body}),
			)
		})
	})
	reply := model.HTTPStub{Status: unansweredStatus, Body: []byte("gate: no stub matches this request\n")}
	if seen.Body = seen.Body[:min(len(seen.Body), maxSentBytes)]; seen.Stub >= 0 {
		reply, seen.Body = n.spec.HTTP[seen.Stub], ""
	}
	seen.Status = reply.Status
	n.noteRequest(seen)
	n.mu.Unlock()
	n.sleep(reply.Delay)
	return writeReply(conn, request, reply) && err == nil
}

// writeReply sends a stub's status, headers and body as they are given. It adds only what frames the body, and encodes a
// body whose headers say that it is encoded when it is not. It reports whether the connection goes on.
func writeReply(conn net.Conn, request *http.Request, reply model.HTTPStub) (goesOn bool) {
	head := bytes.NewBufferString(fmt.Sprintf("HTTP/1.1 %d %s\r\n", reply.Status, http.StatusText(reply.Status)))
	header, body := http.Header{}, reply.Body
	for _, field := range reply.Headers {
		header.Add(field.Name, field.Value)
		fmt.Fprintf(head, "%s: %s\r\n", field.Name, field.Value)
	}
	if strings.EqualFold(header.Get("Content-Encoding"), "gzip") && !bytes.HasPrefix(body, []byte{0x1f, 0x8b}) {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		writer.Write(body)
		writer.Close()
		body = packed.Bytes()
	}
	goesOn = !request.Close && !strings.EqualFold(header.Get("Connection"), "close")
	hasBody := reply.Status != http.StatusNoContent && reply.Status != http.StatusNotModified
	switch length := header.Get("Content-Length"); {
	case strings.EqualFold(header.Get("Transfer-Encoding"), "chunked"):
		body = chunked(body)
	case length != "":
		// A length that is wrong on purpose stands for a reply that was cut short.
		goesOn = goesOn && (length == strconv.Itoa(len(body)) || request.Method == http.MethodHead)
	case hasBody:
		fmt.Fprintf(head, "Content-Length: %d\r\n", len(body))
	}
	if head.WriteString("\r\n"); request.Method == http.MethodHead || !hasBody {
		body = nil
	}
	_, err := (&net.Buffers{head.Bytes(), body}).WriteTo(conn)
	return goesOn && err == nil
}

// chunked leaves a body as it is if it is already in chunks.
func chunked(body []byte) []byte {
	if bytes.HasSuffix(body, []byte("0\r\n\r\n")) {
		if _, err := io.Copy(io.Discard, httputil.NewChunkedReader(bytes.NewReader(body))); err == nil {
			return body
		}
	}
	var framed bytes.Buffer
	writer := httputil.NewChunkedWriter(&framed)
	for chunk := range slices.Chunk(body, 16<<10) {
		writer.Write(chunk)
	}
	writer.Close()
	return append(framed.Bytes(), "\r\n"...)
}
