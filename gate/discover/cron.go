package discover

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/cmdline"
)

// cron reads the files of Debian's cron 3.0pl1, which ignores a whole file for any fault in it.
type cron struct{}

var runPartsName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })

func (c cron) read(h *host) {
	inherited := pamVariables(h)
	for _, path := range append(h.glob("/etc/crontab"), h.list("/etc/cron.d")...) {
		if hasRunPartsName(h, path, "cron") && c.isSafe(h, path) {
			c.readTable(h, h.open(path), Job{Inherited: inherited})
		}
	}
	for _, path := range h.list("/var/spool/cron/crontabs") {
		name, info := filepath.Base(path), h.lstat(path)
		account, found := h.accounts.User(name)
		switch {
		case info == nil:
			h.open(path)
		case name[0] == '.':
		case h.lacksAccount(name):
			h.skip(path, "cron skips it, since no account has that name")
		case !info.Mode().IsRegular() || info.Mode().Perm() != 0o600:
			h.skip(path, "cron skips it, since it is not a regular file with the mode 0600")
		case found && ownerOf(info) != account.UID && ownerOf(info) != h.rootID:
			h.skip(path, "cron skips it, since it belongs to another account")
		default:
			c.readTable(h, h.open(path), Job{User: name, Inherited: inherited})
		}
	}
}

// hasRunPartsName reports a name that run-parts(8) would skip, unless the file is hidden.
func hasRunPartsName(h *host, path, who string) bool {
	name := filepath.Base(path)
	isFit := runPartsName().MatchString(name)
	if !isFit && name[0] != '.' {
		what := "a character other than letters, digits, _ and -"
		if strings.Contains(name, ".") {
			what = "a dot"
		}
		h.skip(path, "%s skips it, since its name has %s; rename it", who, what)
	}
	return isFit
}

func (cron) isSafe(h *host, path string) bool {
	link, info := h.lstat(path), h.stat(path)
	switch {
	case link == nil || info == nil && !h.isMissing(path):
		return true // Opening it will say why it cannot be read.
	case info == nil:
		h.skip(path, "cron skips it, since it is a link to nothing")
	case !info.Mode().IsRegular():
		h.skip(path, "cron skips it, since it is not a regular file")
	case ownerOf(link) != h.rootID || ownerOf(info) != h.rootID:
		h.skip(path, "cron skips it, since it does not belong to root")
	case info.Mode()&0o022 != 0:
		h.skip(path, "cron skips it, since its group or others can write it; use `chmod go-w`")
	default:
		return true
	}
	return false
}

// pamVariables returns those that pam_env(8) adds. Cron's own outrank them.
func pamVariables(h *host) map[string]string {
	all := map[string]string{}
	for _, path := range []string{"/etc/environment", "/etc/default/locale"} {
		for _, line := range h.quietly(path).settings() {
			line, _, _ = strings.Cut(strings.TrimPrefix(line, "export "), "#")
			name, value, sets := strings.Cut(line, "=")
			if value != "" && (value[0] == '"' || value[0] == '\'') {
				value = strings.TrimSuffix(value[1:], value[:1])
			}
			if sets && name != "" && !slices.Contains([]string{"PATH", "HOME", "SHELL", "LOGNAME"}, name) {
				all[name] = value
			}
		}
	}
	return all
}

// readTable reads a crontab. If the base has no account, each line names its own.
func (c cron) readTable(h *host, f *file, base Job) {
	const maxLines, maxCommand = 10_000, 998
	type entry struct {
		Job
		command string
	}
	var entries []entry
	for at, line := range f.lines() {
		text := strings.TrimLeft(line, " \t")
		if text == "" || text[0] == '#' {
			continue
		}
		job, why := base, ""
		name, value, sets := cronVariable(text)
		if !sets {
			job.Source = at
			job.Schedule, text, why = cutSchedule(text)
			if base.User == "" {
				job.User, text = cutWord(text)
			}
		}
		switch {
		case at.Line > maxLines:
			why = "it has more than 10,000 lines"
		case sets || why != "":
		case text == "":
			why = "this line has no command"
		case h.lacksAccount(job.User):
			why = "this line names no account of this host after its times"
		case len(text) > maxCommand:
			why = "the command is too long"
		}
		if why == "" && !strings.HasSuffix(f.text, "\n") && at.Line > strings.Count(f.text, "\n") {
			why = "its last line has no newline at its end"
		} else if why != "" && (line == "\r" || !strings.HasSuffix(line, "\r")) {
			why += because(line)
		}
		switch {
		case why != "":
			h.problem(Skipped, at, "cron skips the whole file: %s", why)
			return
		case sets && name != "LOGNAME":
			base.set(name, value, f.isPrivate())
		case !sets:
			entries = append(entries, entry{job, text})
		}
	}
	for _, e := range entries {
		c.add(h, e.Job, e.command)
	}
}

// In cronSetting the name and the value may each be in quotes. An empty value must be. Even so, cron drops the blanks
// at its end.
var cronSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:"([^"=]+)"|'([^'=]+)'|([^\s="'][^\s=]*))\s*=\s*` +
		`(?:"([^"]*)"|'([^']*)'|([^\s"'].*?))\s*$`)
})

func cronVariable(line string) (name, value string, sets bool) {
	parts := cronSetting().FindStringSubmatch(line)
	if parts == nil {
		return "", "", false
	}
	return strings.Join(parts[1:4], ""), strings.TrimRight(strings.Join(parts[4:], ""), " \t"), true
}

var cronFields = []struct {
	name        string
	least, most int
	names       string
}{
	{"minute", 0, 59, ""}, {"hour", 0, 23, ""}, {"day of the month", 1, 31, ""},
	{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
	{"day of the week", 0, 7, "sun mon tue wed thu fri sat"},
}

// cronRange matches an item of a list. Cron passes over what follows it, if that starts with no letter or digit.
var cronRange = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:\*|([[:alnum:]]+)-([[:alnum:]]+))(?:/0*[1-9]\d*)?|([[:alnum:]]+))` +
		`(?:[^[:alnum:]/-].*)?$`)
})

func cutSchedule(line string) (schedule, rest, why string) {
	if line[0] == '@' {
		schedule, rest = cutWord(line)
		if !slices.Contains(strings.Fields("@reboot @yearly @annually @monthly @weekly @daily @midnight @hourly"),
			schedule) {
			why = "this line has an unknown word after its @"
		}
		return schedule, rest, why
	}
	var words []string
	rest = line
	for _, field := range cronFields {
		var word string
		word, rest = cutWord(rest)
		isWrong := func(bound string) bool {
			number, err := strconv.Atoi(bound)
			return bound != "" && (err != nil || number < field.least || number > field.most) &&
				!slices.Contains(strings.Fields(field.names), strings.ToLower(bound))
		}
		for item := range strings.SplitSeq(word, ",") {
			if bounds := cronRange().FindStringSubmatch(item); bounds != nil &&
				!slices.ContainsFunc(bounds[1:], isWrong) {
				continue
			} else if len(words) == 0 && strings.Contains(word+rest[:min(len(rest), 1)], "=") {
				return "", "", `this line is no valid setting; an empty value is written NAME=""`
			}
			return "", "", fmt.Sprintf("this line has no valid %s", field.name)
		}
		words = append(words, word)
	}
	return strings.Join(words, " "), rest, ""
}

// cutInput splits a command at its first % that has no backslash before it. In the input each later one ends a line.
func cutInput(text string) (command, input string) {
	var parts [2][]byte
	part := 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\' && i+1 < len(text) && (text[i+1] == '%' || text[i+1] == '\\' && part == 0):
			i++
			parts[part] = append(parts[part], text[i])
		case b == '%' && part == 0:
			part = 1
		case b == '%':
			parts[part] = append(parts[part], '\n')
		default:
			parts[part] = append(parts[part], b)
		}
	}
	if input = string(parts[1]); input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	return string(parts[0]), input
}

func (c cron) add(h *host, job Job, text string) {
	command, input := cutInput(text)
	job.Stdin = input
	env, folder := h.surroundings(job)
	if h.isMissing(folder) {
		job.Cwd = "/var/spool/cron"
	}
	line, err := cmdline.Parse(command, env)
	if err != nil && input != "" {
		job.Problem = `cron ends the command at its first %, and what is left is not whole; write \%`
	} else if strings.HasSuffix(command, "\r") && !strings.Contains(command, " #") {
		job.Problem = "the line ends with a carriage return (CRLF), which cron takes for a part of its last word"
	}
	for _, call := range line.Calls {
		if filepath.Base(call.Program) == "run-parts" && len(call.Args) > 0 {
			job.Cwd = cmp.Or(call.Dir, job.Cwd)
			call.Program = "./" + call.Args[len(call.Args)-1]
			if filepath.IsAbs(call.Args[len(call.Args)-1]) {
				call.Program = call.Args[len(call.Args)-1]
			}
			c.addParts(h, job, call.Path(folder))
			return
		}
	}
	h.add(h.starting(job, command))
}

// addParts adds a job for each file that run-parts would start.
func (cron) addParts(h *host, job Job, dir string) {
	for _, path := range h.list(dir) {
		switch {
		case h.isFolder(path) || !hasRunPartsName(h, path, "run-parts"):
		case !h.program(path).executable:
			h.skip(path, "run-parts skips it, since it is not executable")
		case h.program(path).script && h.program(path).shebang == "":
			h.skip(path, "run-parts cannot start it, since it has no shebang")
		default:
			h.add(h.startingWords(job, path))
		}
	}
}
