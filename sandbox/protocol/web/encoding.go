package web

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
)

// This file compresses and decompresses bodies.

// codingOf returns the name that Content-Encoding gives one of spec.Compressions, or any spelling of such a name.
func codingOf(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	return strings.TrimPrefix(strings.TrimPrefix(name, "x-"), "raw-")
}

// codingsOf returns the value of a header such as Content-Encoding, which may be spread over several lines.
func codingsOf(headers []spec.Header, name string) string {
	var values []string
	for _, header := range headers {
		if header.Is(name) {
			values = append(values, header.Value)
		}
	}
	return strings.Join(values, ", ")
}

// decompress returns a body as it was before a list of codings, and the forms that it had. If it is not in those, or
// one is not known, it returns the body as it is.
func decompress(codings string, body []byte) (plain []byte, layers compression.Layers, ok bool) {
	plain = body
nextCoding:
	for _, coding := range slices.Backward(strings.Split(codings, ",")) {
		coding = codingOf(coding)
		if coding == "" || coding == "identity" {
			continue
		}
		for _, form := range spec.Compressions {
			if codingOf(form) != coding {
				continue
			}
			if inner, err := compression.Unpack(form, plain); err == nil {
				plain, layers = inner, append(layers, form)
				continue nextCoding
			}
		}
		return body, nil, false
	}
	return plain, layers, true
}

// encoded returns a body in the coding that its headers name. One that looks to be so already stays as it is, even if
// it is broken, since that may be meant.
func encoded(coding string, body []byte) []byte {
	switch codingOf(coding) {
	case spec.Gzip:
		if !bytes.HasPrefix(body, []byte{0x1f, 0x8b}) {
			return compression.Pack(spec.Gzip, body)
		}
	case spec.Deflate:
		if _, _, ok := decompress(coding, body); !ok {
			return compression.Pack(spec.Deflate, body)
		}
	}
	return body
}

// accepts reports whether a request's Accept-Encoding allows a coding.
func accepts(header http.Header, coding string) bool {
	allowed := map[string]bool{}
	for item := range strings.SplitSeq(strings.Join(header.Values("Accept-Encoding"), ","), ",") {
		name, parameter, _ := strings.Cut(item, ";")
		weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(parameter)), "q="), 64)
		allowed[codingOf(name)] = err != nil || weight > 0
	}
	if stated, isNamed := allowed[codingOf(coding)]; isNamed {
		return stated
	}
	return allowed["*"]
}
