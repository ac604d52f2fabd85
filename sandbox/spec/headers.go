package spec

import (
	"slices"
	"strconv"
	"strings"
)

// This file holds the headers of HTTP.

// Header is a field of a request or of a reply. Its value holds no line break.
type Header struct {
	Name, Value string
	// Line is the field as it is written, if that is not the name, a colon, a blank and the value.
	Line string
}

// BodyLength is the value of a reply's Content-Length that stands for the length of its body.
const BodyLength = "*"

// String returns the field as it is sent, with no line break at its end.
func (h Header) String() string {
	if h.Line != "" {
		return h.Line
	}
	return h.Name + ": " + h.Value
}

// Is reports whether the header has a name, in any letter case.
func (h Header) Is(name string) bool { return strings.EqualFold(h.Name, name) }

// With returns the header with another value, and the same spelling.
func (h Header) With(value string) Header {
	if value == h.Value {
		return h
	}
	if at := strings.LastIndex(h.Line, h.Value); at > len(h.Name) {
		return Header{h.Name, value, h.Line[:at] + value + h.Line[at+len(h.Value):]}
	}
	return Header{Name: h.Name, Value: value}
}

// HeaderValue returns that of the first header with a name.
func HeaderValue(headers []Header, name string) (value string, found bool) {
	i := slices.IndexFunc(headers, func(h Header) bool { return h.Is(name) })
	if i < 0 {
		return "", false
	}
	return headers[i].Value, true
}

// ParseHead reads the lines of a reply before its body, of which the first may be the status line. It takes any line
// that a lenient client would, and loses nothing but the kind of line break.
func ParseHead(text string) (statusLine string, headers []Header) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		switch last := len(headers) - 1; {
		case line == "":
		case last < 0 && statusLine == "" && StatusOf(line) != 0:
			statusLine = line
		case last >= 0 && (line[0] == ' ' || line[0] == '\t'): // It continues the one before.
			h := &headers[last]
			h.Line, h.Value = h.String()+"\r\n"+line, h.Value+" "+strings.Trim(line, " \t")
		default:
			name, value, _ := strings.Cut(line, ":")
			h := Header{Name: name, Value: strings.Trim(value, " \t")}
			if h.String() != line {
				h.Line = line
			}
			headers = append(headers, h)
		}
	}
	return statusLine, headers
}

// StatusOf returns the status in the first line of a reply, or 0 if it is no such line.
func StatusOf(line string) int {
	words := strings.Fields(line)
	if len(words) < 2 || !strings.HasPrefix(words[0], "HTTP/1.") || len(words[1]) != 3 {
		return 0
	}
	status, _ := strconv.Atoi(words[1])
	return max(status, 0)
}

// HeaderMiss names the headers that kept a stub from answering a request. It holds no value, since any may be a secret.
type HeaderMiss struct {
	Stub    int      `json:"stub"`
	Lacks   []string `json:"lacks,omitempty"`   // the stub has them, and the request has not
	Changes []string `json:"changes,omitempty"` // they have other values
	Adds    []string `json:"adds,omitempty"`
}
