package web

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// This file compresses and decompresses bodies.

// codingOf returns the name that Content-Encoding gives one of spec.Compressions, or any spelling of such a name.
func codingOf(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	return strings.TrimPrefix(strings.TrimPrefix(name, "x-"), "raw-")
}

// decompress returns a body as it was before a coding, and the form that it had. If it is not in that coding, or the
// coding is not known, it returns the body and "".
func decompress(coding string, body []byte) (plain []byte, form string) {
	for _, form := range spec.Compressions {
		if codingOf(form) != codingOf(coding) {
			continue
		}
		var reader io.Reader
		var err error
		packed := bytes.NewReader(body)
		switch form {
		case spec.Gzip:
			reader, err = gzip.NewReader(packed)
		case spec.Deflate:
			reader, err = zlib.NewReader(packed)
		case spec.Brotli:
			reader = brotli.NewReader(packed)
		case spec.Zstandard:
			// With no concurrency it starts no goroutine, and so need not be closed.
			reader, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		default:
			reader = flate.NewReader(packed)
		}
		if err == nil {
			plain, err = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(reader), protocol.MaxMessageBytes))
		}
		if err == nil && packed.Len() == 0 && len(body) > 0 {
			return plain, form
		}
	}
	return body, ""
}

func compress(form string, body []byte) []byte {
	var packed bytes.Buffer
	var writer io.WriteCloser
	switch form {
	case spec.Gzip:
		writer = gzip.NewWriter(&packed)
	case spec.Deflate:
		writer = zlib.NewWriter(&packed)
	case spec.Brotli:
		writer = brotli.NewWriter(&packed)
	case spec.Zstandard:
		writer, _ = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	default:
		writer, _ = flate.NewWriter(&packed, flate.DefaultCompression)
	}
	writer.Write(body)
	writer.Close()
	return packed.Bytes()
}

// encoded returns a body in the coding that its headers name. One that looks to be so already stays as it is, even if it
// is broken, since that may be meant.
func encoded(coding string, body []byte) []byte {
	switch codingOf(coding) {
	case spec.Gzip:
		if !bytes.HasPrefix(body, []byte{0x1f, 0x8b}) {
			return compress(spec.Gzip, body)
		}
	case spec.Deflate:
		if _, form := decompress(coding, body); form == "" {
			return compress(spec.Deflate, body)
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
