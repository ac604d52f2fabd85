package content

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/gate/gate/subject/lang"
)

// Refusal explains an error of Load or Of.
func Refusal(path string, err error) *lang.Refusal {
	reason := Innermost(err).Error()
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path != path {
		reason = OneLine(strings.TrimPrefix(failed.Path, path+"/")) + " in this folder: " + reason
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return lang.Refuse("not-found", reason, "check the path, and the target if it is a link")
	case errors.Is(err, errTooLarge):
		return lang.Refuse("too-large", reason,
			"check that this is the script; if so, move its data into a separate file")
	case errors.Is(err, errSpecial):
		return lang.Refuse("unreadable", reason, "save the script to a file, and name that file")
	}
	return lang.Refuse("unreadable", reason,
		"check that this user can read it, and reach it through every folder and link")
}

// OneLine makes text that came from the subject safe to print, and short.
func OneLine(text string) string {
	const limit = 300
	var line strings.Builder
	for _, r := range text {
		switch {
		case line.Len() >= limit:
			return line.String() + "..."
		case unicode.IsPrint(r):
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Innermost drops the wrappers that repeat a path.
func Innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
