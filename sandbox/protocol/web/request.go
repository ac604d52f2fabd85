package web

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

var requestLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z-]+ \S+ HTTP/1\.[01]\r?\n`) })

// Progress reports whether some bytes start an HTTP request, and whether they hold all of it.
func Progress(data []byte) (isHTTP, whole bool) {
	if !requestLine().Match(data) {
		return false, false
	}
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(data)))
	if err == nil {
		_, err = io.Copy(io.Discard, request.Body)
	}
	return true, err == nil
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
	body, err := io.ReadAll(http.MaxBytesReader(nil, request.Body, protocol.MaxMessageBytes))
	return request, body, err
}

// Unzipped returns a body as it was before gzip, if its headers say that it has been through that.
func Unzipped(header http.Header, body []byte) (plain []byte, was bool) {
	if !strings.EqualFold(header.Get("Content-Encoding"), "gzip") {
		return body, false
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		plain, err = io.ReadAll(http.MaxBytesReader(nil, reader, protocol.MaxMessageBytes))
	}
	if err != nil {
		return body, false
	}
	return plain, true
}

// urlsOf lists the URLs by which a stub may name a request. The first is the one to report.
func urlsOf(to protocol.Service, scheme string, request *http.Request) (urls []string) {
	target := request.RequestURI
	if !strings.HasPrefix(target, "/") { // It is meant for a proxy.
		return []string{target}
	}
	paths := []string{target}
	if decoded, err := url.PathUnescape(target); err == nil {
		paths = append(paths, decoded)
	}
	_, named, err := spec.ParseURL(scheme + "://" + request.Host + "/")
	places := append(slices.Clone(to.Names), named)
	switch {
	case to.Path != "" && err != nil:
		places = []spec.Address{{Host: "localhost", Port: 80}}
	case to.Path != "":
		places = []spec.Address{named, {Host: "localhost", Port: 80}}
	case slices.Contains(to.Names, named):
		places = slices.Insert(places, 0, named)
	}
	for _, path := range paths {
		for _, place := range places {
			urls = append(urls, spec.URLOf(scheme, place, path))
		}
	}
	return urls
}
