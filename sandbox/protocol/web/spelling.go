package web

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// This file matches a URL and a body. For an exact stub it goes by their meaning, so that another spelling matches, and
// a star cannot take in a further parameter or field.

func matchesURL(stub *spec.HTTPStub, url string) bool {
	if !stub.Exact {
		return match.Stars(stub.URL, url)
	}
	wantedPath, wantedQuery, _ := strings.Cut(stub.URL, "?")
	path, query, _ := strings.Cut(url, "?")
	// These mean something else in a path when they are escaped.
	inPath := func(text string) string { return unescape(text, "/;%") }
	return decoded(wantedPath, inPath).Matches(inPath(path)) && matchesForm(wantedQuery, query)
}

// decoded reads a strict pattern, and respells all but its stars.
func decoded(text string, decode func(string) string) match.Pattern {
	pattern := match.Strict(text, "")
	for i, part := range pattern.Parts {
		pattern.Parts[i] = decode(part)
	}
	return pattern
}

// unescape decodes each %XX, but those of some characters, which it only puts in capitals.
func unescape(text, kept string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] != '%' || i+3 > len(text) {
			out.WriteByte(text[i])
			continue
		}
		switch code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); {
		case err != nil:
			out.WriteByte('%')
			continue
		case strings.IndexByte(kept, byte(code)) >= 0:
			out.WriteString(strings.ToUpper(text[i : i+3]))
		default:
			out.WriteByte(byte(code))
		}
		i += 2
	}
	return out.String()
}

// matchesForm matches a query, or a body in the same form. Parameters with different names may come in any order. Those
// with one name make a list, and words with no value may be a command, so their order counts.
func matchesForm(pattern, form string) bool {
	split := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '&' }) }
	decode := func(text string) string { return unescape(strings.ReplaceAll(text, "+", " "), "") }
	same := func(wanted, got string) bool {
		wantedName, wantedValue, wantsValue := strings.Cut(wanted, "=")
		name, value, hasValue := strings.Cut(got, "=")
		return wantsValue == hasValue && decoded(wantedName, decode).Matches(decode(name)) &&
			decoded(wantedValue, decode).Matches(decode(value)) && (wantedValue != "*" || value != "")
	}
	wanted, got := split(pattern), split(form)
	if slices.EqualFunc(wanted, got, same) {
		return true
	}
	order := func(a, b string) int {
		name := func(parameter string) string {
			if name, _, hasValue := strings.Cut(parameter, "="); hasValue {
				return decode(name)
			}
			return ""
		}
		return strings.Compare(name(a), name(b))
	}
	slices.SortStableFunc(wanted, order)
	slices.SortStableFunc(got, order)
	return slices.EqualFunc(wanted, got, same)
}

var formStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.%\[\]+-]+=`) })

func isForm(body string) bool { return formStart().MatchString(body) }

// matchesBody is told whether the request says that its body is a form.
func matchesBody(stub *spec.HTTPStub, body string, saysForm bool) bool {
	if !stub.Exact {
		return match.Stars(stub.When, body)
	}
	if saysForm && isForm(body) {
		return matchesForm(stub.When, body)
	}
	if got, isJSON := parseJSON(body); isJSON {
		if wanted, isJSON := parseJSON(patternAsJSON(stub.When)); isJSON {
			return matchesJSON(wanted, got)
		}
	}
	return match.Strict(stub.When, "\r\n").Matches(body)
}

// parseJSON takes only an object or an array.
func parseJSON(text string) (value any, ok bool) {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '{' && text[0] != '[' {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err == nil && decoder.InputOffset() == int64(len(text))
}

var stringOrStar = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\*`) })

// anyNumber stands in a pattern for a star that is not within a string.
const anyNumber = "\x00*"

// patternAsJSON returns JSON whose strings are the patterns.
func patternAsJSON(pattern string) string {
	if !strings.Contains(pattern, "*") {
		return pattern
	}
	return stringOrStar().ReplaceAllStringFunc(pattern, func(found string) string {
		if found == "*" {
			return `"\u0000*"`
		}
		// JSON has no such escape as that of a star.
		return strings.NewReplacer(`\\`, `\\`, `\*`, `\\*`).Replace(found)
	})
}

func matchesJSON(wanted, got any) bool {
	switch wanted := wanted.(type) {
	case string:
		if _, isNumber := got.(json.Number); isNumber {
			return wanted == anyNumber
		}
		text, isText := got.(string)
		return isText && match.Strict(wanted, "").Matches(text) && (wanted != "*" || text != "")
	case []any:
		list, isList := got.([]any)
		return isList && slices.EqualFunc(wanted, list, matchesJSON)
	case map[string]any:
		object, isObject := got.(map[string]any)
		if !isObject || len(object) != len(wanted) {
			return false
		}
		for key, value := range wanted {
			names := []string{key}
			if strings.Contains(key, "*") {
				names = slices.Collect(maps.Keys(object))
			}
			if !slices.ContainsFunc(names, func(name string) bool {
				other, found := object[name]
				return found && match.Strict(key, "").Matches(name) && matchesJSON(value, other)
			}) {
				return false
			}
		}
		return true
	}
	return wanted == got
}
