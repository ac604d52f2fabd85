package main

import (
	"bytes"
	"time"

	"github.com/gate/gate/census"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

type readCommand struct {
	Files  []string `arg:"" name:"file" sep:"none" help:"The scripts."`
	Python string   `placeholder:"PROGRAM" help:"The interpreter; by default each file's shebang, else python3."`
	JSON   string   `name:"json" placeholder:"FILE" help:"Save a line of JSON for each file; - prints them in place of the report."`
}

func (*readCommand) Help() string {
	return `Runs none of their code. Exits 2 if any file is refused.

Example:

    gate read --python /usr/bin/python3 collectors/*.py`
}

// readLine has null for what does not apply.
type readLine struct {
	Path     string  `json:"path"`
	OK       bool    `json:"ok"`
	Encoding *string `json:"encoding"`
	Code     *string `json:"code"`
	Message  *string `json:"message"`
}

func (c *readCommand) Run(s *session) error {
	if err := mayReplace(c.JSON, []guard{inputs(c.Files)}); err != nil {
		return err
	}
	var lines bytes.Buffer
	done, refused := 0, 0
	o := lang.Options{Python: c.Python, Env: gate.Environment()}
	err := subject.ReadAll(s.ctx, c.Files, o, func(r *lang.Reading) {
		line := readLine{Path: census.EscapePath(r.Path), OK: r.Refusal == nil}
		if r.Encoding != "" {
			line.Encoding = &r.Encoding
		}
		if refusal := r.Refusal; refusal != nil {
			refused++
			line.Code, line.Message = &refusal.Code, new(report.Safe(refusal.Reason))
			s.console.Refusal(refusal.Code, line.Path+": "+refusal.Reason, time.Now().UTC().Format(verdict.TimeFormat))
			if len(c.Files) == 1 {
				s.console.Hint(refusal.Hint)
			}
		} else {
			s.console.Note(line.Path, r.Encoding)
			if c.JSON != "-" {
				s.console.Out.Status(verdict.StatusPass, "%s", line.Path)
			}
		}
		if c.JSON != "" {
			text, _ := files.EncodeJSONLine(line) // It cannot fail on this type.
			lines.Write(text)
		}
		done++
		s.console.Progress("files", done, len(c.Files))
	})
	if err != nil {
		return err
	}
	if refused > 0 {
		s.exit = verdict.Refused.ExitCode()
	}
	return s.deliver(c.JSON, func() ([]byte, error) { return lines.Bytes(), nil })
}
