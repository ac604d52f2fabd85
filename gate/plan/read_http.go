package plan

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads an [[http]].

func (r *reader) readHTTP(v tomlfile.Value) HTTPStub {
	t := v.Table()
	stub := spec.HTTPStub{
		Method: "*", When: "*", Status: 200, Delay: t.Get("delay").Duration(), Times: times(t),
		Exact: t.Get("exact").Bool(), Proxy: r.proxy(t), RequestHeaders: headerTable(t.Get("request_headers")),
	}
	url := t.Need("url")
	var err error
	stub.URL, stub.At, err = spec.ParseURL(strings.TrimSpace(url.Name()))
	if err != nil && url.Present() {
		url.Fail("url %q: %v", url.Name(), err)
	}
	if socket := t.Get("socket"); socket.Present() {
		stub.At = spec.Address{Network: "unix", Host: files.Absolute(r.dir, strings.TrimPrefix(socket.Name(), "unix:"))}
	}
	set(&stub.Method, t.Get("method"), func(v tomlfile.Value) string {
		if !isToken(v.Name()) {
			v.Fail("method must be one word, such as GET or POST, not %q", v.Name())
		}
		return strings.ToUpper(v.Name())
	})
	if when, present := r.textOrFile(t, "when"); present || stub.Exact {
		stub.When = string(when)
	}
	for i, header := range stub.RequestHeaders {
		if _, twice := spec.HeaderValue(stub.RequestHeaders[:i], header.Name); twice {
			t.Get("request_headers").Fail("the header %s is given twice; join its values with a comma", header.Name)
		}
	}
	r.readReply(t, &stub)
	if expires := t.Get("expires"); expires.Present() {
		stub.Expires = max(instant(expires).Unix(), 1)
		if strings.HasPrefix(stub.URL, "http://") {
			expires.Fail("expires is that of a certificate, so it needs a url with https://")
		}
	}
	return HTTPStub{stub, r.place(v)}
}

func (r *reader) readReply(t *tomlfile.Table, stub *spec.HTTPStub) {
	headers, file := t.Get("headers"), t.Get("headers_file")
	switch _, isList := headers.Raw().([]any); {
	case headers.Present() && file.Present():
		file.Fail("headers and headers_file are both given; keep one")
	case file.Present():
		stub.StatusLine, stub.Headers = spec.ParseHead(string(r.content(file)))
	case isList:
		stub.StatusLine, stub.Headers = spec.ParseHead(strings.Join(tomlfile.Each(headers, headerLine), "\n"))
	default:
		stub.Headers = headerTable(headers)
	}
	if stub.StatusLine != "" {
		stub.Status = spec.StatusOf(stub.StatusLine)
	}
	set(&stub.Status, t.Get("status"), between(200, 599))
	if stub.Status < http.StatusOK {
		t.Fail("the status of a reply must be 200 or more, not %d", stub.Status)
	}
	stub.Body, _ = r.textOrFile(t, "body")
	if len(stub.Body) > 0 && (stub.Status == http.StatusNoContent || stub.Status == http.StatusNotModified) {
		t.Get("status").Fail("a reply with the status %d has no body; remove one of them", stub.Status)
	}
	set(&stub.Compress, t.Get("compress"), func(v tomlfile.Value) string {
		if !slices.Contains(spec.Compressions, v.Text()) {
			v.Fail("compress must be one of %s, not %q", strings.Join(spec.Compressions, ", "), v.Text())
		}
		return v.Text()
	})
}

func headerLine(v tomlfile.Value) string {
	line := v.Word()
	if strings.ContainsAny(line, "\r\n") || !strings.Contains(line, ":") && spec.StatusOf(line) == 0 {
		v.Fail(`each item of headers must be one line, such as "Content-Type: text/csv", not %q`, line)
	}
	return line
}

func headerTable(v tomlfile.Value) (headers []spec.Header) {
	for _, field := range v.Table().Entries() {
		if !isToken(field.Key()) {
			field.Fail("%q cannot be the name of a header", field.Key())
		}
		for _, value := range tomlfile.Each(field, scalar) {
			if strings.ContainsAny(value, "\r\n") {
				field.Fail("the header %s holds a line break; for a header that comes twice, give a list", field.Key())
			}
			headers = append(headers, spec.Header{Name: field.Key(), Value: value})
		}
	}
	return headers
}

// isToken reports whether a text is a token, as RFC 9110 defines it.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}
