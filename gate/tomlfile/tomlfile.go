// Package tomlfile reads the gate's plans and suites, so that both forgive the
// same things and give the same errors: file, line, cause and what to try.
//
// Reading never fails on the spot. A wrong value reads as the zero value, and
// [File.Err] gives the first error afterwards.
package tomlfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gate/gate/gate/files"
)

const (
	maxMiB = 4
	// maxKeys bounds the decoder's search for repeated keys, which is quadratic.
	maxKeys = 5000
)

// File is a TOML file that is being read.
type File struct {
	Root   *Table
	SHA256 string // of the bytes as they are saved

	name    string
	tables  []*Table
	err     error
	errLine int
}

// Load parses a file whose format has only the version 1. Errors name it by the path given here.
func Load(path string) (*File, error) { return LoadUpTo(path, 1) }

// LoadUpTo is Load for a format that has several versions.
func LoadUpTo(path string, latest int) (*File, error) {
	raw, _, err := files.ReadRegular(path, 0, maxMiB)
	switch {
	case errors.Is(err, files.ErrNotRegular):
		return nil, fmt.Errorf("%s: %w; name a .toml file", path, err)
	case errors.Is(err, files.ErrTooLarge):
		return nil, fmt.Errorf("%s: %w; move long texts into files of their own", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, files.Cause(err))
	}
	return Parse(path, raw, latest)
}

// Parse is LoadUpTo for a file that is not saved yet.
func Parse(path string, raw []byte, latest int) (*File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save it as UTF-8", path, err)
	}
	// Or a multi-line string would differ by how the file was saved.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	places := locate(text)
	if keys, line := places.weigh(); keys > maxKeys {
		return nil, fmt.Errorf(
			"%s:%d: there are over %d keys in one leg or case, with those at the top; split the file", path, line,
			maxKeys)
	}
	data, wrong, err := decode(text, places)
	if err != nil {
		return nil, syntaxError(path, wrong, err)
	}
	f := &File{name: path, SHA256: fmt.Sprintf("%x", sha256.Sum256(raw))}
	f.Root = Value{file: f, data: data, at: places}.Table()
	// Said before all else, since a later format's keys would be unknown too.
	if version := f.Root.Get("version"); version.Present() {
		number, _ := version.Raw().(int64)
		if number < 1 || number > int64(latest) {
			known := "1"
			for next := 2; next <= latest; next++ {
				known += fmt.Sprint(" or ", next)
			}
			return nil, fmt.Errorf("%s:%d: this gate reads version = %s, not %#v; a later format needs a later gate", path,
				version.Line(), known, version.Raw())
		}
	}
	return f, nil
}

// CheckSyntax reports whether a text in UTF-8, with or without a BOM, is TOML.
func CheckSyntax(text []byte) error {
	return toml.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), new(map[string]any))
}

func syntaxError(path string, text []byte, err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	decodeErr, placed := errors.AsType[*toml.DecodeError](err)
	if !placed {
		return fmt.Errorf("%s: %s", path, cause)
	}
	number, _ := decodeErr.Position()
	var line []byte
	if lines := bytes.SplitN(text, []byte("\n"), number+1); number >= 1 && number <= len(lines) {
		line = lines[number-1]
	}
	switch odd := lookalike(string(line)); {
	case odd != "" && utf8.Valid(text) && !strings.Contains(cause, "escape"):
		// The parser shows only the first byte of such a character, as if it were Latin-1.
		if strings.Contains(cause, "U+00") {
			cause = "unexpected character"
		}
		cause += "; the line holds " + odd + ": type it again"
	case bytes.IndexByte(text, 0) >= 0 || strings.Contains(cause, "UTF-8"):
		cause += "; save the file as UTF-8"
	case bytes.HasPrefix(bytes.TrimSpace(line), []byte("[[")) && strings.Contains(cause, "already exists"):
		cause += "; write the earlier one as a " + string(bytes.TrimSpace(line)) + " too"
	case strings.Contains(cause, "escape"):
		cause += "; put text with backslashes in 'single quotes'"
	case bytes.ContainsRune(line, '\r'):
		cause += "; end its lines with LF or CRLF, not CR alone"
	}
	return fmt.Errorf("%s:%d: %s", path, number, cause)
}

// lookalike names the first character of a text that passes for a space or a quote, or cannot be seen.
// Text that is copied from a web page often has one.
func lookalike(text string) string {
	for _, r := range text {
		switch {
		case strings.ContainsRune("\u00a0\u202f\u2007", r):
			return fmt.Sprintf("a no-break space (%U)", r)
		case strings.ContainsRune("\u2018\u2019\u201c\u201d", r):
			return fmt.Sprintf("a curly quote (%U)", r)
		case r >= '\u2000' && r <= '\u200f', strings.ContainsRune("\u00ad\u2060\u3000\ufeff", r):
			return fmt.Sprintf("an invisible character (%U)", r)
		}
	}
	return ""
}

// Err returns the first error in the file. A key that nothing asked for is one.
func (f *File) Err() error {
	// A misspelt key also causes "needs a key" errors, and is the better thing to say.
	unknown := &File{name: f.name}
	for _, table := range f.tables {
		table.rejectUnasked(unknown)
	}
	if unknown.err != nil {
		return unknown.err
	}
	return f.err
}

func (f *File) fail(line int, format string, args ...any) {
	if f.err == nil || line < f.errLine {
		message := fmt.Sprintf(format, args...)
		if odd := lookalike(strings.ReplaceAll(fmt.Sprint(args...), `\u00a0`, "\u00a0")); odd != "" {
			message += "\nit holds " + odd
		}
		f.err, f.errLine = fmt.Errorf("%s:%d: %s", f.name, line, message), line
	}
}

// Failure is Err for a file that has not been read to its end, and so has keys that nothing has asked for yet.
func (f *File) Failure() error { return f.err }
