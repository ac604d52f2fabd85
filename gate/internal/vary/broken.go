package vary

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the kinds in which an input does not work.

const garbage = "?? unexpected output ??\n"

func page(title string) instead {
	return instead{fmt.Sprintf("<html>\n<head><title>%s</title></head>\n<body><h1>%[1]s</h1></body>\n</html>\n", title)}
}

// answersWithData reports whether there is a healthy reply to spoil.
func (in *input) answersWithData() bool { return len(bytes.TrimSpace(in.data)) > 0 && !in.failed }

// errorLine is an error as a server of text would send it. Redis starts each reply with a sign of its type.
func (in *input) errorLine(code, text string) []Trial {
	line := "ERROR " + text
	if bytes.ContainsAny(in.data[:1], "+-:$*") {
		line = "-" + code + " " + text
	}
	return in.only(fmt.Sprintf("answered %q", line), experiment.Reply{Change: instead{line + "\r\n"}})
}

func (in *input) withStatus(status int) []Trial {
	return in.only(fmt.Sprintf("answered with HTTP %d", status),
		experiment.Reply{Status: status, Change: page(http.StatusText(status))})
}

func failing(in *input) []Trial {
	switch {
	case in.Class == experiment.Program && (!in.failed || len(in.data) > 0):
		return in.only("exited 1 and printed nothing", experiment.Reply{Change: instead{""}, Status: 1})
	case in.Class == experiment.HTTP && !in.failed:
		return in.withStatus(http.StatusInternalServerError)
	case in.Class == experiment.Socket && in.answersWithData():
		return in.errorLine("ERR", "internal error")
	}
	return nil
}

var saysOK = pattern(`\bOK\b`)

// alerting is for a program that is itself a plugin, and whose status a wrapper must pass on.
func alerting(in *input) []Trial {
	if in.Class != experiment.Program || in.failed || in.summary || format.Lookup(format.Guess(in.data)).StatusExits == nil {
		return nil
	}
	at := saysOK().FindIndex(in.data)
	if at == nil {
		return nil
	}
	alert := instead{string(in.data[:at[0]]) + "CRITICAL" + string(in.data[at[1]:])}
	return in.only("said CRITICAL and exited 2", experiment.Reply{Change: alert, Status: 2})
}

func unauthorized(in *input) []Trial {
	switch {
	case in.Class == experiment.HTTP && !in.failed:
		return in.withStatus(http.StatusUnauthorized)
	case in.Class == experiment.Socket && in.answersWithData():
		return in.errorLine("NOAUTH", "Authentication required.")
	}
	return nil
}

// alwaysThere matches the files of the kernel's that every host has, that anyone may read, and that no container masks.
var alwaysThere = pattern(`^/proc/(?:stat|uptime|loadavg|meminfo|vmstat|cpuinfo|mounts|net/dev|sys/(?:kernel|fs|vm)/.*)$`)

// mayBeEmpty is false for an attribute in /sys, which gives its value or an error, and for a setting of the kernel's.
func (in *input) mayBeEmpty() bool {
	path := in.use.Path
	return !in.isLog() && !alwaysThere().MatchString(path) && !sandbox.Within(path, "/sys") && !sandbox.Within(path, "/proc/sys")
}

func silent(in *input) []Trial {
	switch {
	case in.Class == experiment.Program && len(in.data) > 0:
		return in.only("exited 0 and printed nothing", experiment.Reply{Change: instead{""}})
	case in.Class == experiment.File && in.use.Read && in.answersWithData() && in.mayBeEmpty():
		return in.only("was empty", experiment.Reply{Change: instead{""}})
	}
	return nil
}

func garbled(in *input) []Trial {
	switch {
	case in.Class == experiment.Program && len(in.data) > 0:
		return in.only("printed nonsense", experiment.Reply{Change: instead{garbage}})
	case in.Class == experiment.HTTP && in.answersWithData():
		return in.only("answered with an HTML page", experiment.Reply{Status: http.StatusOK, Change: page("Welcome")})
	case in.Class == experiment.Socket && in.answersWithData():
		return in.only("answered with an HTML page", experiment.Reply{Change: page("Welcome")})
	}
	return nil
}

func missing(in *input) []Trial {
	if in.Class == experiment.Program && in.first || in.Class == experiment.File && !in.optional && !alwaysThere().MatchString(in.use.Path) {
		return in.only("was missing", experiment.Reply{Gone: true})
	}
	return nil
}

func denied(in *input) []Trial {
	if in.Class != experiment.File || !in.use.Read || in.isKernels() {
		return nil
	}
	return in.only("could not be read (EACCES)", experiment.Reply{Denied: true})
}

func refused(in *input) []Trial {
	if in.Class != experiment.HTTP && in.Class != experiment.Socket || !in.first || in.oneWay {
		return nil
	}
	return in.only("refused the connection", experiment.Reply{Gone: true})
}

func hanging(in *input) []Trial {
	if in.Spec.RunFor > 0 || in.summary || in.Class != experiment.Program && in.Class != experiment.HTTP &&
		(in.Class != experiment.Socket || len(in.data) == 0) {
		return nil
	}
	return in.only("never answered", experiment.Reply{Hangs: true})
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
	a := experiment.Reply{Cut: true, Change: halved{}}
	switch {
	case in.Class == experiment.Program:
		// A program that ends by itself prints all that it has to say.
		a.Status = 137
		return in.only("was killed half-way through its output", a)
	case in.Class == experiment.File && (!evident || !in.use.Read || in.isKernels() || in.isLog()):
		return nil
	}
	return in.only("stopped half-way", a)
}

// describeBroken adds the trials that give the input other data, which show how the output depends on it.
func (f *Fault) describeBroken(in *input) {
	withData := func(changes ...experiment.Change) []Trial {
		return lists.Map(changes, func(c experiment.Change) Trial { return in.try("", experiment.Reply{Change: c, Valid: true}) })
	}
	// A script may search a sample for these words.
	badNews := appended{"failed Failed FAILED degraded Degraded DEGRADED error Error ERROR CRITICAL down offline\n"}
	f.Changed = withData(everyField{otherValues{}}, badNews)
	if len(in.socket.Columns) > 0 || in.socket.Protocol == spec.Redis && in.socket.Form == spec.JSONForm {
		f.Changed = f.Changed[:1]
	}
	// A script may count rows by their names, or only those that have one name.
	f.Varied = withData(everyField{otherNumbers{}}, repeatedRows{}, repeatedRows{"2"})
	if in.socket.Protocol == spec.SNMP { // An agent that is down only keeps its client waiting.
		f.Gone = in.only("", experiment.Reply{Status: 1})
	} else if f.Service {
		f.Gone = in.only("", experiment.Reply{Gone: true})
	}
	f.Partial = f.Kind.Name == "truncated"
	if f.Kind.Name == "garbled" {
		f.Nonsense = garbage + page("Welcome").Text
	}
}
