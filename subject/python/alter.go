package python

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/subject/internal/model"
)

// Outcome says what each alteration leads to.
func (Language) Outcome(kind model.AlterationKind) model.Outcome {
	switch kind {
	case model.SaveWithBOM, model.SaveAsLatin1, model.SaveWithCRLF:
		return model.StillRuns
	case model.AddBadByte, model.AddSyntaxError:
		return model.IsRefused
	}
	return model.Misbehaves
}

// Editor makes the standard fixtures. The code that it adds also runs on Python 2.7, and binds no name.
func (Language) Editor(ctx context.Context, r *Reading, source []byte) func(model.Alteration) ([]byte, error) {
	prologue := sync.OnceValues(func() (int, error) { return Prologue(ctx, source, r.Python) })
	return func(a model.Alteration) ([]byte, error) {
		if r.Encoding == "" {
			return nil, errors.New("the subject is bytecode, a zip archive or a folder, not source text")
		}
		switch a.Kind {
		case model.SaveWithBOM:
			return Recode(ctx, source, r.Python, "utf-8-sig")
		case model.SaveAsLatin1:
			return Recode(ctx, source, r.Python, "latin-1")
		case model.SaveWithCRLF:
			return []byte(strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n", "\r", "\r\n").Replace(string(source))), nil
		case model.AddBadByte:
			return withBadByte(source, r.Encoding), nil
		case model.AddSyntaxError:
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

func statementsFor(a model.Alteration) string {
	create := fmt.Sprintf(`open(__import__("os").path.expanduser("%s"), "w").close()`, escaped(a.Path))
	switch a.Kind {
	case model.RaiseError:
		return `raise RuntimeError("a standard case of gate suite")`
	case model.SleepForADay:
		return `__import__("time").sleep(86400)`
	case model.ExitAtOnce:
		return `raise SystemExit(0)`
	case model.CreateFile:
		return create
	case model.CreateFileIgnoringErrors:
		return "try:\n    " + create + "\nexcept EnvironmentError:\n    pass"
	case model.CreateFileInChild:
		return fmt.Sprintf(`__import__("os").system("exec 2>/dev/null; echo stray > %s")`, escaped(a.Path))
	case model.AppendToFile:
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
