package redact

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/subject"
)

// This file reads the values out of a private file.

// MaxSettings is the size of the largest file that is read as settings.
const MaxSettings = 64 << 10

// Setting is a value in a file, by its place there.
type Setting struct {
	Name       string
	Start, End int
}

var (
	settingLine = lazyPattern(`^\s*(?:export\s+)?([\w.-]+)(?:\s*=\s*|:\s+|:$)` +
		`(?:"([^"]*)"|'([^']*)'|([^\s"'#;](?:.*?\S)?)|)(\s+[#;].*)?\s*$`)
	sectionLine = lazyPattern(`^\s*(?:\[[^\]]*\]|---)?\s*$`)
	commentLine = lazyPattern(`^\s*[#;]`)
	jsonValue   = lazyPattern(`"((?:[^"\\]|\\.)*)"(\s*:)?|(-?\d[\d.eE+-]*)`)
	// labelled matches a secret on a line of its own after its name, or in an element of that name.
	labelled = lazyPattern(`(?im)^\s*[\w.-]*` + secretWord + `[ \t]+"?([^\s"]+)"?\s*$|<[\w.:-]*` + secretWord + `>([^<\s]+)<`)
)

// Settings returns a text without its comments, and the values in that. It reports false unless the whole text is a single
// word, JSON, or lines of names and values, as in a shell, INI, TOML or YAML.
func Settings(text string) (bare string, settings []Setting, ok bool) {
	content := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case len(text) > MaxSettings || content == "" || strings.Contains(text, "\x00"):
		return "", nil, false
	case strings.ContainsAny(content[:1], "{[") && json.Valid([]byte(content)):
		name := ""
		for _, at := range jsonValue().FindAllStringSubmatchIndex(text, -1) {
			if at[4] >= 0 {
				name = text[at[2]:at[3]]
			} else {
				settings = append(settings, Setting{name, max(at[2], at[6]), max(at[3], at[7])})
			}
		}
		return text, settings, true
	case !strings.ContainsFunc(content, unicode.IsSpace) && !strings.Contains(strings.TrimRight(content, "="), "=") ||
		strings.Contains(content, "://") && !strings.ContainsFunc(content, unicode.IsSpace) && !settingLine().MatchString(content):
		start := strings.Index(text, content)
		return text, []Setting{{"", start, start + len(content)}}, true
	}
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		code := strings.TrimRight(line, "\r\n")
		at := settingLine().FindStringSubmatchIndex(code)
		switch {
		case commentLine().MatchString(code):
			continue
		case sectionLine().MatchString(code):
		case at == nil:
			return "", nil, false
		default:
			for group := 4; group <= 8; group += 2 {
				if at[group] < at[group+1] {
					settings = append(settings, Setting{code[at[2]:at[3]], out.Len() + at[group], out.Len() + at[group+1]})
				}
			}
			if at[10] >= 0 {
				line = code[:at[10]] + line[len(code):]
			}
		}
		out.WriteString(line)
	}
	return out.String(), settings, true
}

// PrivateValue is a value that could be a secret, since it is in a private file.
type PrivateValue struct {
	Name, Value string
	Certain     bool // its name or its place shows that it is a password or a token
}

// InPrivateFile lists every value of a file of settings, but for a small number. Of code it lists what is named as a secret,
// or is random. Of any other text, such as a log, it also lists each word that mixes letters and digits.
func InPrivateFile(path, text string) (values []PrivateValue) {
	bare, settings, isSettings := Settings(text)
	add := func(name, value string, certain bool) {
		// A date or a limit may have a name such as last_pass.
		values = append(values, PrivateValue{name, value, certain && (IsRandom(value) || !quantity().MatchString(value))})
	}
	for _, s := range settings {
		value := bare[s.Start:s.End]
		switch isNumber := strings.Trim(value, "0123456789") == ""; {
		case isCredential(s.Name, value) && (s.Name != "" || IsRandom(value)):
			add(s.Name, value, true)
		case isNumber && len(value) >= minValue, len(value) >= minSecret && len(value) < minValue && !quantity().MatchString(value):
			add(s.Name, value, false)
		default:
			for _, part := range PartsOf(value) {
				add(s.Name, part, false)
			}
		}
	}
	head := text[:min(len(text), MaxSettings)]
	isCode := !isSettings && (strings.HasPrefix(text, "#!") || subject.HasScriptName(path) || filepath.Ext(path) == ".pm")
	_, isPasswordFile := passwordFiles[strings.TrimPrefix(filepath.Base(path), ".")]
	for _, secret := range InFile(path, head) {
		// In code, what follows `password =` is as often a variable or a call. In a log it may be a reason.
		if !isCode || !strings.Contains(head, "= "+secret.Value) && !strings.ContainsAny(secret.Value, "([") {
			add("", secret.Value, isSettings || isPasswordFile || IsOpaque(secret.Value))
		}
	}
	for word := range Words(text) {
		if IsRandom(word) {
			add("", word, false)
		}
	}
	if isCode {
		return values
	}
	for _, match := range labelled().FindAllStringSubmatch(head, -1) {
		if value := match[1] + match[2]; isCredential("password", value) {
			add("", value, true)
		}
	}
	if isSettings {
		head = strings.Join(lists.Map(settings, func(s Setting) string { return bare[s.Start:s.End] }), "\n")
	}
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`<>:=,;"'[]()`, r) }
	for word := range strings.FieldsFuncSeq(head, isSeparator) {
		if IsOpaque(word) {
			add("", word, false)
		}
	}
	return values
}
