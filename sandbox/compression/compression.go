// Package compression packs and unpacks the data of a recording, which can be searched for secrets only when it is
// plain.
package compression

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/gate/gate/sandbox/spec"
)

// These bound the work that a small file can cause. One can even unpack to itself.
const maxBytes, maxLayers = 64 << 20, 4

// Pack returns data in one of spec.Compressions.
func Pack(form string, plain []byte) []byte {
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
	writer.Write(plain)
	writer.Close()
	return packed.Bytes()
}

// Unpack fails unless all of the data is in a form.
func Unpack(form string, data []byte) (plain []byte, err error) {
	var reader io.Reader
	packed := bytes.NewReader(data)
	switch form {
	case spec.Gzip:
		reader, err = gzip.NewReader(packed)
	case spec.Deflate:
		reader, err = zlib.NewReader(packed)
	case spec.RawDeflate:
		reader = flate.NewReader(packed)
	case spec.Brotli:
		reader = brotli.NewReader(packed)
	case spec.Zstandard:
		// With no concurrency it starts no goroutine, and so need not be closed.
		reader, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	default:
		return nil, fmt.Errorf("it is in the format %s, which the gate cannot unpack", form)
	}
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(reader, maxBytes+1))
	}
	switch {
	case len(plain) > maxBytes:
		return nil, fmt.Errorf("it is %s data that unpacks to more than %d MiB", form, maxBytes>>20)
	case err != nil || packed.Len() > 0 || len(data) == 0:
		return nil, fmt.Errorf("it is %s data that is damaged or cut short", form)
	}
	return plain, nil
}

// Layers lists the forms that some data was packed in, the outermost first.
type Layers []string

// Pack puts data in all of them.
func (l Layers) Pack(plain []byte) []byte {
	for _, form := range slices.Backward(l) {
		plain = Pack(form, plain)
	}
	return plain
}

const gzipStart = "\x1f\x8b\x08"

// signatures holds the bytes with which each format starts. Brotli and raw deflate have none.
var signatures = map[string]string{
	gzipStart: spec.Gzip, "\x28\xb5\x2f\xfd": spec.Zstandard, "\xfd7zXZ\x00": "xz", "\x5d\x00\x00\x80\x00": "lzma",
	"\x04\x22\x4d\x18": "lz4", "LZIP\x01": "lzip", "\x89LZO\x00": "lzop", "\x1f\x9d\x90": "compress",
	"\xff\x06\x00\x00sNaPpY": "snappy", "PK\x03\x04": "zip", "7z\xbc\xaf\x27\x1c": "7z", "Rar!\x1a\x07": "rar",
}

// formOf returns "" for data that does not look packed.
func formOf(data []byte) string {
	for start, form := range signatures {
		if bytes.HasPrefix(data, []byte(start)) {
			return form
		}
	}
	// A digit for the size of its blocks comes between these.
	if bytes.HasPrefix(data, []byte("BZh")) && len(data) > 4 && bytes.HasPrefix(data[4:], []byte("1AY&SY")) {
		return "bzip2"
	}
	// The two bytes that start zlib's format also start other data, so only the checksum at its end can tell.
	if bytes.HasPrefix(data, []byte{0x78}) {
		if _, err := Unpack(spec.Deflate, data); err == nil {
			return spec.Deflate
		}
	}
	return ""
}

// Open takes off each layer that shows itself by its first bytes. With an error it returns the data as it is.
func Open(data []byte) (plain []byte, layers Layers, err error) {
	plain = data
	for form := formOf(plain); form != ""; form = formOf(plain) {
		if len(layers) == maxLayers {
			return data, nil, errors.New("it is compressed too many times over")
		}
		if plain, err = Unpack(form, plain); err != nil {
			return data, nil, err
		}
		layers = append(layers, form)
	}
	if embedsGzip(plain) {
		return data, nil, errors.New("it holds gzip data in the midst of other data")
	}
	return plain, layers, nil
}

// embedsGzip finds such a part of an archive, an upload or a message. Its checksum rules out chance.
func embedsGzip(data []byte) bool {
	for {
		at := bytes.Index(data, []byte(gzipStart))
		if at < 0 {
			return false
		}
		if reader, err := gzip.NewReader(bytes.NewReader(data[at:])); err == nil {
			reader.Multistream(false)
			if _, err := io.Copy(io.Discard, io.LimitReader(reader, maxBytes)); err == nil {
				return true
			}
		}
		data = data[at+1:]
	}
}

// Text returns what there is to search in some data.
func Text(data []byte) string {
	plain, _, _ := Open(data)
	return string(plain)
}

// Edit changes what some data holds, and packs that as it was. Data that needs no change keeps its bytes, since a
// script may measure them. So does data that cannot be opened, which must still be known as such.
func Edit(data []byte, edit func(plain []byte) []byte) []byte {
	plain, layers, err := Open(data)
	if err != nil {
		return data
	}
	edited := edit(plain)
	if bytes.Equal(edited, plain) {
		return data
	}
	return layers.Pack(edited)
}
