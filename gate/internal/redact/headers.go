package redact

import (
	"encoding/base64"
	"strings"
)

// This file finds the credentials in the headers of HTTP. A login of the scheme Basic is given to it in the clear.

// mapCredentials replaces each credential in the value of a header that is known to hold some. It tells the function
// whether that is certain, since a cookie may also hold a language, and a login starts with a name.
func mapCredentials(name, value string, replace func(credential string, certain bool) string) string {
	cookie := func(pair string) string {
		key, content, found := strings.Cut(pair, "=")
		if !found {
			return replace(pair, false)
		}
		return key + "=" + replace(content, IsSecretName(strings.TrimSpace(key)))
	}
	scheme, rest, hasScheme := strings.Cut(value, " ")
	user, password, isLogin := strings.Cut(rest, ":")
	name = strings.ToLower(name)
	switch {
	case name == "set-cookie":
		first, _, _ := strings.Cut(value, ";")
		return cookie(first) + value[len(first):]
	case name == "cookie":
		pairs := strings.Split(value, ";")
		for i := range pairs {
			pairs[i] = cookie(pairs[i])
		}
		return strings.Join(pairs, ";")
	case !hasScheme || !strings.HasSuffix(name, "authorization") && scheme != "Bearer" || IsOpaque(scheme):
		return replace(value, true)
	case scheme == "Basic" && isLogin:
		return scheme + " " + replace(user, password == "") + ":" + replace(password, true)
	}
	return scheme + " " + replace(rest, true)
}

// basicToken returns a login as it was sent, or "" for any other value.
func basicToken(value string) string {
	if login, isBasic := strings.CutPrefix(value, "Basic "); isBasic && strings.Contains(login, ":") {
		return base64.StdEncoding.EncodeToString([]byte(login))
	}
	return ""
}

func isCookie(name string) bool { return strings.HasSuffix(strings.ToLower(name), "cookie") }

// InHeader lists what a header's name shows to be credentials, and what may be.
func InHeader(name, value string) (certain, likely []string) {
	if !IsSecretName(name) {
		return nil, nil
	}
	if token := basicToken(value); token != "" {
		certain = append(certain, token)
	}
	mapCredentials(name, value, func(credential string, isCertain bool) string {
		switch {
		case isCertain:
			certain = append(certain, credential)
		case IsOpaque(credential), strings.EqualFold(name, "Set-Cookie") && len(credential) >= minSecret:
			likely = append(likely, credential)
		}
		return ""
	})
	return certain, likely
}

// SentHeader masks the value of a request's header, so that it matches what a replay sends. The function masks ordinary
// text. A credential that the replay does not get from the recording becomes a star, whether or not it is known.
func (s *StandIns) SentHeader(name, value string, mask func(string) string) string {
	lower := strings.ToLower(name)
	if !IsSecretName(name) && !strings.Contains(lower, "auth") && !strings.Contains(lower, "session") &&
		!strings.Contains(lower, "signature") {
		return mask(value)
	}
	if token := s.values[basicToken(value)]; token.supplied {
		return "Basic " + token.text
	}
	return mapCredentials(name, value, func(credential string, certain bool) string {
		switch known := s.values[credential]; {
		case known.supplied:
			return known.text
		case credential == "":
			return ""
		case isCookie(name) && !certain && !IsOpaque(credential):
			return mask(credential)
		}
		return "*"
	})
}

// ReceivedHeader replaces the secrets in the value of a reply's header.
func (s *StandIns) ReceivedHeader(name, value string) string {
	if IsSecretName(name) {
		return mapCredentials(name, value, func(credential string, _ bool) string { return s.Supply(credential) })
	}
	return s.Request(string(s.Data([]byte(value))))
}
