package python

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

func languageRefusal(s header) *Refusal {
	return lang.Refuse("not-python",
		fmt.Sprintf("its shebang names %s, which is not a Python", content.OneLine(s.Program)),
		"if it is Python all the same, name the interpreter with --python or the plan's `python`")
}

func containerRefusal(e *exception) *Refusal {
	switch {
	case e.aboutEncoding():
		return lang.Refuse("undecodable", "in __main__.py: "+e.reason(), "save __main__.py as UTF-8")
	case e.line > 0:
		return lang.Refuse("syntax", "in __main__.py: "+e.reason(),
			"fix that line, or name the Python it was written for with --python")
	case strings.Contains(e.text, ".pyc"):
		return lang.Refuse("not-python", e.reason(),
			"gate its source, or name the Python that compiled it with --python")
	}
	return lang.Refuse("not-python", e.reason(), "a folder or a zip archive needs a readable __main__.py at its top")
}

func syntaxRefusal(e *exception, version string) *Refusal {
	hint := "fix that line"
	if e.line <= 0 {
		hint = "simplify the most deeply nested code"
	}
	return lang.Refuse("syntax", e.reason(), fmt.Sprintf(
		"%s; or, if it was not written for Python %s, name another with --python", hint, version))
}

func crashRefusal(c *crash) *Refusal {
	return lang.Refuse("syntax", c.Error()+" while compiling it",
		"simplify the longest or most deeply nested expression, or name a newer Python with --python")
}

// encodingRefusal takes the offset of the first byte that codec rejects, or -1.
func encodingRefusal(e *exception, source []byte, codec string, badByte int) *Refusal {
	located := *e
	declared := findCookie(source)
	hint := "save it as UTF-8, or declare its encoding on line 1 or 2, as in `# coding: latin-1`"
	switch nul := bytes.IndexByte(source, 0); {
	case nul >= 0:
		hint = "it holds NUL bytes, as UTF-16 does: save it as UTF-8"
		if e.line <= 0 {
			located.line = lineAt(source, nul)
		}
	case declared.name != "" && declared.codec() != "utf-8" && afterBOM(source) > 0:
		hint = "remove the BOM or the `coding` line, whichever is wrong"
		located.line = lineAt(source, declared.lineStart)
	case badByte >= 0 && badByte < len(source):
		// The tokenizer decodes ahead, so its own line may be that of the cookie.
		located.line = lineAt(source, badByte)
		if declared.name != "" {
			hint = "save it as UTF-8, or make its `coding` line name the encoding that it is in"
		} else if codec == "ascii" {
			hint = "Python 2 needs its encoding declared on line 1 or 2, as in `# coding: utf-8`"
		}
		hint = fmt.Sprintf("byte 0x%02x on line %d is not %s: %s", source[badByte], located.line,
			content.OneLine(codec), hint)
	case declared.name != "":
		hint = "make its `coding` line name a text encoding that this Python has, such as utf-8"
		located.line = lineAt(source, declared.lineStart)
	}
	return lang.Refuse("undecodable", located.reason(), hint)
}

// aboutEncoding picks between two refusal codes. The interpreter calls nearly
// everything a SyntaxError, so it has to go by the wording.
func (e *exception) aboutEncoding() bool {
	if strings.Contains(e.text, "'unicodeescape' codec") { // a bad escape in a string
		return false
	}
	return strings.HasPrefix(e.kind, "Unicode") || slices.ContainsFunc([]string{
		"no encoding declared", "encoding problem", "unknown encoding", "text encoding",
		"codec can't", "codec failed", "null bytes", "unknown decode error",
	}, func(phrase string) bool { return strings.Contains(e.text, phrase) })
}

// reason is the interpreter's own last line, with the line number and no path.
func (e *exception) reason() string {
	text, _, _ := strings.Cut(e.text, "; see http")
	text = strings.NewReplacer(" in file <subject>", "", "/proc/self/fd/3", "the archive", "/dev/fd/3",
		"the archive").Replace(text)
	reason := strings.TrimSuffix(e.kind+": "+content.OneLine(text), ": ")
	if e.line > 0 && !strings.Contains(text, fmt.Sprintf(" on line %d,", e.line)) {
		reason += fmt.Sprintf(" (line %d)", e.line)
	}
	return reason
}
