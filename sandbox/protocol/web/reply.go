package web

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
)

// This file writes each reply itself, since net/http would add and change headers.

// writeReply sends a stub's status, headers and body as they are given. It adds only what frames the body, and encodes
// a body whose headers say that it is encoded when it is not. It reports whether the connection goes on.
func writeReply(conn net.Conn, request *http.Request, reply spec.HTTPStub) (goesOn bool) {
	line, isVerbatim := reply.StatusLine, spec.StatusOf(reply.StatusLine) == reply.Status
	if !isVerbatim {
		line = fmt.Sprintf("HTTP/1.1 %d %s", reply.Status, http.StatusText(reply.Status))
	}
	headers, body := encodeFor(request, reply)
	if isVerbatim && !request.ProtoAtLeast(1, 1) { // Such a client knows nothing of chunks.
		headers = slices.DeleteFunc(headers, func(h spec.Header) bool { return h.Is("Transfer-Encoding") })
	}
	size := strconv.Itoa(len(body))
	for i, header := range headers {
		if header.Is("Content-Length") && header.Value == spec.BodyLength {
			headers[i] = header.With(size)
		}
	}
	connection, _ := spec.HeaderValue(headers, "Connection")
	goesOn = !request.Close && !strings.EqualFold(connection, "close") &&
		(!strings.HasPrefix(line, "HTTP/1.0") || strings.EqualFold(connection, "keep-alive"))
	sendsBody := hasBody(request.Method, reply.Status)
	switch length, _ := spec.HeaderValue(headers, "Content-Length"); {
	case isChunked(headers):
		body = chunked(body)
	case length != "":
		// A length that is wrong on purpose stands for a reply that was cut short.
		goesOn = goesOn && (length == size || !sendsBody)
	case isVerbatim:
		goesOn = goesOn && !sendsBody
	case hasBody(http.MethodGet, reply.Status):
		headers = append(headers, spec.Header{Name: "Content-Length", Value: size})
	}
	head := bytes.NewBufferString(line + "\r\n")
	for _, header := range headers {
		head.WriteString(header.String() + "\r\n")
	}
	head.WriteString("\r\n")
	if !sendsBody {
		body = nil
	}
	_, err := (&net.Buffers{head.Bytes(), body}).WriteTo(conn)
	return goesOn && err == nil
}

// encodeFor returns a copy of a stub's headers, and its body, in the coding that a client is to get.
func encodeFor(request *http.Request, reply spec.HTTPStub) ([]spec.Header, []byte) {
	headers := slices.Clone(reply.Headers)
	coding := codingsOf(headers, "Content-Encoding")
	switch {
	case reply.Compress == "":
		return headers, encoded(coding, reply.Body)
	case !accepts(request.Header, reply.Compress):
		return slices.DeleteFunc(headers, func(h spec.Header) bool { return h.Is("Content-Encoding") }), reply.Body
	case coding == "":
		headers = append(headers, spec.Header{Name: "Content-Encoding", Value: codingOf(reply.Compress)})
	}
	return headers, compression.Pack(reply.Compress, reply.Body)
}

// hasBody follows RFC 9112, section 6.3.
func hasBody(method string, status int) bool {
	return method != http.MethodHead && status >= http.StatusOK && status != http.StatusNoContent &&
		status != http.StatusNotModified && (method != http.MethodConnect || status >= http.StatusMultipleChoices)
}

func isChunked(headers []spec.Header) bool {
	coding, _ := spec.HeaderValue(headers, "Transfer-Encoding")
	return strings.EqualFold(coding, "chunked")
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
