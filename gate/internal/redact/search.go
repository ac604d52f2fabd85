package redact

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"net/url"
	"slices"
	"strings"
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

// in yields the place of each value in a text, with no overlap. A value that could be an ordinary word counts only where
// it stands as one.
func (f finder) in(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; len(f) > 0 && i+minSecret <= len(text); i++ {
			for _, value := range f[text[i:i+minSecret]] {
				end := i + len(value)
				if !strings.HasPrefix(text[i:], value) {
					continue
				}
				// A one-letter option may have its value joined to it.
				joined := i > 0 && isAlphanumeric(text[i-1]) && (i < 2 || text[i-2] != '-')
				if (joined || end < len(text) && isAlphanumeric(text[end])) && !IsOpaque(value) {
					continue
				}
				if !yield(i, value) {
					return
				}
				i = end - 1
				break
			}
		}
	}
}

// spellings returns a value as it is, and as a URL, JSON and Python's repr would quote it.
func spellings(value string) []string {
	doubled := strings.ReplaceAll(value, `\`, `\\`)
	all := []string{
		value, doubled, strings.ReplaceAll(doubled, `"`, `\"`), strings.ReplaceAll(doubled, `'`, `\'`),
		url.QueryEscape(value), url.PathEscape(value),
	}
	slices.Sort(all)
	return slices.Compact(all)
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
