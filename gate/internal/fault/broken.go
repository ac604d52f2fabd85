package fault

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/gate/gate/gate/internal/sample"
)

// This file holds the kinds in which an input does not work.

const garbage = "?? unexpected output ??\n"

func instead(text string) func([]byte) []byte { return func([]byte) []byte { return []byte(text) } }

func page(title string) func([]byte) []byte {
	return instead(fmt.Sprintf("<html>\n<head><title>%s</title></head>\n<body><h1>%[1]s</h1></body>\n</html>\n", title))
}

func welcomePage(data []byte) []byte { return page("Welcome")(data) }

// answersWithData reports whether there is a healthy reply to spoil.
func (in *input) answersWithData() bool { return len(bytes.TrimSpace(in.data)) > 0 && !in.failed }

// errorLine is an error as a server of text would send it. Redis starts each reply with a sign of its type.
func (in *input) errorLine(code, text string) []Trial {
	line := "ERROR " + text
	if bytes.ContainsAny(in.data[:1], "+-:$*") {
		line = "-" + code + " " + text
	}
	return in.only(fmt.Sprintf("answered %q", line), answer{edit: instead(line + "\r\n")})
}

func (in *input) withStatus(status int) []Trial {
	return in.only(fmt.Sprintf("answered with HTTP %d", status),
		answer{status: status, edit: page(http.StatusText(status))})
}

func failing(in *input) []Trial {
	switch {
	case in.class == program && (!in.failed || len(in.data) > 0):
		return in.only("exited 1 and printed nothing", answer{edit: instead(""), status: 1})
	case in.class == web && !in.failed:
		return in.withStatus(http.StatusInternalServerError)
	case in.class == socket && in.answersWithData():
		return in.errorLine("ERR", "internal error")
	}
	return nil
}

func unauthorized(in *input) []Trial {
	switch {
	case in.class == web && !in.failed:
		return in.withStatus(http.StatusUnauthorized)
	case in.class == socket && in.answersWithData():
		return in.errorLine("NOAUTH", "Authentication required.")
	}
	return nil
}

// neverEmpty matches the files of the kernel's that no container masks.
var neverEmpty = pattern(`^/proc/(?:stat|uptime|loadavg|meminfo|vmstat|cpuinfo|sys/.*)$`)

func silent(in *input) []Trial {
	switch {
	case in.class == program && len(in.data) > 0:
		return in.only("exited 0 and printed nothing", answer{edit: instead("")})
	case in.class == file && in.use.Read && in.answersWithData() && !in.isLog() && !neverEmpty().MatchString(in.use.Path):
		return in.only("was empty", answer{edit: instead("")})
	}
	return nil
}

func garbled(in *input) []Trial {
	switch {
	case in.class == program && len(in.data) > 0:
		return in.only("printed nonsense", answer{edit: instead(garbage)})
	case in.class == web && in.answersWithData():
		return in.only("answered with an HTML page", answer{status: http.StatusOK, edit: welcomePage})
	case in.class == socket && in.answersWithData():
		return in.only("answered with an HTML page", answer{edit: welcomePage})
	}
	return nil
}

func missing(in *input) []Trial {
	if in.class == program && in.first || in.class == file && !in.optional {
		return in.only("was missing", answer{gone: true})
	}
	return nil
}

func denied(in *input) []Trial {
	if in.class != file || !in.use.Read {
		return nil
	}
	return in.only("could not be read (EACCES)", answer{denied: true})
}

func refused(in *input) []Trial {
	if in.class != web && in.class != socket || !in.first || in.oneWay {
		return nil
	}
	return in.only("refused the connection", answer{gone: true})
}

func hanging(in *input) []Trial {
	if in.Spec.RunFor > 0 || in.summary || in.class != program && in.class != web &&
		(in.class != socket || len(in.data) == 0) {
		return nil
	}
	return in.only("never answered", answer{hangs: true})
}

// firstHalf cuts a line after its first field, so that a script can tell. It reports whether it found such a line.
func firstHalf(data []byte) (half []byte, evident bool) {
	middle := len(data) / 2
	if sample.Read(data).Format == sample.JSON && bytes.Count(bytes.TrimSpace(data), []byte("\n{")) == 0 {
		return data[:middle], true
	}
	start := bytes.LastIndexByte(data[:middle], '\n') + 1
	line, _, _ := strings.Cut(string(data[start:]), "\n")
	fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r,;:=|", r) })
	if len(fields) < 2 {
		return data[:middle], false
	}
	return data[:start+strings.Index(line, fields[0])+len(fields[0])], true
}

func truncated(in *input) []Trial {
	if !in.answersWithData() || len(in.data) < 2 || in.summary {
		return nil
	}
	_, evident := firstHalf(in.data)
	a := answer{cut: true, edit: func(data []byte) []byte {
		half, _ := firstHalf(data)
		return half
	}}
	switch {
	case in.class == program && !evident:
		// Nothing in its output could show that, but its status would.
		a.status = 137
		return in.only("was killed half-way through its output", a)
	case in.class == file && (!evident || !in.use.Read || in.isKernels() || in.isLog()):
		return nil
	}
	return in.only("stopped half-way", a)
}
