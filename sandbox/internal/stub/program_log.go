package stub

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// This file writes and reads the log of calls. A line holds the stub's index, the call and, perhaps, a miss.

// maxCalls bounds the distinct calls that are reported.
const maxCalls = 10_000

const missFormat = " %d %t %d %q %q %q %q"

func (a *answerer) log(index int, m *spec.Miss) {
	if log, err := os.OpenFile(filepath.Join(a.Scratch, CallLog), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		log.WriteString(logLine(a.Program, &a.call, index, m))
		log.Close()
	}
}

// logLine returns a line that must be added with one write, so that calls made at once do not mix.
func logLine(program string, c *call, index int, m *spec.Miss) string {
	words := append([]string{program, numberLocale(c.env)}, c.args...)
	line := fmt.Sprintf("%d %q", index, strings.Join(words, "\x00"))
	if m != nil {
		line += fmt.Sprintf(missFormat, m.Stub, m.UsedUp, m.How, m.Key, m.Same, m.Wanted, m.Got)
	}
	return line + "\n"
}

// numberLocale follows the order in which setlocale(3) reads the variables.
func numberLocale(env map[string]string) string {
	for _, name := range []string{"LC_ALL", "LC_NUMERIC", "LANG"} {
		if value := env[name]; value != "" {
			return name + "=" + value
		}
	}
	return ""
}

// ReadCalls returns each distinct call in a log once, and whether the list is complete.
func ReadCalls(path string) (calls []spec.Call, whole bool) {
	log, err := hostfs.OpenQuietly(path)
	if err != nil {
		return nil, false
	}
	defer log.Close()
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 16<<20)
	seen := map[string]bool{}
	for lines.Scan() {
		if seen[lines.Text()] {
			continue
		}
		call, ok := parseCall(lines.Text())
		if !ok || len(seen) == maxCalls {
			return calls, false
		}
		seen[lines.Text()], calls = true, append(calls, call)
	}
	return calls, lines.Err() == nil
}

func parseCall(line string) (call spec.Call, ok bool) {
	number, rest, _ := strings.Cut(line, " ")
	index, err := strconv.Atoi(number)
	quoted, _ := strconv.QuotedPrefix(rest)
	text, _ := strconv.Unquote(quoted)
	words := strings.Split(text, "\x00")
	if err != nil || len(words) < 2 {
		return call, false
	}
	call = spec.Call{Program: words[0], Locale: words[1], Args: words[2:], Stub: index}
	if rest := rest[len(quoted):]; rest != "" {
		m := &spec.Miss{}
		_, err = fmt.Sscanf(rest, missFormat, &m.Stub, &m.UsedUp, &m.How, &m.Key, &m.Same, &m.Wanted, &m.Got)
		call.Miss = m
	}
	return call, err == nil
}
