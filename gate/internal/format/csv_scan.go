package format

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
)

// A csvScanner splits text as encoding/csv does, but one field at a time. That package holds 40 bytes for each
// field of a record, which is too much for a very wide one.
type csvScanner struct {
	lineReader
	rest string
	line int
}

const foreignSeparators = "\t;|"

// foreignSeparator returns the separator of another dialect that text holds, or "".
func foreignSeparator(text string) string {
	for _, c := range foreignSeparators {
		if strings.ContainsRune(text, c) {
			return string(c)
		}
	}
	return ""
}

func separatorName(separator string) string {
	return [...]string{"tabs", "semicolons", "vertical bars"}[strings.Index(foreignSeparators, separator)]
}

func separatorError(separator string) error {
	return fmt.Errorf(`the fields are separated by %s, but csv takes commas; print commas, or state format = "text"`,
		separatorName(separator))
}

func quoteError(cause error) error {
	return fmt.Errorf("%w; quote the whole field and double the quotes in it, as csv.writer does", cause)
}

var errDoubleCR = errors.New(`ends in "\r\r\n", because the "\r\n" of csv.writer was translated again; ` +
	`open the file with newline="", or pass lineterminator="\n"`)

// nextRecord skips empty lines, and reports whether anything follows them.
func (s *csvScanner) nextRecord() bool {
	for s.rest != "" && s.endLine() {
	}
	return s.rest != ""
}

// endLine reports whether a line ends here, and moves past the end if so.
func (s *csvScanner) endLine() bool {
	rest := strings.TrimPrefix(s.rest, "\r")
	if rest != "" && rest[0] != '\n' {
		return false
	}
	s.rest = strings.TrimPrefix(rest, "\n")
	s.line++
	return true
}

func (s *csvScanner) readRecord(take func(field string) error) error {
	for {
		read := s.bareField
		if strings.HasPrefix(s.rest, `"`) {
			read = s.quotedField
		}
		field, err := read()
		if err == nil {
			err = take(field)
		}
		switch {
		case err != nil || s.endLine():
			return err
		case s.rest[0] == ',':
			s.rest = s.rest[1:]
		case strings.HasPrefix(s.rest, "\r\r\n"):
			return errDoubleCR
		case foreignSeparator(s.rest[:1]) != "":
			return separatorError(s.rest[:1])
		default:
			return quoteError(csv.ErrQuote)
		}
	}
}

func (s *csvScanner) bareField() (string, error) {
	end := 0
	for end < len(s.rest) && s.rest[end] != ',' && s.rest[end] != '\n' {
		end++
	}
	field := s.rest[:end]
	if strings.HasSuffix(field, "\r\r") && strings.HasPrefix(s.rest[end:], "\n") {
		return "", errDoubleCR
	}
	if !strings.HasPrefix(s.rest[end:], ",") {
		field = strings.TrimSuffix(field, "\r")
	}
	s.rest = s.rest[len(field):]
	if quote := strings.IndexByte(field, '"'); quote >= 0 {
		if before := field[quote-1 : quote]; foreignSeparator(before) != "" {
			return "", separatorError(before)
		}
		return "", quoteError(csv.ErrBareQuote)
	}
	if strings.Contains(field, "\r") {
		s.warnAt(s.line, `holds a carriage return outside quotes, where some readers end the row; `+
			`quote the field, and end lines with "\n"`)
	}
	return field, nil
}

func (s *csvScanner) quotedField() (string, error) {
	body := s.rest[1:]
	for end := 0; ; end += len(`""`) {
		quote := strings.IndexByte(body[end:], '"')
		if quote < 0 {
			return "", quoteError(csv.ErrQuote)
		}
		end += quote
		if !strings.HasPrefix(body[end:], `""`) {
			body, s.rest = body[:end], body[end+1:]
			s.line += strings.Count(body, "\n")
			return strings.ReplaceAll(strings.ReplaceAll(body, `""`, `"`), "\r\n", "\n"), nil
		}
	}
}
