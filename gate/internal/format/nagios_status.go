package format

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// startsWithStatus takes only the four words in capitals, because "Warning: ..." begins much that is no plugin's.
func startsWithStatus(raw []byte) bool {
	first, _, _ := bytes.Cut(raw, []byte("\n"))
	summary, perfdata, _ := strings.Cut(string(first), "|")
	found, ok := findStatus(standardStatus(), summary)
	return ok && (found.delimited() || strings.Contains(perfdata, "="))
}

// statusWords is indexed by exit code.
var statusWords = []string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}

// statusPattern finds one of words after at most four words that name the service.
func statusPattern(words string) *regexp.Regexp {
	return regexp.MustCompile(`^\s*((?:[\pL\[(/]\S*\s+(?:-\s+)?){0,4}?)\[?(` + words + `)\]?($|[\s:,.;!(-].*)`)
}

var (
	standardStatus = sync.OnceValue(func() *regexp.Regexp { return statusPattern(strings.Join(statusWords, "|")) })
	anyStatus      = sync.OnceValue(func() *regexp.Regexp {
		return statusPattern(`(?i:ok|warn(?:ing)?|crit(?:ical)?|unkn(?:own)?)`)
	})
	// tally matches what follows the word in "Critical: 0 alerts" or "Unknown: 2, failed: 1".
	tally = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^: (0(\s|$)|\d+\s*($|[,;/]|\s\w+:))`)
	})
)

// A status is the status word of a line, with what stands around it.
type status struct{ service, word, after string }

func findStatus(pattern *regexp.Regexp, summary string) (status, bool) {
	match := pattern.FindStringSubmatch(clip(summary, 1024))
	if match == nil {
		return status{}, false
	}
	return status{match[1], match[2], match[3]}, true
}

// codeOf returns the exit code that a word stands for in any case, whole or cut to four letters, or -1.
func codeOf(word string) int {
	return slices.IndexFunc(statusWords, func(full string) bool {
		return strings.EqualFold(word, full) || strings.EqualFold(word, full[:min(len(full), 4)])
	})
}

// delimited reports whether the word is set off as in "DISK OK - ..." or "OK: ...".
func (s status) delimited() bool {
	return strings.HasPrefix(s.after, ": ") || strings.HasPrefix(s.after, " - ")
}

// mentions reports whether a word for this exit code comes later in the line.
func (s status) mentions(code int) bool {
	words := strings.FieldsFunc(s.after, func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return codeOf(word) == code }) ||
		0 <= code && code < len(statusWords) && strings.Contains(s.after, statusWords[code])
}

// A certainty says how sure it is that a word gives the plugin's status.
type certainty int

const (
	prose certainty = iota
	doubtful
	sure
)

func (s status) certainty() certainty {
	before := strings.Fields(strings.ToLower(s.service))
	if n := len(before); n > 0 && slices.Contains([]string{"no", "not", "zero", "without", "nothing"}, before[n-1]) {
		return prose
	}
	// A prefix such as "DISK" or "check_disk:" is a service's name, where "Last" or "Found" begins a sentence.
	named := s.service == strings.ToUpper(s.service) || strings.HasSuffix(strings.TrimSpace(s.service), ":")
	setOff := s.delimited() || strings.Trim(s.after, " \t\r:.!") == ""
	if s.word == strings.ToUpper(s.word) {
		next := strings.TrimPrefix(s.after, " ")
		if !named && next != s.after && strings.IndexFunc(next, unicode.IsLower) == 0 {
			return doubtful
		}
		if slices.Contains(statusWords, s.word) || named && !tally().MatchString(s.after) {
			return sure
		}
	}
	switch {
	case !setOff || tally().MatchString(s.after):
		return prose
	case named:
		return sure
	}
	return doubtful
}

// checkStatus compares the status word of the first line with the exit code, which is all that Nagios goes by.
func (r *nagiosReader) checkStatus(summary string) error {
	found, ok := findStatus(anyStatus(), summary)
	if ok && found.certainty() != sure {
		// In "Unknown users CRITICAL - 3" the status comes after a word that only looks like one.
		if standard, ok := findStatus(standardStatus(), summary); ok && standard.certainty() > prose {
			found = standard
		}
	}
	if !ok || r.exit == nil || codeOf(found.word) == *r.exit {
		return nil
	}
	level := found.certainty()
	if found.mentions(*r.exit) {
		// "sda OK, sdb CRITICAL" lists parts, and has no one status word.
		if found.service != "" && !found.delimited() || level == doubtful {
			return nil
		}
		// In "Warning: cold cache, DISK OK" the later word may be the status.
		if !slices.Contains(statusWords, found.word) {
			level = min(level, doubtful)
		}
	}
	meaning := "out of bounds"
	if 0 <= *r.exit && *r.exit < len(statusWords) {
		meaning = statusWords[*r.exit]
	}
	err := fmt.Errorf("says %s, but the exit code is %d, which Nagios reads as %s; %s is exit code %d",
		found.word, *r.exit, meaning, found.word, codeOf(found.word))
	switch level {
	case sure:
		return err
	case doubtful:
		r.warn("%v, if that word is the status", err)
	}
	return nil
}
