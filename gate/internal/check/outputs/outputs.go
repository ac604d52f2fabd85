// Package outputs judges each output of a leg by itself.
package outputs

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// Exists fails a file that the leg did not write.
func Exists(s *check.Sheet, v *compare.Output) {
	if !v.IsFile() {
		return
	}
	denied := slices.ContainsFunc(s.Result.Effects.Denied, func(d spec.Denial) bool {
		return d.BySandbox && (sandbox.Within(v.File.Real, d.Path) || filepath.Dir(d.Path) == filepath.Dir(v.File.Real))
	})
	const hint = "see that the leg's args make the script write this path, which starts at the plan's folder"
	switch {
	case v.Present():
		s.Pass("exists", v.Name, "the leg wrote it")
	case denied:
		s.Add("exists", v.Name, check.Unknown, "the sandbox kept the leg from writing it")
	case v.File.Stale:
		s.Add("exists", v.Name, check.Fail, "run %d of %d did not write it, so it is out of date", s.Result.Run, s.Runs).Hint =
			"look for a lock or a state file that an earlier run left, and that makes the script stop early"
	case !v.File.Exists:
		s.Add("exists", v.Name, check.Fail, "there is no such file").Hint = hint
	case v.File.Problem != "":
		s.Add("exists", v.Name, check.Fail, "%s", v.File.Problem).Hint = hint
	default:
		s.Add("exists", v.Name, check.Fail, "it is there, but the leg did not write it").Hint = hint
	}
}

const seeOutput = "`--keep DIR` saves the whole output"

// Contains looks for each text of `contains`.
func Contains(s *check.Sheet, v *compare.Output) {
	for _, text := range v.Contains {
		if bytes.Contains(v.Data, []byte(text)) {
			s.Pass("contains", v.Name, "has %s", quote.Text(text))
		} else {
			s.Add("contains", v.Name, check.Fail, "expected %s, but %s", quote.Text(text),
				quote.Sample(v.Data)).Hint = seeOutput
		}
	}
}

// Lacks looks for each text of `lacks`.
func Lacks(s *check.Sheet, v *compare.Output) {
	for _, text := range v.Lacks {
		if offset := bytes.Index(v.Data, []byte(text)); offset < 0 {
			s.Pass("lacks", v.Name, "has no %s", quote.Text(text))
		} else {
			number, line := quote.LineAt(v.Data, offset)
			s.Add("lacks", v.Name, check.Fail, "expected no %s, but line %d is %s", quote.Text(text), number,
				quote.Text(line)).Hint = seeOutput
		}
	}
}

// Matches looks for each pattern of `matches`.
func Matches(s *check.Sheet, v *compare.Output) {
	for _, pattern := range v.Matches {
		source := quote.Text(strings.TrimPrefix(pattern.String(), plan.Multiline))
		if pattern.Match(v.Data) {
			s.Pass("matches", v.Name, "matches %s", source)
		} else {
			s.Add("matches", v.Name, check.Fail, "expected a match for %s, but %s", source,
				quote.Sample(v.Data)).Hint = seeOutput
		}
	}
}

// Escapes finds colour in a stream that is no terminal.
func Escapes(s *check.Sheet, v *compare.Output) {
	if v.IsFile() || s.Environment.Terminal || len(v.Data) == 0 {
		return
	}
	finding, found := ansi.Find(v.Data)
	if !found {
		s.Pass("escapes", v.Name, "none")
		return
	}
	status, what := check.Warn, "an escape sequence"
	if v.Format != "" && !format.Lookup(v.Format).Unstructured {
		status = check.Fail
	}
	if finding.Remains {
		what = "the remains of a colour sequence"
	}
	s.Add("escapes", v.Name, status, "line %d holds %s, %s, though it is piped", finding.Line, what,
		quote.Text(finding.Text)).Hint =
		"use colour only when the stream is a terminal"
}

// Mode warns of a file that anyone may write, or that an agent could not read.
func Mode(s *check.Sheet, v *compare.Output) {
	if !v.IsFile() {
		return
	}
	document, _ := v.Parse()
	mode := fmt.Sprintf("mode %04o", v.File.Mode.Perm())
	switch {
	case v.File.Mode&0o002 != 0:
		s.Add("mode", v.Name, check.Warn, "%s lets anyone write it", mode).Hint = s.Language.Traits().Phrases.SetMode
	case v.File.Mode&0o004 == 0 && (document != nil && document.Metrics || v.IsTextfile()):
		s.Add("mode", v.Name, check.Warn, "%s keeps an agent of another account from reading these metrics", mode).Hint =
			s.Language.Traits().Phrases.PrivateTemporary
	default:
		s.Pass("mode", v.Name, "%s", mode)
	}
}
