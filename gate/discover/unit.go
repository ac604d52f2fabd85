package discover

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/cmdline"
)

// This file reads systemd's unit files, by systemd.unit(5) and systemd.syntax(7).

// unitFolders are in the order in which they outrank each other.
var unitFolders = []string{
	"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient", "/etc/systemd/system",
	"/run/systemd/system", "/run/systemd/generator", "/usr/local/lib/systemd/system", "/lib/systemd/system",
	"/usr/lib/systemd/system",
}

// unitIndex lists the folders once, since a host has hundreds of units.
type unitIndex struct {
	files   map[string]string   // the path of each unit, by its name
	dropIns map[string][]string // the folders NAME.d, by that name
	enabled map[string]bool     // the units that another wants
}

func indexUnits(h *host) *unitIndex {
	index := &unitIndex{map[string]string{}, map[string][]string{}, map[string]bool{}}
	h.agent = "systemd"
	seen := visited{}
	for _, dir := range unitFolders {
		if !seen.first(h, dir) {
			continue
		}
		for _, path := range h.list(dir) {
			switch name := filepath.Base(path); filepath.Ext(name) {
			case ".d":
				index.dropIns[name] = append(index.dropIns[name], path)
			case ".wants", ".requires":
				for _, link := range h.list(path) {
					index.enabled[filepath.Base(link)] = true
				}
			default:
				index.files[name] = cmp.Or(index.files[name], path)
			}
		}
	}
	return index
}

// setting is one line of a unit.
type setting struct {
	value   string
	at      Source
	private bool
}

// unit is a unit with its drop-ins applied.
type unit struct {
	name, path string
	masked     bool
	// settings holds all the values of each SECTION.KEY since the last empty one.
	settings map[string][]setting
}

// cutInstance splits a name such as a@b.service into a@.service and b.
func cutInstance(name string) (template, instance string) {
	kind := filepath.Ext(name)
	prefix, instance, isInstance := strings.Cut(strings.TrimSuffix(name, kind), "@")
	if !isInstance {
		return name, ""
	}
	return prefix + "@" + kind, instance
}

// unit returns nil if there is no such unit, or if it cannot be read.
func (h *host) unit(name string) *unit {
	template, _ := cutInstance(name)
	u := &unit{name: name, path: cmp.Or(h.units.files[name], h.units.files[template]), settings: map[string][]setting{}}
	if u.path == "" {
		return nil
	}
	if info := h.stat(u.path); h.resolve(u.path) == "/dev/null" || info != nil && info.Size() == 0 {
		u.masked = true
		return u
	}
	f := h.open(u.path)
	if f == nil {
		return nil
	}
	u.read(h, f)
	for _, path := range h.dropInsOf(name, template) {
		if h.resolve(path) != "/dev/null" {
			u.read(h, h.open(path))
		}
	}
	return u
}

// dropInsOf returns the files in the order of their names. Of two with one name, the more specific wins.
func (h *host) dropInsOf(name, template string) (paths []string) {
	kind := filepath.Ext(name)
	owners := []string{name, template}
	for stem := strings.TrimSuffix(name, kind); strings.Contains(stem, "-"); {
		stem = stem[:strings.LastIndex(stem, "-")]
		owners = append(owners, stem+"-"+kind)
	}
	byName := map[string]string{}
	for _, owner := range append(owners, kind[1:]) {
		for _, dir := range h.units.dropIns[owner+".d"] {
			for _, path := range h.list(dir) {
				if filepath.Ext(path) == ".conf" {
					byName[filepath.Base(path)] = cmp.Or(byName[filepath.Base(path)], path)
				} else if strings.HasPrefix(path, "/etc/") && filepath.Base(path)[0] != '.' {
					h.skip(path, "systemd skips it, since its name does not end in .conf")
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		paths = append(paths, byName[name])
	}
	return paths
}

func (u *unit) read(h *host, f *file) {
	section, joined, start := "", "", Source{}
	take := func() {
		key, value, sets := strings.Cut(joined, "=")
		key, value = section+"."+strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case joined == "":
		case joined[0] == '[' && strings.HasSuffix(joined, "]"):
			section = strings.Trim(joined, "[]")
		case !sets || section == "":
			h.problem(Skipped, start, "systemd skips this line, which is no setting of a section%s", because(joined))
		case value == "":
			delete(u.settings, key)
		default:
			u.settings[key] = append(u.settings[key], setting{value, start, f.isPrivate()})
		}
		joined = ""
	}
	for at, line := range f.lines() {
		line = strings.Trim(strings.TrimPrefix(line, bom), whiteSpace)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if joined == "" {
			start = at
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined += line[:len(line)-1] + " "
			continue
		}
		joined += line
		take()
	}
	take()
}

// last returns the value of a setting that takes one.
func (u *unit) last(key string) string {
	if all := u.settings[key]; len(all) > 0 {
		return all[len(all)-1].value
	}
	return ""
}

// yesOrNo writes a boolean in one way, and leaves any other word as it is.
func yesOrNo(value string) string {
	switch strings.ToLower(value) {
	case "1", "yes", "y", "true", "t", "on":
		return "yes"
	case "0", "no", "n", "false", "f", "off":
		return "no"
	}
	return value
}

// unitWords splits a value at blanks, and takes out its quotes and its escapes. A semicolon that had a backslash is
// returned as escapedSemicolon.
func unitWords(text string) (words []string, err error) {
	var word []byte
	inWord, quoted := false, byte(0)
	for text != "" {
		b, size := text[0], 1
		switch {
		case strings.HasPrefix(text, `\;`) && !inWord:
			word, inWord, size = append(word, escapedSemicolon...), true, 2
		case strings.HasPrefix(text, `\s`), strings.HasPrefix(text, `\ `):
			word, inWord, size = append(word, ' '), true, 2
		case b == '\\' && len(text) > 1:
			char, isRune, rest, err := strconv.UnquoteChar(text, text[1])
			inWord, size = true, len(text)-len(rest)
			if err != nil {
				word, size = append(word, text[:2]...), 2
			} else if isRune {
				word = append(word, string(char)...)
			} else {
				word = append(word, byte(char))
			}
		case b == quoted:
			quoted = 0
		case quoted == 0 && (b == '"' || b == '\''):
			quoted, inWord = b, true
		case quoted != 0 || b != ' ' && b != '\t':
			word, inWord = append(word, b), true
		case inWord:
			words, word, inWord = append(words, string(word)), nil, false
		}
		text = text[size:]
	}
	if quoted != 0 {
		return nil, fmt.Errorf("a quote is not closed")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}

const escapedSemicolon = "\x00;"

var spanPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\d.]+)\s*([a-z]*)`) })

// timeSpan reads a span of systemd.time(7). It returns zero for infinity.
func timeSpan(text string) (span time.Duration) {
	for _, part := range spanPart().FindAllStringSubmatch(text, -1) {
		number, _ := strconv.ParseFloat(part[1], 64)
		unit := time.Second
		for _, u := range []struct {
			prefix string
			length time.Duration
		}{{"m", time.Minute}, {"ms", time.Millisecond}, {"u", time.Microsecond}, {"h", time.Hour},
			{"d", 24 * time.Hour}} {
			if strings.HasPrefix(part[2], u.prefix) {
				unit = u.length
			}
		}
		span += time.Duration(number * float64(unit))
	}
	return span
}

// environmentFile reads NAME=VALUE lines as EnvironmentFile= does.
func environmentFile(f *file, set func(name, value string)) {
	pending := ""
	for _, line := range f.lines() {
		line = pending + strings.TrimSuffix(line, "\r")
		name, value, sets := strings.Cut(strings.TrimSpace(line), "=")
		name, value, pending = strings.TrimSpace(name), strings.TrimSpace(value), ""
		isQuoted := value != "" && (value[0] == '"' || value[0] == '\'')
		switch words, err := cmdline.Split(value); {
		case !sets || name == "" || strings.ContainsAny(name, "#; \t"+bom):
		case strings.HasSuffix(line, `\`):
			pending = line[:len(line)-1]
		case isQuoted && err != nil:
			pending = line + "\n"
		case isQuoted:
			set(name, strings.Join(words, " "))
		default:
			set(name, strings.NewReplacer(`\\`, `\`, `\`, "").Replace(value))
		}
	}
}
