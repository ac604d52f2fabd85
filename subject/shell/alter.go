package shell

import (
	"context"
	"errors"
	"strings"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/model"
)

// Outcome leaves out a BOM and CRLF, which a shell cannot run, and bad bytes, since it decodes nothing.
func (Language) Outcome(kind model.AlterationKind) model.Outcome {
	switch kind {
	case model.SaveWithBOM, model.SaveWithCRLF, model.AddBadByte:
		return model.DoesNotApply
	case model.SaveAsLatin1:
		return model.StillRuns
	}
	return model.Misbehaves
}

// Editor makes the standard fixtures. The code that it adds runs on any POSIX shell, and under `set -eu`.
func (Language) Editor(_ context.Context, _ *model.Reading, source []byte) func(model.Alteration) ([]byte, error) {
	return func(a model.Alteration) ([]byte, error) {
		path := quoted(a.Path)
		if rest, inHome := strings.CutPrefix(a.Path, "~/"); inHome {
			path = "~/" + quoted(rest)
		}
		code, applies := map[model.AlterationKind]string{
			model.SaveAsLatin1:             "# caf\xe9",
			model.AddSyntaxError:           "if then",
			model.RaiseError:               "gate-standard-case-of-a-missing-program",
			model.SleepForADay:             "while :; do /bin/sleep 86400 || :; done",
			model.ExitAtOnce:               "exit 0",
			model.CreateFile:               "printf '' > " + path,
			model.CreateFileIgnoringErrors: "{ printf '' > " + path + "; } 2>/dev/null || :",
			model.CreateFileInChild:        `/bin/sh -c 'echo stray > "$1"' sh ` + path + " 2>/dev/null || :",
			model.AppendToFile:             "echo >> " + path,
		}[a.Kind]
		if !applies {
			return nil, errors.New("it does not apply to a shell script")
		}
		return generic.InsertLines(source, code), nil
	}
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
