package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// This file asks a client for its credentials. Some send them at once, and others only when they are asked.

// challenge returns the reply to a request that no stub answered, and whether that asks for the credentials which are all
// that it lacked.
func (s *Server) challenge(r *request, miss *spec.HeaderMiss) (reply spec.HTTPStub, challenges bool) {
	if miss == nil || len(miss.Lacks) < countOf(miss) {
		return unanswered, false
	}
	for _, name := range miss.Lacks {
		if !strings.EqualFold(name, authorization) && !strings.EqualFold(name, proxyAuthorization) {
			return unanswered, false
		}
	}
	stub := s.replies[miss.Stub]
	lacked, status, asking := authorization, http.StatusUnauthorized, "WWW-Authenticate"
	if slices.ContainsFunc(miss.Lacks, func(name string) bool { return strings.EqualFold(name, proxyAuthorization) }) {
		lacked, status, asking = proxyAuthorization, http.StatusProxyAuthRequired, "Proxy-Authenticate"
	}
	// The server's own words are best, since a client may choose its password by the realm.
	for _, other := range s.replies {
		if value, found := spec.HeaderValue(other.Headers, asking); found && other.Status == status && r.to.IsAt(other.At) {
			return spec.HTTPStub{Status: status, Headers: []spec.Header{{Name: asking, Value: value}}}, true
		}
	}
	wanted, _ := spec.HeaderValue(stub.RequestHeaders, lacked)
	scheme, _, _ := strings.Cut(wanted, " ")
	words, isAskedFor := challengeOf[strings.ToLower(scheme)]
	if !isAskedFor {
		return unanswered, false
	}
	return spec.HTTPStub{Status: status, Headers: []spec.Header{{Name: asking, Value: words}}}, true
}

// awaitLogin has a request that got a recorded challenge count as unanswered, unless the credentials follow. A script
// that has given them already may mean to see that they are needed. A challenge that is delayed may never arrive.
func (s *Server) awaitLogin(seen spec.Request, reply spec.HTTPStub) {
	if !reply.Exact || reply.Status != http.StatusUnauthorized || reply.Delay > 0 {
		return
	}
	if _, hasLogin := spec.HeaderValue(reply.RequestHeaders, authorization); hasLogin {
		return
	}
	if login := slices.IndexFunc(s.replies, reply.IsChallengeOf); login >= 0 && !s.stubs.WasCalled(login) {
		seen.Stub, seen.Headers = -1, &spec.HeaderMiss{Stub: login, Lacks: []string{authorization}}
		s.log.AddChallenged(seen)
	}
}

// challengeOf holds the schemes in which a client may wait to be asked. A token is always sent at once.
var challengeOf = map[string]string{
	"*":      `Basic realm="gate"`,
	"basic":  `Basic realm="gate"`,
	"digest": `Digest realm="gate", nonce="0", qop="auth"`,
}
