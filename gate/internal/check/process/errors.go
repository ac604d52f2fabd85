package process

import (
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject/lang"
)

// This file judges what the interpreter reported.

// Traceback fails a crash, whatever the exit code.
func Traceback(s *check.Sheet) {
	if s.Language.Traits().CrashMarker == "" {
		return
	}
	clean := true
	for _, v := range s.All[:2] {
		if crash, found := s.FindCrash(v.Data); found {
			clean = false
			s.Add("traceback", v.Name, check.Fail, "%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)).Hint =
				s.Missing.OnCrash(crash)
		}
	}
	for _, excerpt := range s.Result.Effects.Excerpts {
		if crash, found := s.FindCrash(s.Environment.Decode([]byte(excerpt.Text))); found && clean {
			clean = false
			s.Add("traceback", "", check.Fail, "in run %d of %d: %s (%s)", excerpt.Run, s.Runs, quote.Clip(crash.Message),
				quote.Clip(crash.Location)).Hint = s.Missing.OnCrash(crash)
		}
	}
	if clean {
		s.Pass("traceback", "", "none")
	}
}

// Diagnostics reports the interpreter's own errors and warnings.
func Diagnostics(s *check.Sheet) {
	errors, warnings := s.Diagnose(s.Result)
	for _, d := range errors {
		c := s.Add("diagnostic", "", check.Fail, "%s", d.Detail)
		c.Hint, c.Own = s.Missing.OnDiagnostic(d.Diagnostic), d.Cause == lang.MissingProgram && !s.Result.Effects.ChildHindered
		c.Explained = c.Hint != ""
		if !c.Explained {
			c.Hint = "fix the script at that line"
		}
	}
	for i, d := range warnings {
		c := s.Add("diagnostic", "", check.Warn, "%s", d.Detail)
		c.Hint = s.Missing.OnDiagnostic(d.Diagnostic)
		if c.Hint == "" && i == len(warnings)-1 {
			c.Hint = s.Language.Traits().Phrases.FixWarning
		}
	}
	// Where crashes have a check of their own, that one says that there was none.
	if len(errors)+len(warnings) == 0 && s.Language.Traits().CrashMarker == "" &&
		s.Language.Traits().Phrases.FixWarning != "" {
		s.Pass("diagnostic", "", "none")
	}
}
