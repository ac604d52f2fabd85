package record

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts the stubs for the HTTP requests of a recorded run.

// request is one call, with its URL as the plan names it. One with no method only looked at the certificate.
type request struct {
	spec.HTTPCall
	url string
}

type httpStubs struct {
	*workspace
	requests []request
}

func newHTTPStubs(w *workspace) httpStubs {
	h := httpStubs{workspace: w}
	h.requests = lists.Map(w.transcript.HTTP, func(call spec.HTTPCall) request { return request{call, h.urlOf(call)} })
	return h
}

func (h httpStubs) urlOf(call spec.HTTPCall) string {
	at := call.Connection.At
	switch {
	case call.Method == "":
		return spec.URLOf("https", h.addressOf(call.Connection), "/")
	case !strings.HasPrefix(call.Path, "/"):
		return call.Path
	case call.Beyond != spec.Address{}:
		at = call.Beyond
	case at.Network == "unix":
		at = spec.Address{Host: "localhost", Port: 80}
	default:
		at.Host = h.hostOf(call.Connection, call.Named)
	}
	return spec.URLOf(call.Scheme, at, call.Path)
}

// maskURL masks only what follows the host, since a short password may be a part of its name.
func (h httpStubs) maskURL(url string) string {
	end := len("https://") + strings.IndexByte(url[min(len("https://"), len(url)):]+"/", '/')
	end = min(end, len(url))
	return strings.ToValidUTF8(url[:end]+h.exactPattern(url[end:]), "*")
}

func (h httpStubs) draft() {
	var exchanges []exchange
	for _, r := range h.requests {
		stub, when := h.requestOf(r)
		h.requirePlain(r, stub.URL)
		// The time of day alone does not make another reply.
		headers := slices.DeleteFunc(slices.Clone(r.Reply.Headers), isDate)
		exchanges = append(exchanges, exchange{
			call:  fmt.Sprintf("%q %q %q %q %q", stub.Socket, stub.Method, stub.URL, stub.RequestHeaders, when),
			reply: fmt.Sprintf("%d %q %q", r.Reply.Status, headers, r.Reply.Body), took: r.Took,
			addStub: func() *plan.Answer { return h.addHTTP(stub, when, r) },
		})
	}
	addStubs(exchanges)
}

// requirePlain refuses a body that could not be decoded.
func (h httpStubs) requirePlain(r request, url string) {
	why := func(coding string) string {
		return "it is in the encoding " + quote.Text(coding) + ", and is damaged or is not one that the gate can read"
	}
	// A request that was decoded has lost this header.
	if coding, _ := spec.HeaderValue(r.Headers, "Content-Encoding"); coding != "" && len(r.Body) > 0 &&
		!strings.EqualFold(coding, "identity") {
		h.refuseUnsearchable("the request to "+url, why(coding), sendItPlain)
	} else if r.Opaque != "" {
		h.refuseUnsearchable("the reply from "+url, why(r.Opaque),
			"record again once the server sends it whole, and plain or in gzip, deflate, br or zstd")
	} else if r.Encode != nil { // The sample will not show what is beneath that.
		h.requireSearchable("the reply from "+url, r.Reply.Body)
	}
}

func isDate(header spec.Header) bool { return header.Is("Date") }

// requestOf returns a stub with what it matches, but for the body, which comes apart since it may need a sample.
func (h httpStubs) requestOf(r request) (stub *plan.HTTPDraft, when string) {
	mask := func(text string) string {
		if r.Boundary == "" {
			return h.exactPattern(text)
		}
		return strings.Join(lists.Map(strings.Split(text, r.Boundary), h.exactPattern), "*")
	}
	stub = &plan.HTTPDraft{URL: h.maskURL(r.url), Method: r.Method, Exact: r.Method != ""}
	if r.Beyond != (spec.Address{}) {
		stub.Proxy = h.firstHop(r.Connection).String()
	} else if r.Connection.At.Network == "unix" {
		stub.Socket = h.named(r.Connection.At.Host)
	}
	expires := time.Unix(r.Connection.Expires, 0).UTC()
	if r.Connection.TLS && r.Scheme != "http" && expires.Year() <= 2200 {
		stub.Expires = expires
	}
	headers := map[string]string{}
	for _, header := range r.Headers {
		value := strings.ToValidUTF8(h.secrets.SentHeader(header.Name, header.Value, mask), "*")
		if strings.ContainsFunc(value, unicode.IsControl) {
			value = "*"
		}
		headers[header.Name] = value
	}
	h.loosenHeaders(stub.URL, headers)
	if len(headers) > 0 {
		stub.RequestHeaders = headers
	}
	return stub, mask(string(r.Body))
}

func (h httpStubs) addHTTP(stub *plan.HTTPDraft, when string, r request) *plan.Answer {
	h.leg.HTTP = append(h.leg.HTTP, stub)
	if r.Method == "" {
		return &stub.Answer
	}
	_, name, _ := strings.Cut(stub.URL, "://")
	if when != "" {
		stub.When = h.content(name+" request.txt", []byte(when))
	}
	lines := []string{r.Reply.StatusLine}
	for _, header := range r.Reply.Headers {
		lines = append(lines, header.With(h.secrets.ReceivedHeader(header.Name, header.Value)).String())
	}
	if h.SharedPlan || slices.ContainsFunc(lines[1:], isOddLine) || isOddLine(":"+lines[0]) {
		stub.HeadersFile = h.sample(name+" headers.txt", []byte(strings.Join(lines, "\n")+"\n"))
	} else {
		stub.Headers = lines
	}
	extension := ".txt"
	if kind, _ := spec.HeaderValue(r.Reply.Headers, "Content-Type"); strings.Contains(kind, "json") {
		extension = ".json"
	}
	name, stub.Compress = strings.TrimSuffix(name, extension)+extension, r.Reply.Compress
	if r.Encode != nil {
		stub.Body = h.content(name, r.Encode(h.secrets.Data(r.Reply.Body)))
	} else {
		stub.Body = h.answer(name, r.Reply.Body)
	}
	return &stub.Answer
}

// isOddLine reports whether the line of a header cannot stand in a plan.
func isOddLine(line string) bool {
	return !utf8.ValidString(line) || !strings.Contains(line, ":") ||
		strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) })
}

// unsteadyHeader is a header of a request that a replay does not send as the real run did.
type unsteadyHeader struct {
	name string
	// url is that of the stub, if the replay adds the header or leaves it out. A value that changes does so everywhere.
	url     string
	leftOut bool
}

// errDraftAgain means that a replay has shown something with which the leg must be drafted anew.
var errDraftAgain = errors.New("the leg must be drafted again")

// findUnsteadyHeaders adds those that a replay has shown, and reports whether any is new.
func findUnsteadyHeaders(known map[unsteadyHeader]bool, stubs []*plan.HTTPDraft, requests []spec.Request) (found bool) {
	add := func(names []string, header unsteadyHeader) {
		for _, header.name = range names {
			found = found || !known[header]
			known[header] = true
		}
	}
	for _, r := range requests {
		if miss := r.Headers; miss != nil && miss.Stub < len(stubs) {
			url := stubs[miss.Stub].URL
			add(miss.Changes, unsteadyHeader{})
			if len(miss.Changes) == 0 { // A client may not have been asked for its credentials because of those.
				add(miss.Adds, unsteadyHeader{url: url})
				add(miss.Lacks, unsteadyHeader{url: url, leftOut: true})
			}
		}
	}
	return found
}

func (h httpStubs) loosenHeaders(url string, headers map[string]string) {
	for header := range h.UnsteadyHeaders {
		if header.url == url && !header.leftOut {
			headers[header.name] = "*"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if h.UnsteadyHeaders[unsteadyHeader{name, url, true}] {
			delete(headers, name)
			h.note("the script does not send the header %s in a replay, so no stub asks for it; it may come from a "+
				"file that is not saved, such as .netrc", name)
		} else if h.UnsteadyHeaders[unsteadyHeader{name: name}] {
			headers[name] = "*"
			h.note("the header %s differs from one run to the next, so any value of it is answered", name)
		}
	}
}

func (h httpStubs) searchCalls(s *secretSearch) {
	for _, r := range h.requests {
		to := r.Connection.Service().String()
		s.inCall(to, r.url)
		s.inCall(to, string(r.Body))
		for _, header := range r.Headers {
			certain, likely := redact.InHeader(header.Name, header.Value)
			s.add(suspect{from: "the header " + header.Name, named: true}, certain...)
			s.add(suspect{from: "the header " + header.Name}, likely...)
			if redact.IsSecretName(header.Name) {
				s.calls = append(append(s.calls, header.Value), certain...)
			} else if !header.Is("Content-Type") && !header.Is("Host") {
				s.inCall(to, header.Value)
			}
		}
	}
}

func (h httpStubs) searchAnswers(s *secretSearch) {
	for _, r := range h.requests {
		from := r.Connection.Service().String()
		s.inAnswer(from, r.Reply.Body)
		for _, header := range r.Reply.Headers {
			// The name of a header such as Surrogate-Key misleads, so the replay decides.
			certain, likely := redact.InHeader(header.Name, header.Value)
			s.add(suspect{from: "the header " + header.Name}, append(certain, likely...)...)
			s.inAnswer(from, []byte(header.Value))
		}
	}
}

func (h httpStubs) amend(r replayEffects) {
	h.leg.HTTP = onlyCalled(h.leg.HTTP, r, func(s *plan.HTTPDraft) *plan.Answer { return &s.Answer },
		func(e spec.Effects) []int { return lists.Map(e.Requests, func(r spec.Request) int { return r.Stub }) })
}

func (h httpStubs) unsafeCalls() (names []string) {
	for _, r := range h.requests {
		if r.Safe {
			continue
		}
		name := r.Method + " " + h.maskURL(r.url)
		if r.Connection.At.Network == "unix" {
			name += " on " + r.Connection.At.Host
		}
		names = append(names, quote.Clip(name))
	}
	return names
}
