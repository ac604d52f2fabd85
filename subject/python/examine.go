package python

import (
	"bytes"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gate/gate/subject/internal/content"
)

// examine fills in the parts of a reading that the interpreter knows.
func examine(p *probe, reading *Reading, c content.Content, o Options) error {
	if err := p.give(c.Data); err != nil {
		return err
	}
	packed, err := unpack(p, reading.Path, c)
	if raised, ok := errors.AsType[*exception](err); ok {
		reading.Refusal = containerRefusal(raised)
		return nil
	}
	if err == nil && !packed {
		err = examineSource(p, reading, c.Data)
	}
	if err != nil || reading.Refusal != nil {
		return err
	}

	if o.Strings {
		if reading.Strings, err = p.call("constants", "path_constants"); err != nil {
			return err
		}
	}
	if len(o.Markers) == 0 {
		return nil
	}
	var text string
	if packed {
		text, err = only(p.call("container", "main_source"))
	} else {
		text, err = decode(p, c.Data, reading.Encoding)
	}
	if err == nil {
		reading.Refusal = content.MarkerRefusal(text, o.Markers)
	}
	return err
}

// unpack loads the subject if it is a folder, a zip archive or bytecode.
func unpack(p *probe, path string, c content.Content) (packed bool, err error) {
	kind := "file"
	if c.Folder {
		kind = "folder"
	} else if !mayBePacked(path, c.Data) {
		return false, nil
	}
	form, err := only(p.call("container", "unpack", kind, absolute(path)))
	return form != "source", err
}

// mayBePacked spares ordinary source the question. The second byte of every
// version's magic number is a control character other than LF, or not ASCII.
func mayBePacked(path string, data []byte) bool {
	const zipEnd = "PK\x05\x06"
	extension := filepath.Ext(path)
	return extension == ".pyc" || extension == ".pyo" ||
		len(data) > 1 && data[1] != '\n' && (data[1] < ' ' || data[1] > '~') ||
		bytes.Contains(data, []byte(zipEnd))
}

func examineSource(p *probe, reading *Reading, source []byte) (err error) {
	declared := findCookie(source)
	if reading.Encoding, err = encodingName(p, source, declared); err != nil {
		return err
	}
	reading.Fallback = p.fallback
	if p.fallback {
		_, err = p.call("fallback", "compile_bytes",
			declared.codec(), strconv.Itoa(declared.lineStart), strconv.Itoa(declared.lineEnd))
	} else {
		_, err = p.call("serve", "start")
	}
	raised, ok := errors.AsType[*exception](err)
	if !ok {
		return err
	}
	// This is how versions up to 3.8 report a stray byte in a name.
	strayByte := raised.text == "invalid character in identifier" && declared.codec() == "utf-8" && !utf8.Valid(source)
	if !raised.aboutEncoding() && !strayByte {
		reading.Refusal = syntaxRefusal(raised, p.python.Version)
		return nil
	}
	badByte, codec := -1, declared.codec()
	if declared.name == "" && afterBOM(source) == 0 && strings.HasPrefix(p.python.Version, "2.") {
		codec = "ascii"
	}
	if answer, err := p.call("decode", "first_bad_byte", codec); err == nil && len(answer) == 1 {
		badByte, _ = strconv.Atoi(answer[0])
	}
	reading.Refusal = encodingRefusal(raised, source, codec, badByte)
	return nil
}

// encodingName is empty for a codec that the interpreter does not have.
func encodingName(p *probe, source []byte, declared cookie) (string, error) {
	if afterBOM(source) > 0 {
		return "utf-8-sig", nil
	}
	name := declared.codec()
	if name == "utf-8" || name == "iso-8859-1" {
		return name, nil
	}
	name, err := only(p.call("decode", "codec_name", name))
	if _, unknown := errors.AsType[*exception](err); unknown {
		return "", nil
	}
	if name == "ascii" {
		return "utf-8", nil
	}
	return strings.Replace(name, "iso8859-", "iso-8859-", 1), err
}

// decode returns source, which the probe has been given, as UTF-8 without a BOM.
func decode(p *probe, source []byte, encoding string) (string, error) {
	if encoding == "utf-8" || encoding == "utf-8-sig" {
		return string(source[afterBOM(source):]), nil
	}
	declared := findCookie(source)
	return only(p.call("decode", "decode", declared.codec(), strconv.Itoa(declared.lineEnd)))
}

// only returns the field of an answer that has just one.
func only(answer []string, err error) (string, error) {
	return strings.Join(answer, ""), err
}
