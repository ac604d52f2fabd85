package python

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/subject/lang"
)

// Outcome says what each alteration leads to.
func (Language) Outcome(kind lang.AlterationKind) lang.Outcome {
	switch kind {
	case lang.SaveWithBOM, lang.SaveAsLatin1, lang.SaveWithCRLF:
		return lang.StillRuns
	case lang.AddBadByte, lang.AddSyntaxError:
		return lang.IsRefused
	}
	return lang.Misbehaves
}

// Editor makes the standard fixtures. The code that it adds also runs on Python 2.7, and binds no name.
func (Language) Editor(ctx context.Context, r *Reading, source []byte) func(lang.Alteration) ([]byte, error) {
	prologue := sync.OnceValues(func() (int, error) { return Prologue(ctx, source, r.Python) })
	return func(a lang.Alteration) ([]byte, error) {
		if r.Encoding == "" {
			return nil, errors.New("the subject is bytecode, a zip archive or a folder, not source text")
		}
		switch a.Kind {
		case lang.SaveWithBOM:
			return Recode(ctx, source, r.Python, "utf-8-sig")
		case lang.SaveAsLatin1:
			return Recode(ctx, source, r.Python, "latin-1")
		case lang.SaveWithCRLF:
			return []byte(strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n", "\r", "\r\n").Replace(string(source))), nil
		case lang.AddBadByte:
			return withBadByte(source, r.Encoding), nil
		case lang.AddSyntaxError:
			return slices.Concat(source, []byte("\ndef = 1\n")), nil
		}
		at, err := prologue()
		if err != nil {
			return nil, err
		}
		code := statementsFor(a) + "\n"
		if at == len(source) && !bytes.HasSuffix(source, []byte("\n")) {
			code = "\n" + code
		}
		return slices.Concat(source[:at], []byte(code), source[at:]), nil
	}
}

// withBadByte puts the byte in a string, since some versions do not decode comments.
func withBadByte(source []byte, encoding string) []byte {
	var cookie []byte
	if !strings.HasPrefix(encoding, "utf-8") {
		// The subject's own codec may accept every byte. The first cookie is the one that counts.
		cookie = []byte("# coding: utf-8\n")
	}
	return slices.Concat(cookie, source, []byte("\nu\"\xff\"\n"))
}

func statementsFor(a lang.Alteration) string {
	create := fmt.Sprintf(`open(__import__("os").path.expanduser("%s"), "w").close()`, escaped(a.Path))
	switch a.Kind {
	case lang.RaiseError:
		return `raise RuntimeError("a standard case of gate suite")`
	case lang.SleepForADay:
		return `__import__("time").sleep(86400)`
	case lang.ExitAtOnce:
		return `raise SystemExit(0)`
	case lang.CreateFile:
		return create
	case lang.CreateFileIgnoringErrors:
		return "try:\n    " + create + "\nexcept EnvironmentError:\n    pass"
	case lang.CreateFileInChild:
		return fmt.Sprintf(`__import__("os").system("exec 2>/dev/null; echo stray > %s")`, escaped(a.Path))
	case lang.AppendToFile:
		return fmt.Sprintf(`open(b"%s", "ab", 0).write(b"\n")`, escaped(a.Path))
	}
	panic(fmt.Sprintf("no Python code is defined for alteration %d", a.Kind))
}

// escaped writes bytes as the inside of a string literal, in ASCII.
func escaped(text string) string {
	var literal strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&literal, `\x%02x`, c)
		} else {
			literal.WriteByte(c)
		}
	}
	return literal.String()
}
