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
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
)

// Outcome leaves out bad bytes, since Perl decodes a source only if it is told to.
func (Language) Outcome(kind lang.AlterationKind) lang.Outcome {
	switch kind {
	case lang.AddBadByte:
		return lang.DoesNotApply
	case lang.SaveWithBOM, lang.SaveAsLatin1, lang.SaveWithCRLF:
		return lang.StillRuns
	case lang.AddSyntaxError:
		return lang.IsRefused
	}
	return lang.Misbehaves
}

var dataSection = content.Pattern(`(?m)^__(DATA|END)__\b`)

// Editor makes the standard fixtures. The code that it adds binds no name, and also runs under -w and -T.
func (Language) Editor(_ context.Context, _ *lang.Reading, source []byte) func(lang.Alteration) ([]byte, error) {
	return func(a lang.Alteration) ([]byte, error) {
		switch a.Kind {
		case lang.SaveWithBOM:
			return slices.Concat([]byte(shebang.BOM), bytes.TrimPrefix(source, []byte(shebang.BOM))), nil
		case lang.SaveWithCRLF:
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
		code, applies := map[lang.AlterationKind]string{
			lang.SaveAsLatin1:             "# caf\xe9",
			lang.AddSyntaxError:           "if (;",
			lang.RaiseError:               "gate_standard_case_of_a_missing_function();",
			lang.SleepForADay:             "sleep 86400;",
			lang.ExitAtOnce:               "exit 0;",
			lang.CreateFile:               `{ open(my $file, ">", ` + path + `) or die "$!\n"; }`,
			lang.CreateFileIgnoringErrors: `{ open(my $file, ">", ` + path + `); }`,
			lang.CreateFileInChild: `{ my $path = ` + path + `; local %ENV; ` +
				`system("/bin/sh", "-c", 'exec 2>/dev/null; echo stray > "$1"', "sh", $path); }`,
			lang.AppendToFile: `{ open(my $file, ">>", ` + path + `) or die "$!\n"; print $file "\n"; }`,
		}[a.Kind]
		if !applies {
			return nil, errors.New("it does not apply to a Perl script")
		}
		return generic.InsertLines(source, code), nil
	}
}
