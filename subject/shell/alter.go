package shell

import (
	"context"
	"errors"
	"strings"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/lang"
)

// Outcome leaves out a BOM and CRLF, which a shell cannot run, and bad bytes, since it decodes nothing.
func (Language) Outcome(kind lang.AlterationKind) lang.Outcome {
	switch kind {
	case lang.SaveWithBOM, lang.SaveWithCRLF, lang.AddBadByte:
		return lang.DoesNotApply
	case lang.SaveAsLatin1:
		return lang.StillRuns
	}
	return lang.Misbehaves
}

// Editor makes the standard fixtures. The code that it adds runs on any POSIX shell, and under `set -eu`.
func (Language) Editor(_ context.Context, _ *lang.Reading, source []byte) func(lang.Alteration) ([]byte, error) {
	return func(a lang.Alteration) ([]byte, error) {
		path := quoted(a.Path)
		if rest, inHome := strings.CutPrefix(a.Path, "~/"); inHome {
			path = "~/" + quoted(rest)
		}
		code, applies := map[lang.AlterationKind]string{
			lang.SaveAsLatin1:             "# caf\xe9",
			lang.AddSyntaxError:           "if then",
			lang.RaiseError:               "gate-standard-case-of-a-missing-program",
			lang.SleepForADay:             "while :; do /bin/sleep 86400 || :; done",
			lang.ExitAtOnce:               "exit 0",
			lang.CreateFile:               "printf '' > " + path,
			lang.CreateFileIgnoringErrors: "{ printf '' > " + path + "; } 2>/dev/null || :",
			lang.CreateFileInChild:        `/bin/sh -c 'echo stray > "$1"' sh ` + path + " 2>/dev/null || :",
			lang.AppendToFile:             "echo >> " + path,
		}[a.Kind]
		if !applies {
			return nil, errors.New("it does not apply to a shell script")
		}
		return generic.InsertLines(source, code), nil
	}
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
