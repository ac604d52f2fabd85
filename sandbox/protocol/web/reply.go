package web

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// This file writes each reply itself, since net/http would add and change headers.

// writeReply sends a stub's status, headers and body as they are given. It adds only what frames the body, and encodes
// a body whose headers say that it is encoded when it is not. It reports whether the connection goes on.
func writeReply(conn net.Conn, request *http.Request, reply spec.HTTPStub) (goesOn bool) {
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
	head.WriteString("\r\n")
	if request.Method == http.MethodHead || !hasBody {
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
