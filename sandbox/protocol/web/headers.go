package web

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// This file tells the headers that a script chose from those of its client, and matches them.

const (
	authorization      = "Authorization"
	proxyAuthorization = "Proxy-Authorization"
	formType           = "application/x-www-form-urlencoded"
)

// carriage lists the headers that say how messages travel, and nothing of what is asked.
var carriage = []string{
	"Accept-Encoding", "Connection", "Content-Length", "Expect", "Http2-Settings", "Keep-Alive", "Proxy-Connection", "Te",
	"Trailer", "Transfer-Encoding", "User-Agent",
}

// neutral holds the values with which a header asks for nothing, as some clients send by themselves.
var neutral = map[string]string{
	"Accept": "*/*", "Accept-Charset": "*", "Accept-Language": "*", "Sec-Fetch-Mode": "cors", "Upgrade": "h2c",
}

// value returns all that the request has under a name, in the one spelling in which it is matched.
func (r *request) value(name string) (value string, found bool) {
	name = http.CanonicalHeaderKey(name)
	switch {
	case name == "Host":
		return r.Host, r.Host != ""
	case name == "Cookie":
		value = strings.Join(r.Header[name], "; ")
	default:
		value = strings.Join(r.Header[name], ", ")
	}
	return respelled(name, value), r.Header[name] != nil
}

// respelled returns the value of a header without what clients spell in different ways. It takes patterns too.
func respelled(name, value string) string {
	items := func(separator string) (items []string) {
		for item := range strings.SplitSeq(value, separator) {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
		return items
	}
	switch http.CanonicalHeaderKey(name) {
	case authorization, proxyAuthorization:
		// In the clear, a pattern can ask for both a name and a password.
		scheme, token, _ := strings.Cut(value, " ")
		if login, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") &&
			strings.Contains(string(login), ":") {
			return "Basic " + string(login)
		}
	case "Cookie":
		cookies := items(";")
		slices.SortStableFunc(cookies, byName)
		return strings.Join(cookies, "; ")
	case "Accept":
		return strings.Join(items(","), ", ")
	case "Content-Type":
		// Only the types of text have another default.
		return strings.Join(slices.DeleteFunc(items(";"), func(item string) bool {
			return strings.EqualFold(item, "charset=utf-8") && !strings.HasPrefix(value, "text/")
		}), "; ")
	}
	return value
}

// byName orders pairs such as a=1.
func byName(a, b string) int {
	a, _, _ = strings.Cut(a, "=")
	b, _, _ = strings.Cut(b, "=")
	return strings.Compare(a, b)
}

// chosen returns, by name, the headers of a request that could change its answer.
func (r *request) chosen() (headers []spec.Header) {
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value, _ := r.value(name)
		usual, hasUsual := neutral[name]
		switch {
		case slices.Contains(carriage, name), hasUsual && value == usual:
		case name == "Content-Type" && value == formType && !isForm(r.body): // Most clients say so of any body.
		default:
			headers = append(headers, spec.Header{Name: name, Value: value})
		}
	}
	if r.namesOtherHost() {
		headers = append(headers, spec.Header{Name: "Host", Value: r.Host})
	}
	return headers
}

// namesOtherHost reports whether the header Host is not the one that follows from the URL.
func (r *request) namesOtherHost() bool {
	return r.Host != "" && r.to.Path == "" &&
		!slices.ContainsFunc(r.to.Names, func(name spec.Address) bool { return name.Host == r.named().Host })
}

// compareHeaders returns nil if the headers of a request are those that a stub wants.
func (r *request) compareHeaders(stub *spec.HTTPStub) *spec.HeaderMiss {
	var miss spec.HeaderMiss
	for _, wanted := range stub.RequestHeaders {
		value, found := r.value(wanted.Name)
		pattern := match.Loose(respelled(wanted.Name, wanted.Value))
		if stub.Exact && wanted.Is("Cookie") {
			pattern = match.Strict(respelled(wanted.Name, wanted.Value), ";")
		} else if stub.Exact {
			pattern = match.Strict(respelled(wanted.Name, wanted.Value), "")
		}
		pattern.Filled = true // An empty credential is none.
		switch {
		case wanted.Is(proxyAuthorization) && r.to.Through() == "":
		case !found:
			miss.Lacks = append(miss.Lacks, wanted.Name)
		case !pattern.Matches(value):
			miss.Changes = append(miss.Changes, wanted.Name)
		}
	}
	for _, header := range r.chosen() {
		if _, isWanted := spec.HeaderValue(stub.RequestHeaders, header.Name); stub.Exact && !isWanted &&
			!r.statesTheObvious(header, stub) {
			miss.Adds = append(miss.Adds, header.Name)
		}
	}
	if countOf(&miss) == 0 {
		return nil
	}
	return &miss
}

func countOf(miss *spec.HeaderMiss) int { return len(miss.Lacks) + len(miss.Changes) + len(miss.Adds) }

// statesTheObvious reports whether a header only says what the server took for granted without it.
func (r *request) statesTheObvious(header spec.Header, stub *spec.HTTPStub) bool {
	switch header.Name {
	case "Accept":
		given, _ := spec.HeaderValue(stub.Headers, "Content-Type")
		given, _, _ = strings.Cut(given, ";")
		preferred, _, _ := strings.Cut(header.Value, ",")
		return strings.EqualFold(preferred, strings.TrimSpace(given))
	case "Content-Type":
		_, isJSON := parseJSON(r.body)
		return header.Value == "application/json" && isJSON
	}
	return header.Name == proxyAuthorization
}
