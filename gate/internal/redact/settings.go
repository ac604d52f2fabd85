package redact

import (
	"encoding/json"
	"strings"
	"unicode"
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
	jsonString  = lazyPattern(`"((?:[^"\\]|\\.)*)"(\s*:)?`)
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
		for _, at := range jsonString().FindAllStringSubmatchIndex(text, -1) {
			if at[4] >= 0 {
				name = text[at[2]:at[3]]
			} else {
				settings = append(settings, Setting{name, at[2], at[3]})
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

// InPrivateFile lists every value of a file of settings. Of code, a log or any other text it lists only what is named as a
// secret, or is random.
func InPrivateFile(path, text string) (values []PrivateValue) {
	bare, settings, _ := Settings(text)
	for _, s := range settings {
		value := bare[s.Start:s.End]
		if isCredential(s.Name, value) && (s.Name != "" || IsRandom(value)) {
			values = append(values, PrivateValue{s.Name, value, true})
			continue
		}
		for _, part := range PartsOf(value) {
			values = append(values, PrivateValue{Name: s.Name, Value: part})
		}
	}
	// In code, what follows `password =` is as often a variable or a call.
	for _, secret := range InFile(path, text[:min(len(text), MaxSettings)]) {
		if settings != nil || !strings.Contains(text, "= "+secret.Value) && !strings.ContainsAny(secret.Value, "([") {
			values = append(values, PrivateValue{Value: secret.Value, Certain: true})
		}
	}
	for _, word := range RandomWords(text) {
		values = append(values, PrivateValue{Value: word})
	}
	return values
}
