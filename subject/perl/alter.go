package perl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/model"
	"github.com/gate/gate/subject/internal/shebang"
)

// Outcome leaves out bad bytes, since Perl decodes a source only if it is told to.
func (Language) Outcome(kind model.AlterationKind) model.Outcome {
	switch kind {
	case model.AddBadByte:
		return model.DoesNotApply
	case model.SaveWithBOM, model.SaveAsLatin1, model.SaveWithCRLF:
		return model.StillRuns
	case model.AddSyntaxError:
		return model.IsRefused
	}
	return model.Misbehaves
}

var dataSection = content.Pattern(`(?m)^__(DATA|END)__\b`)

// Editor makes the standard fixtures. The code that it adds binds no name, and also runs under -w and -T.
func (Language) Editor(_ context.Context, _ *model.Reading, source []byte) func(model.Alteration) ([]byte, error) {
	return func(a model.Alteration) ([]byte, error) {
		switch a.Kind {
		case model.SaveWithBOM:
			return slices.Concat([]byte(shebang.BOM), bytes.TrimPrefix(source, []byte(shebang.BOM))), nil
		case model.SaveWithCRLF:
			// Perl drops each CR from code, but not from the data that follows it.
			end := len(source)
			if place := dataSection().FindIndex(source); place != nil {
				end = place[0]
			}
			code := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(source[:end]))
			return append([]byte(code), source[end:]...), nil
		}
		path := fmt.Sprintf(`pack("H*", "%x")`, a.Path)
		if rest, inHome := strings.CutPrefix(a.Path, "~/"); inHome {
			path = fmt.Sprintf(`($ENV{HOME} =~ /(.*)/s)[0] . pack("H*", "%x")`, "/"+rest)
		}
		code, applies := map[model.AlterationKind]string{
			model.SaveAsLatin1:             "# caf\xe9",
			model.AddSyntaxError:           "if (;",
			model.RaiseError:               "gate_standard_case_of_a_missing_function();",
			model.SleepForADay:             "sleep 86400;",
			model.ExitAtOnce:               "exit 0;",
			model.CreateFile:               `{ open(my $file, ">", ` + path + `) or die "$!\n"; }`,
			model.CreateFileIgnoringErrors: `{ open(my $file, ">", ` + path + `); }`,
			model.CreateFileInChild: `{ my $path = ` + path + `; local %ENV; ` +
				`system("/bin/sh", "-c", 'exec 2>/dev/null; echo stray > "$1"', "sh", $path); }`,
			model.AppendToFile: `{ open(my $file, ">>", ` + path + `) or die "$!\n"; print $file "\n"; }`,
		}[a.Kind]
		if !applies {
			return nil, errors.New("it does not apply to a Perl script")
		}
		return generic.InsertLines(source, code), nil
	}
}
