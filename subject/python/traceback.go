package python

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

// This file reads what Python prints when a script goes wrong.

const tracebackHeader = "Traceback (most recent call last):"

var (
	// The header alone may be only a mention. A traceback in a JSON log has \n for its line ends.
	tracebackStart = content.Pattern(`^Traceback \(most recent call last\):(\r?\n|\\n).{0,80}?File `)
	moduleFrame    = content.Pattern(`(?m)^  File ".*", line \d+, in <module>\r?$`)
	exceptionLine  = content.Pattern(`^[\w.]*(Error|Exception)(:|$)`)
	quotedName     = content.Pattern(`: u?'([^']+)'$`)
	// Before 3.8 the name has no quotes.
	missingAccount = content.Pattern(`get(?:pw|gr)nam\(\): name not found: u?'?([^'"]+)`)
)

// warningPattern matches the first line of a warning, as warnings.formatwarning writes it.
const warningPattern = `^(\S.*?):\d+: \w*Warning: `

var warningLine = content.Pattern(warningPattern)

// Diagnose recognises a warning. Errors are crashes, which FindCrash finds.
func (Language) Diagnose(line string, _ []string) (lang.Diagnostic, bool) {
	return lang.Diagnostic{Kind: lang.Warning}, strings.Contains(line, "Warning: ") && warningLine().MatchString(line)
}

// IsCrashMessage recognises the line that names an exception.
func (Language) IsCrashMessage(line string) bool { return exceptionLine().MatchString(line) }

// ScriptStarted looks for a frame of the script's top level, which an error at start-up lacks.
func (Language) ScriptStarted(stderr []byte) bool { return moduleFrame().Match(stderr) }

// FindCrash reads the last traceback in an output.
func (Language) FindCrash(output []byte) (crash lang.Crash, found bool) {
	for end := len(output); !found; {
		end = bytes.LastIndex(output[:end], []byte(tracebackHeader))
		if end < 0 {
			return crash, false
		}
		found = tracebackStart().Match(output[end:min(len(output), end+256)])
		if found {
			output = output[end:]
		}
	}
	text := string(output[:min(len(output), 256<<10)])
	if strings.HasPrefix(text[len(tracebackHeader):], `\n`) {
		text = strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(text)
	}
	_, text, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(text) {
		trimmed := strings.Trim(line, " |\r\n")
		if strings.HasPrefix(trimmed, "File ") {
			// The script's own last frame says more than the library's.
			if !strings.Contains(trimmed, "/lib/python") && !strings.Contains(trimmed, `"<`) || crash.Location == "" {
				crash.Location = trimmed
			}
		} else if !strings.HasPrefix(strings.TrimPrefix(line, "  | "), "  ") && trimmed != "" {
			crash.Message = trimmed
			break
		}
	}
	crash.Cause, crash.Name = causeOf(crash.Message)
	return crash, true
}

func causeOf(exception string) (cause lang.Cause, name string) {
	if match := quotedName().FindStringSubmatch(exception); match != nil {
		name = match[1]
	}
	if match := missingAccount().FindStringSubmatch(exception); match != nil {
		return lang.MissingAccount, match[1]
	}
	switch {
	case strings.Contains(exception, "No module named"):
		return lang.MissingModule, ""
	case strings.Contains(exception, "No such file or directory") && name != "":
		return lang.MissingFile, name
	case strings.HasPrefix(exception, "KeyError") && name != "" && name == strings.ToUpper(name):
		return lang.MissingVariable, name
	case strings.HasPrefix(exception, "Unicode"):
		return lang.BadEncoding, ""
	case strings.Contains(exception, "Permission denied"):
		return lang.NoPermission, ""
	case strings.Contains(exception, "[Errno 28]"):
		return lang.NoSpace, ""
	case strings.Contains(exception, "NoneType"):
		return lang.UnsetValue, ""
	}
	return lang.UnknownCause, ""
}

// systemErrors are the built-in exceptions that a failed system call raises. So may any of a library's, whose names
// have a dot.
var systemErrors = []string{
	"OSError", "IOError", "EnvironmentError", "BlockingIOError", "BrokenPipeError", "ChildProcessError", "ConnectionError",
	"ConnectionAbortedError", "ConnectionRefusedError", "ConnectionResetError", "EOFError", "FileExistsError",
	"FileNotFoundError", "InterruptedError", "IsADirectoryError", "MemoryError", "NotADirectoryError", "PermissionError",
	"ProcessLookupError", "TimeoutError", "ExceptionGroup",
}

// IsLogicError goes by the class of each exception in the last chain of them.
func (l Language) IsLogicError(tail string) bool {
	for {
		crash, found := l.FindCrash([]byte(tail))
		class, _, _ := strings.Cut(crash.Message, ":")
		if !found || strings.Contains(strings.TrimPrefix(class, "__main__."), ".") ||
			slices.Contains(systemErrors, class) {
			return false
		}
		// Python joins the exceptions of a chain with one of two sentences.
		tail = strings.TrimSpace(tail[:strings.LastIndex(tail, tracebackHeader)])
		if !strings.HasSuffix(tail, "the following exception:") &&
			!strings.HasSuffix(tail, "another exception occurred:") {
			return true
		}
	}
}

// Spellings gives a path as it is, as Python prints it on an ASCII console, and as it prints it on a Latin-1 one.
// The last is given both as raw bytes and decoded.
func (Language) Spellings(path string) []string {
	var ascii, latin []byte
	for _, b := range []byte(path) {
		if b < utf8.RuneSelf {
			ascii = append(ascii, b)
		} else {
			ascii = fmt.Appendf(ascii, `\udc%02x`, b)
		}
	}
	for _, r := range path {
		if r <= unicode.MaxLatin1 {
			latin = append(latin, byte(r))
		} else {
			latin = append(latin, strings.Trim(strconv.QuoteRuneToASCII(r), "'")...)
		}
	}
	decoded, _ := charmap.ISO8859_1.NewDecoder().Bytes(latin)
	return slices.Compact([]string{path, string(ascii), string(latin), string(decoded)})
}
