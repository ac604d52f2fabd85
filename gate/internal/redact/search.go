package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// This file finds many values in a text in one pass.

// finder holds values of at least minSecret bytes, by how they start, the longest first.
type finder map[string][]string

func (f finder) add(value string) {
	if len(value) < minSecret || slices.Contains(f[value[:minSecret]], value) {
		return
	}
	alike := f[value[:minSecret]]
	at, _ := slices.BinarySearchFunc(alike, value, func(a, b string) int { return len(b) - len(a) })
	f[value[:minSecret]] = slices.Insert(alike, at, value)
}

// in returns the start and the end of each value in a text, with no overlap. A value that could be an ordinary word
// counts only where it stands as one.
func (f finder) in(text string) (spans [][2]int) {
	for i := 0; len(f) > 0 && i+minSecret <= len(text); i++ {
		for _, value := range f[text[i:i+minSecret]] {
			end := i + len(value)
			// A one-letter option may have its value joined to it.
			isJoined := i > 0 && isAlphanumeric(text[i-1]) && (i < 2 || text[i-2] != '-') ||
				end < len(text) && isAlphanumeric(text[end])
			if strings.HasPrefix(text[i:], value) && (!isJoined || IsOpaque(value)) {
				spans, i = append(spans, [2]int{i, end}), end-1
				break
			}
		}
	}
	return spans
}

// HasWord reports whether a value stands on its own in any of some texts, and not only within a longer word.
func HasWord(value string, texts ...string) bool {
	f := finder{}
	f.add(value)
	return slices.ContainsFunc(texts, func(text string) bool { return len(f.in(text)) > 0 })
}

// spellings returns a value as it is, and as the usual libraries would quote it for a URL, JSON, XML or Python's repr.
func spellings(value string) []string {
	if !strings.ContainsFunc(value, func(r rune) bool { return isSign(r) && r != '-' }) {
		return []string{value}
	}
	doubled := strings.ReplaceAll(value, `\`, `\\`)
	inJSON := strings.ReplaceAll(doubled, `"`, `\"`)
	all := []string{value, doubled, inJSON, strings.ReplaceAll(doubled, `'`, `\'`), html.EscapeString(value), asciiJSON(inJSON)}
	all = append(all, strings.ReplaceAll(asciiJSON(inJSON), "/", `\/`))
	// Libraries differ in which signs they leave alone, in the case of their digits, and in how they write a blank.
	for _, safe := range []string{"-_.~", "-_.~/", "-_.*", "-_.!~*'()", "-_.~$&+:=@"} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			var escaped strings.Builder
			for _, b := range []byte(value) {
				if isAlphanumeric(b) || strings.IndexByte(safe, b) >= 0 {
					escaped.WriteByte(b)
				} else {
					fmt.Fprintf(&escaped, format, b)
				}
			}
			all = append(all, escaped.String(), strings.ReplaceAll(escaped.String(), "%20", "+"))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func asciiJSON(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit <= unicode.MaxASCII {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// encodings returns what a value looks like in hexadecimal, and anywhere within a text in base64.
func encodings(value string) []string {
	if len(value) < minOpaque {
		return nil
	}
	all := []string{hex.EncodeToString([]byte(value))}
	for offset := range 3 {
		// The characters at each end also depend on the neighbours.
		inner := value[offset:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(inner[:len(inner)/3*3])))
	}
	return all
}

// Occurring returns those of some values that stand in any of some texts, in any of the usual spellings.
func Occurring(values []string, texts ...string) map[string]bool {
	f, original, found := finder{}, map[string]string{}, map[string]bool{}
	for _, value := range values {
		for _, spelling := range append(spellings(value), encodings(value)...) {
			f.add(spelling)
			original[spelling] = value
		}
	}
	for _, text := range texts {
		for i := 0; len(f) > 0 && i+minSecret <= len(text); i++ {
			for _, spelling := range f[text[i:i+minSecret]] {
				if strings.HasPrefix(text[i:], spelling) {
					found[original[spelling]] = true
				}
			}
		}
	}
	return found
}
