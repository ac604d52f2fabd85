package web

import (
	"bufio"
	"bytes"
	"io"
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

// request is one that has been read, with where it leads.
type request struct {
	*http.Request
	body         string           // not compressed
	to           protocol.Service // the one beyond the proxy, if it is sent to a proxy
	scheme, path string           // the path includes the query
}

// readRequest returns the next request on a connection to a service, and tells a client that waits to go on. With an
// error it returns the request too, if that was only in its body.
func readRequest(reader *bufio.Reader, client io.Writer, to protocol.Service, overTLS bool) (*request, error) {
	read, err := http.ReadRequest(reader)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(read.Header.Get("Expect"), "100-continue") {
		io.WriteString(client, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, read.Body, protocol.MaxMessageBytes))
	body, layers, _ := decompress(strings.Join(read.Header.Values("Content-Encoding"), ","), body)
	if len(layers) > 0 {
		read.Header.Del("Content-Encoding")
	}
	r := &request{Request: read, body: string(body), to: to, scheme: schemeOf(overTLS), path: read.RequestURI}
	r.findServer()
	return r, err
}

// findServer looks past a proxy, for which a client puts the server's address in the request's first line.
func (r *request) findServer() {
	if r.to.ProxyLogin != "" {
		r.Header.Set(proxyAuthorization, r.to.ProxyLogin)
	}
	target := r.RequestURI
	if r.Method == http.MethodConnect {
		target = "https://" + target
	}
	normal, at, err := spec.ParseURL(target)
	if err != nil || at.Port == 0 || strings.Contains(at.Host, "*") {
		return
	}
	r.scheme, _, _ = strings.Cut(normal, "://")
	r.path = strings.TrimPrefix(normal, spec.URLOf(r.scheme, at, ""))
	if r.Method == http.MethodConnect || !slices.Contains(r.to.Names, at) {
		r.to = r.to.Beyond(at, r.Header.Get(proxyAuthorization))
	}
}

func schemeOf(overTLS bool) string {
	if overTLS {
		return "https"
	}
	return "http"
}

// named returns the address in the header Host, or zero if that holds none.
func (r *request) named() spec.Address {
	if _, named, err := spec.ParseURL(r.scheme + "://" + r.Host + "/"); err == nil {
		return named
	}
	return spec.Address{}
}

func (r *request) saysForm() bool { return strings.HasPrefix(r.Header.Get("Content-Type"), formType) }

// urls lists the URLs by which an exact stub may name the request, of which the first is the one to report, and then
// those by which any other may.
func (r *request) urls() (exact, all []string) {
	if !strings.HasPrefix(r.path, "/") {
		return []string{r.path}, []string{r.path}
	}
	named, places := r.named(), r.to.Names
	switch {
	case r.to.Path != "" && named.Host == "":
		places = []spec.Address{{Host: "localhost", Port: 80}}
	case r.to.Path != "":
		places = []spec.Address{named, {Host: "localhost", Port: 80}}
	case slices.Contains(places, named):
		places = append([]spec.Address{named}, places...)
	}
	for _, place := range places {
		exact = append(exact, spec.URLOf(r.scheme, place, r.path))
	}
	paths := []string{r.path}
	if decoded, err := url.PathUnescape(r.path); err == nil {
		paths = append(paths, decoded)
	}
	for _, path := range paths {
		for _, place := range append(slices.Clip(places), named) {
			all = append(all, spec.URLOf(r.scheme, place, path))
		}
	}
	return exact, all
}
