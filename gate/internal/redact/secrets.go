package redact

import (
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file picks out the values that are certainly passwords or tokens, for the check `secrets`.

// Secret is a password or a token, and words that say where it comes from.
type Secret struct{ From, Value string }

// maxSecrets bounds those of one file, and those that one leg is searched for.
const maxSecrets = 64

// isCredential is stricter than a mask need be, since a warning follows from it.
func isCredential(name, value string) bool {
	switch {
	case len(value) < minValue || isPath(value) || strings.ContainsAny(value[:1], "$*%{<") ||
		strings.Contains(value, "://"):
		return false
	case name == "":
		return true
	case strings.HasSuffix(strings.ToLower(name), "key") && !writtenSecret().MatchString(name+"=x"):
		// SORT_KEY is no secret.
		return isSecretName(name) && len(value) >= 2*minValue && strings.ContainsFunc(value, unicode.IsDigit)
	}
	return (IsSecretName(name) || strings.HasSuffix(name, "_AUTH")) &&
		!slices.Contains([]string{"public", "password", "secret", "disabled", "enabled", "kerberos", "digest"}, value)
}

func embedded(from, text string) (secrets []Secret) {
	for _, value := range Written(text) {
		if decoded, err := url.PathUnescape(value); err == nil && decoded != value && isCredential("", decoded) {
			secrets = append(secrets, Secret{from, decoded})
		}
		if isCredential("password", value) {
			secrets = append(secrets, Secret{from, value})
		}
	}
	return secrets
}

// passwordFiles finds the passwords in the files that have a format of their own.
var passwordFiles = map[string]func() *regexp.Regexp{
	"pgpass": lazyPattern(`(?m)^[^#:\n]*(?::[^:\n]*){3}:(\S+)`),
	"netrc":  lazyPattern(`\bpassword\s+(\S+)`),
}

// InFile returns the secrets in a file of settings, or in one that is named for the secret that it holds.
func InFile(path, text string) []Secret {
	from, name := "a secret in "+path, filepath.Base(path)
	secrets := embedded(from, text)
	for _, match := range setting().FindAllStringSubmatch(text, -1) {
		if isCredential(match[1], match[2]) {
			secrets = append(secrets, Secret{from, match[2]})
		}
	}
	if pattern, known := passwordFiles[strings.TrimPrefix(name, ".")]; known {
		for _, match := range pattern().FindAllStringSubmatch(text, -1) {
			if isCredential("password", match[1]) {
				secrets = append(secrets, Secret{from, match[1]})
			}
		}
	}
	if words := strings.Fields(text); len(words) == 1 && len(secrets) == 0 &&
		(isCredential(strings.ReplaceAll(name, ".", "_"), words[0]) ||
			isCredential(strings.TrimSuffix(name, filepath.Ext(name)), words[0])) {
		secrets = append(secrets, Secret{from, words[0]})
	}
	return secrets[:min(len(secrets), maxSecrets)]
}

// Credentials lists the secrets among a leg's variables and files, each once.
func (in Inputs) Credentials() (secrets []Secret) {
	all, plain := slices.Clone(in.Values), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(in.Variables)) {
		if value := in.Variables[name]; isCredential(name, value) {
			all = append(all, Secret{"the value of " + name, value})
		} else {
			all, plain[value] = append(all, embedded("the password in "+name, value)...), true
		}
	}
	for _, secret := range all {
		// A sample may use one word for the account and for its password.
		if !plain[secret.Value] && len(secrets) < maxSecrets {
			secrets, plain[secret.Value] = append(secrets, secret), true
		}
	}
	return secrets
}
